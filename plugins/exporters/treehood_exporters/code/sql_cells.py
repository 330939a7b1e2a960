"""The tests of a table's cells, in SQL. `t` is the table.

SQLite makes them hard. It has no dates or truth values, and `.import` leaves every column as text.
"""

import math
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from treehood import Column, DataError
from treehood_exporters.code.sql_text import is_bigint, write_double, write_name, write_value
from treehood_exporters.code.steps import OPPOSITE, shorten_cut
from treehood_exporters.spellings import (
    holds_truths,
    list_numeric_markers,
    list_spellings,
)

LARGEST = "limits.largest_number"
"""DuckDB and PostgreSQL sort NaN above it, and SQLite sorts words there."""
LIMITS = f"CROSS JOIN (SELECT {write_double(sys.float_info.max)} AS largest_number) AS limits"

_SHORTEST_DATE = len("2031-03-01")
_TRUTH_SPELLINGS = {"true": ("true", "1", "1.0"), "false": ("false", "0", "0.0")}

_SQLITE_SECONDS = """\
{name} AS (
  -- SQLite compares times as text, whatever their zones. So there, work out their seconds in UTC.
  SELECT given,
    86400 * (365 * y + y / 4 - y / 100 + y / 400 + (153 * m + 2) / 5 + d - 719469)
    + 3600 * CAST(SUBSTR(clock, 1, 2) AS INTEGER) + 60 * CAST(SUBSTR(clock, 4, 2) AS INTEGER)
    + CAST(SUBSTR(clock, 7, 2) AS INTEGER)
    - CASE WHEN shift LIKE '-%' THEN -60 ELSE 60 END
      * (60 * CAST(SUBSTR(shift, 2, 2) AS INTEGER) + CAST(SUBSTR(shift, 4, 2) AS INTEGER))
    + CAST('0' || SUBSTR(clock, 9) AS DOUBLE PRECISION) AS seconds
  FROM (
    SELECT given, -- Years start in March here, so that a leap day comes last.
      CAST(SUBSTR(s, 1, 4) AS INTEGER) - CASE WHEN SUBSTR(s, 6, 2) < '03' THEN 1 ELSE 0 END AS y,
      (CAST(SUBSTR(s, 6, 2) AS INTEGER) + 9) % 12 AS m,
      CAST(SUBSTR(s, 9, 2) AS INTEGER) AS d,
      RTRIM(SUBSTR(s, 12, LENGTH(SUBSTR(s, 12)) - LENGTH({zone}))) AS clock,
      REPLACE({zone}, ':', '') AS shift
    FROM (
      SELECT DISTINCT {cell} AS given, TRIM(CAST({cell} AS VARCHAR)) AS s FROM {table} AS t
      WHERE '1' <> 1 -- true only in SQLite
    ) AS texts
    WHERE s LIKE '____-__-__%'
  ) AS parts
)"""


class Cell:
    """One column, or weighted sum. `present` and `gap` are the tests for a value and for none."""

    present: str
    gap: str

    def at_most(self, cut: float) -> str:
        """True for a value up to the cut, and not for a gap."""
        raise NotImplementedError

    def above(self, cut: float) -> str:
        """True for a value above the cut, and not for a gap."""
        return f"NOT ({self.at_most(cut)}) AND {self.present}"

    def among(self, categories: Sequence[Any]) -> str:
        """True for those categories, and not for a gap."""
        raise NotImplementedError

    def as_number(self, fill: float | None) -> str:
        """The value that a sum weighs. A gap is `fill`, or else NULL."""
        raise NotImplementedError


class NumberCell(Cell):
    def __init__(self, column: Column, x: str) -> None:
        self.x = x
        markers = [write_double(marker) for marker in list_numeric_markers(column)]
        self._unmarked = [f"{x} <> {marker}" for marker in markers]
        self.present = " AND ".join([f"{x} <= {LARGEST}", *self._unmarked])
        marked = [f"{x} = {marker}" for marker in markers]
        self.gap = " OR ".join([f"{x} IS NULL", f"{x} > {LARGEST}", *marked])

    def at_most(self, cut: float) -> str:
        sign, number = shorten_cut(cut)
        return " AND ".join([f"{self.x} {sign} {write_double(number)}", *self._unmarked])

    def above(self, cut: float) -> str:
        sign, number = shorten_cut(cut)
        return f"{self.x} {OPPOSITE[sign]} {write_double(number)} AND {self.present}"

    def as_number(self, fill: float | None) -> str:
        otherwise = "" if fill is None else f" ELSE {write_double(fill)}"
        return f"CASE WHEN {self.present} THEN CAST({self.x} AS DOUBLE PRECISION){otherwise} END"


