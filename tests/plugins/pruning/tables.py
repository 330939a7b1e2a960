"""Tables that the pruners' tests share."""

import numpy as np

import treehood
from tests.reference import pruning as reference

EIGHT = [[x] for x in range(1, 9)], list("aaaabbba")
"""Cut at 4.5, and then at 7.5 for the last row's sake."""


def noisy(rng, n_rows, task="classification", gaps=0.1):
    """Two numeric and two categorical columns, and a target that partly follows them."""
    codes = rng.integers([6, 3, 4, 2], size=(n_rows, 4))
    y = (codes[:, 0] > 2) + (codes[:, 2] == 1) * 1
    y = np.where(rng.random(n_rows) < 0.35, rng.integers(3, size=n_rows), y)
    cells = np.where([0, 0, 1, 1], np.array(list("pqrstu"), object)[codes], codes.astype(object))
    cells[1:][rng.random((n_rows - 1, 4)) < gaps] = None
    X = dict(zip("abcd", cells.T.tolist(), strict=True))
    return X, (y + rng.integers(2, size=n_rows) / 2 if task == "regression" else y)


def rows(X, y, weights=None):
    """As the reference pruners take them."""
    values = [dict(zip(X, cells, strict=True)) for cells in zip(*X.values(), strict=True)]
    return list(
        zip(values, y.tolist(), np.ones(len(y)) if weights is None else weights, strict=True)
    )


def copy_of(model):
    return reference.copy_of(model.tree_.node(0))


def outline(model):
    return reference.outline(copy_of(model))


def tree(task="classification", **settings):
    return treehood.learner("tree", task, **settings)
