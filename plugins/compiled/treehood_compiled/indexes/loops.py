"""The compiled searches. Each fills shortlists: a query's k best scores, and all within reach.

They share one file, since numba's cache would miss an edit to a helper in another. Each unpacks
its tuples before its loop, or numba would count references to the arrays at every turn. Where the
processor could not guess the way of an `if`, they compute with `min`, `max` and `int` instead.
"""

import math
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
    is_plain: bool
    """No categories, and an order of 1 or 2."""
    mismatch: Array
    """What a category adds to the score when it differs; 0 for a number."""
    gap_costs: Array
    """What a gap in each column adds."""
    skips_gaps: bool
    """A gap adds nothing, and the sum is scaled up instead."""
    shares: Array
    """Each column's share of the weight, for scaling up past gaps."""


class Wanted(NamedTuple):
    """Which points to list: those up to `growth` times the k-th score, or the `floor` if more."""

    k: int
    growth: float
    floor: float = 0.0


class Shortlists(NamedTuple):
    """A line for each query under way. It reaches as far as is `Wanted`, plus its slack."""

    growth: float
    floor: float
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
    """`[node, column, low or high, branch]`, end to end: the range of the values that are there."""
    gap_costs: Array
    """`[node, column, branch]`, end to end: the column's gap cost if a point in the box has a gap
    there, or else inf. Empty if no point has a gap."""


