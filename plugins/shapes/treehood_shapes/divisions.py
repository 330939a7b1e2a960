"""Two sets of categories, tried in the order of R's packages, since the first of equals wins."""

from functools import cache

import numpy as np

import treehood
from treehood import Along, Array, Values
from treehood_shapes.categories import subset

EXHAUSTIVE = 16


@treehood.split_shape(columns="category")
def ctree_subset(values: Values) -> Array | Along:
    """Every division of up to 16 categories, counting in binary. Above that, it is `subset`.

    >>> ctree_subset(Values(x=np.array([0.0, 1.0, 2.0]))).astype(int).tolist()
    [[0, 1, 0], [0, 0, 1], [0, 1, 1]]
    """
    n_values = values.x.shape[-1]
    return _count_divisions(n_values, gray=False) if n_values <= EXHAUSTIVE else subset(values)


@treehood.split_shape(columns="category")
def rpart_subset(values: Values) -> Array | Along:
    """Every cut of the categories when sorted by mean, or by the share of the first of two classes.

    With more classes, every division of up to 16 categories is tried, each one move from the last.
    Above that, it is `subset`.

    >>> counts = np.array([[3.0, 1.0], [0.0, 2.0], [1.0, 1.0]])
    >>> rpart_subset(Values(counts=counts, weights=counts.sum(axis=1))).key.tolist()
    [[0.75, 0.0, 0.5]]
    """
    if not hasattr(values, "counts"):
        return Along(values.means[..., None, :])
    if values.counts.shape[-1] == 2:
        return Along((values.counts[..., 0] / values.weights)[..., None, :])
    n_values = values.x.shape[-1]
    return _count_divisions(n_values, gray=True) if n_values <= EXHAUSTIVE else subset(values)


@cache
def _count_divisions(n_values: int, gray: bool) -> Array:
    """`[division, value]`: True where the value is not on the same side as the first."""
    i = np.arange(1, 2 ** (n_values - 1))
    bits = (i ^ (i >> 1) if gray else 2 * i)[:, None] >> np.arange(n_values) & 1
    return bits != bits[:, :1]
