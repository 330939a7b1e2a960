"""How well probabilities rank the rows, which pruners, tuned learners and studies all ask."""

import numpy as np

from treehood.arrays import Array


def auc_by_class(y: Array, shares: Array, weights: Array | None = None) -> Array:
    """For each class number, the chance that `shares[row, class]` puts a row of it above another.

    A tie counts half. It is NaN if either kind of row is missing.

    >>> auc_by_class(np.array([0, 0, 1]), np.array([[0.9, 0.1], [0.4, 0.6], [0.4, 0.6]]))
    array([0.75, 0.75])
    """
    aucs, present = np.full(shares.shape[1], np.nan), np.unique(y)
    each = 1 if weights is None else weights
    for number in present if len(present) > 1 else ():
        level = np.unique(shares[:, number].round(12), return_inverse=True)[1]
        inside = np.bincount(level, (y == number) * each)
        outside = np.bincount(level, (y != number) * each)
        aucs[number] = (inside / inside.sum()) @ (outside.cumsum() - outside / 2) / outside.sum()
    return aucs.clip(0, 1)
