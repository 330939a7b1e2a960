"""Whatever a user passes as X, taken apart into columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from os import PathLike
from typing import Any

import numpy as np

from treehood.errors import DataError
from treehood.tables.vectors import is_foreign, is_masked
from treehood.text import listing, plural, quote

Parts = tuple[Sequence[str] | None, Sequence[Any], int, Sequence[int]]
"""The names (None if there are none), the columns, the number of rows, and a frame's own labels if
those are just 0, 1, 2."""


def take_apart(X: Any) -> Parts:
    """The columns of anything that `as_table` takes, but a `Table`."""
    if hasattr(type(X), "toarray"):
        raise DataError("X is a sparse matrix, which is not supported. Pass X.toarray().")
    if isinstance(X, Mapping):
        return _from_columns(list(X), list(X.values()))
    if isinstance(X, str | bytes | PathLike):
        raise DataError(f"X is {quote(X)}, not a table. To read a file, use treehood.read_table.")
    X = _compute(X)
    if is_foreign(X) or hasattr(X, "columns") or hasattr(X, "column_names"):
        from treehood.tables.frames import frame_columns

        if found := frame_columns(X):
            return _from_columns(*found)
    if isinstance(X, Iterable) and not hasattr(X, "__array__"):
        return _from_rows(list(X))
    array = X if is_masked(X) else np.asarray(X)
    if array.dtype.names and array.ndim == 1:
        return _from_columns(array.dtype.names, [array[name] for name in array.dtype.names])
    _refuse_other_shapes(array.shape)
    if array.dtype == bool:
        array = array.astype(np.uint8)
    return None, list(array.T), len(array), ()


def _compute(data: Any) -> Any:
    """A Dask frame or series as the pandas one that it stands for; anything else as it is."""
    return data.compute() if hasattr(type(data), "__dask_graph__") else data


def find_shape(values: Any) -> tuple[Any, tuple[int, ...]]:
    """Something that `as_series` or `unpack` takes, and its shape. No cell changes its type."""
    values = _compute(values)
    if isinstance(values, np.ndarray):
        return values, values.shape
    if hasattr(values, "shape") or is_foreign(values):
        return values, tuple(values.shape) if hasattr(values, "shape") else (len(values),)
    if hasattr(values, "__array__"):
        array = np.asarray(values)
    else:
        is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
        array = np.array(list(values) if is_many else values, object)
    return array, array.shape


def _from_columns(labels: Sequence[Any], columns: Sequence[Any]) -> Parts:
    # A frame made from an array has the labels 0, 1, 2 and is no more named than the array.
    named = list(labels) != list(range(len(labels)))
    names = [str(label) if named else f"x{place}" for place, label in enumerate(labels)]
    refuse_repeats(names, "X")
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, str | bytes) or not isinstance(column, Sized):
            raise DataError(
                f"Column {quote(name)} is the single value {quote(column)}. For one row, pass a "
                "list that holds the dict."
            )
        if len(column) != len(columns[0]):
            raise DataError(
                f"Column {quote(name)} has {plural(len(column), 'row')}, but {quote(names[0])} has "
                f"{len(columns[0]):,}. Columns must be equally long."
            )
    n_rows = len(columns[0]) if columns else 0
    return (names, columns, n_rows, ()) if named else (None, columns, n_rows, labels)


def _from_rows(rows: list[Any]) -> Parts:
    if rows and all(hasattr(row, "_asdict") for row in rows):  # named tuples
        rows = [row._asdict() for row in rows]
    elif rows and all(hasattr(row, "keys") and not isinstance(row, Mapping) for row in rows):
        rows = [{key: row[key] for key in row.keys()} for row in rows]  # noqa: SIM118
    if rows and all(isinstance(row, Mapping) for row in rows):
        labels = list(dict.fromkeys(label for row in rows for label in row))
        return _from_columns(labels, [[row.get(label) for row in rows] for label in labels])
    for kind in set(map(type, rows)) or {int}:
        if issubclass(kind, str | bytes) or not issubclass(kind, Sized):
            _refuse_other_shapes((len(rows),))
    if len(set(map(len, rows))) > 1:
        row = next(row for row, cells in enumerate(rows) if len(cells) != len(rows[0]))
        raise DataError(
            f"Row {row} of X has {plural(len(rows[row]), 'cell')}, but row 0 has {len(rows[0])}. "
            "Rows must be equally long; write None for a missing value."
        )
    columns = list(zip(*rows, strict=True))
    return None, columns, len(rows), ()


def _refuse_other_shapes(shape: tuple[int, ...]) -> None:
    if len(shape) == 1:
        raise DataError(
            f"X must have rows and columns, but has shape {shape}. Reshape your data: [X] or "
            "X.reshape(1, -1) is one row, X.reshape(-1, 1) is one column."
        )
    if len(shape) != 2:
        raise DataError(
            f"X must be a table of rows and columns, but has shape {shape}. Pass a 2-D array, a "
            "list of rows, a dict of columns or a data frame."
        )


def refuse_repeats(names: Sequence[str], where: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"{where} has more than one column named {listing(repeated)}. Rename them.")
