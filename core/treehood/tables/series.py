"""One typed column with its values, and its way into a model's floats."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.errors import DataError, warn
from treehood.tables.column import UNSEEN, Column
from treehood.tables.values import (
    EXACT,
    Value,
    as_category,
    in_order,
    show_date,
    show_time_of_day,
    tidy,
    to_date,
    to_number,
)
from treehood.text import listing, quote

GAP = -1
"""The code of a gap in a series. It indexes the extra last entry of a look-up table."""

_MICROSECOND = timedelta(microseconds=1)
_NO_TIME = -(2**63)
"""How NumPy stores NaT."""


@attrs.frozen(eq=False)
class Series:
    """A column's values, held without loss.

    `data` holds codes for categories, datetime64 for dates, and floats or integers for numbers
    (Python objects where neither type holds them all). `text` is the cells as a file had them.
    `declared` says that the kind was asked for, not inferred.
    """

    column: Column
    data: Array
    text: Array | None = None
    declared: bool = False

    @property
    def is_coded(self) -> bool:
        return self.column.kind in ("category", "ordered")

    def take(self, rows: Array | slice) -> "Series":
        """Those rows, with only the categories found in them."""
        column = self.column
        data = self.data[rows]
        if column.is_category:
            used = np.zeros(len(column.categories) + 1, bool)
            used[data] = True
            if not used[:-1].all():
                kept = np.flatnonzero(used[:-1]).tolist()
                column = attrs.evolve(column, categories=tuple(column.categories[i] for i in kept))
                data = np.append(used[:-1].cumsum() - 1, GAP)[data]
        return Series(column, data, None if self.text is None else self.text[rows], self.declared)

    def without_category(self, category: Value) -> "Series":
        """The same, with gaps in place of that category."""
        if category not in self.column.categories:
            return self
        code = self.column.categories.index(category)
        kept = tuple(other for other in self.column.categories if other != category)
        data = np.where(self.data == code, GAP, self.data - (self.data > code))
        return attrs.evolve(self, column=attrs.evolve(self.column, categories=kept), data=data)

    def gaps(self) -> Bools:
        gaps: Bools = self.data == GAP if self.is_coded else self.data != self.data
        return gaps

    def values(self) -> Array:
        """The values as themselves. A gap is None among categories, else NaN or NaT."""
        if not self.is_coded:
            return self.data
        categories = self.column.categories
        if self.gaps().any():
            return np.array([*categories, None], object)[self.data]
        return narrowest(categories)[self.data]

    def levels(self) -> tuple[Sequence[Any], Ints]:
        """The distinct values as plain Python, and each row's code."""
        if self.is_coded:
            return self.column.categories, self.data
        present = ~self.gaps()
        codes = np.full(len(self.data), GAP)
        if self.column.kind == "date":
            distinct, codes[present] = np.unique(self.floats()[present], return_inverse=True)
            return [show_date(seconds) for seconds in distinct], codes
        distinct, codes[present] = np.unique(self.data[present], return_inverse=True)
        if self.column.clock:
            return [show_time_of_day(seconds) for seconds in distinct.tolist()], codes
        return [value if type(value) is int else float(value) for value in distinct.tolist()], codes

    def as_categories(self) -> "Series":
        """The same values, read as categories."""
        if self.column.is_category:
            return attrs.evolve(self, declared=True)
        series = category_series(self.column.name, *self.levels()).take(slice(None))
        column = attrs.evolve(
            self.column,
            kind="category",
            categories=series.column.categories,
            utc=False,
            clock=False,
        )
        return Series(column, series.data, self.text, declared=True)

    def floats(self) -> Floats:
        """The values as their own column encodes them."""
        name = self.column.name
        data = self.data
        if self.column.kind == "identifier":
            return np.zeros(len(data))
        if self.is_coded:
            return np.where(data == GAP, np.nan, data)
        if data.dtype.kind in "iuO":
            _refuse_rounded_integers(name, data)
        with np.errstate(over="ignore"):
            floats = _seconds(data) if data.dtype.kind == "M" else data.astype(float, copy=False)
        infinite = np.isinf(floats)
        if infinite.any():
            raise infinity_error(name, int(infinite.argmax()))
        may_merge = data.dtype.kind == "M" or data.dtype == np.longdouble != np.float64
        if may_merge and len(np.unique(floats)) < len(np.unique(data)):
            raise DataError(
                f"Column {quote(name)} has values too close for a 64-bit float to tell apart. To "
                "avoid that loss of precision, subtract a starting value, or round them."
            )
        return floats

    def encoded_as(self, column: Column) -> Floats:
        """The values as a model's column encodes them, whatever kind they came as."""
        if column.kind in ("category", "ordered"):
            return self._codes_in(column)
        if self.gaps().all():
            return np.full(len(self.data), np.nan)
        series = self if self.column.kind == column.kind else convert(self, column)
        if series.column.utc != column.utc:
            zoned, plain = ("in training", "here") if column.utc else ("here", "in training")
            raise DataError(
                f"Column {quote(column.name)} had a time zone {zoned} but none {plain}, so the "
                "times cannot be compared. Give both a zone, as pandas' .dt.tz_localize(zone) "
                "does, or neither, with .dt.tz_localize(None)."
            )
        return series.floats()

    def _codes_in(self, column: Column) -> Floats:
        levels, codes = self.levels()
        if levels is column.categories:
            return self.floats()
        found = np.array([*column.codes_of(levels), np.nan])
        if column.from_text:
            gap_texts = set(column.gap_texts)
            for code, level in enumerate(levels):
                if tidy(str(level)) in gap_texts:
                    found[code] = np.nan
        if column.kind == "ordered" and UNSEEN in found[codes]:
            unseen = [levels[code] for code in np.unique(codes[found[codes] == UNSEEN])]
            warn(
                f"Column {quote(column.name)} holds {listing(unseen)}, with no place in the order "
                f"{listing(column.categories)}. Those cells are taken as missing."
            )
            found[found == UNSEEN] = np.nan
        return found[codes]


