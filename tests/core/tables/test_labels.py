import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import DataConversionWarning

from treehood import TreeClassifier
from treehood.errors import DataError
from treehood.tables import read_labels, read_targets, read_weights

BIG = 2**53


@pytest.mark.parametrize(
    ("y", "classes", "dtype"),
    [
        (np.array([7, 3], np.uint8), [3, 7], np.uint8),
        (np.array([1.0, -1.0], np.float32), [-1, 1], np.float32),
        (np.array(["b", "a"]), ["a", "b"], "U1"),
        (np.array([b"b", b"a"]), [b"a", b"b"], "S1"),
        (["b", "a"], ["a", "b"], object),
        ([True, False], [False, True], bool),
        (np.array([2, 1], object), [1, 2], np.int64),
        ([BIG + 1, BIG], [BIG, BIG + 1], np.int64),
        (pd.Series([BIG + 1, BIG], dtype="Int64"), [BIG, BIG + 1], np.int64),
        (pd.Categorical(["b", "a"], ["z", "b", "a"], ordered=True), ["a", "b"], object),
        (pl.Series(["b", "a"]), ["a", "b"], object),
        (pa.array([2, 1]), [1, 2], np.int64),
    ],
)
def test_classes_are_sorted_and_keep_their_type(y, classes, dtype):
    found, codes = read_labels(y, 2)
    assert (found.tolist(), found.dtype) == (classes, dtype)
    assert (codes.tolist(), codes.dtype) == ([1, 0], np.int64)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, "1"], "y mixes.*int.*str"),
        (np.array([1, "1"], object), "y mixes.*int.*str"),
        ([0.5, 1], "continuous.*regression"),
        ([1, np.inf], "infinite"),
        (["a", None], "missing.*row 1"),
        (np.ma.array([1, 2], mask=[1, 0]), "missing.*row 0"),
        ([1j, 2], "Complex data not supported"),
        (None, "requires y to be passed, but the target y is None"),
        ("ab", "1d array"),
        (np.eye(2), "1d array"),
        ([1, 2, 3], "y has 3 values, but X has 2 rows"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(DataError, match=message):
        read_labels(y, 2)


@pytest.mark.parametrize("y", [np.array([[2], [1]]), [[2], [1]], pd.DataFrame({"y": [2, 1]})])
def test_a_column_vector_warns_as_scikit_learn_does(y):
    with pytest.warns(DataConversionWarning, match="A column-vector y was passed"):
        assert read_targets(y, 2).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["1", "a"], "'a'.*classifier"),
        ([1, np.nan], "missing"),
        (["1", ""], "missing"),
        ([1, np.inf], "infinite"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(DataError, match=message):
        read_targets(y, 2)


def test_weights():
    assert read_weights(None, 2) is None
    assert read_weights(2, 2).tolist() == [2, 2]
    assert read_weights(pd.Series([True, False]), 2).tolist() == [1, 0]
    own = np.ones(2)
    assert not np.shares_memory(read_weights(own, 2), own)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([2, -1, 2], "weights.*negative"),
        ([0, 0, 0], "weights.*all zero"),
        ([1, np.nan, 1], "weights.*not finite"),
        ([1, np.inf, 1], "weights.*not finite"),
        ([1e308] * 3, "sum.*not finite"),
        ([1, "x", 1], "sample_weight.*'x'"),
        ([1, 1], "shape"),
        (np.ones((3, 2)), "shape"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(DataError, match=message):
        read_weights(weights, 3)


def test_rows_whose_indexes_are_in_different_orders():
    X, y = pd.DataFrame({"x": [1, 2, 3, 4]}), pd.Series(list("aabb"))
    model = TreeClassifier().fit(X, y)
    with pytest.raises(DataError, match=r"index of y .* another order"):
        TreeClassifier().fit(X, y[::-1])
    with pytest.raises(DataError, match=r"index of sample_weight .* another order"):
        model.score(X, y, sample_weight=X["x"][::-1])
    assert model.score(X[::-1], y[::-1]) == 1
