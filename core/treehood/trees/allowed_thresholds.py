"""Finding the best thresholds that the constraints allow, without asking them about every cut.

A constraint can only rule cuts out. So a store's fast scan looks for each node's best cut as if
there were none, and the constraints are asked about that one. Only where they refuse it is the
column searched cut by cut, and the next best column scanned for.
"""

import numpy as np

from treehood.arrays import Array, Bools, Ints, find_row_maxima
from treehood.forms import MISSING, SplitForms
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.try_thresholds import try_thresholds

_MOST_SCANS = 3
"""A node whose winners are refused so often has its other columns searched cut by cut."""


def scan_allowed_thresholds(board: Scoreboard, columns: Ints) -> Describe:
    """Put each node's best threshold on the board. Columns that are sure to lose get no score."""
    is_open = np.zeros_like(board.allowed)
    is_open[:, columns] = board.allowed[:, columns]
    found = board.start_over(is_open.copy())
    for turn in range(_MOST_SCANS):
        free = board.start_over(is_open.copy(), is_constrained=False)
        describe = board.rows.scan_thresholds(free, columns)
        if turn == 0:
            board.n_candidates[:, columns] = free.n_candidates[:, columns]
        is_leading = _find_leaders(free, found)
        nodes, places = is_leading.nonzero()
        is_accepted = _ask_constraints(board, nodes, describe(nodes, places))

        accepted = nodes[is_accepted], places[is_accepted]
        found.score[accepted] = free.score[accepted]
        found.credit(accepted, describe)
        is_leading[accepted] = False
        _search_every_cut(found, is_leading, columns)

        goes_on = np.asarray(is_leading.any(axis=1))
        goes_on[accepted[0]] = False
        is_open &= ~is_leading & goes_on[:, None]
        if not is_open.any():
            break
    _search_every_cut(found, is_open, columns)
    board.score[:, columns] = found.score[:, columns]
    return found.describe


def _find_leaders(free: Scoreboard, found: Scoreboard) -> Bools:
    """`[node, column]`: those whose best cut could win, or tie, if the constraints allow it."""
    top = find_row_maxima(np.maximum(free.score, found.score))
    enough = top - 2 * free.find_margin(np.arange(len(top)), top)
    is_leading: Bools = (free.score >= enough[:, None]) & (free.score > -np.inf)
    return is_leading


def _ask_constraints(board: Scoreboard, nodes: Ints, splits: SplitForms) -> Bools:
    """Whether the constraints allow a two-way split at each of those nodes."""
    if not len(nodes):
        return np.zeros(0, bool)
    answers = board.answers
    parts_gaps = splits.shape == MISSING
    thresholds = np.where(parts_gaps, np.inf, splits.high)
    sides = board.rows.sum_sides(
        answers, nodes, splits.column, answers.width, lambda *_: thresholds
    )
    owner = np.arange(len(nodes)).repeat(np.diff(sides.bounds))
    branch = np.where(np.isnan(sides.x), splits.gap[owner], sides.x > thresholds[owner])
    cell = branch * len(nodes) + owner
    stacked = sides.rows, sides.weights, *sides.sums
    sums = np.array([np.bincount(cell, part, 2 * len(nodes)) for part in stacked])
    tables: Array = sums.reshape(len(sums), 2, len(nodes))
    return board.ask_constraints(tables, nodes, splits.column, True, parts_gaps)


def _search_every_cut(found: Scoreboard, is_wanted: Bools, columns: Ints) -> None:
    if is_wanted.any():
        part = found.start_over(is_wanted)
        found.credit(is_wanted, try_thresholds(part, columns))
        found.score[is_wanted] = part.score[is_wanted]
