"""A tree as a program of tests and answers that is shallow, however deep the tree is.

Python and SQL both limit nesting. So at each node one branch is not nested: once the others have
been ruled out, it carries on in the same block. Choosing the branch that would nest deepest keeps
the nesting within log2 of the number of leaves.
"""

import math
from collections.abc import Iterator
from typing import Literal

import attrs

from treehood import Condition, Tree, TreeNode
from treehood.trees.detours import Detour, find_detour, passes, staying, tests_of, untaken

OPPOSITE = {"<=": ">", "<": ">="}


def shorten_cut(cut: float) -> tuple[str, float]:
    """The sign and the number that say "at most the cut" exactly, and in the fewest digits.

    >>> shorten_cut(2.45), shorten_cut(60.99999999999999)
    (('<=', 2.45), ('<', 61.0))
    """
    above = math.nextafter(cut, math.inf)
    is_shorter = math.isfinite(above) and len(repr(above)) + 4 < len(repr(cut))
    return ("<", above) if is_shorter else ("<=", cut)


@attrs.frozen
class Fallback:
    """Another way into a step, for the rows that a split cannot place: those that pass `test`."""

    test: Condition
    verdicts: list[tuple[Condition, bool]]
    """The first stand-in that the row passes says whether it takes the step."""
    otherwise: bool


@attrs.frozen
class Step:
    """One line of the program.

    The action "open" starts a block for the rows that pass `test`, and "close" ends it with an
    answer. "answer" is a block that holds nothing but its answer. The outermost is not opened.
    """

    action: Literal["open", "answer", "close"]
    depth: int
    node: TreeNode
    test: Condition | None = None
    fallback: Fallback | None = None


Reachable = dict[str, list[int]]
"""For each ordered column that was cut above a node, the codes that can still arrive there."""


@attrs.frozen
class _Subtree:
    """A node whose steps are yet to be written, in a block of that depth."""

    node: TreeNode
    depth: int
    reachable: Reachable


def list_steps(tree: Tree) -> Iterator[Step]:
    """The program, for a tree that divides no row.

    Its tests name the categories of an ordered column, and never their codes.
    """
    nesting = _measure_nesting(tree)
    waiting: list[Step | _Subtree] = [_Subtree(tree.node(0), 0, {})]
    while waiting:
        item = waiting.pop()
        if isinstance(item, Step):
            yield item
        elif item.node.is_leaf:
            yield Step("close", item.depth, item.node)
        else:
            waiting += reversed(list(_expand(item, nesting)))


def _expand(subtree: _Subtree, nesting: list[int]) -> Iterator[Step | _Subtree]:
    """One split: its nested branches, the rows that stay at it, and the branch that carries on."""
    node = subtree.node
    depth = subtree.depth
    reachable = subtree.reachable
    children = node.children
    tests = tests_of(children)
    detour = find_detour(node, children)
    # Where the nesting allows, categories that take gaps come last, and need no list of markers.
    lists_markers = [test.gaps and bool(test.categories) for test in tests]
    last = max(
        reversed(range(len(children))),
        key=lambda place: (nesting[children[place].index], lists_markers[place]),
    )
    for place, child in enumerate(children):
        if place == last:
            continue
        test, below = _name_categories(tests[place], reachable)
        fallback = _fall_back(detour, child.index, node.index)
        if child.is_leaf:
            yield Step("answer", depth, child, test, fallback)
        else:
            yield Step("open", depth, child, test, fallback)
            yield _Subtree(child, depth + 1, below)

    stays = _find_staying(tests, tests[last], detour)
    fallback = _fall_back(detour, node.index, node.index)
    if stays is not None:
        yield Step("answer", depth, node, _name_categories(stays, reachable)[0], fallback)
    elif fallback is not None:
        yield Step("answer", depth, node, None, fallback)
    yield _Subtree(children[last], depth, _name_categories(tests[last], reachable)[1])


def _find_staying(
    tests: list[Condition], last: Condition, detour: Detour | None
) -> Condition | None:
    """With the other branches ruled out, the test for a row that does not take the last either."""
    if staying(tests, detour) is None:
        return None
    stays = untaken(tests)
    assert stays is not None
    if stays.operator == "missing":
        return stays
    if last.operator == "missing":
        return Condition(last.column, "present")
    # A gap takes the detour, if there is one, so then only an unseen category stays.
    gaps_stay = detour is None and not last.gaps
    return attrs.evolve(stays, categories=last.categories, gaps=gaps_stay)


def _fall_back(detour: Detour | None, goal: int, split: int) -> Fallback | None:
    """The detour, as a test of whether it leads to the node `goal`. None if it never does."""
    if detour is None:
        return None
    otherwise = goal in (detour.shares or [split])
    verdicts = []
    for tests in detour.stand_ins:
        others = [test for child, test in tests.items() if child != goal]
        if len(others) > 1 and others[0].operator == "in":
            listed = tuple(category for test in others for category in test.categories)
            others = [attrs.evolve(others[0], categories=listed)]
        if goal in tests:
            verdicts.append((_by_name(tests[goal]), True))
        verdicts += [(_by_name(test), False) for test in others]
    while verdicts and verdicts[-1][1] == otherwise:
        verdicts.pop()
    if not (verdicts or otherwise):
        return None
    return Fallback(_by_name(detour.test), verdicts, otherwise)


@attrs.frozen
class Fork:
    """One split of a tree that divides rows. Each test comes with the child that it leads to."""

    node: int
    tests: list[tuple[Condition, int]]
    detour_test: Condition | None
    stand_ins: list[tuple[Condition, int]]
    shares: dict[int, float]


def list_forks(tree: Tree) -> Iterator[Fork]:
    """Every split on its own. A divided row takes several paths, which nested tests cannot do."""
    for node in map(tree.node, (~tree.is_leaf).nonzero()[0].tolist()):
        children = node.children
        pairs = zip(tests_of(children), children, strict=True)
        tests = [(_by_name(test), child.index) for test, child in pairs]
        detour = find_detour(node, children)
        if detour is None:
            yield Fork(node.index, tests, None, [], {})
            continue
        others = [(_by_name(test), at) for one in detour.stand_ins for at, test in one.items()]
        yield Fork(node.index, tests, _by_name(detour.test), others, detour.shares)


def _measure_nesting(tree: Tree) -> list[int]:
    """How many blocks deep each node's program goes: its Strahler number."""
    nesting = [0] * len(tree)
    for node in reversed((~tree.is_leaf).nonzero()[0].tolist()):
        first = tree.first_child[node]
        below = sorted(nesting[first : first + tree.n_children[node]])
        nesting[node] = max(below[-1], below[-2] + 1)
    return nesting


def _by_name(test: Condition) -> Condition:
    return _name_categories(test, {})[0]


def _name_categories(test: Condition, reachable: Reachable) -> tuple[Condition, Reachable]:
    """A test of an ordered column as a list of categories, and what passes it. Others are kept."""
    column = test.column
    if column is None or column.kind != "ordered":
        return test, reachable
    codes = reachable.get(column.name, range(len(column.categories)))
    passing = [code for code in codes if passes(test, code)]
    # A value with no place in the order is a gap, so the gaps' branch takes all but the others.
    listed = sorted(set(codes).difference(passing)) if test.gaps else passing
    names = tuple(column.categories[code] for code in listed)
    by_name = Condition(column, "not in" if test.gaps else "in", categories=names, gaps=test.gaps)
    return by_name, reachable | {column.name: passing}
