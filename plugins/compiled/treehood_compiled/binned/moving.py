"""The loops that send a level's items to their children. Each works on a run of nodes."""

from typing import NamedTuple

import numpy as np

from treehood import Array
from treehood.arrays import Bools, Floats, Ints
from treehood.forms import LEAF, MISSING, ONE_VS_REST, REST, STOP, THRESHOLD
from treehood_compiled.jit import ROW, kernel


class Items(NamedTuple):
    """What travels with each row, so that the loops read it in order."""

    row: Array
    label: Array
    """Its class number; 0 in regression."""
    weight: Floats
    """Empty if every row weighs 1."""


Cells = tuple[Array, Ints, Floats]
"""The codes `[column, row]`, and the bins' `first` and `values`."""
Division = tuple[Ints, Ints, Array]
"""The bounds of each node's items, those of its children, and each item's child or `STOP`."""


Tests = tuple[Ints, Ints, Floats, Ints, Ints, Ints, Floats]
"""The `shape`, `column`, `high`, `gap`, `bounds`, `keys` and `values` of `SplitForms`."""

WORTH_A_SEARCH = 48
"""For so many rows, finding a threshold's bin is quicker than looking up each row's value."""
_UNLISTED = -2


@kernel()
def find_children(
    cells: Cells,
    rows: Array,
    division: Division,
    tests: Tests,
    nodes: tuple[int, int],
    lookup: Ints,
) -> None:
    """Fill in each item's child, where the splits `are_cuts_or_lists`.

    `lookup` is room for a column's bins. A category's bin is its code.
    """
    codes, first, values = cells
    bounds, first_child, child = division
    shape, columns, high, gap, key_bounds, keys, branches = tests
    lookup[:] = _UNLISTED
    for node in range(nodes[0], nodes[1]):
        left = first_child[node]
        column = columns[node] & ROW
        items = range(bounds[node] & ROW, bounds[node + 1] & ROW)
        first_bin = first[column] & ROW
        gap_bin = first[column + 1] - first_bin - 1
        of_gaps = STOP if gap[node] == STOP else left + gap[node]
        if shape[node] == LEAF:
            for i in items:
                child[i] = STOP
        elif shape[node] <= MISSING:
            threshold = high[node] if shape[node] == THRESHOLD else np.inf
            if len(items) < WORTH_A_SEARCH:
                for i in items:
                    value = values[first_bin + np.int64(codes[column, rows[i]])]
                    child[i] = left + (value > threshold) if value == value else of_gaps
                continue
            n_low = np.searchsorted(values[first_bin : first_bin + gap_bin], threshold, "right")
            for i in items:
                code = codes[column, rows[i]]
                child[i] = left + (code >= n_low) if code != gap_bin else of_gaps
        elif shape[node] == ONE_VS_REST:
            for i in items:
                code = codes[column, rows[i]]
                child[i] = left + (code != high[node]) if code != gap_bin else of_gaps
        else:
            of_others = first_child[node + 1] - 1 if shape[node] == REST else STOP
            listed = range(key_bounds[node], key_bounds[node + 1])
            for at in listed:
                lookup[keys[at]] = left + np.int64(branches[at])
            lookup[gap_bin] = of_gaps
            for i in items:
                found = lookup[codes[column, rows[i]]]
                child[i] = of_others if found == _UNLISTED else found
            for at in listed:
                lookup[keys[at]] = _UNLISTED
            lookup[gap_bin] = _UNLISTED


@kernel(fastmath={"reassoc"})
def count_children(
    items: Items, division: Division, nodes: tuple[int, int], sizes: Ints, counts: Floats
) -> None:
    """Add the items to their children's `sizes`, and to `counts[child, class]`.

    Only whole weights are used from here, and those may be added in any order.
    """
    _, label, weight = items
    bounds, first_child, child = division
    for node in range(nodes[0], nodes[1]):
        left = first_child[node]
        its_items = range(bounds[node] & ROW, bounds[node + 1] & ROW)
        if first_child[node + 1] - left == 2 and counts.shape[1] == 2:
            for side in range(left, left + 2):  # sums in registers, by vector instructions
                size = 0
                total = 0.0
                ones = 0.0
                for i in its_items:
                    amount = (weight[i] if len(weight) else 1.0) * (child[i] == side)
                    size += child[i] == side
                    total += amount
                    ones += amount * label[i]
                sizes[side] = size
                counts[side, 0] = total - ones
                counts[side, 1] = ones
            continue
        for i in its_items:
            if child[i] >= 0:
                sizes[np.int64(child[i]) & ROW] += 1
                counts[np.int64(child[i]) & ROW, label[i]] += weight[i] if len(weight) else 1.0


@kernel()
def move(
    items: Items, division: Division, nodes: tuple[int, int], place: Ints, moved: Items
) -> None:
    """Write each item at its child's next place. `place[child + 1]` is -1 for a dropped child."""
    row, label, weight = items
    new_row, new_label, new_weight = moved
    bounds, first_child, child = division
    for node in range(nodes[0], nodes[1]):
        left = first_child[node]
        its_items = range(bounds[node] & ROW, bounds[node + 1] & ROW)
        if first_child[node + 1] - left == 2 and min(place[left + 1], place[left + 2]) >= 0:
            low = place[left + 1]  # in registers, and with no branch
            high = place[left + 2]
            for i in its_items:
                if child[i] >= 0:
                    side = np.int64(child[i] != left)
                    at = (high if side else low) & ROW
                    low += 1 - side
                    high += side
                    new_row[at] = row[i]
                    new_label[at] = label[i]
                    if len(weight):
                        new_weight[at] = weight[i]
            continue
        for i in its_items:
            at = place[(np.int64(child[i]) + 1) & ROW]
            if at >= 0:
                place[(np.int64(child[i]) + 1) & ROW] = at + 1
                new_row[at] = row[i]
                new_label[at] = label[i]
                if len(weight):
                    new_weight[at] = weight[i]


@kernel()
def find_varying(codes: Array, rows: Array, bounds: Ints, varies: Bools) -> None:
    """Clear `varies[node, column]` where the node's rows all have one code."""
    for column in range(len(codes)):
        for node in range(len(varies)):
            if not varies[node, column]:
                continue
            i = bounds[node] & ROW  # no node is empty
            last = (bounds[node + 1] - 1) & ROW
            code = codes[column, rows[last]]
            while i < last and codes[column, rows[i]] == code:
                i += 1
            varies[node, column] = i < last


@kernel(fastmath={"reassoc"})
def sum_squares(weights: Floats, bounds: Ints, sums: Floats) -> None:
    """Each node's sum of squared weights. They must be whole, so that their order is no matter."""
    for node in range(len(sums)):
        total = 0.0
        for i in range(bounds[node] & ROW, bounds[node + 1] & ROW):
            total += weights[i] * weights[i]
        sums[node] = total
