"""How well probabilities rank the rows, which pruners, tuned learners and studies all ask."""

import numpy as np

from treehood.arrays import Array


def auc_by_class(y: Array, shares: Array, weights: Array | None = None) -> Array:
    """For each class, the chance that a row of it gets a higher probability than another row.

    A tie counts half. It is NaN if either kind of row is missing.

    Parameters
    ----------
    y : array, [row]
        Class numbers, from 0.
    shares : array, [row, class]
        The probabilities.
    weights : array, [row], optional
        What each row counts for.

    Examples
    --------
    >>> auc_by_class(np.array([0, 0, 1]), np.array([[0.9, 0.1], [0.4, 0.6], [0.4, 0.6]]))
    array([0.75, 0.75])
    """
    aucs = np.full(shares.shape[1], np.nan)
    present = np.unique(y)
    if len(present) < 2:
        return aucs
    each = 1 if weights is None else weights
    for number in present:
        level = np.unique(shares[:, number].round(12), return_inverse=True)[1]
        inside = np.bincount(level, (y == number) * each)
        outside = np.bincount(level, (y != number) * each)
        outside_below = outside.cumsum() - outside / 2
        aucs[number] = (inside / inside.sum()) @ outside_below / outside.sum()
    return aucs.clip(0, 1)
