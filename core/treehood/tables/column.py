"""What a model remembers of one column."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any, Literal

import attrs
import numpy as np

from treehood.tables.values import (
    Value,
    show_date,
    show_number,
    show_time_of_day,
    show_value,
    tidy,
    to_number,
)

Kind = Literal["number", "date", "ordered", "category", "identifier"]

UNSEEN = -1
"""The code of a category that a column does not have."""

USUAL_MARKERS = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null")
"""What marks a gap in any column, unless other markers are named."""

ERROR_CELLS = ("#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#SPILL!", "#CALC!")
"""What a spreadsheet writes where it has no value. These are gaps too."""

NO_FIGURE = (
    *("-", "--", "---", "–", "—", "−", ".", "..", "...", "…", ":"),
    *("na", "n.a.", "N.A.", "None", "<NA>", "NaT", "\\N"),
)
"""What marks a gap among numbers or dates. Among words, it may be a category."""

ALL_MARKERS = frozenset(["", *USUAL_MARKERS, *ERROR_CELLS, *NO_FIGURE])

_TRUTH = {"true": True, "false": False}


@attrs.frozen
class Column:
    """A column's name and kind.

    Encoded, a number is itself, a date is seconds since 1970, a category is its index in
    `categories`, and an identifier is 0. From `missing` on, the fields say how the training data
    was written, so that later data is read alike.

    Parameters
    ----------
    name : str
        What the table calls it.
    kind : {"number", "date", "ordered", "category", "identifier"}
        An identifier only named or numbered the training rows. Its values are not kept.
    categories : tuple
        The values of a category, or of an ordered one in their order.
    utc : bool
        The dates came with a time zone.
    missing : tuple of str or None
        The markers of a gap that were set.
    decimal : str or None
        The file's decimal mark.
    dates : str or None
        The `strptime` format of dates that were not ISO 8601.
    file_width : int or None
        How many columns a file without a header had.
    label : int or None
        A frame's 0, 1 or 2, for x0, x1 or x2.
    last_year : int or None
        The latest year that two digits stand for.
    clock : bool
        The numbers are times of day, in seconds since midnight.
    signs : bool
        They came with a currency or percent sign.
    from_text : bool
        The categories were typed from text. So new text may mark gaps, and may differ from them by
        case.
    spellings : tuple of str
        The other texts that stood for a category or a gap, such as one with a no-break space.
    duration : bool
        The numbers came as durations, and are their seconds.
    trimmed : bool
        A model file left out categories that no split names, so a value that is not listed need not
        be new.

    Examples
    --------
    >>> size = Column("size", "ordered", ("S", "M", "L"))
    >>> size.show(2.0), size.show_cut(1.5)
    ('L', 'M')
    """

    name: str
    kind: Kind
    categories: tuple[Value, ...] = ()
    utc: bool = attrs.field(default=False, repr=False)
    missing: tuple[str, ...] | None = attrs.field(default=None, repr=False)
    decimal: str | None = attrs.field(default=None, repr=False, eq=False, kw_only=True)
    dates: str | None = attrs.field(default=None, repr=False, eq=False, kw_only=True)
    file_width: int | None = attrs.field(default=None, repr=False, eq=False, kw_only=True)
    label: int | None = attrs.field(default=None, repr=False, eq=False, kw_only=True)
    last_year: int | None = attrs.field(default=None, repr=False, eq=False, kw_only=True)
    clock: bool = attrs.field(default=False, repr=False, eq=False, kw_only=True)
    signs: bool = attrs.field(default=False, repr=False, eq=False, kw_only=True)
    from_text: bool = attrs.field(default=False, repr=False, eq=False, kw_only=True)
    spellings: tuple[str, ...] = attrs.field(default=(), repr=False, eq=False, kw_only=True)
    duration: bool = attrs.field(default=False, repr=False, eq=False, kw_only=True)
    trimmed: bool = attrs.field(default=False, repr=False, eq=False, kw_only=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Column, **attrs.asdict(self, recurse=False)), ()

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Opens a pickle of release 0.1. The fields that it lacks take their defaults."""
        Column.__init__(self, **fields)

    @property
    def is_category(self) -> bool:
        """Whether the values have no order. Dates and ordered categories have one."""
        return self.kind == "category"

    @property
    def lists_every_category(self) -> bool:
        """Whether a value that is not among the `categories` is sure to be new to the model."""
        return bool(self.categories) and not self.trimmed

    @property
    def markers(self) -> tuple[str, ...]:
        """What marks a gap in a file, beside an empty cell: `missing`, or else the usual texts."""
        return USUAL_MARKERS if self.missing is None else self.missing

    @cached_property
    def gap_texts(self) -> tuple[str, ...]:
        """Every text that is a gap in new rows: none at all, the `markers`, and the like."""
        texts = ["", *self.markers]
        if self.kind in ("number", "date") and set(USUAL_MARKERS) <= set(self.markers):
            texts += [*NO_FIGURE, *ERROR_CELLS]
        elif self.from_text and self.missing is None:
            texts += ERROR_CELLS
        gaps = dict.fromkeys(text for text in texts if text not in self._codes)
        return (*gaps, *(text for text in self.spellings if tidy(text) in gaps))

    def show(self, value: float) -> str:
        """An encoded value as itself. A gap, or an unseen category, is "?"."""
        if math.isnan(value) or self.kind == "identifier":
            return "?"
        if self.kind in ("category", "ordered"):
            known = 0 <= value < len(self.categories)
            return show_value(self.categories[int(value)]) if known else "?"
        if self.kind == "date" and abs(value) < 2**62:
            return show_date(value) + (" UTC" if self.utc else "")
        if self.clock and 0 <= value < math.inf:
            return show_time_of_day(value)
        return show_number(value)

    def show_cut(self, threshold: float) -> str:
        """A threshold, such that "x <= that" holds for exactly the values that go left."""
        if self.kind == "ordered":
            return self.show(min(threshold, len(self.categories) - 1))
        if self.kind == "number" and abs(threshold) < 2**24:
            # A cut at a training value such as 0.3 is raised to take in the float32 of it too.
            short = float(f"{threshold:.7g}")
            if short < threshold == float(np.float32(short)):
                return self.show(short)
        return self.show(threshold)

    def codes_of(self, values: Iterable[Value]) -> list[int]:
        """Each value's index in `categories`, or `UNSEEN`. "3", 3 and 3.0 find each other."""
        exact = self._codes
        return [exact[value] if value in exact else self._respelt.find(value) for value in values]

    @cached_property
    def _respelt(self) -> "_Respelling":
        return _Respelling(self._codes, self.from_text)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {category: code for code, category in enumerate(self.categories)}


