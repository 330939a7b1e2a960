"""Adding a node's rows up on the two sides of one threshold, with no histogram.

`& ROW` tells the compiler that an index is not negative.
"""

import numpy as np

from treehood.arrays import Floats, Ints
from treehood.trees.rows import ChooseCuts, ValueSums
from treehood_compiled.binned.bins import Bins
from treehood_compiled.binned.histograms import Source
from treehood_compiled.jit import kernel
from treehood_compiled.presorted.entries import ROW

_LOW, _HIGH, _GAPS = range(3)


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
    _add_sides(source[:], bins.values, weights, (nodes, columns, cuts), sums)  # type: ignore[arg-type]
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
    sums: Floats,
) -> None:
    """`sums[pair, side]` gets the rows, the weight and then what the tally adds."""
    codes, first, rows, bounds, slots, values = source
    nodes, columns, cuts = pairs
    for pair in range(len(nodes)):
        column = columns[pair] & ROW
        base = first[column] & ROW
        for i in range(bounds[nodes[pair]] & ROW, bounds[nodes[pair] + 1] & ROW):
            x = bin_values[base + np.int64(codes[column, rows[i]])]
            side = (_HIGH * int(x > cuts[pair]) + _GAPS * int(x != x)) & ROW
            if not len(values):  # each row adds 1 to its class, and the rest follows from that
                sums[pair, side, (2 + np.int64(slots[i])) & ROW] += 1.0
                continue
            sums[pair, side, 0] += 1.0
            sums[pair, side, 1] += weights[i] if len(weights) else 1.0
            for s in range(values.shape[1]):
                sums[pair, side, (2 + np.int64(slots[i]) + s) & ROW] += values[i, s]
        for side in range(0 if len(values) else 3):
            for s in range(2, sums.shape[2]):
                sums[pair, side, 0] += sums[pair, side, s]
            sums[pair, side, 1] = sums[pair, side, 0]
