"""Nearest neighbours beside scikit-learn, FAISS and pykdtree: fit and search, from float64 rows."""

import time
import tracemalloc
from pathlib import Path

import faiss
import numpy as np
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

import treehood
from tests.benchmarks.harness import Row, timed, timed_in_turn
from treehood import KNNClassifier
from treehood_compiled import accelerator

K = 5
ADULT = Path(__file__).parents[3] / "shared" / "data" / "uci" / "adult.csv"


def normal(n_rows, n_columns, n_queries, n_classes=2):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(n_rows, n_columns)), rng.normal(size=(n_queries, n_columns))
    return X, rng.integers(n_classes, size=n_rows), queries


def search(X, y, queries, **settings):
    def work():
        return KNNClassifier(K, **settings).fit(X, y).kneighbors(queries)[1]

    work()  # so that the loops are loaded
    return work


def scikit_learn(X, y, queries, **settings):
    return lambda: KNeighborsClassifier(K, **settings).fit(X, y).kneighbors(queries)[1]


def flat_index(X, queries, metric=faiss.METRIC_L2):
    def work():
        index = faiss.IndexFlat(X.shape[1], metric)
        index.add(X.astype(np.float32))
        return index.search(queries.astype(np.float32), K)[1]

    return work


def kd_tree(X, queries):
    from pykdtree.kdtree import KDTree

    return lambda: KDTree(X).query(queries, K)[1]


def row(work, against, mine, theirs, target=None):
    """FAISS ranks in float32, so it may swap the odd near tie. The others must agree in full."""
    alike = np.mean(mine[1] == theirs[1])
    note = f"{mine[0]:.3g} s" + (f"; {alike:.2%} the same" if alike < 1 else "")
    same = alike >= (0.999 if against == "FAISS" else 1)
    return Row(work, against, theirs[0] / mine[0], target, bool(same), note)


def euclidean():
    for n_columns, n_queries, target in [
        (3, 100_000, 1.5),
        (8, 5_000, 2.5),
        (32, 5_000, 2.5),
        (128, 5_000, 1.5),
    ]:
        X, y, queries = normal(100_000, n_columns, n_queries)
        work = f"5 nearest of 100,000 x {n_columns}, {n_queries:,} queries"
        name, specialist = ("pykdtree", kd_tree) if n_columns <= 8 else ("FAISS", flat_index)
        mine, theirs, special = timed_in_turn(
            search(X, y, queries), scikit_learn(X, y, queries), specialist(X, queries)
        )
        yield row(work, "scikit-learn", mine, theirs, target)
        yield row(work, name, mine, special, 1)


def manhattan():
    X, y, queries = normal(50_000, 32, 1_000)
    work = "Manhattan, 50,000 x 32, 1,000 queries"
    mine, theirs, special = timed_in_turn(
        search(X, y, queries, distance="manhattan"),
        scikit_learn(X, y, queries, metric="manhattan"),
        flat_index(X, queries, faiss.METRIC_L1),
    )
    yield row(work, "scikit-learn", mine, theirs, 4)
    yield row(work, "FAISS", mine, special)


def gaps():
    """The ratio is our time with 2% of the cells missing, in queries too, over that with none."""
    rng = np.random.default_rng(1)
    for n_columns, n_queries in (3, 100_000), (8, 5_000), (32, 5_000), (128, 2_000):
        X, y, queries = normal(100_000, n_columns, n_queries)
        holed, asked = (np.where(rng.random(a.shape) < 0.02, np.nan, a) for a in (X, queries))
        with_gaps, without = timed_in_turn(search(holed, y, asked), search(X, y, queries))
        exact = search(holed, y, asked[:20], index="every_pair")()
        work = f"2% gaps, 100,000 x {n_columns}, {n_queries:,} queries"
        same, note = bool((with_gaps[1][:20] == exact).all()), f"{with_gaps[0]:.3g} s"
        yield Row(work, "no gaps", with_gaps[0] / without[0], 4, same, note, at_most=True)


def lorentzian(u, v):
    return np.log1p(np.abs(u - v)).sum(axis=-1)


def outside_distance():
    X, y, queries = normal(10_000, 16, 100)
    mine, theirs = timed_in_turn(
        search(X, y, queries, distance=lorentzian),
        scikit_learn(X, y, queries, metric=lorentzian, algorithm="brute"),
        repeats=3,
    )
    yield row("A distance in NumPy, 10,000 x 16, 100 queries", "scikit-learn", mine, theirs, 100)


def iris():
    X, y = load_iris(return_X_y=True)
    X = X + np.random.default_rng(0).normal(scale=1e-3, size=X.shape)  # no ties to differ on

    def loop(kind):
        return lambda: np.array([kind(K).fit(X, y).predict(X) for _ in range(100)])

    work = "kNN on iris, fit and predict 100 times"
    yield row(
        work, "scikit-learn", *timed_in_turn(loop(KNNClassifier), loop(KNeighborsClassifier)), 1
    )


def threads():
    X, y, queries = normal(100_000, 32, 10_000)
    searches = (search(X, y, queries, n_jobs=n) for n in (1, 2))
    one, two = timed_in_turn(*searches, clock=time.perf_counter)
    yield row("Two threads, 100,000 x 32, 10,000 queries", "one thread", two, one, 1.6)


def predictions(work, X, y, queries):
    mine, theirs = timed_in_turn(
        lambda: KNNClassifier(K, label_ties="first").fit(X, y).predict(queries),
        lambda: KNeighborsClassifier(K).fit(X, y).predict(queries),
        repeats=3,
    )
    return row(work, "scikit-learn", mine, theirs)


def cliffs():
    X, y, queries = normal(5_000, 5_000, 500)
    work = "5 nearest of 5,000 x 5,000, 500 queries"
    yield row(
        work, "scikit-learn", *timed_in_turn(search(X, y, queries), scikit_learn(X, y, queries))
    )
    yield predictions("kNN, 1,000 classes, 100,000 x 8", *normal(100_000, 8, 5_000, 1_000))
    X, y, queries = normal(1_000_000, 8, 200)
    yield predictions("kNN, a million identical rows", np.ones_like(X), y * 0, queries)


def gower():
    """scikit-learn has no Gower distance, so the peer is the same formula with nothing declared."""
    if not ADULT.exists():
        return
    X, y = treehood.read_table(ADULT).split_target()
    built_in = treehood.component("distance", "gower")
    undeclared = treehood.distance(categories=True, learn=built_in.learn)(built_in.function)
    whole, found = timed(search(X, y, X, distance="gower"))
    part, expected = timed(search(X, y, X.take(slice(200)), distance=undeclared))
    mine, theirs = (whole, found[:200]), (part * len(X) / 200, expected)
    yield row(f"Gower on adult, {len(X):,} queries", "every pair (from 200 queries)", mine, theirs)


def memory():
    def peak(n_queries):
        X, y, queries = normal(100_000, 32, n_queries)
        tracemalloc.start()
        KNNClassifier(K).fit(X, y).predict(queries)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    few, many = peak(1_000), peak(10_000)
    work = "kNN's peak memory, 100,000 x 32, 10,000 queries"
    yield Row(work, "1,000 queries", many / few, 1.1, note=f"{many / 1e6:.0f} MB", at_most=True)


def run():
    faiss.omp_set_num_threads(1)
    accelerator.expect(accelerator.WORTH_COMPILING)
    for group in (
        euclidean,
        manhattan,
        gaps,
        outside_distance,
        iris,
        threads,
        cliffs,
        gower,
        memory,
    ):
        yield from group()
