import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treehood


@pytest.mark.parametrize("leaves", [2, 3, 7, 20, 40])
def test_it_keeps_scikit_learns_max_leaf_nodes(leaves):
    rng = np.random.default_rng(leaves)
    X = rng.normal(size=(500, 4)).astype("f4").astype(float)
    y, weights = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=500), rng.random(500) + 0.5
    ours = treehood.TreeRegressor(pruning=f"best_first({leaves})").fit(X, y, weights)
    theirs = DecisionTreeRegressor(max_leaf_nodes=leaves).fit(X, y, weights)
    assert ours.predict(X) == pytest.approx(theirs.predict(X))
    ours = treehood.TreeClassifier("gini", pruning=f"best_first({leaves})").fit(X, y > 0, weights)
    theirs = DecisionTreeClassifier(max_leaf_nodes=leaves).fit(X, y > 0, weights)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))
    assert ours.n_leaves_ == leaves


def test_a_split_that_is_too_wide_is_passed_over():
    X = {"side": list("lllrr"), "kind": list("abcaa"), "x": [0, 0, 0, 0, 1]}
    model = treehood.TreeRegressor(pruning="best_first(3)", max_depth=2, split_ties="first")
    assert model.fit(X, [0, 3, 6, 100, 101]).predict(X).tolist() == [3, 3, 3, 100, 101]


def test_it_asks_for_a_whole_number():
    with pytest.raises(treehood.SettingError, match="best_first was given 0"):
        treehood.TreeRegressor(pruning="best_first(0)").fit([[0], [1]], [0, 1])
