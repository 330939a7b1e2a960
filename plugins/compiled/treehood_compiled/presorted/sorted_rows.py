"""`Rows` whose columns stay sorted within each node. It gives exactly what the plain store does."""

import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints, cached, offsets, read_only
from treehood.forms import LEAF, MISSING, ONE_VS_REST, REST, STOP, THRESHOLD, SplitForms
from treehood.threads import Threads
from treehood.trees.level import Level
from treehood.trees.rows import ChooseCuts, Rows, ValueSums
from treehood.trees.sample import Sample
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.tally import Tally
from treehood_compiled import descent
from treehood_compiled.exact_sums import measure_targets, split_at_mean, sum_exactly
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted import scan_sorted
from treehood_compiled.presorted.entries import GAP
from treehood_compiled.presorted.order import Order, restrict
from treehood_compiled.presorted.shortlist import shortlist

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
        sample = self.sample
        n = self.n_nodes
        if not sample.n_classes:
            return measure_targets(self)
        if not self.has_whole_weights:
            return super().count()
        counts = np.zeros((n, sample.n_classes))
        weight = np.zeros(n)
        mistakes = np.zeros(n)
        weights = _ALL_ONES if sample.weights is None else read_only(sample.weights)
        self.sizes = np.zeros(n, np.int64)
        totals = counts, self.sizes, weight, mistakes
        _count((read_only(sample.y), weights), self.row, self.node, totals)
        return Level(self.sizes, weight, counts, np.zeros(n), mistakes, mistakes == 0)

    def route(self, splits: SplitForms, rows: Ints, owners: Ints) -> Ints:
        return descent.find_branches(splits, self.sample.X, rows, owners)

    def sum_exactly(self, values: Floats) -> Floats:
        return sum_exactly(values, self.node, self.sizes)


class SortedRows(_CompiledRows):
    """Rows that are ready for a search."""

    def __init__(self, sample: Sample, order: Order, threads: Threads, is_whole: bool) -> None:
        super().__init__(sample, order.rows, order.node, len(order.bounds) - 1)
        self.order = order
        self.threads = threads
        self.has_whole_weights = is_whole
        self.bounds = order.bounds
        self.sizes = order.bounds[1:] - order.bounds[:-1]

    def keep(self, nodes: Ints) -> Rows:
        if len(nodes) == self.n_nodes:
            return self
        order = self.order.divide(self.node, nodes, self.sizes[nodes], nodes, self.threads)
        return SortedRows(self.sample, order, self.threads, self.has_whole_weights)

    def find_varying(self) -> Bools:
        return self.order.find_varying()

    def scan_thresholds(self, board: Scoreboard, columns: Ints) -> Describe:
        allowed = shortlist(self.order, board, columns, self.has_whole_weights)
        return scan_sorted.scan_thresholds(self.order, board, columns, allowed)

    def split_at_mean(self, tally: Tally, mean: Floats) -> tuple[Array, Floats]:
        return split_at_mean(self, tally, mean)

    def sum_sides(
        self, tally: Tally, nodes: Ints, columns: Ints, width: int, choose: ChooseCuts
    ) -> ValueSums:
        table = read_only(self.sample.X), self.order.entries, self.bounds, self.row
        ends = np.empty((2, len(nodes)))
        _find_ends(table, nodes, columns, ends)
        cuts = choose(*ends)
        bounds = np.zeros(len(nodes) + 1, np.int64)
        x, rows, weights = np.empty((3, 3 * len(nodes)))
        sums = np.zeros((width, 3 * len(nodes)))
        by_item = tally.slots, tally.values, tally.weights
        totals = np.add.reduceat(tally.weights, self.bounds[:-1]), tally.totals
        pairs = nodes, columns, ends, cuts
        _sum_sides(table, by_item, totals, pairs, (bounds, x, rows, weights, sums))
        n = bounds[-1]
        return ValueSums(bounds, x[:n], rows[:n], weights[:n], sums[:, :n])

    def sum_values(self, tally: Tally, nodes: Ints, columns: Ints, width: int) -> ValueSums:
        room = len(self.row) * len(self.order.entries)
        bounds = np.zeros(len(nodes) + 1, np.int64)
        if room * width > _FEW_CELLS:
            room = self.count_values(nodes, columns).sum()
        x = np.empty(room)
        rows = np.empty(room)
        weights = np.empty(room)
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
        self._above = above
        self._child = child
        self.has_whole_weights = above.has_whole_weights
        self._parent = np.arange(len(splits)).repeat(splits.n_branches)
        moves = slice(None) if np.minimum.reduce(child) >= 0 else child >= 0
        super().__init__(above.sample, above.row[moves], child[moves], len(self._parent))

    def keep(self, nodes: Ints) -> Rows:
        above = self._above
        parents = self._parent[nodes]
        order = above.order.divide(self._child, nodes, self.sizes[nodes], parents, above.threads)
        return SortedRows(self.sample, order, above.threads, self.has_whole_weights)


Table = tuple[Floats, Ints, Ints, Ints]
"""The table's cells, and an `Order`'s entries, bounds and rows."""


