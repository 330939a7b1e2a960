"""Stopping rules: should this node stay a leaf?"""

from collections.abc import Callable

import attrs

from treehood.arrays import Bools, Floats, Ints
from treehood.components.base import Claim, Component, make_decorator
from treehood.components.batch import Batch


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class StoppingRule(Component):
    """A stopping rule is a function of a `Node` that returns True to stop.

    A function that names `split` is asked after the search, and sees the best `Split` too. It may
    also name `columns` and `rng`. Each declaration may be a function of the parameters.

    Parameters
    ----------
    needs_validation : bool
        It reads validation mistakes, so rows are held out if none were given.
    min_branch_rows : int
        Splits with a smaller branch are not candidates, so the best of the others is taken. A
        multiway split needs only two branches that large.
    every_branch : bool
        `min_branch_rows` holds for every branch of a multiway split.
    weights_as_rows : bool
        It takes a weight of 2 for two rows, as a test of significance does. The weights are then
        rescaled to add up to the number of rows that they stand for.
    """

    kind = "stopping_rule"
    noun = "stopping rule"
    plural = "stopping rules"
    hook = "treehood_stopping_rules"
    settings = ("stopping",)
    decorators = "@treehood.stopping_rule()"
    leading = ("node",)
    optional = ("split", "rng")
    offered = ("columns",)

    needs_validation: Claim = False
    min_branch_rows: int | Callable[..., int] = 1
    every_branch: Claim = False
    weights_as_rows: Claim = False


stopping_rule = make_decorator(StoppingRule, "stopping_rule")


class Node(Batch):
    """A node that could be split. Fields are `[...]` unless they say otherwise."""

    called = "node"

    counts: Floats
    """`[..., class]`: the weight of each class. Not in regression."""
    weight: Floats
    """The total weight of its rows."""
    rows: Ints
    """A row that the gap rule has divided counts by its share."""
    depth: Ints
    """0 at the root."""
    fraction: Floats
    """Its share of the training rows."""
    error: Floats
    """Its training error as a leaf: the share of its weight mislabelled, or the mean square."""
    tree_error: Floats
    """The training error of the whole tree, grown to this depth."""
    validation_mistakes: Floats
    """The weight of validation rows that it gets wrong as a leaf, or their squared error."""
    used: Bools
    """`[..., column]`: whether a split above it tests the column."""
    low: Floats
    """The lowest answer that the constraints allow it; -inf if they set no bound."""
    high: Floats
    """The highest answer that they allow it; inf if they set no bound."""


class Split(Batch):
    """The best split of a node."""

    called = "split"

    score: Floats
    """The criterion's score for it."""
    column: Ints
    """Its place in the table; -1 if the split weighs several."""
    weights: Floats
    """`[..., branch]`."""
    counts: Floats
    """`[..., branch, class]`; no branch is empty. Not in regression."""
    rows: Ints
    """`[..., branch]`."""
    n_candidates: Floats
    """How many splits it was chosen from, over all columns, counted before any shortcut."""
    validation_mistakes: Floats
    """The node's validation mistakes once it is split."""
