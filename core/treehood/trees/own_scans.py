"""Trying every threshold through a criterion's own `scan`, for nodes too large to tabulate."""

from typing import Any

import numpy as np

from treehood.arrays import Bools, Floats, Ints, read_only, split_by_size
from treehood.errors import PluginError
from treehood.forms import STOP, SplitForms
from treehood.trees.make_splits import make_thresholds
from treehood.trees.scoreboard import Describe, Scoreboard


def scan_nodes(board: Scoreboard, is_scanned: Bools) -> Describe:
    """Put the best threshold of those `[node, column]` on the board, as `try_thresholds` would."""
    best = np.empty((3, *board.score.shape))
    rows = board.rows
    criterion = board.scorer.criterion
    inputs = board.tally.gather_inputs(criterion, criterion.scan)
    for node in np.flatnonzero(is_scanned.any(axis=1)):
        # Starting from the targets' order keeps the order of the rows from mattering.
        items = np.arange(*rows.bounds[node : node + 2])
        items = items[board.tally.y[items].argsort(kind="stable")]
        allowed = is_scanned[node].nonzero()[0]
        for some in split_by_size(np.full(len(allowed), len(items))):
            columns = allowed[some]
            line = np.arange(len(some))
            x = rows.sample.X[rows.row[items], columns[:, None]]
            order = x.argsort(axis=1)
            x = x[line[:, None], order]
            scores = _score_cuts(board, items[order], x, inputs).reshape(len(x), -1)
            top = scores.max(axis=1, keepdims=True)
            first = (scores >= top - board.find_margin(np.array([node]), top)).argmax(axis=1)
            board.score[node, columns] = scores[line, first]
            board.n_candidates[node, columns] = (scores > -np.inf).sum(axis=1)
            cut = first // 2
            gap = np.where(np.isnan(x[:, -1]), first % 2, STOP)
            best[:, node, columns] = x[line, cut], x[line, cut + 1], gap

    def describe(nodes: Ints, columns: Ints) -> SplitForms:
        return make_thresholds(columns, *best[:, nodes, columns])

    return describe


def _score_cuts(board: Scoreboard, items: Ints, x: Floats, inputs: dict[str, Any]) -> Floats:
    """`[column, cut, branch]`: a cut after each sorted value, with the gaps in either branch."""
    is_gap = np.isnan(x)
    is_cut = (x[:, :-1] < x[:, 1:]) | (is_gap[:, :-1] < is_gap[:, 1:])
    scores = np.full((*is_cut.shape, 2), -np.inf)
    varies = is_cut.any(axis=1)
    scores[varies, :, 1] = _scan(board, items[varies], inputs)
    for line in (varies & is_gap[:, -1]).nonzero()[0]:
        n_gaps = np.count_nonzero(is_gap[line])
        gaps_first = np.roll(items[line], n_gaps)
        scores[line, :-n_gaps, 0] = _scan(board, gaps_first[None], inputs)[0, n_gaps:]
    scores[~is_cut] = -np.inf
    return scores


def _scan(board: Scoreboard, items: Ints, inputs: dict[str, Any]) -> Floats:
    """For some orders of a node's items, each cut's score; -inf where a side has too few rows."""
    criterion = board.scorer.criterion
    tally = board.tally
    shares = board.rows.shares
    assert criterion.scan is not None
    y = board.rows.sample.look_up_targets(board.rows.row[items]).astype(np.float64)
    weights = read_only(tally.weights[items])
    scores = np.empty((len(items), items.shape[1] - 1))
    for line, order in enumerate(items):
        cells = {name: inputs[name][order] for name in ("side", "X") if name in inputs}
        given = criterion.run(criterion.scan, y[line], weights[line], **inputs | cells)
        found = np.asarray(given, np.float64)
        if found.shape != scores.shape[1:] or np.isnan(found).any():
            raise PluginError(
                f"{criterion.title} has a scan that gave shape {found.shape}, or NaN, for "
                f"{len(order)} rows; expected a score for the cut after each row but the last."
            )
        scores[line] = found
    left = (np.ones(items.shape) if shares is None else shares[items]).cumsum(axis=1)
    return np.where(np.minimum(left, left[:, -1:] - left)[:, :-1] >= board.least, scores, -np.inf)
