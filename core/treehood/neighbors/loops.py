"""The compiled searches. Each fills shortlists: a query's k best scores, and all within reach."""

from typing import NamedTuple

import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.compiled import kernel
from treehood.neighbors.space import Form

SLOTS = 32
"""Points in a leaf. A constant, so that the loops over them become a few vector instructions."""

STRIDE = 64
"""Scores of a matrix product that are looked over at once."""

_LARGEST = float(np.finfo(float).max)
_NOT_NEGATIVE = (1 << 48) - 1


class Shortlists(NamedTuple):
    """One for each query. It reaches `growth` times the k-th best score so far, plus its slack."""

    best: Floats
    """`[query, k]`: the best scores, as a heap with the worst first."""
    reach: Floats
    growth: float
    slack: Floats
    scores: Floats
    """`[query, capacity]`, of which the first `counts` are in use."""
    indices: Ints
    counts: Ints
    dropped: Floats
    """The best score for which there was no room. If it ends within reach, the list is short."""


class Leaves(NamedTuple):
    """The points, `SLOTS` at a time."""

    cells: Floats
    """`[leaf, column, slot]`, with columns of zeros up to a multiple of four."""
    indices: Ints
    """`[leaf, slot]`; -1 for an empty slot."""
    has_gaps: Bools
    flat: Floats
    """The cells, end to end."""


class Nodes(NamedTuple):
    """A k-d tree."""

    children: Ints
    """The first of two adjacent children, or `-1 - leaf`."""
    boxes: Floats
    """`[node, column, 2]`: the lowest and highest value below it. A gap unbounds it."""


@kernel()
def _tidy(lists: Shortlists, query: int) -> int:
    """Remove what is out of reach, or no better than what was dropped."""
    kept = 0
    for place in range(lists.counts[query]):
        score = lists.scores[query, place]
        if score <= lists.reach[query] and score < lists.dropped[query]:
            lists.scores[query, kept] = score
            lists.indices[query, kept] = lists.indices[query, place]
            kept += 1
    lists.counts[query] = kept
    return kept


@kernel()
def _offer(lists: Shortlists, query: int, score: float, index: int) -> None:
    """Take in a score that is within reach."""
    best, k, capacity = lists.best, lists.best.shape[1], lists.scores.shape[1]
    if score < best[query, 0]:
        place, child = 0, 1
        while child < k:
            if child + 1 < k and best[query, child + 1] > best[query, child]:
                child += 1
            if best[query, child] <= score:
                break
            best[query, place] = best[query, child]
            place, child = child, 2 * child + 1
        best[query, place] = score
        lists.reach[query] = min(best[query, 0] * lists.growth + lists.slack[query], _LARGEST)
    if score >= lists.dropped[query]:
        return
    if lists.counts[query] == capacity and _tidy(lists, query) == capacity:
        worst = score
        for place in range(capacity):
            worst = max(worst, lists.scores[query, place])
        lists.dropped[query] = worst
        if _tidy(lists, query) == capacity:
            return
    place = lists.counts[query]
    lists.scores[query, place], lists.indices[query, place] = score, index
    lists.counts[query] = place + 1


@kernel()
def finish(lists: Shortlists, indices: Ints) -> int:
    """Lay the whole lists end to end. One that ran out of room gets a count of -1."""
    total = 0
    for query in range(len(lists.counts)):
        if lists.dropped[query] <= lists.reach[query]:
            lists.counts[query] = -1
            continue
        for place in range(_tidy(lists, query)):
            indices[total] = lists.indices[query, place]
            total += 1
    return total


