"""Names and values, written so that SQLite, DuckDB and PostgreSQL all read them alike."""

import re
from collections.abc import Iterable

from treehood import Column, DataError
from treehood.text import printable
from treehood_exporters.code.answers import LEAF, PREDICTION

_TABLE_PART = r'"(?:[^"]|"")+"|[^."]+'


def write_name(name: str) -> str:
    return _quote(name, '"')


def write_title(name: str) -> str:
    """The name of a column of the result."""
    return name if name in (PREDICTION, LEAF) else write_name(name)


def write_table(name: str) -> str:
    """Dots set a schema apart, except inside double quotes.

    >>> print(write_table("sales.orders"), write_table('"v1.2"'))
    "sales"."orders" "v1.2"
    """
    parts = re.findall(_TABLE_PART, name)
    if ".".join(parts) != name:
        return write_name(name)
    bare = (part[1:-1].replace('""', '"') if part[0] == '"' else part for part in parts)
    return ".".join(map(write_name, bare))


def write_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Without an exponent it is a decimal, which need not convert to the same float. SQLite's
        # reader can be off by one in the last place, which an 18th digit prevents.
        text = repr(value) if float(f"{value:.15g}") == value else f"{value:.18g}"
        return text if "e" in text else f"{text.removesuffix('.0')}e0"
    return str(value) if is_bigint(value) else _quote(str(value), "'")


def write_double(number: float) -> str:
    """With the cast, SQLite compares a text column to it as numbers.

    >>> write_double(2.45)
    'CAST(2.45 AS DOUBLE PRECISION)'
    """
    text = write_value(number)
    if len(text) <= 15:  # so short a decimal converts exactly
        text = text.removesuffix("e0")
    return f"CAST({text} AS DOUBLE PRECISION)"


def write_comments(lines: Iterable[str]) -> list[str]:
    """A name in a comment must not be able to end the line."""
    return [f"-- {printable(line)}" for line in lines]


def is_bigint(value: object) -> bool:
    return isinstance(value, int) and -(2**63) <= value < 2**63


def refuse_clashes(columns: list[Column]) -> None:
    seen: dict[bytes, str] = {}
    for column in columns:
        other = seen.setdefault(column.name.encode(errors="replace").lower(), column.name)
        if other != column.name:
            raise DataError(
                f"SQL takes the columns {other!r} and {column.name!r} for one, since it ignores "
                "case. Rename one and fit again."
            )


def _quote(text: str, mark: str) -> str:
    if "\0" in text:
        raise DataError(f"SQL cannot hold the NUL character in {text!r}. Remove it and fit again.")
    return mark + text.replace(mark, mark * 2) + mark
