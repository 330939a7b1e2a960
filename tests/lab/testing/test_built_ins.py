"""Every built-in keeps its contract, and so do sound plugins of unusual form."""

import numpy as np
import pytest
from scipy.spatial.distance import canberra

import treehood
from treehood_lab.testing import cases, check, parametrize_with_checks


@pytest.mark.slow
@pytest.mark.parametrize("component", treehood.plugins(), ids=lambda c: f"{c.kind}:{c.name}")
def test_a_built_in_passes(component):
    report = check(component)
    assert report.passed, str(report)


@pytest.mark.parametrize(
    "name", ["minkowski(0.5)", "minkowski(inf)", "euclidean(weights=[1, 0, 3])", "gaussian(0.1)"]
)
def test_a_built_in_passes_at_other_parameters(name):
    report = check(name)
    assert report.passed, str(report)


def test_a_claim_is_tested_only_at_the_parameters_that_make_it():
    assert "distance:minkowski(p=3)-metric" in map(repr, cases("minkowski(3)"))
    assert "distance:minkowski(p=0.5)-metric" not in map(repr, cases("minkowski(0.5)"))


@treehood.impurity()
def counts_on_a_batch(p):
    return 1 - (p**2).sum(axis=1)


@treehood.criterion()
def two_classes_only(counts):
    if counts.shape[-1] > 2:
        raise treehood.SettingError("It is for two classes.")
    return (counts[..., 0] / counts.sum(axis=-1)).var(axis=-1)


@treehood.criterion(
    task="regression", statistics=lambda y, side: np.stack([y**0, y * side[:, 1]], -1)
)
def second_side_column(sums):
    return (sums[..., 1] / sums[..., 0]).var(axis=-1)


@treehood.vote()
def infinite_at_a_match(neighbors):
    return 1 / neighbors.distances


@treehood.criterion()
def cheap_gain(counts, column, *, costs=(1, 2, 4)):
    return treehood.component("criterion", "entropy").score(counts) / np.asarray(costs)[column]


@treehood.impurity()
def by_depth(p, node, columns):
    return (1 - (p**2).sum(axis=-1)) * len(columns) / (1 + node.depth)


@treehood.stopping_rule()
def all_used(node, split, columns):
    is_number = np.array([column.kind == "number" for column in columns])
    return node.used.all(axis=-1) | is_number[split.column] & (split.weights.min(axis=-1) < 2)


@treehood.tie_breaker()
def by_width(tie, columns):
    return tie.index * len(columns)


@treehood.distance(learn=lambda X, rng: {"scale": rng.uniform(1, 2, X.shape[1])})
def drawn(u, v, learned):
    return (abs(u - v) * learned["scale"]).sum(axis=-1)


@pytest.mark.parametrize("component", [cheap_gain, by_depth, all_used, by_width, drawn], ids=repr)
def test_every_input_that_an_engine_offers_is_offered_in_the_checks(component):
    report = check(component)
    assert report.passed, str(report)


@parametrize_with_checks(
    counts_on_a_batch, two_classes_only, second_side_column, infinite_at_a_match
)
def test_what_the_engines_accept_passes(case):
    case()


def test_a_distance_for_one_pair_fails_only_as_a_batch():
    result = check(
        treehood.distance(metric=True, name="slow")(lambda u, v: canberra(u, v))
    ).results[0]
    assert [fault.check for fault in result.faults] == ["batch"]
    assert "metric" in result.passed
