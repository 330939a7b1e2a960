"""A tree as a query that SQLite, DuckDB and PostgreSQL all answer alike.

SQLite makes that hard. It has no dates or truth values, and `.import` leaves every column as text.
"""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from treehood import Column, Condition, DataError
from treehood.text import printable
from treehood.trees.detours import divides_rows, used_columns
from treehood_exporters.code.answers import LEAF, PREDICTION, TIE, ExportedAnswers, Formula
from treehood_exporters.code.steps import Step, forks, markers, numeric_markers, steps

_NAME, _TEXT = '"', "'"
_TABLE_PART = r'"(?:[^"]|"")+"|[^."]+'
_TRUTH_SPELLINGS = {"true": ("true", "1", "1.0"), "false": ("false", "0", "0.0")}


MOST_MIXED_CLASSES = 100
"""To pick a divided row's label, the query compares every pair of classes."""


def sql(answers: ExportedAnswers, table: str) -> str:
    columns = used_columns(answers.tree)
    _refuse_clashes(columns)
    cells = {column.name: _Cell(column) for column in columns}
    lines = [f"-- {printable(line)}" for line in _heading(columns)]
    if divides_rows(answers.tree):
        lines += _branches(answers)
        pieces = list(_pieces(answers, cells))
        found = [
            "\n  ".join(["(", *pieces, *_mix(answers, name, cells)]) + "\n)"
            for name in answers.names
        ]
    else:
        program = list(steps(answers.tree))
        found = ["\n".join(_case(program, answers, name, cells)) for name in answers.names]
    titles = [
        name if name in (PREDICTION, LEAF) else _quoted(name, _NAME) for name in answers.names
    ]
    listed = ", ".join(f"{one} AS {title}" for one, title in zip(found, titles, strict=True))
    # With the alias a misspelt column is an error; bare, SQLite would take it for a string.
    return "\n".join([*lines, f"SELECT *, {listed}", f"FROM {_table(table)} AS t;"])


def _case(
    program: list[Step], answers: ExportedAnswers, name: str, cells: dict[str, "_Cell"]
) -> Iterator[str]:
    """One column of the result, for a tree that divides no row."""
    if len(program) == 1:
        yield _value(answers.at(0)[name], cells)
        return
    yield "CASE"
    for step in program:
        margin = "  " * step.depth
        result = (
            "CASE" if step.action == "open" else _value(answers.at(step.node.index)[name], cells)
        )
        if step.action == "close":
            yield from (f"{margin}  ELSE {result}", f"{margin}END")
            continue
        fallback = step.fallback
        ways = " OR ".join(
            _test(one, cells) for one in (step.test, fallback and fallback.test) if one
        )
        if fallback and fallback.verdicts:
            yield f"{margin}  WHEN {ways} AND CASE"
            for other, verdict in fallback.verdicts:
                yield f"{margin}    WHEN {_test(other, cells)} THEN {_literal(verdict)}"
            yield f"{margin}    ELSE {_literal(fallback.otherwise)} END THEN {result}"
        else:
            yield f"{margin}  WHEN {ways} THEN {result}"


def _branches(answers: ExportedAnswers) -> Iterator[str]:
    """A table of the tree's branches, with the share of a gap that each takes."""
    yield "-- A row with a gap is divided into pieces, and gets the weighted mean of their answers."
    yield "WITH treehood_branches (parent, child, gap_share) AS (VALUES"
    yield f"  (-1, 0, {_double(0.0)})"
    for fork in forks(answers.tree):
        for _, child in fork.tests:
            yield f"  , ({fork.node}, {child}, {_literal(fork.shares.get(child, 0.0))})"
    yield ")"


