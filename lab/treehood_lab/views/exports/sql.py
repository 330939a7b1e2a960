"""A tree as a query that SQLite, DuckDB and PostgreSQL all answer alike.

SQLite makes that hard. It has no dates or truth values, and `.import` leaves every column as text.
"""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from treehood import Column, Condition, DataError, Tree
from treehood.text import printable
from treehood_lab.views.exports.steps import markers, numeric_markers, steps, used_columns

_NAME, _TEXT = '"', "'"
_TABLE_PART = r'"(?:[^"]|"")+"|[^."]+'
_TRUTH_SPELLINGS = {"true": ("true", "1", "1.0"), "false": ("false", "0", "0.0")}


def sql(tree: Tree, table: str) -> str:
    program = list(steps(tree))
    columns = used_columns(tree, program)
    _refuse_clashes(columns)
    cells = {column.name: _Cell(column) for column in columns}
    lines = [f"-- {printable(line)}" for line in _heading(columns)]
    if len(tree) == 1:
        lines.append(f"SELECT *, {_literal(tree.node(0).prediction)} AS prediction")
    else:
        lines.append("SELECT *, CASE")
        for step in program:
            margin, answer = "  " * step.depth, _literal(step.node.prediction)
            if step.test is None:
                lines += [f"{margin}  ELSE {answer}", f"{margin}END"]
            else:
                result = "CASE" if step.action == "open" else answer
                lines.append(f"{margin}  WHEN {_test(step.test, cells)} THEN {result}")
        lines[-1] += " AS prediction"
    # With the alias a misspelt column is an error; bare, SQLite would take it for a string.
    return "\n".join([*lines, f"FROM {_table(table)} AS t;"])


def _heading(columns: list[Column]) -> Iterator[str]:
    """What the caller must do first."""
    yield "A decision tree, exported by treehood."
    if any(column.kind == "number" for column in columns):
        yield "Numbers need a numeric type or, in SQLite, text such as 1234.5; other text is a gap."
    if dates := [column for column in columns if column.kind == "date"]:
        zone = " in UTC" * any(column.utc for column in dates)
        yield f"Dates need a date or time type or, in SQLite, text such as 2031-03-01 12:00{zone}."
    for column in columns:
        has_commas = column.kind == "number" and column.decimal == ","
        if spelling := "1234,5" if has_commas else column.dates:
            yield f"Convert {column.name!r} first: the training file wrote it as {spelling}."


class _Cell:
    """The tests of one column: `gap`, `present`, `at_most` a cut and `among` some categories."""

    def __init__(self, column: Column) -> None:
        self.column, self.x = column, f"t.{_quoted(column.name, _NAME)}"
        values = column.categories
        self.is_truth = sorted(str(value).lower() for value in values) == ["false", "true"]
        self.is_numeric = all(isinstance(one, float) or _is_bigint(one) for one in values)
        is_padded = any(str(value) != str(value).strip(" ") for value in values)
        self.text = f"CAST({self.x} AS VARCHAR)"
        self.text = self.text if is_padded else f"TRIM({self.text})"
        if column.kind == "number":
            # SQLite sorts words above every number, and DuckDB and PostgreSQL sort NaN there.
            unmarked = (f"{self.x} <> {_double(marker)}" for marker in numeric_markers(column))
            self.present = " AND ".join([self.at_most(1e308), *unmarked])
        else:
            spelt = [*markers(column), *map(str, numeric_markers(column))]  # -999, and -999.0
            listed = ", ".join(map(_literal, dict.fromkeys(spelt)))
            self.present = f"{self.text} NOT IN ({listed})" if listed else f"{self.x} IS NOT NULL"
        self.gap = f"({self.present}) IS NOT TRUE"

    def at_most(self, cut: float) -> str:
        if self.column.kind != "date":
            return f"{self.x} <= {_double(cut)}"
        day, time = _last_moment(cut, self.column).split()
        zone = "+00:00" * self.column.utc
        # The second test is for SQLite, where a time written with a T sorts after the whole day.
        midnight = f"00:00:00{zone}" if zone else "00:00"
        with_t = f"{self.x} BETWEEN '{day}T{midnight}' AND '{day}T{time}{zone}'"
        return f"({self.x} <= '{day} {time}{zone}' OR {with_t})"

    def among(self, values: Sequence[Any]) -> str:
        if self.is_truth:
            spelt = (one for value in values for one in _TRUTH_SPELLINGS[str(value).lower()])
            x, listed = f"LOWER({self.text})", [*map(_literal, spelt)]
        elif self.is_numeric:
            # A text column of SQLite may hold 3 as 3.0.
            wholes = [int(value) for value in values if value % 1 == 0 and abs(value) < 1e15]
            spelt_whole = (f"{whole}{end}" for whole in wholes for end in ("", ".0"))
            x, listed = self.x, [*dict.fromkeys([*map(_literal, values), *spelt_whole])]
        else:
            x, listed = self.text, [_literal(str(value)) for value in values]
        return f"{x} = {listed[0]}" if len(listed) == 1 else f"{x} IN ({', '.join(listed)})"


