"""Neighbours without a vote: the nearest, those within a radius, and the whole matrix."""

import pickle

import numpy as np
import pandas as pd
import pytest

import treehood
from tests.core.neighbors.samples import DISTANCES, INDEXES, cells, sample, spec
from tests.reference import knn as reference
from treehood import KNNClassifier, NearestNeighbors, SettingError, TreehoodWarning, pairwise
from treehood.estimators import nearest
from treehood.tables.table import as_table
from treehood_compiled import accelerator

pytestmark = pytest.mark.filterwarnings("ignore:No value in")

GAP = np.nan
SKIPPING = [
    spec(name, params | {"gaps": "skip"})
    for name, params in DISTANCES
    if name in ("manhattan", "minkowski", "value_difference")
]


def in_order(line, without=None):
    """Brute force: the row numbers by distance, and the earlier first on a tie."""
    return [row for row in np.argsort(line.round(10), kind="stable").tolist() if row != without]


@pytest.mark.parametrize("distance", [spec(*each) for each in DISTANCES] + SKIPPING)
@pytest.mark.slow
def test_every_index_equals_brute_force(either_way, distance):
    for seed in range(3):
        seed += 10 * len(distance)
        table = sample(seed, (9, 45, 45)[seed % 3], mixed="cosine" not in distance and seed % 3 > 0)
        settings = {"distance": distance, "categorical": table.categorical}
        own = pairwise(table.X, y=table.y, **settings)
        asked = pairwise(table.queries, table.X, y=table.y, **settings)
        radius = np.sort(np.r_[0, own[own < np.inf]])[np.isfinite(own).sum() // 3]
        for index in INDEXES.values():
            model = NearestNeighbors(4, index=index, **settings).fit(table.X, table.y)
            for queries, matrix in (table.queries, asked), (None, own):
                distances, rows = model.kneighbors(queries)
                within = zip(*model.radius_neighbors(queries, radius), strict=True)
                for query, (line, (apart, near)) in enumerate(zip(matrix, within, strict=True)):
                    order = in_order(line, query if queries is None else None)
                    assert rows[query].tolist() == order[:4], (seed, index)
                    assert near.tolist() == [row for row in order if line[row] <= radius + 1e-11]
                    np.testing.assert_allclose(distances[query], line[order[:4]], 1e-11)
                    np.testing.assert_allclose(apart, line[near], 1e-11)


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("gaps", ["skip", "expected"])
def test_many_rows_with_gaps(index, gaps):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((3000, 4)) < 0.05, GAP, rng.normal(size=(3000, 4)).round(1))
    distance = f"euclidean(gaps={gaps!r}, weights=[1, 2, 0.5, 1])"
    matrix = pairwise(X[:60], X, distance)
    with accelerator.forced(True):
        model = NearestNeighbors(40, distance=distance, index=INDEXES[index]).fit(X)
        assert model.kneighbors(X[:60])[1].tolist() == [in_order(line)[:40] for line in matrix]
        found = model.radius_neighbors(X[:60], 0.75)[1]
    assert list(map(len, found)) == (matrix <= 0.75 + 1e-11).sum(axis=1).tolist()


@pytest.mark.parametrize(("name", "params"), DISTANCES, ids=[spec(*each) for each in DISTANCES])
def test_the_matrix_is_the_reference_s(name, params):
    table = sample(1, 20, mixed=name != "cosine")
    given = cells(table.X), table.y.tolist(), [1] * 20, table.is_category.tolist()
    oracle = reference.KNN(*given, name, params, None)
    matrix = pairwise(
        table.queries,
        table.X,
        spec(name, params),
        y=table.y,
        categorical=table.categorical,
        scale=None,
    )
    for line, query in zip(matrix, cells(table.queries), strict=True):
        expected = {voter.row: voter.distance for voter in oracle.ranked(query)}
        np.testing.assert_allclose(line, [expected[row] for row in range(20)], 1e-9, 1e-13)


@pytest.mark.parametrize(
    ("distance", "expected"),
    [
        ("manhattan", 6 + 2 / 3 + 1),
        ("euclidean", (36 + 4 / 9 + 1) ** 0.5),
        ("chebyshev", 6),
        ("hamming", (1 + 2 / 3 + 1) / 3),
        ("gower", (6 / 9 + 2 / 3 + 1 / 4) / 3),
    ],
)
def test_a_gap_costs_the_mean_difference(distance, expected):
    """The numbers differ by 3, 6 and 9. Two of the three pairs of colours differ."""
    rows = [(0, "red", 0), (3, "red", 4), (9, "blue", 4), (None, None, 1)]
    matrix = pairwise(rows, distance=distance, scale=None)
    assert matrix[0, 3] == matrix[3, 0] == pytest.approx(expected)
    skipping = pairwise(rows, distance=f"{distance}(gaps='skip')", scale=None)
    assert matrix[:3, :3] == pytest.approx(skipping[:3, :3])


