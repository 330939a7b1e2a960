"""The best tree of depth one or two, from class weights for each value. It suits any table.

For depth two, the best stumps on both sides of one threshold bound those of all the others: more
rows never cost less, and fewer rows save at most their weight. So a column is searched by
bisection, and most thresholds are skipped (Brita and others, ConTree).
"""

import numpy as np

from treehood import Array
from treehood.arrays import Bools, Ints
from treehood.forms import MULTIWAY, THRESHOLD
from treehood_compiled import accelerator
from treehood_compiled.jit import kernel
from treehood_optimal.coding import Coding

NO_SPLIT = 1 << 62
"""The cost of a column that offers no split, or none that could win."""
LOW = (1 << 31) - 1
"""Masking an index with this shows the compiler that it is not negative."""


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
    accelerator.expect(steps(coding, len(rows), depth))
    _sweep(
        rows, coding.slots, coding.y, coding.weights, coding.first, coding.shapes, coding.has_gap,
        coding.n_classes, (coding.price, coding.row_price), depth, int(ties), costs, keys,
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
    prices: tuple[int, int],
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
    slot_of = np.zeros(len(number), np.int64)
    start = np.zeros(n_columns + 1, np.int64)
    gaps = np.zeros(n_columns, np.int64)
    n = 0
    for c in range(n_columns):
        if has_gap[c]:
            gaps[c] = number[first[c + 1] - 1]
        for slot in range(first[c], first[c + 1]):
            is_there = number[slot]
            number[slot] = n
            slot_of[n] = slot
            n += is_there
        start[c + 1] = n

    values = np.empty((len(rows), n_columns), np.int64)
    whole = np.zeros((n_classes, n + 1), np.int64)  # the last of each class is its total
    for i in range(len(rows)):
        row = rows[i]
        label = y[row]
        weight = weights[row]
        whole[label, n] += weight
        for c in range(n_columns):
            values[i, c] = value = number[slots[row, c]]
            whole[label, value] += weight

    spare = np.zeros((2, n + 1), np.int64)
    _stump(whole, whole, 0, start, shapes, gaps, prices[0], spare, costs, keys)
    if depth == 2:
        _two_levels(rows, values, y, weights, whole, start, shapes, gaps, prices, ties, costs, keys)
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
    prices: tuple[int, int],
    ties: int,
    costs: Ints,
    keys: Ints,
) -> None:
    """Lower the `costs` of depth one to those of depth two. The best columns go first."""
    n_columns = len(shapes)
    n = whole.shape[1] - 1
    # Each value's rows, as a linked list.
    head = np.zeros(n, np.int64)
    following = np.zeros(len(rows), np.int64)
    spare = np.zeros((2, n + 1), np.int64)
    unused = np.zeros(n_columns, np.int64)
    sway = np.zeros(n + 2, np.int64)
    waiting = np.empty((n + 2, 6), np.int64)
    floors = np.zeros((2, n + 1), np.int64)
    sides = np.zeros((2, len(whole)), np.int64)
    price, row_price = prices
    best = NO_SPLIT
    is_plain = not row_price
    for c in range(n_columns):
        best = min(best, costs[c])
        is_plain &= start[c + 1] - start[c] <= 2 or (shapes[c] == THRESHOLD and not gaps[c])
    run_of, in_runs, run_start = (
        _merge_runs(values, whole, start) if is_plain else (values, whole, start)
    )
    table = (rows, run_of, y, weights, head, following)
    part = np.zeros(in_runs.shape, np.int64)
    for c in _rank(costs):
        first = start[c]
        stop = start[c + 1]
        shape = shapes[c]
        if stop - first < 2:
            continue
        for value in range(first, stop):
            sway[value + 1] = 0
        for i in range(len(rows)):
            following[i] = head[values[i, c]]
            head[values[i, c]] = i + 1
            sway[values[i, c] + 1] += weights[rows[i]] + row_price

        if (
            shape != THRESHOLD and stop - first > 2
        ):  # each category is a branch, or against the rest
            cost = 0
            for value in range(first, stop):
                part.fill(0)
                _move(table, value, 1, part)
                left = _stump(part, whole, 0, start, shapes, gaps, price, spare, unused, unused)
                if shape == MULTIWAY:
                    cost = cost + left
                    key = 2 * first + 1
                    if value < stop - 1:
                        continue
                else:
                    right = _stump(
                        part, whole, 1, start, shapes, gaps, price, spare, unused, unused
                    )
                    cost = left + right
                    key = 2 * value + 1
                if cost < costs[c] or (cost == costs[c] and key < keys[c]):
                    costs[c] = cost
                    keys[c] = key
                    best = min(best, cost)
            continue

        # Cut `k` has the values below `k` on its left, and `sway[k]` is the most they can cost.
        sway[first] = 0
        for value in range(first, stop):
            sway[value + 1] += sway[value]
        if is_plain and len(whole) > 2:
            _find_floors(whole, first, stop, price, sides, floors)
        for gap in range(1 - gaps[c], 2):
            part.fill(0)
            if not gap:
                _move(table, stop - 1, 1, part)
            # An entry is two cuts, and lower bounds on each one's sides. Those between are untried.
            waiting[0, 0] = first
            waiting[0, 1] = stop - 1 + gap
            for k in range(2, 6):
                waiting[0, k] = price
            n_waiting = 1
            at = first
            while n_waiting:
                n_waiting -= 1
                low = waiting[n_waiting, 0]
                high = waiting[n_waiting, 1]
                left_low = waiting[n_waiting, 2]
                right_low = waiting[n_waiting, 3]
                left_high = waiting[n_waiting, 4]
                right_high = waiting[n_waiting, 5]
                lowest = high
                highest = low
                for cut in range(low + 1, high):
                    left = max(left_low, left_high - (sway[high] - sway[cut]), floors[0, cut])
                    right = max(right_high, right_low - (sway[cut] - sway[low]), floors[1, cut])
                    if left + right < best + ties:
                        lowest = min(lowest, cut)
                        highest = cut
                if lowest > highest:
                    continue
                cut = (lowest + highest) // 2
                for value in range(min(at, cut), max(at, cut)):
                    _move(table, value, 1 if cut > at else -1, part)
                at = cut
                if is_plain and len(whole) == 2:
                    left, right = _two_class_stumps(part, in_runs, run_start, price)
                elif is_plain:
                    left = _stump_by_pairs(part, in_runs, 0, run_start, price, sides[0])
                    right = _stump_by_pairs(part, in_runs, 1, run_start, price, sides[0])
                else:
                    left = _stump(part, whole, 0, start, shapes, gaps, price, spare, unused, unused)
                    right = _stump(
                        part, whole, 1, start, shapes, gaps, price, spare, unused, unused
                    )
                cost = left + right
                key = 2 * (cut - 1) + gap
                if cost < costs[c] or (cost == costs[c] and key < keys[c]):
                    costs[c] = cost
                    keys[c] = key
                    best = min(best, cost)
                upper = waiting[n_waiting]
                lower = waiting[n_waiting + 1]
                upper[0] = cut
                upper[2] = left
                upper[3] = right
                lower[0] = low
                lower[2] = left_low
                lower[3] = right_low
                lower[1] = cut
                lower[4] = left
                lower[5] = right
                n_waiting += 2


