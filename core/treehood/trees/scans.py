"""Trying every threshold through a criterion's own `scan`, for nodes too large to tabulate."""

import numpy as np

from treehood.arrays import Bools, Floats, Ints, read_only
from treehood.errors import PluginError
from treehood.trees.forms import make_thresholds
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.splits import STOP, SplitForms

WORTH_SCANNING = 100
"""Up to so many rows, scoring all of a level's nodes in one batch is faster."""


def scan_nodes(board: Scoreboard, is_scanned: Bools) -> Describe:
    """Put the best threshold of those `[node, column]` on the board, as `try_thresholds` would."""
    best = np.empty((3, *board.score.shape))
    rows, side = board.rows, board.tally.side
    for node, column in zip(*is_scanned.nonzero(), strict=True):
        items = np.arange(*rows.bounds[node : node + 2])
        x = rows.sample.X[rows.row[items], column]
        order = np.lexsort((board.tally.y[items], x))
        items, x, n_known = items[order], x[order], np.count_nonzero(x == x)
        n_gaps = len(x) - n_known

        # A candidate is a cut after some known value, with the gaps on the left or on the right.
        scores = np.full((len(x) - 1, 2), -np.inf)
        is_cut = (x[:-1] < x[1:]) | (np.arange(1, len(x)) == n_known)
        if not is_cut.any():
            continue
        scores[:, 1] = _scan(board, items, side)
        if n_gaps:
            scores[: n_known - 1, 0] = _scan(board, np.roll(items, n_gaps), side)[n_gaps:]
        scores[~is_cut] = -np.inf
        board.n_candidates[node, column] = np.count_nonzero(scores > -np.inf)
        top = scores.max(initial=-np.inf, keepdims=True)[0]
        cut, gap = divmod(int((scores >= top - board.find_margin(node[None], top)).argmax()), 2)
        board.score[node, column] = scores[cut, gap]
        best[:, node, column] = x[cut], x[cut + 1], gap if n_gaps else STOP

    def describe(nodes: Ints, columns: Ints) -> SplitForms:
        return make_thresholds(columns, *best[:, nodes, columns])

    return describe


def _scan(board: Scoreboard, items: Ints, side: Floats) -> Floats:
    """The score of the cut after each item but the last; -inf where a side has too few rows."""
    criterion, tally, shares = board.scorer.criterion, board.tally, board.rows.shares
    assert criterion.scan is not None
    y, weights = tally.y[items].astype(np.float64), read_only(tally.weights[items])
    scores = np.asarray(criterion.run(criterion.scan, y, weights, side=side[items]), np.float64)
    if scores.shape != (len(items) - 1,) or np.isnan(scores).any():
        raise PluginError(
            f"{criterion.title} has a scan that gave shape {scores.shape}, or NaN, for "
            f"{len(items)} rows; expected a score for the cut after each row but the last."
        )
    left = (np.ones(len(items)) if shares is None else shares[items]).cumsum()
    return np.where(np.minimum(left, left[-1] - left)[:-1] >= board.least, scores, -np.inf)
