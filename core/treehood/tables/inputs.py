"""The way in for what a user passes. Arrays of numbers need no typing; a reader types the rest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from treehood.errors import DataError
from treehood.tables.column import Column
from treehood.tables.containers import take_apart
from treehood.tables.matching import check_row_order
from treehood.tables.series import Series
from treehood.tables.vectors import from_array, from_objects, is_foreign, is_masked, with_gaps
from treehood.text import quote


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
    if isinstance(X, Mapping):
        check_row_order(X, "column")
    names, columns, n_rows, labels = take_apart(X)
    return Unpacked(names or bare_names(len(columns)), columns, n_rows, names is not None, labels)


def as_series(name: str, values: Any) -> Series:
    """Type a list, an array or a frame's column."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iuf":
        return Series(Column(name, "number"), values)
    return values if isinstance(values, Series) else type_column(name, values)


def is_lazy(data: object) -> bool:
    """Whether this is one of Dask's collections."""
    return hasattr(type(data), "__dask_graph__")


def bare_names(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def type_column(name: str, values: Any) -> Series:
    """Type a list, an array or a frame's column."""
    if isinstance(values, list | tuple):
        return from_objects(name, values)
    if not isinstance(values, np.ndarray) and is_foreign(values):
        from treehood.tables.frames import from_frame_column

        return from_frame_column(name, values)
    if masked := is_masked(values):
        gaps = np.ma.getmaskarray(values)
    array = np.asarray(values)
    if array.ndim != 1:
        raise DataError(f"Column {quote(name)} has shape {array.shape}; expected one value a row.")
    return with_gaps(from_array(name, array[~gaps]), gaps) if masked else from_array(name, array)
