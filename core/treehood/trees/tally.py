"""What each row adds to the sums that a criterion scores."""

from typing import Any, Protocol

import numpy as np

from treehood.arrays import Array, Floats, Ints, cached, list_distinct, offsets, read_only
from treehood.components.base import Function
from treehood.components.criterion import Criterion
from treehood.trees.sample import Sample

_WORTH_NARROWING = 20_000
"""Cells of sums below which the calls for several widths cost more than absent classes do."""
_WIDTHS = np.rint(2 * 1.5 ** np.arange(60)).astype(np.int64)


class TalliedRows(Protocol):
    """What a tally reads of its `Rows`."""

    sample: Sample
    n_nodes: int

    @property
    def row(self) -> Ints: ...

    @property
    def node(self) -> Ints: ...

    @property
    def weights(self) -> Floats | None: ...


class Tally:
    """Item `i` of the rows adds `values[i]` to its branch's sums, from position `slots[i]` on.

    That covers class counts (a weight, at the class's position), a criterion's own statistics (a
    vector, at position 0) and the rows themselves (a weight, at the row's position).
    """

    slots: Array
    values: Floats
    totals: Floats
    """`[node, position]`."""

    def __init__(self, rows: TalliedRows) -> None:
        self.rows = rows
        self.weights = np.ones(len(rows.row)) if rows.weights is None else rows.weights
        self.n_used: Ints | None = None
        """How many positions each node uses, where some use fewer than all."""
        self.row_inputs: dict[str, Floats] = {}
        """`y`, `side` and `X` by `[node, position]`, where the positions stand for rows."""

    @cached
    def y(self) -> Array:
        return self.rows.sample.y.take(self.rows.row)

    @property
    def side(self) -> Floats:
        sample = self.rows.sample
        if not sample.side:
            return np.empty((len(self.weights), 0))
        return sample.X[self.rows.row[:, None], list(sample.side)]

    def gather_inputs(self, criterion: Criterion, function: Function | None) -> dict[str, Any]:
        """Those of the rows' `side`, `X` and `columns` that a criterion's function names."""
        sample = self.rows.sample
        inputs: dict[str, Any] = {"side": self.side, "columns": sample.schema.columns}
        if criterion.asks(function, "X"):
            inputs["X"] = read_only(sample.X.take(self.rows.row, axis=0))
        return inputs

    @property
    def width(self) -> int:
        return int(self.totals.shape[1])

    def add_up(self, items: Ints, group: Ints, n_groups: int, width: int | None = None) -> Floats:
        """`[position, group]`: the sums of those items, each in its group."""
        if self.values.shape[1] > 1:
            return np.array([np.bincount(group, part[items], n_groups) for part in self.values.T])
        cells = self.slots[items] * np.int64(n_groups) + group
        sums: Array = np.bincount(cells, self.values[items, 0], (width or self.width) * n_groups)
        return sums.reshape(-1, n_groups)

    def split_at_mean(self, mean: Floats, most: Floats | None = None) -> tuple[Array, Floats]:
        """How many of each node's items are above its mean; and sums `[position, side, node]`.

        Those with the node's `most` target count as above, even if the mean was rounded up to it.
        """
        node = self.rows.node
        n = self.rows.n_nodes
        if most is None:
            most = np.full(n, -np.inf)
            np.maximum.at(most, node, self.y)
        above = (self.y > mean[node]) | (self.y == most[node])
        sums = self.add_up(np.arange(len(above)), above * n + node, 2 * n)
        return np.bincount(node, above, n), sums.reshape(-1, 2, n)

    def drop_absent_classes(self, n_columns: int) -> None:
        """Give each node positions for its own classes only, if that saves time."""
        cells = len(self.slots) * n_columns * self.width
        if self.n_used is not None or self.width <= 2 or cells <= _WORTH_NARROWING:
            return
        counts = self.totals
        node, position = self.totals.nonzero()
        slot, self.n_used = rank_within(node, len(counts))
        lookup = np.empty(counts.shape, self.slots.dtype)
        lookup[node, position] = slot
        self.slots = lookup[self.rows.node, self.slots]
        self.totals = np.zeros((len(counts), max(2, int(self.n_used.max()))))
        self.totals[node, slot] = counts[node, position]

    @cached
    def by_width(self) -> list[tuple[int, Ints]]:
        """A few widths, each with the nodes whose sums fit in it."""
        if self.n_used is None:
            return [(self.width, np.arange(len(self.totals)))]
        widths = np.minimum(_WIDTHS[_WIDTHS.searchsorted(self.n_used)], self.width)
        return [(width, (widths == width).nonzero()[0]) for width in list_distinct(widths)]

    def show_sums(self, sums: Floats, nodes: Ints) -> Floats:
        """`sums[position, pair, value]` for a split shape. Sums of rows become sums of targets."""
        if not self.row_inputs:
            return sums.transpose(1, 2, 0)
        y = self.row_inputs["y"][nodes, : len(sums)]
        targets: Floats = np.einsum("pnv,npt->nvt", sums, y.reshape(*y.shape[:2], -1))
        return targets


def rank_within(node: Ints, n_nodes: int) -> tuple[Ints, Ints]:
    """For items in order of their node: each one's place in its node, and how many each has."""
    sizes = np.bincount(node, minlength=n_nodes)
    return np.arange(len(node)) - offsets(sizes)[node], sizes
