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

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


@attrs.frozen
class Step:
    """ "open" starts a block for the rows that pass `test`, and "close" ends it with an answer.
    "answer" is a block that holds nothing but its answer. The outermost block is not opened.
    """

    action: Literal["open", "answer", "close"]
    depth: int
    node: TreeNode
    test: Condition | None = None


Reachable = dict[str, list[int]]
"""For each ordered column that was cut above a node, the codes that can still arrive there."""


def steps(tree: Tree) -> Iterator[Step]:
    """The program. Its tests name the categories of an ordered column, and never their codes."""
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
        last = max(reversed(children), key=lambda child: nesting[child.index])
        ahead: list[Step | tuple[TreeNode, int, Reachable]] = []
        for child in children:
            test, below = _by_name(child.condition, reachable)
            if child is last:
                waiting.append((last, depth, below))
            elif child.is_leaf:
                ahead.append(Step("answer", depth, child, test))
            else:
                ahead += [Step("open", depth, child, test), (child, depth + 1, below)]
        if stays := _stays(children, last):
            ahead.append(Step("answer", depth, node, _by_name(stays, reachable)[0]))
        waiting += reversed(ahead)


def _nesting(tree: Tree) -> list[int]:
    """How many blocks deep each node's program goes: its Strahler number."""
    nesting = [0] * len(tree)
    for node in reversed((~tree.is_leaf).nonzero()[0].tolist()):
        first = tree.first_child[node]
        *_, second, deepest = 0, *sorted(nesting[first : first + tree.n_children[node]])
        nesting[node] = max(deepest, second + 1)
    return nesting


def untaken(tests: list[Condition]) -> Condition | None:
    """What the rows have in common that pass none of a node's tests. None if every row passes."""
    gaps_stay, first = not any(test.gaps for test in tests), tests[0]
    if all(test.operator in ("in", "missing") for test in tests):
        taken = tuple(category for test in tests for category in test.categories)
        return Condition(first.column, "not in", categories=taken, gaps=gaps_stay)
    return Condition(first.column, "missing", gaps=True, terms=first.terms) if gaps_stay else None


def _stays(children: list[TreeNode], last: TreeNode) -> Condition | None:
    """With the other branches ruled out, the test for a row that does not take the last either."""
    stays = untaken([child.condition for child in children if child.condition])
    test = last.condition
    if stays is None or test is None or stays.operator == "missing":
        return stays
    if test.operator == "missing":
        return Condition(test.column, "present")
    return attrs.evolve(stays, categories=test.categories, gaps=not test.gaps)


def columns_in(test: Condition) -> list[Column]:
    return [test.column] if test.column else [column for _, column in test.terms]


def used_columns(tree: Tree, program: list[Step]) -> list[Column]:
    """The columns that some test reads, in the table's order."""
    names = {column.name for step in program if step.test for column in columns_in(step.test)}
    return [column for column in tree.schema.columns if column.name in names]


def markers(column: Column) -> list[str]:
    """The texts that a file's reader takes for a gap in that column."""
    return [text for text in dict.fromkeys(["", *column.markers]) if text not in column.categories]


def numeric_markers(column: Column) -> list[float]:
    """The markers that a program holds as numbers once it has loaded the file, such as -999."""
    texts = (text.replace(column.decimal or ".", ".") for text in markers(column))
    numbers = [float(text) for text in texts if re.fullmatch(_NUMBER, text)]
    return [one for one in numbers if math.isfinite(one) and one not in column.categories]


def marker_notes(tree: Tree) -> list[str]:
    """For an export that people read: what the training file's own markers of a gap were."""
    own = dict.fromkeys(text for column in tree.schema.columns for text in column.missing or ())
    return [f"These values count as missing: {', '.join(map(repr, own))}"] if own else []


def passes(test: Condition, value: float) -> bool:
    """Whether a number that is present passes a test on the order of values."""
    above = test.low is None or value > test.low
    below = test.high is None or value <= test.high
    return (above and below) != (test.operator == "outside")


def _by_name(test: Condition | None, reachable: Reachable) -> tuple[Condition | None, Reachable]:
    """A test of an ordered column as a list of categories, and what passes it. Others are kept."""
    if test is None or (column := test.column) is None or column.kind != "ordered":
        return test, reachable
    codes = reachable.get(column.name, range(len(column.categories)))
    passing = [code for code in codes if test.operator != "missing" and passes(test, code)]
    # A value with no place in the order is a gap, so the gaps' branch takes all but the others.
    listed = sorted(set(codes).difference(passing)) if test.gaps else passing
    names = tuple(column.categories[code] for code in listed)
    named = Condition(column, "not in" if test.gaps else "in", categories=names, gaps=test.gaps)
    return named, reachable | {column.name: passing}
