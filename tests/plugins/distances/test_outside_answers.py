import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler

from treehood import KNNClassifier, KNNRegressor

RNG = np.random.default_rng(0)
X, QUERIES = RNG.normal(size=(2, 400, 5)) * [1, 2, 30, 0.7, 1] + 1
Y, W = RNG.integers(3, size=400), [1, 2, 0, 0.5, 3]


@pytest.mark.parametrize(
    ("ours", "theirs", "keywords"),
    [
        ("euclidean", "euclidean", {}),
        (f"euclidean(weights={W})", "euclidean", {"w": W}),
        ("manhattan", "cityblock", {}),
        (f"manhattan(weights={W})", "cityblock", {"w": W}),
        ("chebyshev", "chebyshev", {}),
        (f"minkowski(3, {W})", "minkowski", {"p": 3, "w": W}),
        ("minkowski(0.5)", "minkowski", {"p": 0.5}),
        ("hamming", "hamming", {}),
        (f"hamming({W})", "hamming", {"w": W}),
        ("cosine", "cosine", {}),
        ("mahalanobis", "mahalanobis", {"VI": np.linalg.inv(np.cov(X.round().T))}),
        ("gower", "cityblock", {"w": 1 / np.ptp(X.round(), axis=0) / 5}),
    ],
)
def test_scipy(ours, theirs, keywords):
    rows, queries = X.round(), QUERIES[:20].round()
    distances, found = KNNClassifier(400, distance=ours).fit(rows, Y).kneighbors(queries)
    expected = cdist(queries, rows, theirs, **keywords)
    np.testing.assert_allclose(distances, np.take_along_axis(expected, found, 1), 1e-9, 1e-12)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize(
    ("vote", "weights"), [("majority", "uniform"), ("inverse_distance", "distance")]
)
def test_scikit_learn(distance, vote, weights, either_way):
    ours = KNNClassifier(6, distance=distance, vote=vote, label_ties="first").fit(X, Y)
    theirs = KNeighborsClassifier(6, metric=distance, weights=weights).fit(X, Y)
    assert ours.kneighbors(QUERIES)[1].tolist() == theirs.kneighbors(QUERIES)[1].tolist()
    assert ours.predict(QUERIES).tolist() == theirs.predict(QUERIES).tolist()
    np.testing.assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES), 1e-7)
    np.testing.assert_allclose(
        KNNRegressor(6, distance=distance, vote=vote).fit(X, Y).predict(QUERIES),
        KNeighborsRegressor(6, metric=distance, weights=weights).fit(X, Y).predict(QUERIES),
        1e-7,
    )


@pytest.mark.parametrize(
    ("scale", "kind"),
    [("standard", StandardScaler), ("range", MinMaxScaler), ("length", Normalizer)],
)
def test_a_scale_is_learned_from_the_training_rows(scale, kind):
    scaler = kind().fit(X)
    theirs = KNeighborsClassifier().fit(scaler.transform(X), Y)
    np.testing.assert_allclose(
        KNNClassifier(scale=scale).fit(X, Y).kneighbors(QUERIES * 3),
        theirs.kneighbors(scaler.transform(QUERIES * 3)),
    )