def test_a_learner_leaves_out_rows_of_no_weight_and_each_row_itself():
    model = KNNClassifier(1).fit([[0], [0], [1], [5]], list("aabb"), [1, 1, 0, 1])
    assert model.kneighbors()[1].tolist() == [[1], [0], [0], [0]]
    assert [rows.tolist() for rows in model.radius_neighbors(radius=1)[1]] == [[1], [0], [0, 1], []]


def test_the_radius_is_included_despite_rounding():
    model = NearestNeighbors(1).fit([[0.1 + 0.2], [0.31]])
    assert model.radius_neighbors([[0]], 0.3)[1][0].tolist() == [0]


def test_it_is_saved_and_pickled_with_what_it_learned(tmp_path):
    table = sample(2, 30)
    settings = {"distance": "value_difference(gaps='expected')", "scale": "range"}
    model = NearestNeighbors(3, categorical=table.categorical, **settings).fit(table.X, table.y)
    model.save(tmp_path / "m.json")
    for other in treehood.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert type(other) is NearestNeighbors
        np.testing.assert_array_equal(other.kneighbors(), model.kneighbors())


@pytest.mark.parametrize("distance", ["euclidean", "gower"])
@pytest.mark.parametrize("form", [dict, as_table, pd.DataFrame])
def test_one_row_has_no_range_so_pairwise_learns_from_the_other_table(distance, form):
    people = {"age": [30, 70, 30, 50], "city": ["Oslo", "Rome", "Oslo", None]}
    me = {"city": ["Oslo"], "age": [40]}
    expected = pairwise(me, people, distance).T
    np.testing.assert_allclose(pairwise(form(people | {"x": range(4)}), me, distance), expected)


def test_pairwise_to_one_row_keeps_the_direction():
    def climb(u, v):
        return np.maximum(v - u, 0).sum(axis=-1)

    assert pairwise([[0], [9], [0]], [[5]], climb).tolist() == [[5], [0], [5]]


def test_mistakes_are_named(monkeypatch):
    rows = [[0], [1], [2]]
    with pytest.raises(SettingError, match="learns from a target"):
        NearestNeighbors(1, distance="value_difference").fit(rows)
    with pytest.raises(SettingError, match="'skip' or 'expected'"):
        pairwise(rows, distance="gower(gaps='mean')")
    for radius in None, -1, GAP, "1":
        with pytest.raises(SettingError, match="radius is"):
            NearestNeighbors(1).fit(rows).radius_neighbors(rows, radius)
    with pytest.warns(TreehoodWarning, match="k = 3 is more than the 2"):
        assert NearestNeighbors(3).fit(rows).kneighbors()[1].shape == (3, 2)
    monkeypatch.setattr(nearest, "MOST_PAIRS", 8)
    with pytest.raises(SettingError, match="more than 8 pairs"):
        pairwise(rows)
    with pytest.raises(SettingError, match="smaller radius"):
        NearestNeighbors(1).fit(rows).radius_neighbors(rows, 5)


def test_a_query_with_no_neighbour_among_identical_rows():
    model = NearestNeighbors(1, distance="euclidean(gaps='skip')").fit([[0], [0]])
    assert model.kneighbors([[GAP]])[0].tolist() == [[np.inf]]
    assert model.radius_neighbors([[5]], 1)[1][0].tolist() == []


@pytest.mark.parametrize("index", ["kd_tree", "scan", "product", "outside"])
@pytest.mark.parametrize(
    "distance", ["euclidean", "euclidean(gaps='skip')", "gower", "chebyshev", "minkowski(p=3)"]
)
def test_many_queries_by_radius(index, distance):
    """One tight cluster has more in its radius than the trial queries make room for."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3)).round(2)
    X[:150] = X[0] + X[:150] / 100
    if index != "outside":
        X[rng.random(X.shape) < 0.03] = GAP
    queries = np.r_[X[:1500:10], [[50, 50, 50]]]
    matrix = pairwise(queries, X, distance)
    radius = np.quantile(matrix, 0.015, method="lower")
    with accelerator.forced(True):
        model = NearestNeighbors(distance=distance, index=INDEXES[index]).fit(X)
        found = model.radius_neighbors(queries, radius)[1]
    for line, rows in zip(matrix, found, strict=True):
        assert sorted(rows) == (line <= radius * (1 + 1e-12)).nonzero()[0].tolist()
        assert (np.diff(line[rows]) > -1e-11).all()
