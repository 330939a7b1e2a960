"""The way in for what a user passes. Arrays of numbers need no typing; a reader types the rest."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from treehood import features
from treehood.tables.column import Column
from treehood.tables.series import Series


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
        features.cautions.check_row_order(X, "column")
    names, columns, n_rows, labels = features.containers.take_apart(X)
    return Unpacked(names or bare_names(len(columns)), columns, n_rows, names is not None, labels)


def as_series(name: str, values: Any) -> Series:
    """Type a list, an array or a frame's column."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iuf":
        return Series(Column(name, "number"), values)
    return values if isinstance(values, Series) else features.vectors.type_column(name, values)


def is_lazy(data: object) -> bool:
    """Whether this is one of Dask's collections."""
    return hasattr(type(data), "__dask_graph__")


def bare_names(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]
