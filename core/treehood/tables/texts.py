"""What a cell's text stands for: itself without padding, a number, or a known category."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from treehood.tables.cells import show_value

_INVISIBLE = str.maketrans("\u00a0\u2009\u202f", "   ", "\u200b\ufeff")
_INTEGER = re.compile(r"[+-]?[0-9]{1,300}")
_NUMBER = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.I)
_TRUTH = {"true": True, "false": False}
_UNSEEN = -1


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


class Respelling:
    """Finds a category that is written another way, given the `codes` of a column's own."""

    def __init__(self, codes: Mapping[Any, int]) -> None:
        self._codes = codes
        self._by_meaning: dict[Any, int] = {}
        for category, code in codes.items():
            if isinstance(category, str):
                text = tidy(category)
                for key in {text, _find_meaning(text)} - {None}:
                    if key not in self._by_meaning or category == show_value(key):
                        self._by_meaning[key] = code

    def find(self, value: Any) -> int:
        """Its code, or -1."""
        if not isinstance(value, str):
            return self._by_meaning.get(value, _UNSEEN)
        text = tidy(value)
        meaning = _find_meaning(text)
        if text in self._by_meaning:
            return self._by_meaning[text]
        if meaning in self._codes:
            return self._codes[meaning]
        # Two texts are two categories ("1.1", "1.10"), but each program spells TRUE its own way.
        return self._by_meaning.get(meaning, _UNSEEN) if isinstance(meaning, bool) else _UNSEEN


def _find_meaning(text: str) -> int | float | None:
    return _TRUTH.get(text.lower(), to_number(text))
