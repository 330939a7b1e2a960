"""An array or a list as a `Series`, of the kind that its values suggest."""

import sys
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError
from treehood.tables.column import Column
from treehood.tables.series import GAP, Series, category_series, date_series, number_series
from treehood.tables.values import COMPLEX, EXACT, CellTypeError, factorize, plain
from treehood.text import quote

_DURATIONS = (timedelta, np.timedelta64)


def is_foreign(data: object) -> bool:
    """Whether this belongs to a data frame library."""
    homes = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return not homes.isdisjoint(("pandas", "polars", "pyarrow", "narwhals", "modin", "cudf"))


def is_masked(data: object) -> bool:
    return "numpy.ma" in sys.modules and isinstance(data, np.ma.MaskedArray)


def with_gaps(series: Series, gaps: Array) -> Series:
    """Spread the values over the rows that are not gaps."""
    if not gaps.any():
        return series
    present = series.data
    if series.is_coded:
        data = np.full(len(gaps), GAP)
    elif present.dtype.kind in "iu":
        large = (present > EXACT) | (present < -EXACT)
        data = np.full(len(gaps), np.nan, object if large.any() else float)
    else:
        data = np.full(len(gaps), "NaT" if present.dtype.kind == "M" else np.nan, present.dtype)
    data[~gaps] = present
    return attrs.evolve(series, data=data)


def from_array(name: str, array: Array) -> Series:
    """Type a 1-D array."""
    kind = array.dtype.kind
    if kind == "c":
        raise DataError(f"Column {quote(name)}: {COMPLEX}")
    if kind == "m":
        return Series(Column(name, "number", duration=True), array / np.timedelta64(1, "s"))
    if kind in "iuf":
        return Series(Column(name, "number"), array)
    if kind == "M":
        return Series(Column(name, "date"), array)
    if kind == "b":
        return category_series(name, [False, True], array.astype(np.int64)).take(slice(None))
    return from_objects(name, array.tolist())


def from_objects(name: str, objects: Sequence[Any]) -> Series:
    """Type a list of values."""
    first = type(objects[0]) if len(objects) else None
    if first in (float, np.float64, np.datetime64) and set(map(type, objects)) == {first}:
        return from_array(name, np.array(objects))
    try:
        levels, codes = factorize(objects)
        values = [plain(level) for level in levels]
    except TypeError:
        raise _cell_type_error(name, objects) from None
    series = from_levels(name, values, codes)
    has_durations = any(issubclass(kind, _DURATIONS) for kind in set(map(type, levels)))
    if has_durations and series.column.kind == "number":
        return attrs.evolve(series, column=attrs.evolve(series.column, duration=True))
    return series


def from_levels(name: str, levels: Sequence[Any], codes: Array) -> Series:
    """Type a column given as its distinct plain values and each row's code."""
    types = set(map(type, levels)) - {type(None)}
    if types != {bool} and types <= {bool, int, float}:
        return number_series(name, levels, codes)
    if all(issubclass(kind, datetime) for kind in types):
        return date_series(name, levels, codes)
    return category_series(name, levels, codes)


def _cell_type_error(name: str, objects: Sequence[Any]) -> CellTypeError:
    def is_single(cell: Any) -> bool:
        try:
            hash(cell)
            plain(cell)
        except TypeError:
            return False
        return True

    row = next(row for row, cell in enumerate(objects) if not is_single(cell))
    return CellTypeError(
        f"Column {quote(name)} holds a {type(objects[row]).__name__} in row {row}. Each cell of "
        "the argument must be a string, a number, a date or missing."
    )
