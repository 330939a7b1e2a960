"""Rows keep their own targets and weights, whatever Dask has done to their order."""

import numpy as np
import pandas as pd
import pytest

import treehood
from treehood import TreeClassifier

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.integers(-5, 5, 800), "key": RNG.integers(12, size=800)})
FRAME["y"] = FRAME.x >= 0
FRAME["weight"] = np.where(FRAME.y, 3.0, 1.0)
KEYS = dd.from_pandas(pd.DataFrame({"key": range(12)}), 3)

REORDERINGS = {
    "shuffle": lambda frame: frame.shuffle("key"),
    "merge": lambda frame: frame.merge(KEYS, on="key", broadcast=False),
    "sort": lambda frame: frame.sort_values("key"),
    "set_index": lambda frame: frame.set_index("key"),
}


def reorder(how):
    return REORDERINGS[how](dd.from_pandas(FRAME, 6))


def assert_one_cut(model):
    assert model.n_leaves_ == 2
    assert model.tree_.counts[0].tolist() == FRAME.groupby("y").weight.sum().tolist()


@pytest.mark.parametrize("bins", [None, 16])
@pytest.mark.parametrize("how", REORDERINGS)
def test_a_reordered_frame_is_fitted_and_scored_in_step(how, bins):
    frame = reorder(how)
    model = TreeClassifier(bins=bins).fit(frame[["x"]], frame.y, frame.weight)
    assert_one_cut(model)
    assert model.score(frame[["x"]], frame.y, frame.weight) == 1


def test_other_learners_and_validation_rows_are_in_step_too():
    frame = reorder("merge")
    knn = treehood.KNNClassifier().fit(y=frame.y, X={"x": frame.x})
    assert knn.score(frame, frame.y) == 1
    model = TreeClassifier(bins=16, pruning="reduced_error")
    assert_one_cut(model.fit(frame[["x"]], frame.y, frame.weight, X_val=frame, y_val=frame.y))
    with pytest.raises(treehood.DataError, match="different orders"):
        TreeClassifier().fit(frame[["x"]], frame.y.compute())


@pytest.mark.parametrize(
    ("X", "bins", "message"),
    [
        (lambda: [FRAME], None, "X is a function, but only .* with bins"),
        (iter([FRAME]), 16, "X is a generator, .* Pass a function"),
        (iter([FRAME]), None, "X is a generator, .* with bins"),
        ([FRAME], 16, "y is the name 'y'"),
        (dd.from_pandas(FRAME, 2), None, "y is the name 'y'.* only with bins"),
    ],
    ids=["function", "generator", "generator without bins", "list", "frame"],
)
def test_parts_that_cannot_be_read_so_are_refused_by_name(X, bins, message):
    with pytest.raises(treehood.DataError, match=message):
        TreeClassifier(bins=bins).fit(X, "y")


@pytest.mark.parametrize("bins", [None, 16])
def test_arrays_of_separate_shuffles_are_refused_and_those_of_one_are_fitted(bins):
    def take_arrays(frame):
        return [part.to_dask_array() for part in (frame[["x"]], frame.y, frame.weight)]

    with pytest.raises(treehood.DataError, match=r"different orders.* persist\(\)"):
        TreeClassifier(bins=bins).fit(*take_arrays(reorder("shuffle")))
    assert_one_cut(TreeClassifier(bins=bins).fit(*take_arrays(reorder("shuffle").persist())))
    cells = reorder("merge")[["x", "y", "weight"]].astype(float).to_dask_array()
    assert_one_cut(TreeClassifier(bins=bins).fit(cells[:, :1], cells[:, 1], cells[:, 2]))


def test_a_parquet_folder_is_fitted_however_dask_would_group_its_files(tmp_path):
    wide = FRAME.assign(**{f"c{place}": 0.0 for place in range(9)})
    dd.from_pandas(wide, 8).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    X, model = frame.drop(columns=["y", "weight"]), TreeClassifier(bins=255, max_depth=10)
    assert_one_cut(model.fit(X, frame.y, frame.weight))
    assert model.predict(frame).compute().tolist() == FRAME.y.tolist()
    assert_one_cut(model.fit(X, dd.read_parquet(tmp_path, columns=["y"]).y, frame.weight))
    assert_one_cut(model.fit(*(part.to_dask_array() for part in (X, frame.y, frame.weight))))


def test_lazy_answers_are_those_of_the_model_as_it_was_when_asked():
    frame = dd.from_pandas(FRAME, 2)
    model = TreeClassifier(bins=16).fit(FRAME[["x"]], FRAME.y)
    before = model.predict(frame)
    after = model.fit(FRAME[["x"]], ~FRAME.y).predict(frame)
    before, after = dask.compute(before, after)
    assert before.tolist() == (~after).tolist() == FRAME.y.tolist()
