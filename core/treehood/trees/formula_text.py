"""A linear leaf's formula, in a form that still gives its answer when it is printed short.

`-147182 + 2456.7 * lat` is far off for latitudes near 59.912, since two large numbers cancel.
`1 + 2456.7 * (lat - 59.912)` is the same formula, and is not. Dates are counted from a date.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from treehood.tables.column import Column
from treehood.text import amount
from treehood.trees.node_arrays import NodeArrays

_DAY = 86400
_MOST_CANCELLING = 20
"""A term may be this many times the size of the answers before it is counted from an origin."""


class Term(NamedTuple):
    """It adds `slope * (x - origin) / unit`, where `x` is the column's encoded value, or `fill`."""

    column: Column
    slope: float
    origin: float
    unit: float
    fill: float

    @property
    def subject(self) -> str:
        """What the slope multiplies."""
        column = self.column
        if column.kind == "date":
            units = "days" if self.unit == _DAY else "seconds"
            return f"({units} from {column.show(self.origin)} to {column.name})"
        name = column.name
        if column.kind == "ordered":
            name = f"place of {name}, from 0"
        elif column.clock or column.duration:
            name = f"{name} in seconds"
        if self.origin:
            sign = "-" if self.origin > 0 else "+"
            return f"({name} {sign} {amount(abs(self.origin), 15)})"
        return name if name == column.name else f"({name})"

    def measure(self, x: float) -> float:
        """The subject's value for an encoded cell."""
        return ((self.fill if math.isnan(x) else x) - self.origin) / self.unit


class ReadableFormula(NamedTuple):
    """The constant plus the terms, kept from `low` to `high`."""

    constant: float
    terms: list[Term]
    low: float
    high: float

    def write_terms(self, times: str = " * ", show: Callable[[float], str] = amount) -> list[str]:
        """The constant, and then each term with its sign."""
        written = [show(self.constant)]
        for term in self.terms:
            sign = "+" if term.slope > 0 else "-"
            written.append(f"{sign} {show(abs(term.slope))}{times}{term.subject}")
        return written

    def write_limits(self) -> str:
        """Empty if it has none, or needs none."""
        if not self.terms or math.isinf(self.low):
            return ""
        return f"kept from {amount(self.low)} to {amount(self.high)}"

    def write_fills(self) -> str:
        """What stands in for each column's gaps."""
        fills = []
        for term in self.terms:
            column = term.column
            if column.kind == "date" or column.clock:
                shown = column.show(round(term.fill))
            else:
                shown = amount(term.fill, 12 if term.origin else 6)
            fills.append(f"{column.name} = {shown}")
        return f"a gap counts as {', '.join(fills)}" if fills else ""

    def __str__(self) -> str:
        return " ".join(self.write_terms())


def read_formula(tree: NodeArrays, node: int) -> ReadableFormula:
    """The formula of a node of a tree with linear leaves."""
    formula = tree.formula_at(node)
    low = float(formula.low)
    high = float(formula.high)
    typical = float(formula.intercept + formula.slopes @ formula.fill)
    size = max(abs(typical), high - low) if math.isfinite(high - low) else abs(typical)
    constant = float(formula.intercept)
    terms = []
    for place in formula.slopes.nonzero()[0]:
        column = tree.schema.columns[place]
        slope = float(formula.slopes[place])
        fill = float(formula.fill[place])
        origin, unit = _choose_origin(column, fill, reach=size / abs(slope))
        constant += slope * origin
        terms.append(Term(column, slope * unit, origin, unit, fill))
    return ReadableFormula(constant, terms, low, high)


def _choose_origin(column: Column, typical: float, reach: float) -> tuple[float, float]:
    """A round value to count from, and the unit. A change of `reach` moves the answer its size."""
    if column.kind == "date":
        unit = _DAY if _MOST_CANCELLING * reach >= _DAY else 1
        return typical // unit * unit, unit
    if abs(typical) <= _MOST_CANCELLING * reach:
        return 0, 1
    rounded = (float(f"{typical:.{digits}g}") for digits in range(1, 16))
    return next((origin for origin in rounded if abs(origin - typical) <= reach), typical), 1
