"""`treehood check` on files, each in a process of its own."""

import csv
import json
from pathlib import Path

import pytest

import treehood
from treehood_lab import cli
from treehood_lab.testing import check

SOLUTION = """
import numpy as np
import treehood

@treehood.impurity()
def entropy(p):
    return -(p * np.log2(np.where(p > 0, p, 1))).sum(axis=-1)

@treehood.tie_breaker()
def highest(tie):
    return tie.index
"""
SUBMISSIONS = {
    "right": SOLUTION + "print('hello')",
    "=nats": SOLUTION.replace("log2", "log").replace("@treehood.tie_breaker()", ""),
    "exits": SOLUTION + "import sys; sys.exit(0)",
    "asks": SOLUTION + "input()",
    "dies": SOLUTION.replace("return tie.index", "import os; os._exit(0)"),
}


def run(*args):
    return cli.run(["check", *map(str, args)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("solution.py").write_text(SOLUTION)


@pytest.mark.slow
def test_each_file_is_graded_alone(capsys):
    for student, source in SUBMISSIONS.items():
        Path(student).mkdir()
        Path(student, "hw.py").write_text(source)
    files = [f"{student}/hw.py" for student in SUBMISSIONS]
    assert run(*files, "--against", "solution.py", "-o", "grades.csv") == 1
    rows = list(csv.DictReader(Path("grades.csv").read_text().splitlines()))
    assert [(row["file"], row["name"], row["status"]) for row in rows] == [
        ("right/hw.py", "entropy", "passed"),
        ("right/hw.py", "highest", "passed"),
        ("'=nats/hw.py", "entropy", "failed"),
        ("'=nats/hw.py", "highest", "missing"),
        ("exits/hw.py", "entropy", "unloadable"),
        ("exits/hw.py", "highest", "unloadable"),
        ("asks/hw.py", "entropy", "unloadable"),
        ("asks/hw.py", "highest", "unloadable"),
        ("dies/hw.py", "entropy", "passed"),
        ("dies/hw.py", "highest", "crashed"),
    ]
    assert (rows[2]["failed"], rows[2]["input"]) == ("against", "p = [0.5, 0.5]")
    assert "natural log" in rows[2]["advice"]
    assert "@treehood.tie_breaker()" in rows[3]["advice"]
    assert "Remove sys.exit" in rows[4]["advice"]
    printed = capsys.readouterr().out
    assert printed.endswith("3 of 10 passed.\n")
    assert "hello" not in printed


@pytest.mark.slow
def test_an_endless_loop_costs_its_own_file():
    Path("loop.py").write_text(SOLUTION + "import time\nwhile True: time.sleep(1)")
    Path("empty.py").write_text("")
    loop, empty = check("loop.py", "empty.py", against="gini", timeout=3, n_jobs=2).results
    assert (loop.name, loop.status, empty.status) == ("gini", "timeout", "missing")
    assert "3 s allowed ran out while the file was being loaded" in loop.faults[0].problem


@pytest.mark.slow
def test_an_endless_loop_in_one_part_costs_that_part_alone():
    Path("loop.py").write_text(
        SOLUTION.replace("return -(p", "while True: time.sleep(1)\n    -(p") + "import time"
    )
    entropy, highest = check("loop.py", against="solution.py", timeout=5).results
    assert (entropy.status, highest.status) == ("timeout", "passed")


@pytest.mark.slow
def test_slow_work_passes_unless_batches_are_required(capsys):
    Path("hw.py").write_text(SOLUTION.replace("axis=-1", ""))
    assert run("solution.py", "--freeze", "cases.json") == 0
    assert run("hw.py", "--against", "cases.json", "-o", "marks.json") == 0
    assert [row["status"] for row in json.loads(Path("marks.json").read_text())] == [
        "slow",
        "passed",
    ]
    capsys.readouterr()
    assert (
        run("hw.py", "--against", "cases.json", "--require", "batch", "--format", "gradescope") == 0
    )
    assert [test["score"] for test in json.loads(capsys.readouterr().out)["tests"]] == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gini = 2", "Write the line [points]"),
        ("[points]\ngini = -1", "write 0 or more"),
        ("[points]\ngini = 1\nentorpy = 2", "the parts are criterion:gini"),
        ("visibility = 'later'\n[points]\ngini = 1", "after_due_date"),
    ],
)
def test_mistaken_points_are_explained(text, message, capsys):
    Path("points.toml").write_text(text)
    assert run("gini", "--format", "gradescope", "--points", "points.toml") == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"format": "other"}',
        '{"format": "treehood cases 1", "parts": [{}]}',
        '{"format": "treehood cases 1", "treehood": "0.1.0", "parts": []}',
    ],
)
def test_damaged_cases_are_refused(text, capsys):
    Path("cases.json").write_text(text)
    assert run("solution.py", "--against", "cases.json") == 1
    assert "not a whole file of frozen cases" in capsys.readouterr().err


