"""The conditions of a split's branches, in column and category names."""

import math
from collections.abc import Callable
from typing import Any, Literal

import attrs

from treehood.forms import (
    INTERVALS,
    MISSING,
    OBLIQUE,
    ONE_VS_REST,
    RANGE,
    REST,
    STOP,
    THRESHOLD,
    SplitForms,
)
from treehood.tables.column import Column
from treehood.tables.table import Schema

Operator = Literal["<=", ">", "between", "outside", "in", "not in", "missing", "present"]

_SUM = Column("sum", "number")
"""Stands in for the column of an oblique split, whose subject is a sum of several."""


@attrs.frozen
class Condition:
    """What a row must satisfy to take a branch. A row that takes no branch stays at the node.

    With `x` the encoded value of `column`, or the sum of `terms` from left to right: "<=" is
    `x <= high`, ">" is `x > low`, "between" is `low < x <= high` and "outside" its opposite.
    A gap satisfies the condition only if `gaps` is true.
    """

    column: Column | None
    """None in an oblique split."""
    operator: Operator
    low: float | None = None
    high: float | None = None
    categories: tuple[Any, ...] = ()
    """For "in" and "not in". A category that training never saw is in no list."""
    gaps: bool = False
    terms: tuple[tuple[float, Column], ...] = ()
    is_gap_guessed: bool = attrs.field(default=False, eq=False, repr=False)
    """Whether gaps pass though no training row had one here. The text then leaves them out."""

    @property
    def mentions_gaps(self) -> bool:
        """Whether its text should say that gaps pass."""
        return self.gaps and not self.is_gap_guessed

    @property
    def subject(self) -> str:
        """The column's name, or the weighted sum."""
        return self._write_subject(_SUM.show, " * ")

    def brief(self) -> tuple[str, str]:
        """The subject and the test apart, as a picture writes them. "~" marks a rounded number.

        >>> Condition(Column("dose", "number"), "<=", high=0.1 + 0.2).brief()
        ('dose', '≤ ~0.3')
        """
        column = self.column or _SUM
        if self.operator in ("missing", "present"):
            return self._write_subject(_rounded, "·"), self.operator
        low, high = self._write_cuts(_rounded if column.kind == "number" else column.show_cut)
        values = ", ".join(self._write_categories())
        tests = {
            "<=": f"≤ {high}",
            ">": f"> {low}",
            "between": f"> {low} and ≤ {high}",
            "outside": f"≤ {low} or > {high}",
            "in": values,
            "not in": f"not {values}",
        }
        if strict := self._write_strict_cut():
            tests |= {"<=": f"< {strict}", ">": f"≥ {strict}"}
        test = tests[self.operator]
        if self.mentions_gaps and self.operator != "not in":  # "not red" takes in gaps already
            test += " or missing"
        return self._write_subject(_rounded, "·"), test

    def __str__(self) -> str:
        name, values = self.subject, self._write_categories()
        if self.operator in ("missing", "present"):
            return f"{name} is {self.operator}"
        if self.operator == "not in" and len(values) == 1:
            return f"{name} != {values[0]}"
        low, high = self._write_cuts((self.column or _SUM).show_cut)
        listed = ", ".join(values)
        tests = {
            "<=": f"{name} <= {high}",
            ">": f"{name} > {low}",
            "between": f"{low} < {name} <= {high}",
            "outside": f"{name} <= {low} or > {high}",
            "in": f"{name} = {listed}" if len(values) == 1 else f"{name} in {{{listed}}}",
            "not in": f"{name} not in {{{listed}}}",
        }
        if strict := self._write_strict_cut():
            tests |= {"<=": f"{name} < {strict}", ">": f"{name} >= {strict}"}
        test = tests[self.operator]
        return f"{test} or missing" if self.mentions_gaps else test

    def _write_subject(self, show: Callable[[float], str], times: str) -> str:
        if self.column is not None:
            return self.column.name
        written = ""
        for weight, column in self.terms:
            sign = (" - " if weight < 0 else " + ") if written else "-" * (weight < 0)
            factor = "" if abs(weight) == 1 else show(abs(weight)) + times
            written += sign + factor + column.name
        return written

    def _write_cuts(self, show: Callable[[float], str]) -> list[str]:
        return ["" if cut is None else show(cut) for cut in (self.low, self.high)]

    def _write_strict_cut(self) -> str:
        """The short number just above the cut, if any: `x <= 1.1999999999999997` is `x < 1.2`."""
        cut = self.high if self.operator == "<=" else self.low
        if cut is None or (self.column or _SUM).kind != "number":
            return ""
        above = _SUM.show(math.nextafter(cut, math.inf))
        return above if len(above) + 4 < len(_SUM.show(cut)) else ""

    def _write_categories(self) -> list[str]:
        column = self.column or _SUM
        return [column.show(code) for code in column.codes_of(self.categories)]


