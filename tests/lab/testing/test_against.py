"""Comparing with a reference: what counts as the same, and which mistakes are named."""

import numpy as np
import pytest

import treehood
from treehood import criterion, distance, impurity, pruner, recipe, stopping_rule, tie_breaker, vote
from treehood_lab.testing import cases


def entropy(p, log=np.log2):
    return -(p * log(np.where(p > 0, p, 1))).sum(axis=-1)


def gain(counts):
    sizes = counts.sum(axis=-1)
    before = entropy(counts.sum(axis=-2) / sizes.sum(axis=-1)[..., None])
    return before - (sizes * entropy(counts / sizes[..., None])).sum(-1) / sizes.sum(axis=-1)


def by_moments(name):
    return impurity(name=name, task="regression", statistics=lambda y: np.stack([y, y**2], -1))


def reference_pruner(tree, **params):
    return treehood.component("pruner", "reduced_error")(tree, **params)


def validated(name):
    return pruner(name=name, needs_validation=True)


def compare(decorator, function, reference):
    cases(decorator(name="mine")(function), against=reference)[-1]()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("decorator", "function", "reference"),
    [
        (impurity, entropy, "entropy"),
        (criterion, gain, "entropy"),
        (by_moments, lambda means: means[..., 1] - means[..., 0] ** 2, "variance"),
        (distance, lambda u, v: np.abs(u - v).sum(axis=-1), "minkowski(1)"),
        (vote, lambda neighbors, *, power=1: 7 / neighbors.distances**power, "inverse_distance"),
        (tie_breaker, lambda tie: 1 / (1 + tie.index), "first"),
        (stopping_rule, lambda node, *, depth=9: node.depth >= depth, "max_depth(3)"),
        (validated, lambda tree: reference_pruner(tree), "reduced_error"),
        (recipe, lambda task: treehood.learner("tree", task), "id3"),
    ],
)
def test_another_way_to_the_same_answers_passes(decorator, function, reference):
    compare(decorator, function, reference)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("decorator", "function", "reference", "message"),
    [
        (
            impurity,
            lambda p: entropy(p, np.log),
            "entropy",
            r"0.693147 .* 1\.\n.*\[0.5, 0.5\]\n.*natural log",
        ),
        (criterion, lambda counts: gain(counts) * np.log(2), "entropy", "natural log"),
        (impurity, lambda p: entropy(p, np.log10), "entropy", "base 10"),
        (impurity, lambda p: -entropy(p), "entropy", "sign is reversed"),
        (impurity, lambda p: entropy(p) * 3, "entropy", "always 3 times"),
        (impurity, lambda p: -(p**2).sum(axis=-1), "gini", "constant term"),
        (impurity, lambda p: entropy(p + 1e-6), "entropy", "nearly right"),
        (impurity, lambda p: 2 * p[..., 0] * (1 - p[..., 0]), "gini", r"p = \[0, 0.5, 0.5\]"),
        (by_moments, lambda means: means[..., 1] - means[..., 0] ** 2, "gini", "same task"),
        (distance, lambda u, v: ((u - v) ** 2).sum(axis=-1), "euclidean", "square root is missing"),
        (
            distance,
            lambda u, v, *, p=2: ((u - v) ** 2).sum(-1) ** 0.5,
            "minkowski",
            "p = 3.*\n.*use the parameter",
        ),
        (
            vote,
            lambda neighbors, *, power=2: 1 / neighbors.distances**power,
            "inverse_distance",
            "Its power is 2",
        ),
        (tie_breaker, lambda tie: tie.index, "first", r"prefers options \[1\] .* \[0\]"),
        (stopping_rule, lambda node, *, depth: node.depth > depth, "max_depth", r"depth=2\)\n.*<="),
        (stopping_rule, lambda node, *, depth: node.depth < depth, "max_depth", "is reversed"),
        (
            validated,
            lambda tree: reference_pruner(tree, neutral=True),
            "reduced_error",
            "leaves the tree\n",
        ),
        (recipe, lambda task: treehood.learner("tree", task, max_depth=1), "id3", "It predicts"),
    ],
)
def test_a_difference_is_shown_and_named(decorator, function, reference, message):
    with pytest.raises(AssertionError, match=f"(?s)against: .*{message}"):
        compare(decorator, function, reference)


def test_a_solution_sets_the_parameters_and_the_declarations():
    @distance(gaps=True)
    def solution(u, v, *, scale=1.0):
        return np.nansum(np.abs(u - v), axis=-1) / scale

    with pytest.raises(AssertionError, match="no parameter 'scale'"):
        cases(distance(name="solution")(lambda u, v: solution(u, v)), against=solution)[-1]()
    with pytest.raises(AssertionError, match="not declared for gaps"):
        cases(distance()(solution.function), against=solution)[-1]()


def test_a_check_that_cannot_be_tried_fails():
    with pytest.raises(AssertionError, match="until the check shape passes"):
        compare(impurity, lambda p: p, "gini")
