from collections import Counter

import numpy as np
import pytest
from sklearn.datasets import load_iris

import treehood
from treehood_lab import datasets


def mistakes_after_one_split(values, y):
    return sum(
        (values == value).sum() - max(Counter(y[values == value]).values()) for value in set(values)
    )


def test_every_table_loads_without_remark():
    tables = {name: datasets.load(name) for name in datasets.names()}
    assert {name: table.shape for name, table in tables.items()} == {
        "exercise": (8, 4),
        "iris": (150, 5),
        "penguins": (344, 8),
        "playtennis": (14, 5),
        "unicycle": (10, 4),
        "unicycle_overfit": (9, 4),
    }
    for table in tables.values():
        assert table.notes == ()
        assert len(table.split_target()[1]) == len(table)


def test_iris_is_scikit_learns():
    X, y = datasets.load("iris").split_target()
    theirs = load_iris()
    assert np.array_equal(X.encode()[1], theirs.data)
    assert y.tolist() == theirs.target_names[theirs.target].tolist()


def test_penguins_keep_their_gaps():
    X, y = datasets.load("penguins").split_target()
    assert Counter(y) == {"Adelie": 152, "Gentoo": 124, "Chinstrap": 68}
    assert np.isnan(X.encode()[1]).sum(axis=0).tolist() == [0, 2, 2, 2, 2, 11, 0]


def test_the_lectures_counts_of_mistakes():
    X, y = datasets.load("unicycle").split_target()
    assert [mistakes_after_one_split(X[name], y) for name in X.names] == [3, 2, 4]
    X, y = datasets.load("unicycle_overfit").split_target()
    assert mistakes_after_one_split(X["Unicycle-type"], y) == 1


def test_the_exercise_is_categories_and_its_smallest_tree_fits():
    X, y = datasets.load("exercise").split_target("Y")
    assert [(column.kind, column.categories) for column in X.columns] == [("category", (0, 1))] * 3
    assert np.array_equal(np.where(X["B"] == 0, X["A"] == 0, X["C"] == 1), y == "+")


def test_playtennis_has_quinlans_gains():
    def entropy(labels):
        shares = np.array(list(Counter(labels).values())) / len(labels)
        return -(shares * np.log2(shares)).sum()

    X, y = datasets.load("playtennis").split_target()
    left = [sum((X[n] == v).mean() * entropy(y[X[n] == v]) for v in set(X[n])) for n in X.names]
    assert entropy(y) - np.array(left) == pytest.approx([0.247, 0.029, 0.152, 0.048], abs=5e-4)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(treehood.DataError, match=r"'irs'.*iris, penguins"):
        datasets.load("irs")
