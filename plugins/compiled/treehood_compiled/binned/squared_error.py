"""Finding a node's best cut without the criterion, if that ranks cuts as squared error does.

Apart from a constant, a cut's score is then each side's squared sum over its weight. A loop works
that out for every cut, and the criterion scores only the winners. A column with gaps, or with two
cuts that nearly tie, is left to the general search. So the tree is the same.

`& ROW` tells the compiler that an index is not negative.
"""

from typing import NamedTuple

import numpy as np

from treehood import Array
from treehood.arrays import Bools, Floats, Ints
from treehood.trees.scoreboard import Scoreboard
from treehood_compiled.binned.histograms import (
    BELOW,
    DE_BRUIJN,
    GAPS,
    LOWEST_BIT,
    NO_GAPS,
    Source,
)
from treehood_compiled.jit import ROW, kernel
from treehood_compiled.presorted import cut_loops
from treehood_compiled.presorted.scan_sorted import score_cuts

_MARGIN = 1e-9
"""A cut is dropped only if it loses by more than this share of the node's own squared error."""
_UNDECIDED = -1
"""In place of a column's key, where the general search must decide."""

# These loops allocate nothing, so numba need not count references.
_loop = kernel(_nrt=False)
_helper = kernel(_nrt=False, forceinline=True)


class _Targets(NamedTuple):
    """Two classes rank cuts as targets of 0 and 1 do, and need no centre."""

    y: Array
    weights: Floats
    """Empty if every item weighs 1."""
    centres: Floats
    """Each node's mean. Empty for classes."""
    margins: Floats


class _Room(NamedTuple):
    """Room for one node and column. The first three are left all 0."""

    histogram: Floats
    """Flat `[bin, 2]`: the weight and the sum of the targets; or the two classes' weights."""
    row_counts: Ints
    bitmap: Ints
    filled: Ints
    running: Floats
    """`[3, filled bin]`: the weight and the sum up to each, and the score of a cut after it."""
    found: Floats
    """`[4, column]`: the best cut's score and key, and the weight and the sum to its left."""


def can_find_best_cuts(board: Scoreboard) -> bool:
    criterion = board.scorer.criterion
    if not criterion.declared("squared_error") or criterion.needs_rows or board.needs_every_score:
        return False
    if board.rows.sample.n_classes:
        return board.rows.sample.n_classes == 2 and not board.scorer.has_statistics
    return board.scorer.has_statistics


