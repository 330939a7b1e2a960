"""Gap rules: where does a row go if it lacks the value that a split tests?"""

from collections.abc import Mapping, Sequence

import attrs

from treehood.components.base import Claim, Component, Function, make_decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class GapRule(Component):
    """A gap rule is a function of a `Split` that returns a share `[..., branch]`.

    The split has `column`, and `weights` and `rows` by branch, of the rows that it or a stand-in
    has placed. The shares are normalised and stored, and serve in training and at prediction. A row
    with several is divided. If all are 0, it stops at the split. A function that takes no `split`
    returns one share for all. It may also name `columns` and `rng`.

    When pruning moves a split up the tree, the split keeps its stand-ins. If it divides rows, the
    rule is asked for its shares again.

    Parameters
    ----------
    searched : bool
        Gaps in training go to the side that scores best, and the function serves only nodes that
        had none. Otherwise a split is scored on the rows that have the value, times their share of
        the node's weight.
    unseen : bool
        A category that the split never saw counts as a gap.
    stand_ins : function (branch)
        Returns a list of `StandIn` for one node, which are tried in turn before the shares.
        `branch[row]` is -1 for a gap. It may name `X`, `y`, `weights`, `column` and `columns`.
    """

    kind = "gap_rule"
    noun = "gap rule"
    plural = "gap rules"
    hook = "treehood_gap_rules"
    settings = ("gaps",)
    decorators = "@treehood.gap_rule()"
    leading = ("split",)
    optional = ("rng",)
    offered = ("columns",)

    searched: Claim = False
    unseen: Claim = False
    stand_ins: Function | None = None


gap_rule = make_decorator(GapRule, "gap_rule")


@attrs.frozen
class StandIn:
    """A test of another column, which stands in for a split whose own value is missing.

    A stand-in for categories passes over a row whose category it does not list.
    """

    column: int
    """The place of the column that it tests."""
    branches: Sequence[int] | Mapping[int, int]
    """The split's branches for `x <= threshold` and for the rest; or those of category codes."""
    threshold: float | None = None
    """Where it cuts a number; None for categories."""
