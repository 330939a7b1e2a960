"""The conditions of a split's branches, in column and category names."""

import math
from collections.abc import Callable
from typing import Any, Literal

import attrs
import numpy as np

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
from treehood.text import grouped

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

    @property
    def is_strict(self) -> bool:
        """Whether the cut is just below a short number: `x <= 1.1999999999999997` is `x < 1.2`."""
        if self.operator not in ("<=", ">") or (self.column or _SUM).kind != "number":
            return False
        last, first = _find_neighbours(self._cut)
        return len(_SUM.show(first)) < 0.75 * len(_SUM.show(last))

    @property
    def _cut(self) -> float:
        return (self.high if self.operator == "<=" else self.low) or 0.0

    @property
    def _above_cut(self) -> float:
        return _find_neighbours(self._cut)[1]

    def brief(self, strict: bool | None = None) -> tuple[str, str]:
        """The subject and the test apart, as a picture writes them. "~" marks a rounded number.

        Parameters
        ----------
        strict : bool, optional
            Whether to write a number's cut with < and ≥. By default, where that is shorter.

        Examples
        --------
        >>> Condition(Column("dose", "number"), "<=", high=2 / 3).brief()
        ('dose', '≤ ~0.66667')
        """
        subject = self._write_subject(_round, "·")
        if self.operator in ("missing", "present"):
            return subject, self.operator
        if self.operator == "not in":  # "not red" takes in gaps already
            return subject, f"not {' nor '.join(self.write_categories())}"
        test = " or ".join(self.write_categories()) or self._write_brief_cuts(strict)
        return subject, f"{test} or missing" if self.mentions_gaps else test

    def _write_brief_cuts(self, strict: bool | None) -> str:
        column = self.column or _SUM
        is_number = column.kind == "number" and not column.clock
        low, high = self._write_cuts(self._round_cut if is_number else column.show_cut)
        if self.operator == "between":
            return f"> {low} and ≤ {high}"
        if self.operator == "outside":
            return f"≤ {low} or > {high}"
        if is_number and (self.is_strict if strict is None else strict):
            return f"{'<' if self.operator == '<=' else '≥'} {_round(self._above_cut)}"
        return f"≤ {high}" if self.operator == "<=" else f"> {low}"

    def _round_cut(self, cut: float) -> str:
        """A cut that lies a hair above a short number, as a midpoint may, is that number."""
        shown = float((self.column or _SUM).show_cut(cut))
        return _round(min(shown, float(f"{shown:.14g}")))

    def __str__(self) -> str:
        name = self.subject
        if self.operator in ("missing", "present"):
            return f"{name} is {self.operator}"
        values = self.write_categories()
        if self.operator == "not in" and len(values) == 1:
            return f"{name} != {values[0]}"
        column = self.column or _SUM
        low, high = self._write_cuts(column.show_cut)
        listed = ", ".join(f'"{value}"' if "," in value else value for value in values)
        tests = {
            "<=": f"{name} <= {high}",
            ">": f"{name} > {low}",
            "between": f"{low} < {name} <= {high}",
            "outside": f"{name} <= {low} or > {high}",
            "in": f"{name} = {values[0]}" if len(values) == 1 else f"{name} in {{{listed}}}",
            "not in": f"{name} not in {{{listed}}}",
        }
        if self.is_strict:
            above = column.show(self._above_cut)
            tests |= {"<=": f"{name} < {above}", ">": f"{name} >= {above}"}
        test = tests[self.operator]
        return f"{test} or missing" if self.mentions_gaps else test

    def write_categories(self) -> list[str]:
        """Its `categories`, as text."""
        column = self.column or _SUM
        return [column.show(code) for code in column.codes_of(self.categories)]

    def _write_subject(self, show: Callable[[float], str], times: str) -> str:
        if self.column is not None:
            return self.column.name
        written = ""
        for weight, column in self.terms:
            if weight < 0:
                written += " - " if written else "-"
            elif written:
                written += " + "
            if abs(weight) != 1:
                written += show(abs(weight)) + times
            written += column.name
        return written

    def _write_cuts(self, show: Callable[[float], str]) -> list[str]:
        cuts = [self.low, self.high]
        if (self.column or _SUM).kind == "number":
            cuts = [cut and _find_neighbours(cut)[0] for cut in cuts]
        return ["" if cut is None else show(cut) for cut in cuts]


def _find_neighbours(cut: float) -> tuple[float, float]:
    """The last number that is at most the cut, and the first that is above it.

    A long cut at the very place where rounding to float32 changes sides belongs to a tree that
    compares in float32, as scikit-learn's do. Its neighbours are then the two float32 numbers.

    >>> _find_neighbours(42.50000190734863)
    (42.5, 42.500004)
    """
    above = math.nextafter(cut, math.inf)
    if len(repr(cut)) < 14 or not abs(cut) < 1e38 or np.float32(cut) == np.float32(above):
        return cut, above
    return float(str(np.float32(cut))), float(str(np.float32(above)))


def _round(number: float) -> str:
    """A short number as it is; a long one to five digits, or to the first decimal, with a mark."""
    exact = _SUM.show(number)
    short = _SUM.show(float(f"{number:.1f}" if 1e4 <= abs(number) < 1e16 else f"{number:.5g}"))
    return grouped(exact) if len(exact) <= len(short) + 3 else f"~{grouped(short)}"


def list_conditions(splits: SplitForms, index: int, schema: Schema) -> list[Condition]:
    """The condition of each branch of one split."""
    tests = _list_tests(splits, index, schema)
    gap = splits.gap[index]
    if splits.is_gap_guessed[index] and gap != STOP:
        tests[gap] = attrs.evolve(tests[gap], is_gap_guessed=True)
    return tests


def _list_tests(splits: SplitForms, index: int, schema: Schema) -> list[Condition]:
    shape = splits.shape[index]
    column = schema.columns[splits.column[index]]
    low = float(splits.low[index])
    high = float(splits.high[index])
    gap = int(splits.gap[index])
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
