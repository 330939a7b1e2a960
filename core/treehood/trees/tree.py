"""A fitted tree, with the ways to read, print and draw it."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import attrs

from treehood import drawing
from treehood.trees import readable, text
from treehood.trees.nodes import NodeArrays


class Tree(NodeArrays):
    """Node 0 is the root, and nodes are numbered level by level. `walk` yields readable ones."""

    def node(self, index: int) -> readable.TreeNode:
        """One node, in column and category names."""
        return readable.TreeNode(self, range(len(self))[index])

    def walk(self, empty: bool = False) -> Iterator[readable.TreeNode]:
        """Every node, each before its children. `empty` adds the branches that no row took."""
        waiting = [self.node(0)]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.branches if empty else node.children)

    def text(self, *, empty: bool = False, max_lines: int | None = None) -> str:
        """A line for each node. Past `max_lines`, deep levels fold, and a last line says so."""
        return text.render(self, empty, max_lines)

    def svg(self, *, max_leaves: int | None = 16, root: int = 0, highlight: Any = None) -> str:
        """A drawing of the tree, or of the part under the node `root`.

        The lightest nodes are folded until `max_leaves` ends are left. `highlight` is a
        node, or a list of them, whose path is unfolded and stands out.
        """
        return str(drawing.find("svg")(self, max_leaves, root, highlight))

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if "weighting" not in fields:
            fields = import_module("treehood.migration.release_0_1").upgrade_tree(fields)
        Tree.__init__(self, **{name.lstrip("_"): value for name, value in fields.items()})

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Tree of {self.is_leaf.sum():,} leaves and depth {self.depth[-1]:,}>"
