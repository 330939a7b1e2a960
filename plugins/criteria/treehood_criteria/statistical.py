"""A test statistic, and the baseline of choosing by chance."""

import numpy as np

import treehood
from treehood import Array, Cuts


@treehood.criterion(symmetric=True, is_total=True, weights_as_rows=True)
def chi_square(counts: Array) -> Array:
    """Pearson's statistic: sum (observed - expected)^2 / expected, over branches and classes.

    The expected counts are those of a split that tells nothing about the label.

    >>> float(chi_square(np.array([[3, 1], [1, 3]])))  # four cells of 1^2 / 2
    2.0
    """
    branches = counts.sum(axis=-1, keepdims=True)
    classes = counts.sum(axis=-2, keepdims=True)
    expected = branches * (classes / branches.sum(axis=-2, keepdims=True))
    return ((counts - expected) ** 2 / np.where(expected > 0, expected, 1)).sum(axis=(-2, -1))


def _any_column(cuts: Cuts, rng: np.random.Generator) -> Array:
    # Drawn afresh, or the columns with the most cuts would have the highest scores.
    return rng.random(cuts.score.shape)


@treehood.criterion(task="classification", symmetric=True, choose=_any_column)
def random(counts: Array, rng: np.random.Generator) -> Array:
    """A random column, cut at a random place: the baseline that a criterion should beat.

    >>> round(float(random(np.array([[3, 1], [1, 3]]), np.random.default_rng(0))), 3)
    0.637
    """
    return np.asarray(rng.random(counts.shape[:-2]))
