"""A shape that leaves its threshold to chance."""

import numpy as np

import treehood
from treehood import Thresholds, Values


@treehood.split_shape(columns="number", ends_only=True)
def random_threshold(values: Values, rng: np.random.Generator) -> Thresholds:
    """x <= t, for one t drawn uniformly between the column's lowest and highest value in the node.

    The criterion then only chooses among the columns, as in extremely randomised trees.

    >>> random_threshold(Values(x=np.array([10, 11, 20])), np.random.default_rng(0)).t.round(2)
    array([16.37])
    """
    low = values.x[..., :1]
    high = values.x[..., -1:]
    share = rng.random(low.shape)
    t = (1 - share) * low + share * high
    return Thresholds(np.where((low < t) & (t < high), t, low))  # rounding may empty a branch
