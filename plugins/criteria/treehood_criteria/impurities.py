"""Impurities: a split scores the node's impurity less the weighted mean of its branches'."""

import numpy as np

import treehood
from treehood import Array


@treehood.impurity(symmetric=True)
def error(p: Array) -> Array:
    """Training error: 1 - max p, the share that a majority vote gets wrong.

    >>> float(error(np.array([0.25, 0.75])))
    0.25
    """
    return 1 - p.max(axis=-1)


@treehood.impurity(strictly_concave=True, symmetric=True, aliases=["entropy", "information_gain"])
def mutual_information(p: Array) -> Array:
    """Entropy in bits, -sum p log2 p. Its fall is the mutual information of column and label.

    >>> float(mutual_information(np.array([0.5, 0.5, 0.0])))
    1.0
    >>> round(float(mutual_information.score([[2, 3], [4, 0], [3, 2]])), 3)  # PlayTennis, outlook
    0.247
    """
    # Adding 1e-300 changes no share but 0, whose term must be 0.
    return 0 - np.einsum("...k,...k->...", p, np.log2(p + 1e-300))


@treehood.impurity(strictly_concave=True, symmetric=True, squared_error=True)
def gini(p: Array) -> Array:
    """Gini impurity: 1 - sum p^2, the chance that two rows drawn at random differ in label.

    >>> float(gini(np.array([0.25, 0.75])))
    0.375
    """
    return 1 - np.einsum("...k,...k->...", p, p)
