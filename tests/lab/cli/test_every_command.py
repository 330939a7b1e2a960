"""Every command runs, has help, and overwrites no input.

CI also runs this file on the lowest versions that pyproject.toml allows.
"""

import os
import re
import sys
import time
import tomllib
from pathlib import Path

import pytest

import treehood
from tests.environment import ROOT
from treehood import events
from treehood_lab import cli
from treehood_lab.cli import console

TABLE = "size,coat,pet\n" + "".join(
    f"{n / 2},{'short' if n % 3 else 'long'},{'cat' if n < 15 else 'dog'}\n" for n in range(30)
)
PLUGIN = "import treehood\n@treehood.impurity()\ndef cubic(p): return 1 - (p**3).sum(axis=-1)\n"

RUNS = {
    "fit": ("t.csv --learner knn --scale standard --plot knn.png", "Estimated error"),
    "predict": ("m.json t.csv --probabilities", "cat,1.0,0.0"),
    "neighbors": ("t.csv --keep pet -k 1", "1,cat,1,"),
    "inspect": ("t.csv --format markdown", "| size"),
    "trace": ("t.csv --format markdown --max-lines 0", "size <= 7.25"),
    "exercise": ("knn --seed 1 --format latex -o week", "Wrote 1 problem"),
    "show": ("m.json --format rules", "IF size <= 7.25 THEN cat"),
    "explain": ("m.json t.csv --row 30", "Row 30: dog"),
    "report": ("t.csv --holdout 0.2 -o -", "tree on t.csv"),
    "evaluate": ("t.csv --folds 3 --metric auc", "held-out AUC"),
    "curve": ("t.csv --vary max_depth=0..2 --folds 3 --plot curve.svg", "max_depth"),
    "compare": ("t.csv iris --learner id3,knn --folds 3 --plot ranks.pdf", "id3"),
    "tune": ("t.csv --vary k=1,3 --folds 2 --inner-folds 2 -o best.json", "Saved best.json"),
    "plugins": ("criterion --plugin mine.py", "cubic"),
    "check": ("criterion:gini", "gini"),
    "new-plugin": ("mine", "pyproject.toml"),
}
every_command = pytest.mark.parametrize("name", cli.COMMANDS)


@pytest.fixture
def command(command):
    Path("t.csv").write_text(TABLE)
    Path("mine.py").write_text(PLUGIN)
    treehood.TreeClassifier().fit(*treehood.read_table("t.csv").split_target()).save("m.json")
    return command


@pytest.mark.slow
@every_command
def test_it_runs(command, name):
    words, expected = RUNS[name]
    status, out, remarks = command(f"{name} {words}")
    assert status == 0, remarks
    assert expected in out + remarks


@every_command
def test_its_help_names_no_python_type(command, name):
    assert re.search(rf"^  {name}  ", command("--help")[1], re.M)
    status, out, _ = command(f"{name} --help")
    assert (status, "--plugin FILE" in out) == (0, True)
    assert not re.search(r"<\w+>|\b(TEXT|INTEGER|FLOAT|BOOLEAN)\b", out)


def test_the_version(command):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert command("--version")[:2] == (0, f"treehood {project['version']}\n")


def test_every_requirement_has_a_floor():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    outside = [one for each in lists for one in each if not one.startswith("treehood[")]
    assert [one for one in outside if ">=" not in one] == []


def test_a_terminal_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr(console, "PATIENCE", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    shown, deadline = "", time.monotonic() + 20
    with console.reporting():
        events.report(treehood.Progress("Counting", 1, 2))
        while "Counting" not in shown and time.monotonic() < deadline:
            time.sleep(0.05)
            shown += capsys.readouterr().err
    assert "Counting" in shown


def test_wildcards_that_the_shell_left_are_expanded_only_in_lists_of_files(command):
    Path("u.csv").write_text(TABLE)
    out = command("compare ?.csv --learner id3,knn --folds 2")[1]
    assert {"t", "u"} <= set(out.split())
    assert command("predict m.json t.csv --keep *")[1].startswith("size,coat,pet,prediction")


@pytest.mark.parametrize(
    "line",
    [
        "fit t.csv --plugin mine.py -o OUT",
        "--plugin mine.py trace t.csv -o OUT",
        "predict m.json t.csv --plugin mine.py -o OUT",
        "show m.json --plugin mine.py -o OUT",
        "report t.csv --plugin mine.py -o OUT",
        "evaluate t.csv --plugin mine.py -o OUT",
        "tune t.csv --vary k=1,3 --plugin mine.py -o OUT",
        "compare t.csv --learner id3,knn --plugin mine.py --log OUT",
        "check mine.py -o OUT",
        "fit - -o OUT",
        "fit iris --test - -o OUT",
        "predict m.json - -o OUT",
        "report - -o OUT",
        "evaluate - -o OUT",
        "compare - --learner id3,knn --log OUT",
        "compare t.csv --learner id3,knn --log OUT",
    ],
)
def test_no_output_replaces_an_input_under_any_name(command, monkeypatch, line):
    victim = Path("mine.py" if "mine" in line else "t.csv")
    os.symlink(victim, "link.csv")
    with open("t.csv") as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        status, _, remarks = command(line.replace("OUT", "link.csv"))
    assert status == 1
    assert re.search("is also an input|is not a log", remarks)
    assert victim.read_text() in (TABLE, PLUGIN)


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("sys.exit(0)", ""),
        ("@treehood.impurity()\ndef leaves(p): sys.exit(0)", "--criterion leaves"),
        ("@treehood.pruner()\ndef leaves(tree): sys.exit()", "--pruning leaves"),
        ("@treehood.distance()\ndef leaves(a, b): sys.exit(0)", "--learner knn --distance leaves"),
        ("@treehood.recipe()\ndef leaves(task): sys.exit(0)", "--learner leaves"),
    ],
)
def test_a_plugin_that_exits_is_an_error(command, source, flags):
    Path("leaves.py").write_text(f"import sys, treehood\n{source}\n")
    status, _, remarks = command(f"fit iris --plugin leaves.py {flags}")
    assert status == 1
    assert re.search("error: .*leaves.*(sys.exit|SystemExit)", remarks)
