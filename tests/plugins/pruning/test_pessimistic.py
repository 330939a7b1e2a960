"""pessimistic against C4.5's recursion, written out."""

import numpy as np
import pytest
from scipy.stats import beta

import treehood
from tests.plugins.pruning.tables import copy_of, noisy, outline, rows, tree
from tests.reference import pruning as reference
from treehood_pruning.estimated import estimated_mistakes


@pytest.mark.parametrize("confidence", [0.05, 0.25, 0.5])
def test_the_estimate_is_near_the_exact_binomial_bound(confidence):
    n, wrong = np.array([1, 6, 40, 16, 100, 1000]), np.array([0, 0, 0, 3, 20, 400])
    exact = n * beta.isf(confidence, wrong + 1, n - wrong)
    found = estimated_mistakes(n, wrong, confidence)
    assert found[:3] == pytest.approx(exact[:3])
    assert found[3:] == pytest.approx(exact[3:], rel=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"categorical_split": "subset"},
        {"categorical_split": "one_vs_rest", "numeric_split": "range"},
        {"criterion": "random", "gaps": "best_side"},
        {"class_weight": {0: 0.3, 1: 2, 2: 1.1}},
    ],
    ids=str,
)
def test_against_the_recursion(settings):
    n_raised = 0
    for seed in range(10):
        X, y = noisy(np.random.default_rng(seed), 90, gaps=0.1 * (seed % 2))
        weights = [settings.get("class_weight", {}).get(label, 1) for label in y]
        weights = np.divide(weights, np.mean(weights))  # class weights add no rows
        confidence, raising = [(0.25, True), (0.5, True), (0.1, True), (0.25, False)][seed % 4]
        expected, training = copy_of(tree(**settings).fit(X, y)), rows(X, y, weights)
        n_raised += reference.pessimistic(expected, training, confidence, raising)
        model = tree(pruning=f"pessimistic({confidence}, {raising})", **settings).fit(X, y)
        assert outline(model) == reference.outline(expected)
        reached = np.bincount(model.apply(X), weights, len(model.tree_))
        leaves = model.tree_.is_leaf
        assert model.tree_.weight[leaves] == pytest.approx(reached[leaves])
    assert n_raised, "no case raised a subtree"


def test_a_raised_branch_takes_all_its_parents_rows():
    # "odd" wins the root on one row, but "kind" explains that row too.
    X = {"odd": list("n" * 12 + "y"), "kind": list("pppppp" + "qqqqqq" + "q")}
    y = list("aaaaaa" + "bbbbbb" + "b")

    @treehood.criterion()
    def lopsided(counts):
        return counts.sum(axis=-1).max(axis=-1)

    kept = tree(criterion=lopsided, pruning="pessimistic(raising=False)").fit(X, y)
    assert (kept.tree_.node(0).column, kept.n_leaves_) == ("odd", 3)
    assert str(tree(criterion=lopsided, pruning="pessimistic").fit(X, y)).splitlines() == [
        "all rows  [a: 6, b: 7]",
        "|-- kind = p -> a  [a: 6]",
        "`-- kind = q -> b  [b: 7]",
    ]


def test_class_weight_saves_the_rare_row():
    X, y = {"spending": list("n" * 6 + "y" * 9 + "u")}, ["dem"] * 15 + ["rep"]
    assert tree(pruning="pessimistic").fit(X, y).n_leaves_ == 1
    assert tree(pruning="pessimistic", class_weight="balanced").fit(X, y).n_leaves_ == 3


def test_regression_is_refused():
    with pytest.raises(treehood.SettingError, match=r"for classification.*cost_complexity"):
        tree("regression", pruning="pessimistic").fit([[0], [1]], [0, 1])
