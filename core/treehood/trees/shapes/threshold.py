"""`x <= t`. Compiled loops fill a buffer with the sums of many cuts, and one call scores them."""

import math

import numpy as np

from treehood import compiled
from treehood.arrays import Floats, Ints, read_only
from treehood.trees.level import Level
from treehood.trees.shapes import scan
from treehood.trees.sorting import GAP, ROW
from treehood.trees.splits import MISSING, STOP, THRESHOLD, Splits
from treehood.trees.tally import Tally

CUTS_AT_ONCE, MOST_CELLS = 32_000, 600_000
"""Enough that Python's share of a call is small, and few enough to stay near the processor."""

_NO_SIZES = np.zeros((2, 0))


def search(level: Level, columns: Ints) -> None:
    tally, order = level.tally, level.order
    adds = scan.UNIT_CLASSES if level.sample.weights is None else scan.CLASSES
    adds = scan.STATISTICS if tally.scorer.is_summed else adds
    for width, nodes in tally.by_width:
        room = max(32, min(CUTS_AT_ONCE, MOST_CELLS // (2 * width)))
        piece = min(room // 4, scan.LONGEST_PIECE)
        room = min(room, 2 * len(order.rows) * len(columns))
        room |= 1  # strides of 2^n fight for the cache
        left, keys = np.empty((width, room)), np.empty(room, np.int64)
        runs = np.empty((3, room), np.int64)
        state, sums, prefix = np.zeros(5, np.int64), np.empty(width), np.empty((2, piece))
        slot, kept, spare = np.empty((3, piece + 1), np.int64)
        while state[0] < len(nodes):
            n, n_runs = scan.fill(
                order.entries, order.bounds, nodes, columns, level.allowed,
                tally.slots, tally.values, adds, level.least, tally.scorer.skips_runs,
                state, sums, slot, kept, spare, prefix, left, keys, runs, level.n_candidates,
            )  # fmt: skip
            if n:
                scores = _scores(tally, level.nodes.weight, left, n, runs, n_runs)
                scan.keep(scores, keys, runs, n_runs, level.tolerance, level.score, level.key)


def _scores(tally: Tally, weight: Floats, left: Floats, n: int, runs: Ints, n_runs: int) -> Floats:
    """What `Tally.score` gives, with an impurity's arithmetic done in fewer passes."""
    scorer = tally.scorer
    if not scorer.criterion.is_impurity or scorer.criterion.needs_rows:
        tables = np.empty((len(left), 2, n))
        scan.both_sides(left, runs, n_runs, tally.totals, weight, tables, _NO_SIZES)
        scores = tally.score(tables, runs[0, :n_runs], runs[2, :n_runs])
        return read_only(np.ascontiguousarray(scores))
    means, sizes = np.empty((len(left) - scorer.is_summed, 2, n)), np.empty((2, n))
    scan.both_sides(left, runs, n_runs, tally.totals, weight, means, sizes)
    impurities = read_only(np.ascontiguousarray(scorer.impurities(means, tally.values)))
    scan.gains(impurities, sizes, runs, n_runs, tally.impurity, weight)
    first: Floats = sizes[0]
    return read_only(first)


def describe(level: Level, nodes: Ints, columns: Ints) -> Splits:
    return cuts_at(level, nodes, columns, level.key[nodes, columns])


def sides(level: Level, splits: Splits) -> Ints:
    """The branch of each of the level's rows, numbered across the nodes' best threshold splits.

    The sorted entries tell that in one sweep, where the table would cost a cache miss a row.
    """
    order, child = level.order, np.empty(len(level.order.rows), np.int64)
    _sides(order.entries, order.bounds, level.key, splits.n_branches, splits.column, child)
    return child


@compiled.kernel(on_views=True)
def _sides(
    entries: Ints, bounds: Ints, keys: Ints, n_branches: Ints, columns: Ints, child: Ints
) -> None:
    first = 0
    for node in range(len(columns)):
        column = columns[node] & ROW
        last_left, gap = keys[node, column] >> 1, keys[node, column] & 1
        for i in range(bounds[node] & ROW, bounds[node + 1] & ROW):
            branch = gap if entries[column, i] >> 32 == GAP else int(i > last_left)
            child[entries[column, i] & ROW] = first + branch if n_branches[node] else STOP
        first += n_branches[node]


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
