"""Trying every threshold. Compiled loops fill a buffer with cuts, and one call scores them."""

import numpy as np

from treehood.arrays import Bools, Floats, Ints, read_only
from treehood.forms import MISSING, STOP, THRESHOLD, SplitForms
from treehood.trees.call_criterion import Scorer
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted import cut_loops
from treehood_compiled.presorted.entries import GAP
from treehood_compiled.presorted.order import Order

CUTS_AT_ONCE, MOST_CELLS = 32_000, 600_000
"""Enough that Python's share of a call is small, and few enough to stay near the processor."""

_POWERS = np.array([float(f"1e{power}") for power in range(-9, 15)])
_SCALES = np.array([float(f"1e{digits}") for digits in range(22, -1, -1)])
"""For a number from each of those powers up to the next, what brings it to 14 digits."""
_NO_SIZES = np.zeros((2, 0))


def scan_thresholds(order: Order, board: Scoreboard, columns: Ints, allowed: Bools) -> Describe:
    """Put each node's best threshold on the board, in those of the columns that it is allowed."""
    scorer = board.scorer
    tally = board.tally
    criterion = board.scorer.criterion
    adds = cut_loops.UNIT_CLASSES if board.rows.weights is None else cut_loops.CLASSES
    adds = cut_loops.STATISTICS if scorer.has_statistics else adds
    counts_classes = not (scorer.has_statistics or criterion.needs_rows or scorer.is_random)
    skips_runs = counts_classes and bool(criterion.declared("strictly_concave"))
    best_key = np.zeros(board.score.shape, np.int64)

    for width, nodes in tally.by_width:
        room = max(32, min(CUTS_AT_ONCE, MOST_CELLS // (2 * width)))
        length = min(room // 4, cut_loops.LONGEST_PIECE)
        room = min(room, 2 * len(order.rows) * len(columns))
        room |= 1  # strides of 2^n fight for the cache
        given = cut_loops.Given(
            order.entries, order.bounds, nodes, columns, allowed,
            tally.slots, tally.values, adds, int(board.least), skips_runs,
        )  # fmt: skip
        progress = cut_loops.Resume(np.zeros(5, np.int64), np.empty(width))
        places = np.empty((3, length + 1), np.int64)
        piece = cut_loops.Piece(places[0], places[1], places[2], np.empty((2, length)))
        keys = np.empty(room, np.int64)
        runs = np.empty((3, room), np.int64)
        cuts = cut_loops.CutBuffer(np.empty((width, room)), keys, runs, board.n_candidates)
        while progress.state[0] < len(nodes):
            # numba takes plain tuples far faster than named ones.
            n, n_runs = cut_loops.fill(given[:], progress[:], piece[:], cuts[:])  # type: ignore[arg-type]
            if n:
                scores = score_cuts(scorer, cuts, n, n_runs)
                cut_loops.keep(scores, keys, runs, n_runs, board.tolerance, board.score, best_key)

    table = read_only(board.rows.sample.X), order.entries, order.bounds, order.rows

    def describe(nodes: Ints, columns: Ints) -> SplitForms:
        splits = SplitForms.blank(len(nodes))
        splits.column[:] = columns
        keys = best_key[nodes, columns]
        _describe(table, nodes, splits.column, keys, splits.shape, splits.high, splits.gap)
        return splits

    return describe


def score_cuts(scorer: Scorer, cuts: cut_loops.CutBuffer, n: int, n_runs: int) -> Floats:
    """What `Scorer.score` gives, with an impurity's arithmetic done in fewer passes."""
    left = cuts.left
    runs = cuts.runs
    totals = scorer.tally.totals
    weight = scorer.level.weight
    nodes = runs[0, :n_runs]
    columns = runs[1, :n_runs]
    repeats = runs[2, :n_runs]
    if not scorer.criterion.is_impurity or scorer.criterion.needs_rows:
        tables = np.empty((len(left), 2, n))
        cut_loops.both_sides(left, runs, n_runs, totals, weight, tables, _NO_SIZES)
        return read_only(np.ascontiguousarray(scorer.score(tables, nodes, columns, repeats)))
    means = np.empty((len(left) - scorer.has_statistics, 2, n))
    sizes = np.empty((2, n))
    cut_loops.both_sides(left, runs, n_runs, totals, weight, means, sizes)
    impurities = read_only(np.ascontiguousarray(scorer.measure(means, nodes, repeats)))
    cut_loops.gains(impurities, sizes, runs, n_runs, scorer.impurity, weight)
    gains: Floats = sizes[0]
    return read_only(gains)


@kernel()
def _describe(
    table: tuple[Floats, Ints, Ints, Ints],
    nodes: Ints,
    columns: Ints,
    keys: Ints,
    shape: Ints,
    threshold: Floats,
    gap: Ints,
) -> None:
    X, entries, bounds, rows = table
    sides = np.empty((len(nodes), 2))
    for s in range(len(nodes)):  # in a loop of their own, the loads overlap
        for side in range(2):
            sides[s, side] = X[rows[entries[columns[s], keys[s] // 2 + side] & ROW], columns[s]]
    for s in range(len(nodes)):
        column = columns[s]
        below = sides[s, 0]
        above = sides[s, 1]
        has_gaps = entries[column, bounds[nodes[s] + 1] - 1] >> 32 == GAP
        gap[s] = keys[s] % 2 if has_gaps else STOP
        shape[s] = THRESHOLD if above == above else MISSING
        threshold[s] = midpoint(below, above) if above == above else 0.0


@kernel()
def midpoint(below: float, above: float) -> float:
    """Halfway between two values, or the lower where that cannot be represented.

    It is the core's `find_midpoints`, for loops to call.
    """
    middle = below / 2 + above / 2
    size = max(abs(below), abs(above))
    if _POWERS[0] <= size < _POWERS[-1]:
        n_below = 0
        for power in _POWERS:
            n_below += power <= size
        scale = _SCALES[n_below - 1]
        low = np.rint(below * scale)
        high = np.rint(above * scale)
        if low / scale == below and high / scale == above:
            middle = (low + high) / 2 / scale
    return middle + 0.0 if below <= middle < above else below + 0.0