def test_a_built_in_reference_is_not_the_students_namesake():
    """The student's learner runs the student's criterion, and the reference the built-in."""
    Path("hw.py").write_text(
        "import treehood\n"
        "@treehood.impurity()\n"
        "def mutual_information(p): return (p**2).sum(axis=-1)\n"
        "@treehood.recipe(tasks=['classification'])\n"
        "def id3(task, **settings): return treehood.TreeClassifier(**settings)\n"
    )
    assert run("hw.py", "--against", "entropy", "--against", "id3", "-o", "out.json") == 1
    rows = json.loads(Path("out.json").read_text())
    assert [(row["name"], row["failed"]) for row in rows] == [
        ("mutual_information", ["sign", "against"]),
        ("id3", ["against"]),
    ]
    assert treehood.component("criterion", "mutual_information").provider == "treehood"


@pytest.mark.parametrize("visibility", ["visible", "after_due_date", "hidden"])
def test_marks_that_are_held_back_are_not_told_at_the_top(visibility, capsys):
    Path("points.toml").write_text(f"visibility = '{visibility}'\n[points]\ngini = 1")
    run("gini", "--format", "gradescope", "--points", "points.toml")
    results = json.loads(capsys.readouterr().out)
    assert ("1 of 1" in results["output"]) == (visibility == "visible")
    assert results["tests"][0]["visibility"] == visibility


@pytest.mark.slow
def test_a_script_runs_in_its_own_folder():
    Path("ada").mkdir()
    Path("ada/axis.txt").write_text("-1")
    Path("ada/hw.py").write_text(
        SOLUTION.replace("axis=-1", "axis=AXIS") + "AXIS = int(open('axis.txt').read())"
    )
    assert check("ada/hw.py", against="entropy")


def test_a_misspelt_hook_is_named(capsys):
    Path("hw.py").write_text(SOLUTION + "@treehood.hookimpl\ndef treehood_criterion(): return []")
    assert run("hw.py") == 1
    assert "misspelt? Did you mean 'treehood_criteria'" in capsys.readouterr().out


def test_nothing_is_graded_against_a_faulty_solution(capsys):
    Path("wrong.py").write_text(SOLUTION.replace("return -", "return "))
    assert run("solution.py", "--against", "wrong.py") == 1
    assert "The solution wrong.py fails its own checks" in capsys.readouterr().err


def test_names_choose_components(capsys):
    assert run("tie-breaker:random", "treehood/uniform") == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines[:2]] == ["tie_breaker:random", "vote:majority"]
    assert [result.kind for result in check("random").results] == ["criterion", "tie_breaker"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["gnii"], "Did you mean 'gini'"),
        (["criterium:gini"], "Did you mean 'criterion'"),
        (["vote:gini"], "That is the name of a criterion"),
        (["gini(3)"], "takes none"),
        (["absent.py"], "There is no file 'absent.py'"),
        (["./"], "is a folder"),
        (["gini", "--against", "chi_square"], "criterion:chi_square or stopping_rule:chi_square"),
        (["gini", "--against", "euclidean"], "no counterpart"),
        (["gini", "--require", "speed"], "Only batch"),
        (["solution.py", "--freeze", "solution.py"], "a .json file"),
        (["gini", "--seed", "3"], "with --freeze"),
        (["cases.json"], "holds no code"),
        (["gini", "gini", "--format", "gradescope"], "one submission"),
        (["gini", "--timeout", "0"], "more than 0"),
        (["gini", "--n-jobs", "0"], "1 or more"),
        (["solution.py", "-o", "solution.py"], ".csv or .json"),
        (["gini", "-o", "absent/grades.csv"], "no folder"),
    ],
)
def test_a_mistaken_command_is_explained(args, message, capsys):
    assert run(*args) == 1
    assert message in capsys.readouterr().err


def test_a_bare_function_is_refused():
    with pytest.raises(treehood.SettingError, match="decorators"):
        check(lambda p: p)
