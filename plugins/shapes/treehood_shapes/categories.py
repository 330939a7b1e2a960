"""Shapes for categories. Under the default gap rule, a gap counts as one more category."""

from functools import cache

import numpy as np

import treehood
from treehood import Along, Array, Values, Within

EXHAUSTIVE = 10
_LARGEST_CLASSES = 8
_POWER_STEPS = 20


@treehood.split_shape(columns="category", empty_branches=True)
def multiway(values: Values) -> Array:
    """A branch for every category at the node.

    >>> multiway(Values(x=np.array([0.0, 2.0, 5.0]))).tolist()
    [[0, 1, 2]]
    """
    return np.arange(values.x.shape[-1])[None, :]


@treehood.split_shape(columns="category", unseen="rest")
def one_vs_rest(values: Values) -> Within:
    """One category against all others, new ones included.

    >>> model = treehood.TreeClassifier(categorical_split="one_vs_rest")
    >>> print(model.fit({"sky": ["fog", "rain", "sun"]}, list("aba")).tree_.node(2).condition)
    sky != rain
    """
    tested = np.arange(values.x.shape[-1])
    if len(tested) == 2:
        # Both tests make the same split. Testing the rarer sends new values with the commoner.
        tested = (values.weights[..., 1:] < values.weights[..., :1]).astype(int)
    return Within(tested, tested)


@treehood.split_shape(columns="category")
def subset(values: Values) -> Array | Along:
    """Two sets of categories.

    Up to 10 values, every division is tried. Above that the values are put in order and the order
    is cut. With two classes, or a mean, that still finds the best division under a concave impurity
    (Breiman et al., 1984). With more classes it is a heuristic: the orders tried are by the first
    principal component of the class shares, and by the share of each of the largest classes.

    >>> subset(Values(x=np.array([0.0, 1.0, 2.0]))).astype(int).tolist()
    [[0, 1, 1], [0, 0, 1], [0, 1, 0]]
    """
    n_values = values.x.shape[-1]
    if n_values <= EXHAUSTIVE:
        return _list_divisions(n_values)
    sums = np.moveaxis(values.sums, -1, 0)
    keys = order_values(sums / values.weights, values.weights, sums.sum(axis=-1))
    return Along(keys, n_candidates=2.0 ** min(n_values - 1, 900) - 1)


@cache
def _list_divisions(n_values: int) -> Array:
    """`[division, value]`: True where the value is not on the same side as the first."""
    numbers = 2 * np.arange(2 ** (n_values - 1) - 1) + 1
    return (numbers[:, None] >> np.arange(n_values)) & 1 == 0


def order_values(shares: Array, weights: Array, totals: Array) -> Array:
    """Keys `[..., order, value]` to sort by, given the values' `shares[class, ..., value]`.

    `totals[class, ...]` tell which classes are the largest.
    """
    mean = (shares * weights).sum(axis=-1) / weights.sum(axis=-1)
    centred = shares - mean[..., None]
    centred /= np.maximum(np.abs(centred).max(axis=(0, -1), keepdims=True), 1e-300)
    spread = np.einsum("k...v,k...v,...v->k...", centred, centred, weights)
    # Two classes have the same spread but for rounding, which must not choose between them.
    widest = (spread >= spread.max(axis=0) * (1 - 1e-9)).argmax(axis=0)
    if len(shares) <= 2:
        return _pick(shares, widest)[..., None, :]
    component = _pick(centred, widest)
    for _ in range(_POWER_STEPS):
        direction = np.einsum("k...v,...v,...v->k...", centred, component, weights)
        direction /= np.maximum(np.abs(direction).max(axis=0), 1e-300)
        component = np.einsum("k...v,k...->...v", centred, direction)
    largest = np.argsort(-totals, axis=0, kind="stable")[:_LARGEST_CLASSES]
    return np.stack([component.round(12), *(_pick(shares, one) for one in largest)], axis=-2)


def _pick(by_class: Array, chosen: Array) -> Array:
    """`by_class[chosen[...], ..., value]`: one class for each case."""
    return np.take_along_axis(by_class, np.asarray(chosen)[None, ..., None], axis=0)[0]
