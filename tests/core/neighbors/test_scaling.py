"""Scaling, by the engine or by a distance, stretches real differences and never rounding noise."""

import numpy as np
import pytest

from treehood import KNNClassifier

SCALINGS = [
    {"scale": "standard"},
    {"scale": "range"},
    {"distance": "gower"},
    {"distance": "mahalanobis"},
    {"distance": "value_difference"},
    {"distance": "gower", "scale": "standard"},
    {"distance": "mahalanobis", "scale": "range"},
    {"distance": "gower(weights='mutual_information')"},
]


@pytest.mark.parametrize("settings", SCALINGS, ids=str)
@pytest.mark.parametrize(
    ("one", "same"),
    [(0.3, 0.1 + 0.2), (1.0, 0.7 + 0.1 + 0.1 + 0.1), (-0.3e20, -(0.1 + 0.2) * 1e20)],
)
def test_a_column_of_rounding_noise_is_constant(settings, one, same):
    assert one != same
    X, queries = np.array([[0, one], [1, one], [9, same], [10, same]]), [[4, same], [6, one]]
    model = KNNClassifier(1, **settings).fit(X, list("aabb"))
    assert model.predict(queries).tolist() == ["a", "b"]
    X[:, 1] = one
    expected = KNNClassifier(1, **settings).fit(X, list("aabb")).kneighbors([[4, one], [6, one]])
    np.testing.assert_allclose(model.kneighbors(queries), expected)


@pytest.mark.parametrize("settings", SCALINGS, ids=str)
@pytest.mark.parametrize(("start", "step"), [(1.8e9, 1), (1.8e9, 1e-3), (4e15, 1), (0, 1e-9)])
def test_small_real_differences_are_stretched(settings, start, step):
    X = [[0, start], [10, start], [1, start + step], [9, start + step]]
    model = KNNClassifier(1, **settings).fit(X, list("aabb"))
    assert model.predict([[0, start + step], [9, start]]).tolist() == ["b", "a"]
