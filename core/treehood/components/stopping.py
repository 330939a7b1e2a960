"""Stopping rules: should this node stay a leaf?"""

from collections.abc import Callable

import attrs

from treehood.arrays import Bools, Floats, Ints
from treehood.components.base import Claim, Component, make_decorator
from treehood.components.batch import Batch


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class StoppingRule(Component):
    """A stopping rule is a function of a `Node` that returns True to stop.

    A function that names `split` is asked after the search, and sees the best `Split` too.

    - `needs_validation`: it reads validation mistakes, so rows are held out if none were given.
    - `min_branch_rows`: splits with a smaller branch are not candidates. A multiway split needs
      only two branches that large, unless the rule declares `every_branch`.
    - `weights_as_rows`: as for a criterion.
    """

    kind = "stopping_rule"
    noun, plural = "stopping rule", "stopping rules"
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


class Split(Batch):
    """The best split of a node."""

    called = "split"

    score: Floats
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
