"""Single values: what they are, what their text means, how they sort and how they print."""

import math
import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from numbers import Complex, Real
from typing import Any

import numpy as np

from treehood.arrays import Ints
from treehood.errors import DataError
from treehood.text import listing

Value = str | int | float | bool

EXACT = 2**53
"""Up to here a 64-bit float holds every integer."""

COMPLEX = "Complex data not supported: give the real and imaginary parts a column each."

_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")
_INVISIBLE = str.maketrans("\u00a0\u2009\u202f", "   ", "\u200b\ufeff")
_INTEGER = re.compile(r"[+-]?[0-9]{1,300}")
_NUMBER = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.I)
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ].*)?")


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


def factorize(cells: Sequence[Any]) -> tuple[list[Any], Ints]:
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


def tidy(text: str) -> str:
    """Text without padding, and with one spelling of each accent and space."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    return text.strip().strip("\0")


def to_number(text: str) -> int | float | None:
    """The number that a text spells, if any. An integer stays exact.

    >>> to_number("12"), to_number("1e3"), to_number("1_000")
    (12, 1000.0, None)
    """
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _NUMBER.fullmatch(text) else None


def likeness(text: str) -> str:
    """What texts share that differ only by case, spaces, typography or a full stop.

    >>> likeness("New York.") == likeness("newyork")
    True
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return "".join(text.casefold().split()).rstrip(".")


def lookalikes(values: Iterable[Value]) -> str:
    """The first few groups of texts with one `likeness`, for a message; empty if there are none."""
    alike: dict[str, list[str]] = {}
    for value in values:
        if isinstance(value, str):
            alike.setdefault(likeness(value), []).append(value)
    return "; ".join([listing(group) for group in alike.values() if len(group) > 1][:5])


def show_number(number: float) -> str:
    """The shortest text that reads back as this number.

    >>> show_number(3.0), show_number(0.1 + 0.2)
    ('3', '0.30000000000000004')
    """
    return repr(float(number) + 0.0).removesuffix(".0")


def show_date(seconds: float) -> str:
    """Seconds since 1970 as a date, with as much of the time as is not zero.

    >>> show_date(0), show_date(43200), show_date(-0.25)
    ('1970-01-01', '1970-01-01 12:00', '1969-12-31 23:59:59.75')
    """
    shortest = Decimal(repr(float(seconds)))
    whole = math.floor(shortest)
    text = str(np.datetime64(whole, "s")).replace("T", " ")
    if whole != shortest:
        return text + f"{shortest - whole:f}"[1:]
    return text.removesuffix(":00").removesuffix(" 00:00")


def show_time_of_day(seconds: float) -> str:
    """Seconds since midnight as a time, with its seconds unless they are zero.

    >>> show_time_of_day(23400), show_time_of_day(1.5)
    ('06:30', '00:00:01.5')
    """
    minutes, rest = divmod(seconds, 60)
    hours, minutes = divmod(int(minutes), 60)
    text = f"{hours:02}:{minutes:02}:{rest:09.6f}".rstrip("0").removesuffix(".")
    return text.removesuffix(":00")


def show_value(value: Any) -> str:
    """A plain value as text; a gap is empty."""
    if isinstance(value, datetime):
        return show_date(value.replace(tzinfo=UTC).timestamp())
    if isinstance(value, float):
        return show_number(value)
    return "" if value is None else str(value)


def as_category(value: Any) -> Any:
    """A plain value as a category: 3.0 is 3, and a date is its text."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= EXACT:
        return int(value)
    return show_value(value) if isinstance(value, datetime) else value


def in_order(values: Iterable[Value]) -> list[Value]:
    """Numbers by size, then text."""
    values = list(values)
    text = sorted(value for value in values if isinstance(value, str))
    return [*sorted(value for value in values if not isinstance(value, str)), *text]


def argument(values: Iterable[str]) -> str:
    """Values as one word to paste into a shell, with nothing that a terminal would obey."""
    word = ",".join(values)
    return shlex.quote(word if word.isprintable() else repr(word)[1:-1])


def flag(name: str, value: object = "") -> str:
    """An option of reading, as both kinds of user write it.

    >>> flag("header_rows", 2)
    '--header-rows 2 (header_rows= in Python)'
    """
    typed = f"--{name.replace('_', '-')} {value}".strip()
    return f"{typed} ({name}= in Python)"
