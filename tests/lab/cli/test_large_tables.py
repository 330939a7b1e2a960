"""`treehood fit --bins` on tables that are read in chunks."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import treehood
from tests.plugins.compiled.test_binned import assert_same_trees
from tests.plugins.distributed.test_partitions import make_frame
from treehood_compiled.binned import quantiles
from treehood_lab.modelling import large


@pytest.fixture
def tables(command, tmp_path, monkeypatch):
    """One table as a CSV, a Parquet file and a folder, with some rows that lack their target."""
    monkeypatch.setattr(large, "ROWS_AT_ONCE", 70)
    monkeypatch.setattr(quantiles, "SAMPLE", 100)
    frame = make_frame()
    frame.loc[300:450, ["grade", "price"]] = None
    frame.to_csv("all.csv", index=False)
    frame.to_parquet("all.parquet", index=False)
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "_SUCCESS").touch()
    for part in range(12):
        frame[50 * part :][:50].to_parquet(f"folder/part.{part}.parquet", index=False)


TEST_SCORES = [f"Test {name}" for name in ("error", "RMSE", "loss", "cost", "coverage")]


def score_lines(printed):
    lines = (" ".join(line.split()) for line in printed.splitlines())
    return [line for line in lines if line.startswith(("Training", "Baseline", *TEST_SCORES))]


@pytest.mark.slow
@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize("source", ["all.csv", "all.parquet", "folder"])
@pytest.mark.parametrize(
    "flags",
    [
        "--ignore price,weight --pruning reduced_error --class-weight balanced",
        "--ignore grade --target price --weights weight --learner forest --n-trees 2",
    ],
)
def test_chunks_give_the_model_and_scores_of_the_whole_table(command, monkeypatch, source, flags):
    flags += " --bins 16 --max-depth 3 --test all.csv"
    status, whole, _ = command(f"fit {source.replace('folder', 'all.parquet')} {flags} -o one.json")
    assert status == 0
    monkeypatch.setattr(large, "LARGE_FILE", 0)
    status, chunked, remarks = command(f"fit {source} {flags} -o other.json")
    assert status == 0, remarks
    assert "read in chunks" in chunked
    assert "read in chunks" not in whole
    assert "Dropped 151 of 600 rows" in remarks
    assert_same_trees(treehood.load("one.json"), treehood.load("other.json"))
    assert score_lines(chunked) == score_lines(whole) != []


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--ignore grade --target price --leaf median", "Baseline loss"),
        ("--ignore grade --target price --leaf quantiles([.1,.9])", "Test coverage"),
        ("--ignore price --target grade --weights weight --cost {}:{}=9", "Baseline cost"),
    ],
)
def test_chunks_are_scored_by_the_declared_loss_and_costs(command, monkeypatch, flags, expected):
    flags = flags.format(*sorted(set(make_frame()["grade"])))
    flags += " --bins 16 --max-depth 2 --test all.csv"
    whole = score_lines(command(f"fit all.parquet {flags}")[1])
    monkeypatch.setattr(large, "LARGE_FILE", 0)
    assert score_lines(command(f"fit folder {flags}")[1]) == whole
    assert any(line.startswith(expected) for line in whole)


@pytest.mark.usefixtures("tables")
def test_a_folder_with_other_files_is_refused(command, tmp_path):
    (tmp_path / "folder" / "notes.txt").touch()
    status, _, remarks = command("fit folder --bins 16")
    assert status != 0
    assert "holds 12 *.parquet and 1 *.txt files" in remarks


@pytest.mark.usefixtures("tables")
def test_a_scheduler_needs_bins(command):
    assert "--scheduler needs --bins" in command("fit all.csv --scheduler unused")[2]


def write_parts(*texts):
    Path("folder").mkdir()
    for number, text in enumerate(texts):
        Path(f"folder/{number}.csv").write_text("x,y\n" + text)


def test_parts_may_be_empty_or_unlabelled_or_hold_text_that_looks_like_numbers(command):
    write_parts("", "a,\n", "a,no\n7,yes\n", "", "7,1\n8,1\n")
    status, printed, remarks = command("fit folder --bins 4 -o model.json")
    assert status == 0, remarks
    model = treehood.load("model.json")
    assert model.schema_.columns[0].categories == ("7", "8", "a")
    assert model.classes_.tolist() == ["1", "no", "yes"]
    assert "(1 of 4 rows)" in printed


def test_the_whole_table_settles_the_kinds_the_target_and_the_task(command):
    Path("folder").mkdir()
    Path("folder/0.csv").write_text("x,y,note\n1,0,\n2,1,\n")
    Path("folder/1.csv").write_text("x,y,note\na,0.5,\nb,1,\nc,2,\n")
    status, printed, remarks = command("fit folder --bins 4 -o model.json")
    assert status == 0, remarks
    model = treehood.load("model.json")
    assert (model.task, model.schema_.names) == ("regression", ("x",))
    assert model.schema_.columns[0].is_category
    assert "note (empty)" in printed


@pytest.mark.usefixtures("tables")
@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
@pytest.mark.parametrize(
    "line",
    [
        "fit {} --target grade --max-depth 2",
        "inspect {} --target grade",
        "evaluate {} --target grade --max-depth 2 --folds 2",
        "predict model.json {}",
        "neighbors {} -k 1",
    ],
)
def test_a_folder_is_a_table_for_every_command(command, line):
    command("fit all.parquet --target grade --max-depth 2 --no-estimate -o model.json")
    status, of_folder, _ = command(line.format("folder"))
    of_file = command(line.format("all.parquet"))[1].replace("all.parquet", "folder")
    assert status == 0
    assert [
        line for line in of_folder.splitlines() if "12 files" not in line
    ] == of_file.splitlines()


def test_a_line_is_not_skewed_by_the_values_that_stand_for_bins():
    x = np.arange(44.0)
    model = treehood.TreeRegressor(bins=4, max_depth=0, leaf="linear")
    model.fit(lambda: [{"x": x, "y": 3 * x}], "y")
    assert model.predict({"x": [10]}) == pytest.approx([30])


def test_parts_that_disagree_are_refused():
    def fit(*chunks):
        return treehood.TreeClassifier(bins=4).fit(lambda: chunks, "y")

    mixed = fit({"x": [1], "y": [0]}, {"x": ["a"], "y": [1]})
    assert (
        mixed.schema_.columns[0].categories
        == treehood.as_table({"x": [1, "a"]}).columns[0].categories
    )
    with pytest.raises(treehood.DataError, match="parts differ in the column 'x'"):
        fit({"x": [1], "y": [0]}, {"z": [2], "y": [1]})
    once = iter([{"x": [1, 2], "y": [0, 1]}])
    with pytest.raises(treehood.DataError, match="other rows when it was read again"):
        treehood.TreeClassifier(bins=4).fit(lambda: once, "y")


@pytest.mark.slow
def test_memory_grows_by_under_two_bytes_a_cell():
    def measure_peak(n_chunks):
        def read():
            for seed in range(n_chunks):
                X = np.random.default_rng(seed).random((10_000, 20))
                yield {f"x{at}": column for at, column in enumerate(X.T)} | {"y": X[:, 0] > X[:, 1]}

        tracemalloc.start()
        treehood.TreeClassifier(bins=255, max_depth=3).fit(read, "y")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    measure_peak(5)  # loads the loops
    assert measure_peak(200) - measure_peak(100) < 2 * 20 * 1_000_000
