"""How much each neighbour's vote weighs."""

from numbers import Real

import numpy as np

import treehood
from treehood import Array, Neighbors


@treehood.vote(aliases=["uniform"], uses_labels=False)
def majority(neighbors: Neighbors) -> Array:
    """Every neighbour counts 1: the commonest label or, in regression, the mean.

    >>> majority(Neighbors(distances=np.array([1.0, 3.0]))).tolist()
    [1.0, 1.0]
    """
    return np.ones(neighbors.distances.shape)


@treehood.vote(uses_labels=False)
def inverse_distance(neighbors: Neighbors, *, power: float = 1) -> Array:
    """1 / d^power. If some neighbours match the query exactly, only they vote.

    >>> inverse_distance(Neighbors(distances=np.array([[1.0, 4.0], [0.0, 4.0]]))).tolist()
    [[1.0, 0.25], [1.0, 0.0]]
    """
    _require_positive("inverse_distance", "power", power)
    exact = neighbors.distances <= 0
    distances = np.where(exact, 1, neighbors.distances)
    # Only ratios matter, so where the powers would leave the floats, the nearest is the unit.
    nearest = distances[..., :1]
    unit = np.where(np.abs(np.log10(nearest)) * power > 100, nearest, 1)
    return np.where(exact[..., :1], exact, (unit / distances) ** power)


@treehood.vote(uses_labels=False)
def gaussian(neighbors: Neighbors, *, bandwidth: float | None = None) -> Array:
    """exp(-(d / bandwidth)^2 / 2). The bandwidth is by default the farthest voter's distance.

    >>> gaussian(Neighbors(distances=np.array([0.0, 1.0, 2.0])), bandwidth=1).round(3).tolist()
    [1.0, 0.607, 0.135]
    """
    distances = neighbors.distances
    if bandwidth is None:
        width = np.where(distances[..., -1:] > 0, distances[..., -1:], 1)
    else:
        _require_positive("gaussian", "bandwidth", bandwidth)
        width = np.array(bandwidth, float)
    # Far from every row the weights would all round to 0. There they are divided by the nearest's.
    start = np.where(distances[..., :1] > 20 * width, distances[..., :1], 0)
    exponent = (distances - start) / width * ((distances + start) / width) / 2
    return np.where(distances == start, 1, np.exp(-exponent))


@treehood.vote(uses_labels=False)
def rank(neighbors: Neighbors) -> Array:
    """n + 1 - rank, among n voters: the nearest counts n and the farthest 1.

    >>> rank(Neighbors(rank=np.array([1, 2, 2, 4]), multiplicity=np.ones(4, int))).tolist()
    [4, 3, 3, 1]
    """
    weights: Array = neighbors.multiplicity.sum(axis=-1, keepdims=True) + 1 - neighbors.rank
    return weights


@treehood.vote(uses_labels=False)
def balanced(neighbors: Neighbors) -> Array:
    """1 / the class's share of the training rows, so that a rare class is not outvoted.

    >>> balanced(Neighbors(prior=np.array([0.8, 0.2]))).tolist()
    [1.25, 5.0]
    """
    return 1 / neighbors.prior


def _require_positive(vote: str, name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise treehood.SettingError(f"{vote} has {name}={value!r}; give a number above 0.")
