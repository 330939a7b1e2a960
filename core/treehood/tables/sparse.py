"""SciPy's sparse matrices, which are made dense: whole to learn from, and in blocks to answer."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError

ANSWERING_METHODS = ("predict", "predict_proba", "apply", "score_samples", "kneighbors")
"""A model's methods that give an answer for each row."""

CELLS_IN_BLOCK = 1 << 23

MOST_DENSE_CELLS = 1 << 27
"""The largest sparse matrix that is made dense at once. As floats it takes 1 GiB."""


def is_sparse(X: object) -> bool:
    """Whether this is one of SciPy's sparse matrices or arrays."""
    return hasattr(type(X), "toarray") and hasattr(X, "nnz")


def make_dense(X: Any) -> Array:
    """A sparse matrix as an array. What it leaves out is 0, and not a gap."""
    if X.ndim == 2 and X.shape[0] * X.shape[1] > MOST_DENSE_CELLS:
        raise DataError(
            f"X is a sparse matrix of {X.shape[0]:,} rows and {X.shape[1]:,} columns. treehood "
            f"makes it dense, and does so only up to {MOST_DENSE_CELLS:,} cells (1 GiB). Pass "
            "categories as they are, without one-hot encoding; or keep fewer columns, with a "
            "vectorizer's max_features or with TruncatedSVD; or, memory allowing, pass X.toarray()."
        )
    dense: Array = X.toarray()
    return dense


def answer_sparse_in_blocks(method: Callable[..., Any]) -> Callable[..., Any]:
    """A model's method, which then takes a sparse matrix of any number of rows."""

    @wraps(method)
    def answer(self: object, *args: Any, **kwargs: Any) -> Any:
        if not args or not is_sparse(args[0]) or args[0].ndim != 2:
            return method(self, *args, **kwargs)
        X = args[0].tocsr()
        step = max(1, CELLS_IN_BLOCK // max(1, X.shape[1]))
        blocks = (X[start : start + step].toarray() for start in range(0, X.shape[0] or 1, step))
        answers = [method(self, block, *args[1:], **kwargs) for block in blocks]
        if isinstance(answers[0], tuple | list) and isinstance(answers[0][0], np.ndarray):
            return type(answers[0])(map(np.concatenate, zip(*answers, strict=True)))
        return np.concatenate(answers)

    return answer
