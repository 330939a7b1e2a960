import csv
import gzip
import io
import re
import tracemalloc
from pathlib import Path

import pytest

import treehood
from tests.tables import AWKWARD
from treehood_compiled import accelerator
from treehood_lab.modelling import predicting

PETS = "id,size,coat,pet\n" + "".join(
    f"{n:03},{size + n / 10},{coat},{pet}\n"
    for n, (size, coat, pet) in enumerate([(4, "short", "cat"), (30, "long", "dog")] * 4)
)


@pytest.fixture
def run(command):
    """Run a line that must succeed, beside pets.csv and its model m.json."""

    def run(line):
        status, out, remarks = command(line)
        assert status == 0, remarks
        return out

    Path("pets.csv").write_text(PETS)
    run("fit pets.csv --ignore id -o m.json")
    return run


def fact(out, name):
    return re.search(rf"^{name} +(.*)", out, re.M)[1]


def test_fit_says_what_it_read_and_keeps_every_row(run):
    out = run("fit penguins --max-depth 2 -o m.json")
    assert fact(out, "Target").startswith("species (the last column")
    assert fact(out, "Task").startswith("classification (inferred")
    assert fact(out, "Categories") == "island (3), sex (2)"
    assert fact(out, "Training error") == "3.2%  (11 of 344 rows)"
    assert "cross-validation" in fact(out, "Estimated error")
    assert treehood.load("m.json").tree_.node(0).rows == 344
    assert str(treehood.load("m.json")) in out
    assert "Estimated" not in run("fit penguins --no-estimate")
    assert "cut short" in run("fit penguins --max-lines 8")
    assert fact(run("fit iris --target petal_width"), "Task").startswith("regression")


def test_flags_win_over_a_config_file(run):
    Path("c.toml").write_text(
        'learner = "knn"\nk = 3\ndistance = "minkowski(p=3)"\nvote = "rank"\n'
    )
    run("fit iris --config c.toml -k 7 --set scale=range -o m.json")
    model = treehood.load("m.json")
    assert (model.k, model.scale, model.distance) == (7, "range", "treehood/minkowski(p=3)")


def test_test_rows_validation_rows_and_weights(run):
    Path("other.csv").write_text("pet,size,coat\ncat,31,long\ncat,4,short\n")
    assert fact(run("fit pets.csv --ignore id --test other.csv"), "Test error").startswith("50.0%")
    pruned = run("fit pets.csv --ignore id --pruning reduced_error --validation other.csv")
    assert "all rows -> cat  [cat: 4, dog: 4]" in pruned
    Path("w.csv").write_text("x,w,y\n1,5,a\n1,1,b\n1,1,b\n")
    assert "all rows -> a  [a: 5, b: 2]" in run("fit w.csv --weights w")


def test_the_seed_decides_what_is_random(run):
    outs = [run(f"fit iris --criterion random --seed {seed}") for seed in (1, 1, 2)]
    assert outs[0] == outs[1]
    assert outs[0].split("\n\n")[1] != outs[2].split("\n\n")[1]


def test_a_file_of_plugins_needs_no_hook_and_overrides_a_built_in(run, command):
    Path("mine.py").write_text(
        "import treehood\n@treehood.stopping_rule()\ndef min_gain(node): return node.depth >= 1\n"
    )
    _, out, remarks = command("fit iris --plugin mine.py --stopping min_gain")
    assert fact(out, "Size") == "2 leaves, depth 1"
    assert "runs in place of the installed" in remarks


def test_fit_points_to_the_tuned_learners_only_with_cause(run):
    assert "tuned_knn" in run("fit penguins --learner knn --scale none")
    assert "tuned" not in run("fit penguins --learner knn") + run("fit iris")
    Path("noise.csv").write_text(
        "x,y\n" + "".join(f"{n},{'ab'[n * n // 7 % 2]}\n" for n in range(200))
    )
    assert "tuned_tree" in run("fit noise.csv")


