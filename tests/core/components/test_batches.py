"""A function that cannot take a batch is found out, and still gives the right answer."""

import numpy as np
import pytest
from scipy.spatial.distance import cityblock

import treehood
from tests.tables import mixed
from treehood import KNNClassifier, PluginError, TreeClassifier, TreehoodWarning
from treehood_lab import datasets
from treehood_lab.testing import check

IRIS = datasets.load("iris").split_target()


def with_a_loop(p):
    return 1 - sum(share**2 for share in p if share > 0)


def wrong_only_in_long_batches(p):
    return (1 - (p**2).sum(axis=-1)) * (1 if p.size < 100 else -1)


def wrong_only_beside_a_pure_node(p):
    return (1 - (p**2).sum(axis=-1)) * (p.max() < 1)


@pytest.mark.parametrize(
    "function",
    [
        lambda p: 1 - np.sum(p**2),
        lambda p: 1 - (p**2).sum(axis=0),
        lambda p: 1 - p @ p.T,
        with_a_loop,
        wrong_only_in_long_batches,
        wrong_only_beside_a_pure_node,
    ],
)
def test_a_criterion_for_one_case(function):
    X, y, _ = mixed(0, 60)
    with pytest.warns(TreehoodWarning, match="axis=-1") as warnings:
        model = TreeClassifier(treehood.impurity(name="mine")(function)).fit(X, y)
    assert len(warnings) == 1
    assert str(model) == str(TreeClassifier("gini").fit(X, y))


def jitter(p, rng):
    return 1e-14 * rng.random(p.shape[:-1])


MIXED_UP = [
    lambda p, rng: 1 - (p**2).sum() + jitter(p, rng),
    lambda p, rng: 1 - (p**2).sum() + jitter(p, rng) - jitter(p, rng),
    lambda p, rng: wrong_only_beside_a_pure_node(p) + jitter(p, rng),
    lambda p, rng: (1 - (p**2).sum(axis=-1)) / len(p) + jitter(p, rng),
    lambda p, rng: -(p**2).sum() * rng.uniform(0.5, 1, p.shape[:-1]),
]
SOUND = [
    lambda p, rng: 1 - (p**2).sum(axis=-1) + rng.random(p.shape[:-1]),
    lambda p, rng: rng.normal(1 - (p**2).sum(axis=-1)) * rng.integers(1, 9, p.shape[:-1]),
    lambda p, rng: (rng.binomial(90, p) * rng.gamma(1 + p)).sum(axis=-1),
    lambda p, rng: rng.permuted(p, axis=-1)[..., 0],
]


@pytest.mark.parametrize("function", MIXED_UP)
def test_naming_rng_does_not_hide_a_mixed_up_batch(function):
    criterion = treehood.impurity(name="mine")(function)
    assert "batch" in [fault.check for fault in check(criterion).results[0].faults]
    with pytest.warns(TreehoodWarning, match="axis=-1"):
        model = TreeClassifier(criterion, max_depth=2).fit(*IRIS)
    assert function is MIXED_UP[-1] or model.score(*IRIS) == 0.96


@pytest.mark.parametrize("function", SOUND)
def test_a_sound_random_function_keeps_its_batches(function):
    criterion = treehood.impurity(name="mine")(function)
    assert "batch" in check(criterion).results[0].passed
    first = str(TreeClassifier(criterion, max_depth=3).fit(*IRIS))  # a warning would fail the test
    assert str(TreeClassifier(criterion, max_depth=3).fit(*IRIS)) == first


def test_a_scipy_distance():
    X, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 2
    with pytest.warns(TreehoodWarning, match="one case at a time"):
        found = KNNClassifier(distance=cityblock).fit(X, y).kneighbors(X)
    np.testing.assert_allclose(found, KNNClassifier(distance="manhattan").fit(X, y).kneighbors(X))


def overwrites(p):
    p[p == 0] = 1
    return p.sum(axis=-1)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p: {}["x"], r"failed at .*line \d+: KeyError"),
        (lambda p: None, "return missing"),
        (lambda p: p, "expected one number"),
        (lambda p: -(p * np.log2(p)).sum(axis=-1), r"NaN for .*0 \* log\(0\)"),
        (overwrites, "read-only"),
    ],
)
@pytest.mark.filterwarnings("ignore::treehood.TreehoodWarning")
def test_a_fault_is_reported_with_the_plugins_name(function, message):
    with pytest.raises(PluginError, match=f"'mine'.*{message}"):
        TreeClassifier(treehood.impurity(name="mine")(function)).fit(*mixed(0, 30)[:2])
