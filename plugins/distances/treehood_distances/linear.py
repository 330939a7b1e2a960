"""Distances that are Euclidean once the points have been moved. They take complete numeric rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import treehood
from treehood import Array, Column
from treehood_distances.columns import (
    Learned,
    Weights,
    centre_and_spread,
    learn_columns,
    unlearned,
)
from treehood_distances.norms import norm


def _directions(X: Array, learned: Learned) -> tuple[Array, Array]:
    """The rows at length 1, and which of them are zero."""
    root = np.sqrt(learned["weights"])
    X = X * (root > 0)
    # Dividing by the largest cell keeps the squares in range, and makes parallel rows equal.
    largest = np.abs(X).max(axis=-1, keepdims=True)
    is_zero = largest == 0
    X = X / np.where(is_zero, 1, largest) * root
    # A running sum adds in the same order, whether a row comes alone or in a batch.
    length = np.sqrt((X * X).cumsum(axis=-1)[..., -1:])
    return X / np.where(is_zero, 1, length), is_zero[..., 0]


def _on_sphere(X: Array, learned: Learned) -> Array:
    """The same directions up to rounding, in fewer passes. A zero row has no place."""
    is_weighted = (learned["weights"] != 1).any()
    weighted = X * np.sqrt(learned["weights"]) if is_weighted else X
    with np.errstate(all="ignore"):
        squares = np.einsum("ij,ij->i", weighted, weighted)
        points: Array = weighted * (1 / np.sqrt(squares))[:, None]
    awkward = ~((squares > 1e-200) & (squares < np.inf))
    if awkward.any():
        directions, is_zero = _directions(X[awkward], learned)
        points[awkward] = np.where(is_zero[:, None], np.inf, directions)
    return points


def _learn_weights(
    X: Array,
    y: Array,
    columns: Sequence[Column],
    table_columns: Sequence[Column] | None = None,
    *,
    weights: Weights = None,
) -> Learned:
    return learn_columns(X, y, columns, table_columns, weights=weights, gaps="skip")


@treehood.distance(
    gaps=False, own_units=True, learn=_learn_weights, minkowski=2, transform=_on_sphere
)
def cosine(u: Array, v: Array, learned: Learned | None = None, *, weights: Weights = None) -> Any:
    """1 - u.v / (|u| |v|): 0 in the same direction, 2 in the opposite. A zero row is 1 from all.

    >>> cosine(np.array([2.0, 0.0]), np.array([[1.0, 0.0], [0.0, 0.0], [-1.0, 0.0]])).tolist()
    [0.0, 1.0, 2.0]
    """
    learned = learned or unlearned(u, weights)
    u, u_is_zero = _directions(u, learned)
    v, v_is_zero = _directions(v, learned)
    # Half the squared chord is 1 - cos, without the cancellation at small angles.
    return np.where(u_is_zero | v_is_zero, 1.0, ((u - v) ** 2).sum(axis=-1) / 2)


def _learn_whitening(X: Array) -> Learned:
    centre, spread = centre_and_spread(X)
    standard = (X - centre) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / max(len(X) - 1, 1))
    kept = variances > 1e-12 * variances.max()
    whitening = axes[:, kept] / np.sqrt(variances[kept]) if kept.any() else np.zeros((len(axes), 1))
    return {"centre": centre, "spread": spread, "whitening": whitening}


def _whitened(X: Array, learned: Learned) -> Any:
    return (X - learned["centre"]) / learned["spread"] @ learned["whitening"]


@treehood.distance(
    metric=True,
    gaps=False,
    own_units=True,
    learn=_learn_whitening,
    minkowski=2,
    transform=_whitened,
)
def mahalanobis(u: Array, v: Array, learned: Learned) -> Any:
    """sqrt((u - v)' C^-1 (u - v)), where C is the training rows' sample covariance.

    Directions in which the training rows do not vary are left out.

    >>> X = np.array([[0.0], [2.0], [4.0]])
    >>> round(float(mahalanobis(X[0], X[2], mahalanobis.learn(X))), 9)
    2.0
    """
    white = np.einsum("...i,ij->...j", (u - v) / learned["spread"], learned["whitening"])
    return norm(np.abs(white), 2, {"weights": np.ones(white.shape[-1])})
