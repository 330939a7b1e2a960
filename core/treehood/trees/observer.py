"""Telling listeners how far a tree has grown, and what was decided. Nothing is kept otherwise."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from treehood.components.ties import name_rules
from treehood.events import Progress, report, wanted
from treehood.forms import OBLIQUE
from treehood.trees.builder import TreeBuilder
from treehood.trees.column_cuts import ColumnCuts
from treehood.trees.decisions import DecisionLog
from treehood.trees.level import Level
from treehood.trees.search import BestSplits
from treehood.trees.tree import Tree
from treehood.trees.when_to_stop import Stops

_WORK = "Growing the tree"
_WORTH_REPORTING = 200_000


class Observer:
    """Watches one growth. It does nothing unless the growth `reports`."""

    def __init__(self, tree: TreeBuilder, stops: Stops, reports: bool) -> None:
        sample = tree.sample
        self._tree = tree
        self._stops = stops
        self._n_rows = len(sample.rows)
        self._log = None
        self._cuts: list[ColumnCuts] = []
        # Measuring the cuts' branches would use up a random criterion's numbers.
        can_log = "rng" not in tree.rules.criterion.inputs
        self.wants_cuts = reports and wanted("ColumnCuts") and can_log
        self._shows_progress = reports and self._n_rows * len(sample.schema) > _WORTH_REPORTING
        if self.wants_cuts or (reports and wanted("NodeDecision")):
            if sample.targets is not None:
                raise sample.targets.refuse("A trace")
            has_choose = tree.rules.criterion.choose is not None
            self._log = DecisionLog(sample.schema, sample.split_columns, has_choose)

    def note(self, level: Level, best: BestSplits) -> None:
        if self._shows_progress:
            report(Progress(_WORK, self._n_rows - int(level.rows.sum()), self._n_rows))
        if self._log is None:
            return
        board = best.board
        rules = self._tree.rules
        seen = {name: getattr(best, name) for name in ("allowed", "preference", "tied")}
        seen |= {name: getattr(board, name) for name in ("score", "n_candidates", "known")}
        seen |= {"number": level.number, "best_score": best.score}
        seen["varies"] = board.rows.find_varying()
        seen["impurity"] = board.scorer.impurity if rules.criterion.is_impurity else None
        seen["tie_rule"] = name_rules(rules.split_ties, best.decided_by)
        candidates = self._log.note_level(level.show(), best.splits, _tabulate(best), seen)
        if board.cuts is not None:
            sample = self._tree.sample
            for (node, column), tried in sorted(board.cuts.found.items()):
                if sample.store is not None and not sample.schema.is_category[column]:
                    continue  # its values are the numbers of bins
                number = int(level.number[node])
                self._cuts.append(ColumnCuts(number, candidates[node][column], tried))

    def report(self, tree: Tree) -> None:
        if self._shows_progress:
            report(Progress(_WORK, self._n_rows, self._n_rows))
        if self._log is not None:
            sample = self._tree.sample
            side = np.array(self._tree.sample.side, np.int64)
            label_rules = name_rules(self._tree.rules.label_ties, self._tree.label_rule)
            self._log.report(tree, self._stops.list_stopped(), label_rules, (*sample.own, side))
        for cuts in self._cuts:
            report(cuts)


def _tabulate(best: BestSplits) -> Iterator[Any]:
    """The sums of each column's best split at each node, and of those that weigh several."""
    board = best.board
    oblique = (best.splits.shape == OBLIQUE).nonzero()[0]
    criterion = board.scorer.criterion
    groups = [*board.list_found(), (board.scorer, oblique, oblique, best.splits.take(oblique))]
    for narrowed, its_nodes, nodes, splits in groups:
        scorer = narrowed.with_criterion(criterion)  # afresh, with every class in its place
        for some, sums, weights in scorer.tabulate(its_nodes, splits):
            mixed = scorer.measure_tables(sums, its_nodes[some]) if criterion.is_impurity else None
            yield nodes[some], splits.take(some), sums, weights, mixed
