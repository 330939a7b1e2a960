"""Every column sorted once, and kept sorted within each node as the tree grows.

An entry is a value's rank in its high 32 bits and a row in its low 32. Rows are renumbered at every
level so that a node's are consecutive, which keeps their labels together in the cache.
"""

import attrs
import numpy as np

from treehood import Array
from treehood.arrays import Floats, Ints, offsets
from treehood.threads import Threads
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted.entries import sort

_CELLS_AT_ONCE = 1 << 17
_CELLS_IN_CACHE = 1 << 16


@attrs.define(eq=False)
class Order:
    """The rows of some nodes. Node `n` has positions `bounds[n]` up to `bounds[n + 1]`."""

    entries: Ints
    """`[column, position]`. It is rewritten in place, so only the newest `Order` is good."""
    bounds: Ints
    rows: Ints
    """The table's row for each of the level's."""
    node: Ints

    @classmethod
    def of(cls, X: Floats, rows: Ints, threads: Threads) -> "Order":
        """One node that holds `rows`."""
        entries = np.empty((X.shape[1], len(rows)), np.int64)
        values = entries.view(np.float64)
        step = max(1, _CELLS_AT_ONCE // len(rows))
        height = max(8, _CELLS_IN_CACHE // X.shape[1])

        def transpose(first: int) -> None:
            part = slice(first, first + height)
            values[:, part] = X[part if len(rows) == len(X) else rows[part]].T

        threads.map(transpose, range(0, len(rows), height))
        threads.map(lambda first: sort(entries[first : first + step]), range(0, X.shape[1], step))
        return cls(entries, np.array([0, len(rows)]), rows, np.zeros(len(rows), np.int64))

    def divide(
        self, child: Ints, kept: Ints, sizes: Ints, parents: Ints, threads: Threads
    ) -> "Order":
        """Move each row to its `child` node, keeping every column sorted.

        Only the children `kept` go on, and they have these sizes and parents. The rows of the
        others are dropped.
        """
        bounds = offsets(sizes)
        n = len(self.rows)
        rows = np.empty(bounds[-1], np.int64)
        node = np.empty(bounds[-1], np.int64)
        place = np.empty(n, np.int32)
        first_kept = np.zeros(len(self.bounds), np.int64)
        _renumber(child, kept, parents, bounds, self.rows, place, rows, node, first_kept)

        def partition(columns: Ints) -> None:
            _partition(self.entries, columns, self.bounds, first_kept, bounds, place, node)

        threads = threads.for_work(n * len(self.entries))
        threads.map(partition, threads.deal(np.arange(len(self.entries))))
        return Order(self.entries, bounds, rows, node)

    def find_varying(self) -> Array:
        """`[node, column]`: whether the node's rows differ in the column."""
        varies = np.empty((len(self.bounds) - 1, len(self.entries)), bool)
        _compare_ends(self.entries, self.bounds, varies)
        return varies


def restrict(whole: Order, drawn: list[Ints]) -> Order:
    """A node for each list of the whole's rows, which are numbered anew from end to end."""
    sizes = np.array([len(places) for places in drawn])
    bounds = offsets(sizes)
    entries = np.empty((len(whole.entries), bounds[-1]), np.int64)
    for places, start in zip(drawn, bounds.tolist(), strict=False):
        renumbered = np.full(len(whole.rows), -1)
        renumbered[places] = np.arange(start, start + len(places))
        _restrict(np.asarray(whole.entries), renumbered, start, len(places), entries)
    return Order(entries, bounds, np.arange(bounds[-1]), np.arange(len(drawn)).repeat(sizes))


@kernel()
def _renumber(
    child: Ints,
    kept: Ints,
    parents: Ints,
    bounds: Ints,
    old_rows: Ints,
    place: Array,
    rows: Ints,
    node: Ints,
    first_kept: Ints,
) -> None:
    """Each row's new `place` (-1 if it is done with), and each old node's first kept child."""
    number = np.empty(kept[-1] + 1, np.int64)
    cursor = np.empty(len(kept), np.int64)
    for c in range(len(number)):
        number[c] = -1
    for n in range(len(kept)):
        number[kept[n]] = n
        cursor[n] = bounds[n]
        first_kept[parents[n] + 1] += 1
    for parent in range(1, len(first_kept)):
        first_kept[parent] += first_kept[parent - 1]
    for row in range(len(child)):
        n = number[child[row]] if 0 <= child[row] < len(number) else -1
        place[row] = -1
        if n >= 0:
            at = cursor[n]
            cursor[n] = at + 1
            place[row] = at
            rows[at] = old_rows[row]
            node[at] = n


@kernel()
def _partition(
    entries: Ints,
    columns: Ints,
    old_bounds: Ints,
    first_kept: Ints,
    bounds: Ints,
    place: Array,
    node: Ints,
) -> None:
    """Move entries to their new nodes, in order. None moves right, so it can be done in place."""
    largest = 0
    for parent in range(len(old_bounds) - 1):
        largest = max(largest, old_bounds[parent + 1] - old_bounds[parent])
    spare = np.empty(largest + 1, np.int64)
    cursor = np.empty(len(bounds), np.int64)
    for c in columns:
        column = entries[c]
        for parent in range(len(old_bounds) - 1):
            first = first_kept[parent]
            last = first_kept[parent + 1]
            if first == last:
                continue
            start = old_bounds[parent] & ROW
            stop = old_bounds[parent + 1] & ROW
            if column[start] ^ column[stop - 1] <= ROW:  # one value, so the rows are in order
                rank = column[start] & ~ROW
                for i in range(bounds[first] & ROW, bounds[last] & ROW):
                    column[i] = rank | i
            elif last - first > 2:
                for n in range(first, last):
                    cursor[n] = bounds[n]
                for i in range(stop - start):
                    spare[i] = column[start + i]
                for i in range(stop - start):
                    at = np.int64(place[spare[i] & ROW])
                    if at >= 0:
                        column[cursor[node[at]]] = spare[i] & ~ROW | at
                        cursor[node[at]] += 1
            else:
                # Write to both sides and advance one: the side is too random to branch on.
                left = bounds[first]
                right = 0
                pivot = bounds[first + 1]
                for i in range(start, stop):
                    entry = column[i]
                    at = np.int64(place[entry & ROW])
                    column[left & ROW] = spare[right & ROW] = entry & ~ROW | at
                    left += (at & ROW) < pivot
                    right += at >= pivot
                for i in range(right & ROW):
                    column[(pivot & ROW) + i] = spare[i]


@kernel()
def _restrict(entries: Ints, renumbered: Ints, start: int, size: int, kept: Ints) -> None:
    """Copy the `size` entries whose rows have a new number, in order, to `start` onwards."""
    for column in range(len(entries)):
        i = 0
        at = start
        while at < start + size:  # write always and advance sometimes: too random to branch on
            entry = entries[column, i & ROW]
            row = renumbered[entry & ROW]
            kept[column, at & ROW] = entry & ~ROW | row
            at += row >= 0
            i += 1


@kernel()
def _compare_ends(entries: Ints, bounds: Ints, differ: Array) -> None:
    for node in range(len(differ)):
        first = bounds[node] & ROW
        last = (bounds[node + 1] - 1) & ROW
        for column in range(len(entries)):
            differ[node, column] = entries[column, first] ^ entries[column, last] > ROW
