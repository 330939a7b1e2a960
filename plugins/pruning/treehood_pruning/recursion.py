"""For pruners that go through a tree node by node, as their authors describe them."""

from collections.abc import Generator
from typing import Any, TypeVar, cast

from treehood import GrownTree

R = TypeVar("R")


def recurse(call: Generator[Any, Any, R]) -> R:
    """Run a recursion in which `yield f(child)` stands for `f(child)`.

    A tree may be deeper than Python's own stack allows.
    """
    stack: list[Generator[Any, Any, Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as done:
            stack.pop()
            result = done.value
    return cast(R, result)


def list_children(tree: GrownTree) -> list[list[int]]:
    """Each node's children, in the order of its branches. Empty branches are left out."""
    children: list[list[int]] = [[] for _ in range(len(tree))]
    for child, parent in enumerate(tree.parent[~tree.is_empty][1:].tolist(), start=1):
        children[parent].append(child)
    return children
