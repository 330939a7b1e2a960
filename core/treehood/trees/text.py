"""A tree as lines of text."""

from typing import TYPE_CHECKING

import numpy as np

from treehood.trees.readable import TreeNode

if TYPE_CHECKING:
    from treehood.trees.tree import Tree

MAX_INDENT = 40
"""Deeper nodes state their depth, or the text of a deep tree would be mostly margin."""
MAX_CLASSES = 8


def render(tree: "Tree", empty: bool, max_lines: int | None) -> str:
    deepest = int(tree.depth[-1])
    if max_lines is not None and len(tree) > max_lines:
        deepest = max(1, int(tree.depth[max_lines]) - 1)
    lines: list[str] = []
    shown = 0
    waiting = [(tree.node(0), "", "")]
    while waiting and len(lines) != max_lines:
        node, margin, below = waiting.pop()
        is_folded = node.depth == deepest and not node.is_leaf
        lines.append(margin + _line(tree, node) + " ..." * is_folded)
        shown += not node.is_empty
        children = [] if is_folded else node.branches if empty else node.children
        for place, child in enumerate(reversed(children)):
            twig, trunk = ("|-- ", "|   ") if place else ("`-- ", "    ")
            if child.depth > MAX_INDENT:
                twig, trunk = f"(depth {child.depth}) ", ""
            waiting.append((child, below + twig, below + trunk))
    if waiting or shown < len(tree):
        lines.append(f"(cut short: {shown:,} of {len(tree):,} nodes are shown)")
    return "\n".join(lines)


def _line(tree: "Tree", node: TreeNode) -> str:
    line = str(node.condition or "all rows")
    if node.is_leaf:
        answer = node.prediction
        line += f" -> {amount(answer) if tree.classes is None else answer}"
    return printable(f"{line}  [{contents(tree, node)}]")


def contents(tree: "Tree", node: TreeNode) -> str:
    """A node's largest classes, or its rows and mean."""
    if node.is_empty:
        return "no rows"
    if tree.classes is None:
        rows = f"{node.rows} row{'s' * (node.rows != 1)}"
        return rows if node.is_leaf else f"{rows}, {amount(node.prediction)}"
    counts = tree.counts[node.index]
    present = counts.nonzero()[0]
    largest = np.sort(present[np.argsort(-counts[present], kind="stable")[:MAX_CLASSES]])
    listed = [f"{tree.classes[at]}: {amount(counts[at])}" for at in largest]
    others = len(present) - len(largest)
    return ", ".join(listed) + f", {others} more" * (others > 0)


def amount(number: float) -> str:
    """Six significant digits, but every digit before the point."""
    return f"{number:.0f}" if 1e5 <= abs(number) < 1e16 else f"{number:.6g}"


def printable(text: str) -> str:
    """Line ends and escape codes spelt out, so that a user's text cannot act on a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
