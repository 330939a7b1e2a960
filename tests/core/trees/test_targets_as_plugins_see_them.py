"""A criterion sees ordered classes in order, and is pruned only by a loss that suits it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import treehood

RNG = np.random.default_rng(0)
X = RNG.random((200, 2))
ORDER = ["low", "mid", "high"]
RANK = (3 * X[:, 0] + RNG.normal(0, 0.4, 200)).clip(0, 2).astype(int)
LABELS = np.array(ORDER)[RANK]


@treehood.impurity()
def ordinal_gini(p):
    below = p.cumsum(axis=-1)
    return (below * (1 - below)).sum(axis=-1)


@pytest.mark.parametrize("name", ["tree", "forest"])
@pytest.mark.parametrize("settings", [{}, {"leaf": "laplace"}, {"bins": 16}], ids=str)
def test_a_criterion_sees_the_declared_order_and_the_model_the_sorted_one(name, settings):
    def fit(y, costs):
        model = treehood.learner(name, criterion=ordinal_gini, max_depth=3, costs=costs, **settings)
        return model.fit(X, y)

    y = pd.Series(pd.Categorical(LABELS, ["none", *ORDER], ordered=True))
    ordered = fit(y, {"high": {"mid": 3}})
    numbered = fit(RANK, {2: {1: 3}})
    assert ordered.classes_.tolist() == ["high", "low", "mid"]
    assert ordered.predict(X).tolist() == [ORDER[rank] for rank in numbered.predict(X)]
    assert log_loss(LABELS, ordered.predict_proba(X)) == pytest.approx(
        log_loss(RANK, numbered.predict_proba(X))
    )
    assert fit(LABELS, None).predict_proba(X).tolist() != ordered.predict_proba(X).tolist()


def make_criterion(leaf_value, **declared):
    def statistics(y, side):
        treated = side[:, 0] if side.shape[1] else np.arange(len(y)) % 2
        return np.c_[np.ones(len(y)), y, y**2, treated, treated * y]

    def between(sums):
        return (sums[..., 1] ** 2 / sums[..., 0]).sum(axis=-1)

    return treehood.criterion(statistics=statistics, leaf_value=leaf_value, **declared)(between)


def effect(s):
    return s[..., 4] / (s[..., 3] + 1e-9) - (s[..., 1] - s[..., 4]) / (s[..., 0] - s[..., 3] + 1e-9)


def variance(s):
    return s[..., 2] / s[..., 0] - (s[..., 1] / s[..., 0]) ** 2


TRIAL = {"x": X[:, 0], "treated": np.arange(200) % 2}
OUTCOME = RNG.normal(0, 0.5, 200)


@pytest.mark.parametrize("leaf_value", [effect, variance])
@pytest.mark.parametrize("side_columns", [[], ["treated"]])
@pytest.mark.parametrize("how", [{"pruning": "cost_complexity"}, {"stopping": "validation"}])
def test_leaves_that_are_no_estimate_need_a_loss(leaf_value, side_columns, how):
    model = treehood.TreeRegressor(make_criterion(leaf_value), side_columns=side_columns)
    model.set_params(max_depth=1).fit(TRIAL, OUTCOME)
    with pytest.raises(treehood.SettingError, match=r"'between'.*Declare each row's loss"):
        model.set_params(**how).fit(TRIAL, OUTCOME)
    declared = make_criterion(leaf_value, loss=lambda answer, y: np.abs(answer - y))
    assert model.set_params(criterion=declared).fit(TRIAL, OUTCOME).n_leaves_ >= 1


@pytest.mark.parametrize("side_columns", [[], ["treated"]])
def test_a_shrunken_mean_needs_none(side_columns):
    shrunken = make_criterion(lambda s: s[..., 1] / (s[..., 0] + 5))
    model = treehood.TreeRegressor(shrunken, side_columns=side_columns, pruning="max_leaves(2)")
    assert model.fit(TRIAL, OUTCOME + 5 * (X[:, 0] > 0.5)).n_leaves_ == 2
