"""Trees on two threads, on ten times the rows, and on tables of awkward shapes."""

import time
import tracemalloc
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from tests.benchmarks.harness import Row, timed, timed_in_turn
from tests.benchmarks.trees import race, synthetic
from treehood import TreeClassifier


def time_fit(model, X, y):
    model.fit(X[:20_000], y[:20_000])
    return timed(lambda: model.fit(X, y), 2, patience=5)[0]


def time_threads(X, y, repeats):
    fits = (partial(TreeClassifier("gini", n_jobs=n).fit, X, y) for n in (1, 2))
    return timed_in_turn(*fits, repeats=repeats, clock=time.perf_counter)


def growth():
    X, y = synthetic(2_000_000)
    tenth = X[:200_000], y[:200_000]
    small = time_fit(TreeClassifier("gini"), *tenth)
    (one, first), (two, second) = time_threads(X, y, 2)
    work, same = "full tree, 2,000,000 x 20", str(first) == str(second)
    yield Row(f"{work}, two threads", "one thread", one / two, 1.6, same, f"{two:.1f} s")
    note = f"{one:.1f} s and {small:.2f} s"
    yield Row(work, "times the time of 200,000 rows", one / small, 16, note=note, at_most=True)

    (one, _), (two, _) = time_threads(*tenth, 3)
    yield Row(
        "full tree, 200,000 x 20, two threads", "one thread", one / two, 1.6, note=f"{two:.2f} s"
    )

    tracemalloc.start()  # it sees NumPy's arrays and numba's
    TreeClassifier("gini").fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = f"{peak / 1e6:.0f} MB"
    yield Row(
        f"{work}, peak memory", "times the table", peak / X.nbytes, 3, note=note, at_most=True
    )


def cliffs():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 10))
    centres = rng.normal(size=(1000, 10))
    nearest = (X @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    wide = rng.normal(size=(2000, 5000))
    tables = {
        "1,000 classes, 30,000 x 10": (X, nearest),
        "2,000 x 5,000": (wide, wide[:, :20].sum(axis=1) > 0),
        "3,000 deep, 3,000 x 1": (np.arange(3000.0)[:, None], np.arange(3000) % 2),
        "a million identical rows of 10 columns": (np.ones((10**6, 10)), np.arange(10**6) % 2),
    }
    for work, (X, y) in tables.items():
        pair = {"": TreeClassifier("gini")}, DecisionTreeClassifier(random_state=0)
        yield from race(f"tree, {work}", "scikit-learn", None, *pair, X, y)

    # scikit-learn takes only a few hundred categories, so it cuts their codes instead.
    X = np.column_stack([rng.integers(50_000, size=200_000), rng.normal(size=(200_000, 4))])
    y = rng.normal(size=50_000)[X[:, 0].astype(int)] + X[:, 1] > 0
    theirs = time_fit(DecisionTreeClassifier(random_state=0), X, y)
    for split in "multiway", "subset", "one_vs_rest":
        depth = 50 if split == "one_vs_rest" else None  # or it would peel off a value a level
        model = TreeClassifier("gini", categorical=[0], categorical_split=split, max_depth=depth)
        seconds, leaves = time_fit(model, X, y), model.n_leaves_
        work = f"tree, a category of 50,000 values, 200,000 x 5, {split}" + " to depth 50" * bool(
            depth
        )
        note = f"{seconds:.2f} s; {leaves:,} leaves"
        yield Row(work, "scikit-learn on the codes", theirs / seconds, note=note)


def run():
    yield from growth()
    yield from cliffs()
