"""Whatever a user passes as X, taken apart into columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from treehood.errors import DataError, suggest
from treehood.tables.column import Column
from treehood.tables.matching import check_row_order
from treehood.tables.series import Series
from treehood.tables.sparse import is_sparse, make_dense
from treehood.tables.vectors import from_array, from_objects, is_foreign, is_masked, with_gaps
from treehood.text import listing, plural, quote

TableLike = object
"""An array, a sparse matrix, a list of rows, a dict of columns, a data frame or a `Table`."""

Names = str | int | Iterable[str | int]
"""Columns, by name or position."""


class Unpacked(NamedTuple):
    """Columns that are not yet typed, so that those a model ignores never are."""

    names: Sequence[str]
    columns: Sequence[Any]
    n_rows: int
    named: bool
    labels: Sequence[int | None] = ()
    """A frame's own labels, if those are 0, 1, 2 and so the names are made up."""


def unpack(X: Any) -> Unpacked:
    """The names and columns of anything that `as_table` takes."""
    if hasattr(X, "_unpacked"):  # a `Table`
        own: Unpacked = X._unpacked()
        return own
    if is_sparse(X):
        X = make_dense(X)
    if isinstance(X, Mapping):
        check_row_order(X, "column")
        return _from_columns(list(X), list(X.values()))
    if isinstance(X, str | bytes | PathLike):
        raise DataError(f"X is {quote(X)}, not a table. To read a file, use treehood.read_table.")
    X = _compute(X)
    if is_foreign(X) or hasattr(X, "columns") or hasattr(X, "column_names"):
        from treehood.tables.frames import frame_columns

        found = frame_columns(X)
        if found:
            return _from_columns(*found)
    if isinstance(X, Iterable) and not hasattr(X, "__array__"):
        return _from_rows(list(X))
    array = X if is_masked(X) else np.asarray(X)
    if array.dtype.names and array.ndim == 1:
        return _from_columns(array.dtype.names, [array[name] for name in array.dtype.names])
    _refuse_other_shapes(array.shape)
    if array.dtype == bool:
        array = array.astype(np.uint8)
    return _without_names(list(array.T), len(array))


def as_series(name: str, values: Any) -> Series:
    """A list, an array or a frame's column, of the kind that its values have. Text stays text."""
    if isinstance(values, Series):
        return values
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iuf":
        return Series(Column(name, "number"), values)
    if isinstance(values, list | tuple):
        return from_objects(name, values)
    if not isinstance(values, np.ndarray) and is_foreign(values):
        from treehood.tables.frames import from_frame_column

        return from_frame_column(name, values)
    array = np.asarray(values)
    if array.ndim != 1:
        raise DataError(f"Column {quote(name)} has shape {array.shape}; expected one value a row.")
    if is_masked(values):
        gaps = np.ma.getmaskarray(values)
        return with_gaps(from_array(name, array[~gaps]), gaps)
    return from_array(name, array)


def positions(wanted: Names | None, names: Sequence[str], purpose: str = "") -> list[int]:
    """Where the columns given by name or position are.

    Parameters
    ----------
    wanted : str, int, a list of them, or None
        The columns to find.
    names : list of str
        All the table's columns.
    purpose : str, optional
        What they are wanted for, which a refusal says.
    """
    if wanted is None:
        return []
    place = {name: position for position, name in enumerate(names)}
    found = []
    for one in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
        if isinstance(one, str) and one in place:
            found.append(place[one])
        elif np.issubdtype(type(one), np.integer) and -len(names) <= int(one) < len(names):
            found.append(int(one) % len(names))
        else:
            known = suggest(str(one), names)
            raise DataError(f"There is no column {quote(one)}{purpose}. {known}")
    return found


def is_lazy(data: object) -> bool:
    """Whether this is one of Dask's collections."""
    return hasattr(type(data), "__dask_graph__")


def bare_names(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def _without_names(columns: Sequence[Any], n_rows: int, labels: Sequence[int] = ()) -> Unpacked:
    return Unpacked(bare_names(len(columns)), columns, n_rows, False, labels)


def _compute(data: Any) -> Any:
    """A Dask frame or series as the pandas one that it stands for; anything else as it is."""
    return data.compute() if is_lazy(data) else data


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


def _from_columns(labels: Sequence[Any], columns: Sequence[Any]) -> Unpacked:
    # A frame made from an array has the labels 0, 1, 2 and is no more named than the array.
    named = list(labels) != list(range(len(labels)))
    names = list(map(str, labels)) if named else bare_names(len(labels))
    _refuse_repeats(names)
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
    if named:
        return Unpacked(names, columns, n_rows, True)
    return _without_names(columns, n_rows, labels)


def _from_rows(rows: list[Any]) -> Unpacked:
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
    return _without_names(list(zip(*rows, strict=True)), len(rows))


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


def _refuse_repeats(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"X has more than one column named {listing(repeated)}. Rename them.")