def find_best_cuts(source: Source, board: Scoreboard, columns: Ints, best_key: Ints) -> Bools:
    """Put the clear winners on the board. Returns the `[node, column]` still to be searched."""
    n_bins = int(np.diff(source.first).max())
    room = _Room(
        histogram=np.zeros(2 * n_bins),
        row_counts=np.zeros(n_bins, np.int64),
        bitmap=np.zeros(n_bins // 64 + 1, np.int64),
        filled=np.empty(max(n_bins + 1, 256), np.int64),
        running=np.empty((3, n_bins + 1)),
        found=np.empty((4, len(columns))),
    )
    most = np.count_nonzero(board.allowed) | 1
    left = np.empty((board.tally.width, most))
    runs = np.empty((3, most), np.int64)
    cuts = cut_loops.CutBuffer(left, np.empty(most, np.int64), runs, board.n_candidates)
    allowed = board.allowed.copy()
    wanted = columns, allowed, int(board.least)
    # numba takes plain tuples far faster than named ones.
    n = _search(source[:], _list_targets(board)[:], wanted, room[:], cuts[:])  # type: ignore[arg-type]
    if n:
        pairs = runs[0, :n], runs[1, :n]
        board.score[pairs] = score_cuts(board.scorer, cuts, n, n)
        best_key[pairs] = cuts.keys[:n]
    return allowed


def _list_targets(board: Scoreboard) -> _Targets:
    level = board.scorer.level
    weights = np.zeros(0) if board.rows.weights is None else board.rows.weights
    if board.rows.sample.n_classes:
        return _Targets(board.tally.slots, weights, np.zeros(0), _MARGIN * level.weight)
    # Squares of numbers outside this range could overflow, or vanish.
    is_in_range = (level.mistakes > 1e-100) & (level.mistakes < 1e100)
    margins = np.where(is_in_range, _MARGIN * level.mistakes, np.inf)
    return _Targets(board.tally.y, weights, np.ascontiguousarray(level.mean), margins)


@_loop
def _search(
    source: Source,
    targets: _Targets,
    wanted: tuple[Ints, Bools, int],
    room: _Room,
    cuts: cut_loops.CutBuffer,
) -> int:
    """Write each node's winners as runs of one cut, and clear `allowed` for all that is decided."""
    columns, allowed, least = wanted
    left, keys, runs, n_candidates = cuts
    found = room[5]
    margins = targets[3]
    n = 0
    for node in range(len(allowed)):
        if margins[node] == np.inf:
            continue
        top = -1.0
        for place in range(len(columns)):
            column = columns[place] & ROW
            if not allowed[node, column]:
                continue
            n_filled = _add_up(source, targets, node, column, least > 1, room)
            first_cut = 0
            end_cut = n_filled - 1
            if least > 1:
                first_cut, end_cut = _find_large_enough(room, n_filled, least)
            gap_bin = source[1][column + 1] - source[1][column] - 1
            if room[3][n_filled - 1] == gap_bin:
                found[0, place] = np.inf
                found[1, place] = _UNDECIDED
                continue
            n_candidates[node, column] = max(0, end_cut - first_cut)
            best = _score_cuts(room[4], first_cut, end_cut, n_filled - 1)
            found[0, place] = best
            if best >= max(0.0, top - margins[node]):
                _note_winner(room, first_cut, end_cut, best - margins[node], place)
                top = max(top, best)

        for place in range(len(columns)):
            column = columns[place] & ROW
            if not allowed[node, column]:
                continue
            is_contender = found[0, place] >= max(0.0, top - margins[node])
            allowed[node, column] = is_contender and found[1, place] == _UNDECIDED
            if is_contender and not allowed[node, column]:
                keys[n] = np.int64(found[1, place])
                runs[0, n] = node
                runs[1, n] = column
                runs[2, n] = 1
                if len(targets[2]):
                    _add_left_side(source, node, column, keys[n] >> BELOW, left, n)
                else:
                    left[0, n] = found[2, place] - found[3, place]
                    left[1, n] = found[3, place]
                n += 1
    return n


@_helper
def _add_up(
    source: Source, targets: _Targets, node: int, column: int, counts_rows: bool, room: _Room
) -> int:
    """List the bins that the node's rows fill, with running sums. Returns how many there are."""
    codes, first, rows, bounds, _, _ = source
    y, weights, centres, _ = targets
    histogram, row_counts, bitmap, filled, running, _ = room
    start = bounds[node] & ROW
    stop = bounds[node + 1] & ROW
    n_bins = (first[column + 1] - first[column]) & ROW
    is_sparse = stop - start < n_bins
    has_classes = not len(centres)
    centre = 0.0 if has_classes else centres[node]
    for i in range(start, stop):
        code = np.int64(codes[column, rows[i]])
        weight = weights[i] if len(weights) else 1.0
        if has_classes:
            histogram[(2 * code + np.int64(y[i])) & ROW] += weight
        else:
            histogram[2 * code] += weight
            histogram[2 * code + 1] += weight * (y[i] - centre)
        if is_sparse:
            bitmap[code >> 6] |= 1 << (code & 63)
    if counts_rows:
        for i in range(start, stop):
            row_counts[codes[column, rows[i]]] += 1

    n = 0
    if is_sparse:  # so that a small node's cost does not depend on the empty bins
        for word in range((n_bins + 63) >> 6):
            bits = bitmap[word]
            bitmap[word] = 0
            while bits:
                filled[n & ROW] = 64 * word + LOWEST_BIT[(bits & -bits) * DE_BRUIJN >> 58 & 63]
                bits &= bits - 1
                n += 1
    else:
        for one in range(n_bins):  # writing always, and advancing sometimes, needs no branch
            filled[n & ROW] = one
            n += (histogram[2 * one] != 0) | (histogram[2 * one + 1] != 0)

    firsts = 0.0
    seconds = 0.0
    for j in range(n & ROW):
        at = 2 * filled[j] & ROW
        firsts += histogram[at]
        seconds += histogram[at + 1]
        histogram[at] = 0.0
        histogram[at + 1] = 0.0
        running[0, j] = firsts + seconds if has_classes else firsts
        running[1, j] = seconds
    return n


@_helper
def _find_large_enough(room: _Room, n_filled: int, least: int) -> tuple[int, int]:
    """The range of the cuts that leave `least` rows on each side. It clears the counts."""
    _, row_counts, _, filled, _, _ = room
    total = 0
    for j in range(n_filled):
        total += row_counts[filled[j]]
    below = 0
    first_cut = 0
    end_cut = 0
    for j in range(n_filled):
        below += row_counts[filled[j]]
        row_counts[filled[j]] = 0
        first_cut += below < least
        end_cut += total - below >= least
    return first_cut, end_cut


@_helper
def _score_cuts(running: Floats, first_cut: int, end_cut: int, last: int) -> float:
    """Score those cuts, and return the best score; or -1 if there is none."""
    whole_weight = running[0, last]
    whole_sum = running[1, last]
    best = np.float64(-1.0).view(np.int64)
    for j in range(first_cut & ROW, end_cut & ROW):
        left = running[0, j]
        right = whole_weight - left
        squares = running[1, j] ** 2 * right + (whole_sum - running[1, j]) ** 2 * left
        score = squares / (left * right)
        running[2, j] = score
        # Positive floats have the order of their bits, and a maximum of integers can use vectors.
        best = max(best, np.float64(score).view(np.int64))
    return np.int64(best).view(np.float64)


@_helper
def _note_winner(room: _Room, first_cut: int, end_cut: int, enough: float, place: int) -> None:
    """Note the cut whose score is `enough`, if there is only one."""
    _, _, _, filled, running, found = room
    n_good = 0
    winner = 0
    for j in range(first_cut & ROW, end_cut & ROW):
        is_good = running[2, j] >= enough
        n_good += is_good
        winner += j * is_good
    found[1, place] = _UNDECIDED
    if n_good == 1:
        found[1, place] = filled[winner] << BELOW | NO_GAPS << GAPS | filled[winner + 1]
        found[2, place] = running[0, winner]
        found[3, place] = running[1, winner]


@_helper
def _add_left_side(
    source: Source, node: int, column: int, last_bin: int, left: Floats, cut: int
) -> None:
    """The criterion's own statistics, added up over the rows that go left. Two go at a time."""
    codes, _, rows, bounds, _, values = source
    for one in range(0, values.shape[1], 2):
        other = min(one + 1, values.shape[1] - 1) & ROW
        of_one = 0.0
        of_other = 0.0
        for i in range(bounds[node] & ROW, bounds[node + 1] & ROW):
            goes_left = np.float64(np.int64(codes[column, rows[i]]) <= last_bin)
            of_one += goes_left * values[i, one & ROW]
            of_other += goes_left * values[i, other]
        left[one, cut] = of_one
        left[other, cut] = of_other
