"""A tree as lines of text."""

from collections.abc import Iterator

from treehood.text import listing, printable
from treehood.trees.formula_text import read_formula
from treehood.trees.node_arrays import NodeArrays
from treehood.trees.nodes import TreeNode

MAX_INDENT = 40
"""Deeper nodes state their depth, or the text of a deep tree would be mostly margin."""


def walk(tree: NodeArrays, empty: bool) -> Iterator[TreeNode]:
    """Every node, each before its children. `empty` adds the branches that no row took."""
    waiting = [TreeNode(tree, 0)]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.branches if empty else node.children)


def render(tree: NodeArrays, empty: bool, max_lines: int | None) -> str:
    """A line for each node, each before its children. `empty` adds the branches with no rows."""
    last_depth = int(tree.depth[-1])
    if max_lines is not None and len(tree) > max_lines:  # show only the levels that fit whole
        last_depth = max(1, int(tree.depth[max_lines]) - 1)
    lines: list[str] = []
    n_shown = 0
    # Each entry is a node, its margin, and how its children's margins start.
    waiting = [(TreeNode(tree, 0), "", "")]
    while waiting and len(lines) != max_lines:
        node, margin, indent = waiting.pop()
        n_shown += not node.is_empty
        if node.depth == last_depth and not node.is_leaf:
            lines.append(f"{margin}{_describe(node)} ...")
            continue
        lines.append(margin + _describe(node))
        for place, child in enumerate(reversed(node.branches if empty else node.children)):
            twig, trunk = ("|-- ", "|   ") if place else ("`-- ", "    ")
            if child.depth > MAX_INDENT:
                twig = f"(depth {child.depth}) "
                trunk = ""
            waiting.append((child, indent + twig, indent + trunk))
    if waiting or n_shown < len(tree):
        lines.append(f"(cut short: {n_shown:,} of {len(tree):,} nodes are shown)")
    return "\n".join(lines)


def _describe(node: TreeNode) -> str:
    """Its test and its rows. A leaf's answer follows an arrow; a split's number, its rows."""
    tree = node.tree
    test = str(node.condition or "all rows")
    if node.gap_note:
        test += f" (and {node.gap_note})"
    # Weights that stand for repeated rows print as those rows would.
    as_repeats = tree.weighting == "repeats" and tree.classes is not None and not node.is_empty
    contents = node._tally() if as_repeats else node.contents
    if node.is_leaf:
        limits = "" if tree.fill is None else read_formula(tree, node.index).write_limits()
        answer = f"{node.answer}, {limits}" if limits else node.answer
        return printable(f"{test} -> {answer}  [{contents}]")
    if tree.classes is None:
        contents += f", {node.answer}"
    stand_ins = node.stand_ins if node.met_gaps else []
    others = [next(filter(None, tests)).subject for tests in stand_ins]
    follow = f"  gaps follow {listing(others, 3, quoted=False)}" if others else ""
    return printable(f"{test}  [{contents}]{follow}")
