"""The loops that add a node's rows up by bin, and turn those sums into cuts.

A histogram is flat: bin `b` has `stride` sums from `b * stride` on. A small node marks the bins
that it fills in a bitmap, so that its cost does not depend on the empty ones. `& ROW` tells the
compiler that an index is not negative.
"""

from typing import NamedTuple

import numpy as np

from treehood import Array
from treehood._engine import Bools, Floats, Ints
from treehood_compiled.jit import kernel
from treehood_compiled.rows.scan import CutBuffer
from treehood_compiled.rows.sorting import ROW

GAPS_LEFT, GAPS_RIGHT, NO_GAPS = range(3)
BELOW, GAPS, ABOVE = 18, 16, 0xFFFF
"""A cut's key is `bin below << BELOW | where gaps go << GAPS | bin above`. The lowest wins ties."""

_DE_BRUIJN = 0x077CB531
_LOWEST_BIT = np.array([((_DE_BRUIJN << bit) & ROW) >> 27 for bit in range(32)]).argsort()
"""A power of 2 times `_DE_BRUIJN` has top bits of its own, by which this table finds the power."""


# These loops allocate nothing, so numba need not count references, which would cost more than a
# small node's sums do.
_loop, _helper = kernel(_nrt=False), kernel(_nrt=False, forceinline=True)


class Source(NamedTuple):
    """The codes and their bins' `first`; a level's items; and what a `Tally` has them add."""

    codes: Array
    first: Ints
    rows: Array
    bounds: Ints
    slots: Array
    values: Floats
    """Empty if each item adds 1."""


class Wanted(NamedTuple):
    """Which cuts to write."""

    nodes: Ints
    columns: Ints
    allowed: Bools
    by_column: bool
    least: int
    skips_runs: bool


