"""The time of a forest against scikit-learn's, on the same threads."""

import time
from functools import partial

from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treehood
from tests.benchmarks.harness import Row, timed_in_turn


def race(work, target, ours, theirs, X, y, repeats=2):
    ours.fit(X[:2000], y[:2000])
    fits = (partial(model.fit, X, y) for model in (ours, theirs))
    (mine, _), (other, _) = timed_in_turn(*fits, repeats=repeats, clock=time.perf_counter)
    leaves = ours.n_leaves_, sum(tree.get_n_leaves() for tree in theirs.estimators_)
    note = f"{mine:.2f} s and {other:.2f} s; {leaves[0]:,} and {leaves[1]:,} leaves"
    alike = abs(leaves[0] - leaves[1]) <= 0.05 * leaves[1]  # the random draws differ
    return Row(work, "scikit-learn", other / mine, target, alike, note)


def run():
    X, y = make_classification(50_000, 20, n_informative=10, flip_y=0.05, random_state=0)
    for n_jobs, threads in ((1, "one thread"), (2, "two threads")):
        ours = treehood.ForestClassifier("gini", n_jobs=n_jobs)
        theirs = RandomForestClassifier(n_jobs=n_jobs, random_state=0)
        yield race(f"forest of 100, 50,000 x 20, Gini, {threads}", 1.5, ours, theirs, X, y)

    (mine, labels), (other, their_labels) = timed_in_turn(
        *(partial(model.predict, X) for model in (ours, theirs)), clock=time.perf_counter
    )
    same, note = (labels == their_labels).mean() > 0.99, f"{mine:.2f} s and {other:.2f} s"
    yield Row(
        "forest predict, 50,000 rows, two threads", "scikit-learn", other / mine, None, same, note
    )

    X, y = make_regression(50_000, 20, n_informative=10, noise=10, random_state=0)
    ours = treehood.ForestRegressor(n_trees=25)
    theirs = RandomForestRegressor(25, random_state=0)
    yield race("regression forest of 25, 50,000 x 20", 1.5, ours, theirs, X, y)

    ours, theirs = treehood.ForestClassifier("gini"), RandomForestClassifier(random_state=0)
    yield race("forest of 100 on iris", 1, ours, theirs, *load_iris(return_X_y=True), repeats=7)
