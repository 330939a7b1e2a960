"""Tables of distances, cosine kNN, searches by radius, and kNN on mixed tables with gaps."""

import faiss
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import OneHotEncoder

import treehood
from tests.benchmarks.harness import Row, timed_in_turn
from tests.benchmarks.neighbors import K, normal, row
from treehood_compiled import accelerator


def race(*works, repeats=3):
    works[0]()  # so that the loops are loaded
    return timed_in_turn(*works, repeats=repeats)


def _to_sphere(X):
    return X / np.sqrt((X * X).sum(axis=-1, keepdims=True))


@treehood.distance(gaps=False, minkowski=2, transform=_to_sphere)
def outside_cosine(u, v):
    return 1 - (_to_sphere(u) * _to_sphere(v)).sum(axis=-1)


def table_row(name, distance, n_columns, against, peer, target):
    Y, _, X = normal(3_000, n_columns, 2_000)
    mine, theirs = race(lambda: treehood.pairwise(X, Y, distance), lambda: peer(X, Y), repeats=7)
    same = np.allclose(mine[1], theirs[1], rtol=1e-9, atol=1e-12)
    work = f"pairwise, {name}, 2,000 by 3,000 x {n_columns}"
    return Row(work, against, theirs[0] / mine[0], target, same, f"{mine[0]:.3g} s")


def tables():
    for n_columns in 128, 16, 3:
        yield table_row("Euclidean", "euclidean", n_columns, "cdist", cdist, 0.8)
    yield table_row("Manhattan", "manhattan", 16, "cdist", lambda *XY: cdist(*XY, "cityblock"), 0.8)
    for n_columns in 16, 384:
        yield table_row("cosine", "cosine", n_columns, "scikit-learn", cosine_distances, 0.5)
    yield table_row("an outside cosine", outside_cosine, 384, "scikit-learn", cosine_distances, 0.5)


def cosine_search():
    X, _, queries = normal(20_000, 384, 2_000)

    def by_faiss():
        points, asked = X.astype(np.float32), queries.astype(np.float32)
        faiss.normalize_L2(points)
        faiss.normalize_L2(asked)
        index = faiss.IndexFlatIP(X.shape[1])
        index.add(points)
        return index.search(asked, K)[1]

    for name, distance in ("Cosine", "cosine"), ("An outside cosine", outside_cosine):
        model = treehood.NearestNeighbors(K, distance=distance)
        mine, theirs = race(lambda model=model: model.fit(X).kneighbors(queries)[1], by_faiss)
        yield row(f"{name}, 5 nearest of 20,000 x 384, 2,000 queries", "FAISS", mine, theirs, 0.8)


def radius_row(n_columns, n_queries, n_near):
    """Both sides give the rows in order of distance."""
    X, _, queries = normal(50_000, n_columns, n_queries)
    radius = np.quantile(cdist(queries[:100], X), n_near / len(X))
    mine, theirs = race(
        lambda: treehood.NearestNeighbors().fit(X).radius_neighbors(queries, radius)[1],
        lambda: NearestNeighbors().fit(X).radius_neighbors(queries, radius, sort_results=True)[1],
    )
    same = np.array_equal(np.concatenate(mine[1]), np.concatenate(theirs[1]))
    work = f"About {n_near} in a radius, 50,000 x {n_columns}, {n_queries:,} queries"
    return Row(work, "scikit-learn", theirs[0] / mine[0], 1, same, f"{mine[0]:.3g} s")


def radii():
    for sizes in (3, 20_000, 5), (3, 10_000, 50), (3, 2_000, 500), (8, 2_000, 50), (32, 2_000, 50):
        yield radius_row(*sizes)


def mixed_row(n_numbers, n_categories, gap_share):
    """scikit-learn takes no gaps or categories, so it gets means and one-hot columns instead."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(33_000, n_numbers))
    codes = rng.geometric(0.4, (len(numbers), n_categories)).clip(max=8)
    X = np.c_[numbers, codes]
    X[rng.random(X.shape) < gap_share] = np.nan
    y = rng.integers(2, size=30_000)
    model = treehood.KNNClassifier(K, categorical=list(range(n_numbers, X.shape[1])))

    def by_scikit_learn():
        scaled = np.nan_to_num(X[:, :n_numbers]) / np.ptp(numbers, axis=0)
        one_hot = OneHotEncoder(sparse_output=False).fit_transform(X[:, n_numbers:])
        wide = np.c_[scaled, one_hot / np.sqrt(2)]
        return KNeighborsClassifier(K).fit(wide[:30_000], y).predict(wide[30_000:])

    mine, theirs = race(lambda: model.fit(X[:30_000], y).predict(X[30_000:]), by_scikit_learn)
    exact = model.set_params(index="every_pair").fit(X[:30_000], y).predict(X[30_000:30_050])
    work = (
        f"kNN, 30,000 rows of {n_numbers} numbers and {n_categories} categories, "
        f"{gap_share:.0%} gaps, 3,000 queries"
    )
    same = np.array_equal(mine[1][:50], exact)
    return Row(work, "scikit-learn, one-hot", theirs[0] / mine[0], None, same, f"{mine[0]:.3g} s")


def mixed():
    for sizes in (6, 8, 0), (6, 8, 0.05), (6, 8, 0.3), (30, 10, 0.1), (3, 2, 0.1):
        yield mixed_row(*sizes)


def run():
    faiss.omp_set_num_threads(1)
    accelerator.expect(accelerator.WORTH_COMPILING)
    for group in tables, cosine_search, radii, mixed:
        yield from group()
