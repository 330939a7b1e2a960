"""kNN with several targets: one search, and a vote for each."""

import pickle

import numpy as np
import pytest
from sklearn import neighbors as sklearn_neighbors

import treehood
from treehood import KNNClassifier, KNNRegressor, SettingError


def make_table(seed, n_values):
    rng = np.random.default_rng(seed)
    return rng.integers(n_values, size=(80, 2)) * 1.0, rng.integers([2, 3, 4], size=(80, 3))


@pytest.mark.parametrize(
    ("vote", "weights"), [("majority", "uniform"), ("inverse_distance", "distance")]
)
def test_it_equals_scikit_learns(vote, weights):
    X, y = make_table(0, 10**6)
    queries = make_table(1, 10**6)[0]
    ours = KNNRegressor(vote=vote).fit(X, y)
    theirs = sklearn_neighbors.KNeighborsRegressor(weights=weights).fit(X, y)
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries))
    ours = KNNClassifier(vote=vote, label_ties="first").fit(X, y)
    theirs = sklearn_neighbors.KNeighborsClassifier(weights=weights).fit(X, y)
    assert ours.predict(queries).tolist() == theirs.predict(queries).tolist()
    pairs = zip(ours.predict_proba(queries), theirs.predict_proba(queries), strict=True)
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("kind", [KNNClassifier, KNNRegressor])
@pytest.mark.parametrize("settings", [{}, {"distance_ties": "first"}, {"vote": "inverse_distance"}])
def test_each_target_is_answered_as_by_a_model_of_its_own(kind, settings):
    X, y = make_table(0, 4)  # so there are many equal rows, and many ties
    X[::7, 0] = np.nan
    weights = np.arange(80) % 3
    model = kind(4, **settings).fit(X, y, weights)
    for target in range(3):
        alone = kind(4, **settings).fit(X, y[:, target], weights)
        np.testing.assert_allclose(model.predict(X)[:, target], alone.predict(X))
        [(found, _)], [(expected, _)] = model.sweep(None, [2]), alone.sweep(None, [2])
        np.testing.assert_allclose(found[:, target], expected, atol=1e-12)


@pytest.mark.parametrize("kind", [KNNClassifier, KNNRegressor])
def test_files_and_pickles_give_the_same_answers(kind, tmp_path):
    X, y = make_table(0, 9)
    model = kind().fit(X, {"a": y[:, 0], "b": y[:, 1]})
    model.save(tmp_path / "model.json")
    for copy in treehood.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.predict(X).tolist() == model.predict(X).tolist()
        assert copy.training_rows()[1].tolist() == y[:, :2].tolist()
        assert "targets: a, b" in str(copy)
    assert model.fit(X, y[:, 0]).predict(X).shape == (80,)


def test_what_takes_one_target_is_refused_by_name():
    X, y = make_table(0, 9)
    with pytest.raises(SettingError, match="'median' takes one target"):
        KNNRegressor(leaf="median").fit(X, y)
    with pytest.raises(SettingError, match=r"'value_difference' learns from .* several"):
        KNNClassifier(distance="value_difference").fit(X, y)
    with pytest.raises(SettingError, match="ballot takes one target"):
        KNNClassifier().fit(X, y).ballots(X)