class Workspace(NamedTuple):
    """Room for one node and column. The histogram and the bitmap are left all 0."""

    histogram: Floats
    bitmap: Ints
    filled: Ints
    running: Floats
    """As long as the histogram's stride. If the tally is one shorter, the last counts the rows."""

    @classmethod
    def make(cls, n_bins: int, stride: int) -> "Workspace":
        bitmap, filled = np.zeros(n_bins // 32 + 1, np.int64), np.empty(max(n_bins + 1, 256), np.int64)
        return cls(np.zeros(n_bins * stride), bitmap, filled, np.empty(stride))


@_helper
def _add_rows(
    source: Source, node: int, column: int, stride: int, counts_rows: bool, sums: Floats, base: int
) -> None:
    codes, _, rows, bounds, slots, values = source
    items = range(bounds[node] & ROW, bounds[node + 1] & ROW)
    if not len(values):
        for i in items:
            sums[(base + np.int64(codes[column, rows[i]]) * stride + slots[i]) & ROW] += 1.0
    elif not counts_rows:
        for i in items:
            at = base + np.int64(codes[column, rows[i]]) * stride
            sums[(at + slots[i]) & ROW] += values[i, 0]
    elif values.shape[1] == 2:
        for i in items:
            at = (base + np.int64(codes[column, rows[i]]) * stride) & ROW
            sums[at] += values[i, 0]
            sums[at + 1] += values[i, 1]
            sums[at + 2] += 1.0
    else:
        for i in items:
            at = base + np.int64(codes[column, rows[i]]) * stride
            for s in range(values.shape[1]):
                sums[(at + slots[i] + s) & ROW] += values[i, s]
            sums[(at + stride - 1) & ROW] += 1.0


@_helper
def _list_few(source: Source, node: int, column: int, bitmap: Ints, filled: Ints) -> int:
    """List the bins that the node's rows are in, ascending. Returns how many."""
    codes, first, rows, bounds, _, _ = source
    for i in range(bounds[node] & ROW, bounds[node + 1] & ROW):
        code = np.int64(codes[column, rows[i]])
        bitmap[code >> 5] |= 1 << (code & 31)
    return _read_bitmap(bitmap, first[column + 1] - first[column], filled)


@_helper
def _read_bitmap(bitmap: Ints, n_bins: int, filled: Ints) -> int:
    n = 0
    for word in range((n_bins + 31) >> 5):
        bits, bitmap[word] = bitmap[word], 0
        while bits:
            filled[n & ROW] = word * 32 + _LOWEST_BIT[((bits & -bits) * _DE_BRUIJN & ROW) >> 27]
            n, bits = n + 1, bits & (bits - 1)
    return n


@_helper
def _add_two_classes(source: Source, node: int, column: int, room: Workspace) -> int:
    """`_add_rows` and then `_list_few`, for the commonest case. Returns how many bins it filled.

    It goes in short passes, so that no look-up has to wait for the addition before it.
    """
    (codes, first, rows, bounds, slots, values), (sums, bitmap, filled, _) = source, room
    n_bins, stop, step = first[column + 1] - first[column], bounds[node + 1], len(filled)
    is_few = stop - bounds[node] <= n_bins // 2
    for start in range(bounds[node], stop, step):
        start, size = start & ROW, min(step, stop - start) & ROW
        for j in range(size):
            filled[j] = 2 * np.int64(codes[column, rows[start + j]]) + slots[start + j]
        for j in range(size if len(values) else 0):
            sums[filled[j] & ROW] += values[start + j, 0]
        for j in range(0 if len(values) else size):
            sums[filled[j] & ROW] += 1.0
        for j in range(size if is_few else 0):
            bitmap[(filled[j] >> 6) & ROW] |= 1 << (filled[j] >> 1 & 31)
    if is_few:
        return _read_bitmap(bitmap, n_bins, filled)
    n = 0
    for code in range(n_bins & ROW):
        filled[n & ROW] = code
        n += sums[2 * code] + sums[2 * code + 1] > 0
    return n


@_helper
def _list_many(sums: Floats, base: int, n_bins: int, stride: int, filled: Ints) -> int:
    """The same, by a look at every bin."""
    n = 0
    for code in range(n_bins):
        at, is_filled = (base + code * stride) & ROW, False
        for s in range(stride & ROW):
            is_filled |= sums[at + s] != 0
        filled[n & ROW] = code
        n += is_filled
    return n


@_helper
def _write_two_classes(
    sums: Floats, base: int, filled: Ints, n_filled: int, cuts: CutBuffer, n: int
) -> int:
    """`_write_cuts` for the commonest case: two classes, no gaps, any size, and runs skipped."""
    left, keys, _, _ = cuts
    below = filled[0]
    zeros, ones = sums[(base + 2 * below) & ROW], sums[(base + 2 * below + 1) & ROW]
    seen = int(zeros > 0) | int(ones > 0) << 1
    for j in range(1, n_filled & ROW):
        above = filled[j]
        more_zeros, more_ones = sums[(base + 2 * above) & ROW], sums[(base + 2 * above + 1) & ROW]
        present = int(more_zeros > 0) | int(more_ones > 0) << 1
        left[0, n & ROW], left[1, n & ROW] = zeros, ones
        keys[n & ROW] = below << BELOW | NO_GAPS << GAPS | above
        n += (seen | present) == 3  # writing always, and advancing sometimes, needs no branch
        below, seen, zeros, ones = above, present, zeros + more_zeros, ones + more_ones
    return n


@_helper
def _write_cuts(
    sums: Floats,
    base: int,
    room: Workspace,
    n_filled: int,
    gaps: int,
    sizes: tuple[int, int, bool],
    cuts: CutBuffer,
    n: int,
) -> int:
    """Write the left sums of the cuts between filled bins from place `n` on. Returns the next."""
    (_, _, filled, running), (left, keys, _, _), (least, most, skips_runs) = room, cuts, sizes
    width, stride = len(left), len(running)
    running[:] = 0.0
    if gaps == GAPS_LEFT:
        n_filled -= 1
        for s in range(stride):
            running[s] = sums[base + filled[n_filled] * stride + s]
    for j in range(n_filled - 1):
        at, then = (base + filled[j] * stride) & ROW, (base + filled[j + 1] * stride) & ROW
        size, n_classes = 0.0, 0
        for s in range(width):
            running[s] += sums[at + s]
            left[s, n & ROW] = running[s]
            size += running[s]
            n_classes += sums[at + s] + sums[then + s] > 0
        if stride > width:
            running[width] += sums[at + width]
            size = running[width]
        keys[n & ROW] = filled[j] << BELOW | gaps << GAPS | filled[j + 1]
        # Between two bins of one class, moving the cut one way or the other scores better.
        n += ((least == 1) | (least <= size) & (size <= most)) & (n_classes > 1 or not skips_runs)
    return n


@_loop
def fill(
    source: Source,
    wanted: Wanted,
    held: tuple[Floats, Ints, Bools],
    room: Workspace,
    cuts: CutBuffer,
    pair: int,
) -> tuple[int, int, int]:
    """Write cuts until the buffer is full, from that pair of a node and a column on.

    Returns how many cuts and runs it wrote, and the next pair. `held` is as in `HeldCounts`.
    """
    first, bounds, (left, keys, runs, n_candidates) = source[1], source[3], cuts
    nodes, columns, allowed, by_column, least, skips_runs = wanted
    (pool, place, is_ready), (histogram, bitmap, filled, running) = held, room
    width, stride, n, n_runs = len(left), len(running), 0, 0
    n_inner = len(nodes) if by_column else len(columns)
    outer, inner = pair // n_inner, pair % n_inner
    while pair < len(nodes) * len(columns):
        node = nodes[inner if by_column else outer] & ROW
        column = columns[outer if by_column else inner] & ROW
        if allowed[node, column]:
            n_bins, size = first[column + 1] - first[column], bounds[node + 1] - bounds[node]
            if n + 2 * min(n_bins, size) > len(keys):
                break
            is_held = len(pool) > 0 and place[node] >= 0 and is_ready[column]
            sums, base = histogram, 0
            if is_held:
                sums, base = pool, (place[node] * first[-1] + first[column]) * stride
                n_filled = _list_many(sums, base, n_bins, stride, filled)
            elif stride == width == 2:
                n_filled = _add_two_classes(source, node, column, room)
            else:
                _add_rows(source, node, column, stride, stride > width, histogram, 0)
                if 2 * size > n_bins * stride:
                    n_filled = _list_many(sums, base, n_bins, stride, filled)
                else:
                    n_filled = _list_few(source, node, column, bitmap, filled)

            before, has_gaps = n, filled[n_filled - 1] == n_bins - 1
            skips = skips_runs and not has_gaps
            for turn in range(1 + int(has_gaps)):  # each is a run, since a run's keys must rise
                start, gaps = n, GAPS_RIGHT - turn if has_gaps else NO_GAPS
                if skips and stride == 2:
                    n = _write_two_classes(sums, base, filled, n_filled, cuts, n)
                else:
                    sizes = least, size - least, skips
                    n = _write_cuts(sums, base, room, n_filled, gaps, sizes, cuts, n)
                if n > start:
                    runs[0, n_runs], runs[1, n_runs], runs[2, n_runs] = node, column, n - start
                    n_runs += 1
            n_candidates[node, column] = n_filled - 1 if skips else n - before
            if not is_held:
                _clear(histogram, filled, n_filled, n_bins, stride)
        pair, inner = pair + 1, inner + 1
        if inner == n_inner:
            outer, inner = outer + 1, 0
    return n, n_runs, pair


@_helper
def _clear(histogram: Floats, filled: Ints, n_filled: int, n_bins: int, stride: int) -> None:
    if 8 * n_filled > n_bins:
        for i in range(n_bins * stride & ROW):
            histogram[i] = 0.0
        return
    for s in range(stride):
        for j in range(n_filled):
            histogram[(filled[j] * stride + s) & ROW] = 0.0


@_loop
def count_held(
    source: Source, column: int, plan: Ints, above: Floats, pool: Floats, stride: int
) -> None:
    """One column's class counts, for each node that is held. `plan` is as in `HeldCounts`."""
    first = source[1]
    whole, start = first[-1] * stride, first[column] * stride
    length = (first[column + 1] - first[column]) * stride
    for place in range(plan.shape[1]):
        node, parent, sibling = plan[0, place], plan[1, place], plan[2, place]
        base = (place * whole + start) & ROW
        if parent >= 0 and len(above):
            of_parent, of_sibling = (parent * whole + start) & ROW, (sibling * whole + start) & ROW
            for i in range(length & ROW):
                pool[base + i] = above[of_parent + i] - pool[of_sibling + i]
        else:
            for i in range(length & ROW):
                pool[base + i] = 0.0
            _add_rows(source, node, column, stride, False, pool, base)


@_loop
def sum_bins(
    source: Source,
    amounts: tuple[Floats, Floats],
    pairs: tuple[Ints, Ints],
    room: Workspace,
    found: tuple[Ints, Ints, Floats],
) -> None:
    """Each pair's filled bins, end to end: their bounds, their codes, and `[position, bin]` their
    rows, weights and sums. `amounts` are the items' shares and weights; empty ones are all 1.
    """
    (codes, first, rows, bounds, slots, values), (shares, weights) = source, amounts
    (histogram, bitmap, filled, _), (ends, found_codes, sums) = room, found
    stride, n = len(sums), 0
    for pair in range(len(pairs[0])):
        node, column = pairs[0][pair] & ROW, pairs[1][pair] & ROW
        for i in range(bounds[node] & ROW, bounds[node + 1] & ROW):
            at = np.int64(codes[column, rows[i]]) * stride & ROW
            histogram[at] += shares[i] if len(shares) else 1.0
            histogram[at + 1] += weights[i] if len(weights) else 1.0
            for s in range(values.shape[1]):
                histogram[(at + 2 + slots[i] + s) & ROW] += values[i, s] if len(values) else 1.0
        n_bins = first[column + 1] - first[column]
        if 2 * (bounds[node + 1] - bounds[node]) > n_bins * stride:
            n_filled = _list_many(histogram, 0, n_bins, stride, filled)
        else:
            n_filled = _list_few(source, node, column, bitmap, filled)
        for j in range(n_filled):
            found_codes[n + j] = filled[j]
            for s in range(stride):
                sums[s, n + j] = histogram[(filled[j] * stride + s) & ROW]
        _clear(histogram, filled, n_filled, n_bins, stride)
        n += n_filled
        ends[pair + 1] = n
