"""What a model remembers of one column."""

import math
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, Literal

import attrs
import numpy as np

from treehood.tables.cells import Value, show_date, show_number, show_value
from treehood.tables.texts import Respelling

Kind = Literal["number", "date", "ordered", "category", "identifier"]

UNSEEN = -1
"""The code of a category that a column does not have."""

_USUAL_MARKERS = ("?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null")


@attrs.frozen
class Column:
    """A column's name and kind.

    Encoded, a number is itself, a date is seconds since 1970, and a category is its index in
    `categories`. `utc` marks dates that came with a time zone. An identifier only named or
    numbered the training rows. Its values are not kept, and it is 0 in every encoded row.

    The rest is how the training data was written, so that later data is read alike. Each is None
    where nothing is known. `missing`: the markers of a gap that were set. `decimal`: the file's
    decimal mark. `dates`: the `strptime` format of dates that were not ISO 8601. `file_width`: how
    many columns a file without a header had. `label`: a frame's 0, 1 or 2 for x0, x1 or x2.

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
    def markers(self) -> tuple[str, ...]:
        """What marks a gap in a file, beside an empty cell: `missing`, or else the usual texts."""
        return _USUAL_MARKERS if self.missing is None else self.missing

    def show(self, value: float) -> str:
        """An encoded value as itself. A gap, or an unseen category, is "?"."""
        if math.isnan(value) or self.kind == "identifier":
            return "?"
        if self.kind in ("category", "ordered"):
            known = 0 <= value < len(self.categories)
            return show_value(self.categories[int(value)]) if known else "?"
        if self.kind == "date" and abs(value) < 2**62:
            return show_date(value) + (" UTC" if self.utc else "")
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
    def _respelt(self) -> "Respelling":
        return Respelling(self._codes)

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {category: code for code, category in enumerate(self.categories)}
