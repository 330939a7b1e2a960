"""A tree in Graphviz's language."""

import textwrap

import treehood
from treehood import Tree, TreeNode
from treehood.text import printable
from treehood_exporters.notes import fill_notes, marker_notes


def write_dot(tree: Tree) -> str:
    colors = treehood.class_colors(0 if tree.classes is None else len(tree.classes))
    lines = [
        "digraph tree {",
        "  ordering=out;",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        '  edge [arrowhead=none, color="#8795a5", fontname=Helvetica];',
    ]
    if notes := marker_notes(tree) + fill_notes(tree):
        lines.append(f"  labelloc=t; label={_label(*notes)};")
    for node in tree.walk():
        look = ""
        if node.is_leaf and colors:
            color = colors[tree.label[node.index]]
            look = f', color="{color}", fillcolor="{color}30"'
        lines.append(f"  {node.index} [label={_label(_title(node), node.contents)}{look}];")
        if node.parent is not None:
            width = max(0.5, 10 * node.weight / tree.weight[0])
            edge = f"label={_label(f' {node.condition} ', *_gaps(node))}, penwidth={width:.1f}"
            lines.append(f"  {node.parent.index} -> {node.index} [{edge}];")
    return "\n".join([*lines, "}"])


def _title(node: TreeNode) -> str:
    if node.is_leaf:
        return node.answer
    test = node.children[0].condition
    assert test is not None
    return f"{test.subject}?"


def _gaps(node: TreeNode) -> list[str]:
    """The rows that take the branch though they cannot pass its test, in the order of trial."""
    assert node.parent is not None
    place = node.index - node.tree.first_child[node.parent.index]
    tests = enumerate((tests[place] for tests in node.parent.stand_ins), 1)
    lines = [f"stand-in {turn}: {test}" for turn, test in tests if test]
    return lines + [f"and {node.gap_note}"] * bool(node.gap_note)


def _label(*texts: str) -> str:
    """Graphviz reads backslashes and entities in a label, and limits the length of one string."""
    lines = [
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for text in texts
        for line in textwrap.wrap(printable(text), 60, break_on_hyphens=False) or [""]
    ]
    return '"' + '\\n" + "'.join(lines) + '"' if len(lines) > 9 else '"' + "\\n".join(lines) + '"'
