"""A tree as a program of tests and answers that is shallow, however deep the tree is.

Python and SQL both limit nesting. So at each node one branch is not nested: once the others have
been ruled out, it carries on in the same block. Choosing the branch that would nest deepest keeps
the nesting within log2 of the number of leaves.
"""

from collections.abc import Iterator
from typing import Literal

import attrs

from treehood import Column, Condition, Tree, TreeNode


@attrs.frozen
class Step:
    """ "open" starts a block for the rows that pass `test`, and "close" ends it with an answer.
    "answer" is a block that holds nothing but its answer. The outermost block is not opened.
    """

    action: Literal["open", "answer", "close"]
    depth: int
    node: TreeNode
    test: Condition | None = None


def steps(tree: Tree) -> Iterator[Step]:
    nesting = _nesting(tree)
    waiting: list[Step | tuple[TreeNode, int]] = [(tree.node(0), 0)]
    while waiting:
        next_up = waiting.pop()
        if isinstance(next_up, Step):
            yield next_up
            continue
        node, depth = next_up
        if node.is_leaf:
            yield Step("close", depth, node)
            continue
        children = node.children
        last = max(reversed(children), key=lambda child: nesting[child.index])
        ahead: list[Step | tuple[TreeNode, int]] = []
        for child in children:
            if child is not last and child.is_leaf:
                ahead.append(Step("answer", depth, child, child.condition))
            elif child is not last:
                ahead += [Step("open", depth, child, child.condition), (child, depth + 1)]
        if stays := _stays(node, children, last):
            ahead.append(Step("answer", depth, node, stays))
        waiting += [(last, depth), *reversed(ahead)]


def _nesting(tree: Tree) -> list[int]:
    """How many blocks deep each node's program goes: its Strahler number."""
    nesting = [0] * len(tree)
    for node in reversed((~tree.is_leaf).nonzero()[0].tolist()):
        first = tree.first_child[node]
        *_, second, deepest = 0, *sorted(nesting[first : first + tree.n_children[node]])
        nesting[node] = max(deepest, second + 1)
    return nesting


def _stays(node: TreeNode, children: list[TreeNode], last: TreeNode) -> Condition | None:
    """With the other branches ruled out, the test for a row that does not take the last either."""
    test = last.condition
    assert test is not None
    if node.shape in ("multiway", "subset"):
        if test.operator == "missing":
            return Condition(test.column, "present")
        return Condition(test.column, "not in", categories=test.categories, gaps=not test.gaps)
    if any(child.condition and child.condition.gaps for child in children):
        return None
    return Condition(test.column, "missing", gaps=True, terms=test.terms)


def columns_in(test: Condition) -> list[Column]:
    return [test.column] if test.column else [column for _, column in test.terms]


def used_columns(tree: Tree, program: list[Step]) -> list[Column]:
    """The columns that some test reads, in the table's order."""
    names = {column.name for step in program if step.test for column in columns_in(step.test)}
    return [column for column in tree.schema.columns if column.name in names]


def passes(test: Condition, value: float) -> bool:
    """Whether a number that is present passes a test on the order of values."""
    above = test.low is None or value > test.low
    below = test.high is None or value <= test.high
    return (above and below) != (test.operator == "outside")


def by_name(test: Condition) -> Condition:
    """A cut of an ordered column as a list of the categories that pass. Others are unchanged."""
    column = test.column
    if column is None or column.kind != "ordered" or test.operator in ("missing", "present"):
        return test
    passing = tuple(value for code, value in enumerate(column.categories) if passes(test, code))
    return Condition(column, "in", categories=passing, gaps=test.gaps)
