"""What is asked of a column (`Plan`), how it turns out to be written (`Form`), and its values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Floats
from treehood.errors import DataError
from treehood.tables.column import Column
from treehood.tables.notation import Number, read_date, read_numbers, read_time_of_day
from treehood.tables.series import Series, category_series, date_series, number_series
from treehood.tables.survey import RawColumn
from treehood.tables.values import argument, flag, show_value, to_number
from treehood.tables.vectors import with_gaps
from treehood.text import quote

TRUTHS = {"false": "0", "true": "1"}
"""What these words stand for, in a column that is known to hold numbers."""


class CellError(DataError):
    """A cell that does not suit its column. Whoever holds the rows adds where it is.

    `remedy` speaks of the options with which files are read.
    """

    def __init__(self, column: str, text: str, finding: str, remedy: str) -> None:
        super().__init__(column, text, finding, remedy)
        self.column = column
        self.text = text
        self.finding = finding
        self.remedy = remedy

    def __str__(self) -> str:
        return (
            f"column {quote(self.column)} holds {quote(self.text)}, {self.finding}. {self.remedy}"
        )


@attrs.frozen(kw_only=True)
class Plan:
    """What the user, the file or a model says of a column. None leaves a matter to the cells.

    `kind` is "number", "date", "category" or "text", which is anything but numbers. `known` is the
    model's column. `is_spare` marks a column that the model does not read, which must neither stop
    a prediction nor sway one. The rest is as in `Column`.
    """

    name: str
    kind: str | None = None
    known: Column | None = None
    is_spare: bool = False
    missing: tuple[str, ...] | None = None
    decimal: str | None = None
    dates: str | None = None
    last_year: int | None = None


@attrs.frozen
class Form:
    """How every part of a column is read.

    `column` has the kind and the notation. `gaps` are the texts that mark a gap. `spellings` has
    the one spelling of categories that differ only by case, under their `casefold`. `is_stored`
    says that the values come typed, and need no reading. `mark` is the decimal mark, if its own
    cells needed one.
    """

    plan: Plan
    column: Column
    gaps: frozenset[str] = frozenset()
    spellings: Mapping[str, str] = attrs.Factory(dict)
    has_integer_categories: bool = False
    is_stored: bool = False
    mark: str | None = None

    def read(self, cells: RawColumn | Series) -> Series:
        """The values of one part of the column."""
        if isinstance(cells, RawColumn):
            return self._read_text(cells)
        if self.is_stored and not cells.gaps().all():
            return self._adopt(cells)
        return self._read_text(RawColumn.of(cells))

    def _read_text(self, raw: RawColumn) -> Series:
        column = self.column
        is_plain = column.kind == "number" and column.decimal != "," and not column.clock
        if raw.spell_out and not is_plain:
            raw = raw.spell_out()
        is_value = np.array([text not in self.gaps for text in raw.tidied], bool)
        texts = [text for text in raw.tidied if text not in self.gaps]
        codes = np.where(is_value, is_value.cumsum() - 1, -1)
        # Each distinct text is typed once, and then every row looks its own up.
        if column.kind == "number":
            levels = number_series(column.name, self._read_numbers(texts), codes)
        elif column.kind == "date":
            dates = [read_date(text, column.dates, column.last_year) for text in texts]
            levels = date_series(column.name, self._require(dates, texts, "a date"), codes)
        elif column.kind == "ordered":  # only a part with nothing but gaps comes as text
            levels = Series(column, codes)
        else:
            levels = category_series(column.name, self.read_categories(texts), codes)
            categories = levels.column.categories
            column = attrs.evolve(column, categories=categories, spellings=self._list_respelt(raw))
        data = levels.data.take(raw.codes)
        if raw.floats is not None:
            data = self._add_floats(data, raw.floats)
        return Series(column, data, declared=self.plan.kind == "category")

    def _list_respelt(self, raw: RawColumn) -> tuple[str, ...]:
        """The cells that were changed by more than spaces at their ends. SQL must list them."""
        if raw.tidied is raw.texts and not self.spellings:
            return ()
        pairs = zip(raw.texts, raw.tidied, strict=True)
        changed = {
            str(cell)
            for cell, text in pairs
            if cell.strip(" ") != self.spellings.get(text.casefold(), text)
        }
        return tuple(sorted(changed))

    def _read_numbers(self, texts: list[str]) -> list[Number | None]:
        if self.column.clock:
            return self._require(list(map(read_time_of_day, texts)), texts, "a time of day")
        if self.plan.kind == "number" and texts and texts[0].lower() in TRUTHS:
            texts = [TRUTHS.get(text.lower(), text) for text in texts]
        numbers = self._require(read_numbers(texts, self.column.decimal or "."), texts, "a number")
        for infinity in math.inf, -math.inf:
            if infinity in numbers:
                text = texts[numbers.index(infinity)]
                remedy = f"Correct it, or make it a gap with {flag('missing', argument([text]))}."
                raise CellError(self.column.name, text, "which is infinite", remedy)
        markers = self._list_numeric_markers()
        return [None if number in markers else number for number in numbers] if markers else numbers

    def _add_floats(self, data: Any, floats: Floats) -> Any:
        data = np.where(np.isnan(floats), data, floats)
        for marker in self._list_numeric_markers():
            data[data == marker] = np.nan
        return data

    def _list_numeric_markers(self) -> list[Number]:
        """A marker such as -999 also stands for -999.0."""
        numbers = map(to_number, self.plan.missing or ())
        return [number for number in numbers if number is not None]

    def _require(self, values: list[Any], texts: Sequence[str], expected: str) -> list[Any]:
        """The values, if every text gave one. A survey of many texts may have missed a slip."""
        if None in values:
            text = texts[values.index(None)]
            remedy = f"Correct it, or make it a gap with {flag('missing', argument([text]))}."
            raise CellError(self.column.name, text, f"where {expected} is expected", remedy)
        return values

    def read_categories(self, texts: list[str]) -> list[Any]:
        if self.has_integer_categories:
            return [int(text.partition(".")[0]) for text in texts]
        values: list[Any] = list(map(str, texts))
        if self.spellings:
            return [self.spellings.get(text.casefold(), text) for text in values]
        known = self.plan.known
        if known and not any(isinstance(category, str) for category in known.categories):
            # The model's categories are numbers, which this file may write with a decimal comma.
            codes = known.codes_of(text.replace(",", ".") for text in values)
            for place, code in enumerate(codes):
                if code >= 0 and isinstance(known.categories[code], float):
                    values[place] = known.categories[code]
        return values

    def _adopt(self, series: Series) -> Series:
        """Values that came typed, less the markers, and as categories if that was asked for."""
        if self.plan.missing:
            levels, codes = series.levels()
            numbers = self._list_numeric_markers()
            is_marker = [
                show_value(level) in self.plan.missing
                or (type(level) is not bool and level in numbers)
                for level in levels
            ]
            gaps = np.array([*is_marker, False])[codes]
            series = with_gaps(series.take(~gaps), gaps)
        if self.plan.kind == "category" and not self.plan.known:
            series = series.as_categories()
        own = series.column
        column = attrs.evolve(self.column, kind=own.kind, categories=own.categories, utc=own.utc)
        return attrs.evolve(series, column=column)
