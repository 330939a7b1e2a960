"""The best tree of depth one or two, from class weights for each value. It suits any table.

For depth two, rows move into the left branch value by value. Moving some weight cannot lower the
right branch's cost by more than that, so most thresholds are skipped (Brita and others, ConTree).
"""

import numpy as np

from treehood import Array
from treehood._engine import MULTIWAY, THRESHOLD, Bools, Ints, compiled
from treehood_compiled.jit import kernel
from treehood_optimal.coding import Coding

NO_SPLIT = 1 << 62
"""The cost of a column that offers no split, or none that could win."""


def steps(coding: Coding, n_rows: int, depth: int) -> int:
    """The most loop steps that `sweep` takes."""
    cells = n_rows * len(coding.sizes)
    values = min(coding.n_slots, cells)
    once = cells + values * coding.n_classes
    again = cells * len(coding.sizes) + 2 * values**2 * coding.n_classes
    return coding.n_slots + once + again * (depth > 1)


def sweep(coding: Coding, rows: Ints, depth: int, ties: bool = False) -> tuple[Ints, Ints]:
    """For each column, the cost of the best tree that splits on it first, and that split's key.

    At depth two only the lowest cost is exact; with `ties`, in every column that has it.
    """
    costs, keys = np.empty((2, len(coding.sizes)), np.int64)
    compiled.expect(steps(coding, len(rows), depth))
    _sweep(
        rows, coding.slots, coding.y, coding.weights, coding.first, coding.shapes, coding.has_gap,
        coding.n_classes, coding.price, depth, int(ties), costs, keys,
    )  # fmt: skip
    return costs, keys


