"""Notes for the exports that people read."""

from treehood import Tree, TreeNode
from treehood.trees.formula_text import read_formula


def marker_notes(tree: Tree) -> list[str]:
    """What the training file's own markers of a gap were."""
    own = dict.fromkeys(text for column in tree.schema.columns for text in column.missing or ())
    return [f"These values count as missing: {', '.join(map(repr, own))}"] if own else []


def formula_notes(node: TreeNode) -> list[str]:
    """Where a linear formula's answers are cut off, and how it reads gaps."""
    if node.tree.fill is None:
        return []
    formula = read_formula(node.tree, node.index)
    return [note for note in (formula.write_limits(), formula.write_fills()) if note]
