"""The `range` shape."""

import numpy as np
import pytest

import treehood
from treehood_shapes import numbers


def fitted(x, y, weights=None, **settings):
    model = treehood.TreeClassifier("gini", numeric_split="range", **settings)
    return model.fit(np.asarray(x, float)[:, None], y, weights)


def best_of_all(x, y, weights, least):
    """Over every run of neighbouring values, with the gaps or without."""
    values = np.unique(x[~np.isnan(x)])
    low, high = np.triu_indices(len(values))
    inside = (values[low, None] <= x) & (x <= values[high, None])
    inside = np.r_[inside, inside | np.isnan(x)]
    sides = np.stack([inside, ~inside], axis=1)
    sides = sides[sides.sum(axis=2).min(axis=1) >= least]
    counts = sides @ (np.eye(y.max() + 1)[y] * weights[:, None])
    return treehood.component("criterion", "gini").score(counts).max()


def test_one_split_learns_an_interval(either_way):
    x = np.arange(10)
    model = fitted(x, np.where((x >= 3) & (x <= 6), "in", "out"))
    assert str(model).splitlines() == [
        "all rows  [in: 4, out: 6]",
        "|-- 2.5 < x0 <= 6.5 -> in  [in: 4]",
        "`-- x0 <= 2.5 or > 6.5 -> out  [out: 6]",
    ]
    assert model.predict([[2.5], [2.51], [6.5], [6.51]]).tolist() == ["out", "in", "in", "out"]


def test_a_threshold_is_kept_where_no_range_beats_it():
    assert fitted(range(6), list("aaabbb")).tree_.node(0).shape == "threshold"


@pytest.mark.parametrize("n_values", [3, 20, numbers.EXHAUSTIVE])
@pytest.mark.parametrize(("gaps", "least"), [(0, 1), (0.1, 1), (0.1, 30)])
def test_against_enumeration(n_values, gaps, least):
    rng = np.random.default_rng(n_values + least)
    x = np.r_[:n_values, np.where(rng.random(60) < gaps, np.nan, rng.integers(n_values, size=60))]
    y, weights = rng.integers(3, size=len(x)), rng.uniform(0.2, 3, len(x))
    found = fitted(x, y, weights, max_depth=1, min_samples_leaf=least).tree_.node(0).score
    assert found == pytest.approx(best_of_all(x, y, weights, least))


@pytest.mark.parametrize(
    ("first", "last"), [(1234, 3210), (1, 4998), (2001, 2100), (2010, 2014), (777, 777)]
)
def test_among_thousands_of_values_the_ends_are_exact(first, last):
    x = np.arange(5000)
    model = fitted(x, (first <= x) & (x <= last))
    assert str(model.tree_.node(1).condition) == f"{first - 0.5} < x0 <= {last + 0.5}"
    assert model.n_leaves_ == 2


def test_the_grid_comes_close_on_noisy_labels():
    shares = []
    for seed in range(4):
        rng, x = np.random.default_rng(seed), np.arange(200.0)
        y = (np.abs(x - 90) < 30) ^ (rng.random(200) < 0.3)
        best = best_of_all(x, y * 1, np.ones(200), 1)
        shares.append(fitted(x, y, max_depth=1).tree_.node(0).score / best)
    assert 0.95 < min(shares) <= max(shares) < 1 + 1e-9


def test_regression():
    model = treehood.TreeRegressor(numeric_split="range").fit(np.c_[:6], [1, 1, 8, 8, 1, 1])
    assert (model.n_leaves_, model.predict([[2.5], [9]]).tolist()) == (2, [8, 1])
