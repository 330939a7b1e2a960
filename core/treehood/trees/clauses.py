"""The path to a node, with all its tests of one column merged into one clause."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Literal

import attrs

from treehood.tables.column import Column
from treehood.trees.conditions import Condition
from treehood.trees.detours import tests_of
from treehood.trees.node_arrays import NodeArrays
from treehood.trees.nodes import TreeNode

_EVERYTHING = ((-math.inf, math.inf),)


@attrs.frozen
class Clause:
    """The values of one column, or weighted sum, that a path lets through."""

    subject: str
    column: Column
    gaps: bool = True
    spans: tuple[tuple[float, float], ...] = _EVERYTHING
    """Of ordered values: each from above its first number up to its second."""
    only: frozenset[Any] | None = None
    """Of categories: these or, if None, any but those in `never`."""
    never: frozenset[Any] = frozenset()

    def narrow(self, test: Condition) -> "Clause":
        """The clause for the values that also pass the test."""
        clause = attrs.evolve(self, gaps=self.gaps and test.mentions_gaps)
        named = frozenset(test.categories)
        if test.operator == "present":
            return clause
        if test.operator == "missing":
            return attrs.evolve(clause, spans=(), only=frozenset())
        if test.operator == "in":
            only = named - self.never if self.only is None else named & self.only
            return attrs.evolve(clause, only=only)
        if test.operator == "not in":
            left = None if self.only is None else self.only - named
            return attrs.evolve(clause, only=left, never=self.never | named)
        low = -math.inf if test.low is None else test.low
        high = math.inf if test.high is None else test.high
        if test.operator == "outside":
            spans = [(-math.inf, low), (high, math.inf)]
        else:
            spans = [(low, high)]
        overlaps = [(max(a, c), min(b, d)) for a, b in self.spans for c, d in spans]
        return attrs.evolve(clause, spans=tuple((a, b) for a, b in overlaps if a < b))

    @property
    def has_values(self) -> bool:
        """Whether anything but a gap gets through."""
        if self.column.is_category:
            return self.only != frozenset()
        return bool(self.spans)

    def __str__(self) -> str:
        if not self.has_values:
            return f"{self.subject} is missing"
        options = list(self._write_categories() if self.column.is_category else self._write_spans())
        if not options:
            return f"{self.subject} is present"
        if self.gaps:
            options.append("missing")
        return f"({' or '.join(options)})" if len(options) > 1 else options[0]

    def _write_categories(self) -> Iterator[str]:
        listed = self.never if self.only is None else self.only
        if listed:
            codes = sorted(self.column.codes_of(listed))
            categories = tuple(self.column.categories[code] for code in codes)
            operator: Literal["in", "not in"] = "not in" if self.only is None else "in"
            yield str(Condition(self.column, operator, categories=categories))

    def _write_spans(self) -> Iterator[str]:
        for low, high in self.spans:
            if high < math.inf:
                start = ""
                if low > -math.inf:
                    sign, number = self._write_test(">", low).split(" ", 1)
                    start = f"{number} {sign.replace('>', '<')} "
                yield f"{start}{self.subject} {self._write_test('<=', high)}"
            elif low > -math.inf:
                yield f"{self.subject} {self._write_test('>', low)}"

    def _write_test(self, operator: Literal["<=", ">"], cut: float) -> str:
        """The sign and the number, as the tree's own text has them."""
        return str(Condition(self.column, operator, cut, cut)).removeprefix(f"{self.column.name} ")


Path = dict[Hashable, Clause]
"""The clause of each column, or weighted sum, in the order in which they are first tested."""


def walk_paths(tree: NodeArrays) -> Iterator[tuple[TreeNode, Path]]:
    """Every node that some row can reach by passing tests, with the path to it."""
    waiting: list[tuple[TreeNode, Path]] = [(TreeNode(tree, 0), {})]
    while waiting:
        node, path = waiting.pop()
        yield node, path
        children = node.children
        branches = list(zip(children, tests_of(children), strict=True))
        for child, test in reversed(branches):
            longer = extend_path(path, test)
            if longer is not None:
                waiting.append((child, longer))


def extend_path(path: Path, test: Condition) -> Path | None:
    """The path with one more test, or None if no row can pass them all."""
    key = test.column.name if test.column else test.terms
    so_far = path.get(key) or Clause(test.subject, test.column or Column("sum", "number"))
    clause = so_far.narrow(test)
    if clause.has_values or clause.gaps:
        return path | {key: clause}
    return None


def join_clauses(clauses: Iterable[Clause]) -> str:
    return " AND ".join(map(str, clauses))


def describe_paths(tree: NodeArrays, nodes: list[int]) -> dict[int, str]:
    """The merged tests that lead to each of those nodes."""
    descriptions = dict.fromkeys(nodes, "all rows")
    for node, path in walk_paths(tree):
        if path and node.index in descriptions:
            descriptions[node.index] = join_clauses(path.values())
    return descriptions
