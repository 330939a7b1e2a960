"""Growing a forest's trees, each on its own bootstrap sample and random columns."""

import math
import sys
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextvars import copy_context
from functools import partial
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from treehood import Tree
from treehood.arrays import Bools, Floats, Ints
from treehood.components.caller import restarting
from treehood.threads import Threads, thread_count
from treehood.trees.grow import grow_trees
from treehood.trees.plan import GrowthPlan
from treehood.trees.rows import Rows
from treehood.trees.sample import Sample
from treehood_compiled import accelerator
from treehood_compiled.jit import kernel

ROWS_TOGETHER = 1 << 20
CELLS_TOGETHER = 1 << 23
"""Trees grow side by side up to this size, which spreads Python's cost for a level."""
_ANSWERED_AT_ONCE = 1 << 14

Generators = Sequence[np.random.Generator]


@attrs.frozen(eq=False)
class Bagged:
    """A tree, the rows that it never saw, and its answers for them."""

    tree: Tree
    unseen: Ints
    answers: Floats


def _drop_generator(plan: GrowthPlan) -> GrowthPlan:
    """Each group of trees brings its own random numbers, so the model's need not travel."""
    return attrs.evolve(plan, rules=attrs.evolve(plan.rules, rng=np.random.default_rng))


@attrs.define(eq=False, kw_only=True)
class Bagging:
    """All that a thread, or another machine, needs to grow some of the trees."""

    rows: Rows
    """The whole sample's. Each tree draws its own from them."""
    plan: GrowthPlan = attrs.field(converter=_drop_generator)
    validation: Sample | None
    bootstrap: bool
    n_columns: int
    per_tree: bool
    abandoned: bool = False
    """Set by another thread, to end the growth at the next level."""

    @property
    def sample(self) -> Sample:
        return self.rows.sample

    @property
    def is_pruned(self) -> bool:
        """Whether a tree takes more than growing it."""
        return bool(self.plan.pruners) or self.plan.needs_validation

    def make_groups(self, seeds: Sequence[int], n_workers: int) -> list[Sequence[int]]:
        """The trees that grow side by side. No tree depends on the number of workers."""
        if self.is_pruned or self.per_tree:
            return [[seed] for seed in seeds]
        n_rows = len(self.sample.rows)
        is_shared = self._shares_generator()
        width = len(self.sample.split_columns) if is_shared else self.rows.n_copied_columns
        n_cells = n_rows * max(1, width, self.sample.n_classes)
        size = max(1, min(ROWS_TOGETHER // n_rows, CELLS_TOGETHER // n_cells))
        if is_shared:  # then a tree depends on its group, which only the table may decide
            return [seeds[first : first + size] for first in range(0, len(seeds), size)]
        n_groups = min(len(seeds), n_workers * math.ceil(len(seeds) / size / n_workers))
        bounds = np.arange(n_groups + 1) * len(seeds) // n_groups
        return [seeds[start:stop] for start, stop in pairwise(bounds.tolist())]

    def _shares_generator(self) -> bool:
        """Whether a plugin draws random numbers, as it would for a group's trees at once."""
        rules = self.plan.rules
        plugins = [rules.criterion, rules.numeric_split, rules.categorical_split, rules.gaps]
        plugins += [*rules.constraints, *rules.stopping, *rules.label_ties]
        plugins += [] if self._draws_lots else rules.split_ties
        plugins += [] if self.sample.leaf is None else [self.sample.leaf.leaf]
        plugins += map(rules.choose_shape, self.sample.schema.columns)
        stand_ins = rules.gaps.stand_ins
        has_random_stand_ins = stand_ins is not None and rules.gaps.asks(stand_ins, "rng")
        choose = rules.criterion.choose
        has_random_choice = choose is not None and rules.criterion.asks(choose, "rng")
        return has_random_stand_ins or has_random_choice or any("rng" in p.inputs for p in plugins)

    @property
    def _draws_lots(self) -> bool:
        """Whether ties between columns are left to chance, which each tree can draw for itself."""
        split_ties = self.plan.rules.split_ties
        return bool(split_ties) and split_ties[0].is_uniform

    def grow(self, seeds: Sequence[int]) -> list[Bagged]:
        """The trees of one group."""
        generators = [np.random.default_rng(seed) for seed in seeds]
        draws = [self._draw_rows(rng) for rng in generators]
        rows = self.rows.draw(draws, self.is_pruned)
        rules = attrs.evolve(
            self.plan.rules,
            rng=lambda: generators[0],
            pick_columns=self._make_picker(generators),
            draw_lots=partial(_draw_by_tree, generators) if self._draws_lots else None,
        )
        if self.is_pruned:
            plan = attrs.evolve(self.plan, rules=rules)
            trees = [plan.tree(rows.sample, self.validation, Threads(), rows=rows)[0]]
        else:
            trees = grow_trees(rows, rules, Threads())
        unseen = [self.sample.rows[(times == 0).nonzero()[0]] for times in draws]
        return [
            Bagged(tree, its_rows, self._answer(tree, its_rows))
            for tree, its_rows in zip(trees, unseen, strict=True)
        ]

    def __sizeof__(self) -> int:
        """Dask sends what it knows to be large once to each worker, and not with every task."""
        return self.sample.X.nbytes + self.rows.__sizeof__()

    def _answer(self, tree: Tree, rows: Ints) -> Floats:
        """A few rows at a time, so that no large part of the table is copied."""
        if len(rows) <= _ANSWERED_AT_ONCE:
            return tree.answer(self.sample.X.take(rows, axis=0))
        parts = np.split(rows, range(_ANSWERED_AT_ONCE, len(rows), _ANSWERED_AT_ONCE))
        return np.concatenate([tree.answer(self.sample.X.take(part, axis=0)) for part in parts])

    def _draw_rows(self, rng: np.random.Generator) -> Ints:
        """How many times each of the sample's rows is drawn."""
        n = len(self.sample.rows)
        if not self.bootstrap:
            return np.ones(n, np.int64)
        return np.bincount(rng.integers(n, size=n), minlength=n)

    def _make_picker(self, generators: Generators) -> Callable[[Bools, Ints], Bools]:
        """Draws among the columns that vary: at each node, or at the root for the whole tree.

        A column of many categories often offers no split. It is searched if it is drawn, but does
        not use up a draw, or a node could become a leaf for want of columns.
        """
        rules = self.plan.rules
        shapes = [rules.choose_shape(column) for column in self.sample.schema.columns]
        is_counted = np.array([shape.instead is None for shape in shapes])
        n_chances = self.n_columns + np.count_nonzero(~is_counted[self.sample.split_columns])
        of_tree: list[Bools] = []

        def pick(varies: Bools, roots: Ints) -> Bools:
            if self.abandoned:
                raise CancelledError
            if of_tree:
                return varies & of_tree[0]
            if self.n_columns == len(self.sample.split_columns):
                return varies
            picked = np.zeros(varies.shape, bool)
            chances = _draw_by_tree(generators, roots, int(n_chances))
            _pick(np.ascontiguousarray(varies), is_counted, self.n_columns, chances, picked)
            if self.per_tree:
                of_tree.append(picked.copy())
            return picked

        return pick


def _draw_by_tree(generators: Generators, roots: Ints, *shape: int) -> Floats:
    """Numbers from 0 up to 1 for each node, from its own tree's generator. `roots` ascend."""
    drawn = np.empty((len(roots), *shape))
    bounds = roots.searchsorted(np.arange(len(generators) + 1)).tolist()
    for rng, (start, stop) in zip(generators, pairwise(bounds), strict=True):
        if start < stop:
            rng.random(out=drawn[start:stop])
    return drawn


@kernel()
def _pick(varies: Bools, is_counted: Bools, n_wanted: int, chances: Floats, picked: Bools) -> None:
    """Draw a node's columns without replacement, until enough of them count or none is left."""
    pool = np.empty(varies.shape[1], np.int64)
    for node in range(len(varies)):
        n_left = 0
        for column in range(varies.shape[1]):
            pool[n_left] = column
            n_left += 1 if varies[node, column] else 0
        n_drawn = 0
        n_counted = 0
        while n_left and n_counted < n_wanted:
            place = int(chances[node, n_drawn] * n_left)
            picked[node, pool[place]] = True
            n_drawn += 1
            n_counted += 1 if is_counted[pool[place]] else 0
            n_left -= 1
            pool[place] = pool[n_left]


def grow_groups(
    bagging: Bagging, seeds: Sequence[int], n_jobs: int | None
) -> Generator[list[Bagged], None, None]:
    """Each group's trees, in order. They grow on threads, or on joblib's backend."""
    # Whoever chose a backend has imported joblib. A small fit is spared that import.
    if "joblib" not in sys.modules and min(len(seeds), thread_count(n_jobs)) == 1:
        yield from map(bagging.grow, bagging.make_groups(seeds, 1))
        return
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    groups = bagging.make_groups(seeds, effective_n_jobs(n_jobs))
    tasks: Iterator[Any]
    if getattr(backend, "supports_sharedmem", False):
        tasks = (delayed(copy_context().run)(bagging.grow, group) for group in groups)
    else:
        steps = len(seeds) * bagging.sample.X.size * math.log2(len(bagging.sample.rows) + 1)
        tasks = (delayed(_grow_elsewhere)(bagging, group, steps) for group in groups)
    return_as = "generator" if backend.supports_return_generator else "list"
    results = Parallel(n_jobs, prefer="threads", return_as=return_as)(tasks)
    try:
        for trees in results:  # noqa: UP028 - `yield from` would close it before the lines below
            yield trees
    finally:
        bagging.abandoned = True
        with warnings.catch_warnings(action="ignore"):  # of the tasks that Ctrl-C has cancelled
            del results


def _grow_elsewhere(bagging: Bagging, seeds: Sequence[int], steps: float) -> list[Bagged]:
    """In another process, which must first be told that compiled loops are worth loading."""
    accelerator.expect(steps)
    return restarting(lambda: bagging.grow(seeds))
