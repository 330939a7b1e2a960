"""Where a split sends the rows that pass none of its own tests: by stand-ins, or else by shares."""

import math

import attrs

from treehood.tables.column import Column
from treehood.trees.conditions import Condition
from treehood.trees.nodes import TreeNode
from treehood.trees.tree import Tree


@attrs.frozen
class Detour:
    """Children go by their indices."""

    test: Condition
    """The rows that take it: those with a gap and, under some gap rules, an unseen category."""
    stand_ins: list[dict[int, Condition]]
    """Tried in turn. Each has a test for the children that it sends rows to."""
    shares: dict[int, float]
    """For a row that no stand-in places. If there are none, the row stays at the node."""


def find_detour(node: TreeNode, children: list[TreeNode] | None = None) -> Detour | None:
    """None at a leaf, where a branch's own test takes the gaps, and where they simply stay."""
    if node.tree.splits.gaps is None:
        return None
    children = node.children if children is None else children
    shares = {
        child.index: child.gap_share
        for child, test in zip(children, tests_of(children), strict=True)
        if child.gap_share and not test.gaps
    }
    stand_ins = [
        {child.index: test for child, test in zip(children, tests, strict=True) if test}
        for tests in node.stand_ins
    ]
    if not (shares or stand_ins):
        return None
    test = untaken(tests_of(children))
    assert test is not None
    if not node.takes_unseen:
        test = attrs.evolve(test, operator="missing", categories=())
    return Detour(test, stand_ins, shares)


def untaken(tests: list[Condition]) -> Condition | None:
    """What the rows have in common that pass none of a node's tests. None if every row passes."""
    gaps_stay = not any(test.gaps for test in tests)
    first = tests[0]
    if all(test.operator in ("in", "missing") for test in tests):
        taken = tuple(category for test in tests for category in test.categories)
        return Condition(first.column, "not in", categories=taken, gaps=gaps_stay)
    return Condition(first.column, "missing", gaps=True, terms=first.terms) if gaps_stay else None


def staying(tests: list[Condition], detour: Detour | None) -> Condition | None:
    """As `untaken`, without the rows that take the detour."""
    stays = untaken(tests)
    if stays is None or detour is None:
        return stays
    return None if stays == detour.test else attrs.evolve(stays, gaps=False)


def can_answer(node: TreeNode) -> bool:
    """Whether any row can end at the node."""
    if node.is_leaf:
        return True
    children = node.children
    detour = find_detour(node, children)
    return staying(tests_of(children), detour) is not None or not (detour is None or detour.shares)


def passes(test: Condition, value: float) -> bool:
    """Whether an encoded value, or weighted sum, passes the test."""
    if math.isnan(value):
        return test.gaps
    if test.operator in ("missing", "present"):
        return test.operator == "present"
    if test.column and test.operator in ("in", "not in"):
        return (value in test.column.codes_of(test.categories)) == (test.operator == "in")
    above = test.low is None or value > test.low
    below = test.high is None or value <= test.high
    return (above and below) != (test.operator == "outside")


def tests_of(children: list[TreeNode]) -> list[Condition]:
    return [child.condition for child in children if child.condition]


def columns_in(test: Condition) -> list[Column]:
    return [test.column] if test.column else [column for _, column in test.terms]


def used_columns(tree: Tree) -> list[Column]:
    """The columns that some test, stand-in or formula reads, in the table's order."""
    is_used = tree._columns_used()
    if tree.splits.gaps is not None:
        is_used[tree.splits.gaps.stand_ins.list_columns()[1]] = True
    return [tree.schema.columns[place] for place in is_used.nonzero()[0]]
