"""Plain text and Markdown in which a user's words stay words."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from treehood.text import amount, printable

WIDTH = 100

_MARKUP = re.compile(r"[\\`*\[\]|~$&]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])")


def printable_lines(value: object) -> str:
    """As `printable`, but line ends stay."""
    return "\n".join(map(printable, str(value).split("\n")))


def markdown(value: object) -> str:
    r"""Text that Markdown shows as it is.

    >>> print(markdown("<b>*a* | max_depth <= 3"))
    \<b>\*a\* \| max_depth <= 3
    """
    return _MARKUP.sub(r"\\\g<0>", printable(value))


def clipped(text: object, most: int = 32) -> str:
    """A name that fits in a picture or a column."""
    shown = printable(text)
    return shown if len(shown) <= most else f"{shown[: most - 1]}…"


def answer(prediction: Any, is_label: bool) -> str:
    """A label as it is, or a number to six digits."""
    return str(prediction) if is_label else amount(prediction)


def setting(value: Any) -> str:
    """A setting's value, for a reader.

    >>> setting(("parent", "first")), setting(["treehood/first"]), setting(()), setting(2 / 3)
    ('[parent, first]', 'first', 'none', '0.666667')
    """
    if isinstance(value, list | tuple):
        items = [setting(item) for item in value] or ["none"]
        return items[0] if len(items) == 1 else f"[{', '.join(items)}]"
    if isinstance(value, float):
        return amount(value)
    name = getattr(value, "spec", None) or getattr(value, "__name__", value)
    return "none" if value is None else printable(name).removeprefix("treehood/")


def wrapped(text: object, margin: str = "") -> str:
    """A paragraph in lines of `WIDTH`. `margin` starts the first, and the others align with it."""
    filler = textwrap.TextWrapper(
        WIDTH, margin, " " * len(margin), break_long_words=False, break_on_hyphens=False
    )
    return filler.fill(printable(text))


def facts(pairs: Sequence[tuple[str, object]]) -> str:
    """Names and what is said of each, aligned.

    >>> print(facts([("Task", "regression"), ("Target", "price")]))
    Task    regression
    Target  price
    """
    width = max((len(name) for name, _ in pairs), default=0) + 2
    return "\n".join(wrapped(text, name.ljust(width)) for name, text in pairs)


def table(header: Sequence[object], rows: Iterable[Sequence[object]], align: str = "") -> str:
    """Padded columns. `align` has "<" or ">" for each; by default all but the first go right.

    >>> print(table(["name", "error"], [["gini", "4.0%"], ["random", "12.7%"]]))
    name    error
    gini     4.0%
    random  12.7%
    """
    cells = [list(map(printable, row)) for row in [header, *rows] if row]
    return "\n".join("  ".join(row).rstrip() for row in _padded(cells, align))


def markdown_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], align: str = ""
) -> str:
    """As `table`, in Markdown."""
    head, *body = _padded([list(map(markdown, row)) for row in [header, *rows]], align)
    rule = [
        "-" * max(2, _width(cell) - 1) + (":" if side == ">" else "-")
        for cell, side in zip(head, sides(align, len(head)), strict=True)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])


def sides(align: str, n_columns: int) -> str:
    """`align`, filled out to a sign for each column."""
    return (align or "<").ljust(n_columns, ">")[:n_columns]


def _padded(cells: list[list[str]], align: str) -> list[list[str]]:
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    chosen = sides(align, len(widths))

    def pad(cell: str, width: int, side: str) -> str:
        space = " " * (width - _width(cell))
        return space + cell if side == ">" else cell + space

    return [list(map(pad, row, widths, chosen)) for row in cells]


def _width(text: str) -> int:
    """The cells that a terminal gives it."""
    if text.isascii():
        return len(text)
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)
