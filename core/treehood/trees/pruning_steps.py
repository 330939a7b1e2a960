"""What each edit of a pruner did to the tree, for those who `listen` for `PruningStep`."""

from typing import Literal

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.components.pruner import Edits, Pruner
from treehood.events import report
from treehood.trees.nodes import TreeNode
from treehood.trees.pruner_view import GrownTree
from treehood.trees.tree import Tree

Action = Literal["start", "collapse", "raise", "values"]


@attrs.frozen(kw_only=True)
class PruningStep:
    """The tree after one of a pruner's edits. Each pruner starts with the tree it was given."""

    pruner: str
    action: Action
    node: TreeNode | None
    """In the tree that the pruner was given."""
    n_leaves: int
    training_error: float
    validation_error: float | None


def report_steps(
    pruner: Pruner,
    tree: Tree,
    grown: GrownTree,
    collapse: Array,
    edits: Edits,
    after: GrownTree,
    validates: bool,
) -> None:
    """Report a pruner's edits in order. `grown` and `after` are its views of the two trees."""

    def own(view: GrownTree) -> Array:
        """Each node as a leaf: one leaf, its training mistakes and its validation mistakes."""
        held = view.validation_mistakes if validates else view.mistakes
        return np.column_stack([~view.is_empty, view.mistakes, held])

    def step(action: Action, node: int | None, totals: Array) -> None:
        held = grown.validation_weight[0] if validates else 0
        event = PruningStep(
            pruner=pruner.spec,
            action=action,
            node=None if node is None else tree.node(node),
            n_leaves=round(totals[0]),
            training_error=max(float(totals[1] / grown.weight[0]), 0),
            validation_error=max(float(totals[2] / held), 0) if held else None,
        )
        report(event)

    as_leaf = own(grown)
    is_leaf = grown.is_leaf.copy()
    below = grown.sum_over_leaves(as_leaf)
    final = after.sum_over_leaves(own(after))[0]
    step("start", None, below[0])
    for node in collapse.tolist():
        path = [node]
        while path[-1] > 0:
            path.append(grown.parent[path[-1]])
        if not is_leaf[path].any():
            is_leaf[node] = True
            below[path] += as_leaf[node] - below[node]
            step("collapse", node, below[0])
    # These are made together, so each shows the tree that they all leave.
    for node in edits.raised:
        step("raise", int(node), final)
    if edits.values is not None:
        step("values", None, final)
