"""max_leaves and merge_leaves."""

import numpy as np
import pytest

from tests.plugins.pruning.tables import EIGHT, copy_of, noisy, rows, tree
from tests.reference import pruning as reference


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_max_leaves_is_the_best_of_all_subtrees(task, seed):
    rng = np.random.default_rng(seed)
    (X, y), weights = noisy(rng, 30, task), rng.integers(1, 4, 30)
    training = rows(X, y, weights)
    options = reference.subtrees(copy_of(tree(task, max_depth=4).fit(X, y, weights)), training)
    for most in 1, 2, 3, 5, 8, 12, 10**9:
        least = min(mistakes for leaves, mistakes in options if leaves <= most)
        best = min(one for one in options if one[1] < least + 1e-9)
        model = tree(task, max_depth=4, pruning=f"max_leaves({most})").fit(X, y, weights)
        assert (model.n_leaves_, reference.mistakes(copy_of(model), training)) == pytest.approx(
            best
        )


def test_max_leaves_looks_past_a_split_that_gains_nothing():
    xor = [[0, 0], [0, 1], [1, 0], [1, 1]], list("abba")
    found = [tree(pruning=f"max_leaves({most})").fit(*xor) for most in (2, 3, 4)]
    assert [model.n_leaves_ for model in found] == [1, 3, 4]
    assert [child.is_leaf for child in found[1].tree_.node(0).children] == [False, True]


def test_max_leaves_by_impurity_keeps_a_split_that_corrects_nothing():
    X, y = [[1], [1], [2], [2], [2]], list("aaaab")
    assert tree(pruning="max_leaves(2)").fit(X, y).n_leaves_ == 1
    assert tree(pruning="max_leaves(2, cost='impurity')").fit(X, y).n_leaves_ == 2


def test_max_leaves_spends_its_leaves_on_the_heavier_class():
    X, y = [[x] for x in range(10)], list("baaaabbbba")
    for heavy, right in ("a", 9), ("b", 0):
        model = tree(pruning="max_leaves(3)", class_weight={heavy: 1.5}).fit(X, y)
        assert (model.predict(X) == y).nonzero()[0].tolist() == sorted([*range(1, 9), right])


def test_s12b_merging_leaves_of_one_label():
    X, y = [[1], [1], [2], [2], [2]], list("aaaab")
    assert tree(criterion="gini").fit(X, y).n_leaves_ == 2
    model = tree(criterion="gini", pruning="merge_leaves").fit(X, y)
    assert model.n_leaves_ == 1
    assert model.predict_proba([[2]]).tolist() == [[4 / 5, 1 / 5]]
    assert tree(pruning="merge_leaves", class_weight={"b": 3}).fit(X, y).n_leaves_ == 2


def test_merging_changes_no_prediction_and_leaves_nothing_to_merge():
    def answers(node):
        return {node.prediction}.union(*map(answers, node.children))

    rng = np.random.default_rng(0)
    (X, y), (queries, _) = noisy(rng, 300), noisy(rng, 500, gaps=0.3)
    before = tree(min_samples_leaf=5).fit(X, y)
    after = tree(min_samples_leaf=5, pruning="merge_leaves").fit(X, y)
    assert after.n_leaves_ < before.n_leaves_
    assert after.predict(queries).tolist() == before.predict(queries).tolist()
    assert all(len(answers(node)) > 1 for node in after.tree_.walk() if not node.is_leaf)


def test_merging_in_regression_needs_equal_means():
    X = [[0], [0], [1], [1]]
    assert tree("regression", pruning="merge_leaves").fit(X, [0.1, 0.5, 0.2, 0.4]).n_leaves_ == 1
    assert tree("regression", pruning="merge_leaves").fit(X, [0.1, 0.5, 0.2, 0.41]).n_leaves_ == 2


def test_a_full_tree_has_nothing_to_merge():
    assert tree(pruning="merge_leaves").fit(*EIGHT).n_leaves_ == 3
