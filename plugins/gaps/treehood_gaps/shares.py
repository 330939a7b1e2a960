"""Rules that send a gap down the branches by shares."""

import numpy as np

import treehood
from treehood import Array, Split


@treehood.gap_rule(searched=True)
def best_side() -> float:
    """Gaps go to the side that scores best. At a node that had none in training, a gap stops.

    >>> model = treehood.TreeRegressor(gaps="best_side").fit([[1], [2], [3]], [0, 0, 9])
    >>> model.predict([[np.nan]]).tolist()  # the root's mean
    [3.0]
    """
    return 0


@treehood.gap_rule(searched=True)
def largest(split: Split) -> Array:
    """scikit-learn's rule: the side that scores best or, if training had no gaps, the most rows.

    Of equally large branches, the last takes them.

    >>> largest(Split(rows=np.array([6, 3]))).tolist()
    [True, False]
    """
    n_branches = split.rows.shape[-1]
    last_largest = n_branches - 1 - split.rows[..., ::-1].argmax(axis=-1)
    return np.arange(n_branches) == last_largest[..., None]


@treehood.gap_rule()
def fractional(split: Split) -> Array:
    """C4.5's rule: a row with a gap goes down every branch, by the branch's share of the weight.

    Its answer is the mean of its leaves' answers, weighted by those shares.

    >>> model = treehood.TreeRegressor(gaps="fractional").fit([[1], [2], [3], [4]], [0, 0, 0, 8])
    >>> model.predict([[np.nan]]).tolist()  # 3/4 * 0 + 1/4 * 8
    [2.0]
    """
    return split.weights
