"""With no settings, columns count alike, empty rows are not near to all, and IDs do not count."""

import pickle

import numpy as np
import pandas as pd
import pytest

import treehood
from tests.core.neighbors.samples import INDEXES
from treehood import KNNClassifier, NearestNeighbors, pairwise
from treehood_compiled import accelerator
from treehood_distances import columns

pytestmark = pytest.mark.filterwarnings("ignore:Did not learn from")


@pytest.fixture
def patients():
    """The label follows the first number. The last row has only a sex, and its label is wrong."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(6, 120))
    y = np.where(numbers[0] > 0, "ill", "well")
    numbers[0] += np.sign(numbers[0])
    numbers[:, -1], y[-1] = np.nan, "odd"
    return {"sex": ["f", "f", "m", "f"] * 30, **dict(zip("abcdeg", numbers, strict=True))}, y


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "gower", "value_difference"])
def test_an_almost_empty_row_is_not_near_to_all(patients, name):
    def count_drawn_to_it(distance):
        return (KNNClassifier(1, distance=distance).fit(*patients).kneighbors()[1] == 119).sum()

    assert count_drawn_to_it(name) < 5
    assert count_drawn_to_it(f"{name}(gaps='skip')") > 80


@pytest.mark.slow
def test_tuned_knn_is_not_fooled(patients):
    model = treehood.learner("tuned_knn").fit(*patients)
    assert (model.kneighbors(k=1)[1] == 119).sum() < 3


@pytest.mark.parametrize("index", INDEXES)
def test_what_a_gap_costs_is_learned_only_when_one_turns_up(index, monkeypatch):
    calls = []
    mean_difference = columns.mean_difference
    monkeypatch.setattr(
        columns, "mean_difference", lambda *given: calls.append(1) or mean_difference(*given)
    )
    X = np.random.default_rng(0).normal(size=(200, 3))
    holed = np.where(np.eye(3, dtype=bool), np.nan, X[:3])
    with accelerator.forced(False):
        model = NearestNeighbors(3, distance="chebyshev", index=INDEXES[index]).fit(X)
        model.kneighbors(X[:3])
        assert not calls
        found = model.kneighbors(holed)
    assert len(calls) == 3
    expected = pairwise(holed, X, "chebyshev").argsort(axis=1, kind="stable")[:, :3]
    assert found[1].tolist() == expected.tolist()


def test_an_index_that_only_skips_gaps_serves_a_distance_that_prices_them():
    @treehood.index(exact=True, gaps=True)
    def skipping(points):
        return lambda q, k: np.nanmean((q[:, None] - points) ** 2, axis=-1).argsort(axis=1)[:, :k]

    rng = np.random.default_rng(0)
    X = np.where(rng.random((80, 4)) < 0.1, np.nan, rng.normal(size=(80, 4)))
    found = NearestNeighbors(index=skipping).fit(X).kneighbors()
    np.testing.assert_array_equal(found, NearestNeighbors().fit(X).kneighbors())


DAYS = np.array(["2020-01-01", "2021-05-05"], "M8[D]")
KINDS = {
    "number": [1, 900],
    "more": [3, 4],
    "category": ["a", "b"],
    "ordered": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True),
    "date": DAYS,
    "later": DAYS + 3,
}


@pytest.mark.parametrize(
    ("kinds", "scale"),
    [
        ("number more", None),
        ("date later", None),
        ("category ordered", None),
        ("number category", "range"),
        ("number ordered", "range"),
        ("number date", "range"),
        ("date category", "range"),
    ],
)
def test_numbers_are_scaled_beside_categories_or_dates(kinds, scale):
    X = pd.DataFrame({name: KINDS[name] for name in kinds.split()})
    model = NearestNeighbors(1).fit(X)
    assert (model.scale, model.scale_) == ("auto", scale)
    assert f"scale: {scale or 'none'}" in str(model)
    np.testing.assert_array_equal(pairwise(X), pairwise(X, scale=scale))
    assert NearestNeighbors(1, distance="gower").fit(X).scale_ is None


def test_penguins_need_no_settings():
    from treehood_lab import evaluate

    assert evaluate("penguins", learner="knn").score < 0.03


@pytest.mark.parametrize("learner", ["cmu_knn", "pomona_knn"])
def test_the_courses_neither_scale_nor_price_gaps(learner):
    model = treehood.learner(learner, k=2).fit([[0, "a"], [10, "b"], [None, "b"]], [0, 1, 1])
    assert model.kneighbors([[3, "a"]])[0].tolist() == [[2**0.5, 3]]


def correlation(u, v):
    u, v = (rows - rows.mean(axis=-1, keepdims=True) for rows in (u, v))
    return 1 - (u * v).sum(axis=-1) / np.sqrt((u * u).sum(axis=-1) * (v * v).sum(axis=-1))


@pytest.mark.parametrize("scale", ["auto", "standard", "length"])
@pytest.mark.parametrize(
    "distance", ["euclidean(gaps='skip')", "gower", "hamming", "cosine", "mahalanobis", correlation]
)
def test_an_identifier_counts_for_nothing(distance, scale):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=list("abcd"))
    if "skip" in str(distance):
        X.loc[::5, "b"] = np.nan
    numbered = X.copy()
    numbered.insert(1, "id", np.arange(40))
    settings = {"distance": distance, "scale": scale, "index": INDEXES["kd_tree"]}
    with accelerator.forced(False):
        found = NearestNeighbors(**settings).fit(numbered).kneighbors(numbered)
        np.testing.assert_array_equal(found, NearestNeighbors(**settings).fit(X).kneighbors(X))


@pytest.mark.parametrize("weights", [[0, 1, 3], [1, 3], {"id": 0, "b": 3}])
def test_weights_may_cover_an_identifier(weights):
    X = {"id": np.arange(40), "a": np.arange(40) % 3, "b": np.arange(40) % 2}
    assert pairwise(X, distance=f"manhattan(weights={weights})")[0, :3].tolist() == [0, 4, 2]


def test_a_model_tuned_for_log_loss_answers_as_it_was_scored(tmp_path):
    X = np.r_[np.arange(30), np.arange(30) + 100][:, None]
    y = np.repeat([0, 1], 30)
    model = treehood.learner("tuned_knn", metric="log_loss").fit(X, y)
    model.save(tmp_path / "m.json")
    plain = KNNClassifier(**model.chosen_).fit(X, y)
    for one in model, plain, treehood.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        shares = one.predict_proba(X)
        assert shares.sum(axis=1) == pytest.approx(1)
        assert -np.log(shares[np.arange(60), y]).mean() == pytest.approx(np.log(1.001))
    assert model.scores_[0]["log_loss"] == pytest.approx(np.log(1.001))
    with pytest.raises(treehood.SettingError, match="min_probability is 2"):
        KNNClassifier(min_probability=2).fit(X, y)