@kernel(inline="always")
def _score_plain(
    flat: Floats, leaf: int, queries: Floats, query: int, order: float, sums: Floats
) -> None:
    """Four columns at a time, to spare loads and stores of the sums. With one index, which cannot
    be negative, the compiler has little to check before it uses vector instructions.
    """
    width = queries.shape[1]
    for group in range(width // 4):
        c, row = 4 * group & _NOT_NEGATIVE, query & _NOT_NEGATIVE
        at = (leaf * width + c) * SLOTS & _NOT_NEGATIVE
        u0, u1 = queries[row, c], queries[row, c + 1]
        u2, u3 = queries[row, c + 2], queries[row, c + 3]
        if order == 2:
            for slot in range(SLOTS):
                d0, d1 = flat[at + slot] - u0, flat[at + SLOTS + slot] - u1
                d2, d3 = flat[at + 2 * SLOTS + slot] - u2, flat[at + 3 * SLOTS + slot] - u3
                sums[slot] += (d0 * d0 + d1 * d1) + (d2 * d2 + d3 * d3)
        else:
            for slot in range(SLOTS):
                d0, d1 = flat[at + slot] - u0, flat[at + SLOTS + slot] - u1
                d2, d3 = flat[at + 2 * SLOTS + slot] - u2, flat[at + 3 * SLOTS + slot] - u3
                sums[slot] += (abs(d0) + abs(d1)) + (abs(d2) + abs(d3))


@kernel()
def _score_any(
    cells: Floats, leaf: int, queries: Floats, query: int, form: Form, sums: Floats
) -> None:
    """Any order, with categories. A gap adds nothing, since every comparison with NaN fails."""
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
def _scale_up(
    cells: Floats, leaf: int, queries: Floats, query: int, form: Form, sums: Floats
) -> None:
    """Make up for the gaps. The second half of `sums` holds the weight that each pair shares."""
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


@kernel(inline="always")
def _visit(
    leaves: Leaves,
    leaf: int,
    queries: Floats,
    query: int,
    has_gaps: bool,
    form: Form,
    sums: Floats,
    lists: Shortlists,
) -> None:
    for slot in range(SLOTS):
        sums[slot] = 0.0
    has_gaps = has_gaps or leaves.has_gaps[leaf]
    if form.is_plain and not has_gaps:
        _score_plain(leaves.flat, leaf, queries, query, form.order, sums)
    else:
        _score_any(leaves.cells, leaf, queries, query, form, sums)
    if has_gaps:
        _scale_up(leaves.cells, leaf, queries, query, form, sums)
    reach, any_near = lists.reach[query], False
    for slot in range(leaves.cells.shape[2]):
        any_near |= sums[slot] <= reach
    if any_near:
        for slot in range(SLOTS):
            if sums[slot] <= lists.reach[query] and leaves.indices[leaf, slot] >= 0:
                _offer(lists, query, sums[slot], leaves.indices[leaf, slot])


@kernel()
def scan(
    leaves: Leaves,
    first: int,
    last: int,
    queries: Floats,
    has_gaps: Bools,
    form: Form,
    sums: Floats,
    lists: Shortlists,
) -> None:
    """Every query against those leaves."""
    for leaf in range(first, last):
        for query in range(len(queries)):
            _visit(leaves, leaf, queries, query, has_gaps[query], form, sums, lists)


@kernel(inline="always")
def _least_score(boxes: Floats, node: int, queries: Floats, query: int, form: Form) -> float:
    """No point in the node's box scores less."""
    total = 0.0
    for c in range(boxes.shape[1]):
        below, above = boxes[node, c, 0] - queries[query, c], queries[query, c] - boxes[node, c, 1]
        term = below if below > above else above
        term = term if term > 0 else 0.0
        if form.is_plain:
            total += term * term if form.order == 2 else term
        elif term > 0:
            if form.is_category[c]:
                term = form.mismatch[c]
            elif form.order == 2:
                term *= term
            elif form.order not in (1.0, np.inf):
                term **= form.order
            total = max(total, term) if form.order == np.inf else total + term
    return total


@kernel()
def walk(
    nodes: Nodes,
    leaves: Leaves,
    queries: Floats,
    has_gaps: Bools,
    form: Form,
    sums: Floats,
    stack: Ints,
    least: Floats,
    lists: Shortlists,
) -> int:
    """Search the tree for each query, nearer child first. Returns the number of leaves visited."""
    visits = 0
    for query in range(len(queries)):
        stack[0], least[0], height = 0, 0.0, 1
        while height:
            height -= 1
            if least[height] > lists.reach[query]:
                continue
            child = nodes.children[stack[height]]
            if child < 0:
                _visit(leaves, -1 - child, queries, query, has_gaps[query], form, sums, lists)
                visits += 1
                continue
            left = _least_score(nodes.boxes, child, queries, query, form)
            right = _least_score(nodes.boxes, child + 1, queries, query, form)
            near = int(right < left)
            stack[height], least[height] = child + 1 - near, max(left, right)
            stack[height + 1], least[height + 1] = child + near, min(left, right)
            height += 2
    return visits


@kernel()
def sift(scores: Array, first: int, lists: Shortlists) -> None:
    """Offer what is within reach in `scores[query, stretch, STRIDE]`, a float32 product."""
    for query in range(len(scores)):
        for stretch in range(scores.shape[1]):
            reach, any_near = np.float32(lists.reach[query]), False
            for place in range(scores.shape[2]):  # a constant would be unrolled, not vectorised
                any_near |= scores[query, stretch, place] <= reach
            if any_near:
                for place in range(STRIDE):
                    score = np.float64(scores[query, stretch, place])
                    if score <= lists.reach[query]:
                        _offer(lists, query, score, first + stretch * STRIDE + place)
