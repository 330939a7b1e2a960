"""The search, the threads, the batch and the order of the rows change no result, to the bit."""

import itertools

import attrs
import numpy as np
import pytest

import treehood
from tests.core.neighbors.samples import BUILT_IN, DISTANCES, INDEXES, sample, spec
from treehood import KNNClassifier, KNNRegressor
from treehood.neighbors import duplicates
from treehood_compiled import accelerator
from treehood_compiled.indexes.exact import ExactSearch

NAMES = [spec(*each) for each in DISTANCES] + ["mahalanobis()"]


def assert_same(ours, theirs, where=""):
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(mine, other, where)


def check_paths(X, queries, k=3, **settings):
    found = {}
    for path, index in BUILT_IN.items():
        model = KNNClassifier(k, index=index, **settings).fit(X, np.arange(len(X)) % 3)
        with accelerator.forced(True):
            found[path] = (*model.kneighbors(queries), model.predict_proba(queries))
        assert_same(found[path], found["every_pair"], path)
    return found["every_pair"][:2]


def awkward_tables(rng, n=340, width=5):
    normal = rng.normal(size=(n, width))
    grid = rng.integers(4, size=(n, width)) / 10
    yield "far from zero", 4e9 + rng.integers(9, size=(n, width))
    yield "adjacent floats", 1 + rng.integers(9, size=(n, width)) * 2.0**-52
    yield "tenths", grid
    yield "huge", grid * 1e300
    yield "the largest", rng.uniform(-1, 1, (n, width)) * 1.7e308
    yield "tiny", grid * 1e-300
    yield "subnormal", rng.integers(9, size=(n, width)) * 5e-324
    yield "columns of every size", normal * np.logspace(-200, 200, width)
    yield "rows of every size", normal * 10.0 ** rng.integers(-300, 300, (n, 1))
    yield "a few tiny rows", normal * rng.choice([1, 1, 1, 1e-25, 1e-170], (n, 1))
    yield "outliers", normal * rng.choice([1] * 20 + [1e14, 1e30, 1e200], (n, width))
    yield "two far clusters", normal * 1e-3 + rng.choice([-1e6, 1e6], (n, 1))


@pytest.mark.slow
@pytest.mark.parametrize("distance", NAMES)
def test_extreme_magnitudes(distance):
    for what, rows in awkward_tables(np.random.default_rng(0)):
        print(what)
        check_paths(rows[:330], rows[326:], distance=distance)


@pytest.mark.parametrize("unit", [5e-324, 1e-300, 1e-160, 1e160, 1e300])
@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "minkowski(p=7)"])
def test_the_unit_does_not_matter(distance, unit):
    X, query = np.array([[0, 9], [3, 4], [0, 0], [0, 1]]) * unit, np.array([[0, 2]]) * unit
    distances, rows = check_paths(X, query, 4, distance=distance)
    assert rows.tolist() == [[3, 2, 1, 0]]
    assert (distances[0, [0, 1, 3]] / unit).tolist() == pytest.approx([1, 2, 7])


def test_more_ties_than_a_shortlist_holds():
    corners = np.array(list(itertools.product([0.0, 1.0], repeat=10)))
    queries = np.vstack([np.full(10, 0.5), corners[7]])
    assert check_paths(corners, queries)[1].tolist() == [[0, 1, 2], [7, 3, 5]]
    for index in INDEXES.values():
        with accelerator.forced(True):
            ballots = KNNClassifier(3, index=index).fit(corners, corners[:, 0]).ballots(queries)
        assert [len(ballot.rows) for ballot in ballots] == [1024, 11]


@pytest.mark.parametrize("width", [1, 9, 70])
def test_many_points_and_queries(width):
    rows = np.random.default_rng(width).normal(size=(1400, width))
    check_paths(rows[:1100], rows[1100:], 7)


@pytest.mark.parametrize("distance", NAMES)
def test_a_query_alone_and_in_a_batch(distance):
    rows = np.random.default_rng(0).normal(size=(50, 11))
    model = KNNClassifier(1, distance=distance).fit(rows[:45], np.arange(45) % 3)
    alone = [model.kneighbors(rows[[i]]) for i in range(45, 50)]
    assert_same(model.kneighbors(rows[45:]), map(np.vstack, zip(*alone, strict=True)))


@pytest.mark.parametrize("path", INDEXES)
def test_threads(path):
    table = sample(4, 500, 700)
    model = table.fit(
        KNNClassifier,
        4,
        vote="rank",
        label_ties="random",
        distance_ties="first",
        index=INDEXES[path],
    )

    def results(n_jobs):
        model.set_params(n_jobs=n_jobs)
        with accelerator.forced(True):
            return *model.kneighbors(table.queries), *next(model.sweep(table.queries, [4]))

    assert_same(results(3), results(None))


@pytest.mark.parametrize("distance", NAMES)
def test_the_order_of_the_rows(distance):
    for seed, scale in enumerate([None, "standard", "range", "length"]):
        table = sample(seed, 60, 20, mixed=not distance.startswith(("cosine", "mahalanobis")))
        # Close values in a wide column leave ties at the mercy of the scale's last bit.
        wide = np.where(np.arange(60) % 2, 1e6 * np.pi, 0)[:, None] * ~table.is_category
        table = attrs.evolve(table, X=table.X + wide)
        shuffled = table.take(np.random.default_rng(seed).permutation(60))
        settings = {"distance": distance, "scale": scale, "vote": "rank"}
        models = [each.fit(KNNClassifier, 4, **settings) for each in (table, shuffled)]
        assert_same(*(model.predict(table.queries) for model in models))
        np.testing.assert_allclose(*(model.predict_proba(table.queries) for model in models), 1e-12)
        models = [each.fit(KNNRegressor, 4, **settings) for each in (table, shuffled)]
        np.testing.assert_allclose(*(model.predict(table.queries) for model in models), 1e-12)


def test_rows_that_share_a_fingerprint_stay_apart(monkeypatch):
    monkeypatch.setattr(duplicates, "fingerprints", lambda X: np.zeros(len(X), np.uint64))
    model = KNNClassifier(1).fit([[0, 1], [0, 2], [-0.0, 1]], ["a", "b", "a"])
    assert [b.multiplicities for b in model.ballots([[0, 1], [0, 2]])] == [(2,), (1,)]


def euclidean(u, v):
    return np.abs(u - v).max(axis=-1)


def straight(u, v):
    return np.sqrt(((u - v) ** 2).sum(axis=-1))


@pytest.mark.parametrize(
    ("distance", "width", "expected"),
    [
        (treehood.distance()(euclidean), 2, set()),
        (treehood.distance(minkowski=2)(straight), 2, {"KDTree"}),
        (treehood.distance(minkowski=2)(straight), 30, {"Product"}),
        (treehood.distance(minkowski=np.inf)(euclidean), 80, {"Scan"}),
    ],
)
def test_the_search_follows_the_declaration_not_the_name(monkeypatch, distance, width, expected):
    chosen, choose = set(), ExactSearch._choose

    def spy(*args):
        chosen.add(type(shortlister := choose(*args)).__name__)
        return shortlister

    monkeypatch.setattr(ExactSearch, "_choose", spy)
    rows = np.random.default_rng(0).normal(size=(20_000, width))
    with accelerator.forced(True):
        found = KNNClassifier(1, distance=distance).fit(rows, rows[:, 0] > 0).kneighbors(rows[:300])
    assert found[1].ravel().tolist() == list(range(300))
    assert chosen == expected