class _Respelling:
    """Finds a category that is written another way, given the `codes` of a column's own."""

    def __init__(self, codes: Mapping[Any, int], in_any_case: bool) -> None:
        self._codes = codes
        self._by_meaning: dict[Any, int] = {}
        texts = {category: code for category, code in codes.items() if isinstance(category, str)}
        for category, code in texts.items():
            text = tidy(category)
            for key in {text, _find_meaning(text)} - {None}:
                if key not in self._by_meaning or category == show_value(key):
                    self._by_meaning[key] = code
        folded = {category.casefold(): code for category, code in texts.items()}
        case_matters = len(folded) < len(texts)
        self._by_letters = folded if in_any_case and not case_matters else {}

    def find(self, value: Value) -> int:
        """Its code, or `UNSEEN`."""
        if not isinstance(value, str):
            return self._by_meaning.get(value, UNSEEN)
        text = tidy(value)
        meaning = _find_meaning(text)
        if text in self._by_meaning:
            return self._by_meaning[text]
        if meaning in self._codes:
            return self._codes[meaning]
        # Two texts are two categories ("1.1", "1.10"), but each program spells TRUE its own way.
        if isinstance(meaning, bool):
            return self._by_meaning.get(meaning, UNSEEN)
        return self._by_letters.get(text.casefold(), UNSEEN)


def _find_meaning(text: str) -> int | float | None:
    return _TRUTH.get(text.lower(), to_number(text))
