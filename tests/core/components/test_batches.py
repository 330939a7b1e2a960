"""A function that cannot take a batch is found out, and still gives the right answer."""

import numpy as np
import pytest
from scipy.spatial.distance import cityblock

import treehood
from tests.tables import mixed
from treehood import KNNClassifier, PluginError, TreeClassifier, TreehoodWarning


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
