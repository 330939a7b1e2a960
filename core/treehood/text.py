"""Counts, numbers and lists of names, as messages and reports write them. Plugins may use these."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def printable(value: object) -> str:
    r"""One line of text. Line ends and escape codes are spelt out, so no terminal obeys them.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quote(value: object) -> str:
    """A user's value, safe and short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def one_line(value: Any) -> str:
    """An array, or any other value, on one line, cut short when it is long."""
    if isinstance(value, np.ndarray | np.generic):
        text = np.array2string(np.asarray(value), separator=", ", threshold=24, precision=6)
        return " ".join(text.split())
    return repr(value)


def listing(values: Iterable[object], most: int = 8, *, quoted: bool = True) -> str:
    """The first few values, and how many more there are.

    >>> listing("abc", most=2), listing("abc", quoted=False)
    ("'a', 'b' and 1 more", 'a, b, c')
    """
    values = list(values)
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quote if quoted else printable, values[:most])) + more


def plural(number: float, noun: str, nouns: str | None = None) -> str:
    """A count and its noun.

    >>> plural(1, "row"), plural(1200, "leaf", "leaves")
    ('1 row', '1,200 leaves')
    """
    return f"{number:,.12g} {noun if number == 1 else nouns or noun + 's'}"


def amount(number: float, digits: int = 6) -> str:
    """That many significant digits, but every digit before the point.

    >>> amount(2 / 3), amount(1234567.8), amount(62.07189, 4)
    ('0.666667', '1234568', '62.07')
    """
    return f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e16 else f"{number:.{digits}g}"


def grouped(number: str) -> str:
    """A number's text with its thousands set apart, from five digits on, so a year has none.

    >>> grouped("227525.5"), grouped("1985")
    ('227,525.5', '1985')
    """
    whole, point, fraction = number.partition(".")
    if len(whole.removeprefix("-")) < 5 or "e" in number:
        return number
    return f"{int(whole):,}{point}{fraction}"


def tally(totals: Mapping[Any, float], most: int = 8, *, zeros: bool = False) -> str:
    """The largest totals with their labels, in their own order.

    >>> tally({"a": 1, "b": 0, "c": 3, "d": 2.5}, most=2)
    'c: 3, d: 2.5, 1 more'
    """
    labels = [label for label, total in totals.items() if total or zeros]
    largest = set(sorted(labels, key=lambda label: -totals[label])[:most])
    listed = ", ".join(f"{label}: {amount(totals[label])}" for label in labels if label in largest)
    return listed + (f", {len(labels) - most} more" if len(labels) > most else "")
