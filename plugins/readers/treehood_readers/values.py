"""Single cells as plain values, and columns of such values as numbers or dates."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from numbers import Complex, Real
from typing import Any

import numpy as np

from treehood import Array, Column, DataError
from treehood.cells import EXACT, GAP, Series, narrowest
from treehood.text import quote
from treehood_readers.texts import to_number

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].*)?")


COMPLEX = "Complex data not supported: give the real and imaginary parts a column each."


class CellTypeError(DataError, TypeError):
    """A cell that is no single value, such as a list."""


def plain(cell: Any) -> Any:
    """A cell as a number, text or truth value, a naive or UTC `datetime`, or None for a gap."""
    if type(cell) is str or cell is None:
        return cell
    if isinstance(cell, np.timedelta64):
        return plain(cell / np.timedelta64(1, "s"))
    if isinstance(cell, np.datetime64):
        return cell.astype("M8[us]").item()
    if isinstance(cell, Enum):
        return cell.name
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, int | np.integer):
        return int(cell)
    if isinstance(cell, float | Real | Decimal):
        number = float(cell)
        if isinstance(cell, Decimal) and EXACT <= abs(number) < math.inf and cell == int(cell):
            return int(cell)
        return None if math.isnan(number) else number
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, datetime):
        return cell.astimezone(UTC) if cell.tzinfo else cell
    if isinstance(cell, date):
        return datetime.combine(cell, time())
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, Complex):
        raise DataError(COMPLEX)
    if isinstance(cell, str) or not isinstance(cell, Iterable):
        return str(cell)
    raise TypeError(type(cell).__name__)


def factorize(cells: Sequence[Any]) -> tuple[list[Any], Array]:
    """The distinct cells in order of appearance, and each cell's place among them."""
    place: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(place.__getitem__, cells), np.int64, len(cells))
    return list(place), codes


def to_date(text: str) -> datetime | None:
    """The moment that an ISO 8601 text spells, if any."""
    if not _DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def number_series(name: str, levels: Sequence[int | float | None], codes: Array) -> Series:
    """Numbers from plain values and each row's code."""
    numbers = [math.nan if level is None else level for level in levels]
    if GAP in codes:
        numbers.append(math.nan)
    return Series(Column(name, "number"), narrowest(numbers)[codes])


def date_series(name: str, levels: Sequence[datetime | None], codes: Array) -> Series:
    """Dates from plain values and each row's code."""
    zoned = {level.tzinfo is not None for level in levels if level}
    if len(zoned) > 1:
        raise DataError(
            f"Column {quote(name)} mixes times with and without a time zone. Give all or none one."
        )
    naive = [level and level.replace(tzinfo=None) for level in levels]
    moments = np.array([*naive, None], "M8[us]")
    finer = any(getattr(level, "nanosecond", 0) for level in levels)
    if finer and len(np.unique(moments)) < len({*naive, None}):
        raise DataError(
            f"Column {quote(name)} has times too close for a 64-bit float to tell apart. To "
            "avoid that loss of precision, round them to microseconds."
        )
    return Series(Column(name, "date", utc=True in zoned), moments[codes])


def convert(series: Series, column: Column) -> Series:
    """The values as numbers or dates, which is what `column` holds."""
    levels, codes = series.levels()
    is_date = column.kind == "date"
    parse: Callable[[str], Any] = to_date if is_date else to_number
    values = []
    for code, level in enumerate(levels):
        if isinstance(level, str):
            value = parse(level.strip())
            is_gap = level.strip().lower() in ("", "nan")
        else:
            value, is_gap = None if is_date else level, False
        if value is None and not is_gap and code in codes:
            raise DataError(
                f"Column {quote(column.name)} holds {quote(level)} in row "
                f"{(codes == code).argmax()}, where a {column.kind} is expected. Correct the "
                "cell, or make it a missing value."
            )
        values.append(value)
    return (date_series if is_date else number_series)(column.name, values, codes)


def decode_column(column: Column, values: Array) -> Series:
    """The values that a model's column of floats stands for."""
    gaps = np.isnan(values)
    if column.kind == "number":
        return Series(column, values)
    filled = np.where(gaps, GAP, values)
    if column.kind == "date":
        whole = np.floor(filled)
        micros = whole.astype(np.int64) * 10**6 + np.rint((filled - whole) * 1e6).astype(np.int64)
        return Series(column, np.where(gaps, np.datetime64("NaT", "us"), micros.astype("M8[us]")))
    return Series(column, filled.astype(np.int64), declared=True).take(slice(None))
