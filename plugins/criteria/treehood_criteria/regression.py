"""Criteria for a numeric target. Each score is the fall in a mean loss."""

import numpy as np

import treehood
from treehood import Array
from treehood_criteria.medians import scan_absolute_error


def _weight_and_target(y: Array) -> Array:
    return np.stack([np.ones_like(y), y], axis=-1)


@treehood.criterion(statistics=_weight_and_target, centred=True, squared_error=True)
def variance(sums: Array) -> Array:
    """The fall in variance: sum over branches of share * (branch mean - node mean)^2.

    Each branch has its weight and its sum of targets, which are centred on the node's mean.

    >>> float(variance(np.array([[2, -6], [2, 6]])))  # two rows about -3, and two about 3
    9.0
    """
    weight = sums[..., 0]
    total = sums[..., 1]
    return np.einsum("...b,...b->...", total, total / weight) / weight.sum(axis=-1)


@treehood.impurity(statistics=lambda y: np.stack([y, y**2], axis=-1), centred=True)
def standard_deviation(means: Array) -> Array:
    """M5's criterion, the fall in standard deviation: sqrt(mean y^2 - (mean y)^2).

    >>> float(standard_deviation(np.array([1, 10])))  # the targets -2 and 4
    3.0
    """
    mean = means[..., 0]
    square = means[..., 1]
    spread = square - mean**2
    return np.sqrt(np.where(spread > 1e-12 * square, spread, 0))  # a root would magnify rounding


def _median(weights: Array, y: Array) -> Array:
    """Halfway between the lowest and the highest value that has half the weight on each side."""
    below = weights.cumsum(axis=-1)
    half = below[..., -1:] / 2
    slack = below[..., -1:] * 1e-12
    lowest = np.where(below >= half - slack, y, np.inf).min(axis=-1)
    highest = np.where(below > half + slack, y, np.inf).min(axis=-1)
    return lowest + (highest - lowest) / 2


def _distance_to_median(below: Array, steps: Array) -> Array:
    """sum w |y - median|. The lighter side of each step between values has to cross that step."""
    above = below[..., -1:] - below[..., :-1]
    return np.einsum("...s,...s->...", np.minimum(below[..., :-1], above, out=above), steps)


def _add_along(weights: Array) -> Array:
    """`cumsum` over the last axis. For many short tables, NumPy's own is five times slower."""
    if weights.size < 500 * weights.shape[-1]:
        return weights.cumsum(axis=-1)
    below = weights.copy(order="K")
    for place in range(1, weights.shape[-1]):
        below[..., place] += below[..., place - 1]
    return below


@treehood.criterion(
    task="regression", needs_rows=True, leaf_value=_median, scan=scan_absolute_error
)
def absolute_error(weights: Array, y: Array) -> Array:
    """The fall in mean |y - median|. Leaves answer with the median, so outliers count for little.

    >>> y = np.array([1, 2, 10, 11])
    >>> float(absolute_error(np.array([[1, 1, 0, 0], [0, 0, 1, 1]]), y))  # from 4.5 to 0.5
    4.0
    """
    below = _add_along(weights)
    steps = np.diff(y, axis=-1)
    node = below.sum(axis=-2)
    after = _distance_to_median(below, steps[..., None, :]).sum(axis=-1)
    return (_distance_to_median(node, steps) - after) / node[..., -1]


def _weight_and_count(y: Array) -> Array:
    if (y < 0).any():
        raise treehood.DataError(
            f"The criterion 'poisson' is for counts and rates, but a target is {y.min():g}. "
            "Use 'variance' for targets that can be negative."
        )
    return _weight_and_target(y)


@treehood.criterion(task="regression", statistics=_weight_and_count)
def poisson(sums: Array) -> Array:
    """The fall in half the Poisson deviance: sum of share * mean * ln(mean / node mean).

    >>> round(float(poisson(np.array([[2, 0], [2, 4]]))), 3)  # 1/2 * 2 * ln(2 / 1)
    0.693
    """
    weight = sums[..., 0]
    total = sums[..., 1]
    mean = total.sum(axis=-1, keepdims=True) / weight.sum(axis=-1, keepdims=True)
    ratio = np.where(total > 0, total / weight, 1) / np.where(total > 0, mean, 1)
    return (total * np.log(ratio)).sum(axis=-1) / weight.sum(axis=-1)
