"""reduced_error removes what the lecture's loop removes, without that loop's cost."""

import sys

import numpy as np
import pytest

import treehood
from tests.plugins.pruning.tables import EIGHT, copy_of, noisy, outline, rows, tree
from tests.reference import pruning as reference


def steps_of(model, *data, **validation):
    steps = []
    with treehood.listen(treehood.PruningStep, steps.append):
        model.fit(*data, **validation)
    return steps


def test_s12a_pruning_on_validation_rows(either_way):
    model = tree(criterion="gini", pruning="reduced_error")
    steps = steps_of(model, *EIGHT, X_val=[[2], [6], [8]], y_val=list("abb"))
    assert (model.n_leaves_, model.tree_.node(0).threshold) == (2, 4.5)
    assert model.predict_proba([[8]]).tolist() == [[0.25, 0.75]]
    assert [(step.n_leaves, 3 * step.validation_error) for step in steps] == [(3, 1), (2, 0)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_lectures_order(task, seed):
    rng = np.random.default_rng(seed)
    (X, y), (X_val, y_val) = noisy(rng, 40, task), noisy(rng, 25, task)
    shape = ["multiway", "subset", "one_vs_rest"][seed % 3]
    settings = {"categorical_split": shape}
    weights = None
    if task == "classification" and seed % 2:
        settings["class_weight"] = {0: 0.1, 1: 0.3, 2: 0.2}
        weights = np.array([0.1, 0.3, 0.2])[y_val]
    grown = tree(task, **settings).fit(X, y)
    for neutral in False, True:
        expected = copy_of(grown)
        order = reference.reduced_error(expected, rows(X_val, y_val, weights), neutral)
        model = tree(task, pruning=f"reduced_error(neutral={neutral})", **settings)
        _, *steps = steps_of(model, X, y, X_val=X_val, y_val=y_val)
        assert outline(model) == reference.outline(expected)
        # The loop may remove a split and then one above it, which we take in one step.
        ours = [step.node.index for step in steps]
        assert ours == ([node for node in order if node in ours] if neutral else order)


def test_greedy_order_is_not_bottom_up():
    # Removing the root saves 3 mistakes. Working upwards would save 2 and 2, and keep the root.
    X, y = [[0, 0]] * 4 + [[0, 1]] + [[1, 0]] * 3 + [[1, 1]], list("aaaabbbba")
    X_val, y_val = [[0, 1]] * 2 + [[1, 1]] * 2 + [[1, 0]], list("aabba")
    assert tree(max_depth=1).fit(X, y).score(X_val, y_val) == 4 / 5
    model = tree(pruning="reduced_error").fit(X, y, X_val=X_val, y_val=y_val)
    assert (model.n_leaves_, model.score(X_val, y_val)) == (1, 3 / 5)


def test_neutral_also_removes_splits_that_make_no_difference():
    validation = {"X_val": [[2], [6]], "y_val": list("ab")}
    assert tree(pruning="reduced_error").fit(*EIGHT, **validation).n_leaves_ == 3
    assert tree(pruning="reduced_error(neutral=True)").fit(*EIGHT, **validation).n_leaves_ == 2


def test_class_weight_weighs_the_validation_rows():
    validation = {"X_val": [[6], [8], [8], [8]], "y_val": list("bbba")}
    assert tree(pruning="reduced_error").fit(*EIGHT, **validation).n_leaves_ == 2
    weighted = tree(pruning="reduced_error", class_weight={"a": 2.5})
    assert weighted.fit(*EIGHT, **validation).n_leaves_ == 3


def test_rows_are_held_out_only_if_none_are_given():
    X, y = noisy(np.random.default_rng(0), 80)
    model = tree(pruning="reduced_error")
    assert model.fit(X, y).tree_.node(0).rows == 60
    assert model.fit(X, y, X_val=X, y_val=y).tree_.node(0).rows == 80


def test_the_work_follows_the_depth_not_the_number_of_removals():
    """Python's calls are counted, in the pruner and in all that it asks of the tree."""
    reduced_error, found = treehood.component("pruner", "reduced_error"), []

    @treehood.pruner(needs_validation=True)
    def counted(tree):
        calls, before = [], sys.getprofile()
        sys.setprofile(lambda *event: calls.append(None))
        try:
            removed = reduced_error(tree)
        finally:
            sys.setprofile(before)
        found.append((len(removed), len(calls)))
        return removed

    for depth in 5, 10:  # a full binary tree, in which each lowest split is for the worse
        bits = np.arange(2**depth)[:, None] >> np.arange(depth) & 1
        y = bits @ 2.0 ** -np.arange(depth)
        y_val = y - bits[:, -1] * 2.0 ** (1 - depth) + 2.0**-depth
        tree("regression", pruning=counted).fit(bits, y, X_val=bits, y_val=y_val)
    (few, calls), (many, more_calls) = found
    assert (few, many) == (16, 512)
    assert more_calls < 2 * calls