class CategoryCell(Cell):
    """`key` is the cell as it is compared, and `literals[code]` are a category's spellings."""

    def __init__(self, column: Column, x: str) -> None:
        self.column = column
        is_padded = any(str(one) != str(one).strip(" ") for one in column.categories)
        text = f"CAST({x} AS VARCHAR)" if is_padded else f"TRIM(CAST({x} AS VARCHAR))"
        markers = [marker.strip(" ") for marker in column.gap_texts]
        markers += map(str, list_numeric_markers(column))  # -999.0, beside -999
        listed = ", ".join(map(write_value, dict.fromkeys(markers)))
        self.present = f"{text} NOT IN ({listed})" if listed else f"{x} IS NOT NULL"
        self.gap = f"{x} IS NULL OR {text} IN ({listed})" if listed else f"{x} IS NULL"

        categories = column.categories
        self.literals: list[list[str]] = [[] for _ in categories]
        if holds_truths(column):
            self.key = f"LOWER({text})"
            for literals, truth in zip(self.literals, categories, strict=True):
                literals += map(write_value, _TRUTH_SPELLINGS[str(truth).lower()])
        elif all(isinstance(one, float) or is_bigint(one) for one in categories):
            self.key = x
            self.literals = [_spell_number(one) for one in categories]
        else:
            ignores_case = _can_ignore_case(column)
            self.key = f"LOWER({text})" if ignores_case else text
            for spelling, code in list_spellings(column).items():
                literal = write_value(spelling if is_padded else spelling.strip(" "))
                # Databases differ on which letters they lower, so let each lower both sides.
                if ignores_case and literal != literal.lower():
                    literal = f"LOWER({literal})"
                self.literals[code].append(literal)

    def among(self, categories: Sequence[Any]) -> str:
        listed = [one for code in self.column.codes_of(categories) for one in self.literals[code]]
        if len(listed) == 1:
            return f"{self.key} = {listed[0]}"
        return f"{self.key} IN ({', '.join(listed)})"

    def as_number(self, fill: float | None) -> str:
        codes = [str(code) for code in range(len(self.literals))]
        return self.look_up(codes, "NULL" if fill is None else write_double(fill))

    def look_up(self, results: list[str], otherwise: str) -> str:
        """The result that has the place of the cell's category."""
        pairs = zip(self.literals, results, strict=True)
        cases = [f"WHEN {one} THEN {result}" for literals, result in pairs for one in literals]
        return f"CASE {self.key} {' '.join(cases)} ELSE {otherwise} END" if cases else otherwise


class DateCell(Cell):
    """Times with a zone need `write_seconds` among the query's tables, and `join` after `t`."""

    def __init__(self, column: Column, x: str, place: int) -> None:
        self.column = column
        self.x = x
        # Most markers of a gap are shorter than any date.
        text = f"TRIM(CAST({x} AS VARCHAR))"
        self.present = f"LENGTH({text}) >= {_SHORTEST_DATE}"
        for marker in column.gap_texts:
            if len(marker) >= _SHORTEST_DATE:
                self.present += f" AND {text} <> {write_value(marker)}"
        self.gap = f"{x} IS NULL OR NOT ({self.present})"
        self._zone = f"treehood_utc_{place}"
        self.join = f"LEFT JOIN {self._zone} ON {self._zone}.given = {x}"

    def write_seconds(self, table: str) -> str:
        zone = "LTRIM(SUBSTR(s, 12), '0123456789:. ')"
        cell = f"t.{write_name(self.column.name)}"
        return _SQLITE_SECONDS.format(name=self._zone, cell=cell, table=table, zone=zone)

    def at_most(self, cut: float) -> str:
        day, time = _find_last_moment(cut, self.column).split()
        if self.column.utc:
            in_sqlite = f"{self._zone}.seconds <= {write_value(cut)}"
            is_earlier = f"COALESCE({in_sqlite}, {self.x} <= '{day} {time}+00:00')"
        else:
            # The second test is for SQLite, where a time with a T sorts after the whole day.
            with_t = f"{self.x} BETWEEN '{day}T00:00' AND '{day}T{time}'"
            is_earlier = f"({self.x} <= '{day} {time}' OR {with_t})"
        return f"{is_earlier} AND {self.present}"

    def as_number(self, fill: float | None) -> str:
        raise DataError(
            f"A linear leaf weighs the date {self.column.name!r}, and databases share no way "
            "to turn a date into seconds. Export it as Python, or give the column as numbers."
        )


