"""The trees and scores that the two lectures work out by hand."""

import numpy as np
import pytest

import treehood
from treehood_lab import datasets


def written(node):
    """In the lecture's notation: `A(B(+, -), +)`."""
    if node.is_leaf:
        return node.prediction
    return f"{node.column}({', '.join(map(written, node.children))})"


def mistakes(model, X, y):
    return int((model.fit(X, y).predict(X) != y).sum())


def with_id(name):
    X, y = datasets.load(name).split_target()
    return {**{column: X[column] for column in X.names}, "ID": [f"r{n}" for n in range(len(y))]}, y


def root_column(model, X, y):
    return model.fit(X, y).tree_.node(0).column


@pytest.mark.parametrize("columns", ["ABC", "CBA", "BCA"])
def test_the_exercise_has_six_leaves_whatever_the_order_of_columns(either_way, columns):
    X, y = datasets.load("exercise").split_target()
    model = treehood.TreeClassifier("error", split_ties="alphabetical")
    model.fit(X.select(list(columns)), y)
    assert written(model.tree_.node(0)) == "A(B(+, C(-, +)), B(-, C(-, +)))"
    assert model.n_leaves_ == 6
    assert [child.score for child in model.tree_.node(0).children] == [0, 0]


def test_one_split_of_unicycle():
    X, y = datasets.load("unicycle").split_target()
    stump = treehood.TreeClassifier("error", max_depth=1)
    left = {column: mistakes(stump, X.select([column]), y) for column in X.names}
    assert left == {"Terrain": 3, "Unicycle-type": 2, "Weather": 4}


@pytest.mark.parametrize("learner", ["pomona_tree", "id3"])
def test_the_full_unicycle_tree(either_way, learner):
    X, y = datasets.load("unicycle").split_target()
    model = treehood.learner(learner)
    assert mistakes(model, X, y) == 0
    assert str(model).splitlines() == [
        "all rows  [NO: 4, YES: 6]",
        "|-- Unicycle-type = Mountain -> YES  [YES: 4]",
        "`-- Unicycle-type = Normal  [NO: 4, YES: 2]",
        "    |-- Terrain = Road  [NO: 1, YES: 2]",
        "    |   |-- Weather = Rainy -> YES  [YES: 1]",
        "    |   |-- Weather = Snowy -> NO  [NO: 1]",
        "    |   `-- Weather = Sunny -> YES  [YES: 1]",
        "    `-- Terrain = Trail -> NO  [NO: 3]",
    ]


@pytest.mark.parametrize("learner", ["pomona_tree", "id3"])
def test_contradictory_rows_leave_one_mistake(learner):
    X, y = datasets.load("unicycle").split_target()
    X, y = {column: X[column].copy() for column in X.names}, y.copy()
    X["Weather"][3], y[3] = "Snowy", "NO"
    assert mistakes(treehood.learner(learner), X, y) == 1


def test_the_overfitted_tree_spends_two_splits_on_one_row():
    X, y = datasets.load("unicycle_overfit").split_target()
    stump, full = treehood.learner("pomona_tree", max_depth=1), treehood.learner("pomona_tree")
    assert (mistakes(stump, X, y), mistakes(full, X, y)) == (1, 0)
    assert written(stump.tree_.node(0)) == "Unicycle-type(YES, NO)"
    assert written(full.tree_.node(0)) == "Unicycle-type(YES, Terrain(Weather(YES, NO), NO))"


@pytest.mark.parametrize(
    ("criterion", "scores"),
    [
        ("mutual_information", [0.247, 0.029, 0.152, 0.048]),
        ("gain_ratio", [0.156, 0.019, 0.152, 0.049]),
    ],
)
def test_playtennis_scores(criterion, scores):
    X, y = datasets.load("playtennis").split_target()
    decisions = []
    with treehood.listen(treehood.NodeDecision, decisions.append):
        treehood.TreeClassifier(criterion).fit(X, y)
    root = decisions[0]
    assert [c.column for c in root.candidates] == ["outlook", "temperature", "humidity", "windy"]
    assert [round(c.score, 3) for c in root.candidates] == scores
    assert root.node.column == "outlook"


def test_playtennis_entropy():
    entropy = treehood.component("criterion", "entropy")
    assert round(float(entropy(np.array([9, 5]) / 14)), 3) == 0.940


@pytest.mark.filterwarnings("ignore:Many-valued")
def test_an_id_takes_the_unicycle_root_but_not_under_c45():
    X, y = with_id("unicycle")
    assert root_column(treehood.TreeClassifier("error"), X, y) == "ID"
    assert root_column(treehood.TreeClassifier("mutual_information"), X, y) == "ID"
    assert root_column(treehood.learner("c45"), X, y) == "Unicycle-type"


@pytest.mark.filterwarnings("ignore:Many-valued")
def test_an_id_takes_the_playtennis_root_under_gain_ratio_but_not_under_c45():
    X, y = with_id("playtennis")
    assert root_column(treehood.TreeClassifier("gain_ratio"), X, y) == "ID"
    model = treehood.learner("c45").fit(X, y)
    assert written(model.tree_.node(0)) == "outlook(yes, windy(yes, no), humidity(no, yes))"
