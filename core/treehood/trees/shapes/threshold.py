"""`x <= t`. A compiled loop fills a buffer with the sums of candidate cuts; one call scores them.

A cut's key is twice the position of the last entry on its left, plus the branch that gaps take.
"""

import math

import numpy as np

from treehood import compiled
from treehood.arrays import ROUNDING, Array, Bools, Floats, Ints, read_only
from treehood.trees.level import Level
from treehood.trees.order import GAP, ROW
from treehood.trees.splits import MISSING, STOP, THRESHOLD, Splits

BUFFER_CELLS = 100_000
"""Enough that Python's share of a call is small, and few enough to stay in the cache."""


def search(level: Level, columns: Ints) -> None:
    tally, order = level.tally, level.order
    for width, nodes in tally.by_width:
        piece = max(8, BUFFER_CELLS // (8 * width)) | 1  # odd: strides of 2^n fight over the cache
        room = min(4 * piece, 2 * len(order.rows) * len(columns)) + 1
        tables, keys = np.empty((width, 2, room)), np.empty(room, np.int64)
        runs, left = np.empty((3, room), np.int64), np.empty(width)
        state = np.zeros(5, np.int64)
        while state[0] < len(nodes):
            n, n_runs = _fill(
                order.entries, order.bounds, nodes, columns, level.allowed,
                tally.slots, tally.values, tally.totals, level.least, tally.scorer.skips_runs,
                piece, state, left, tables, keys, runs, level.n_candidates,
            )  # fmt: skip
            if n:
                scores = tally.score(tables[:, :, :n], runs[0, :n_runs], runs[2, :n_runs])
                scores = np.require(scores, requirements="CW")
                _keep(scores, keys, runs, n_runs, level.tolerance, level.score, level.key)


def describe(level: Level, nodes: Ints, columns: Ints) -> Splits:
    return cuts_at(level, nodes, columns, level.key[nodes, columns])


def cuts_at(level: Level, nodes: Ints, columns: Ints, keys: Ints) -> Splits:
    """The threshold splits that those keys stand for."""
    order, splits = level.order, Splits.blank(len(nodes))
    splits.column[:] = columns
    _describe(
        read_only(level.sample.X), order.entries, order.bounds, order.rows,
        nodes, columns, keys, splits.shape, splits.high, splits.gap,
    )  # fmt: skip
    return splits


@compiled.kernel()
def _fill(
    entries: Ints,
    bounds: Ints,
    nodes: Ints,
    columns: Ints,
    allowed: Bools,
    slots: Array,
    values: Floats,
    totals: Floats,
    least: int,
    skips_runs: bool,
    piece: int,
    state: Ints,
    left: Floats,
    tables: Floats,
    keys: Ints,
    runs: Ints,
    n_candidates: Floats,
) -> tuple[int, int]:
    """Write cuts until the buffer is full; `state` and `left` say where to go on from.

    A node with gaps is scanned twice, with the gaps right and then left. A scan goes in pieces of
    fixed length, so that the cuts written do not depend on where the buffer happened to fill.
    Each piece adds a run to `runs`: its node, its column and how many cuts it wrote.
    """
    width, n_values = len(left), values.shape[1]
    n, n_runs = 0, 0
    which, place, gaps_left, done, n_gaps = state[0], state[1], state[2], state[3], state[4]
    while which < len(nodes):
        node, column = nodes[which], columns[place]
        start, stop = bounds[node], bounds[node + 1]
        is_over = True
        if allowed[node, column] and (entries[column, start] ^ entries[column, stop - 1]) >> 32:
            if done == 0:
                for k in range(width):
                    left[k] = 0.0
                n_gaps = 0
                while entries[column, stop - 1 - n_gaps] >> 32 == GAP:
                    n_gaps += 1
                    row = entries[column, stop - n_gaps] & ROW
                    for s in range(n_values * gaps_left):
                        left[slots[row] + s] += values[row, s]
            moved = n_gaps * gaps_left
            lowest = start + least - 1 - moved
            end = min(stop - least - moved, stop - n_gaps - gaps_left)
            first = (start + done) & ROW
            last = min(first + piece, end)
            if n + last - first > len(keys):
                break
            # Two sums stay in registers; more stay in `left`.
            a, b = left[0], left[width - 1]
            total_a, total_b = totals[node, 0], totals[node, width - 1]
            written, n_cuts = n, 0
            slot, changed, group, earlier_group = -1, 0, -1, -1
            for i in range(first, last):
                entry = entries[column, i]
                row = entry & ROW
                changed = i if slots[row] != slot else changed
                slot = int(slots[row])
                if width != 2:
                    for s in range(n_values):
                        left[(slot + s) & ROW] += values[row, s]
                elif n_values == 2:
                    a, b = a + values[row, 0], b + values[row, 1]
                else:
                    a, b = a + values[row, 0] * (1 - slot), b + values[row, 0] * slot
                if (entry ^ entries[column, i + 1]) >> 32 and i >= lowest:
                    # The cut before is overwritten if one class fills the groups on both its sides.
                    n = (n - (skips_runs & (changed <= earlier_group))) & ROW
                    earlier_group, group = group, i + 1
                    if width == 2:
                        tables[0, 0, n], tables[0, 1, n] = a, total_a - a
                        tables[1, 0, n], tables[1, 1, n] = b, total_b - b
                    else:
                        for k in range(width):
                            tables[k, 0, n], tables[k, 1, n] = left[k], totals[node, k] - left[k]
                    keys[n] = 2 * i + 1 - gaps_left
                    n += 1
                    n_cuts += 1
            if width == 2:
                left[0], left[1] = a, b
            if n_cuts:
                n_candidates[node, column] += n_cuts
                runs[0, n_runs], runs[1, n_runs], runs[2, n_runs] = node, column, n - written
                n_runs += 1
            if last < end:
                done, is_over = done + piece, False
            elif n_gaps and not gaps_left:
                done, gaps_left, is_over = 0, 1, False
        if is_over:
            done, gaps_left, place = 0, 0, place + 1
            if place == len(columns):
                which, place = which + 1, 0
    state[0], state[1], state[2], state[3], state[4] = which, place, gaps_left, done, n_gaps
    return n, n_runs


@compiled.kernel()
def _keep(
    scores: Floats, keys: Ints, runs: Ints, n_runs: int, tolerance: Floats, best: Floats, key: Ints
) -> None:
    """Keep each node's best cut in each column. Of cuts that tie, the lowest key."""
    start = 0
    for run in range(n_runs):
        node, column = runs[0, run], runs[1, run]
        top, top_key, margin = best[node, column], key[node, column], tolerance[node]
        for j in range(start & ROW, start + runs[2, run]):
            if scores[j] >= top - margin:
                close = max(margin, ROUNDING * min(abs(top), abs(scores[j]), 1e300))
                if scores[j] > top + close or keys[j] < top_key:
                    top, top_key = scores[j], keys[j]
        best[node, column], key[node, column] = top, top_key
        start += runs[2, run]


@compiled.kernel()
def _describe(
    X: Floats,
    entries: Ints,
    bounds: Ints,
    rows: Ints,
    nodes: Ints,
    columns: Ints,
    keys: Ints,
    shape: Ints,
    threshold: Floats,
    gap: Ints,
) -> None:
    for s in range(len(nodes)):
        column, i = columns[s], keys[s] // 2
        below = X[rows[entries[column, i] & ROW], column]
        above = X[rows[entries[column, i + 1] & ROW], column]
        has_gaps = entries[column, bounds[nodes[s] + 1] - 1] >> 32 == GAP
        gap[s] = keys[s] % 2 if has_gaps else STOP
        shape[s] = THRESHOLD if above == above else MISSING
        threshold[s] = midpoint(below, above) if above == above else 0.0


@compiled.kernel()
def midpoint(below: float, above: float) -> float:
    """Halfway between two values, or the lower where that cannot be represented.

    Between short decimals it is the decimal midpoint, as on paper: 0.15, not 0.15000000000000002.
    """
    middle = below / 2 + above / 2
    digits = 13 - math.floor(math.log10(max(abs(below), abs(above))))
    if 0 <= digits <= 22:
        scale = 1.0
        for _ in range(digits):
            scale *= 10.0
        low, high = np.rint(below * scale), np.rint(above * scale)
        if low / scale == below and high / scale == above:
            middle = (low + high) / 2 / scale
    return middle + 0.0 if below <= middle < above else below + 0.0