def category_series(name: str, levels: Sequence[Any], codes: Ints, ordered: bool = False) -> Series:
    """Categories from plain values (None is a gap, and repeats merge) and each row's code."""
    values = [as_category(level) for level in levels]
    distinct = dict.fromkeys(values)
    distinct.pop(None, None)
    for infinity in (math.inf, -math.inf):
        if infinity in distinct:
            raise infinity_error(name, int((codes == values.index(infinity)).argmax()))
    categories = tuple(distinct if ordered else in_order(distinct))
    place: dict[Value | None, int] = {category: code for code, category in enumerate(categories)}
    recode = np.array([*(place.get(value, GAP) for value in values), GAP])
    return Series(Column(name, "ordered" if ordered else "category", categories), recode[codes])


def narrowest(values: Sequence[Any]) -> Array:
    """Plain values in an array of NumPy's type for them, if that holds them all exactly."""
    types = set(map(type, values))
    if types == {bool}:
        return np.array(values, bool)
    if types <= {int, bool} and max(map(abs, values), default=0) < 2**63:
        return np.array(values, np.int64)
    if types <= {int, bool, float} and all(abs(v) <= EXACT for v in values if type(v) is int):
        return np.array(values, float)
    return np.array(values, object)


def infinity_error(name: str, row: int) -> DataError:
    return DataError(
        f"Column {quote(name)} holds an infinite value in row {row}. Replace it with a finite "
        "number, or with NaN if it means a missing one."
    )


def _seconds(dates: Array) -> Floats:
    # In two parts, so that a moment gives the same float in every unit.
    whole = dates.astype("M8[s]")
    second = np.timedelta64(1, "s")
    seconds: Floats = (whole - np.datetime64(0, "s")) / second + (dates - whole) / second
    return seconds


def _refuse_rounded_integers(name: str, numbers: Array) -> None:
    with np.errstate(invalid="ignore"):
        large = numbers[(numbers > EXACT) | (numbers < -EXACT)]
    for number in large.tolist():
        if isinstance(number, int) and (number.bit_length() > 1023 or float(number) != number):
            raise DataError(
                f"Column {quote(name)} holds {quote(number)}, which a 64-bit float would round. To "
                "avoid that loss of precision, read it as categories with --categorical "
                "(categorical= in Python), leave it out, or subtract a starting value."
            )


def number_series(name: str, levels: Sequence[int | float | None], codes: Array) -> Series:
    """Numbers from plain values and each row's code."""
    numbers = [math.nan if level is None else level for level in levels]
    if GAP in codes:
        numbers.append(math.nan)
    return Series(Column(name, "number"), narrowest(numbers)[codes])


