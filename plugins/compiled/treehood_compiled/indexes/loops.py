"""The compiled searches. Each fills shortlists: a query's k best scores, and all within reach.

They share one file, since numba's cache would miss an edit to a helper in another. Each unpacks
its tuples before its loop, or numba would count references to the arrays at every turn. Where the
processor could not guess the way of an `if`, they compute with `min`, `max` and `int` instead.
"""

from typing import Any, NamedTuple

import numpy as np

from treehood import Array
from treehood_compiled.jit import kernel

SLOTS = 32
"""Points in a leaf. A constant, so that the loops over them become a few vector instructions."""
BRANCHES = 32
"""Boxes that are measured at once, for the same reason."""
STRIDE = 64
"""Results of a matrix product that are looked over at once."""

_LARGEST = float(np.finfo(float).max)
_NOT_NEGATIVE = (1 << 48) - 1
_USED = (1 << 31) - 1
"""The key of a branch that has been searched."""
_ZERO: Any = np.int64(0)  # given a plain 0, numba would compile a helper once more for that value


class Form(NamedTuple):
    """How a pair is scored: by its sum of powers, with no root taken."""

    order: float
    is_category: Array
    mismatch: Array
    """What a category adds to the score when it differs."""
    shares: Array
    """Each column's share of the weight, for scaling up past gaps."""
    gap_costs: Array
    """What a gap in each column adds instead; or empty."""
    is_plain: bool
    """No categories, and an order of 1 or 2."""


class Shortlists(NamedTuple):
    """A line for each query under way. It reaches `growth` times the k-th score, plus its slack."""

    growth: float
    slack: Array
    reach: Array
    best: Array
    """`[line, k + 1]`: the k best scores so far, the worst first; and then -inf."""
    scores: Array
    """`[line, room + SLOTS]`, in no order. The first `counts` are in use."""
    indices: Array
    counts: Array
    dropped: Array
    """The best score for which there was no room. If it ends within reach, the list is no use."""


class Results(NamedTuple):
    """The finished shortlists."""

    rows: Array
    """`[place, query]`, so that the places that no query needs are never touched."""
    counts: Array


class Leaves(NamedTuple):
    """The points, `SLOTS` at a time."""

    cells: Array
    """`[leaf, column, slot]`, with columns of zeros up to a multiple of four."""
    indices: Array
    """`[leaf, slot]`; -1 for an empty slot."""
    has_gaps: Array
    flat: Array
    """The cells, end to end."""


class Boxes(NamedTuple):
    """A k-d tree, with several of its levels joined in each node. The root is node 0."""

    children: Array
    """`[node, branch]`: a node, or `-1 - leaf`."""
    sizes: Array
    """How many branches each node has."""
    bounds: Array
    """`[node, column, low or high, branch]`, end to end. A gap unbounds its column."""


