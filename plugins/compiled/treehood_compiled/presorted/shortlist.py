"""Dropping the columns that cannot hold a node's best threshold, before the criterion is asked.

Two declarations allow it. Either way the criterion still scores every cut of the columns that are
left, so the tree is the same. Columns with gaps, or with few distinct values, are always left.

- `squared_error`: a loop can work out each column's best score itself.
- a `strictly_concave` impurity that is never negative. Call weight x impurity a set's *mass*.
  Adding rows never lowers it, so every cut between positions a and b leaves at least
  mass(left of a) + mass(right of b). Scoring about 1.5 sqrt(n) cuts thus bounds all the others.
"""

import math

import numpy as np

from treehood import Array
from treehood.arrays import Bools, Floats, Ints
from treehood.trees.scoreboard import Scoreboard
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted import cut_loops
from treehood_compiled.presorted.entries import GAP
from treehood_compiled.presorted.order import Order

_MARGIN = 1e-9
"""A column is dropped only if it loses by more than this share of the node's own mass."""
_WORTH_IT = 4_000
_FEWEST_FOR_BOUND = 64
_CELLS_AT_ONCE = 300_000
_NO_SLOTS = np.zeros(0, np.uint8)
_PIECE = 512

Pairs = tuple[Ints, Ints, Ints, int]
"""An `Order`'s entries and bounds, the columns to look at, and the rows that a branch needs."""


def shortlist(order: Order, board: Scoreboard, columns: Ints, has_whole_weights: bool) -> Bools:
    """`board.allowed`, without those of `columns` that another of them is sure to beat."""
    scorer = board.scorer
    criterion = board.scorer.criterion
    level = board.scorer.level
    is_worth_it = len(columns) > 1 and len(order.rows) * len(columns) > _WORTH_IT
    if not is_worth_it or board.needs_every_score:
        return board.allowed
    allowed = board.allowed.copy()
    pairs = (order.entries, order.bounds, columns, int(board.least))
    tally = board.tally
    counts_classes = not (scorer.has_statistics or criterion.needs_rows)
    is_squared = criterion.declared("squared_error")

    if is_squared and not board.rows.sample.n_classes:
        centred = (tally.y - level.mean[order.node]) * tally.weights
        totals = np.add.reduceat(centred, order.bounds[:-1])[:, None]
        # Squares of numbers outside this range could overflow, or vanish.
        scale = np.where(
            (level.mistakes > 1e-100) & (level.mistakes < 1e100), level.mistakes, np.inf
        )
        rows = _NO_SLOTS, centred, _weights_or_none(board)
    elif is_squared and counts_classes and has_whole_weights:  # then the sums of squares are exact
        totals = tally.totals
        scale = level.weight
        rows = tally.slots, tally.weights, _weights_or_none(board)
        if tally.width == 2:  # two classes rank cuts as targets of 0 and 1 do
            totals = totals[:, 1:].copy()
            rows = (_NO_SLOTS, tally.slots * tally.weights, rows[2])
    else:
        if counts_classes and tally.width > 2 and _has_mass(board):
            _drop_by_mass(pairs, board, allowed)
        return allowed
    _drop_by_squares(pairs, rows, (totals, level.weight, scale), allowed, board.n_candidates)
    return allowed


def _weights_or_none(board: Scoreboard) -> Floats:
    """An empty array stands for weights of 1, so that one compiled loop serves both."""
    return np.zeros(0) if board.rows.weights is None else board.tally.weights


def _has_mass(board: Scoreboard) -> bool:
    """A concave impurity is lowest at a pure node. So if no pure node is negative, none is."""
    scorer = board.scorer
    width = board.tally.width
    if not (scorer.criterion.is_impurity and scorer.criterion.declared("strictly_concave")):
        return False
    if width > 256 or "node" in scorer.criterion.inputs:
        return False
    return bool((scorer.measure(np.eye(width)[:, None], np.zeros(width, np.int64)) >= 0).all())


