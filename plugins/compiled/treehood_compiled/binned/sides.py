"""Adding a node's rows up on the two sides of one threshold, with no histogram.

`& ROW` tells the compiler that an index is not negative.
"""

import numpy as np

from treehood import Array
from treehood.arrays import Floats, Ints
from treehood.trees.rows import ChooseCuts, ValueSums
from treehood_compiled.binned.bins import Bins
from treehood_compiled.binned.histograms import Source
from treehood_compiled.binned.moving import WORTH_A_SEARCH
from treehood_compiled.jit import ROW, kernel

_LOW, _HIGH, _GAPS = range(3)
_AT_ONCE = 1024


def sum_sides(
    source: Source,
    bins: Bins,
    weights: Floats,
    pairs: tuple[Ints, Ints],
    width: int,
    choose: ChooseCuts,
) -> ValueSums:
    """What `Rows.sum_sides` gives. Empty `weights` are all 1."""
    nodes, columns = pairs
    end_bins = np.empty((2, len(nodes)), np.int64)
    _find_ends(source[:], nodes, columns, end_bins)  # type: ignore[arg-type]
    ends = bins.values.take(end_bins)
    cuts = choose(ends[0], ends[1])

    sums = np.zeros((len(nodes), 3, 2 + width))
    room = np.empty(_AT_ONCE, np.uint8)
    _add_sides(source[:], bins.values, weights, (nodes, columns, cuts), room, sums)  # type: ignore[arg-type]
    has_rows = sums[:, :, 0] > 0
    filled = np.flatnonzero(has_rows)
    x = np.column_stack([*ends, np.full(len(nodes), np.nan)]).take(filled)
    added = sums.reshape(-1, 2 + width).take(filled, axis=0).T
    bounds = np.append(0, has_rows.cumsum()[2::3])
    return ValueSums(bounds, x, added[0], added[1], added[2:])


@kernel(_nrt=False)
def _find_ends(source: Source, nodes: Ints, columns: Ints, ends: Ints) -> None:
    """The bins of each pair's lowest and highest value; that of the gaps, if it has no others."""
    codes, first, rows, bounds, _, _ = source
    for pair in range(len(nodes)):
        column = columns[pair] & ROW
        gap = first[column + 1] - first[column] - 1
        low = gap
        high = 0
        for i in range(bounds[nodes[pair]] & ROW, bounds[nodes[pair] + 1] & ROW):
            code = np.int64(codes[column, rows[i]])
            low = min(low, code)
            high = max(high, code * (code != gap))
        ends[0, pair] = first[column] + low
        ends[1, pair] = first[column] + max(low, high)


@kernel(_nrt=False)
def _add_sides(
    source: Source,
    bin_values: Floats,
    weights: Floats,
    pairs: tuple[Ints, Ints, Floats],
    sides: Array,
    sums: Floats,
) -> None:
    """`sums[pair, side]` gets the rows, the weight and then what the tally adds.

    It goes in short passes, so that no look-up has to wait for the addition before it.
    """
    codes, first, rows, bounds, slots, values = source
    nodes, columns, cuts = pairs
    for pair in range(len(nodes)):
        column = columns[pair] & ROW
        base = first[column] & ROW
        gap = first[column + 1] - base - 1
        start = bounds[nodes[pair]] & ROW
        stop = bounds[nodes[pair] + 1] & ROW
        cut = cuts[pair]
        is_large = stop - start >= WORTH_A_SEARCH
        n_low = _count_up_to(bin_values, base, gap, cut) if is_large else 0
        while start < stop:
            size = min(len(sides), stop - start) & ROW
            if is_large:
                for j in range(size):
                    code = np.int64(codes[column, rows[start + j]])
                    sides[j] = int(code >= n_low) + int(code == gap)
            else:
                for j in range(size):
                    x = bin_values[base + np.int64(codes[column, rows[start + j]])]
                    sides[j] = _HIGH * int(x > cut) + _GAPS * int(x != x)
            _add_rows(sides, start, size, (slots, values, weights), sums, pair)
            start = (start + size) & ROW
        for side in range(0 if len(values) else 3):  # each row added 1 to its class
            for s in range(2, sums.shape[2]):
                sums[pair, side, 0] += sums[pair, side, s]
            sums[pair, side, 1] = sums[pair, side, 0]


@kernel(_nrt=False, forceinline=True)
def _count_up_to(bin_values: Floats, base: int, n_bins: int, cut: float) -> int:
    """How many of a column's bins have a value of at most `cut`."""
    low = base
    while n_bins > 1:
        low += (bin_values[(low + n_bins // 2) & ROW] <= cut) * (n_bins // 2)
        n_bins -= n_bins // 2
    return low - base + int(bin_values[low] <= cut)


@kernel(_nrt=False, forceinline=True)
def _add_rows(
    sides: Array,
    start: int,
    size: int,
    tally: tuple[Array, Floats, Floats],
    sums: Floats,
    pair: int,
) -> None:
    """Add `size` items from `start` on, each to its side."""
    slots, values, weights = tally
    if not len(values) and sums.shape[2] == 4:  # two classes are counted in registers
        n_high = np.int64(0)
        n_gaps = np.int64(0)
        n_ones = np.int64(0)
        high_ones = np.int64(0)
        gap_ones = np.int64(0)
        for j in range(size):
            is_one = np.int64(slots[start + j])
            is_high = np.int64(sides[j]) & 1
            is_gap = np.int64(sides[j]) >> 1
            n_high += is_high
            n_gaps += is_gap
            n_ones += is_one
            high_ones += is_high & is_one
            gap_ones += is_gap & is_one
        low_ones = n_ones - high_ones - gap_ones
        sums[pair, _LOW, 2] += size - n_high - n_gaps - low_ones
        sums[pair, _LOW, 3] += low_ones
        sums[pair, _HIGH, 2] += n_high - high_ones
        sums[pair, _HIGH, 3] += high_ones
        sums[pair, _GAPS, 2] += n_gaps - gap_ones
        sums[pair, _GAPS, 3] += gap_ones
    elif not len(values):
        for j in range(size):
            sums[pair, sides[j], (2 + np.int64(slots[start + j])) & ROW] += 1.0
    else:
        for j in range(size):
            sums[pair, sides[j], 0] += 1.0
            sums[pair, sides[j], 1] += weights[start + j] if len(weights) else 1.0
        for s in range(values.shape[1]):
            for j in range(size):
                position = (2 + np.int64(slots[start + j]) + s) & ROW
                sums[pair, sides[j], position] += values[start + j, s]
