import doctest

import attrs
import numpy as np
import pytest
import treehood_survival
from scipy import stats

import treehood
from treehood_lab import studies


def make_trial(n, seed=0):
    """Those over 60 have four times the risk. Times are whole months, so many tie."""
    rng = np.random.default_rng(seed)
    age = rng.integers(30, 90, n)
    dose = rng.normal(size=n)
    lasts = rng.exponential(np.where(age > 60, 10, 40))
    leaves = rng.uniform(0, 80, n)
    return {"age": age, "dose": dose, "event": 1 * (lasts <= leaves)}, np.minimum(
        lasts, leaves
    ) // 1 + 1


def censor(X, y, rows):
    return stats.CensoredData.right_censored(y[rows], X["event"][rows] == 0)


def survival_tree(**settings):
    return treehood.learner("survival_tree", "regression", **settings)


def test_the_docstrings():
    for module in treehood_survival.curves, treehood_survival.splitting:
        assert doctest.testmod(module)[:2] == (0, 2)


@pytest.mark.parametrize("n", [40, 300])  # tabulated, and scanned
def test_the_scores_and_curves_are_scipys(n):
    X, y = make_trial(n)
    model = survival_tree(max_depth=1, pruning=(), leaf="kaplan_meier([5, 20])").fit(X, y)
    root = model.tree_.node(0)
    left = X[root.column] <= root.threshold
    assert root.score == pytest.approx(
        stats.logrank(censor(X, y, left), censor(X, y, ~left)).statistic ** 2
    )
    for rows in left, ~left:
        curve = stats.ecdf(censor(X, y, rows)).sf.evaluate([5, 20])
        assert model.predict(X)[rows][0, 1:] == pytest.approx(curve)


def test_the_scan_grows_the_same_tree_with_gaps_and_weights():
    X, y = make_trial(400)
    X["dose"][::6] = np.nan
    criteria = treehood_survival.log_rank, attrs.evolve(treehood_survival.log_rank, scan=None)
    scanned, tabulated = (
        survival_tree(criterion=one, pruning=()).fit(X, y, 1 + np.arange(400) % 3)
        for one in criteria
    )
    assert str(scanned) == str(tabulated)
    assert scanned.tree_.score == pytest.approx(tabulated.tree_.score)


def test_pruning_keeps_the_one_true_split():
    model = survival_tree().fit(*make_trial(600))
    assert (model.n_leaves_, model.tree_.node(0).column) == (2, "age")
    assert model.tree_.node(0).threshold == pytest.approx(60.5, abs=2)
    rates = model.predict({"age": [40, 80], "dose": [0, 0]})[:, 0]
    assert rates == pytest.approx([1 / 40, 1 / 10], rel=0.2)


def test_a_study_counts_the_deviance():
    result = studies.evaluate(make_trial(300), "survival_tree", pruning=(), max_depth=1, folds=3)
    assert result.metric == "loss"
    assert result.score < 0.9 * result.baseline


def test_it_asks_for_the_events():
    with pytest.raises(treehood.SettingError, match="side_columns"):
        treehood.TreeRegressor("log_rank").fit([[1], [2]], [1, 2])