def _drop_by_mass(pairs: Pairs, board: Scoreboard, allowed: Bools) -> None:
    scorer = board.scorer
    tally = board.tally
    sizes = board.rows.sizes
    for width, nodes in tally.by_width:
        nodes = nodes[sizes[nodes] >= _FEWEST_FOR_BOUND]
        room = (1.5 * np.sqrt(sizes[nodes]) + 3).astype(np.int64) * 2 * len(pairs[2])
        batch = room.cumsum() * width // (2 * _CELLS_AT_ONCE)
        for some in np.split(np.arange(len(nodes)), np.diff(batch).nonzero()[0] + 1):
            left = np.empty((width, room[some].sum() | 1))
            runs = np.empty((4, len(some) * len(pairs[2])), np.int64)
            n, n_runs = _sample_cuts(
                pairs, nodes[some], allowed, tally.slots, tally.weights, left, runs
            )
            if not n:
                continue
            means = np.empty((width, 2, n))
            masses = np.empty((2, n))
            cut_loops.both_sides(
                left, runs, n_runs, tally.totals, scorer.level.weight, means, masses
            )
            masses *= scorer.measure(means, runs[0, :n_runs], runs[2, :n_runs])
            margin = scorer.level.weight * (_MARGIN * scorer.impurity + board.tolerance)
            _drop_bounded(masses, runs, n_runs, margin, allowed, board.n_candidates)


@kernel(forceinline=True)
def _is_worth_a_look(entries: Ints, column: int, start: int, stop: int) -> bool:
    lowest = entries[column, start] >> 32
    highest = entries[column, stop - 1] >> 32
    return bool(highest != GAP and 4 * (highest - lowest) >= stop - start)


@kernel()
def _drop_by_squares(
    pairs: Pairs,
    rows: tuple[Array, Floats, Floats],
    nodes: tuple[Floats, Floats, Floats],
    allowed: Bools,
    n_candidates: Floats,
) -> None:
    """Row `i` adds `values[i]` to the sum at `slots[i]`, or to the only sum if there are no slots.

    Apart from a constant, a cut's score is each side's sum of squared sums over its weight.
    """
    entries, bounds, columns, least = pairs
    slots, values, weights = rows
    totals, node_weights, scale = nodes
    left = np.empty(totals.shape[1])
    found = np.empty(len(columns))
    counted = np.empty(len(columns))
    running = np.empty((3, _PIECE))  # each cut's left weight, and its two sides' sums of squares
    for node in range(len(bounds) - 1):
        start = bounds[node] & ROW
        stop = bounds[node + 1] & ROW
        whole = node_weights[node]
        top = -np.inf
        all_squares = 0.0
        total = totals[node, 0]
        for k in range(len(left)):
            all_squares += totals[node, k] ** 2
        for place in range(len(columns)):
            column = columns[place] & ROW
            found[place] = np.inf
            if not (allowed[node, column] and _is_worth_a_look(entries, column, start, stop)):
                continue
            for k in range(len(left)):
                left[k] = 0.0
            first = start
            n_cuts = 0
            best = -1.0
            weight = 0.0
            one = 0.0
            left_squares = 0.0
            right_squares = all_squares
            while first < stop - least:  # in two short passes, so that the second can use vectors
                size = min(_PIECE, stop - least - first) & ROW
                for j in range(0 if len(slots) else size):
                    row = entries[column, (first & ROW) + j] & ROW
                    weight += weights[row] if len(weights) else 1.0
                    one += values[row]
                    running[0, j] = weight
                    running[1, j] = one**2
                    running[2, j] = (total - one) ** 2
                for j in range(size if len(slots) else 0):
                    row = entries[column, (first & ROW) + j] & ROW
                    added = values[row]
                    k = slots[row] & ROW
                    weight = weight + added
                    before = left[k]
                    left[k] = before + added
                    left_squares += added * (2 * before + added)
                    right_squares += added * (added - 2 * (totals[node, k] - before))
                    running[0, j] = weight
                    running[1, j] = left_squares
                    running[2, j] = right_squares
                too_few = start + least - 1 - first
                score, n = _score_piece(entries, column, first, size, too_few, running, whole)
                first = first + size
                n_cuts = n_cuts + n
                best = max(best, score)
            found[place] = best
            counted[place] = n_cuts
            top = max(top, best)
        for place in range(len(columns)):
            if found[place] < top - _MARGIN * scale[node]:
                allowed[node, columns[place]] = False
                n_candidates[node, columns[place]] = counted[place]


