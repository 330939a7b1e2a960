"""The search among only those trees that some stopping rules allow."""

import numpy as np

from treehood.arrays import Floats, Ints, offsets
from treehood.components.stopping import Node
from treehood.trees.nodes import summarise
from treehood.trees.optimal.coding import Coding
from treehood.trees.optimal.search import Problem, Search, Subtree
from treehood.trees.sample import Sample
from treehood.trees.scoring import Scorer
from treehood.trees.stops import GROWS, Stops
from treehood.trees.tally import Tally

_CONTEXT = "in an exhaustive search"


class RuledSearch(Search):
    """Asks the rules about every node and every split. The root is a problem of depth `top`."""

    is_free = False

    def __init__(
        self,
        coding: Coding,
        deadline: float,
        sample: Sample,
        stops: Stops,
        scorer: Scorer,
        top: int,
    ) -> None:
        super().__init__(coding, deadline)
        self._sample, self._stops, self._scorer, self._top = sample, stops, scorer, top

    def first_best(self, solved: Problem, column: int) -> Subtree | None:
        return super().first_best(solved, column) if column in self._columns(solved) else None

    def _columns(self, problem: Problem) -> list[int]:
        if self._stops.asks_before and self._stops.before(self._node(problem), 1)[0] != GROWS:
            return []
        return super()._columns(problem)

    def _children(self, problem: Problem, column: int, key: int) -> list[Problem]:
        self._heed_clock()
        if not self._has_room(problem.rows, column, key):
            return []
        if self._stops.asks_after:
            listed = self.coding.parts(key, self.sets.listed(problem.rows))
            parts = [self._sample.rows[rows] for rows in listed]
            split = self._stops.split(
                score=lambda: scores(self._sample, self._scorer, [parts]),
                counts=lambda: np.array([[self._counts(rows) for rows in parts]]),
                rows=np.array([[len(rows) for rows in parts]]),
                n_candidates=lambda: np.array([self._n_candidates(problem)], float),
                validation_mistakes=None,
            )
            n_branches = np.array([len(parts)])
            if self._stops.after(self._node(problem), n_branches, lambda _: split)[0] != GROWS:
                return []
        return super()._children(problem, column, key)

    def _has_room(self, rows: int, column: int, key: int) -> bool:
        sizes, stops = (
            [part.bit_count() for part in self.sets.parts(rows, column, key)],
            self._stops,
        )
        return sum(size >= stops.least for size in sizes) >= 2 and min(sizes) >= stops.least_in_each

    def _n_candidates(self, problem: Problem) -> int:
        if self._counted[0] != problem.rows:
            self._counted = (
                problem.rows,
                sum(
                    self._has_room(problem.rows, column, key)
                    for column in super()._columns(problem)
                    for family in self._families(problem.rows, column)
                    for key in family.keys
                ),
            )
        return self._counted[1]

    _counted = 0, 0

    def _counts(self, rows: Ints) -> Floats:
        sample = self._sample
        counts = np.bincount(sample.y[rows], sample.weights_of(rows), sample.n_classes)
        return counts.astype(np.float64)

    def _node(self, problem: Problem) -> Node:
        counts = self._counts(self._sample.rows[self.sets.listed(problem.rows)])[None]
        rows, weight = np.array([problem.rows.bit_count()]), counts.sum(axis=1)
        return Node(
            _CONTEXT,
            counts=counts,
            weight=weight,
            rows=rows,
            depth=np.array([self._top - problem.depth]),
            fraction=rows / len(self._sample.rows),
            error=(weight - counts.max()) / weight,
        )


def scores(sample: Sample, scorer: Scorer, splits: list[list[Ints]]) -> Floats:
    """The criterion's score for each split, given the table's rows in each of its branches."""
    parts = [rows for split in splits for rows in split]
    n_branches = np.array([len(split) for split in splits])
    rows, branch = np.concatenate(parts), np.arange(len(parts)).repeat([len(p) for p in parts])
    node = np.arange(len(splits)).repeat(n_branches)[branch]
    tally = Tally(scorer, sample, rows, node, summarise(sample, rows, node, len(splits)))
    sums, first = tally.sums(np.arange(len(rows)), branch, len(parts)), offsets(n_branches)
    found = np.zeros(len(splits))
    for size in np.unique(n_branches).tolist():
        alike = (n_branches == size).nonzero()[0]
        found[alike] = tally.score(sums.take(first[alike] + np.arange(size)[:, None], 1), alike)
    found[np.abs(found) <= tally.tolerance] = 0
    return found
