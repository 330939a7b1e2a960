"""`Rows` whose columns stay sorted within each node. It gives exactly what the plain store does."""

import math

import numpy as np

from treehood.arrays import Bools, Floats, Ints, cached, offsets, read_only
from treehood.forms import LEAF, MISSING, ONE_VS_REST, REST, STOP, THRESHOLD, SplitForms
from treehood.threads import Threads
from treehood.trees.level import Level
from treehood.trees.rows import Rows, ValueSums
from treehood.trees.sample import Sample
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.tally import Tally
from treehood_compiled.jit import kernel
from treehood_compiled.rows import routing, thresholds
from treehood_compiled.rows.order import Order, restrict
from treehood_compiled.rows.shortlist import shortlist
from treehood_compiled.rows.sorting import GAP, ROW

_FEW_CELLS = 20_000
"""Clearing so many sums is quicker than working out how few are needed."""
_ALL_ONES = read_only(np.zeros(0))
"""No weights stand for weights of 1, so that one compiled loop serves both."""


def store_rows(sample: Sample, threads: Threads) -> "SortedRows":
    """One root that holds all the sample's rows."""
    return SortedRows(
        sample, Order.of(sample.X, sample.rows, threads), threads, _are_whole(sample.weights)
    )


def _are_whole(weights: Floats | None) -> bool:
    return weights is None or bool(weights.sum() < 2**25 and (weights == weights.round()).all())


class _CompiledRows(Rows):
    """Compiled versions of the steps that need no sorted columns."""

    has_whole_weights: bool
    """Whether all sums of weights, and of their squares, are exact as they stand."""

    @cached
    def weights(self) -> Floats | None:
        if self.sample.weights is None:
            return None
        weights = self.sample.weights.take(self.row)
        if not self.has_whole_weights:
            self.sum_exactly(weights[:, None])
        return weights

    def count(self) -> Level:
        sample, n = self.sample, self.n_nodes
        if not sample.n_classes:
            return self._measure_targets()
        if not self.has_whole_weights:
            return super().count()
        counts, weight, mistakes = np.zeros((n, sample.n_classes)), np.zeros(n), np.zeros(n)
        weights = _ALL_ONES if sample.weights is None else read_only(sample.weights)
        self.sizes = np.zeros(n, np.int64)
        totals = counts, self.sizes, weight, mistakes
        _count((read_only(sample.y), weights), self.row, self.node, totals)
        return Level(self.sizes, weight, counts, np.zeros(n), mistakes, mistakes == 0)

    def _measure_targets(self) -> Level:
        y, weights = self.sample.y.take(self.row), self.weights
        totals = np.zeros((5, self.n_nodes))
        _measure(y, np.zeros(0) if weights is None else weights, self.node, self.sizes, totals)
        weight, least, most, mean, mistakes = totals
        return Level(self.sizes, weight, np.empty((len(mean), 0)), mean, mistakes, least >= most)

    def route(self, splits: SplitForms, rows: Ints, owners: Ints) -> Ints:
        return routing.find_branches(splits, self.sample.X, rows, owners)

    def sum_exactly(self, values: Floats) -> Floats:
        return sum_exactly(values, self.node, self.sizes)