def test_an_optimal_tree_is_shown_beside_the_greedy_one(run):
    out = run("fit exercise --learner optimal_tree --criterion error")
    assert (fact(out, "optimal").split()[0], fact(out, r"greedy \(error\)").split()[0]) == (
        "4",
        "6",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit pets.csv --target pt", "'pet'"),
        ("fit iris --criterion ginni", "'gini'"),
        ("fit iris --max-depth two", "max-depth"),
        ("fit iris --set depth=2", "max_depth"),
        ("fit iris -k 3", "'k'"),
        ("fit penguins --learner knn --distance cosine", "gower"),
        ("fit iris --config pets.csv", "not TOML"),
        ("fit iris --plugin pets.csv", "pets.csv"),
        ("fit pets.csv -o pets.csv", "pets.csv"),
        ("fit iris -o absent/m.json", "absent"),
        ("predict pets.csv m.json", "not a treehood model"),
        ("predict m.json iris", "size"),
        ("show m.json --format png", "png"),
        ("explain m.json pets.csv --rows 99", "no row 99"),
        ("plugins metric", "distance"),
        ("fti iris", "fti"),
    ],
)
def test_a_mistake_gets_a_line_or_two(run, command, line, message):
    status, _, remarks = command(line)
    assert status in (1, 2)
    assert message in remarks
    assert len(remarks.splitlines()) <= 2
    assert Path("pets.csv").read_text() == PETS


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--pruning reduced_error", "--learner knn --scale standard"])
def test_adult_needs_no_preparation(run, shared, flags):
    adult = shared / "data" / "uci" / "adult.csv"
    run(f"fit {adult} {flags} --no-estimate -o m.json")
    labels = [line.rpartition(",")[2] for line in adult.read_text().splitlines()]
    answers = run(f"predict m.json {adult}").splitlines()
    assert sum(a == b for a, b in zip(answers, labels, strict=True)) > 0.84 * len(labels)


def test_predict_keeps_ids_as_they_were_written(run, monkeypatch):
    new = gzip.compress(b"coat;id;size\nlong;007;31,5\nshort;1e3;4\n")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(new))))
    assert run("predict m.json - --keep id --probabilities").splitlines() == [
        "id,prediction,P(cat),P(dog)",
        "007,dog,0.0,1.0",
        "1e3,cat,1.0,0.0",
    ]


def test_the_models_schema_decides_how_a_column_is_read(run, command):
    Path("doors.csv").write_text("doors,y\n" + "2,a\n4,b\n5more,c\n" * 3)
    Path("new.csv").write_text("doors\n4\n2\n")
    run("fit doors.csv -o doors.json")
    assert run("predict doors.json new.csv").split() == ["prediction", "b", "a"]
    Path("new.csv").write_text("size,coat\nbig,long\n")
    assert re.search("line 2.*'size'.*'big'", command("predict m.json new.csv")[2])


def test_nothing_is_written_that_a_spreadsheet_would_run(run):
    texts = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "-5", *AWKWARD]
    with open("f.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["=id", "x", "y"], *([t, n, t] for n, t in enumerate(texts))])
    run("fit f.csv --ignore =id --categorical y -o f.json")
    run("predict f.json f.csv --keep =id -o out.csv")
    with open("out.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header[0] == "'=id"
    assert rows == [[f"'{text}" if n < 4 else text] * 2 for n, text in enumerate(texts)]


@pytest.mark.slow
def test_predict_holds_one_part_of_a_file_at_a_time(run, monkeypatch):
    monkeypatch.setattr(predicting, "MOST_ROWS", 200)
    monkeypatch.setattr("treehood.reading.read.SMALL_FILE", 0)
    monkeypatch.setattr("treehood_readers.delimited_text.MOST_PIECES", 16)
    monkeypatch.setattr("treehood_readers.delimited_text.WORTH_ARROW", 2)
    peaks = []
    for n in 15_000, 20_000, 60_000:
        Path("big.csv").write_text("size,coat\n" + "4.25,short\n" * n)
        with accelerator.forced(False):
            tracemalloc.start()
            run("predict m.json big.csv -o out.csv")
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        assert Path("out.csv").read_text().count("cat") == n
    assert peaks[2] < 1.5 * peaks[1]


def test_a_late_fault_leaves_the_old_output(run, command, monkeypatch):
    monkeypatch.setattr(predicting, "MOST_ROWS", 100)
    Path("out.csv").write_text("old")
    Path("big.csv").write_text("size,coat\n" + "4,short\n" * 900 + "4,short,extra\n")
    assert "line 902" in command("predict m.json big.csv -o out.csv")[2]
    assert Path("out.csv").read_text() == "old"
