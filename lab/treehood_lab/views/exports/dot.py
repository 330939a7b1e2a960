"""A tree in Graphviz's language."""

import textwrap

import treehood
from treehood import Tree, TreeNode
from treehood.text import printable
from treehood_lab.outputs.text import answer
from treehood_lab.views.exports.steps import marker_notes


def dot(tree: Tree) -> str:
    colors = treehood.class_colors(0 if tree.classes is None else len(tree.classes))
    lines = [
        "digraph tree {",
        "  ordering=out;",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica];',
        '  edge [arrowhead=none, color="#8795a5", fontname=Helvetica];',
    ]
    lines += [f"  labelloc=t; label={_label(note)};" for note in marker_notes(tree)]
    for node in tree.walk():
        look = ""
        if node.is_leaf and colors:
            color = colors[tree.label[node.index]]
            look = f', color="{color}", fillcolor="{color}30"'
        lines.append(f"  {node.index} [label={_label(_title(node), node.contents)}{look}];")
        if node.parent is not None:
            width = max(0.5, 10 * node.weight / tree.weight[0])
            edge = f"label={_label(f' {node.condition} ')}, penwidth={width:.1f}"
            lines.append(f"  {node.parent.index} -> {node.index} [{edge}];")
    return "\n".join([*lines, "}"])


def _title(node: TreeNode) -> str:
    if node.is_leaf:
        return answer(node.prediction, node.tree.classes is not None)
    test = node.children[0].condition
    assert test is not None
    return f"{test.subject}?"


def _label(*texts: str) -> str:
    """Graphviz reads backslashes and entities in a label, and limits the length of one string."""
    lines = [
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for text in texts
        for line in textwrap.wrap(printable(text), 60, break_on_hyphens=False) or [""]
    ]
    return '"' + '\\n" + "'.join(lines) + '"' if len(lines) > 9 else '"' + "\\n".join(lines) + '"'
