import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import cross_val_score, train_test_split

from treehood import DataError, TreehoodWarning, as_table


@pytest.fixture
def table():
    return as_table({"n": [1, 2, 3, 4], "pet": ["dog", "cat", None, "eel"], "y": [0.0, 1, 1, 0]})


def test_columns_come_back_as_themselves(table):
    table = pickle.loads(pickle.dumps(table))
    assert (len(table), table.shape, table.names) == (4, (4, 3), ("n", "pet", "y"))
    assert table["pet"].tolist() == ["dog", "cat", None, "eel"]
    assert table.text("pet") == ["dog", "cat", "", "eel"]
    assert table.text("y") == ["0", "1", "1", "0"]
    assert np.asarray(table)[0].tolist() == [1, "dog", 0]
    assert not table["n"].flags.writeable
    with pytest.raises(DataError, match="Did you mean 'pet'"):
        table["pets"]


@pytest.mark.parametrize("rows", [[2, 3], np.array([False, False, True, True]), slice(2, None)])
def test_taken_rows_know_only_their_own_categories(table, rows):
    schema, matrix = table.take(rows).encode()
    assert schema.columns[1].categories == ("eel",)
    assert_array_equal(matrix[:, :2], [[3, np.nan], [4, 0]])
    assert_array_equal(schema.encode(table)[:, 1], [-1, -1, np.nan, 0])


def test_select_and_drop(table):
    assert table.select(["y", 0]).names == ("y", "n")
    assert table.drop("pet").names == ("n", "y")
    assert table.take([]).shape == (0, 3)
    assert not as_table(np.eye(3)).drop(0).take([0]).named
    assert as_table(table, categorical="n").columns[0].categories == (1, 2, 3, 4)


def test_scikit_learn_can_split_a_table(table):
    class ReadsN(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return (X["n"] > 1).astype(int)

    X, y = table.split_target()
    assert cross_val_score(ReadsN(), X, y, cv=2).tolist() == [1, 0.5]
    assert train_test_split(X, test_size=1, shuffle=False)[1]["pet"].tolist() == ["eel"]


def test_rows_without_a_label_are_dropped_and_whole_labels_are_integers():
    with pytest.warns(TreehoodWarning, match="Dropped 1 of 3 rows"):
        X, y = as_table({"y": [1, None, -1], "x": [7, 8, 9]}).split_target("y")
    assert (X["x"].tolist(), y.tolist(), y.dtype) == ([7, 9], [1, -1], np.int64)
    with pytest.raises(DataError, match="'y' has no values"):
        as_table({"x": [1], "y": [None]}).split_target()


def test_fractions_declared_as_labels_are_text():
    _, y = as_table({"x": [1, 2], "y": [0.5, 1]}, categorical="y").split_target()
    assert y.tolist() == ["0.5", "1"]


def test_labels_that_look_alike():
    with pytest.warns(TreehoodWarning, match="'Yes', 'yes', 'yes '"):
        as_table({"x": range(4), "y": ["yes", "Yes", "yes ", "no"]}, categorical="y").split_target()


def test_a_notebook_shows_the_first_rows_as_text():
    html = as_table({"<i>n": range(100), "w": ["<script>$x$", "b"] * 50})._repr_html_()
    assert html.count("<tr>") == 12
    assert "&lt;i&gt;n" in html
    assert "&lt;script&gt;$x$" in html
    assert "<script>" not in html
    assert "100 rows and 2 columns" in html