@kernel()
def _sweep(
    rows: Ints,
    slots: Array,
    y: Ints,
    weights: Ints,
    first: Ints,
    shapes: Ints,
    has_gap: Bools,
    n_classes: int,
    price: int,
    depth: int,
    ties: int,
    costs: Ints,
    keys: Ints,
) -> None:
    """Number the values that these rows have, and work on those alone."""
    n_columns = len(shapes)
    number = np.zeros(first[n_columns], np.int64)
    for row in rows:
        for c in range(n_columns):
            number[slots[row, c]] = 1
    slot_of, start = np.zeros(len(number), np.int64), np.zeros(n_columns + 1, np.int64)
    gaps, n = np.zeros(n_columns, np.int64), 0
    for c in range(n_columns):
        if has_gap[c]:
            gaps[c] = number[first[c + 1] - 1]
        for slot in range(first[c], first[c + 1]):
            is_there = number[slot]
            number[slot], slot_of[n] = n, slot
            n += is_there
        start[c + 1] = n

    values = np.empty((len(rows), n_columns), np.int64)
    whole = np.zeros((n_classes, n + 1), np.int64)  # the last of each class is its total
    for i in range(len(rows)):
        row = rows[i]
        label, weight = y[row], weights[row]
        whole[label, n] += weight
        for c in range(n_columns):
            values[i, c] = value = number[slots[row, c]]
            whole[label, value] += weight

    spare = np.zeros((2, n + 1), np.int64)
    _stump(whole, whole, 0, start, shapes, gaps, price, spare, costs, keys)
    if depth == 2:
        _two_levels(rows, values, y, weights, whole, start, shapes, gaps, price, ties, costs, keys)
    for c in range(n_columns):
        keys[c] = 2 * slot_of[keys[c] // 2] + keys[c] % 2


@kernel()
def _two_levels(
    rows: Ints,
    values: Ints,
    y: Ints,
    weights: Ints,
    whole: Ints,
    start: Ints,
    shapes: Ints,
    gaps: Ints,
    price: int,
    ties: int,
    costs: Ints,
    keys: Ints,
) -> None:
    """Lower the `costs` of depth one to those of depth two."""
    n_columns, n = len(shapes), whole.shape[1] - 1
    head, following = np.zeros(n, np.int64), np.zeros(len(rows), np.int64)  # each value's rows
    part, spare = np.zeros(whole.shape, np.int64), np.zeros((2, n + 1), np.int64)
    unused, best = np.zeros(n_columns, np.int64), NO_SPLIT
    for c in range(n_columns):
        best = min(best, costs[c])
    for c in range(n_columns):
        first, stop, shape = start[c], start[c + 1], shapes[c]
        if stop - first < 2:
            continue
        shape = THRESHOLD if stop - first == 2 else shape  # one split, whatever it is called
        for i in range(len(rows)):
            following[i], head[values[i, c]] = head[values[i, c]], i + 1
        gaps_left = gaps[c] if shape == THRESHOLD else 0
        for gap in range(1 - gaps_left, 2):
            left = right = price
            cost = 0
            last = stop - 2 + gap if shape == THRESHOLD else stop
            for step in range(first - 1 + gap, last):
                if step == first - 1 + gap or shape != THRESHOLD:
                    part.fill(0)
                i = head[step if step >= first else stop - 1]
                while i:
                    label, weight = y[rows[i - 1]], weights[rows[i - 1]]
                    for other in range(n_columns):
                        part[label, values[i - 1, other]] += weight
                    part[label, n] += weight
                    right -= weight + price
                    i = following[i - 1]
                right = max(right, price)
                if shape != THRESHOLD:
                    left = right = price
                if step < first or (shape != MULTIWAY and left + right >= best + ties):
                    continue
                left = _stump(part, whole, 0, start, shapes, gaps, price, spare, unused, unused)
                if shape == MULTIWAY:
                    cost, key = cost + left, 2 * first + 1
                    if step < last - 1:
                        continue
                else:
                    right = _stump(
                        part, whole, 1, start, shapes, gaps, price, spare, unused, unused
                    )
                    cost, key = left + right, 2 * step + gap
                if cost < costs[c] or (cost == costs[c] and key < keys[c]):
                    costs[c], keys[c], best = cost, key, min(best, cost)


@kernel()
def _stump(
    part: Ints,
    whole: Ints,
    is_rest: int,
    start: Ints,
    shapes: Ints,
    gaps: Ints,
    price: int,
    spare: Ints,
    costs: Ints,
    keys: Ints,
) -> int:
    """The cost of the best leaf or stump for `part[class, value]`, or the rest of `whole`."""
    n_classes, n = len(part), part.shape[1] - 1
    sign = 1 - 2 * is_rest
    total = largest = 0
    for k in range(n_classes):
        weight = is_rest * whole[k, n] + sign * part[k, n]
        total, largest = total + weight, max(largest, weight)
    best = total - largest + price
    for c in range(len(shapes)):
        first, stop, shape = start[c], start[c + 1], shapes[c]
        cost, key = NO_SPLIT, 0
        shape = THRESHOLD if stop - first <= 2 else shape
        gaps_left = gaps[c] if shape == THRESHOLD else 0
        for gap in range(1 - gaps_left, 2):
            last = stop - 2 + gap if shape == THRESHOLD else stop
            for k in range(n_classes):  # the largest class on each side of each split
                weight = is_rest * whole[k, n] + sign * part[k, n]
                left = 0 if gap else is_rest * whole[k, stop - 1] + sign * part[k, stop - 1]
                for v in range(first, last):
                    here = whole[k, v] - part[k, v] if is_rest else part[k, v]
                    left = left + here if shape == THRESHOLD else here
                    spare[0, v] = max(spare[0, v], left) if k else left
                    spare[1, v] = max(spare[1, v], weight - left) if k else weight - left
            if shape == MULTIWAY:
                cost, key = total, 2 * first + 1
                for v in range(first, last):
                    cost += price - spare[0, v] if spare[0, v] else 0
                continue
            for v in range(first, last):
                here = total - spare[0, v] - spare[1, v] + 2 * price
                if here < cost or (here == cost and 2 * v + gap < key):
                    cost, key = here, 2 * v + gap
        costs[c], keys[c], best = cost, key, min(best, cost)
    return int(best)