def _pieces(answers: ExportedAnswers, cells: dict[str, "_Cell"]) -> Iterator[str]:
    """A table of the nodes that one row reaches, each with its share of the row."""
    yield "-- `goal` is the child to go on to, NULL to divide the row, or the node itself to end."
    yield "WITH RECURSIVE pieces (node, share, goal) AS ("
    yield f"  SELECT -1, {_double(1.0)}, 0"
    yield "  UNION ALL"
    yield "  SELECT b.child, CASE WHEN p.goal IS NULL THEN p.share * b.gap_share ELSE p.share END,"
    yield "  CASE b.child"
    for fork in forks(answers.tree):
        yield f"    WHEN {fork.node} THEN CASE"
        yield from (f"      WHEN {_test(test, cells)} THEN {child}" for test, child in fork.tests)
        if fork.detour_test is not None and fork.stand_ins:
            yield f"      WHEN {_test(fork.detour_test, cells)} THEN CASE"
            yield from (f"        WHEN {_test(one, cells)} THEN {at}" for one, at in fork.stand_ins)
            yield f"        ELSE {'NULL' if fork.shares else fork.node} END"
        elif fork.detour_test is not None:
            yield f"      WHEN {_test(fork.detour_test, cells)} THEN NULL"
        yield f"      ELSE {fork.node}"
        yield "    END"
    yield from ("    ELSE b.child", "  END")
    yield "  FROM pieces AS p JOIN treehood_branches AS b ON b.parent = p.node"
    yield "  WHERE b.child = p.goal OR p.goal IS NULL AND b.gap_share > 0"
    yield ")"


def _mix(answers: ExportedAnswers, name: str, cells: dict[str, "_Cell"]) -> Iterator[str]:
    """One column of the result, from the pieces that have ended."""
    ended = "FROM pieces AS p WHERE p.goal = p.node"

    def mean(place: int) -> Iterator[str]:
        yield "SUM(p.share * CASE p.node"
        for node in answers.ends:
            if (number := answers.numbers_at(node)[place]) or node == answers.ends[0]:
                yield f"  WHEN {node} THEN {_value(number, cells)}"
        yield from ("  ELSE 0", "END)")

    if name == LEAF and answers.leaf:
        yield f"SELECT p.node {ended} ORDER BY p.share DESC, p.node LIMIT 1"
    elif name == PREDICTION and answers.classes:
        yield from _choose_label(answers)
        yield "FROM (SELECT COUNT(*) AS n, MAX(p.node) AS node"
        for place in range(len(answers.classes)):
            yield ", " + "\n  ".join(mean(place)) + f" AS p{place}"
        yield f"{ended}) AS m"
    else:
        yield "SELECT " + "\n  ".join(mean(answers.number_names.index(name)))
        yield ended


def _choose_label(answers: ExportedAnswers) -> Iterator[str]:
    """A whole row gets its node's label. A divided row gets the first that no later one beats."""
    if len(answers.classes) > MOST_MIXED_CLASSES:
        raise DataError(
            f"The tree divides rows among {len(answers.classes):,} classes, and its SQL can take "
            f"{MOST_MIXED_CLASSES}. Export it as Python, or fit it with gaps='surrogates'."
        )
    merits = [f"m.p{place}" for place in range(len(answers.classes))]
    if answers.savings is not None:
        yield "-- The label that saves most beside the worst answer has the least expected cost."
        sums = (
            [f"{_literal(saved)} * {p}" for saved, p in zip(savings, merits, strict=True) if saved]
            for savings in answers.savings
        )
        merits = [f"({' + '.join(terms) or 0})" for terms in sums]
    yield from ("SELECT CASE", "  WHEN m.n = 1 THEN CASE m.node")
    yield from (f"    WHEN {at} THEN {_literal(answers.label_at(at))}" for at in answers.ends)
    yield "  END"
    for place, label in enumerate(answers.classes[:-1]):
        wins = (f"{merits[place]} >= {other} * (1 - {TIE!r})" for other in merits[place + 1 :])
        yield f"  WHEN {' AND '.join(wins)} THEN {_literal(label)}"
    yield from (f"  ELSE {_literal(answers.classes[-1])}", "END")


def _value(value: Any, cells: dict[str, "_Cell"]) -> str:
    if not isinstance(value, Formula):
        return _literal(value)
    terms = (f" + {_literal(w)} * {cells[of.name].as_number(fill)}" for w, of, fill in value.terms)
    return _literal(value.intercept) + "".join(terms)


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

    def as_number(self, fill: float) -> str:
        """The value that a linear formula weighs."""
        if self.column.kind == "date":
            raise DataError(
                f"A linear leaf weighs the date {self.column.name!r}, and databases share no way "
                "to turn a date into seconds. Export it as Python, or give the column as numbers."
            )
        found = [f"WHEN {self.present} THEN CAST({self.x} AS DOUBLE PRECISION)"]
        if categories := self.column.categories:
            found = [f"WHEN {self.among([one])} THEN {code}" for code, one in enumerate(categories)]
        return f"CASE {' '.join(found)} ELSE {_double(fill)} END"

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
