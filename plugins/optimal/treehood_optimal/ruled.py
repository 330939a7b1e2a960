"""The search among only those trees that some stopping rules allow."""

import attrs
import numpy as np

from treehood import Node
from treehood.arrays import Floats, Ints
from treehood.trees.call_criterion import Scorer
from treehood.trees.refill import score_given
from treehood.trees.rows import start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.when_to_stop import GROWS, Stops
from treehood_optimal.coding import Coding
from treehood_optimal.search import Search, Subproblem, Subtree

_CONTEXT = "in an exhaustive search"


class RuledSearch(Search):
    """Asks the rules about every node and every split. The root is a problem of depth `top`."""

    is_free = False

    def __init__(
        self, coding: Coding, deadline: float, sample: Sample, rules: Rules, top: int
    ) -> None:
        super().__init__(coding, deadline)
        self._sample = sample
        self._rules = rules
        self._top = top
        self._stops = Stops(rules, sample)

    def first_best(self, solved: Subproblem, column: int) -> Subtree | None:
        return super().first_best(solved, column) if column in self._columns(solved) else None

    def _columns(self, problem: Subproblem) -> list[int]:
        if self._stops.asked_before and self._stops.ask_before(self._node(problem), 1)[0] != GROWS:
            return []
        return super()._columns(problem)

    def _children(self, problem: Subproblem, column: int, key: int) -> list[Subproblem]:
        self._heed_clock()
        if not self._has_room(problem.rows, column, key):
            return []
        if self._stops.asked_after:
            listed = self.coding.parts(key, self.sets.listed(problem.rows))
            parts = [self._sample.rows[rows] for rows in listed]
            split = self._stops.show_split(
                score=lambda: self._score(key, listed),
                counts=lambda: np.array([[self._counts(rows) for rows in parts]]),
                column=np.array([column]),
                weights=lambda: np.array([[self._counts(rows).sum() for rows in parts]]),
                rows=np.array([[len(rows) for rows in parts]]),
                n_candidates=lambda: np.array([self._n_candidates(problem)], float),
                validation_mistakes=None,
            )
            n_branches = np.array([len(parts)])
            if self._stops.ask_after(self._node(problem), n_branches, lambda _: split)[0] != GROWS:
                return []
        return super()._children(problem, column, key)

    def _score(self, key: int, parts: list[Ints]) -> Floats:
        """The criterion's score for one split, given the rows of its branches."""
        rows = start_rows(attrs.evolve(self._sample, rows=self._sample.rows[np.concatenate(parts)]))
        scorer = Scorer(self._rules.criterion, self._rules.rng, rows, rows.count())
        return score_given(scorer, self.coding.described(key, parts)[0])

    def _has_room(self, rows: int, column: int, key: int) -> bool:
        sizes = sorted(part.bit_count() for part in self.sets.parts(rows, column, key))
        in_two, in_every = self._rules.least_rows
        return len(sizes) >= 2 and sizes[-2] >= in_two and sizes[0] >= in_every

    def _n_candidates(self, problem: Subproblem) -> int:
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

    def _node(self, problem: Subproblem) -> Node:
        counts = self._counts(self._sample.rows[self.sets.listed(problem.rows)])[None]
        rows = np.array([problem.rows.bit_count()])
        weight = counts.sum(axis=1)
        return Node(
            _CONTEXT,
            counts=counts,
            weight=weight,
            rows=rows,
            depth=np.array([self._top - problem.depth]),
            fraction=rows / len(self._sample.rows),
            error=(weight - counts.max()) / weight,
        )
