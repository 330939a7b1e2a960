import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_pinball_loss

import treehood

ONE_NODE = {"max_depth": 0}


@pytest.mark.parametrize("n", [1, 2, 5, 20])
def test_quantiles_are_numpys_with_a_weight_as_so_many_rows(n):
    rng, levels = np.random.default_rng(n), [0, 0.05, 0.25, 0.5, 0.9, 1]
    y, times = rng.normal(size=n), np.r_[1, rng.integers(4, size=n - 1)]
    model = treehood.TreeRegressor(leaf=f"quantiles({levels})", **ONE_NODE)
    expected = np.quantile(y.repeat(times), levels, method="averaged_inverted_cdf")
    assert model.fit(np.zeros((n, 1)), y, times).predict([[0]])[0] == pytest.approx(expected)
    losses = [
        mean_pinball_loss(y, np.full(n, answer), sample_weight=times, alpha=level)
        for level, answer in zip(levels, expected, strict=True)
    ]
    assert model.tree_.mistakes[0] / times.sum() == pytest.approx(np.mean(losses))


def test_every_node_has_the_median_of_its_own_rows():
    X, y = np.random.default_rng(0).normal(size=(2, 200))
    model = treehood.TreeRegressor(leaf="median", max_depth=5).fit(X[:, None], y)
    leaves = model.apply(X[:, None])
    assert model.predict(X[:, None]) == pytest.approx([np.median(y[leaves == n]) for n in leaves])


@pytest.mark.slow
def test_an_interval_of_quantiles_covers_abalones_held_out_rings(shared):
    X, y = treehood.read_table(shared / "data/regression/abalone.csv").split_target()
    y, folds = np.asarray(y, float), np.loadtxt(shared / "data/regression/abalone.folds")
    model, covered = treehood.TreeRegressor(leaf="quantiles([.05, .95])", min_samples_leaf=50), 0
    for fold in range(10):
        train, test = (folds != fold).nonzero()[0], (folds == fold).nonzero()[0]
        low, high = model.fit(X.take(train), y[train]).predict(X.take(test)).T
        covered += np.count_nonzero((low <= y[test]) & (y[test] <= high))
    assert 0.85 <= covered / len(y) <= 0.93


@pytest.mark.parametrize("ridge", [0, 7])
def test_linear_is_least_squares_on_columns_of_any_scale(ridge):
    rng = np.random.default_rng(0)
    Z, y, weights = rng.normal(size=(50, 3)), rng.normal(size=50), rng.random(50)
    Z /= np.sqrt(np.cov(Z.T, aweights=weights, ddof=0).diagonal())
    X = Z * [1e-6, 1, 1e5] + [0, 3, 1.7e9]
    model = treehood.TreeRegressor(leaf=f"linear({ridge})", **ONE_NODE).fit(X, y, weights)
    peer = (Ridge(ridge) if ridge else LinearRegression()).fit(Z, y, weights)
    assert model.predict(X) == pytest.approx(peer.predict(Z), abs=1e-8)


def test_linear_fills_gaps_with_the_mean_and_weighs_no_category_or_constant():
    X = {"x": [1, 2, 6, None], "same": [0.1] * 4, "kind": list("abab")}
    model = treehood.TreeRegressor(leaf="linear", **ONE_NODE).fit(X, [3, 5, 13, 7])
    assert model.tree_.value[0].tolist() == [pytest.approx(1), pytest.approx(2), 0, 0]
    new = {"x": [None, 7], "same": [5, None], "kind": ["new", None]}
    assert model.predict(new) == pytest.approx([7, 15])


def test_linear_shares_a_slope_between_columns_that_repeat_each_other():
    model = treehood.TreeRegressor(leaf="linear", **ONE_NODE).fit([[0, 0], [1, 1]], [0, 4])
    assert model.tree_.value[0] == pytest.approx([0, 2, 2])


def test_laplace_counts_every_class_of_the_table():
    model = treehood.TreeClassifier(leaf="laplace", max_depth=1)
    model.fit([[0], [0], [0], [1], [1]], list("aaabc"), [1, 1, 1, 2, 1])
    assert model.predict_proba([[0], [1]]) == pytest.approx(np.array([[4, 1, 1], [1, 3, 2]]) / 6)


@pytest.mark.parametrize(
    "leaf",
    ["quantiles([5, 95])", "quantiles([])", "quantiles(0.5)", "quantiles([.5, .5])", "linear(-1)"],
)
def test_bad_parameters_are_refused(leaf):
    with pytest.raises(treehood.SettingError, match=f"{leaf.partition('(')[0]} was given"):
        treehood.TreeRegressor(leaf=leaf).fit([[0], [1]], [0, 1])
