"""A large table of distances is filled by a norm, and still holds what the function gives."""

import numpy as np
import pytest

import treehood
from treehood import pairwise
from treehood.neighbors import all_distances


def make_rows(shape, width):
    X = np.random.default_rng(width).normal(size=(150, width))
    X[1] = X[0]
    X[2] = X[0] + 1e-7
    X[3] = 0
    if shape == "far from 0":
        X += 1e6
    elif shape == "two clusters":
        X[::2] += 1e5
    elif shape == "whole":
        X = (3 * X).round()
    elif shape == "gaps":
        X[::7, 1] = np.nan
    elif shape in ("huge", "tiny"):
        X *= 1e200 if shape == "huge" else 1e-200
    return X


def measure_both_ways(monkeypatch, *given):
    by_function = pairwise(*given)
    monkeypatch.setattr(all_distances, "FEW_CELLS", 0)
    return pairwise(*given), by_function


@pytest.mark.parametrize("width", [3, 12])
@pytest.mark.parametrize(
    "shape", ["plain", "far from 0", "two clusters", "whole", "gaps", "huge", "tiny"]
)
@pytest.mark.parametrize(
    "distance",
    ["euclidean", "euclidean(weights={'x0': 3, 'x2': 0})", "chebyshev", "minkowski(3)", "gower"],
)
def test_it_equals_the_function(monkeypatch, distance, shape, width):
    X = make_rows(shape, width)
    found, expected = measure_both_ways(monkeypatch, X[:40], X, distance)
    rounding = 1e-15 * max(np.nanmax(np.abs(X)), expected.max())  # a transform moves each point
    np.testing.assert_allclose(found, expected, 1e-10, rounding)
    assert (found[expected == 0] == 0).all()
    if (shape, distance) == ("whole", "euclidean"):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "mahalanobis"])
def test_a_table_of_its_own_rows_is_symmetric(monkeypatch, distance):
    found, expected = measure_both_ways(monkeypatch, make_rows("plain", 20), None, distance)
    np.testing.assert_allclose(found, expected, 1e-10, 1e-14)
    np.testing.assert_array_equal(found, found.T)


@pytest.mark.parametrize(
    ("bend", "is_spared"),
    [
        (lambda norm: 3 * norm**2, True),
        (np.log1p, False),
        (lambda norm: np.where(norm < 50, norm, 2 * norm), False),
        (lambda norm: np.where(norm < 1e-3, norm / 2, norm), False),
    ],
)
def test_an_outside_distance_gains_only_if_it_is_a_power_of_its_norm(monkeypatch, bend, is_spared):
    n_pairs = []

    @treehood.distance(minkowski=2)
    def bent(u, v):
        norms = np.sqrt(((u - v) ** 2).sum(axis=-1))
        n_pairs.append(norms.size)
        return bend(norms)

    X = make_rows("plain", 12)
    X[77], X[78] = 9, -9  # only these two are more than 50 apart
    expected = bent(X[:, None], X[None])
    n_pairs.clear()
    monkeypatch.setattr(all_distances, "FEW_CELLS", 0)
    np.testing.assert_allclose(pairwise(X, distance=bent), expected, 1e-10)
    assert (sum(n_pairs) < 2000) == is_spared
