"""Trying every threshold between bins. Loops fill a buffer with cuts, and one call scores them."""

import numpy as np

from treehood.arrays import Bools, Floats, Ints
from treehood.forms import STOP, SplitForms
from treehood.trees.make_splits import make_thresholds
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood_compiled.binned import histograms
from treehood_compiled.binned.bins import Bins
from treehood_compiled.binned.held_counts import HeldCounts
from treehood_compiled.binned.squared_error import can_find_best_cuts, find_best_cuts
from treehood_compiled.presorted import cut_loops
from treehood_compiled.presorted.scan_sorted import score_cuts

CUTS_AT_ONCE = 32_000
MOST_CELLS = 600_000

_CACHED_ROWS = 1 << 19
_NONE_HELD = np.zeros(0), np.zeros(0, np.int64), np.zeros(0, bool)


def scan_bins(
    source: histograms.Source, bins: Bins, held: HeldCounts | None, board: Scoreboard, columns: Ints
) -> Describe:
    """Put each node's best threshold in each of those columns on the board."""
    best_key = np.zeros(board.score.shape, np.int64)
    allowed = board.allowed
    counts = _NONE_HELD
    if held is not None and not board.scorer.has_statistics and board.tally.n_used is None:
        held.count(source, columns, allowed)
        counts = held.pool, held.place, held.is_ready
    elif can_find_best_cuts(board):
        allowed = find_best_cuts(source, board, columns, best_key)
    _score_every_cut(source, counts, board, columns, allowed, best_key)

    def describe(nodes: Ints, columns: Ints) -> SplitForms:
        key = best_key[nodes, columns]
        first = bins.first[columns]
        below = bins.values[first + (key >> histograms.BELOW)]
        above = bins.values[first + (key & histograms.ABOVE)]
        gaps = key >> histograms.GAPS & 3
        gap = np.where(gaps == histograms.NO_GAPS, STOP, gaps)
        return bins.place_cuts(make_thresholds(columns, below, above, gap))

    return describe


def _score_every_cut(
    source: histograms.Source,
    held: tuple[Floats, Ints, Bools],
    board: Scoreboard,
    columns: Ints,
    allowed: Bools,
    best_key: Ints,
) -> None:
    scorer = board.scorer
    least = int(board.least)
    counts_rows = scorer.has_statistics or (least > 1 and len(source.values) > 0)
    skips_runs = least == 1 and not (scorer.has_statistics or scorer.is_random)
    skips_runs &= bool(scorer.criterion.declared("strictly_concave"))
    # One column at a time stays in the cache, but a random criterion needs the usual order.
    by_column = len(source.rows) > _CACHED_ROWS and not scorer.is_random
    most_bins = int(np.diff(source.first)[columns].max())

    for width, nodes in board.tally.by_width:
        n_cuts = min(CUTS_AT_ONCE, MOST_CELLS // (2 * width), 2 * len(source.rows) * len(columns))
        n_cuts = (n_cuts + 2 * most_bins) | 1  # strides of 2^n fight for the cache
        keys = np.empty(n_cuts, np.int64)
        runs = np.empty((3, n_cuts), np.int64)
        cuts = cut_loops.CutBuffer(np.empty((width, n_cuts)), keys, runs, board.n_candidates)
        wanted = histograms.Wanted(nodes, columns, allowed, by_column, least, skips_runs)
        room = histograms.Workspace.make(most_bins, width + counts_rows)
        pair = 0
        while pair < len(nodes) * len(columns):
            # numba takes plain tuples far faster than named ones.
            n, n_runs, pair = histograms.fill(source[:], wanted[:], held, room[:], cuts[:], pair)  # type: ignore[arg-type]
            if n:
                scores = score_cuts(scorer, cuts, n, n_runs)
                cut_loops.keep(scores, keys, runs, n_runs, board.tolerance, board.score, best_key)
