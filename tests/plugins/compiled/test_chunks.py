"""A table in chunks or partitions gives the model that it gives whole."""

import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import treehood
from tests.plugins.compiled.test_binned import assert_same_trees
from treehood import TreeClassifier, TreeRegressor
from treehood_compiled.binned import column_census, quantiles

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.filterwarnings("ignore:Did not learn")


def make_frame(rng, n_rows, is_regression):
    """Columns that are identifiers, and others that miss being one by a little."""
    x = rng.normal(size=n_rows)
    y = (x + rng.normal(size=n_rows)).round(1) if is_regression else np.digitize(x, [-0.5, 0.5])
    order = y.argsort() if rng.random() < 0.6 else np.arange(n_rows)
    counter = np.arange(n_rows)
    frame = pd.DataFrame(
        {
            "x": x[order] + rng.normal(size=n_rows),
            "gappy": np.where(rng.random(n_rows) < 0.3, np.nan, rng.normal(size=n_rows)),
            "town": [f"town {n}" for n in (x[order] * rng.choice([1, 9])).astype(int)],
            "name": [f"name {n}" for n in counter % int(n_rows * rng.choice([1, 0.95, 0.8]))],
            "user_id": rng.permutation(n_rows) % (n_rows - rng.integers(2)),
            "line": counter * rng.choice([1, -1, 2]) + 1001,
            "restarts": counter % (n_rows - 1),
            "year": counter + 1800,
            "weight": rng.integers(3, size=n_rows),
            "y": y[order] if is_regression else np.array(["a", "b", "c"])[y[order]],
        }
    )
    frame.loc[frame.weight == 0, "x"] += 1000  # absent rows, far from the rest
    return frame


def cut_up(rng, frame):
    ends = [0, *np.sort(rng.integers(1, len(frame), size=4)), len(frame) - 1, len(frame)]
    return [frame[start:stop] for start, stop in pairwise(ends)]


@pytest.mark.parametrize("seed", range(16))
def test_the_defaults_give_one_model_in_memory_in_chunks_and_on_dask(seed, monkeypatch):
    monkeypatch.setattr(quantiles, "SAMPLE", 50)
    rng = np.random.default_rng(seed)
    is_regression = seed % 2 == 1
    frame = make_frame(rng, 200, is_regression)
    kind = TreeRegressor if is_regression else TreeClassifier
    settings = {"bins": 8, "max_depth": 3, "identifiers": "keep" if seed == 2 else "drop"}
    if seed % 3 == 1:
        frame["weight"] *= rng.random(len(frame))
    settings["categorical"] = ["name"] if seed == 3 else ()
    if seed % 4 == 0:
        settings["class_weight"] = {"b": 0}
    whole = kind(**settings).fit(frame.drop(columns=["y", "weight"]), frame.y, frame.weight)

    first, *others = parts = cut_up(rng, frame)
    chunks = [first, *(part[rng.permutation(part.columns)] for part in others)]
    models = [kind(**settings).fit(lambda: chunks, "y", "weight")]
    if seed < 6:
        lazy = dd.from_delayed([dask.delayed(part) for part in parts], meta=frame[:0])
        with dask.config.set(scheduler="synchronous"):
            models.append(kind(**settings).fit(lazy, "y", "weight"))
    for model in models:
        assert model.identifiers_ == whole.identifiers_
        assert model.schema_ == whole.schema_
        assert_same_trees(model, whole)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["1.200", "2.400"], ["1,5", "2,5"]),
        (["True", "False"], ["true", "false"]),
        (["01", "02"], ["A1", "B2"]),
        ([1, 2], ["A1", "B2"]),
        ([1.5, 2.5], ["NA", "3.5"]),
        (["01/02/2020", "02/03/2020"], ["13/02/2020", "14/03/2020"]),
        ([None, None], ["red", "blue"]),
    ],
    ids=repr,
)
def test_what_one_part_settles_holds_for_all(first, second):
    parts = [
        pd.DataFrame({"x": pd.Series(cells * 3, dtype=object), "y": labels * 3})
        for cells, labels in ((first, ["01", "2"]), (second, ["3", "c"]))
    ]
    frame = pd.concat(parts)
    whole = TreeClassifier(bins=8).fit(frame[["x"]], frame.y)
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        lazy = dd.from_delayed([dask.delayed(part) for part in parts], meta=frame[:0])
        for X in lazy, lambda: parts:
            model = TreeClassifier(bins=8).fit(X, "y")
            assert model.schema_.to_json() == whole.schema_.to_json()
            assert model.classes_.tolist() == ["01", "2", "3", "c"]
            assert_same_trees(model, whole)


def test_a_criterion_sees_an_ordered_target_in_its_order():
    @treehood.criterion()
    def parts_off_the_first(counts):
        return np.ptp(counts[..., 0] / counts.sum(axis=-1), axis=-1)

    grades = pd.Categorical(["low", "mid", "high"] * 4, ["low", "mid", "high"], ordered=True)
    frame = pd.DataFrame({"x": grades.codes, "y": grades})
    lazy = dd.from_pandas(frame, 2)
    model = TreeClassifier(parts_off_the_first, bins=4, max_depth=1, class_weight={"low": 2})
    whole = str(model.fit(frame[["x"]], frame.y))
    assert "x <= 0.5 -> low" in whole
    assert str(model.fit(lambda: [frame[:2], frame[2:]], "y")) == whole
    assert str(model.fit(lazy[["x"]], lazy.y)) == whole


def test_the_weights_that_a_file_gives_are_used(tmp_path):
    path = tmp_path / "table.arff"
    path.write_text(
        "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a,{9}\n2,b\n3,?\n"
    )
    with pytest.warns(treehood.TreehoodWarning, match="Dropped 1 of 3 rows"):
        model = TreeClassifier(bins=4).fit(treehood.read_in_parts(path, rows=1), "y")
    assert model.tree_.counts[0].tolist() == [9, 1]


def read_names(name_rows, chunks_read):
    def read():
        for start in range(0, 1000, 100):
            chunks_read.append(start)
            rows = np.arange(start, start + 100)
            names = [f"n{value}" for value in name_rows(rows)]
            yield treehood.as_table({"name": names, "x": rows % 2, "y": rows % 2})

    return read


@pytest.fixture
def few_bins(monkeypatch):
    for module in column_census, quantiles:
        monkeypatch.setattr(module, "MOST_BINS", 120)


@pytest.mark.usefixtures("few_bins")
def test_more_names_than_bins_can_hold_are_left_out():
    model = TreeClassifier(bins=4)
    with warnings.catch_warnings(record=True, action="always") as told:
        model.fit(read_names(lambda rows: rows, []), "y")
    assert "Did not learn from 'name'" in str(told[0].message)
    assert model.schema_.columns[0].categories == ()
    assert model.predict({"x": [0, 1]}).tolist() == [0, 1]


@pytest.mark.usefixtures("few_bins")
@pytest.mark.parametrize(("repeats", "identifiers", "n_chunks"), [(2, "drop", 3), (1, "keep", 2)])
def test_too_many_categories_are_refused_as_soon_as_they_are_seen(repeats, identifiers, n_chunks):
    chunks_read = []
    read = read_names(lambda rows: rows // repeats, chunks_read)
    with pytest.raises(treehood.DataError, match="'name' has over 120 categories"):
        TreeClassifier(bins=4, identifiers=identifiers).fit(read, "y")
    assert len(chunks_read) == n_chunks
