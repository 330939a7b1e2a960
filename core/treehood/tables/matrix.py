"""The matrix of floats that a model sees."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from treehood.arrays import Array, Floats
from treehood.errors import DataError
from treehood.tables.cells import EXACT
from treehood.tables.series import infinity_error

_BLOCK = 1 << 17
"""Cells handled at once: few enough to stay in the cache."""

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


def plain_matrix(X: Any) -> Array | None:
    """X as C-ordered float64, copied only if need be; None unless it is a plain numeric matrix."""
    if is_sparse(X):
        X = make_dense(X)
    if not isinstance(X, np.ndarray) or X.ndim != 2 or not X.size or hasattr(X, "mask"):
        return None
    kind, size = X.dtype.kind, X.dtype.itemsize
    if kind not in "biuf" or size > 8:
        return None
    if kind in "iu" and size == 8 and max(int(X.max()), -int(X.min())) > EXACT:
        return None
    return np.ascontiguousarray(X, np.float64)


def check_finite(matrix: Floats, names: Sequence[str]) -> Floats:
    flat = matrix.reshape(-1)
    for start in range(0, len(flat), _BLOCK):
        infinite = np.isinf(flat[start : start + _BLOCK])
        if infinite.any():
            row, column = divmod(start + int(infinite.argmax()), len(names))
            raise infinity_error(names[column], row)
    return matrix


def stack(columns: Iterable[Floats], n_rows: int, width: int) -> Floats:
    """The columns side by side, copied a block of rows at a time."""
    matrix = np.empty((n_rows, width))
    columns = list(columns)
    step = max(1024, _BLOCK // 4 // max(width, 1))
    for start in range(0, n_rows, step):
        block = matrix[start : start + step]
        for place, column in enumerate(columns):
            block[:, place] = column[start : start + step]
    return matrix