class SortedRows(_CompiledRows):
    """Rows that are ready for a search."""

    def __init__(self, sample: Sample, order: Order, threads: Threads, is_whole: bool) -> None:
        super().__init__(sample, order.rows, order.node, len(order.bounds) - 1)
        self.order, self.threads, self.has_whole_weights = order, threads, is_whole
        self.bounds, self.sizes = order.bounds, order.bounds[1:] - order.bounds[:-1]

    def keep(self, nodes: Ints) -> Rows:
        if len(nodes) == self.n_nodes:
            return self
        order = self.order.divide(self.node, nodes, self.sizes[nodes], nodes, self.threads)
        return SortedRows(self.sample, order, self.threads, self.has_whole_weights)

    def find_varying(self) -> Bools:
        return self.order.find_varying()

    def scan_thresholds(self, board: Scoreboard, columns: Ints) -> Describe:
        allowed = shortlist(self.order, board, columns, self.has_whole_weights)
        return thresholds.scan_thresholds(self.order, board, columns, allowed)

    def sum_values(self, tally: Tally, nodes: Ints, columns: Ints, width: int) -> ValueSums:
        room, bounds = len(self.row) * len(self.order.entries), np.zeros(len(nodes) + 1, np.int64)
        if room * width > _FEW_CELLS:
            room = self.count_values(nodes, columns).sum()
        x, rows, weights = np.empty(room), np.empty(room), np.empty(room)
        sums = np.zeros((width, room))
        _sum_values(
            (read_only(self.sample.X), self.order.entries, self.bounds, self.row),
            (tally.slots, tally.values, tally.weights),
            nodes,
            columns,
            (bounds, x, rows, weights, sums),
        )
        n = bounds[-1]
        return ValueSums(bounds, x[:n], rows[:n], weights[:n], sums[:, :n])

    def partition(self, splits: SplitForms) -> Rows:
        if splits.gaps is not None:
            items, taken, share = self.follow(splits)
            if share is not None:  # only the plain store can hold divided rows
                return super().partition(splits)
            child = np.full(len(self.row), STOP)
            child[items] = taken
            return _Children(self, splits, child)
        if not splits.are_cuts_or_lists:
            return _Children(self, splits, self.route(splits, self.row, self.node))
        # The sorted entries tell each row's side in one sweep. The table would cost a cache miss.
        child = np.empty(len(self.row), np.int64)
        table = read_only(self.sample.X), self.order.entries, self.bounds, self.row
        tests = splits.shape, splits.column, splits.high, splits.gap
        listed = splits.bounds, splits.keys, splits.values
        _find_children(table, tests, listed, offsets(splits.n_branches), child)
        return _Children(self, splits, child)

    def resample(self, sample: Sample, drawn: list[Ints]) -> Rows:
        return SortedRows(
            sample, restrict(self.order, drawn), Threads(), _are_whole(sample.weights)
        )

    def __sizeof__(self) -> int:
        return self.order.entries.nbytes


class _Children(_CompiledRows):
    """Rows just after a split. Their columns are sorted only for the nodes that go on growing."""

    def __init__(self, above: SortedRows, splits: SplitForms, child: Ints) -> None:
        self._above, self._child, self.has_whole_weights = above, child, above.has_whole_weights
        self._parent = np.arange(len(splits)).repeat(splits.n_branches)
        moves = slice(None) if np.minimum.reduce(child) >= 0 else child >= 0
        super().__init__(above.sample, above.row[moves], child[moves], len(self._parent))

    def keep(self, nodes: Ints) -> Rows:
        above, parents = self._above, self._parent[nodes]
        order = above.order.divide(self._child, nodes, self.sizes[nodes], parents, above.threads)
        return SortedRows(self.sample, order, above.threads, self.has_whole_weights)


def sum_exactly(values: Floats, node: Ints, sizes: Ints) -> Floats:
    """What `Rows.sum_exactly` does, for items at those nodes."""
    sums = np.zeros((len(sizes), values.shape[1]))
    _add_on_grid(values, node, sizes, np.zeros(sums.shape), sums)
    return sums


Table = tuple[Floats, Ints, Ints, Ints]
"""The table's cells, and an `Order`'s entries, bounds and rows."""


@kernel()
def _count(
    table: tuple[Ints, Floats], rows: Ints, node: Ints, totals: tuple[Floats, Ints, Floats, Floats]
) -> None:
    """Each node's class counts, rows and weight, and the weight outside its largest class.

    The table has classes and weights. No weights means weights of 1.
    """
    (y, weights), (counts, sizes, weight, rest) = table, totals
    for i in range(len(rows)):
        row = rows[i] & ROW
        counts[node[i] & ROW, y[row] & ROW] += weights[row] if len(weights) else 1.0
        sizes[node[i] & ROW] += 1
    for n in range(len(counts)):
        total, largest = 0.0, 0.0
        for k in range(counts.shape[1]):
            total, largest = total + counts[n, k], max(largest, counts[n, k])
        weight[n], rest[n] = total, total - largest


@kernel()
def _measure(y: Floats, weights: Floats, node: Ints, sizes: Ints, totals: Floats) -> None:
    """Each node's weight, and its targets' least, most, mean and squared error, as `Rows.count`."""
    weight, least, most, mean, mistakes = totals[0], totals[1], totals[2], totals[3], totals[4]
    for n in range(len(sizes)):
        least[n], most[n] = np.inf, -np.inf
    for i in range(len(y)):
        n = node[i] & ROW
        weight[n] += weights[i] if len(weights) else 1.0
        least[n], most[n] = min(least[n], y[i]), max(most[n], y[i])
    terms, sums = np.empty((len(y), 1)), np.zeros((4, len(sizes), 1))
    for i in range(len(y)):
        terms[i, 0] = (y[i] - least[node[i] & ROW]) * (weights[i] if len(weights) else 1.0)
    _add_on_grid(terms, node, sizes, sums[0], sums[1])
    for n in range(len(sizes)):
        mean[n] = least[n] + sums[1, n, 0] / weight[n]
    for i in range(len(y)):
        terms[i, 0] = (y[i] - mean[node[i] & ROW]) ** 2 * (weights[i] if len(weights) else 1.0)
    _add_on_grid(terms, node, sizes, sums[2], sums[3])
    for n in range(len(sizes)):
        mistakes[n] = sums[3, n, 0]