@kernel()
def _count(
    table: tuple[Ints, Floats], rows: Ints, node: Ints, totals: tuple[Floats, Ints, Floats, Floats]
) -> None:
    """Each node's class counts, rows and weight, and the weight outside its largest class.

    The table has classes and weights. No weights means weights of 1.
    """
    y, weights = table
    counts, sizes, weight, rest = totals
    for i in range(len(rows)):
        row = rows[i] & ROW
        counts[node[i] & ROW, y[row] & ROW] += weights[row] if len(weights) else 1.0
        sizes[node[i] & ROW] += 1
    for n in range(len(counts)):
        total = 0.0
        largest = 0.0
        for k in range(counts.shape[1]):
            total = total + counts[n, k]
            largest = max(largest, counts[n, k])
        weight[n] = total
        rest[n] = total - largest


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
        first = node_bounds[nodes[pair]] & ROW
        stop = node_bounds[nodes[pair] + 1]
        weight = 0.0
        for i in range(first, stop):
            row = entries[column, i] & ROW
            weight += row_weights[row]
            for s in range(values.shape[1]):
                sums[(int(slots[row]) + s) & ROW, n_found] += values[row, s]
            if i + 1 == stop or (entries[column, i] ^ entries[column, i + 1]) >> 32:
                x[n_found] = table_rows[row]
                weights[n_found] = weight
                rows[n_found] = i + 1 - first
                n_found += 1
                first = i + 1
                weight = 0.0
        # So far `x` holds a row of each value. In a loop of their own, the loads overlap.
        for value in range(bounds[pair] & ROW, n_found & ROW):
            x[value] = X[int(x[value]) & ROW, column]
        bounds[pair + 1] = n_found


@kernel(forceinline=True)
def _skip_gaps(entries: Ints, column: int, start: int, stop: int) -> int:
    """Where the gaps begin, which come last among a node's entries."""
    while stop > start and entries[column, stop - 1] >> 32 == GAP:
        stop -= 1
    return stop


@kernel(forceinline=True)
def _find_cut(table: Table, column: int, start: int, stop: int, threshold: float) -> int:
    """The first of those entries whose value is above the threshold."""
    X, entries, _, rows = table
    while start < stop:
        middle = (start + stop) // 2
        if X[rows[entries[column, middle] & ROW], column] <= threshold:
            start = middle + 1
        else:
            stop = middle
    return start


@kernel(_nrt=False)
def _find_ends(table: Table, nodes: Ints, columns: Ints, ends: Floats) -> None:
    """Each pair's lowest and highest value; NaN if it has only gaps."""
    X, entries, bounds, rows = table
    for pair in range(len(nodes)):
        column = columns[pair]
        start = bounds[nodes[pair]]
        stop = _skip_gaps(entries, column, start, bounds[nodes[pair] + 1])
        ends[0, pair] = X[rows[entries[column, start] & ROW], column]
        ends[1, pair] = X[rows[entries[column, max(start, stop - 1)] & ROW], column]


@kernel(_nrt=False)
def _sum_sides(
    table: Table,
    tally: tuple[Ints, Floats, Floats],
    totals: tuple[Floats, Floats],
    pairs: tuple[Ints, Ints, Floats, Floats],
    found: tuple[Ints, Floats, Floats, Floats, Floats],
) -> None:
    """Up to three values for each pair: those up to its cut, those above it, and the gaps.

    The part with the most rows is not added up: it is what the others leave of the node's totals.
    """
    _, entries, node_bounds, _ = table
    slots, values, row_weights = tally
    nodes, columns, ends, cuts = pairs
    bounds, x, rows, weights, sums = found
    n = 0
    for pair in range(len(nodes)):
        node = nodes[pair] & ROW
        column = columns[pair] & ROW
        start = node_bounds[node]
        stop = node_bounds[node + 1]
        first_gap = _skip_gaps(entries, column, start, stop)
        edges = start, _find_cut(table, column, start, first_gap, cuts[pair]), first_gap, stop
        most_rows = max(edges[1] - start, first_gap - edges[1], stop - first_gap)
        largest = -1
        for part in range(3):
            size = edges[part + 1] - edges[part]
            if size == 0:
                continue
            x[n] = ends[part, pair] if part < 2 else np.nan
            rows[n] = size
            weights[n] = 0.0
            if size == most_rows and largest < 0:
                largest = n
                size = 0
            for i in range(edges[part] & ROW, (edges[part] + size) & ROW):
                row = entries[column, i] & ROW
                weights[n] += row_weights[row]
                for s in range(values.shape[1]):
                    sums[(int(slots[row]) + s) & ROW, n] += values[row, s]
            n += 1
        weights[largest] = totals[0][node]
        for s in range(len(sums)):
            sums[s, largest] = totals[1][node, s]
        for other in range(bounds[pair], n):
            if other != largest:
                weights[largest] -= weights[other]
                for s in range(len(sums)):
                    sums[s, largest] -= sums[s, other]
        bounds[pair + 1] = n


@kernel(_nrt=False)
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
        end = stop
        stop = _skip_gaps(entries, column, start, end)
        for i in range(stop, end):
            child[entries[column, i] & ROW] = STOP if gap[node] == STOP else first + gap[node]

        if shape[node] <= MISSING:
            threshold = high[node] if shape[node] == THRESHOLD else np.inf
            n_left = _find_cut(table, column, start, stop, threshold)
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