def _rounded(number: float) -> str:
    """A short number as it is; a long one to five digits, or to the first decimal, with a mark."""
    exact = _SUM.show(number)
    short = _SUM.show(float(f"{number:.1f}" if 1e4 <= abs(number) < 1e16 else f"{number:.5g}"))
    return exact if len(exact) <= len(short) + 3 else f"~{short}"


def list_conditions(splits: SplitForms, index: int, schema: Schema) -> list[Condition]:
    """The condition of each branch of one split."""
    tests = _list_tests(splits, index, schema)
    gap = splits.gap[index]
    if splits.is_gap_guessed[index] and gap != STOP:
        tests[gap] = attrs.evolve(tests[gap], is_gap_guessed=True)
    return tests


def _list_tests(splits: SplitForms, index: int, schema: Schema) -> list[Condition]:
    shape, column = splits.shape[index], schema.columns[splits.column[index]]
    low, high, gap = float(splits.low[index]), float(splits.high[index]), int(splits.gap[index])
    owned = slice(splits.bounds[index], splits.bounds[index + 1])
    pairs = list(zip(splits.keys[owned].tolist(), splits.values[owned].tolist(), strict=True))
    if shape in (THRESHOLD, OBLIQUE):
        terms = tuple((weight, schema.columns[key]) for key, weight in pairs)
        subject = None if terms else column
        return [
            Condition(subject, "<=", high=high, gaps=gap == 0, terms=terms),
            Condition(subject, ">", low=high, gaps=gap == 1, terms=terms),
        ]
    if shape == MISSING:
        return [Condition(column, "present"), Condition(column, "missing", gaps=True)]
    if shape == RANGE:
        return [
            Condition(column, "between", low, high, gaps=gap == 0),
            Condition(column, "outside", low, high, gaps=gap == 1),
        ]
    if shape == INTERVALS:
        return [_find_interval(column, pairs, at, gap) for at in range(splits.n_branches[index])]
    members: list[list[Any]] = [[] for _ in range(splits.n_branches[index])]
    for code, branch in [(int(high), 0)] if shape == ONE_VS_REST else pairs:
        members[int(branch)].append(column.categories[code])
    tests = [
        Condition(column, "in" if values else "missing", categories=tuple(values), gaps=gap == at)
        for at, values in enumerate(members)
    ]
    if shape in (ONE_VS_REST, REST):
        listed = tuple(value for values in members for value in values)
        tests[-1] = Condition(column, "not in", categories=listed, gaps=tests[-1].gaps)
    return tests


def _find_interval(
    column: Column, intervals: list[tuple[int, float]], branch: int, gap: int
) -> Condition:
    """One branch's condition, given each interval's branch and upper end."""
    ends = [None, *(end for _, end in intervals[:-1]), None]
    places = [place for place, (taken, _) in enumerate(intervals) if taken == branch]
    if not places:
        return Condition(column, "missing", gaps=True)
    if len(places) == 2:
        return Condition(column, "outside", ends[1], ends[-2], gaps=gap == branch)
    low, high = ends[places[0] : places[0] + 2]
    operator: Operator = "<=" if low is None else ">" if high is None else "between"
    return Condition(column, operator, low, high, gaps=gap == branch)
