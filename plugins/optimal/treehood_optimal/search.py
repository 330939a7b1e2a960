"""Branch and bound over sets of rows, each solved once (Aglin and others, DL8.5).

A problem is asked only for a tree that costs less than a limit. If it has none, it learns a lower
bound instead. Its steps are generators that yield the smaller problems, so nothing recurses.
"""

import time
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from treehood.arrays import Ints
from treehood.forms import THRESHOLD
from treehood_optimal import sweep
from treehood_optimal.bitsets import Bitsets
from treehood_optimal.coding import Coding
from treehood_optimal.pairs import Pairs

CACHE_BYTES = 1 << 28
UNLIMITED = 1 << 40
"""A depth that going down a level does not lessen."""
NO_KEY = -1

_STEPS_AT_ONCE = 4_000_000_000
"""In one compiled call, during which neither the clock nor Ctrl-C is heeded. It skips most."""
_PAIR_STEPS_PER_STEP = 3
_BYTES_PER_PROBLEM = 400


class OutOfTime(Exception):
    """The deadline passed. Every problem keeps the best tree that it has."""


class Subtree(NamedTuple):
    """A split and what is below it; or, with no key, whichever tree of `depth` has that cost."""

    cost: int
    key: int = NO_KEY
    children: tuple["Subtree", ...] = ()
    depth: int = 0


@attrs.define(eq=False)
class Subproblem:
    """The best tree for some rows, within a depth. It is solved once `lower` is `best.cost`."""

    rows: int
    depth: int
    unavoidable: int
    lower: int
    best: Subtree


class Family(NamedTuple):
    """Splits of one column. Thresholds ascend, and `sways` sums the left rows' `sway` for each."""

    column: int
    keys: Sequence[int]
    sways: Ints | None = None


Steps = Generator[tuple[Subproblem, int], None, int]
"""Yields problems with their limits, and returns a lower bound on what it tried."""


