"""A tree as a program of tests and answers that is shallow, however deep the tree is.

Python and SQL both limit nesting. So at each node one branch is not nested: once the others have
been ruled out, it carries on in the same block. Choosing the branch that would nest deepest keeps
the nesting within log2 of the number of leaves.
"""

import math
import re
from collections.abc import Iterator
from typing import Literal

import attrs

from treehood import Column, Condition, Tree, TreeNode
from treehood.trees.detours import Detour, find_detour, passes, staying, tests_of, untaken

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


@attrs.frozen
class Fallback:
    """Another way into a step, for the rows that a split cannot place: those that pass `test`."""

    test: Condition
    verdicts: list[tuple[Condition, bool]]
    """The first stand-in that the row passes says whether it takes the step."""
    otherwise: bool


@attrs.frozen
class Step:
    """ "open" starts a block for the rows that pass `test`, and "close" ends it with an answer.
    "answer" is a block that holds nothing but its answer. The outermost block is not opened.
    """

    action: Literal["open", "answer", "close"]
    depth: int
    node: TreeNode
    test: Condition | None = None
    fallback: Fallback | None = None


Reachable = dict[str, list[int]]
"""For each ordered column that was cut above a node, the codes that can still arrive there."""


def steps(tree: Tree) -> Iterator[Step]:
    """The program, for a tree that divides no row.

    Its tests name the categories of an ordered column, and never their codes.
    """
    nesting = _nesting(tree)
    waiting: list[Step | tuple[TreeNode, int, Reachable]] = [(tree.node(0), 0, {})]
    while waiting:
        next_up = waiting.pop()
        if isinstance(next_up, Step):
            yield next_up
            continue
        node, depth, reachable = next_up
        if node.is_leaf:
            yield Step("close", depth, node)
            continue
        children = node.children
        detour = find_detour(node, children)
        last = max(reversed(children), key=lambda child: nesting[child.index])
        ahead: list[Step | tuple[TreeNode, int, Reachable]] = []
        for child in children:
            test, below = _by_name(child.condition, reachable)
            if child is last:
                waiting.append((last, depth, below))
                continue
            fallback = _fall_back(detour, child.index, node.index)
            if child.is_leaf:
                ahead.append(Step("answer", depth, child, test, fallback))
            else:
                ahead += [Step("open", depth, child, test, fallback), (child, depth + 1, below)]
        stays = _stays(children, last)
        fallback = _fall_back(detour, node.index, node.index)
        if detour and stays:  # only an unseen category can stay without taking the detour
            stays = staying(tests_of(children), detour) and attrs.evolve(stays, gaps=False)
        if stays or fallback:
            ahead.append(Step("answer", depth, node, _by_name(stays, reachable)[0], fallback))
        waiting += reversed(ahead)


def _fall_back(detour: Detour | None, goal: int, split: int) -> Fallback | None:
    """The detour, as a test of whether it leads to the node `goal`. None if it never does."""
    if detour is None:
        return None
    verdicts, otherwise = [], goal in (detour.shares or [split])
    for tests in detour.stand_ins:
        others = [test for child, test in tests.items() if child != goal]
        if len(others) > 1 and others[0].operator == "in":
            listed = tuple(category for test in others for category in test.categories)
            others = [attrs.evolve(others[0], categories=listed)]
        verdicts += [(named(tests[goal]), True)] if goal in tests else []
        verdicts += [(named(test), False) for test in others]
    while verdicts and verdicts[-1][1] == otherwise:
        verdicts.pop()
    return Fallback(named(detour.test), verdicts, otherwise) if verdicts or otherwise else None


@attrs.frozen
class Fork:
    """One split of a tree that divides rows. Each test comes with the child that it leads to."""

    node: int
    tests: list[tuple[Condition, int]]
    detour_test: Condition | None
    stand_ins: list[tuple[Condition, int]]
    shares: dict[int, float]


def forks(tree: Tree) -> Iterator[Fork]:
    """Every split on its own. A divided row takes several paths, which nested tests cannot do."""
    for node in map(tree.node, (~tree.is_leaf).nonzero()[0].tolist()):
        children = node.children
        pairs = zip(tests_of(children), children, strict=True)
        tests = [(named(test), child.index) for test, child in pairs]
        if (detour := find_detour(node, children)) is None:
            yield Fork(node.index, tests, None, [], {})
            continue
        others = [(named(test), at) for one in detour.stand_ins for at, test in one.items()]
        yield Fork(node.index, tests, named(detour.test), others, detour.shares)


def _nesting(tree: Tree) -> list[int]:
    """How many blocks deep each node's program goes: its Strahler number."""
    nesting = [0] * len(tree)
    for node in reversed((~tree.is_leaf).nonzero()[0].tolist()):
        first = tree.first_child[node]
        *_, second, deepest = 0, *sorted(nesting[first : first + tree.n_children[node]])
        nesting[node] = max(deepest, second + 1)
    return nesting


def _stays(children: list[TreeNode], last: TreeNode) -> Condition | None:
    """With the other branches ruled out, the test for a row that does not take the last either."""
    stays = untaken(tests_of(children))
    test = last.condition
    if stays is None or test is None or stays.operator == "missing":
        return stays
    if test.operator == "missing":
        return Condition(test.column, "present")
    return attrs.evolve(stays, categories=test.categories, gaps=not test.gaps)


def markers(column: Column) -> list[str]:
    """The texts that a file's reader takes for a gap in that column."""
    return [text for text in dict.fromkeys(["", *column.markers]) if text not in column.categories]


def numeric_markers(column: Column) -> list[float]:
    """The markers that a program holds as numbers once it has loaded the file, such as -999."""
    texts = (text.replace(column.decimal or ".", ".") for text in markers(column))
    numbers = [float(text) for text in texts if re.fullmatch(_NUMBER, text)]
    return [one for one in numbers if math.isfinite(one) and one not in column.categories]


def named(test: Condition) -> Condition:
    """The test, with an ordered column's categories in place of their codes."""
    return _by_name(test, {})[0] or test


def _by_name(test: Condition | None, reachable: Reachable) -> tuple[Condition | None, Reachable]:
    """A test of an ordered column as a list of categories, and what passes it. Others are kept."""
    if test is None or (column := test.column) is None or column.kind != "ordered":
        return test, reachable
    codes = reachable.get(column.name, range(len(column.categories)))
    passing = [code for code in codes if passes(test, code)]
    # A value with no place in the order is a gap, so the gaps' branch takes all but the others.
    listed = sorted(set(codes).difference(passing)) if test.gaps else passing
    names = tuple(column.categories[code] for code in listed)
    by_name = Condition(column, "not in" if test.gaps else "in", categories=names, gaps=test.gaps)
    return by_name, reachable | {column.name: passing}
