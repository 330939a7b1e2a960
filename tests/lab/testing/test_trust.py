"""Sound plugins of unusual kinds pass, and a failure points at what the author can mend."""

import numpy as np
import pytest

import treehood
from tests.environment import ROOT
from treehood_lab.testing import check

pytestmark = pytest.mark.slow


def find_fault(component, **options):
    return check(component, **options).results[0].faults[0]


@treehood.criterion(task="regression", statistics=lambda y: np.stack([y, y**0], -1))
def boosted(sums, *, ridge=1.0, toll=0.5):
    def worth(sums):
        return sums[..., 0] ** 2 / (sums[..., 1] + ridge)

    return (worth(sums).sum(axis=-1) - worth(sums.sum(axis=-2))) / 2 - toll


def successes(y):
    if not np.isin(y, [0, 1]).all():
        raise treehood.DataError("The target must be 0 or 1.")
    return y[:, None]


@treehood.impurity(task="regression", statistics=successes)
def bernoulli(means):
    return means[..., 0] * (1 - means[..., 0])


@treehood.impurity()
def two_classes(p):
    if p.shape[-1] != 2:
        raise treehood.DataError("It is for two classes.")
    return np.sqrt(p[..., 0] * p[..., 1])


@treehood.leaf(task="regression")
def rate(y, weights):
    successes(y.ravel())
    return ((y * weights).sum(axis=-1) + 1) / (weights.sum(axis=-1) + 2)


@treehood.leaf(task="regression", answer=lambda stored, X: stored[:, 0] + np.nan_to_num(X[:, 0]))
def sloping(y, weights):
    return ((y * weights).sum(axis=-1) / weights.sum(axis=-1))[..., None]


@pytest.mark.parametrize("component", [boosted, bernoulli, two_classes, rate, sloping], ids=repr)
def test_penalties_and_refusals_are_no_failures(component):
    report = check(component)
    assert report, str(report)


@pytest.mark.parametrize("least", [10, 50])
def test_a_criterion_may_rule_out_every_small_split(least):
    file = ROOT / "docs/examples/criteria/src/treehood_more_criteria/__init__.py"
    [uplift] = [c for c in treehood.components_in(file) if c.name == "uplift"]
    report = check(uplift.with_params(least=least))
    assert report, str(report)
    assert "rules out every split" in find_fault(uplift.with_params(least=10**6)).problem


def test_a_failure_beyond_two_classes_suggests_a_refusal():
    @treehood.impurity()
    def unguarded(p):
        yes, no = np.moveaxis(p, -1, 0)
        return yes * no

    assert "only for two classes, raise treehood.DataError" in find_fault(unguarded).advice


def test_the_line_that_is_quoted_is_the_authors():
    entropy = treehood.component("criterion", "entropy")

    @treehood.criterion()
    def ratio(counts):
        sizes = counts.sum(axis=-1)
        return entropy.score(counts) / entropy(counts[..., 0, :] / sizes[..., :1])

    @treehood.impurity()
    def shifted(p):
        return entropy(p / (p - p))

    assert "return entropy.score(counts) /" in find_fault(ratio).advice
    assert "return entropy(p / (p - p))" in find_fault(shifted).advice


def test_a_parameter_that_may_name_a_column_is_asked_for():
    @treehood.criterion(
        task="regression", statistics=lambda y, side, treated: np.c_[y**0, y * side[:, treated]]
    )
    def effect(sums, *, treated):
        return (sums[..., 1] / sums[..., 0]).var(axis=-1)

    assert 'write "effect(treated=...)"' in find_fault(effect).problem
    assert check(effect.with_params(treated=0))


def test_a_wrong_leaf_is_shown_on_one_small_node():
    def mean(extra):
        return treehood.leaf(task="regression", name="mean")(
            lambda y, weights: (y * weights).sum(axis=-1) / (weights.sum(axis=-1) + extra)
        )

    fault = find_fault(mean(1), against=mean(0))
    assert fault.input.startswith("y = [")
    assert fault.input.count(",") == 1  # one row and its weight
    assert fault.problem.startswith("It answers ")
    assert "\n" not in fault.problem