@kernel()
def _merge_runs(values: Ints, whole: Ints, start: Ints) -> tuple[Ints, Ints, Ints]:
    """The same three, with each run of values that have one class as one value.

    Whichever rows a stump gets, it gains nothing by cutting inside such a run.
    """
    run = np.zeros(whole.shape[1], np.int64)
    run_start = np.zeros(len(start), np.int64)
    n_runs = 0
    for c in range(len(start) - 1):
        before = 0
        for value in range(start[c], start[c + 1]):
            n_classes = label = 0
            for k in range(len(whole)):
                is_there = whole[k, value] > 0
                n_classes = n_classes + is_there
                label = label + is_there * (k + 1)
            n_runs += n_classes > 1 or label != before
            run[value] = n_runs - 1
            before = label * (n_classes == 1)
        run_start[c + 1] = n_runs
    run[-1] = n_runs  # the totals stay last
    in_runs = np.zeros((len(whole), n_runs + 1), np.int64)
    run_of = np.empty(values.shape, np.int64)
    for k in range(len(whole)):
        for value in range(len(run)):
            in_runs[k, run[value] & LOW] += whole[k, value]
    for i in range(len(values)):
        for c in range(values.shape[1]):
            run_of[i, c] = run[values[i, c] & LOW]
    return run_of, in_runs, run_start


@kernel()
def _rank(costs: Ints) -> Ints:
    """The places of the costs, from the lowest. It is quicker to compile than `argsort`."""
    order = np.zeros(len(costs), np.int64)
    for c in range(len(costs)):
        at = c
        while at and costs[order[at - 1]] > costs[c]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = c
    return order


