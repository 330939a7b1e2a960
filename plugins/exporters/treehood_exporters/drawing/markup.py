"""Writing SVG: elements, and text of a known width that stays text."""

import textwrap
import unicodedata
from html import escape

from treehood.text import printable

INK = "#1f2933"
FAINT = "#616e7c"
LINE = "#b8c2cc"
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"

_EMS = (
    dict.fromkeys(" !',./:;Iijl|ft()[]-r\\", 0.32)
    | dict.fromkeys("ABCDEGHKNOPQRSUVXYZw&", 0.74)
    | dict.fromkeys("MWm%@…", 0.96)
)


def element(tag: str, inside: str = "", **attributes: object) -> str:
    """An element around markup. An underscore in an attribute's name stands for a hyphen."""
    written = "".join(
        f' {name.replace("_", "-")}="{_value(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{written}>{inside}</{tag}>" if inside else f"<{tag}{written}/>"


def _value(value: object) -> str:
    return f"{value:.1f}".removesuffix(".0") if isinstance(value, float) else escape(str(value))


def words(text: str, x: float, y: float, size: int, **attributes: object) -> str:
    return element("text", escape(printable(text)), x=x, y=y, font_size=size, **attributes)


def tooltip(lines: list[str]) -> str:
    return element("title", "\n".join(escape(printable(line)) for line in lines))


def width_of(text: str, size: int, bold: bool = False) -> float:
    """A little more than Helvetica needs."""
    ems = (
        _EMS.get(c, 0.58) if c < "\u0250" or c in "≤≥≠…" else _foreign_width(c)
        for c in printable(text)
    )
    return sum(ems) * size * (1.12 if bold else 1)


def _foreign_width(character: str) -> float:
    return 1.15 if unicodedata.east_asian_width(character) in "WF" else 0.75


def wrapped(text: str, width: int, max_lines: int) -> list[str]:
    """Lines of about `width` characters. An ellipsis shows that some text did not fit."""
    text = printable(text)
    longest_word = max(map(len, text.replace("-", " ").split()), default=0)
    width = max(width, min(longest_word + 1, width + 8))
    lines = textwrap.wrap(text, width) or [repr(text)]
    if len(lines) > max_lines:
        lines[max_lines - 1 :] = [lines[max_lines - 1] + "…"]
    return lines
