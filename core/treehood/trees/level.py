"""One level of a growing tree, as the split shapes see it."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints, offsets, ranges
from treehood.trees.nodes import Nodes
from treehood.trees.order import Order
from treehood.trees.routing import branches
from treehood.trees.sample import Sample
from treehood.trees.splits import Splits
from treehood.trees.stops import Stops
from treehood.trees.tally import Tally

_ROWS_AT_ONCE = 1 << 20


class Level:
    """The nodes to split, and the best split so far of each in each column.

    A shape fills in `score`, `n_candidates` and whatever it needs to describe its split later.
    """

    def __init__(
        self, sample: Sample, order: Order, nodes: Nodes, tally: Tally, allowed: Bools, stops: Stops
    ) -> None:
        self.sample, self.order, self.nodes, self.tally = sample, order, nodes, tally
        self.allowed = allowed
        """`[node, column]`: which to search."""
        self.least, self.least_in_each = stops.least, stops.least_in_each
        """Rows that two branches must have, and that all must."""
        self.tolerance = tally.tolerance
        self.score: Floats = np.full(allowed.shape, -np.inf)
        self.n_candidates: Floats = np.zeros(allowed.shape)
        self.key: Ints = np.zeros(allowed.shape, np.int64)
        self.details: dict[int, Array] = {}
        """For shapes whose key is not enough: an array for each column."""

    def tables(
        self, tally: Tally, nodes: Ints, splits: Splits
    ) -> Iterator[tuple[Ints, Floats, Floats]]:
        """One split at each of `nodes`, in batches with the same number of branches: which splits,
        their sums `[position, branch, split]` and their weights `[branch, split]`.
        """
        batch = self.nodes.rows[nodes].cumsum() * tally.width // (8 * _ROWS_AT_ONCE)
        for some in np.split(np.arange(len(nodes)), np.diff(batch).nonzero()[0] + 1):
            part, sizes = splits.take(some), self.nodes.rows[nodes[some]]
            members = ranges(self.order.bounds[nodes[some]], sizes)
            owners = np.arange(len(some)).repeat(sizes)
            branch = branches(part, self.sample.X, self.order.rows[members], owners)
            first = offsets(part.n_branches)
            sums = tally.sums(members, branch, int(first[-1]))
            weights = np.bincount(branch, tally.weights[members]).astype(np.float64)
            for n_branches in np.unique(part.n_branches).tolist():
                alike = (part.n_branches == n_branches).nonzero()[0]
                at = first[alike] + np.arange(n_branches)[:, None]
                yield some[alike], sums.take(at, axis=1), weights[at]


@attrs.frozen
class Shape:
    """A way to split on one column."""

    search: Callable[[Level, Ints], None]
    """Finds every node's best split in each of those columns."""
    describe: Callable[[Level, Ints, Ints], Splits]
    """The splits that it found, for pairs of nodes and columns."""
