"""An array or a list as a `Series`, of the kind that its values suggest."""

import sys
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError, warn
from treehood.tables.cells import EXACT
from treehood.tables.column import Column
from treehood.tables.series import GAP, Series, category_series, date_series, number_series
from treehood.tables.texts import to_number
from treehood.tables.values import COMPLEX, CellTypeError, factorize, plain
from treehood.text import quote

FEW = 10
"""Up to this many distinct numbers may well be codes, such as a car's doors."""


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
        array, kind = array / np.timedelta64(1, "s"), "f"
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
        levels = [plain(level) for level in levels]
    except TypeError:
        raise _cell_type_error(name, objects) from None
    return from_levels(name, levels, codes)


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


def are_strays(fits: Array, counts: Array) -> bool:
    """Whether the cells that are not numbers (or dates) look like slips in a column of them.

    Both arrays run over the distinct values. 2, 3, 4, "5more", each of them common, are categories.
    """
    fitting, odd = counts[fits].sum(), counts[~fits].sum()
    if not (fitting and odd):
        return False
    if fits.sum() > FEW:
        return bool((~fits).sum() <= 3 or odd <= 0.1 * fitting)
    return bool(odd < fitting and odd <= max(1, 0.02 * fitting))


def check_inferred(series: Series) -> None:
    """Speak up where numbers became categories by accident."""
    name, categories = series.column.name, series.column.categories
    if series.declared or not series.column.is_category:
        return
    if len(categories) <= FEW and all(isinstance(category, str) for category in categories):
        return
    is_text = np.array([isinstance(category, str) for category in categories], bool)
    counts = np.bincount(series.data + 1, minlength=len(categories) + 1)[1:]
    fits = np.array([to_number(str(value).strip()) is not None for value in categories], bool)
    strays = are_strays(fits, counts)
    if not (strays or (fits.all() and is_text.any())):
        return
    code = int((~fits if strays else is_text).argmax())
    found = (
        f"Column {quote(name)} holds numbers, but also the text {quote(categories[code])} in row "
        f"{(series.data == code).argmax()}"
    )
    remedy = "Convert it to numbers, with NaN for a gap, or name it in categorical=."
    if not is_text.all():
        raise DataError(f"{found}. {remedy}")
    if not strays:
        found = f"Column {quote(name)} holds numbers as text, such as {quote(categories[0])}"
    warn(f"{found}, so it is read as categories. {remedy}")
