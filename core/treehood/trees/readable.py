"""A tree's nodes and conditions, in column and category names."""

import math
from collections.abc import Callable
from typing import Any, Literal

import attrs
import numpy as np

from treehood.tables import Column, Schema
from treehood.text import amount, tally
from treehood.trees.nodes import NodeArrays
from treehood.trees.splits import (
    INTERVALS,
    MISSING,
    MULTIWAY,
    OBLIQUE,
    ONE_VS_REST,
    RANGE,
    REST,
    SHAPES,
    THRESHOLD,
    SplitForms,
)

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
        or_missing = self.gaps and self.operator != "not in"  # "not red" takes in gaps already
        return self._write_subject(_rounded, "·"), tests[self.operator] + " or missing" * or_missing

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
        return tests[self.operator] + " or missing" * self.gaps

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


def conditions(splits: SplitForms, index: int, schema: Schema) -> list[Condition]:
    """The condition of each branch of one split."""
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


@attrs.frozen(repr=False)
class TreeNode:
    """A node of a fitted tree. An empty branch has its parent's `index` and answer, and no rows."""

    tree: NodeArrays
    index: int
    is_empty: bool = False
    _condition: Condition | None = attrs.field(default=None, eq=False)

    @property
    def depth(self) -> int:
        return int(self.tree.depth[self.index]) + self.is_empty

    @property
    def is_leaf(self) -> bool:
        return self.is_empty or bool(self.tree.is_leaf[self.index])

    @property
    def parent(self) -> "TreeNode | None":
        above = self.index if self.is_empty else int(self.tree.parent[self.index])
        return TreeNode(self.tree, above) if above >= 0 else None

    @property
    def condition(self) -> Condition | None:
        """What leads here from the parent; None at the root."""
        if self._condition is not None or (parent := self.parent) is None:
            return self._condition
        return parent.children[self.index - int(self.tree.first_child[parent.index])].condition

    @property
    def path(self) -> list[Condition]:
        """The conditions from the root to here."""
        steps: list[Condition] = []
        node: TreeNode | None = self
        while node is not None and (condition := node.condition) is not None:
            steps.append(condition)
            node = node.parent
        return steps[::-1]

    @property
    def children(self) -> list["TreeNode"]:
        if self.is_leaf:
            return []
        tree, first = self.tree, int(self.tree.first_child[self.index])
        tests = conditions(tree._splits, self.index, tree.schema)
        return [TreeNode(tree, first + at, False, test) for at, test in enumerate(tests)]

    @property
    def branches(self) -> list["TreeNode"]:
        """The children and, in a multiway split, an empty branch for every other category."""
        children, splits = self.children, self.tree._splits
        if self.is_leaf or splits.shape[self.index] != MULTIWAY:
            return children
        column = self.tree.schema.columns[splits.column[self.index]]
        taken = {child.condition.categories: child for child in children if child.condition}
        branches = []
        for category in column.categories:
            test = Condition(column, "in", categories=(category,))
            branches.append(taken.pop((category,), TreeNode(self.tree, self.index, True, test)))
        return [*branches, *taken.values()]  # what is left is the branch for gaps, if there is one

    @property
    def shape(self) -> str:
        """The kind of split: "leaf", "threshold", "missing", "range", "multiway", "one_vs_rest",
        "subset", "oblique", "intervals" or "rest".
        """
        return "leaf" if self.is_leaf else SHAPES[self.tree._splits.shape[self.index]]

    @property
    def column(self) -> str | None:
        """The name of the column that it splits on; None at a leaf and in an oblique split."""
        if self.shape in ("leaf", "oblique"):
            return None
        return self.tree.schema.names[int(self.tree._splits.column[self.index])]

    @property
    def threshold(self) -> float | None:
        """Where a threshold or oblique split cuts."""
        cuts = self.shape in ("threshold", "oblique")
        return float(self.tree._splits.high[self.index]) if cuts else None

    @property
    def score(self) -> float:
        return 0.0 if self.is_leaf else float(self.tree.score[self.index])

    @property
    def rows(self) -> float:
        """A whole number, unless the gap rule has divided some."""
        rows: float = 0 if self.is_empty else self.tree.rows[self.index].item()
        return int(rows) if rows % 1 == 0 else rows

    @property
    def gap_share(self) -> float:
        """Its share of a row that its parent's test and stand-ins cannot place."""
        if self.is_empty or (condition := self.condition) is None:
            return 0.0
        routes = self.tree._splits.gaps
        return float(condition.gaps or (routes is not None and routes.shares[self.index - 1]))

    @property
    def gap_note(self) -> str:
        """`gap_share` in words, such as "40% of gaps". Empty if 0, or if the condition says it."""
        if self.tree._splits.gaps is None or not (share := self.gap_share):
            return ""
        if self.condition and self.condition.gaps:
            return ""
        has_stand_ins = self.tree._splits.gaps.n_stand_ins[self.tree.parent[self.index]] > 0
        gaps = "other gaps" if has_stand_ins else "gaps"
        return gaps if share == 1 else f"{amount(100 * share, 3)}% of {gaps}"

    @property
    def takes_unseen(self) -> bool:
        """Whether a category that its split never saw goes on as a gap does, or stops here."""
        return (routes := self.tree._splits.gaps) is not None and routes.takes_unseen

    @property
    def stand_ins(self) -> list[list[Condition | None]]:
        """The tests that are tried in turn where its own value is missing.

        Each has a condition for every child; None where it sends no row there.
        """
        if self.is_leaf or (routes := self.tree._splits.gaps) is None:
            return []
        first = int(routes.n_stand_ins[: self.index].sum())
        places = range(first, first + routes.n_stand_ins[self.index])
        tests = (conditions(routes.stand_ins, place, self.tree.schema) for place in places)
        return [[None if test.operator == "missing" else test for test in one] for one in tests]

    @property
    def weight(self) -> float:
        return 0.0 if self.is_empty else float(self.tree.weight[self.index])

    @property
    def mistakes(self) -> float:
        return 0.0 if self.is_empty else float(self.tree.mistakes[self.index])

    @property
    def counts(self) -> dict[Any, float]:
        """The training weight of every class, by label. Empty in regression."""
        if self.tree.classes is None:
            return {}
        counts = self.tree.counts[self.index] * (not self.is_empty)
        return dict(zip(self.tree.classes.tolist(), counts.tolist(), strict=True))

    @property
    def contents(self) -> str:
        """Its training rows, or their largest classes, in words. Weights are called weights."""
        if self.is_empty:
            return "no rows"
        is_weighted = self.tree.is_weighted
        rows = f"{amount(self._shorten(self.rows))} {'row' if self.rows == 1 else 'rows'}"
        if self.tree.classes is None:
            return f"{rows}, weight {amount(self.weight)}" if is_weighted else rows
        return f"{rows}, weights {self._tally()}" if is_weighted else self._tally()

    def _tally(self) -> str:
        classes, counts = self.tree.classes, self.tree.counts[self.index]
        assert classes is not None
        return tally({classes[at]: self._shorten(counts[at]) for at in counts.nonzero()[0]})

    def _shorten(self, count: float) -> float:
        """Divided rows leave long fractions, whose first four digits are enough to read."""
        return float(amount(count, 4)) if self.tree.rows.dtype.kind == "f" else count

    @property
    def prediction(self) -> Any:
        """The label, or the number, that it answers with.

        A vector is a dict by output. A linear formula is a dict of the weights that are not 0, by
        column, with the intercept under None.
        """
        tree = self.tree
        if tree.classes is not None:
            return tree.classes[[tree.label[self.index]]].tolist()[0]
        value = tree.value_at(np.array([self.index]))[0].tolist()
        if tree.fill is not None:
            terms = zip(tree.schema.names, value[1:], strict=True)
            return {None: value[0]} | {name: weight for name, weight in terms if weight}
        return dict(zip(tree.outputs, value, strict=True)) if tree.outputs else value

    @property
    def answer(self) -> str:
        """The prediction as text: "yes", "3.5", "0.05: 1, 0.95: 8" or "2 + 0.5 * x"."""
        found = self.prediction
        if not isinstance(found, dict):
            return amount(found) if self.tree.classes is None else str(found)
        if self.tree.fill is None:
            items = [f"{name}: {amount(number)}" for name, number in found.items()]
            return ", ".join(items if len(items) <= 5 else [*items[:2], "...", items[-1]])
        terms = (
            f" {'-+'[w > 0]} {amount(abs(w))} * {n}" for n, w in found.items() if n is not None
        )
        return amount(found[None]) + "".join(terms)

    def __repr__(self) -> str:
        return f"<TreeNode {self.condition or 'root'}: {self.prediction!r}, {self.rows} rows>"
