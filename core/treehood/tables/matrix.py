"""The matrix of floats that a model sees."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from treehood.arrays import Array, Floats
from treehood.tables.series import infinity_error
from treehood.tables.sparse import is_sparse, make_dense
from treehood.tables.values import EXACT

_BLOCK = 1 << 17
"""Cells handled at once: few enough to stay in the cache."""


def plain_matrix(X: Any) -> Array | None:
    """X as C-ordered float64, copied only if need be; None unless it is a plain numeric matrix."""
    if is_sparse(X):
        X = make_dense(X)
    if not isinstance(X, np.ndarray) or X.ndim != 2 or not X.size or hasattr(X, "mask"):
        return None
    kind = X.dtype.kind
    size = X.dtype.itemsize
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