class _Sum:
    """The same tests, of an oblique split's weighted sum."""

    def __init__(self, terms: list[tuple[float, _Cell]]) -> None:
        self.x = " + ".join(f"{_literal(weight)} * {cell.x}" for weight, cell in terms)
        self.present = " AND ".join(cell.present for _, cell in terms)
        self.gap = f"({self.present}) IS NOT TRUE"

    def at_most(self, cut: float) -> str:
        return f"{self.x} <= {_literal(cut)}"


def _test(test: Condition, cells: dict[str, _Cell]) -> str:
    column, low, high = test.column, test.low or 0.0, test.high or 0.0
    cell = cells[column.name] if column else _Sum([(w, cells[of.name]) for w, of in test.terms])
    if test.operator in ("missing", "present"):
        return cell.gap if test.operator == "missing" else cell.present
    if column and test.operator in ("in", "not in"):
        passes = cells[column.name].among(test.categories)
    elif test.operator in ("<=", ">"):
        passes = cell.at_most(high if test.operator == "<=" else low)
    else:
        passes = f"NOT {cell.at_most(low)} AND {cell.at_most(high)}"
    # Most gaps fail the test so far: they equal no category, and are below no number.
    is_unmarked = column is not None and column.kind == "number" and not numeric_markers(column)
    gaps_fail = is_unmarked or test.operator in ("in", "not in")
    if test.operator in ("not in", ">", "outside"):
        if test.gaps and gaps_fail:
            return f"({passes}) IS NOT TRUE"
        passes, gaps_fail = f"NOT ({passes})", False
    if test.gaps:
        return f"{passes} OR {cell.gap}"
    return passes if gaps_fail else f"{passes} AND {cell.present}"


def _table(name: str) -> str:
    """Dots set a schema apart, except inside double quotes.

    >>> print(_table("sales.orders"), _table('"v1.2"'))
    "sales"."orders" "v1.2"
    """
    parts = re.findall(_TABLE_PART, name)
    if ".".join(parts) != name:
        return _quoted(name, _NAME)
    bare = (part[1:-1].replace('""', '"') if part[0] == _NAME else part for part in parts)
    return ".".join(_quoted(part, _NAME) for part in bare)


def _double(number: float) -> str:
    """With the cast, SQLite compares a text column to it as numbers."""
    return f"CAST({_literal(number)} AS DOUBLE PRECISION)"


def _refuse_clashes(columns: list[Column]) -> None:
    seen: dict[bytes, str] = {}
    for column in columns:
        other = seen.setdefault(column.name.encode(errors="replace").lower(), column.name)
        if other != column.name:
            raise DataError(
                f"SQL takes the columns {other!r} and {column.name!r} for one, since it ignores "
                "case. Rename one and fit again."
            )


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise DataError(f"SQL cannot hold the NUL character in {text!r}. Remove it and fit again.")
    return mark + text.replace(mark, mark * 2) + mark


def _literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # Without an exponent it is a decimal, which need not convert to the same float. SQLite's
        # reader can be off by one in the last place, which an 18th digit prevents.
        text = repr(value) if float(f"{value:.15g}") == value else f"{value:.18g}"
        return text if "e" in text else f"{text.removesuffix('.0')}e0"
    return str(value) if _is_bigint(value) else _quoted(str(value), _TEXT)


def _is_bigint(value: Any) -> bool:
    return isinstance(value, int) and -(2**63) <= value < 2**63


def _last_moment(cut: float, column: Column) -> str:
    """The last microsecond that the model takes to be no later than the cut.

    It has all six decimals, so that as text a shorter spelling of it does not come after it.
    """
    whole = math.floor(cut)
    micros, too_late = 0, 10**6
    while too_late - micros > 1:
        middle = (micros + too_late) // 2
        micros, too_late = (middle, too_late) if whole + middle / 1e6 <= cut else (micros, middle)
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=whole, microseconds=micros)
    except OverflowError:
        raise DataError(
            f"Column {column.name!r} is cut at {column.show_cut(cut)}, but SQL's years run from 1 "
            "to 9999. Give the column as numbers and fit again."
        ) from None
    return moment.isoformat(" ", "microseconds")