@kernel(inline="always")
def _move(table: tuple[Ints, ...], value: int, sign: int, part: Ints) -> None:
    """Add the rows that have a value to `part[class, value]`, or take them off."""
    rows, values, y, weights, head, following = table
    i = head[value]
    while i:
        label = y[rows[i - 1]]
        weight = sign * weights[rows[i - 1]]
        for column in range(values.shape[1]):
            part[label, values[i - 1, column]] += weight
        part[label, part.shape[1] - 1] += weight
        i = following[i - 1]


@kernel()
def _two_class_stumps(part: Ints, whole: Ints, start: Ints, price: int) -> tuple[int, int]:
    """`_stump` for `part` and for the rest at once, with two classes and plain thresholds.

    The best cut is where the second class's lead over the first is at its highest or lowest.
    """
    n = part.shape[1] - 1
    low = 0
    high = 0
    rest_low = 0
    rest_high = 0
    for c in range(len(start) - 1):
        lead = rest_lead = 0
        for v in range(start[c] & LOW, (start[c + 1] - 1) & LOW):
            here = part[1, v] - part[0, v]
            lead = lead + here
            rest_lead = rest_lead + whole[1, v] - whole[0, v] - here
            low = min(low, lead)
            high = max(high, lead)
            rest_low = min(rest_low, rest_lead)
            rest_high = max(rest_high, rest_lead)
    a = part[0, n]
    b = part[1, n]
    rest_a = whole[0, n] - a
    rest_b = whole[1, n] - b
    left = min(min(a, b), min(a + low, b - high) + price)
    right = min(min(rest_a, rest_b), min(rest_a + rest_low, rest_b - rest_high) + price)
    return left + price, right + price


@kernel()
def _find_floors(whole: Ints, first: int, stop: int, price: int, sides: Ints, floors: Ints) -> None:
    """The least that each `[side, cut]` can cost: two leaves get at most two classes right."""
    for k in range(len(whole)):
        sides[0, k] = 0
        sides[1, k] = whole[k, -1]
    for cut in range(first + 1, stop):
        for side in range(2):
            total = largest = second = 0
            for k in range(len(whole)):
                sides[side, k] += (1 - 2 * side) * whole[k, cut - 1]
                weight = sides[side, k]
                total = total + weight
                second = max(second, min(largest, weight))
                largest = max(largest, weight)
            floors[side, cut] = total - largest + price + min(0, price - second)


@kernel()
def _stump_by_pairs(
    part: Ints, whole: Ints, is_rest: int, start: Ints, price: int, totals: Ints
) -> int:
    """`_stump` for plain thresholds, as the best of the two-class stumps of each pair of classes.

    A pair gets at most its own weight right, so the two largest classes mostly settle it.
    """
    total = 0
    for k in range(len(part)):
        totals[k] = whole[k, -1] - part[k, -1] if is_rest else part[k, -1]
        total += totals[k]
    order = _rank(-totals)
    right = totals[order[0]] + price  # what a stump must get right, to be worth its second leaf
    for place in range(1, len(order)):
        for a in order[:place]:
            b = order[place]
            low = 0
            high = 0
            for c in range(len(start) - 1):
                if totals[a] + totals[b] <= right:
                    break
                lead = 0
                for v in range(start[c] & LOW, (start[c + 1] - 1) & LOW):
                    here = part[b, v] - part[a, v]
                    lead += whole[b, v] - whole[a, v] - here if is_rest else here
                    low = min(low, lead)
                    high = max(high, lead)
                right = max(right, totals[a] + high, totals[b] - low)
    return int(total - right + 2 * price)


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
    n_classes = len(part)
    n = part.shape[1] - 1
    sign = 1 - 2 * is_rest
    total = largest = 0
    for k in range(n_classes):
        weight = is_rest * whole[k, n] + sign * part[k, n]
        total = total + weight
        largest = max(largest, weight)
    best = total - largest + price
    for c in range(len(shapes)):
        first = start[c]
        stop = start[c + 1]
        shape = shapes[c]
        cost = NO_SPLIT
        key = 0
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
                cost = total
                key = 2 * first + 1
                for v in range(first, last):
                    cost += price - spare[0, v] if spare[0, v] else 0
                continue
            for v in range(first, last):
                here = total - spare[0, v] - spare[1, v] + 2 * price
                if here < cost or (here == cost and 2 * v + gap < key):
                    cost = here
                    key = 2 * v + gap
        costs[c] = cost
        keys[c] = key
        best = min(best, cost)
    return int(best)
