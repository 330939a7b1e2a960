"""Choosing a split for every node of a level: each column's best, then the best column."""

from functools import cache
from typing import Any

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Bools, Floats, Ints, find_row_maxima, offsets, read_only
from treehood.components.caller import Caller
from treehood.components.criterion import Criterion, Cuts
from treehood.components.ties import TieBreak
from treehood.errors import PluginError
from treehood.forms import SplitForms
from treehood.threads import Threads
from treehood.trees.ask_constraints import allow_columns
from treehood.trees.column_search import ColumnSearch
from treehood.trees.gaps import route_gaps
from treehood.trees.level import Level
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scoreboard import Scoreboard
from treehood.trees.try_planes import try_planes


@attrs.define(eq=False)
class BestSplits:
    """For each node of a level, its split (a leaf where it has none) and how that was chosen."""

    splits: SplitForms
    score: Floats
    board: Scoreboard
    allowed: Bools
    """`[node, column]`: those that were searched."""
    preference: Floats
    """`[node, column]`: what the columns were compared by."""
    tied: Bools
    """`[node, column]`: the best columns."""
    decided_by: Ints
    """The tie-breaker that chose among them."""

    @property
    def figures(self) -> Floats:
        """What the tree keeps of each split: its score, and how many candidates it beat."""
        return np.array([self.score, np.einsum("nc->n", self.board.n_candidates)])


class SplitSearch:
    """The search of one fit."""

    def __init__(
        self, sample: Sample, rules: Rules, threads: Threads, logs_cuts: bool = False
    ) -> None:
        self._sample = sample
        self._rules = rules
        # An identifier must not change even which random numbers a tie-breaker draws.
        self._learned_from = np.delete(np.arange(len(sample.schema)), sample.schema.identifiers)
        self._ties = make_column_ties(sample, rules, self._learned_from)
        self._columns = ColumnSearch(sample, rules, threads, logs_cuts)

    def find_best_splits(self, rows: Rows, level: Level) -> BestSplits:
        if level.depth == 0:
            self._root_rows = np.bincount(level.root, level.rows)
        rules = self._rules
        allowed = self._columns.usable[None].repeat(len(level), axis=0)
        allowed = allow_columns(rules, rows, level, allowed)
        if rules.pick_columns is not None:
            allowed = rules.pick_columns(allowed & rows.find_varying(), level.root)
        board = self._columns.search(rows, level, allowed)
        preference, tied = self._compare_columns(board)
        column, decided_by = self._break_ties(tied, level)

        every_node = np.arange(len(level))
        can_split = tied[every_node, column]
        nodes = can_split.nonzero()[0]
        splits = board.describe(nodes, column[nodes]).spread(nodes, len(level))
        score = np.where(can_split, board.score[every_node, column], -np.inf)
        if rules.numeric_split.columns == "several":
            inputs = rules.offer(rules.numeric_split, self._sample)
            won, planes, plane_score = try_planes(rules.numeric_split, inputs, board, score)
            splits = SplitForms.placed([splits, planes], np.append(every_node, won), len(level))
            score[won] = plane_score
            decided_by[won] = -1
        if not rules.guesses_gaps:
            splits = route_gaps(rules, rows, splits)
        return BestSplits(splits, score, board, allowed, preference, tied, decided_by)

    def _break_ties(self, tied: Bools, level: Level) -> tuple[Ints, Ints]:
        """One of each node's best columns, and the number of the tie-breaker that chose it."""
        if self._rules.draw_lots is None:
            place, decided_by = self._ties(tied.take(self._learned_from, axis=1))
            return self._learned_from[place], decided_by
        node, column = np.divmod(np.flatnonzero(tied), tied.shape[1])
        n_tied = np.bincount(node, minlength=len(tied))
        drawn = (self._rules.draw_lots(level.root) * n_tied).astype(np.int64)
        chosen = np.append(column, 0)[offsets(n_tied)[:-1] + drawn]
        return chosen, np.where(n_tied > 1, 0, -1)

    def _compare_columns(self, board: Scoreboard) -> tuple[Floats, Bools]:
        """What each node compares its columns by, and which of them are the best."""
        preference = board.score
        tolerance = board.tolerance
        if self._rules.criterion.choose is not None:
            preference = self._ask_preferences(board)
            tolerance = np.zeros(1)
        top = find_row_maxima(preference)
        if np.count_nonzero(top == np.inf):
            raise PluginError(
                f"{self._rules.criterion.title} gave a split an infinite score. Is it dividing by "
                "zero? Scores must be finite, or -inf to rule a split out."
            )
        enough = top - np.maximum(tolerance, ROUNDING * np.abs(top))
        enough[top == -np.inf] = np.inf  # no column has a split
        return preference, preference >= enough[:, None]

    def _ask_preferences(self, board: Scoreboard) -> Floats:
        """Let the criterion's `choose` compare the columns."""
        criterion = self._rules.criterion
        schema = self._sample.schema
        level = board.scorer.level
        offered = board.score > -np.inf

        @cache
        def rescore(other: Criterion) -> Floats:
            return read_only(board.rescore(other))

        def find_variety() -> Floats:
            sizes = schema._n_categories * schema.is_category
            variety: Floats = sizes / self._root_rows[level.root, None]
            return variety

        cuts = Cuts(
            score=board.score,
            n_candidates=board.n_candidates,
            numeric=lambda: np.broadcast_to(~schema.is_category, offered.shape),
            variety=find_variety,
            known=lambda: board.known,
            weight=level.weight,
            rows=level.rows,
            n_targets=1 if self._sample.targets is None else len(self._sample.targets),
        )
        cuts._rescore = rescore
        call = criterion.bind(criterion.choose, ("cuts",), ("rng",))
        is_random = criterion.asks(criterion.choose, "rng")
        constants: dict[str, Any] = {"rng": self._rules.rng()} if is_random else {}
        preference = np.full(offered.shape, -np.inf)
        can_split = np.flatnonzero(offered.any(axis=1))
        if len(can_split):
            caller = Caller(criterion, key="choose", call=call, **constants)
            preference[can_split] = caller(offered[can_split].shape, cuts=cuts[can_split])
        return np.where(offered, preference, -np.inf)


def make_column_ties(sample: Sample, rules: Rules, places: Ints | None = None) -> TieBreak:
    """Chooses among equally good columns: all of them, or those at `places`."""
    columns = sample.schema.columns
    if places is not None:
        columns = tuple(columns[place] for place in places.tolist())
    names = [column.name for column in columns]
    context = "to a tie between columns (split_ties)"
    return TieBreak(rules.split_ties, names, context, rules.rng, columns)
