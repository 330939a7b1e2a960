"""Binned trees and forests beside the histogram libraries, binning included."""

import time

import numpy as np
from sklearn.datasets import make_classification, make_friedman1

from tests.benchmarks.harness import Row, timed_in_turn
from treehood import ForestClassifier, ForestRegressor, TreeClassifier

TEST_ROWS = 50_000


def make_tables(n_rows):
    X, y = make_classification(
        n_rows + TEST_ROWS, 20, n_informative=10, flip_y=0.05, random_state=0
    )
    X = np.ascontiguousarray(X)
    return (X[:n_rows], y[:n_rows]), (X[n_rows:], y[n_rows:])


def fit_lightgbm(X, y):
    """One tree. Squared error on labels of 0 and 1 ranks cuts as Gini does."""
    import lightgbm

    settings = {"objective": "l2", "learning_rate": 1, "max_depth": 10, "num_leaves": 1024}
    settings |= {"min_data_in_leaf": 1, "num_threads": 1, "verbose": -1, "force_col_wise": True}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), 1)


def fit_intelex(X, y):
    from sklearnex.ensemble import RandomForestClassifier

    return RandomForestClassifier(20, n_jobs=1, random_state=0).fit(X, y)


def compare(work, n_rows, make, peer, fit_peer, target):
    training, (X, y) = make_tables(n_rows)
    (ours, model), (theirs, other) = timed_in_turn(
        lambda: make(1).fit(*training), lambda: fit_peer(*training)
    )
    right, also_right = (np.mean((one.predict(X) > 0.5) == y) for one in (model, other))
    note = f"{ours:.2f} s and {theirs:.2f} s; accuracy {right:.4f} and {also_right:.4f}"
    yield Row(work, peer, theirs / ours, target, right >= also_right - 0.002, note)

    (one, first), (two, second) = timed_in_turn(
        lambda: make(1).fit(*training), lambda: make(2).fit(*training), clock=time.perf_counter
    )
    is_same = np.array_equal(first.predict_proba(X), second.predict_proba(X))
    yield Row(f"{work}, two threads", "one thread", one / two, 1.6, is_same, f"{two:.2f} s")


def compare_regression_forests():
    X, y = make_friedman1(50_000 + TEST_ROWS, 20, noise=1, random_state=0)
    training, test = (X[:50_000], y[:50_000]), (X[50_000:], y[50_000:])
    (binned, model), (exact, other) = timed_in_turn(
        lambda: ForestRegressor(bins=255, n_trees=10, max_features=6).fit(*training),
        lambda: ForestRegressor(n_trees=10, max_features=6).fit(*training),
        repeats=3,
    )
    fit, also_fit = model.score(*test), other.score(*test)
    note = f"{binned:.2f} s and {exact:.2f} s; R squared {fit:.4f} and {also_fit:.4f}"
    work = "binned regression forest of 10 trees, 50,000 x 20"
    return Row(work, "the exact one", exact / binned, 3, fit >= also_fit - 0.01, note)


def run():
    def make_tree(n_jobs):
        return TreeClassifier("gini", bins=255, max_depth=10, n_jobs=n_jobs)

    def make_forest(n_jobs):
        return ForestClassifier("gini", bins=255, n_trees=20, n_jobs=n_jobs)

    work = "binned tree of depth 10, 1,000,000 x 20"
    yield from compare(work, 1_000_000, make_tree, "LightGBM", fit_lightgbm, 3)
    work = "binned forest of 20 trees, 50,000 x 20"
    yield from compare(work, 50_000, make_forest, "scikit-learn-intelex", fit_intelex, 1.5)
    yield compare_regression_forests()
