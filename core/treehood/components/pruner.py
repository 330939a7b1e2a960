"""Pruners: what should be cut back from a grown tree?"""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from treehood.arrays import Array
from treehood.components.base import Claim, Component, Function, make_decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Pruner(Component):
    """A pruner is a function of a `GrownTree` that says which nodes become leaves.

    It returns a mask over the nodes (True collapses one), node numbers in the order that it chose
    them, or `Edits`. It may also name `columns` and `rng`. Each declaration may be a function of
    the parameters.

    Parameters
    ----------
    needs_validation : bool
        It reads the tree's validation figures, so rows are held out if none were given.
    weights_as_rows : bool
        It takes a weight of 2 for two rows, as a test of significance does. The weights are then
        rescaled to add up to the number of rows that they stand for.
    split_cost : float
        A promise that it only collapses nodes, sends no rows down the tree, and keeps a subtree
        only if that saves this share of the root's mistakes for each of its splits. Nodes that
        could not pay are then not grown.
    """

    kind = "pruner"
    noun = "pruner"
    plural = "pruners"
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
    """A new answer for every node, in the shape of `GrownTree.value`. A linear formula that is
    rewritten gets the root's limits."""
    raised: Mapping[int, int] = attrs.field(factory=dict)
    """For some nodes, a descendant whose subtree takes the node's place and all its rows."""
    new_branches: bool = False
    """Whether a raised multiway split gains a leaf for each new category that reaches it."""
    notes: Mapping[str, Any] = attrs.field(factory=dict)
    """Numbers, text and lists of them that the model keeps in `pruning_`."""
