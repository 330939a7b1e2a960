"""Single values: what they are, how they sort and how they print."""

import math
import shlex
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from treehood.text import listing

Value = str | int | float | bool

EXACT = 2**53
"""Up to here a 64-bit float holds every integer."""


_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")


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
