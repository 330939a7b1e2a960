"""Notes for the exports that people read."""

import numpy as np

from treehood import Tree
from treehood.text import amount


def marker_notes(tree: Tree) -> list[str]:
    """What the training file's own markers of a gap were."""
    own = dict.fromkeys(text for column in tree.schema.columns for text in column.missing or ())
    return [f"These values count as missing: {', '.join(map(repr, own))}"] if own else []


def fill_notes(tree: Tree) -> list[str]:
    """How a linear formula reads gaps, dates and categories."""
    if tree.fill is None:
        return []
    is_weighed = np.count_nonzero(tree.value[:, 1:], axis=0)
    units = {"date": " (in seconds since 1970)", "ordered": " (its place in the order, from 0)"}
    means = [
        f"{column.name}{units.get(column.kind, '')} = {amount(tree.fill[place])}"
        for place, column in enumerate(tree.schema.columns)
        if is_weighed[place]
    ]
    return [f"In a formula, a gap counts as {', '.join(means)}"] if means else []