@kernel(forceinline=True, _nrt=False)
def _score_piece(
    entries: Ints, column: int, first: int, size: int, too_few: int, running: Floats, whole: float
) -> tuple[float, int]:
    """The best score of a piece's cuts, or -1; and how many cuts it has."""
    best = np.float64(-1.0).view(np.int64)
    n_cuts = 0
    first = first & ROW
    column = column & ROW
    for j in range(size & ROW):
        left = running[0, j]
        right = whole - running[0, j]
        score = (running[1, j] * right + running[2, j] * left) / (left * right)
        is_cut = (entries[column, first + j] ^ entries[column, first + j + 1] > ROW) & (
            j >= too_few
        )
        # Positive floats have the order of their bits, and a maximum of integers can use vectors.
        best = max(best, np.float64(score if is_cut else -1.0).view(np.int64))
        n_cuts += is_cut
    return np.int64(best).view(np.float64), n_cuts


@kernel()
def _sample_cuts(
    pairs: Pairs,
    nodes: Ints,
    allowed: Bools,
    slots: Array,
    weights: Floats,
    left: Floats,
    runs: Ints,
) -> tuple[int, int]:
    """Write the `left[class, cut]` counts of evenly spaced cuts. Returns how many cuts and runs.

    `runs[:, r]` is a node, a column, its cuts that were written, and all the cuts that it has.
    """
    entries, bounds, columns, least = pairs
    sums = np.empty(len(left))
    n = 0
    n_runs = 0
    for node in nodes:
        start = bounds[node] & ROW
        stop = bounds[node + 1] & ROW
        stride = math.ceil(math.sqrt(stop - start) / 1.5)
        for column in columns:
            if not (allowed[node, column] and _is_worth_a_look(entries, column, start, stop)):
                continue
            for k in range(len(sums)):
                sums[k] = 0.0
            first = start + least - 1
            begun = n
            n_cuts = 0
            due = first + stride // 2
            for i in range(start, max(start, stop - least) & ROW):
                entry = entries[column & ROW, i]
                sums[slots[entry & ROW] & ROW] += weights[entry & ROW]
                is_cut = (entry ^ entries[column & ROW, i + 1] > ROW) & (i >= first)
                n_cuts += is_cut
                if i >= due and is_cut:
                    for k in range(len(sums)):
                        left[k, n] = sums[k]
                    n += 1
                    due = i + stride
            if n > begun:
                runs[0, n_runs] = node
                runs[1, n_runs] = column
                runs[2, n_runs] = n - begun
                runs[3, n_runs] = n_cuts
                n_runs += 1
    return n, n_runs


@kernel()
def _drop_bounded(
    masses: Floats, runs: Ints, n_runs: int, margin: Floats, allowed: Bools, n_candidates: Floats
) -> None:
    """Drop each run whose least possible mass is above one that another cut of its node leaves."""
    best = np.full(len(margin), np.inf)
    floor = np.empty(n_runs)
    start = 0
    for run in range(n_runs):
        node = runs[0, run]
        before = 0.0
        floor[run] = np.inf
        for cut in range(start, start + runs[2, run]):
            best[node] = min(best[node], masses[0, cut] + masses[1, cut])
            floor[run] = min(floor[run], before + masses[1, cut])
            before = masses[0, cut]
        floor[run] = min(floor[run], before)
        start = start + runs[2, run]
    for run in range(n_runs):
        node = runs[0, run]
        column = runs[1, run]
        if floor[run] > best[node] + margin[node]:
            allowed[node, column] = False
            n_candidates[node, column] = runs[3, run]
