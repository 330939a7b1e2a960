"""Dropping columns that cannot win changes no tree, and spares the criterion most cuts."""

import attrs
import numpy as np
import pytest

import treehood
from treehood_compiled import accelerator


def counted(name, **declared):
    """That criterion, and a list that gets the size of each of its batches."""
    criterion, sizes = treehood.component("criterion", name), []

    def function(sums):
        sizes.append(len(sums))
        return criterion.function(sums)

    return attrs.evolve(criterion, function=function, **declared), sizes


def table(seed, n_classes):
    """Twin columns tie. Others have repeated values, few values or gaps."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 12))
    signal = X[:, 0] + X[:, 3] * X[:, 4] + rng.normal(size=1500) / 3
    X[:, 1], X[:, 2], X[:, 4], X[:, 5] = -X[:, 0], X[:, 0], X[:, 4].round(2), X[:, 5].round()
    X[rng.random(1500) < 0.01, 3] = np.nan
    return X, (signal * n_classes / 3).astype(int) % n_classes if n_classes else 1e6 + signal


@pytest.mark.parametrize("weights", [None, "whole", "uneven"])
@pytest.mark.parametrize(
    ("name", "n_classes", "least"),
    [("variance", 0, 1), ("variance", 0, 9), ("gini", 2, 1), ("gini", 6, 4), ("entropy", 5, 3)],
)
def test_the_same_tree_from_fewer_cuts(name, n_classes, least, weights):
    X, y = table(least, n_classes)
    rng, task = np.random.default_rng(0), "classification" if n_classes else "regression"
    given = {"whole": rng.integers(1, 4, len(y)), "uneven": np.exp(4 * rng.normal(size=len(y)))}
    found, candidates = [], []

    @treehood.pruner()
    def look(tree):
        candidates.append(tree.n_candidates.tolist())
        return []

    undeclared = {"squared_error": False, "strictly_concave": False}
    for criterion, sizes in counted(name), counted(name, **undeclared):
        settings = {"min_samples_leaf": least, "split_ties": "random", "pruning": look}
        model = treehood.learner("tree", task, criterion=criterion, max_depth=7, **settings)
        with accelerator.forced(True):
            found.append((str(model.fit(X, y, given.get(weights))), sum(sizes)))
    (fast, n_fast), (slow, n_slow) = found
    assert fast == slow
    assert candidates[0] == candidates[1]
    assert n_fast < 0.8 * n_slow


def test_a_listener_still_hears_of_every_column():
    X, y = table(0, 0)
    heard = []
    with accelerator.forced(True), treehood.listen(treehood.NodeDecision, heard.append):
        treehood.TreeRegressor(max_depth=1).fit(X, y)
    assert len(heard[0].candidates) == X.shape[1]


def test_rows_after_the_first_gap_are_routed_too():
    X, y = table(1, 2)
    model = treehood.TreeClassifier("gini").fit(X, y)
    X[:700, 3], X[900:910] = 0, np.nan
    answers = []
    for is_compiled in True, False:
        with accelerator.forced(is_compiled):
            answers.append(model.apply(X).tolist())
    assert answers[0] == answers[1]