class Search:
    """The problems of one sample."""

    is_free = True
    """Whether any split may be made. The bounds between similar rows, and the solvers of shallow
    trees, rest on that."""

    def __init__(self, coding: Coding, deadline: float) -> None:
        self.coding = coding
        self.sets = Bitsets(coding)
        self.deadline = deadline
        self._pairs = Pairs.of(coding) if self.is_free else None
        self._price = coding.price
        self._room = CACHE_BYTES // (2 * (_BYTES_PER_PROBLEM + self.sets.n_bytes * 16 // 15))
        self._recent: dict[tuple[int, int], Subproblem] = {}
        self._older: dict[tuple[int, int], Subproblem] = {}
        self._last: dict[tuple[int, int], Subproblem] = {}

    def problem(self, rows: int, depth: int) -> Subproblem:
        """What is known of those rows. When memory is full, the least recent half is forgotten."""
        found = self._recent.get((rows, depth))
        if found is None:
            found = self._older.get((rows, depth))
            if found is None:
                leaf = self.sets.leaf_cost(rows)
                unavoidable = self.sets.unavoidable(rows)
                lower = min(leaf, unavoidable + 2 * self._price) if depth else leaf
                found = Subproblem(rows, depth, unavoidable, lower, Subtree(leaf))
            if len(self._recent) >= self._room:
                self._older = self._recent
                self._recent = {}
            self._recent[rows, depth] = found
        return found

    def solve(self, problem: Subproblem) -> None:
        if problem.lower < problem.best.cost:
            self._run(self._improve(problem, problem.best.cost))

    def first_best(self, solved: Subproblem, column: int) -> Subtree | None:
        """Of a solved problem's best trees, the one with the lowest key in that column, if any."""
        cost = solved.best.cost
        found = []
        for family in self._families(solved.rows, column):
            trial = attrs.evolve(solved, best=Subtree(cost + 1))
            self._run(self._try_family(trial, family, cost + 1, in_order=True))
            found += [trial.best] if trial.best.cost == cost else []
        return min(found, key=lambda tree: tree.key, default=None)

    def is_shallow(self, n_rows: int, depth: int) -> bool:
        """Whether one call of `sweep` solves it."""
        is_quick = depth == 2 and sweep.steps(self.coding, n_rows, 2) <= _STEPS_AT_ONCE
        return self.is_free and (depth == 1 or is_quick)

    def _run(self, steps: Steps) -> None:
        stack = [steps]
        while stack:
            self._heed_clock()
            wanted = next(stack[-1], None)
            if wanted is None:
                stack.pop()
            elif not self._solved_shallow(*wanted):
                stack.append(self._deep(*wanted))

    def _heed_clock(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def _improve(self, problem: Subproblem, limit: int) -> Steps:
        yield problem, limit
        return problem.lower

    def _solved_shallow(self, problem: Subproblem, limit: int) -> bool:
        """Settle a problem in one call, if its depth or the leaves it can afford allow that."""
        most_leaves = (min(limit, problem.best.cost) - 1 - problem.unavoidable) // self._price
        depth = min(problem.depth, most_leaves - 1)
        n_rows = problem.rows.bit_count()
        if not self.is_shallow(n_rows, depth):
            return False
        pairs = self._pairs if depth == 2 else None
        if pairs and pairs.steps < _PAIR_STEPS_PER_STEP * sweep.steps(self.coding, n_rows, 2):
            cost = pairs.cost(self.sets.words(problem.rows))
        else:
            cost = int(sweep.sweep(self.coding, self.sets.listed(problem.rows), depth)[0].min())
        if cost < problem.best.cost:
            problem.best = Subtree(cost, depth=depth)
        cost = problem.best.cost
        if depth < problem.depth:  # a deeper tree has at least depth + 2 leaves
            cost = min(cost, problem.unavoidable + (depth + 2) * self._price)
        problem.lower = max(problem.lower, cost)
        return True

    def _deep(self, problem: Subproblem, limit: int) -> Steps:
        """Try every column, those that do best alone first."""
        lower = problem.best.cost
        for column in self._columns(problem):
            for family in self._families(problem.rows, column):
                lower = min(lower, (yield from self._try_family(problem, family, limit)))
                if problem.lower == problem.best.cost:
                    return problem.lower
        problem.lower = max(problem.lower, lower)
        return problem.lower

    def _columns(self, problem: Subproblem) -> list[int]:
        costs, _ = sweep.sweep(self.coding, self.sets.listed(problem.rows), 1)
        columns: list[int] = costs.argsort(kind="stable").tolist()
        return columns[: np.count_nonzero(costs < sweep.NO_SPLIT)]

    def _families(self, rows: int, column: int) -> Iterator[Family]:
        coding = self.coding
        if coding.shapes[column] != THRESHOLD or coding.sizes[column] == 2:
            yield Family(column, self.sets.keys(rows, column))
            return
        listed = self.sets.listed(rows)
        listed = listed[coding.slots[listed, column].argsort()]
        slots = coding.slots[listed, column].astype(np.int64)
        ends = (slots[1:] != slots[:-1]).nonzero()[0]
        keys = 2 * slots[ends]
        sways = (coding.weights[listed] + coding.row_price).cumsum()[ends]
        if np.isnan(coding.values[slots[-1]]) and len(ends) > 1:
            yield Family(column, keys[:-1].tolist(), sways[:-1] if self.is_free else None)
        yield Family(column, (keys + 1).tolist(), sways if self.is_free else None)

    def _try_family(
        self, problem: Subproblem, family: Family, limit: int, in_order: bool = False
    ) -> Steps:
        if family.sways is not None:
            return (yield from self._try_thresholds(problem, family, limit, in_order))
        lower = sweep.NO_SPLIT
        for key in family.keys:
            children = self._children(problem, family.column, key)
            if children:
                lower = min(lower, (yield from self._try(problem, key, children, limit)))
                if problem.lower == problem.best.cost:
                    break
        return lower

    def _try_thresholds(
        self, problem: Subproblem, family: Family, limit: int, in_order: bool
    ) -> Steps:
        """Each threshold bounds all the others: more rows never cost less, and fewer rows save at
        most their sway. The next to be tried is the one with the lowest bound.
        """
        assert family.sways is not None
        left, right = np.full((2, len(family.keys)), self._price)
        while True:
            bounds = left + right
            lower = int(bounds.min())
            wanted = min(limit, problem.best.cost)
            if lower >= wanted or problem.lower == problem.best.cost:
                return lower
            hopeful = (bounds < wanted if in_order else bounds == lower).nonzero()[0]
            at = hopeful[0 if in_order else len(hopeful) // 2]
            one, other = children = self._children(problem, family.column, family.keys[at])
            one.lower = max(one.lower, int(left[at]))
            other.lower = max(other.lower, int(right[at]))
            yield from self._try(problem, family.keys[at], children, limit)
            moved = family.sways - family.sways[at]
            np.maximum(left, one.lower + np.minimum(moved, 0), out=left)
            np.maximum(right, other.lower - np.maximum(moved, 0), out=right)
            self._heed_clock()

    def _children(self, problem: Subproblem, column: int, key: int) -> list[Subproblem]:
        """None, if the split may not be made."""
        depth = problem.depth - (problem.depth < UNLIMITED)
        return [self.problem(rows, depth) for rows in self.sets.parts(problem.rows, column, key)]

    def _try(self, problem: Subproblem, key: int, children: list[Subproblem], limit: int) -> Steps:
        """Solve the branches of one split, for as long as it could still be the best."""
        limit = min(limit, problem.best.cost)
        total = 0
        for child in children:
            total += child.lower
        if total >= limit:
            return total
        unsolved = [child for child in children if child.lower < child.best.cost]
        unsolved.sort(key=_room_to_improve)
        if self.is_free:
            for child in unsolved:
                total += self._bound_by_similar(child)
        for place, child in enumerate(unsolved):
            before = child.lower
            if total < limit and before < child.best.cost:
                yield child, limit - total + before
                total += child.lower - before
                self._last[child.depth, min(place, 1)] = child
        if total < limit:
            problem.best = Subtree(total, key, tuple(child.best for child in children))
        return total

    def _bound_by_similar(self, problem: Subproblem) -> int:
        """Raise a lower bound from the latest problems of its depth, and say by how much."""
        before = problem.lower
        for place in 0, 1:
            other = self._last.get((problem.depth, place))
            if other is not None and other.lower > problem.lower:
                lacking = other.rows ^ other.rows & problem.rows
                problem.lower = max(problem.lower, other.lower - self.sets.sway(lacking))
        return problem.lower - before


def _room_to_improve(problem: Subproblem) -> int:
    return problem.lower - problem.best.cost
