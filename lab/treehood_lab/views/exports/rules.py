"""A tree as rules, each with one clause for each column on its path."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import attrs

from treehood import Column, Condition, Tree, TreeNode
from treehood.text import amount, printable
from treehood_lab.views.detours import Detour, divides_rows, find_detour, staying, tests_of
from treehood_lab.views.exports.steps import fill_notes, marker_notes, write_answer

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

    def narrowed(self, test: Condition) -> "Clause":
        clause = attrs.evolve(self, gaps=self.gaps and test.gaps)
        named = frozenset(test.categories)
        if test.operator == "present":
            return clause
        if test.operator == "missing":
            return attrs.evolve(clause, spans=(), only=frozenset())
        if test.operator == "in":
            return attrs.evolve(
                clause, only=named - self.never if self.only is None else named & self.only
            )
        if test.operator == "not in":
            only = None if self.only is None else self.only - named
            return attrs.evolve(clause, only=only, never=self.never | named)
        low = -math.inf if test.low is None else test.low
        high = math.inf if test.high is None else test.high
        spans = (
            [(-math.inf, low), (high, math.inf)] if test.operator == "outside" else [(low, high)]
        )
        shared = ((max(a, c), min(b, d)) for a, b in self.spans for c, d in spans)
        return attrs.evolve(clause, spans=tuple((a, b) for a, b in shared if a < b))

    @property
    def has_values(self) -> bool:
        return self.only != frozenset() if self.column.is_category else bool(self.spans)

    def __str__(self) -> str:
        if not self.has_values:
            return f"{self.subject} is missing"
        options = [*self._categories()] if self.column.is_category else [*self._spans()]
        if not options:
            return f"{self.subject} is present"
        options += ["missing"] * self.gaps
        return f"({' or '.join(options)})" if len(options) > 1 else options[0]

    def _categories(self) -> Iterator[str]:
        listed, is_in = (self.never, False) if self.only is None else (self.only, True)
        names = [self.column.show(code) for code in sorted(self.column.codes_of(listed))]
        if len(names) == 1:
            yield f"{self.subject} {'=' if is_in else '!='} {names[0]}"
        elif names:
            yield f"{self.subject} {'in' if is_in else 'not in'} {{{', '.join(names)}}}"

    def _spans(self) -> Iterator[str]:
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


@attrs.frozen
class Rule:
    """The rows that a node answers. At a node that is not a leaf, those that take no branch."""

    clauses: tuple[Clause, ...]
    node: TreeNode

    def __str__(self) -> str:
        premise = f"IF {_join(self.clauses)} THEN" if self.clauses else "ALWAYS"
        support = f"  [{self.node.contents}]" if self.node.is_leaf else ""
        return printable(f"{premise} {write_answer(self.node)}{support}")


def _join(clauses: Iterable[object]) -> str:
    return " AND ".join(map(str, clauses))


Path = dict[Any, Clause]


def merged_rules(tree: Tree) -> Iterator[Rule]:
    """Rules of which every possible row meets exactly one, unless it takes a detour."""
    for node, path in _paths(tree):
        if node.is_leaf:
            yield Rule(tuple(path.values()), node)
            continue
        stays = staying(tests_of(node.children), find_detour(node))
        if stays and (rest := _extended(path, stays)):
            yield Rule(tuple(rest.values()), node)


def describe_paths(tree: Tree, nodes: list[int]) -> dict[int, str]:
    """The merged tests that lead to each of those nodes."""
    wanted = set(nodes)
    found = {
        node.index: _join(path.values()) for node, path in _paths(tree) if node.index in wanted
    }
    return {node: found.get(node) or "all rows" for node in nodes}


def _paths(tree: Tree) -> Iterator[tuple[TreeNode, Path]]:
    waiting: list[tuple[TreeNode, Path]] = [(tree.node(0), {})]
    while waiting:
        node, path = waiting.pop()
        yield node, path
        children = node.children
        for child, test in reversed([*zip(children, tests_of(children), strict=True)]):
            if longer := _extended(path, test):
                waiting.append((child, longer))


def _describe_detour(node: TreeNode, path: Path, detour: Detour) -> Iterator[str]:
    tests = {child.index: child.condition for child in node.children}
    # The path is what the row counts as having passed, so the gap is not merged into it.
    unplaced = _extended({}, detour.test) or {}
    where = f"AFTER {_join(path.values())}, " if path else ""
    yield f"{where}IF {_join(unplaced.values())} THEN"
    for stand_in in detour.stand_ins:
        yield from (f"  if {test}, count it as {tests[at]}" for at, test in stand_in.items())
    parts = [
        f"{'it' if share == 1 else amount(100 * share) + '%'} as {tests[child]}"
        for child, share in detour.shares.items()
    ]
    outcome = f"count {', '.join(parts)}" if parts else f"answer {write_answer(node)}"
    yield f"  {'otherwise ' * bool(detour.stand_ins)}{outcome}"


def _extended(path: Path, test: Condition) -> Path | None:
    """None if no row can pass."""
    key = test.column.name if test.column else test.terms
    so_far = path.get(key) or Clause(test.subject, test.column or Column("sum", "number"))
    clause = so_far.narrowed(test)
    return path | {key: clause} if clause.has_values or clause.gaps else None


def rules(tree: Tree) -> str:
    found = list(merged_rules(tree))
    lines = [*marker_notes(tree), *(str(rule) for rule in found if rule.node.is_leaf)]
    if others := [str(rule) for rule in found if not rule.node.is_leaf]:
        lines += ["", "A row that takes no branch of a node gets that node's answer:", *others]
    detours = [
        printable(line)
        for node, path in _paths(tree)
        if (detour := find_detour(node))
        for line in _describe_detour(node, path, detour)
    ]
    if detours:
        lines += ["", "A row that a test cannot place goes on by the first line that fits it:"]
        lines += detours
    if divides_rows(tree):
        lines.append("A divided row gets the mean of its parts' answers, weighted by their shares.")
    if tree.fill is not None:
        lines += ["", *map(printable, fill_notes(tree))]
    return "\n".join(lines)
