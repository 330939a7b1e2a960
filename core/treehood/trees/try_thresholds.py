"""Trying every threshold `x <= t`: running sums over a column's values give every cut at once."""

import numpy as np

from treehood.arrays import Floats, Ints
from treehood.forms import STOP, SplitForms
from treehood.trees.cut_log import CutLog
from treehood.trees.make_splits import make_thresholds
from treehood.trees.scoreboard import Describe, Scoreboard


def try_thresholds(board: Scoreboard, columns: Ints) -> Describe:
    """Put each node's best threshold in each of those columns on the board.

    Of cuts that tie, the lowest wins. Gaps are tried on the left, on the right, and alone.
    """
    best = np.empty((3, *board.score.shape))  # the values below and above the cut, and `gap`

    for pair_nodes, pair_columns, width in board.batch_pairs(columns):
        values = board.rows.sum_values(board.tally, pair_nodes, pair_columns, width)
        sums = board.stack(values, pair_nodes, pair_columns)
        totals = board.totals[: len(sums), pair_nodes]
        pair, cut, gap, left = _list_cuts(values.bounds, values.x, sums, totals)

        fits = np.minimum(left[0], totals[0, pair] - left[0]) >= board.least
        every = pair, cut, gap
        if not fits.all():
            pair = pair[fits]
            cut = cut[fits]
            gap = gap[fits]
            left = left[:, fits]
        if not len(pair):
            continue
        tables = np.empty((len(left), 2, len(pair)))
        tables[:, 0] = left
        tables[:, 1] = totals.take(pair, axis=1) - left
        n_cuts = np.bincount(pair, minlength=len(pair_nodes))
        parts_gaps = np.isnan(values.x)[cut + 1]
        scores = board.score_tables(tables, pair_nodes, pair_columns, n_cuts, True, parts_gaps)

        if board.cuts is not None:
            found = np.full(len(fits), -np.inf)
            found[fits] = scores
            _log_cuts(board.cuts, pair_nodes, pair_columns, values.bounds, *every, found)

        able = n_cuts.nonzero()[0]
        at = (pair_nodes[able], pair_columns[able])
        n_cuts = n_cuts[able]
        won = _find_winners(board, at[0], n_cuts, scores, order=2 * cut + gap)
        board.score[at] = scores[won]
        board.n_candidates[at] = n_cuts
        best[:, *at] = values.x[cut[won]], values.x[cut[won] + 1], gap[won]

    def describe(nodes: Ints, columns: Ints) -> SplitForms:
        return board.rows.place_cuts(make_thresholds(columns, *best[:, nodes, columns]))

    return describe


def _log_cuts(
    log: CutLog,
    nodes: Ints,
    columns: Ints,
    bounds: Ints,
    pair: Ints,
    cut: Ints,
    gap: Ints,
    scores: Floats,
) -> None:
    """Hand the log each pair's run of cuts."""
    starts = pair.searchsorted(np.arange(len(nodes) + 1))
    for place in np.flatnonzero(np.diff(starts)):
        own = slice(starts[place], starts[place + 1])
        last_left = cut[own] - bounds[place]
        log.note_thresholds(nodes[place], columns[place], last_left, gap[own] == 0, scores[own])


def _list_cuts(
    bounds: Ints, x: Floats, sums: Floats, totals: Floats
) -> tuple[Ints, Ints, Ints, Floats]:
    """For each cut: its pair, the last value on its left, the gaps' branch, and the left sums."""
    last = bounds[1:] - 1
    sizes = bounds[1:] - bounds[:-1]
    pair = np.arange(len(sizes)).repeat(sizes - 1)
    cut = np.arange(len(pair)) + pair  # every value but a pair's last

    # Taking the total off each pair's last value brings the running sum back to exactly 0.
    gap_sums = sums[:, last]
    sums[:, last] = gap_sums - totals
    left = sums.cumsum(axis=1).take(cut, axis=1)
    has_gaps = np.isnan(x[last])
    if not has_gaps.any():
        return pair, cut, np.full(len(cut), STOP), left

    # So far the gaps, being last, are on the right. Try each true cut again with them on the left.
    again = (has_gaps[pair] & ~np.isnan(x[cut + 1])).nonzero()[0]
    gap = np.concatenate([np.where(has_gaps[pair], 1, STOP), np.zeros_like(again)])
    left = np.hstack([left, left[:, again] + gap_sums[:, pair[again]]])
    pair = np.concatenate([pair, pair[again]])
    cut = np.concatenate([cut, cut[again]])
    order = pair.argsort(kind="stable")
    return pair[order], cut[order], gap[order], left.take(order, axis=1)


def _find_winners(board: Scoreboard, nodes: Ints, sizes: Ints, scores: Floats, order: Ints) -> Ints:
    """In each run of scores, the best one's place. Of those that tie, the lowest `order`."""
    starts = sizes.cumsum() - sizes
    top = np.maximum.reduceat(scores, starts)
    is_tied = scores >= (top - board.find_margin(nodes, top)).repeat(sizes)
    ranked = np.where(is_tied, order * len(scores) + np.arange(len(scores)), 2**62)
    winners: Ints = np.minimum.reduceat(ranked, starts) % len(scores)
    return winners
