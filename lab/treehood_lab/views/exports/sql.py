"""A tree as a query in standard SQL."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from treehood import Column, Condition, DataError, Tree
from treehood_lab.views.exports.steps import by_name, steps, used_columns


def sql(tree: Tree, table: str) -> str:
    program = list(steps(tree))
    columns = used_columns(tree, program)
    _refuse_clashes(columns)
    lines = ["-- A decision tree, exported by treehood. A gap must be NULL, not NaN or ''."]
    if any(column.utc for column in columns):
        lines.append("-- In SQLite, a time with a zone must be UTC text: 2031-03-01 12:00:00.")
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
                lines.append(f"{margin}  WHEN {_test(by_name(step.test))} THEN {result}")
        lines[-1] += " AS prediction"
    # With the alias a misspelt column is an error; bare, SQLite would take it for a string.
    return "\n".join([*lines, f"FROM {_quoted(table, _NAME)} AS t;"])


_NAME, _TEXT = '"', "'"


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


def _cell(column: Column) -> str:
    return f"t.{_quoted(column.name, _NAME)}"


def _test(test: Condition) -> str:
    column = test.column
    if column is None:
        x = "(" + " + ".join(f"{_literal(w)} * {_cell(term)}" for w, term in test.terms) + ")"
    else:
        x = _cell(column)
    is_gap, is_present = f"{x} IS NULL", f"{x} IS NOT NULL"
    if column is not None and column.kind == "ordered":  # what has no place in the order is a gap
        is_present = _among(column, column.categories, True)
        is_gap += f" OR {_among(column, column.categories, False)}"
    if test.operator in ("missing", "present"):
        return is_gap if test.operator == "missing" else is_present
    if column is not None and test.operator in ("in", "not in"):
        passes = _among(column, test.categories, test.operator == "in")
    else:
        passes = _cut(test, x)
    return f"{passes} OR {is_gap}" if test.gaps else passes


def _among(column: Column, values: Sequence[Any], wanted: bool) -> str:
    x = _cell(column)
    are_numbers = [isinstance(one, float) or _is_bigint(one) for one in column.categories]
    if not all(are_numbers) and not all(isinstance(one, str) for one in column.categories):
        x, values = f"CAST({x} AS VARCHAR)", [str(value) for value in values]
    listed = ", ".join(map(_literal, values))
    if len(values) == 1:
        return f"{x} {'=' if wanted else '<>'} {listed}"
    return f"{x} {'IN' if wanted else 'NOT IN'} ({listed})"


def _cut(test: Condition, x: str) -> str:
    column, cuts = test.column, (test.low or 0.0, test.high or 0.0)
    if column is not None and column.kind == "date":
        low, high = (f"'{_last_moment(cut, column)}{'+00:00' * column.utc}'" for cut in cuts)
        if not column.utc:  # SQLite has dates only as text, with or without the T
            x = f"REPLACE(CAST({x} AS VARCHAR), 'T', ' ')"
    else:
        low, high = map(_literal, cuts)
    forms = {
        "<=": f"{x} <= {high}",
        ">": f"{x} > {low}",
        "between": f"{x} > {low} AND {x} <= {high}",
        "outside": f"{x} <= {low} OR {x} > {high}",
    }
    return forms[test.operator]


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
