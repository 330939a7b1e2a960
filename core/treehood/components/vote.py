"""Votes: how much does each neighbour count?"""

import attrs
import numpy as np

from treehood.arrays import Array, Floats, Ints
from treehood.components.base import Component, make_decorator
from treehood.components.batch import Batch
from treehood.components.caller import Caller, Inputs, Shape


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Vote(Component):
    """A vote is a function of `Neighbors` that returns a weight, 0 or more, for each.

    The weight is that of one row: the engine multiplies it by the multiplicity and the rows' own
    weights. If some weights are inf, only those neighbours vote. If all are 0, the prior answers.

    `uses_labels=False` promises that it never reads `labels`. In regression, identical rows can
    then come as one entry whatever their targets, which is faster on a table with many.
    """

    kind = "vote"
    noun, plural = "vote", "votes"
    hook = "treehood_votes"
    settings = ("vote",)
    decorators = "@treehood.vote()"
    leading = ("neighbors",)
    optional = ("rng",)

    uses_labels: bool = True

    def caller(self, n_classes: int | None, rng: np.random.Generator | None = None) -> Caller:
        """It, ready to weigh the neighbours in a task of so many classes; None is regression."""
        context = "in regression" if n_classes is None else "to labels in kNN"

        def probe(n: int, rng: np.random.Generator) -> tuple[Inputs, Shape]:
            return {"neighbors": example_neighbors(n, rng, n_classes, context)}, (n, 4)

        return Caller(self, probe, context, rng=rng)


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


def example_neighbors(
    n: int, rng: np.random.Generator, n_classes: int | None, context: str
) -> Neighbors:
    """Four made-up neighbours for each of n queries, with exact matches, ties and padding."""
    distances = np.sort(rng.integers(1, 7, (n, 4)) * rng.uniform(0.2, 2, (n, 1)), axis=1)
    distances[::4, 0] = distances[::8] = 0
    labels = rng.integers(n_classes or 1, size=(n, 4))
    counts = rng.integers(1, 3, (n, 4))
    distances[::3, 3], labels[::3, 3], counts[::3, 3] = distances[::3, 2], labels[::3, 2], 0
    is_nearer = distances[:, None, :] < distances[:, :, None]
    fields = {
        "distances": distances,
        "multiplicity": counts,
        "rank": 1 + (is_nearer * counts[:, None, :]).sum(axis=2),
    }
    if n_classes is None:
        return Neighbors(context, labels=rng.uniform(1, 9, (n, 4)), **fields)
    prior = rng.dirichlet(np.ones(n_classes))[labels]
    return Neighbors(context, labels=labels, prior=prior, **fields)
