"""The loops that add a node's rows up by bin, and turn those sums into cuts.

A histogram is flat: bin `b` has `stride` sums from `b * stride` on. A small node marks the bins
that it fills in a bitmap, so that its cost does not depend on the empty ones. `& ROW` tells the
compiler that an index is not negative.
"""

from typing import NamedTuple

import numpy as np

from treehood import Array
from treehood.arrays import Bools, Floats, Ints
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted.cut_loops import CutBuffer

GAPS_LEFT, GAPS_RIGHT, NO_GAPS = range(3)
BELOW = 18
GAPS = 16
ABOVE = 0xFFFF
"""A cut's key is `bin below << BELOW | where gaps go << GAPS | bin above`. The lowest wins ties."""

MOST_DRAWS = 1 << 26
_ONE_ROW = float(MOST_DRAWS)
"""A sum of fewer draws than this leaves room above it, in a float, for a count of rows."""

DE_BRUIJN = 0x03F79D71B4CB0A89
LOWEST_BIT = np.array([DE_BRUIJN << bit >> 58 & 63 for bit in range(64)]).argsort()
"""A power of 2 times `DE_BRUIJN` has top bits of its own, by which this table finds the power."""


# These loops allocate nothing, so numba need not count references, which would cost more than a
# small node's sums do.
_loop = kernel(_nrt=False)
_helper = kernel(_nrt=False, forceinline=True)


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
        bitmap = np.zeros(n_bins // 64 + 1, np.int64)
        filled = np.empty(max(n_bins + 1, 256), np.int64)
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
def _add_two_classes(source: Source, node: int, column: int, marks: bool, room: Workspace) -> None:
    """`_add_rows` for the commonest case, and `_mark_by_rows` too if it `marks`.

    It goes in short passes, so that no look-up has to wait for the addition before it.
    """
    codes, _, rows, bounds, slots, values = source
    sums, bitmap, places, _ = room
    start = bounds[node] & ROW
    stop = bounds[node + 1] & ROW
    while start < stop:
        size = min(len(places), stop - start) & ROW
        for j in range(size):
            places[j] = 2 * np.int64(codes[column, rows[start + j]]) + slots[start + j]
        for j in range(size):
            sums[places[j] & ROW] += values[start + j, 0] if len(values) else 1.0
            if marks:
                bitmap[places[j] >> 7 & ROW] |= 1 << (places[j] >> 1 & 63)
        start = (start + size) & ROW


@_helper
def _mark_by_rows(source: Source, node: int, column: int, bitmap: Ints) -> None:
    """Set the bit of each bin that the node's rows are in."""
    codes, _, rows, bounds, _, _ = source
    for i in range(bounds[node] & ROW, bounds[node + 1] & ROW):
        code = np.int64(codes[column, rows[i]])
        bitmap[code >> 6] |= 1 << (code & 63)


@_helper
def _mark_by_sums(sums: Floats, base: int, n_bins: int, stride: int, bitmap: Ints) -> None:
    """The same, by a look at every bin."""
    for word in range((n_bins + 63) >> 6):
        bits = np.int64(0)
        for bit in range(min(64, n_bins - 64 * word)):
            at = (base + (64 * word + bit) * stride) & ROW
            is_filled = (sums[at] != 0) | (sums[(at + stride - 1) & ROW] != 0)
            for s in range(1, stride - 1):
                is_filled |= sums[(at + s) & ROW] != 0
            bits |= np.int64(is_filled) << bit
        bitmap[word] = bits


@_helper
def _list_marked(bitmap: Ints, n_bins: int, filled: Ints) -> int:
    """List the marked bins, ascending, and clear the marks. Returns how many there were."""
    n = 0
    for word in range((n_bins + 63) >> 6):
        bits = bitmap[word]
        bitmap[word] = 0
        while bits:
            filled[n & ROW] = 64 * word + LOWEST_BIT[(bits & -bits) * DE_BRUIJN >> 58 & 63]
            n += 1
            bits &= bits - 1
    return n


@_helper
def _write_two_classes(room: Workspace, n_bins: int, cuts: CutBuffer, n: int) -> tuple[int, int]:
    """`_list_marked`, `_write_cuts` and `_clear` in one pass, for two classes with no gaps, where
    runs are skipped. Returns the next place in the buffer, and how many bins were marked.
    """
    sums, bitmap, _, _ = room
    left, keys, _, _ = cuts
    n_filled = 0
    below = 0
    seen = 0
    zeros = 0.0
    ones = 0.0
    for word in range((n_bins + 63) >> 6):
        bits = bitmap[word]
        bitmap[word] = 0
        while bits:
            above = (64 * word + LOWEST_BIT[(bits & -bits) * DE_BRUIJN >> 58 & 63]) & ABOVE
            more_zeros = sums[2 * above]
            more_ones = sums[2 * above + 1]
            sums[2 * above] = 0.0
            sums[2 * above + 1] = 0.0
            present = int(more_zeros > 0) | int(more_ones > 0) << 1
            left[0, n & ROW] = zeros
            left[1, n & ROW] = ones
            keys[n & ROW] = below << BELOW | NO_GAPS << GAPS | above
            # Writing always, and advancing sometimes, needs no branch.
            n += (seen != 0) & ((seen | present) == 3)
            below = above
            seen = present
            zeros += more_zeros
            ones += more_ones
            n_filled += 1
            bits &= bits - 1
    return n, n_filled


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
    _, _, filled, running = room
    left, keys, _, _ = cuts
    least, most, skips_runs = sizes
    width = len(left)
    stride = len(running)
    running[:] = 0.0
    if gaps == GAPS_LEFT:
        n_filled -= 1
        for s in range(stride):
            running[s] = sums[base + filled[n_filled] * stride + s]
    for j in range(n_filled - 1):
        at = (base + filled[j] * stride) & ROW
        then = (base + filled[j + 1] * stride) & ROW
        size = 0.0
        n_classes = 0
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
    first = source[1]
    bounds = source[3]
    left, keys, runs, n_candidates = cuts
    nodes, columns, allowed, by_column, least, skips_runs = wanted
    pool, place, is_ready = held
    histogram, bitmap, filled, running = room
    width = len(left)
    stride = len(running)
    n = 0
    n_runs = 0
    n_inner = len(nodes) if by_column else len(columns)
    outer = pair // n_inner
    inner = pair % n_inner
    while pair < len(nodes) * len(columns):
        node = nodes[inner if by_column else outer] & ROW
        column = columns[outer if by_column else inner] & ROW
        if allowed[node, column]:
            n_bins = first[column + 1] - first[column]
            size = bounds[node + 1] - bounds[node]
            if n + 2 * min(n_bins, size) > len(keys):
                break
            is_held = len(pool) > 0 and place[node] >= 0 and is_ready[column]
            is_few = not is_held and 4 * size < n_bins * stride
            sums = histogram
            base = 0
            if is_held:
                sums = pool
                base = (place[node] * first[-1] + first[column]) * stride
            elif stride == width == 2:
                _add_two_classes(source, node, column, is_few, room)
            else:
                _add_rows(source, node, column, stride, stride > width, histogram, 0)
                if is_few:
                    _mark_by_rows(source, node, column, bitmap)
            if not is_few:
                _mark_by_sums(sums, base, n_bins, stride, bitmap)

            before = n
            has_gaps = bitmap[(n_bins - 1) >> 6] >> ((n_bins - 1) & 63) & 1
            skips = skips_runs and not has_gaps
            if skips and stride == 2 and not is_held:
                n, n_filled = _write_two_classes(room, n_bins, cuts, n)
                n_runs = _note_run(runs, n_runs, node, column, n - before)
            else:
                n_filled = _list_marked(bitmap, n_bins, filled)
                sizes = (least, size - least, skips)
                for turn in range(1 + has_gaps):  # each is a run, since a run's keys must rise
                    start = n
                    gaps = GAPS_RIGHT - turn if has_gaps else NO_GAPS
                    n = _write_cuts(sums, base, room, n_filled, gaps, sizes, cuts, n)
                    n_runs = _note_run(runs, n_runs, node, column, n - start)
                if not is_held:
                    _clear(histogram, filled, n_filled, n_bins, stride)
            n_candidates[node, column] = n_filled - 1 if skips else n - before
        pair += 1
        inner += 1
        if inner == n_inner:
            outer += 1
            inner = 0
    return n, n_runs, pair


@_helper
def _note_run(runs: Ints, n_runs: int, node: int, column: int, length: int) -> int:
    runs[0, n_runs] = node
    runs[1, n_runs] = column
    runs[2, n_runs] = length
    return n_runs + int(length > 0)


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
    whole = first[-1] * stride
    start = first[column] * stride
    length = (first[column + 1] - first[column]) * stride
    for place in range(plan.shape[1]):
        node = plan[0, place]
        parent = plan[1, place]
        sibling = plan[2, place]
        base = (place * whole + start) & ROW
        if parent >= 0 and len(above):
            of_parent = (parent * whole + start) & ROW
            of_sibling = (sibling * whole + start) & ROW
            for i in range(length & ROW):
                pool[base + i] = above[of_parent + i] - pool[of_sibling + i]
        else:
            for i in range(length & ROW):
                pool[base + i] = 0.0
            _add_rows(source, node, column, stride, False, pool, base)


@_helper
def _add_draws(source: Source, node: int, column: int, stride: int, sums: Floats) -> None:
    """Add up items that each add a small whole weight to a class, as a bootstrap's do.

    One sum holds both the rows and the weight of a bin's class, so an item takes one addition.
    """
    codes, _, rows, bounds, slots, values = source
    for i in range(bounds[node] & ROW, bounds[node + 1] & ROW):
        at = np.int64(codes[column, rows[i]]) * stride + 2 + slots[i]
        sums[at & ROW] += values[i, 0] + _ONE_ROW


@_loop
def sum_bins(
    source: Source,
    amounts: tuple[Floats, Floats],
    pairs: tuple[Ints, Ints],
    room: Workspace,
    found: tuple[Ints, Ints, Floats],
    has_draws: bool,
) -> None:
    """Each pair's filled bins, end to end: their bounds, their codes, and `[position, bin]` their
    rows, weights and sums. `amounts` are the items' shares and weights; empty ones are all 1.
    With `has_draws`, the items are as `_add_draws` takes them.
    """
    codes, first, rows, bounds, slots, values = source
    shares, weights = amounts
    histogram, bitmap, filled, _ = room
    ends, found_codes, sums = found
    stride = len(sums)
    n = 0
    for pair in range(len(pairs[0])):
        node = pairs[0][pair] & ROW
        column = pairs[1][pair] & ROW
        start = bounds[node] & ROW
        stop = bounds[node + 1] & ROW
        if has_draws:
            _add_draws(source, node, column, stride, histogram)
            start = stop
        while start < stop:  # in short passes, as in `_add_two_classes`
            size = min(len(filled), stop - start) & ROW
            for j in range(size):
                filled[j] = np.int64(codes[column, rows[start + j]]) * stride
            for s in range(values.shape[1]):
                for j in range(size):
                    amount = values[start + j, s] if len(values) else 1.0
                    histogram[(filled[j] + 2 + s + slots[start + j]) & ROW] += amount
            for j in range(size if len(values) else 0):
                histogram[filled[j] & ROW] += shares[start + j] if len(shares) else 1.0
                histogram[(filled[j] + 1) & ROW] += weights[start + j] if len(weights) else 1.0
            start = (start + size) & ROW
        n_bins = first[column + 1] - first[column]
        if 2 * (bounds[node + 1] - bounds[node]) > n_bins * stride:
            _mark_by_sums(histogram, 0, n_bins, stride, bitmap)
        else:
            _mark_by_rows(source, node, column, bitmap)
        n_filled = _list_marked(bitmap, n_bins, filled)
        for j in range(n_filled):
            found_codes[n + j] = filled[j]
            for s in range(stride):
                sums[s, n + j] = histogram[(filled[j] * stride + s) & ROW]
            for s in range(2, stride if has_draws else 0):
                n_rows = np.floor(sums[s, n + j] / _ONE_ROW)
                sums[s, n + j] -= n_rows * _ONE_ROW
                sums[0, n + j] += n_rows
                sums[1, n + j] += sums[s, n + j]
            for s in range(2, 0 if len(values) else stride):  # each row added 1 to one class
                sums[0, n + j] += sums[s, n + j]
                sums[1, n + j] += sums[s, n + j]
        _clear(histogram, filled, n_filled, n_bins, stride)
        n += n_filled
        ends[pair + 1] = n
