"""Leaves that answer with a place in the order of their targets."""

from collections.abc import Sequence

import numpy as np

import treehood
from treehood import Array


def _find_quantiles(y: Array, weights: Array, levels: Sequence[float]) -> Array:
    """`[..., level]`: the first target at which the running weight reaches each share of the whole.

    Where it reaches the share exactly, the answer is halfway to the next target.
    """
    order = np.where(weights > 0, y, np.inf).argsort(axis=-1)  # padding goes last
    below = np.take_along_axis(weights, order, -1).cumsum(axis=-1)[..., None, :]
    wanted = below[..., -1:] * np.asarray(levels)[:, None]
    slack = below[..., -1:] * 1e-12
    last = (weights > 0).sum(axis=-1, keepdims=True) - 1
    reaches = np.minimum((below < wanted - slack).sum(axis=-1), last)
    passes = np.minimum((below <= wanted + slack).sum(axis=-1), last)
    ascending = np.take_along_axis(y, order, -1)
    low = np.take_along_axis(ascending, reaches, -1)
    high = np.take_along_axis(ascending, passes, -1)
    return low + (high - low) / 2


@treehood.leaf(task="regression", loss=lambda answer, y: np.abs(y - answer))
def median(y: Array, weights: Array) -> Array:
    """The target with half the weight on each side. Its loss is |y - answer|.

    >>> float(median(np.array([1, 2, 4, 90]), np.ones(4)))
    3.0
    """
    return _find_quantiles(y, weights, [0.5])[..., 0]


def _name_levels(levels: Sequence[float]) -> list[str]:
    are_shares = isinstance(levels, list | tuple) and all(
        type(level) in (int, float) and 0 <= level <= 1 for level in levels
    )
    if not (are_shares and 0 < len(levels) == len(set(levels))):
        raise treehood.SettingError(
            f"quantiles was given {levels!r}; give a list of different shares from 0 to 1, as in "
            '"quantiles([0.05, 0.95])".'
        )
    return [f"q{level}" for level in levels]


def _pinball_loss(answer: Array, y: Array, levels: Sequence[float]) -> Array:
    above = y[..., None] - answer
    level = np.asarray(levels)
    return np.maximum(level * above, (level - 1) * above).mean(axis=-1)


@treehood.leaf(
    task="regression",
    outputs=_name_levels,
    levels=lambda levels, pooled: levels if pooled else (),
    loss=_pinball_loss,
)
def quantiles(y: Array, weights: Array, *, levels: Sequence[float], pooled: bool = True) -> Array:
    """For each level q, the target that has the share q of the weight below it.

    The outputs are named q0.05 and so on. The loss is the pinball loss, averaged over the levels:
    q * (y - answer) for a target above the answer, and (1 - q) * (answer - y) for one below.

    A node with too few rows for the levels answers as its parent does, and a forest pools the rows
    of its leaves. With `pooled=False` each leaf answers alone, and a forest takes their mean.

    >>> quantiles(np.array([1, 2, 3, 4, 5]), np.ones(5), levels=[0.1, 0.4, 1]).tolist()
    [1.0, 2.5, 5.0]
    """
    return _find_quantiles(y, weights, levels)