def aligned(size: int, dtype: type = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector instruction has to read two."""
    room: Array = np.zeros(size + 64, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + size]


def pad_width(n_columns: int) -> int:
    """The loops take four columns at a time."""
    return math.ceil(n_columns / 4) * 4


def empty_shortlists(wanted: Wanted, room: int, slack: Array) -> Shortlists:
    n = len(slack)
    best = np.r_[np.full(wanted.k, np.inf), -np.inf]
    return Shortlists(
        growth=wanted.growth,
        floor=wanted.floor,
        slack=slack.copy(),
        reach=np.full(n, _LARGEST),
        best=np.tile(best, (n, 1)),
        scores=np.empty((n, room + SLOTS)),
        indices=np.empty((n, room + SLOTS), np.int64),
        counts=np.zeros(n, np.int64),
        dropped=np.full(n, np.inf),
    )


def empty_results(n_queries: int, room: int) -> Results:
    return Results(np.empty((room, n_queries), np.int64), np.zeros(n_queries, np.int64))


@kernel(forceinline=True)
def _offer(lists: Shortlists, line: int, sums: Array, points: Array, leaf: int) -> None:
    """Add those of `points[leaf]` whose `sums` are within reach, and draw the reach in."""
    growth, floor, slack, reach, best, scores, indices, counts, dropped = lists
    line = line & _NOT_NEGATIVE
    leaf = leaf & _NOT_NEGATIVE
    first = count = counts[line] & _NOT_NEGATIVE
    limit = reach[line]
    for slot in range(points.shape[1]):
        scores[line, count] = sums[slot]
        indices[line, count] = points[leaf, slot]
        count = count + int((sums[slot] <= limit) & (points[leaf, slot] >= 0)) & _NOT_NEGATIVE
    for place in range(first, count):
        _replace_worst(best, line, scores[line, place])
    limit = min(max(best[line, 0], floor) * growth + slack[line], _LARGEST)
    reach[line] = limit
    room = scores.shape[1] - SLOTS
    if count > room:
        count = _keep(scores, indices, line, count, limit)
    if count > room:  # too many tie with the k-th, or are within the radius
        dropped[line] = best[line, 0]
        count = _keep(scores, indices, line, count, np.nextafter(best[line, 0], -np.inf))
    counts[line] = count


@kernel(forceinline=True)
def _replace_worst(best: Array, line: int, score: float) -> None:
    """Take a score in among the best, if it is better. A few are kept in order, many as a heap."""
    k = best.shape[1] - 1
    line = line & _NOT_NEGATIVE
    if k <= 16:
        for rank in range(k):
            place = k - 1 - rank & _NOT_NEGATIVE
            best[line, place], score = min(best[line, place], score), max(best[line, place], score)
    elif score < best[line, 0]:
        place = 0
        child = 1
        while child < k:
            child += int(best[line, child + 1] > best[line, child])
            if best[line, child] <= score:
                break
            best[line, place] = best[line, child]
            place = child
            child = 2 * child + 1
        best[line, place] = score


@kernel(forceinline=True)
def _keep(scores: Array, indices: Array, line: int, count: int, limit: float) -> int:
    """Move the scores up to the limit to the front of their list. Returns their number."""
    kept = 0
    for place in range(count):
        score = scores[line, place]
        scores[line, kept] = score
        indices[line, kept] = indices[line, place]
        kept += int(score <= limit)
    return kept


@kernel(forceinline=True)
def _hand_in(lists: Shortlists, line: int, results: Results, query: int) -> None:
    """Write a list out, and clear its line. A short one is sorted, which spares the engine that."""
    _, _, _, reach, best, scores, indices, counts, dropped = lists
    rows, sizes = results
    count = _keep(scores, indices, line, counts[line], reach[line])
    sizes[query] = count = count * int(dropped[line] > reach[line])
    for place in range(count):
        rank = place
        if count <= SLOTS:
            score = scores[line, place]
            rank = 0
            for other in range(count):
                is_earlier = (scores[line, other] == score) & (other < place)
                rank += int((scores[line, other] < score) | is_earlier)
        rows[rank, query] = indices[line, place]
    for rank in range(best.shape[1] - 1):
        best[line, rank] = np.inf
    counts[line] = 0
    reach[line] = _LARGEST
    dropped[line] = np.inf


@kernel()
def finish(lists: Shortlists, results: Results) -> None:
    """Hand in a line for each query."""
    for query in range(len(results.counts)):
        _hand_in(lists, query, results, query)


@kernel(forceinline=True)
def _score_plain(
    flat: Array, leaf: int, queries: Array, query: int, order: float, sums: Array
) -> None:
    """Numbers without gaps, at order 1 or 2. Four columns at a time, to spare loads and stores.

    The masks tell the compiler that no index is negative, so it can use vector instructions.
    """
    for slot in range(SLOTS):
        sums[slot] = 0.0
    width = queries.shape[1]
    for group in range(width // 4):
        c = 4 * group & _NOT_NEGATIVE
        row = query & _NOT_NEGATIVE
        at = (leaf * width + c) * SLOTS & _NOT_NEGATIVE
        u0 = queries[row, c]
        u1 = queries[row, c + 1]
        u2 = queries[row, c + 2]
        u3 = queries[row, c + 3]
        for slot in range(SLOTS):
            d0 = flat[at + slot] - u0
            d1 = flat[at + SLOTS + slot] - u1
            d2 = flat[at + 2 * SLOTS + slot] - u2
            d3 = flat[at + 3 * SLOTS + slot] - u3
            if order == 2:
                d0 = d0 * d0
                d1 = d1 * d1
                d2 = d2 * d2
                d3 = d3 * d3
            else:
                d0 = abs(d0)
                d1 = abs(d1)
                d2 = abs(d2)
                d3 = abs(d3)
            sums[slot] += (d0 + d1) + (d2 + d3)


@kernel(_nrt=False)  # counting references to its arrays would take as long as the loops
def _score_any(flat: Array, leaf: int, queries: Array, query: int, form: Form, sums: Array) -> None:
    """Any order, with categories and gaps. Every comparison with a gap's NaN fails."""
    for slot in range(SLOTS):
        sums[slot] = 0.0
    order = form.order
    for c in range(len(form.shares)):
        at = (leaf * queries.shape[1] + c) * SLOTS & _NOT_NEGATIVE
        u = queries[query & _NOT_NEGATIVE, c]
        mismatch = form.mismatch[c]
        cost = form.gap_costs[c]
        is_category = form.is_category[c]
        if order == np.inf:
            for slot in range(SLOTS):
                term = abs(flat[at + slot] - u)
                term = mismatch if is_category and term > 0 else term
                term = term if term >= 0 else cost
                sums[slot] = term if term > sums[slot] else sums[slot]
        elif u != u:
            for slot in range(SLOTS):
                sums[slot] += cost
        elif is_category:
            for slot in range(SLOTS):
                value = flat[at + slot]
                term = mismatch if value != u else 0.0
                sums[slot] += term if value == value else cost
        elif order in (1.0, 2.0):
            for slot in range(SLOTS):
                apart = flat[at + slot] - u
                term = apart * apart if order == 2 else abs(apart)
                sums[slot] += term if term >= 0 else cost
        elif order in (3.0, 4.0):
            for slot in range(SLOTS):
                term = abs(flat[at + slot] - u)
                term *= (term if order == 4 else 1.0) * (term * term)
                sums[slot] += term if term >= 0 else cost
        else:
            for slot in range(SLOTS):
                term = abs(flat[at + slot] - u)
                sums[slot] += term**order if term >= 0 else cost


@kernel()
def _scale_up(cells: Array, leaf: int, queries: Array, query: int, form: Form, sums: Array) -> None:
    """Make up for the gaps that were skipped. The second half of `sums` is the weight in common."""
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
    reach = lists.reach
    order = form.order
    is_plain = form.is_plain
    skips_gaps = form.skips_gaps
    for leaf in range(first, last):
        for query in range(len(queries)):
            gaps = has_gaps[query] or leaf_has_gaps[leaf]
            if is_plain and not gaps:
                _score_plain(flat, leaf, queries, query, order, sums)
            else:
                _score_any(flat, leaf, queries, query, form, sums)
            if _any_within(sums, reach[query]):
                if gaps and skips_gaps:
                    _scale_up(cells, leaf, queries, query, form, sums)
                _offer(lists, query, sums, indices, leaf)


@kernel(forceinline=True)
def _measure_boxes(
    boxes: Boxes, node: int, queries: Array, query: int, form: Form, least: Array
) -> None:
    """For each branch of a node, a score that no point in its box is below."""
    width = len(form.shares)
    order = form.order
    bounds = boxes.bounds
    gap_costs = boxes.gap_costs
    size = boxes.sizes[node]
    has_gaps = len(gap_costs) > 0
    for branch in range(BRANCHES):
        least[branch] = 0.0 if branch < size else np.inf
    for c in range(width):
        costs_at = (node * width + c) * BRANCHES & _NOT_NEGATIVE
        at = 2 * costs_at
        u = queries[query, c]
        mismatch = form.mismatch[c]
        is_category = form.is_category[c]
        if np.isnan(u):
            cost = form.gap_costs[c]
            for branch in range(BRANCHES):
                least[branch] = (
                    max(least[branch], cost) if order == np.inf else least[branch] + cost
                )
        elif order in (1.0, 2.0):
            for branch in range(BRANCHES):
                below = bounds[at + branch] - u
                above = u - bounds[at + BRANCHES + branch]
                term = below if below > above else above
                term = term if term > 0 else 0.0
                if is_category:
                    term = mismatch if term > 0 else 0.0
                elif order == 2:
                    term *= term
                if has_gaps:
                    cost = gap_costs[costs_at + branch]
                    term = term if term < cost else cost
                least[branch] += term
        else:
            for branch in range(BRANCHES):
                term = max(bounds[at + branch] - u, u - bounds[at + BRANCHES + branch])
                if term > 0:
                    if is_category:
                        term = mismatch
                    elif order != np.inf:
                        term = term**order
                    if has_gaps:
                        term = min(term, gap_costs[costs_at + branch])
                    least[branch] = (
                        max(least[branch], term) if order == np.inf else least[branch] + term
                    )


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
    reach = lists.reach
    own_slack = lists.slack
    order = form.order
    is_plain = form.is_plain
    skips_gaps = form.skips_gaps
    children = boxes.children
    # The nodes from the root to where the query is, and the keys of their branches.
    path = np.empty(len(children), np.int64)
    least = np.empty(BRANCHES)
    keys = np.empty((len(children), children.shape[1]), np.int32)
    least_bits = least.view(np.int64)
    reach_bits = reach.view(np.int64)
    line = _ZERO
    visits = 0
    for place in range(len(which)):
        query = which[place]
        depth = _ZERO - 1
        child = _ZERO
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
                if is_plain and not gaps:
                    _score_plain(flat, leaf, queries, query, order, sums)
                else:
                    _score_any(flat, leaf, queries, query, form, sums)
                if _any_within(sums, reach[line]):
                    if gaps and skips_gaps:
                        _scale_up(cells, leaf, queries, query, form, sums)
                    _offer(lists, line, sums, indices, leaf)
                visits += 1
            # Go on to the nearest branch that is left, climbing while none is within reach.
            key = _lowest_key(keys, depth)
            farthest = reach_bits[line] >> 32 | BRANCHES - 1
            while depth > 0 and key > farthest:
                depth -= 1
                key = _lowest_key(keys, depth)
            if key > farthest:
                break
            keys[depth, key % BRANCHES] = _USED
            child = children[path[depth], key % BRANCHES]
        _hand_in(lists, line, results, query)
    return visits


@kernel(fastmath={"reassoc"}, forceinline=True, _nrt=False)
def _score_pair(queries: Array, query: int, points: Array, row: int, form: Form) -> float:
    """The squared Euclidean distance, with its categories and gaps counted."""
    query = query & _NOT_NEGATIVE
    row = row & _NOT_NEGATIVE
    if form.is_plain:
        total = 0.0
        for c in range(queries.shape[1]):
            total += (queries[query, c] - points[row, c]) ** 2
        if total == total:  # most pairs have no gap
            return total
    total = 0.0
    shared = 0.0
    for c in range(queries.shape[1]):
        apart = queries[query, c] - points[row, c]
        term = form.mismatch[c] if form.is_category[c] and apart != 0 else apart * apart
        total += form.gap_costs[c] if np.isnan(apart) else term
        shared += 0.0 if np.isnan(apart) else form.shares[c]
    if not form.skips_gaps:
        return total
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
    reach = lists.reach
    sums, one = scratch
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
