"""The sums of each distinct value in a node, for the shapes that arrange values into branches."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from treehood import compiled
from treehood.arrays import ROUNDING, Array, Floats, Ints, offsets
from treehood.trees.level import Level
from treehood.trees.sorting import ROW
from treehood.trees.splits import STOP, Splits

_CELLS_AT_ONCE = 1 << 19
_NARROW = 32


@attrs.define(eq=False)
class Block:
    """Pairs of a node and a column, with equally many groups each. A gap's group is the last."""

    nodes: Ints
    columns: Ints
    sums: Floats
    """`[position, pair, group]`."""
    weights: Floats
    """`[pair, group]`, as are the next two."""
    rows: Ints
    ends: Ints
    """The place of the group's last entry."""

    @property
    def n_groups(self) -> int:
        return int(self.rows.shape[1])

    def best(self, level: Level, left: Floats, left_rows: Array) -> tuple[Floats, Ints, Ints]:
        """Of two-way splits with sums `left[position, pair, candidate]` on one side: each pair's
        best score, the first candidate that has it, and how many had rows enough.
        """
        tables = np.empty((len(left), 2, *left_rows.shape))
        tables[:, 0] = left
        np.subtract(
            level.tally.totals[self.nodes, : len(left)].T[:, :, None], left, out=tables[:, 1]
        )
        scores = level.tally.score(tables.reshape(len(left), 2, -1), self.nodes, left.shape[2])
        right_rows = level.nodes.rows[self.nodes, None] - left_rows
        large = np.minimum(left_rows, right_rows) >= level.least
        scores = np.where(large, scores.reshape(large.shape), -np.inf)
        top = scores.max(axis=1)
        first = (scores >= (top - self.margin(level, top))[:, None]).argmax(axis=1)
        return scores[np.arange(len(top)), first], first, large.sum(axis=1)

    def margin(self, level: Level, scores: Floats) -> Floats:
        """How much better than those scores another must be, not to tie."""
        sizes = np.where(np.isfinite(scores), np.abs(scores), 0)
        margin: Floats = np.maximum(level.tolerance[self.nodes], ROUNDING * sizes)
        return margin

    def take(self, pairs: Array) -> "Block":
        others = (self.weights[pairs], self.rows[pairs], self.ends[pairs])
        return Block(self.nodes[pairs], self.columns[pairs], self.sums[:, pairs], *others)


def blocks(level: Level, columns: Ints, candidates: Callable[[int], int]) -> Iterator[Block]:
    """Every node with two or more values in one of those columns, in blocks of bounded size.

    `candidates(n_groups)` is how many splits the caller will score at once for a pair.
    """
    tally = level.tally
    everything = [(tally.width, np.arange(len(level.score)))]
    for width, nodes in tally.by_width if tally.width > _NARROW else everything:
        which, place = level.allowed[nodes[:, None], columns].nonzero()
        pairs = nodes[which], columns[place]
        batch = _most_groups(level, *pairs).cumsum() * width // (4 * _CELLS_AT_ONCE)
        for some in np.split(np.arange(len(which)), np.diff(batch).nonzero()[0] + 1):
            node, column = pairs[0][some], pairs[1][some]
            bounds, sums, weights, rows, ends = _groups(level, node, column, width)
            sizes = bounds[1:] - bounds[:-1]
            for size in np.bincount(sizes)[2:].nonzero()[0] + 2:
                alike = (sizes == size).nonzero()[0]
                step = max(1, _CELLS_AT_ONCE // (2 * width * max(1, candidates(int(size)))))
                for start in range(0, len(alike), step):
                    pair = alike[start : start + step]
                    at = bounds[pair, None] + np.arange(size)
                    parts = sums.take(at, axis=1), weights[at], rows[at], ends[at]
                    yield Block(node[pair], column[pair], *parts)


def values_of(level: Level, nodes: Ints, columns: Ints) -> tuple[Ints, Floats]:
    """Where each pair's groups start, and every group's value."""
    bounds, *_, ends = _groups(level, nodes, columns, 0)
    column = columns.repeat(bounds[1:] - bounds[:-1])
    rows = level.order.rows[level.order.entries[column, ends[: bounds[-1]]] & ROW]
    return bounds, level.sample.X[rows, column]


def by_category(shape: int, columns: Ints, bounds: Ints, codes: Floats, branch: Ints) -> Splits:
    """Splits that send each group, as `values_of` gave them, down its `branch`."""
    is_gap, last = np.isnan(codes), bounds[1:] - 1
    splits = Splits.blank(len(columns))
    splits.shape[:], splits.column[:] = shape, columns
    splits.n_branches[:] = np.maximum.reduceat(branch, bounds[:-1]) + 1
    splits.gap[:] = np.where(is_gap[last], branch[last], STOP)
    splits.bounds[:] = bounds - offsets(is_gap[last])
    splits.keys, splits.values = codes[~is_gap].astype(np.int64), branch[~is_gap].astype(np.float64)
    return splits


def _most_groups(level: Level, nodes: Ints, columns: Ints) -> Ints:
    entries, bounds = level.order.entries, level.order.bounds
    span = (entries[columns, bounds[nodes + 1] - 1] >> 32) - (entries[columns, bounds[nodes]] >> 32)
    most: Ints = np.minimum(span + 1, level.nodes.rows[nodes])
    return most


def _groups(
    level: Level, nodes: Ints, columns: Ints, width: int
) -> tuple[Ints, Floats, Floats, Ints, Ints]:
    order, tally, room = level.order, level.tally, _most_groups(level, nodes, columns).sum()
    bounds, sums, weights = (
        np.zeros(len(nodes) + 1, np.int64),
        np.zeros((width, room)),
        np.zeros(room),
    )
    rows, ends = np.empty(room, np.int64), np.empty(room, np.int64)
    _add_groups(
        order.entries, order.bounds, nodes, columns, tally.slots, tally.values, tally.weights,
        bounds, sums, weights, rows, ends,
    )  # fmt: skip
    return bounds, sums, weights, rows, ends


@compiled.kernel()
def _add_groups(
    entries: Ints,
    node_bounds: Ints,
    nodes: Ints,
    columns: Ints,
    slots: Array,
    values: Floats,
    row_weights: Floats,
    bounds: Ints,
    sums: Floats,
    weights: Floats,
    rows: Ints,
    ends: Ints,
) -> None:
    n_values = values.shape[1] if len(sums) else 0
    group = 0
    for pair in range(len(nodes)):
        column = columns[pair]
        first, stop = node_bounds[nodes[pair]] & ROW, node_bounds[nodes[pair] + 1]
        weight = 0.0
        for i in range(first, stop):
            row = entries[column, i] & ROW
            weight += row_weights[row]
            for s in range(n_values):
                sums[(int(slots[row]) + s) & ROW, group] += values[row, s]
            if i + 1 == stop or (entries[column, i] ^ entries[column, i + 1]) >> 32:
                weights[group], rows[group], ends[group] = weight, i + 1 - first, i
                group, first, weight = group + 1, i + 1, 0.0
        bounds[pair + 1] = group
