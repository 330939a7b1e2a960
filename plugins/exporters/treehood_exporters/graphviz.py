"""A tree in Graphviz's language."""

import textwrap

import treehood
from treehood import Tree, TreeNode
from treehood.text import printable
from treehood_exporters.notes import formula_notes, marker_notes


def write_dot(tree: Tree) -> str:
    colors = treehood.class_colors(0 if tree.classes is None else len(tree.classes))
    lines = [
        "digraph tree {",
        "  ordering=out;",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        '  edge [arrowhead=none, color="#8795a5", fontname=Helvetica];',
    ]
    notes = marker_notes(tree)
    if notes:
        lines.append(f"  labelloc=t; label={_write_label(*notes)};")
    for node in tree.walk():
        look = ""
        if node.is_leaf and colors and tree.row_leaf is None:
            color = colors[tree.label[node.index]]
            look = f', color="{color}", fillcolor="{color}30"'
        lines.append(f"  {node.index} [label={_write_label(*_describe(node))}{look}];")
        if node.parent is not None:
            label = _write_label(f" {node.condition} ", *_describe_gaps(node, node.parent))
            width = max(0.5, 10 * node.weight / tree.weight[0])
            edge = f"{node.parent.index} -> {node.index}"
            lines.append(f"  {edge} [label={label}, penwidth={width:.1f}];")
    return "\n".join([*lines, "}"])


def _describe(node: TreeNode) -> list[str]:
    if node.is_leaf:
        return [node.answer, *formula_notes(node), node.contents]
    test = node.children[0].condition
    assert test is not None
    return [f"{test.subject}?", node.contents]


def _describe_gaps(node: TreeNode, parent: TreeNode) -> list[str]:
    """The rows that take the branch though they cannot pass its test, in the order of trial."""
    if not parent.met_gaps:
        return []
    place = node.index - node.tree.first_child[parent.index]
    turns = enumerate((tests[place] for tests in parent.stand_ins), 1)
    lines = [f"stand-in {turn}: {test}" for turn, test in turns if test]
    if node.gap_note:
        lines.append(f"and {node.gap_note}")
    return lines


def _write_label(*texts: str) -> str:
    """Graphviz reads backslashes and entities in a label, and limits the length of one string."""
    lines = [
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for text in texts
        for line in textwrap.wrap(printable(text), 60, break_on_hyphens=False) or [""]
    ]
    line_end = '\\n" + "' if len(lines) > 9 else "\\n"
    return f'"{line_end.join(lines)}"'
