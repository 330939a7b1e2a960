"""Leaves that answer with class probabilities."""

import numpy as np

import treehood
from treehood import Array


@treehood.leaf(task="classification")
def laplace(y: Array, weights: Array, n_classes: int, *, alpha: float = 1) -> Array:
    """(count + alpha) / (total + alpha * classes), so that a small leaf is never certain.

    >>> laplace(np.array([0, 0, 0]), np.ones(3), 2).tolist()  # 4/5 and 1/5
    [0.8, 0.2]
    """
    if not (isinstance(alpha, int | float) and 0 <= alpha < np.inf):
        raise treehood.SettingError(f"laplace was given {alpha!r}; give a number from 0.")
    n_cases = y[..., 0].size
    cell = np.arange(n_cases).reshape(*y.shape[:-1], 1) * n_classes + y.astype(np.int64)
    counts = np.bincount(cell.ravel(), weights.ravel(), n_cases * n_classes) + alpha
    counts = counts.reshape(*y.shape[:-1], n_classes)
    return counts / counts.sum(axis=-1, keepdims=True)