@kernel()
def _add_on_grid(values: Floats, node: Ints, sizes: Ints, grid: Floats, sums: Floats) -> None:
    for s in range(values.shape[1]):
        for row in range(len(node)):
            grid[node[row], s] = max(grid[node[row], s], abs(values[row, s]))
        for n in range(len(sizes)):
            bits = math.frexp(grid[n, s])[1] + math.frexp(float(sizes[n]))[1]
            grid[n, s] = math.ldexp(1.0, max(bits - 53, -1074))
        for row in range(len(node)):
            value, step = values[row, s], grid[node[row], s]
            rounded = np.rint(value / step) * step
            if rounded == 0 and value > 0:  # however light, a row still weighs something
                rounded = step
            values[row, s] = rounded
            sums[node[row], s] += rounded


@kernel()
def _sum_values(
    table: Table,
    tally: tuple[Ints, Floats, Floats],
    nodes: Ints,
    columns: Ints,
    found: tuple[Ints, Floats, Floats, Floats, Floats],
) -> None:
    X, entries, node_bounds, table_rows = table
    slots, values, row_weights = tally
    bounds, x, rows, weights, sums = found
    n_found = 0
    for pair in range(len(nodes)):
        column = columns[pair]
        first, stop = node_bounds[nodes[pair]] & ROW, node_bounds[nodes[pair] + 1]
        weight = 0.0
        for i in range(first, stop):
            row = entries[column, i] & ROW
            weight += row_weights[row]
            for s in range(values.shape[1]):
                sums[(int(slots[row]) + s) & ROW, n_found] += values[row, s]
            if i + 1 == stop or (entries[column, i] ^ entries[column, i + 1]) >> 32:
                x[n_found] = X[table_rows[row], column]
                weights[n_found], rows[n_found] = weight, i + 1 - first
                n_found, first, weight = n_found + 1, i + 1, 0.0
        bounds[pair + 1] = n_found


@kernel()
def _find_children(
    table: Table,
    tests: tuple[Ints, Ints, Floats, Ints],
    listed: tuple[Ints, Ints, Floats],
    first_child: Ints,
    child: Ints,
) -> None:
    """The child of each row, where the splits `are_cuts_or_lists`."""
    X, entries, bounds, rows = table
    shape, columns, high, gap = tests
    key_bounds, keys, branches = listed
    for node in range(len(columns)):
        column = columns[node] & ROW
        start = bounds[node] & ROW
        stop = bounds[node + 1] & ROW
        first = first_child[node]
        if shape[node] == LEAF:
            for i in range(start, stop):
                child[i] = STOP
            continue
        while stop > start and entries[column, stop - 1] >> 32 == GAP:
            stop -= 1
            child[entries[column, stop] & ROW] = STOP if gap[node] == STOP else first + gap[node]

        if shape[node] <= MISSING:
            n_left = start if shape[node] == THRESHOLD else stop
            end = stop
            while n_left < end:
                middle = (n_left + end) // 2
                if X[rows[entries[column, middle] & ROW], column] <= high[node]:
                    n_left = middle + 1
                else:
                    end = middle
            for i in range(start, stop & ROW):
                child[entries[column, i] & ROW] = first + int(i >= n_left)
            continue

        # The entries and the keys both ascend, so each category is looked up once.
        at = key_bounds[node]
        rank = -1
        taken = STOP
        for i in range(start, stop & ROW):
            entry = entries[column, i]
            if entry >> 32 != rank:
                rank = entry >> 32
                code = X[rows[entry & ROW], column]
                while at < key_bounds[node + 1] and keys[at] < code:
                    at += 1
                if shape[node] == ONE_VS_REST:
                    taken = first + int(code != high[node])
                elif at < key_bounds[node + 1] and keys[at] == code:
                    taken = first + int(branches[at])
                else:
                    taken = first_child[node + 1] - 1 if shape[node] == REST else STOP
            child[entry & ROW] = taken