def have_zones(name: str, moments: Sequence[datetime | None]) -> bool:
    """Whether a column's moments have a time zone. All must, or none."""
    zoned = {moment.tzinfo is not None for moment in moments if moment}
    if len(zoned) > 1:
        raise _mixed_zones_error(name)
    return True in zoned


def date_series(name: str, levels: Sequence[datetime | None], codes: Array) -> Series:
    """Dates from plain values and each row's code."""
    utc = have_zones(name, levels)
    # Subtracting is several times as fast as NumPy's own conversion.
    epoch = datetime(1970, 1, 1, tzinfo=UTC if utc else None)
    micros = [(level - epoch) // _MICROSECOND if level else _NO_TIME for level in levels]
    moments = np.array([*micros, _NO_TIME], np.int64).view("M8[us]")
    finer = any(getattr(level, "nanosecond", 0) for level in levels)
    if finer and len(np.unique(moments)) < len({*levels, None}):
        raise DataError(
            f"Column {quote(name)} has times too close for a 64-bit float to tell apart. To "
            "avoid that loss of precision, round them to microseconds."
        )
    return Series(Column(name, "date", utc=utc), moments[codes])


def join_series(pieces: Sequence[Series]) -> Series:
    """Pieces of one column, end to end. They are of one kind, but their categories may differ."""
    first = pieces[0]
    if len(pieces) == 1:
        return first
    column = first.column
    arrays = [piece.data for piece in pieces]
    if first.is_coded:
        found = dict.fromkeys(value for piece in pieces for value in piece.column.categories)
        categories = tuple(in_order(found) if column.is_category else found)
        spellings = sorted({text for piece in pieces for text in piece.column.spellings})
        column = attrs.evolve(column, categories=categories, spellings=tuple(spellings))
        arrays = [
            piece.data
            if piece.column.categories == categories
            else np.array([*column.codes_of(piece.column.categories), GAP])[piece.data]
            for piece in pieces
        ]
    elif column.kind == "date":
        if len({piece.column.utc for piece in pieces if not piece.gaps().all()}) > 1:
            raise _mixed_zones_error(column.name)
    elif len({array.dtype for array in arrays}) > 1:
        integers = [array for array in arrays if array.dtype.kind in "iu"]
        if any(((array > EXACT) | (array < -EXACT)).any() for array in integers):
            arrays = [array.astype(object) for array in arrays]  # floats would round them
    texts = [piece.text for piece in pieces if piece.text is not None]
    text = np.concatenate(texts) if len(texts) == len(pieces) else None
    return Series(column, np.concatenate(arrays), text, any(piece.declared for piece in pieces))


def _mixed_zones_error(name: str) -> DataError:
    return DataError(
        f"Column {quote(name)} mixes times with and without a time zone. Give all or none one."
    )


def convert(series: Series, column: Column) -> Series:
    """The values as numbers or dates, which is what `column` holds."""
    levels, codes = series.levels()
    is_date = column.kind == "date"
    parse: Callable[[str], Any] = to_date if is_date else to_number
    values = []
    for code, level in enumerate(levels):
        if isinstance(level, str):
            value = parse(level.strip())
            is_gap = level.strip().lower() in ("", "nan")
        else:
            value = None if is_date else level
            is_gap = False
        if value is None and not is_gap and code in codes:
            raise DataError(
                f"Column {quote(column.name)} holds {quote(level)} in row "
                f"{(codes == code).argmax()}, where a {column.kind} is expected. Correct the "
                "cell, or make it a missing value."
            )
        values.append(value)
    return (date_series if is_date else number_series)(column.name, values, codes)


def decode_column(column: Column, values: Array) -> Series:
    """The values that a model's column of floats stands for."""
    if column.kind == "identifier":
        return Series(column, np.full(len(values), np.nan))
    gaps = np.isnan(values)
    if column.kind == "number":
        return Series(column, values)
    filled = np.where(gaps, GAP, values)
    if column.kind == "date":
        whole = np.floor(filled)
        micros = whole.astype(np.int64) * 10**6 + np.rint((filled - whole) * 1e6).astype(np.int64)
        return Series(column, np.where(gaps, np.datetime64("NaT", "us"), micros.astype("M8[us]")))
    return Series(column, filled.astype(np.int64), declared=True).take(slice(None))