def make_cells(columns: list[Column]) -> dict[str, Cell]:
    """By the column's name, the tests of its cells as the table has them."""
    cells: dict[str, Cell] = {}
    for place, column in enumerate(columns, 1):
        # With the alias a misspelt column is an error; bare, SQLite would take it for a string.
        x = f"t.{write_name(column.name)}"
        if column.duration:
            raise DataError(
                f"Column {column.name!r} holds durations, and databases share no way to turn "
                "one into seconds. Export it as Python, or give the column as numbers."
            )
        if column.kind == "number":
            cells[column.name] = NumberCell(column, x)
        elif column.kind == "date":
            cells[column.name] = DateCell(column, x, place)
        else:
            cells[column.name] = CategoryCell(column, x)
    return cells


def list_zoned(cells: dict[str, Cell]) -> list[DateCell]:
    return [cell for cell in cells.values() if isinstance(cell, DateCell) and cell.column.utc]


def describe_needs(columns: list[Column]) -> Iterator[str]:
    """What the table must be like, and what the caller must do first."""
    kinds = {column.kind for column in columns}
    if "number" in kinds:
        yield "Numbers need a numeric type or, in SQLite, text such as 1234.5; other text is a gap."
    if "date" in kinds:
        yield "Dates need a date or time type or, in SQLite, text such as 2031-03-01 12:00."
    for column in columns:
        spelling = _describe_notation(column)
        if spelling:
            yield f"Convert {column.name!r} first: the training file wrote it as {spelling}."
        if column.from_text and not _can_ignore_case(column):
            yield f"Write {column.name!r} in the upper and lower case of the training rows."


def _describe_notation(column: Column) -> str | None:
    """How the training file wrote a column that databases cannot read."""
    if column.kind != "number":
        return column.dates
    if column.clock:
        return "06:30, and the query needs the seconds since midnight"
    number = "1234,5" if column.decimal == "," else "1234.5"
    if column.signs:
        return f"{number} with a currency or percent sign, which the query needs dropped"
    return number if column.decimal == "," else None


def _can_ignore_case(column: Column) -> bool:
    """The model does for text, unless case tells a category from another, or from a gap."""
    folded = {str(category).casefold() for category in column.categories}
    are_apart = len(folded) == len(column.categories)
    return column.from_text and are_apart and folded.isdisjoint(map(str.casefold, column.gap_texts))


def _spell_number(number: Any) -> list[str]:
    """A text column of SQLite may hold 3 as 3.0."""
    if number % 1 == 0 and abs(number) < 1e15:
        return [f"{number:.0f}", f"{number:.1f}"]
    return [write_value(number)]


def _find_last_moment(cut: float, column: Column) -> str:
    """The last microsecond that the model takes to be no later than the cut.

    It has all six decimals, so that as text a shorter spelling of it does not come after it.
    """
    whole = math.floor(cut)
    micros = bisect_right(range(10**6), cut, key=lambda micros: whole + micros / 1e6) - 1
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=whole, microseconds=micros)
    except OverflowError:
        raise DataError(
            f"Column {column.name!r} is cut at {column.show_cut(cut)}, but SQL's years run from 1 "
            "to 9999. Give the column as numbers and fit again."
        ) from None
    return moment.isoformat(" ", "microseconds")