def aligned(size: int, dtype: type = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector instruction has to read two."""
    room: Array = np.zeros(size + 64, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size]


def empty_shortlists(k: int, room: int, growth: float, slack: Array) -> Shortlists:
    n = len(slack)
    best = np.tile(np.r_[np.full(k, np.inf), -np.inf], (n, 1))
    scores, indices = np.empty((n, room + SLOTS)), np.empty((n, room + SLOTS), np.int64)
    reach, counts, dropped = np.full(n, _LARGEST), np.zeros(n, np.int64), np.full(n, np.inf)
    return Shortlists(growth, slack.copy(), reach, best, scores, indices, counts, dropped)


def empty_results(n_queries: int, room: int) -> Results:
    return Results(np.empty((room, n_queries), np.int64), np.zeros(n_queries, np.int64))


@kernel(forceinline=True)
def _offer(lists: Shortlists, line: int, sums: Array, points: Array, leaf: int) -> None:
    """Add those of `points[leaf]` whose `sums` are within reach, and draw the reach in."""
    growth, slack, reach, best, scores, indices, counts, dropped = lists
    line, leaf = line & _NOT_NEGATIVE, leaf & _NOT_NEGATIVE
    first = count = counts[line] & _NOT_NEGATIVE
    limit = reach[line]
    for slot in range(points.shape[1]):
        scores[line, count], indices[line, count] = sums[slot], points[leaf, slot]
        count = count + int((sums[slot] <= limit) & (points[leaf, slot] >= 0)) & _NOT_NEGATIVE
    for place in range(first, count):
        _replace_worst(best, line, scores[line, place])
    reach[line] = limit = min(best[line, 0] * growth + slack[line], _LARGEST)
    room = scores.shape[1] - SLOTS
    if count > room:
        count = _keep(scores, indices, line, count, limit)
    if count > room:  # too many tie with the k-th
        dropped[line] = best[line, 0]
        count = _keep(scores, indices, line, count, np.nextafter(best[line, 0], -np.inf))
    counts[line] = count


@kernel(forceinline=True)
def _replace_worst(best: Array, line: int, score: float) -> None:
    """Take a score in among the best, if it is better. A few are kept in order, many as a heap."""
    k, line = best.shape[1] - 1, line & _NOT_NEGATIVE
    if k <= 16:
        for rank in range(k):
            place = k - 1 - rank & _NOT_NEGATIVE
            best[line, place], score = min(best[line, place], score), max(best[line, place], score)
    elif score < best[line, 0]:
        place, child = 0, 1
        while child < k:
            child += int(best[line, child + 1] > best[line, child])
            if best[line, child] <= score:
                break
            best[line, place] = best[line, child]
            place, child = child, 2 * child + 1
        best[line, place] = score


@kernel(forceinline=True)
def _keep(scores: Array, indices: Array, line: int, count: int, limit: float) -> int:
    """Move the scores up to the limit to the front of their list. Returns their number."""
    kept = 0
    for place in range(count):
        score = scores[line, place]
        scores[line, kept], indices[line, kept] = score, indices[line, place]
        kept += int(score <= limit)
    return kept


@kernel(forceinline=True)
def _hand_in(lists: Shortlists, line: int, results: Results, query: int) -> None:
    """Write a list out, and clear its line. A short one is sorted, which spares the engine that."""
    _, _, reach, best, scores, indices, counts, dropped = lists
    rows, sizes = results
    count = _keep(scores, indices, line, counts[line], reach[line])
    sizes[query] = count = count * int(dropped[line] > reach[line])
    for place in range(count):
        rank = place
        if count <= SLOTS:
            score, rank = scores[line, place], 0
            for other in range(count):
                is_earlier = (scores[line, other] == score) & (other < place)
                rank += int((scores[line, other] < score) | is_earlier)
        rows[rank, query] = indices[line, place]
    for rank in range(best.shape[1] - 1):
        best[line, rank] = np.inf
    counts[line], reach[line], dropped[line] = 0, _LARGEST, np.inf


@kernel()
def finish(lists: Shortlists, results: Results) -> None:
    """Hand in a line for each query."""
    for query in range(len(results.counts)):
        _hand_in(lists, query, results, query)


@kernel(forceinline=True)
def _score_plain(
    flat: Array, leaf: int, queries: Array, query: int, order: float, gaps: bool, sums: Array
) -> None:
    """Four columns at a time, to spare loads and stores of the sums.

    The masks tell the compiler that no index is negative, so it can use vector instructions.
    """
    for slot in range(SLOTS):
        sums[slot] = 0.0
    width = queries.shape[1]
    for group in range(width // 4):
        c, row = 4 * group & _NOT_NEGATIVE, query & _NOT_NEGATIVE
        at = (leaf * width + c) * SLOTS & _NOT_NEGATIVE
        u0, u1 = queries[row, c], queries[row, c + 1]
        u2, u3 = queries[row, c + 2], queries[row, c + 3]
        for slot in range(SLOTS):
            d0, d1 = flat[at + slot] - u0, flat[at + SLOTS + slot] - u1
            d2, d3 = flat[at + 2 * SLOTS + slot] - u2, flat[at + 3 * SLOTS + slot] - u3
            if order == 2:
                d0, d1, d2, d3 = d0 * d0, d1 * d1, d2 * d2, d3 * d3
            else:
                d0, d1, d2, d3 = abs(d0), abs(d1), abs(d2), abs(d3)
            if gaps:
                d0, d1 = d0 if d0 > 0 else 0.0, d1 if d1 > 0 else 0.0
                d2, d3 = d2 if d2 > 0 else 0.0, d3 if d3 > 0 else 0.0
            sums[slot] += (d0 + d1) + (d2 + d3)


@kernel()
def _score_any(
    cells: Array, leaf: int, queries: Array, query: int, form: Form, sums: Array
) -> None:
    """Any order, with categories. A gap adds nothing, since every comparison with NaN fails."""
    for slot in range(SLOTS):
        sums[slot] = 0.0
    order = form.order
    for c in range(len(form.shares)):
        u, mismatch, is_category = queries[query, c], form.mismatch[c], form.is_category[c]
        if order == np.inf:
            for slot in range(SLOTS):
                term = abs(cells[leaf, c, slot] - u)
                term = mismatch if is_category and term > 0 else term
                sums[slot] = term if term > sums[slot] else sums[slot]
        elif is_category:
            for slot in range(SLOTS):
                sums[slot] += mismatch if abs(cells[leaf, c, slot] - u) > 0 else 0.0
        elif order in (1.0, 2.0, 3.0, 4.0):
            for slot in range(SLOTS):
                term = abs(cells[leaf, c, slot] - u)
                term *= (term if order in (2.0, 4.0) else 1.0) * (term * term if order > 2 else 1.0)
                sums[slot] += term if term > 0 else 0.0
        else:
            for slot in range(SLOTS):
                term = abs(cells[leaf, c, slot] - u)
                sums[slot] += term**order if term > 0 else 0.0


@kernel()
def _count_gaps(
    cells: Array, leaf: int, queries: Array, query: int, form: Form, sums: Array
) -> None:
    """Add the gaps' costs, or scale up. The second half of `sums` is the weight in common."""
    if len(form.gap_costs):
        for c in range(len(form.shares)):
            u, cost = queries[query, c], form.gap_costs[c]
            for slot in range(SLOTS):
                term = cost if np.isnan(cells[leaf, c, slot] - u) else 0.0
                sums[slot] = max(sums[slot], term) if form.order == np.inf else sums[slot] + term
    else:
        for slot in range(SLOTS):
            sums[SLOTS + slot] = 0.0
        for c in range(len(form.shares)):
            share = 0.0 if np.isnan(queries[query, c]) else form.shares[c]
            for slot in range(SLOTS):
                sums[SLOTS + slot] += 0.0 if np.isnan(cells[leaf, c, slot]) else share
        for slot in range(SLOTS):
            shared = sums[SLOTS + slot]
            scaled = sums[slot] if form.order == np.inf else min(sums[slot] / shared, _LARGEST)
            sums[slot] = scaled if shared > 0 else np.inf


@kernel(forceinline=True)
def _any_within(sums: Array, reach: float) -> bool:
    any_near = False
    for slot in range(len(sums) // 2):  # a constant would be unrolled, not vectorised
        any_near |= sums[slot] <= reach
    return any_near


@kernel()
def scan(
    leaves: Leaves,
    first: int,
    last: int,
    queries: Array,
    has_gaps: Array,
    form: Form,
    sums: Array,
    lists: Shortlists,
) -> None:
    """Every query against those leaves."""
    cells, indices, leaf_has_gaps, flat = leaves
    reach, order, is_plain = lists.reach, form.order, form.is_plain
    for leaf in range(first, last):
        for query in range(len(queries)):
            gaps = has_gaps[query] or leaf_has_gaps[leaf]
            if is_plain:
                _score_plain(flat, leaf, queries, query, order, gaps, sums)
            else:
                _score_any(cells, leaf, queries, query, form, sums)
            if _any_within(sums, reach[query]):
                if gaps:
                    _count_gaps(cells, leaf, queries, query, form, sums)
                _offer(lists, query, sums, indices, leaf)


@kernel(forceinline=True)
def _measure_boxes(
    boxes: Boxes, node: int, queries: Array, query: int, form: Form, least: Array
) -> None:
    """For each branch of a node, a score that no point in its box is below."""
    width, order = len(form.shares), form.order
    bounds, size = boxes.bounds, boxes.sizes[node]
    for branch in range(BRANCHES):
        least[branch] = 0.0 if branch < size else np.inf
    for c in range(width):
        at = (node * width + c) * 2 * BRANCHES & _NOT_NEGATIVE
        u, mismatch, is_category = queries[query, c], form.mismatch[c], form.is_category[c]
        if order in (1.0, 2.0):
            for branch in range(BRANCHES):
                below, above = bounds[at + branch] - u, u - bounds[at + BRANCHES + branch]
                term = below if below > above else above
                term = term if term > 0 else 0.0
                if is_category:
                    term = mismatch if term > 0 else 0.0
                elif order == 2:
                    term *= term
                least[branch] += term
        else:
            for branch in range(BRANCHES):
                term = max(bounds[at + branch] - u, u - bounds[at + BRANCHES + branch])
                if term > 0:
                    if order == np.inf:
                        term = mismatch if is_category else term
                        least[branch] = max(least[branch], term)
                    else:
                        least[branch] += mismatch if is_category else term**order


@kernel(forceinline=True)
def _lowest_key(keys: Array, depth: int) -> int:
    lowest = np.int32(_USED)
    for branch in range(keys.shape[1]):
        lowest = min(lowest, keys[depth & _NOT_NEGATIVE, branch])
    return int(lowest)


@kernel()
def walk(
    boxes: Boxes,
    leaves: Leaves,
    which: Array,
    queries: Array,
    has_gaps: Array,
    slack: Array,
    form: Form,
    sums: Array,
    lists: Shortlists,
    results: Results,
) -> int:
    """Search the tree for those queries, nearest box first. Returns the leaves visited.

    A branch's *key* is the first 32 bits of its least score, with its number in the last five.
    Scores sort as their bits do, so one quick `min` of the keys finds the nearest branch.
    """
    cells, indices, leaf_has_gaps, flat = leaves
    reach, own_slack, order, is_plain = lists.reach, lists.slack, form.order, form.is_plain
    children = boxes.children
    # The nodes from the root to where the query is, and the keys of their branches.
    path, least = np.empty(len(children), np.int64), np.empty(BRANCHES)
    keys = np.empty((len(children), children.shape[1]), np.int32)
    least_bits, reach_bits, line, visits = least.view(np.int64), reach.view(np.int64), _ZERO, 0
    for place in range(len(which)):
        query, depth, child = which[place], _ZERO - 1, _ZERO
        own_slack[line] = slack[query]
        while True:
            if child >= 0:
                depth += 1
                path[depth] = child
                _measure_boxes(boxes, child, queries, query, form, least)
                for branch in range(keys.shape[1]):
                    keys[depth & _NOT_NEGATIVE, branch] = (
                        least_bits[branch] >> 32 & -BRANCHES | branch
                    )
            else:
                leaf = -1 - child
                gaps = has_gaps[query] or leaf_has_gaps[leaf]
                if is_plain:
                    _score_plain(flat, leaf, queries, query, order, gaps, sums)
                else:
                    _score_any(cells, leaf, queries, query, form, sums)
                if _any_within(sums, reach[line]):
                    if gaps:
                        _count_gaps(cells, leaf, queries, query, form, sums)
                    _offer(lists, line, sums, indices, leaf)
                visits += 1
            # Go on to the nearest branch that is left, climbing while none is within reach.
            key, farthest = _lowest_key(keys, depth), reach_bits[line] >> 32 | BRANCHES - 1
            while depth > 0 and key > farthest:
                depth -= 1
                key = _lowest_key(keys, depth)
            if key > farthest:
                break
            keys[depth, key % BRANCHES], child = _USED, children[path[depth], key % BRANCHES]
        _hand_in(lists, line, results, query)
    return visits


@kernel(fastmath={"reassoc"}, forceinline=True, _nrt=False)
def _score_pair(queries: Array, query: int, points: Array, row: int, form: Form) -> float:
    """The squared Euclidean distance, with its gaps counted."""
    total, query, row = 0.0, query & _NOT_NEGATIVE, row & _NOT_NEGATIVE
    for c in range(queries.shape[1]):
        total += (queries[query, c] - points[row, c]) ** 2
    if total == total:  # most pairs have no gap
        return total
    total, shared, costs = 0.0, 0.0, 0.0
    for c in range(queries.shape[1]):
        apart = queries[query, c] - points[row, c]
        total += 0.0 if np.isnan(apart) else apart * apart
        shared += 0.0 if np.isnan(apart) else form.shares[c]
    for c in range(len(form.gap_costs)):
        costs += form.gap_costs[c] if np.isnan(queries[query, c] - points[row, c]) else 0.0
    if len(form.gap_costs):
        return total + costs
    return min(total / shared, _LARGEST) if shared > 0 else np.inf


@kernel(_nrt=False)  # counting references to its arrays would take as long as the loop
def sift(
    bounds: Array,
    offsets: Array,
    queries: Array,
    which: Array,
    points: Array,
    rows: Array,
    form: Form,
    lists: Shortlists,
    scratch: tuple[Array, Array],
) -> None:
    """Score the `rows` that a product leaves within reach of the queries numbered `which`.

    Half a score is no less than `bounds[line, stretch, STRIDE]` plus the line's offset.
    `scratch` is room for one score `[1]` and its row `[1, 1]`.
    """
    reach, (sums, one) = lists.reach, scratch
    for line in range(len(which)):
        query = which[line] & _NOT_NEGATIVE
        limit = np.float32(min(reach[query] * 0.500001 - offsets[line], 3e38))
        for stretch in range(bounds.shape[1]):
            any_near = False
            for place in range(bounds.shape[2]):  # a constant would be unrolled, not vectorised
                any_near |= bounds[line, stretch, place] <= limit
            if any_near:
                for place in range(min(STRIDE, len(rows) - stretch * STRIDE)):
                    if bounds[line, stretch, place] <= limit:
                        one[0, 0] = row = rows[stretch * STRIDE + place]
                        sums[0] = _score_pair(queries, query, points, row, form)
                        _offer(lists, query, sums, one, _ZERO)
                        limit = np.float32(min(reach[query] * 0.500001 - offsets[line], 3e38))
