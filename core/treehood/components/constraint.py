"""Constraints: which columns, and which splits, may a node use?"""

import attrs

from treehood.arrays import Bools, Floats, Ints
from treehood.components.base import Claim, Component, Function, make_decorator
from treehood.components.batch import Batch
from treehood.errors import PluginError


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Constraint(Component):
    """A constraint is a function of a `Node` that returns `allowed[..., column]`.

    It is asked before the search. It may name the node's `X[..., row, column]`, `y` and `weights`,
    where padding weighs 0, and `allowed`: the columns that are not side columns, and that earlier
    constraints have left. A function that names `split` is asked about each `Proposal` instead, and
    returns `allowed[...]`. Either may name `columns` and `rng`.

    Parameters
    ----------
    bounds : function (node, split)
        Returns `low, high[..., branch]` for a split that was made. The children inherit them as
        `node.low` and `node.high`, and their answers are clipped to them: every output or, with two
        classes, the probability of the second. Bounds are refused beside more classes, linear
        leaves, stand-ins, and pruners that raise subtrees or change answers.
    oblique : bool
        False refuses a shape that weighs several columns in one split.
    weights_as_rows : bool
        It takes a weight of 2 for two rows, as a test of significance does. The weights are then
        rescaled to add up to the number of rows that they stand for.
    """

    kind = "constraint"
    noun = "constraint"
    plural = "constraints"
    hook = "treehood_constraints"
    settings = ("constraints",)
    decorators = "@treehood.constraint()"
    leading = ("node",)
    optional = ("split", "rng")
    offered = ("X", "y", "weights", "allowed", "columns")

    bounds: Function | None = None
    oblique: bool = True
    weights_as_rows: Claim = False

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if "split" in self.inputs and {"X", "y", "weights", "allowed"} & set(self.inputs):
            raise PluginError(
                f"{self.title} names both split and a node's rows (X, y, weights or allowed). "
                "Write one constraint to rule out columns, and another to rule out candidates."
            )


constraint = make_decorator(Constraint, "constraint")


class Proposal(Batch):
    """A candidate split. Fields are `[..., branch]` unless they say otherwise."""

    called = "split"

    column: Ints
    """`[...]`: its place in the table; -1 if the split weighs several."""
    is_ordered: Bools
    """`[...]`: whether each branch takes higher values than the one before, as at a threshold."""
    parts_gaps: Bools
    """`[...]`: whether it only parts the rows that have a value from those that have a gap."""
    rows: Floats
    """The rows that each branch would get."""
    weights: Floats
    """Their total weight."""
    values: Floats
    """The mean target or, `[..., branch, class]`, the classes' shares."""
