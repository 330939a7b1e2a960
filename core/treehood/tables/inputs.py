"""Whatever a user passes as X, taken apart into columns."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from os import PathLike
from typing import Any

import attrs
import numpy as np

from treehood import features
from treehood.errors import DataError, warn
from treehood.tables.series import Series
from treehood.tables.vectors import from_array, from_objects, with_gaps
from treehood.text import listing, plural, quote


@attrs.frozen
class Unpacked:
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
    if hasattr(type(X), "toarray"):
        raise DataError("X is a sparse matrix, which is not supported. Pass X.toarray().")
    if isinstance(X, Mapping):
        warn_of_row_order({f"column {quote(name)}": column for name, column in X.items()})
        return _from_columns(list(X), list(X.values()))
    if isinstance(X, str | bytes | PathLike):
        raise DataError(f"X is {quote(X)}, not a table. To read a file, use treehood.read_table.")
    X = computed(X)
    may_be_frame = is_foreign(X) or hasattr(X, "columns") or hasattr(X, "column_names")
    if may_be_frame and (found := features.frames.frame_columns(X)):
        return _from_columns(*found)
    if isinstance(X, Iterable) and not hasattr(X, "__array__"):
        return _from_rows(list(X))
    array = X if is_masked(X) else np.asarray(X)
    if array.dtype.names and array.ndim == 1:
        return _from_columns(array.dtype.names, [array[name] for name in array.dtype.names])
    _refuse_other_shapes(array.shape)
    if array.dtype == bool:
        array = array.astype(np.uint8)
    return Unpacked(bare_names(array.shape[1]), list(array.T), len(array), named=False)


def as_series(name: str, values: Any) -> Series:
    """Type a list, an array or a frame's column."""
    if isinstance(values, Series):
        return values
    if isinstance(values, list | tuple):
        return from_objects(name, values)
    if not isinstance(values, np.ndarray) and is_foreign(values):
        return features.frames.from_frame_column(name, values)
    if masked := is_masked(values):
        gaps = np.ma.getmaskarray(values)
    array = np.asarray(values)
    if array.ndim != 1:
        raise DataError(f"Column {quote(name)} has shape {array.shape}; expected one value a row.")
    return with_gaps(from_array(name, array[~gaps]), gaps) if masked else from_array(name, array)


def is_foreign(data: object) -> bool:
    """Whether this belongs to a data frame library."""
    homes = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return not homes.isdisjoint(("pandas", "polars", "pyarrow", "narwhals", "modin", "cudf"))


def is_masked(data: object) -> bool:
    return "numpy.ma" in sys.modules and isinstance(data, np.ma.MaskedArray)


def is_lazy(data: object) -> bool:
    """Whether this is one of Dask's collections."""
    return hasattr(type(data), "__dask_graph__")


def computed(data: Any) -> Any:
    """A Dask frame or series as the pandas one that it stands for; anything else as it is."""
    return data.compute() if is_lazy(data) else data


def warn_of_row_order(given: Mapping[str, Any]) -> None:
    """Rows are paired by position. Warn where pandas would pair them otherwise, by their index."""
    indexes: dict[str, Any] = {name: getattr(data, "index", None) for name, data in given.items()}
    indexed = [(name, index) for name, index in indexes.items() if hasattr(index, "equals")]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if not first.equals(index) and len(first) == len(index) and set(first) == set(index):
            warn(
                f"The index of {name} has the same labels as that of {first_name}, in another "
                "order. Rows are paired by position. To pair them by label, reorder one with "
                ".loc[other.index]; if the order is right, use .to_numpy()."
            )
            return


def bare_names(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def _from_columns(labels: Sequence[Any], columns: Sequence[Any]) -> Unpacked:
    # A frame made from an array has the labels 0, 1, 2 and is no more named than the array.
    named = list(labels) != list(range(len(labels)))
    names = [str(label) for label in labels] if named else bare_names(len(labels))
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
    return Unpacked(
        names, columns, len(columns[0]) if columns else 0, named, () if named else labels
    )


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
    columns = list(zip(*rows, strict=True))
    return Unpacked(bare_names(len(columns)), columns, len(rows), named=False)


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
