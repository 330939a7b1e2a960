"""Choosing a split for every node of a level: each column's best, then the best column."""

from functools import cache
from typing import Any

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Bools, Floats, Ints, read_only
from treehood.components.caller import Caller
from treehood.components.criterion import Criterion, Cuts
from treehood.components.ties import TieBreak
from treehood.errors import PluginError
from treehood.forms import SplitForms
from treehood.threads import Threads
from treehood.trees.columns import ColumnSearch
from treehood.trees.constraints import allow_columns
from treehood.trees.gaps import route_gaps
from treehood.trees.level import Level
from treehood.trees.planes import try_planes
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scoreboard import Scoreboard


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
        return np.array([self.score, np.add.reduce(self.board.n_candidates, axis=1)])


class SplitSearch:
    """The search of one fit."""

    def __init__(
        self, sample: Sample, rules: Rules, threads: Threads, logs_cuts: bool = False
    ) -> None:
        self._sample, self._rules = sample, rules
        # An identifier must not change even which random numbers a tie-breaker draws.
        self._learned_from = np.delete(np.arange(len(sample.schema)), sample.schema.identifiers)
        self._ties = make_column_ties(sample, rules, self._learned_from)
        self._columns = ColumnSearch(sample, rules, threads, logs_cuts)

    def find_best_splits(self, rows: Rows, level: Level) -> BestSplits:
        if level.depth == 0:
            self._root_rows = np.bincount(level.root, level.rows)
        rules, allowed = self._rules, self._columns.usable[None].repeat(len(level), axis=0)
        allowed = allow_columns(rules, rows, level, allowed)
        if rules.pick_columns is not None:
            allowed = rules.pick_columns(allowed & rows.find_varying())
        board = self._columns.search(rows, level, allowed)
        preference, tied = self._compare_columns(board)
        place, decided_by = self._ties(tied.take(self._learned_from, axis=1))
        column = self._learned_from[place]

        can_split = np.logical_or.reduce(tied, 1)
        nodes = can_split.nonzero()[0]
        splits = board.describe(nodes, column[nodes]).spread(nodes, len(level))
        score = board.score[np.arange(len(level)), column]
        if len(nodes) < len(level):
            score[~can_split] = -np.inf
        if (shape := rules.numeric_split).columns == "several":
            inputs = rules.offer(shape, self._sample)
            won, planes, plane_score = try_planes(shape, inputs, board, score)
            splits = SplitForms.placed([splits, planes], np.r_[: len(level), won], len(level))
            score[won], decided_by[won] = plane_score, -1
        if not rules.guesses_gaps:
            splits = route_gaps(rules, rows, splits)
        return BestSplits(splits, score, board, allowed, preference, tied, decided_by)

    def _compare_columns(self, board: Scoreboard) -> tuple[Floats, Bools]:
        """What each node compares its columns by, and which of them are the best."""
        preference, tolerance = board.score, board.tolerance[:, None]
        if self._rules.criterion.choose is not None:
            preference, tolerance = self._ask_preferences(board), np.zeros(1)
        top = np.maximum.reduce(preference, 1, keepdims=True)
        if np.count_nonzero(top == np.inf):
            raise PluginError(
                f"{self._rules.criterion.title} gave a split an infinite score. Is it dividing by "
                "zero? Scores must be finite, or -inf to rule a split out."
            )
        tied = preference >= top - np.maximum(tolerance, ROUNDING * np.abs(top))
        return preference, tied & (preference > -np.inf)

    def _ask_preferences(self, board: Scoreboard) -> Floats:
        """Let the criterion's `choose` compare the columns."""
        criterion, schema, level = self._rules.criterion, self._sample.schema, board.scorer.level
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
        )
        cuts._rescore = rescore
        call = criterion.bind(criterion.choose, ("cuts",), ("rng",))
        is_random = criterion.asks(criterion.choose, "rng")
        constants: dict[str, Any] = {"rng": self._rules.rng()} if is_random else {}
        preference = np.full(offered.shape, -np.inf)
        if len(can_split := np.flatnonzero(offered.any(axis=1))):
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
