"""Growing a forest's trees, each on its own bootstrap sample and random columns."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

import attrs
import numpy as np

from treehood import Tree
from treehood.arrays import Bools, Floats, Ints
from treehood.threads import Threads
from treehood.trees.grow import grow_trees
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood_compiled.binned.store import BinnedRows
from treehood_compiled.jit import kernel

ROWS_TOGETHER, CELLS_TOGETHER = 1 << 15, 1 << 20
"""Small trees grow side by side up to this size, which spreads Python's cost for a level."""
BINNED_ROWS_TOGETHER, MOST_BINNED_TOGETHER = 1 << 19, 10
_ANSWERED_AT_ONCE = 1 << 12


@attrs.frozen(eq=False)
class Bagged:
    """A tree, the rows that it never saw, and its answers for them."""

    tree: Tree
    unseen: Ints
    answers: Floats


@attrs.define(eq=False, kw_only=True)
class Bagging:
    """All that a thread, or another machine, needs to grow some of the trees."""

    sample: Sample
    rows: Rows
    """The whole sample's. Each tree takes a copy of its own rows."""
    rules: Rules
    finish: Callable[[Rows, Rules], Tree] | None
    """Makes one tree, if that takes more than growing it."""
    bootstrap: bool
    n_columns: int
    per_tree: bool
    abandoned: bool = False
    """Set by another thread, to end the growth at the next level."""

    def groups(self, seeds: Sequence[int]) -> list[Sequence[int]]:
        """The trees that grow side by side. The table decides, and never the number of threads."""
        n_rows, n_columns = len(self.sample.rows), len(self.sample.schema)
        most = min(ROWS_TOGETHER // n_rows, CELLS_TOGETHER // (n_rows * n_columns))
        if isinstance(self.rows, BinnedRows) and most <= 1:  # it has less to do in each level
            most = min(BINNED_ROWS_TOGETHER // n_rows, MOST_BINNED_TOGETHER)
        size = 1 if self.finish is not None or self.per_tree else max(1, most)
        return [seeds[first : first + size] for first in range(0, len(seeds), size)]

    def grow(self, seeds: Sequence[int]) -> list[Bagged]:
        """The trees of one group."""
        generators = [np.random.default_rng(seed) for seed in seeds]
        draws = [self._draw_rows(rng) for rng in generators]
        stacked = self._stack(draws)
        rng = generators[0]
        rules = attrs.evolve(self.rules, rng=lambda: rng, pick_columns=self._picker(rng))
        if self.finish is None:
            trees = grow_trees(stacked, rules, Threads())
        else:
            trees = [self.finish(stacked, rules)]
        unseen = [self.sample.rows[(times == 0).nonzero()[0]] for times in draws]
        return [
            Bagged(tree, rows, self._answer(tree, rows))
            for tree, rows in zip(trees, unseen, strict=True)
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

    def _stack(self, draws: list[Ints]) -> Rows:
        """One table of each tree's rows in turn, with a root for each tree."""
        if isinstance(self.rows, BinnedRows):
            return self.rows.draw(draws, is_pruned=self.finish is not None)
        whole, drawn = self.sample, [times.nonzero()[0] for times in draws]
        source = whole.rows[np.concatenate(drawn)]
        weights: Floats | None = None
        if self.bootstrap or whole.weights is not None:
            weights = whole.weights_of(source) * np.concatenate([t[t > 0] for t in draws])
        X, y = np.asarray(whole.X)[source], np.asarray(whole.y)[source]
        sample = attrs.evolve(whole, X=X, y=y, weights=weights, rows=np.arange(len(source)))
        return self.rows.resample(sample, drawn)

    def _picker(self, rng: np.random.Generator) -> Callable[[Bools], Bools]:
        """Draws among the columns that vary: at each node, or at the root for the whole tree."""
        of_tree: list[Bools] = []

        def pick(varies: Bools) -> Bools:
            if self.abandoned:
                raise CancelledError
            if of_tree:
                return varies & of_tree[0]
            picked = np.zeros(varies.shape, bool)
            chances = rng.random((len(varies), self.n_columns))
            _pick(np.ascontiguousarray(varies), chances, picked)
            if self.per_tree:
                of_tree.append(picked.copy())
            return picked

        return pick


@kernel()
def _pick(varies: Bools, chances: Floats, picked: Bools) -> None:
    """Draw a column for each of a node's chances, without replacement, while any is left."""
    pool = np.empty(varies.shape[1], np.int64)
    for node in range(len(varies)):
        left = 0
        for column in range(varies.shape[1]):
            pool[left] = column
            left += 1 if varies[node, column] else 0
        for draw in range(min(left, chances.shape[1])):
            place = int(chances[node, draw] * left)
            picked[node, pool[place]] = True
            left -= 1
            pool[place] = pool[left]
