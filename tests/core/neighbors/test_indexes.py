"""The contract between the engine and an index that anyone may write."""

import threading
import time
import weakref

import attrs
import numpy as np
import pytest

import treehood
from tests.core.neighbors.samples import by_sorting
from treehood import KNNClassifier, KNNRegressor, NearestNeighbors, PluginError, SettingError
from treehood.threads import Threads, stop_if_abandoned
from treehood_compiled import accelerator
from treehood_compiled.indexes.exact import ExactSearch

ROWS = [[0.0], [1.0], [2.0], [3.0]]


def listing(rows):
    """An index that gives every query the same candidates."""
    return treehood.index(name="fixed")(lambda points: lambda queries, k: [rows] * len(queries))


def test_it_gets_distinct_points_scaled_and_weighted():
    given = []

    @treehood.index()
    def spy(points, p):
        given.append((points.tolist(), p))
        return by_sorting(points, p)

    distance = "manhattan(weights=[2, 1, 0])"
    NearestNeighbors(1, index=spy, scale="range", distance=distance).fit([[0, 0, 0], [5, 8, 1]] * 2)
    assert given == [([[0, 0], [1, 0.5]], 1)]


def test_only_its_candidates_vote_and_each_once():
    model = KNNClassifier(3, index=listing([3, -1, 2, 3])).fit(ROWS, list("aabc"))
    [ballot] = model.ballots([[0]])
    assert (ballot.rows, ballot.distances) == ((2, 3), (2, 3))
    assert model.kneighbors([[0]])[0].tolist() == [[2, 3, np.inf]]
    model.set_params(index=listing([-1])).fit(ROWS, list("aabc"))
    assert model.ballots([[3]])[0].from_prior


def test_it_is_asked_again_only_while_ties_may_remain():
    asked = []

    @treehood.index(exact=True)
    def spy(points, p):
        return lambda queries, k: (
            asked.append((len(queries), k)) or by_sorting(points, p)(queries, k)
        )

    ring = np.vstack([np.eye(5), -np.eye(5), 2 + np.arange(50)[:, None] * np.ones(5)])
    ballots = KNNClassifier(1, index=spy).fit(ring, [0] * 60).ballots([[0] * 5, [9] * 5])
    assert [len(ballot.rows) for ballot in ballots] == [10, 1]
    assert asked == [(2, 2), (1, 8), (1, 32)]


@pytest.mark.parametrize(
    ("rows", "settings", "fault"),
    [
        ([[0], [np.nan]], {}, "cannot take gaps.*'x0'"),
        ([["a"], ["b"]], {}, "cannot take categories.*'x0'"),
        ([[0], [1]], {"distance": "manhattan"}, "order 2, and 'manhattan' has 1"),
        ([[0], [1]], {"distance": lambda u, v: abs(u - v).sum(-1)}, "declares none"),
    ],
)
def test_it_is_refused_where_it_cannot_serve(rows, settings, fault):
    index = attrs.evolve(by_sorting, minkowski=[2])
    with pytest.raises(SettingError, match=f"'by_sorting' .*{fault}"):
        NearestNeighbors(1, index=index, **settings).fit(rows)


def test_a_gap_in_a_query_is_refused_too():
    with pytest.raises(SettingError, match="cannot take gaps"):
        NearestNeighbors(1, index=by_sorting).fit(ROWS).kneighbors([[np.nan]])


@pytest.mark.parametrize(
    ("search", "fault"),
    [
        (None, "returned a NoneType; expected a function"),
        (lambda queries, k: [[0.5]], "float64 values"),
        (lambda queries, k: ([[0]], [[0]]), "without their distances"),
        (lambda queries, k: [[4]], "listed row 4, but its points are numbered 0 to 3"),
        (lambda queries, k: 1 / 0, "failed.*ZeroDivisionError"),
    ],
)
def test_a_broken_index_is_named(search, fault):
    broken = treehood.index(name="broken")(lambda points: search)
    with pytest.raises(PluginError, match=f"'broken' .*{fault}"):
        NearestNeighbors(1, index=broken).fit(ROWS).kneighbors([[0]])


def test_a_loaded_model_builds_the_same_random_index(own_registry, tmp_path):
    @treehood.register
    @treehood.index()
    def lottery(points, rng, *, size=1):
        chosen = rng.permutation(len(points))[:size]
        return lambda queries, k: np.tile(chosen, (len(queries), 1))

    X = np.random.default_rng(0).normal(size=(500, 1))
    model = NearestNeighbors(3, index="lottery(size=3)", random_state=None).fit(X)
    model.save(tmp_path / "m.json")
    np.testing.assert_array_equal(
        treehood.load(tmp_path / "m.json").kneighbors(X), model.kneighbors(X)
    )


def test_a_vote_that_reads_targets_only_sometimes_sees_each_one():
    @treehood.vote()
    def robust(neighbors):
        is_crowd = neighbors.multiplicity.sum(axis=-1, keepdims=True) >= 10
        if not is_crowd.any():
            return np.ones(neighbors.rank.shape)
        return np.where(is_crowd & (neighbors.labels > 50), 0.0, 1.0)

    model = KNNRegressor(10, vote=robust).fit([[0]] * 5 + [[1]] * 5, [1] * 4 + [100] + [1] * 5)
    assert model.predict([[0]]).tolist() == [1]


def test_an_error_in_one_thread_stops_the_others():
    started, finished = threading.Event(), []

    def work(fails):
        if fails:
            started.wait()
            raise ValueError("the first")
        started.set()
        for _ in range(2000):
            stop_if_abandoned()
            time.sleep(0.005)
        finished.append(True)

    with pytest.raises(ValueError, match="the first"), Threads(2) as threads:
        threads.map(work, [True, False])
    assert not finished


def test_a_model_s_rows_are_freed_as_soon_as_it_is():
    model = KNNRegressor(1, index="kd_tree").fit(ROWS, [0, 1, 2, 3])
    model.predict(ROWS)
    rows = weakref.ref(model._rows)
    del model
    assert rows() is None


@pytest.mark.parametrize("gaps", ["expected", "skip"])
@pytest.mark.parametrize("n_numbers", [0, 12])
@pytest.mark.parametrize(("in_rows", "in_queries"), [(0, 0), (0, 0.1), (0.1, 0), (0.15, 0.3)])
def test_a_product_serves_categories_and_gaps(monkeypatch, gaps, n_numbers, in_rows, in_queries):
    rng = np.random.default_rng(0)
    table = np.c_[rng.integers(4, size=(1300, 8)), rng.normal(size=(1300, n_numbers)).round(1)]
    X, queries = table[:1200], table[1200:]
    queries[::9, 2] = 7  # a category that training never saw
    X[rng.random(X.shape) < in_rows] = np.nan
    queries[rng.random(queries.shape) < in_queries] = np.nan
    distance = f"euclidean(gaps={gaps!r}, weights={{'x1': 3, 'x4': 0.5}})"
    model = treehood.NearestNeighbors(distance=distance, categorical=range(8))
    expected = model.set_params(index="every_pair").fit(X).kneighbors(queries)
    monkeypatch.setattr(ExactSearch, "_choose", lambda self, k: self._build("product"))
    with accelerator.forced(True):
        found = model.set_params(index="kd_tree").fit(X).kneighbors(queries)
    np.testing.assert_array_equal(found, expected)
