"""What every pruner must cope with."""

import sys

import numpy as np
import pytest

import treehood
from tests.plugins.pruning.tables import EIGHT, noisy, outline, tree

PRUNERS = ["reduced_error", "cost_complexity", "pessimistic", "max_leaves(4)", "merge_leaves"]


@pytest.mark.parametrize("pruner", PRUNERS)
@pytest.mark.parametrize("y", ["a", "aa", "ab", "abc"])
def test_hardly_any_rows(pruner, y):
    model = tree(pruning=pruner).fit([[x] for x in range(len(y))], list(y))
    assert model.predict([[0]])[0] in y


@pytest.mark.parametrize("pruner", ["cost_complexity(0.02)", *PRUNERS[2:]])
def test_a_weight_of_two_is_a_repeated_row(pruner):
    X, y = noisy(np.random.default_rng(1), 60)
    X, weights = treehood.as_table(X), np.array([2, 0, 1])[y]
    weights[::7] = 1
    repeated = np.arange(60).repeat(weights)
    expected = outline(tree(pruning=pruner).fit(X.take(repeated), y[repeated]))
    assert expected
    assert outline(tree(pruning=pruner).fit(X, y, weights)) == expected


@pytest.mark.parametrize("pruner", PRUNERS)
def test_a_pruned_tree_is_saved_with_its_notes(tmp_path, pruner):
    X, y = noisy(np.random.default_rng(2), 80)
    model = tree(pruning=pruner).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = treehood.load(tmp_path / "model.json")
    assert (str(loaded), loaded.pruning_) == (str(model), model.pruning_)


@pytest.mark.slow
def test_a_tree_3000_deep():
    """It is grown once, since that takes longer than any pruning."""
    found, limit = {}, sys.getrecursionlimit()
    leaves_left = {
        "reduced_error": 2000,
        "cost_complexity(0)": 3000,
        "cost_complexity(0.01)": 1,
        "max_leaves(101)": 100,
        "merge_leaves": 3000,
        "pessimistic": 2,  # a leaf of one row is charged 0.75, and the first saves a whole mistake
    }

    @treehood.pruner(needs_validation=True)
    def each_in_turn(tree):
        assert tree.depth.max() == 2999
        for name in leaves_left:
            edits = treehood.component("pruner", name)(tree)
            found[name] = getattr(edits, "collapse", edits)
        return []

    X, y = np.arange(3000)[:, None], np.arange(3000) % 2
    y_val = np.where(X[:, 0] < 2000, y, 1)
    grown = tree(criterion="gini", pruning=each_in_turn).fit(X, y, X_val=X, y_val=y_val).tree_
    assert {
        name: grown.collapsed(nodes).is_leaf.sum() for name, nodes in found.items()
    } == leaves_left
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(
    "pruner",
    [
        *["cost_complexity(-1)", "cost_complexity('auto')", "cost_complexity(cost='gini')"],
        *["cost_complexity(folds=1)", "cost_complexity(folds=2.5)", "cost_complexity(one_se='no')"],
        *["pessimistic(0)", "pessimistic(25)", "pessimistic(0.75)", "pessimistic(raising='no')"],
        *["max_leaves", "max_leaves(0)", "max_leaves(2.5)", "max_leaves(2, cost='gini')"],
        "reduced_error('no')",
    ],
)
def test_a_bad_parameter_is_refused(pruner):
    with pytest.raises(treehood.SettingError):
        tree(pruning=pruner).fit(*EIGHT)
