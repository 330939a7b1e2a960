"""Pruners: what should be cut back from a grown tree?"""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from treehood.arrays import Array
from treehood.components.base import Claim, Component, Function, make_decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Pruner(Component):
    """A pruner is a function of a `GrownTree`.

    It returns a mask over the nodes (True collapses one), node numbers to collapse, or `Edits`.
    With `needs_validation`, rows are held out for it if none were given.
    `weights_as_rows` is as for a criterion.

    `split_cost` says that it only collapses nodes, sends no rows down the tree, and keeps a subtree
    only if that saves this share of the root's mistakes for each of its splits. Nodes that could
    not pay are then not grown.
    """

    kind = "pruner"
    noun, plural = "pruner", "pruners"
    hook = "treehood_pruners"
    settings = ("pruning",)
    decorators = "@treehood.pruner()"
    leading = ("tree",)
    optional = ("rng",)
    offered = ("columns",)

    needs_validation: Claim = False
    weights_as_rows: Claim = False
    split_cost: float | Function | None = None


pruner = make_decorator(Pruner, "pruner")


@attrs.frozen(eq=False, kw_only=True)
class Edits:
    """What a pruner returns when a mask is not enough."""

    collapse: Array | Sequence[int] = ()
    """Nodes to make leaves: a mask, or node numbers in the order that they were chosen."""
    values: Array | None = None
    """A new answer for every node: `[node, class]` probabilities, or `[node]` numbers."""
    raised: Mapping[int, int] = attrs.field(factory=dict)
    """For some nodes, a descendant whose subtree takes the node's place and all its rows."""
    new_branches: bool = False
    """Whether a raised multiway split gains a leaf for each new category that reaches it."""
    notes: Mapping[str, Any] = attrs.field(factory=dict)
    """Numbers, text and lists of them that the model keeps in `pruning_`."""
