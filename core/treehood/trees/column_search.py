"""Finding each node's best split in each column."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from treehood.arrays import Bools, Ints, cached, split_by_size, take_cells
from treehood.components.shape import SplitShape
from treehood.errors import SettingError
from treehood.threads import Threads
from treehood.trees.allowed_thresholds import scan_allowed_thresholds
from treehood.trees.call_criterion import Scorer
from treehood.trees.cut_log import CutLog
from treehood.trees.level import Level
from treehood.trees.own_scans import scan_nodes
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.try_shapes import try_shape
from treehood.trees.try_thresholds import try_thresholds

_WORTH_SCANNING = 50
"""Up to so many rows, one batch of a level's nodes is faster than a criterion's own `scan`."""
_TOO_MANY_TO_LOG = 2000
"""A `scan` logs no cuts, but without it a node of n rows takes time n^2."""


class ColumnSearch:
    """Gives each column of one fit to the search that its shape needs."""

    def __init__(
        self, sample: Sample, rules: Rules, threads: Threads, logs_cuts: bool = False
    ) -> None:
        self._logs_cuts = logs_cuts
        self._sample = sample
        self._rules = rules
        self.usable = np.ones(len(sample.schema), bool)
        self.usable[[*sample.side, *sample.schema.identifiers]] = False
        self._is_number = self.usable & ~sample.schema.is_category
        self._shapes = _group_by_shape(sample, rules, self.usable.nonzero()[0])
        self._learned = {shape: _learn(shape, sample) for shape, _ in self._shapes if shape.learn}
        searchers = [rules.criterion, *rules.constraints, *(shape for shape, _ in self._shapes)]
        is_random = any("rng" in component.inputs for component in searchers)
        self._threads = Threads() if is_random else threads  # draws must keep their order

        self._gappy = np.zeros(0, np.int64)
        """The columns whose gaps are left out of the search."""
        if not rules.gaps.declared("searched"):
            self._gappy = (np.isnan(sample.X).any(axis=0) & self.usable).nonzero()[0]
        if rules.numeric_split.columns == "several" and self._is_number[self._gappy].any():
            raise SettingError(
                f"{rules.numeric_split.title} searches for the side that gaps take, so it cannot "
                f"go with gaps={rules.gaps.name!r} on numbers that have gaps. Choose a gap rule "
                "that searches too, such as the default."
            )

    @cached
    def _is_gap(self) -> Bools:
        """`[row, gappy column]`. It waits until it is needed, since the rows may be on workers."""
        return np.isnan(self._sample.X.take(self._gappy, axis=1))

    def search(self, rows: Rows, level: Level, allowed: Bools) -> Scoreboard:
        """A board with the best score of each `[node, column]` that is allowed."""
        if not len(self._gappy):
            return self._search_whole(rows, level, allowed)
        is_gap = self._is_gap.take(rows.row, axis=0)
        n_gaps = np.add.reduceat(is_gap, rows.bounds[:-1], dtype=np.int64)
        has_gaps = np.zeros_like(allowed)
        has_gaps[:, self._gappy] = n_gaps > 0
        board = self._search_whole(rows, level, allowed & ~has_gaps)

        # Where a node has gaps in a column, the rows that have the value are a node of their own.
        nodes, place = (
            allowed[:, self._gappy] & (n_gaps > 0) & (n_gaps < rows.sizes[:, None])
        ).nonzero()
        for some in split_by_size(rows.sizes[nodes] + len(self.usable)):
            items, pair = rows.list_items(nodes[some])
            is_known = ~take_cells(is_gap, items, place[some][pair])
            known = rows.select(items[is_known], pair[is_known], len(some))
            columns = self._gappy[place[some]]
            only = columns[:, None] == np.arange(len(self.usable))
            part = self._search_whole(known, level.take(nodes[some]).recount(known.count()), only)
            board.include(part, nodes[some], columns)
        return board

    def _search_whole(self, rows: Rows, level: Level, allowed: Bools) -> Scoreboard:
        """The same, on all of each node's rows. Threads share the columns."""
        rules = self._rules
        criterion = rules.criterion
        scorer = Scorer(criterion, rules.rng, rows, level)
        # A log shows every class in its place.
        if not (scorer.has_statistics or self._logs_cuts) and criterion.declared("symmetric"):
            scorer.tally.drop_absent_classes(allowed.shape[1])
        board = Scoreboard(scorer, allowed, rules)
        is_scanned = None
        if self._logs_cuts:
            board.cuts = CutLog(scorer, board.is_large_enough, board.find_margin)
        if (
            criterion.scan
            and rules.numeric_split.every_threshold
            and not rules.candidate_constraints
        ):
            fewest = _TOO_MANY_TO_LOG if self._logs_cuts else _WORTH_SCANNING
            is_scanned = allowed & self._is_number & (rows.sizes > fewest)[:, None]
            board.allowed = allowed & ~is_scanned

        threads = self._threads.for_work(len(rows.row) * allowed.shape[1])
        tasks = [
            (self._choose_search(shape, board), share)
            for shape, columns in self._shapes
            for share in threads.deal(columns)
        ]
        found = threads.map(lambda task: task[0](board, task[1]), tasks)
        for (_, columns), describe in zip(tasks, found, strict=True):
            board.credit((slice(None), columns), describe)
        if is_scanned is not None:
            board.credit(is_scanned, scan_nodes(board, is_scanned))
        if board.cuts is not None:
            board.cuts.close()
        board.score[np.abs(board.score) <= board.tolerance[:, None]] = 0
        return board

    def _choose_search(
        self, shape: SplitShape, board: Scoreboard
    ) -> Callable[[Scoreboard, Ints], Describe]:
        rows = board.rows
        if not (shape.every_threshold or shape.columns == "several"):
            inputs = self._rules.offer(shape, self._sample)
            inputs |= {"learned": self._learned.get(shape), "in_forest": self._rules.in_forest}
            return partial(try_shape, shape, inputs)
        if rows.scan_thresholds is None or self._logs_cuts:  # a store's scan keeps only the best
            return try_thresholds
        if not self._rules.candidate_constraints:
            return rows.scan_thresholds  # type: ignore[no-any-return]
        is_random = any("rng" in plugin.inputs for plugin in self._rules.candidate_constraints)
        return try_thresholds if is_random or board.needs_every_score else scan_allowed_thresholds


def _group_by_shape(sample: Sample, rules: Rules, columns: Ints) -> list[tuple[SplitShape, Ints]]:
    """Each shape that is in use, with its columns. That of the numbers comes first."""
    is_category = sample.schema.is_category[columns]
    groups: dict[SplitShape, list[int]] = {rules.numeric_split: columns[~is_category].tolist()}
    for column in columns[is_category].tolist():
        groups.setdefault(rules.choose_shape(sample.schema.columns[column]), []).append(column)
    return [(shape, np.array(places)) for shape, places in groups.items() if places]


def _learn(shape: SplitShape, sample: Sample) -> Any:
    assert shape.learn is not None
    given = dict(zip(("X", "y", "weights"), sample.own, strict=True))
    return shape.run(
        shape.learn, **given, n_classes=sample.n_classes, columns=sample.schema.columns
    )
