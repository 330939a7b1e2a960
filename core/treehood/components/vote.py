"""Votes: how much does each neighbour count?"""

import attrs

from treehood.arrays import Array, Floats, Ints
from treehood.components.base import Component, make_decorator
from treehood.components.batch import Batch


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Vote(Component):
    """A vote is a function of `Neighbors` that returns a weight, 0 or more, for each.

    The weight is that of one row: the engine multiplies it by the multiplicity and the rows' own
    weights. If some weights are inf, only those neighbours vote. If all are 0, the prior answers.

    Parameters
    ----------
    uses_labels : bool
        False promises that it never reads `labels`. In regression, identical rows can then come as
        one entry whatever their targets, which is faster on a table with many.
    """

    kind = "vote"
    noun = "vote"
    plural = "votes"
    hook = "treehood_votes"
    settings = ("vote",)
    decorators = "@treehood.vote()"
    leading = ("neighbors",)
    optional = ("rng",)

    uses_labels: bool = True


vote = make_decorator(Vote, "vote")


class Neighbors(Batch):
    """A query's neighbours, nearest first. Fields are `[..., neighbour]`.

    Identical training rows of one label may come as one entry. A query with fewer entries than
    others in its batch is padded with copies of its last, of multiplicity 0.
    """

    called = "neighbors"

    distances: Floats
    """Finite: a row that is infinitely far does not vote."""
    labels: Array
    """Class numbers, or targets in regression."""
    rank: Ints
    """1 more than the number of rows that are nearer, so equally near ones share a rank."""
    multiplicity: Ints
    """How many training rows the entry stands for; 0 for padding."""
    prior: Floats
    """The share of the training weight that its class has. Not in regression."""
