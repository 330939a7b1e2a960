"""A tree's tests and answers as SQL expressions."""

import math
from collections.abc import Callable, Iterator, Sequence

import attrs

from treehood import Condition
from treehood_exporters.code.answers import LinearLeaf, write_sum
from treehood_exporters.code.sql_cells import Cell
from treehood_exporters.code.sql_text import write_value
from treehood_exporters.code.steps import Step


@attrs.frozen
class CaseWriter:
    """`cells` has each column's tests. `write_constant` writes a number that is computed with."""

    cells: dict[str, Cell]
    write_constant: Callable[[float], str] = write_value

    def write_case(self, steps: Sequence[Step], answer: Callable[[int], str]) -> Iterator[str]:
        """The lines of a CASE that gives `answer(node)` for the node at which the row ends."""
        if len(steps) == 1:
            yield answer(0)
            return
        yield "CASE"
        for step in steps:
            margin = "  " * step.depth
            result = "CASE" if step.action == "open" else answer(step.node.index)
            if step.action == "close":
                yield f"{margin}  ELSE {result}"
                yield f"{margin}END"
                continue
            ways = [] if step.test is None else [self.write_test(step.test)]
            fallback = step.fallback
            if fallback is not None:
                ways.append(f"({self.write_test(fallback.test)})")
            if fallback is None or not fallback.verdicts:
                yield f"{margin}  WHEN {' OR '.join(ways)} THEN {result}"
                continue
            yield f"{margin}  WHEN {' OR '.join(ways)} AND CASE"
            for stand_in, verdict in fallback.verdicts:
                yield f"{margin}    WHEN {self.write_test(stand_in)} THEN {write_value(verdict)}"
            yield f"{margin}    ELSE {write_value(fallback.otherwise)} END THEN {result}"

    def write_test(self, test: Condition) -> str:
        """It is true for the rows that pass. For the others it may be false or NULL."""
        cell = self.cells[test.column.name] if test.column else _SumCell(test, self)
        low = test.low or 0.0
        high = test.high or 0.0
        if test.operator == "missing":
            return cell.gap
        if test.operator == "present":
            return cell.present
        if test.operator == "not in":
            among = cell.among(test.categories) if test.categories else "FALSE"
            return f"({among}) IS NOT TRUE" if test.gaps else f"NOT ({among}) AND {cell.present}"
        if test.operator == "in":
            passes = cell.among(test.categories) if test.categories else "FALSE"
        elif test.operator == "<=":
            passes = cell.at_most(high)
        elif test.operator == ">":
            if test.gaps:
                return f"({cell.at_most(low)}) IS NOT TRUE"
            passes = cell.above(low)
        elif test.operator == "between":
            passes = f"NOT ({cell.at_most(low)}) AND {cell.at_most(high)}"
        else:
            passes = f"{cell.at_most(low)} OR {cell.above(high)}"
        return f"{passes} OR {cell.gap}" if test.gaps else passes

    def write_answer(self, answer: object) -> str:
        """A label, a number, or a linear leaf's formula."""
        if not isinstance(answer, LinearLeaf):
            return write_value(answer)
        terms = [self.write_constant(answer.intercept)]
        for slope, column, fill in answer.terms:
            x = self.cells[column.name].as_number(fill)
            terms.append(f"{self.write_constant(slope)} * {x}")
        total = write_sum(terms)
        # SQLite has no LEAST, and the others have no MIN of two numbers.
        limits = [
            f"WHEN {total} {sign} {self.write_constant(limit)} THEN {write_value(limit)}"
            for sign, limit in (("<", answer.low), (">", answer.high))
            if math.isfinite(limit)
        ]
        return f"CASE {' '.join(limits)} ELSE {total} END" if limits else total


class _SumCell(Cell):
    """An oblique split's weighted sum."""

    def __init__(self, test: Condition, writer: CaseWriter) -> None:
        self._write_constant = writer.write_constant
        terms = [(weight, writer.cells[column.name]) for weight, column in test.terms]
        self._sum = write_sum(
            [f"{writer.write_constant(weight)} * {cell.as_number(None)}" for weight, cell in terms]
        )
        self.present = " AND ".join(cell.present for _, cell in terms)
        self.gap = " OR ".join(cell.gap for _, cell in terms)

    def at_most(self, cut: float) -> str:
        return f"{self._sum} <= {self._write_constant(cut)}"

    def above(self, cut: float) -> str:
        return f"{self._sum} > {self._write_constant(cut)}"
