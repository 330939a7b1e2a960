"""Every search finds the reference's neighbours, and the votes come out as the reference's."""

import attrs
import numpy as np
import pytest

from tests.core.neighbors.samples import DISTANCES, INDEXES, cells, sample, spec
from tests.reference import knn as reference
from treehood import KNNClassifier, KNNRegressor

# A few random queries may all lack a value, or all have a new one.
pytestmark = pytest.mark.filterwarnings("ignore:No value in", "ignore:The model uses")

EXACT = ("euclidean", "manhattan", "chebyshev", "hamming")
"""On quarters, rounding never breaks their ties, which `distance_ties="first"` would notice."""
VOTES = ("majority", "inverse_distance", "gaussian", "rank", "balanced")
TIE_RULES = [("nearest", "first"), ("last",), ("prior", "nearest"), ("shrink_k", "last"), ()]


def oracle(table, name="euclidean", params=None, scale="auto"):
    given = cells(table.X), table.y.tolist(), table.weights.tolist(), table.is_category.tolist()
    return reference.KNN(*given, name, params or {}, scale)


def check_neighbours(seed, n_rows, name, params, scale=None, n_queries=6):
    table = sample(seed, n_rows, n_queries, mixed=name != "cosine" and seed % 3 > 0)
    rng = np.random.default_rng(seed)
    if name != "chebyshev" and rng.random() < 0.4:
        params = params | {"weights": [1, *rng.choice([0, 0.5, 2], table.X.shape[1] - 1).tolist()]}
    k = min(rng.choice([1, 2, 5, 40]), np.count_nonzero(table.weights))
    has_mean_costs = params.get("gaps") != "skip" and np.isnan([*table.X, *table.queries]).any()
    is_exact = name in EXACT and scale is None and not has_mean_costs
    ties = "first" if is_exact and rng.random() < 0.5 else "all"
    settings = {"distance": spec(name, params), "distance_ties": ties, "scale": scale}
    ranked = list(map(oracle(table, name, params, scale).ranked, cells(table.queries)))
    for path, index in INDEXES.items():
        model = table.fit(KNNClassifier, k, index=index, **settings)
        distances, rows = model.kneighbors(table.queries)
        ballots = model.ballots(table.queries)
        where = f"seed {seed}, by {path}"
        assert rows.tolist() == [[voter.row for voter in some[:k]] for some in ranked], where
        expected = [[voter.distance for voter in some[:k]] for some in ranked]
        np.testing.assert_allclose(distances, expected, 1e-9, 1e-13, err_msg=where)
        counts = [len(reference.voters_of(some, k, ties)) for some in ranked]
        assert [sum(ballot.multiplicities) for ballot in ballots] == counts, where


@pytest.mark.parametrize(("name", "params"), DISTANCES, ids=[spec(*each) for each in DISTANCES])
def test_every_search_finds_the_same_neighbours(either_way, name, params):
    start = 100 * DISTANCES.index((name, params))
    for seed, n_rows in enumerate([1, 7, 70, 70, 300], start):
        check_neighbours(seed, n_rows, name, params, n_queries=4)


@pytest.mark.parametrize("scale", ["standard", "range", "length"])
def test_scaled_columns(scale):
    for seed in range(6):
        check_neighbours(seed, 40, ("euclidean", "manhattan")[seed % 2], {}, scale)


def check_classes(model, answers, ranked, k):
    settings = model.distance_ties, model.vote, model.label_ties
    expected = [reference.classify(some, k, *settings) for some in ranked]
    assert answers[0].tolist() == [label for label, _ in expected]
    shares = [[each.get(label, 0) for label in model.classes_.tolist()] for _, each in expected]
    np.testing.assert_allclose(answers[1], shares, 1e-9, 1e-12)


@pytest.mark.parametrize("vote", VOTES)
@pytest.mark.parametrize("ties", ["all", "first"])
def test_votes_and_tied_labels(vote, ties):
    for seed in range(15):
        table, rules, k = sample(seed, 30, 12), TIE_RULES[seed % 5], 2 + 2 * (seed % 3)
        model = table.fit(KNNClassifier, k, vote=vote, distance_ties=ties, label_ties=rules)
        answers = model.predict(table.queries), model.predict_proba(table.queries)
        check_classes(model, answers, list(map(oracle(table).ranked, cells(table.queries))), k)


def with_targets(table):
    return attrs.evolve(table, y=np.random.default_rng(0).normal(5, 1, len(table.y)))


@pytest.mark.parametrize("vote", VOTES[:-1])
@pytest.mark.parametrize("ties", ["all", "first"])
def test_regression(vote, ties):
    for seed in range(10):
        table, k = with_targets(sample(seed, 30)), 1 + seed % 4
        model = table.fit(KNNRegressor, k, vote=vote, distance_ties=ties)
        ranked = map(oracle(table).ranked, cells(table.queries))
        expected = [reference.regress(some, k, ties, vote) for some in ranked]
        np.testing.assert_allclose(model.predict(table.queries), expected, 1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("ties", ["all", "first"])
@pytest.mark.parametrize("leave_one_out", [False, True])
def test_a_sweep_is_every_k_in_turn(every_index, ties, leave_one_out):
    ks = [4, 1, 2, 7]
    for seed in range(5):
        table, vote = sample(seed + 20, 20), VOTES[seed]
        queries = None if leave_one_out else table.queries

        def ranked(table, queries=queries):
            if queries is not None:
                return list(map(oracle(table).ranked, cells(queries)))
            return list(map(oracle(table).ranked, cells(table.X), range(len(table.X))))

        model = table.fit(KNNClassifier, vote=vote, distance_ties=ties, label_ties=TIE_RULES[seed])
        for k, answers in zip(ks, model.sweep(queries, ks), strict=True):
            check_classes(model, answers, ranked(table), k)
        table, vote = with_targets(table), VOTES[seed % 4]
        model = table.fit(KNNRegressor, vote=vote, distance_ties=ties)
        for k, (means, shares) in zip(ks, model.sweep(queries, ks), strict=True):
            expected = [reference.regress(some, k, ties, vote) for some in ranked(table)]
            np.testing.assert_allclose(means, expected, 1e-10)
            assert shares is None
