"""The client's `Rows`. It holds only nodes' totals, and asks the partitions for everything else."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import attrs
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from treehood import Array, Criterion, SettingError
from treehood.arrays import Bools, Floats, Ints, offsets
from treehood.forms import SplitForms
from treehood.trees.criterion_sums import tally_answers
from treehood.trees.level import Level
from treehood.trees.rows import Rows, ValueSums
from treehood.trees.sample import Sample
from treehood.trees.tally import Tally
from treehood_compiled.binned.bins import Bins
from treehood_compiled.binned.coded_rows import sum_branches
from treehood_distributed import worker_steps
from treehood_distributed.partitions import Partitions
from treehood_distributed.worker_steps import Grid


@attrs.frozen(eq=False)
class OnWorkers(NDArrayOperatorsMixin):
    """Stands in for an array over the rows. It tells its length, and nothing else."""

    n_rows: int
    refusal: str
    """What to say to whatever reads it."""

    def __len__(self) -> int:
        return self.n_rows

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise SettingError(self.refusal)

    __getitem__ = __array__ = __array_ufunc__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(np.ndarray, name):
            self._refuse()
        raise AttributeError(name)


class PartitionedRows(Rows):
    """Sums are added across partitions exactly, so the tree is the one that memory would give."""

    def __init__(self, sample: Sample, bins: Bins, parts: Partitions, n_nodes: int) -> None:
        on_workers: Any = sample.rows
        super().__init__(sample, on_workers, on_workers, n_nodes)
        self._bins = bins
        self._parts = parts
        self.weights = None if sample.weights is None else on_workers
        self._weight_grid: Grid | None = None
        self.most = np.zeros(n_nodes)
        """Each node's greatest target."""

    def count(self) -> Level:
        n = self.n_nodes
        is_weighted = self.sample.weights is not None
        if self.sample.n_classes and not is_weighted:
            self.sizes, counts = ask(self._parts, [np.add, np.add], worker_steps.count_classes)
        else:
            ways = [np.add, np.minimum, np.maximum, np.maximum]
            self.sizes, least, self.most, heaviest = ask(
                self._parts, ways, worker_steps.find_extremes
            )
            counts = self.sizes[:, None] * 1.0
            if is_weighted:
                self._weight_grid = Grid(self.sizes, heaviest[:, None])
                [counts] = ask(self._parts, [np.add], worker_steps.weigh, self._weight_grid)
        weight = counts.sum(axis=1)
        if self.sample.n_classes:
            mistakes = weight - counts.max(axis=1)
            return Level(self.sizes, weight, counts, np.zeros(n), mistakes, mistakes == 0)
        mean = least + self._sum_deviations(least, 1) / weight
        mistakes = self._sum_deviations(mean, 2)
        return Level(self.sizes, weight, np.empty((n, 0)), mean, mistakes, least >= self.most)

    def keep(self, nodes: Ints) -> Rows:
        kept = PartitionedRows(
            self.sample, self._bins, self._parts.map(worker_steps.keep, nodes), len(nodes)
        )
        kept.sizes = self.sizes[nodes]
        kept.most = self.most[nodes]
        grid = self._weight_grid
        if grid is not None and grid.largest is not None:
            kept._weight_grid = Grid(kept.sizes, grid.largest[nodes])
        return kept

    def partition(self, splits: SplitForms) -> Rows:
        parts = self._parts.map(worker_steps.partition, splits)
        return PartitionedRows(self.sample, self._bins, parts, int(splits.n_branches.sum()))

    def make_tally(self, criterion: Criterion | None, level: Level) -> Tally:
        if criterion is not None and criterion.statistics is None:
            criterion = None  # the workers count classes, and need not know of it
        if criterion is None and self.sample.n_classes:
            parts = self._parts.map(worker_steps.make_tally, self._weight_grid, None, None, level)
            return _PartitionedTally(self, parts, level.counts, np.ones((1, 1)))
        grid = Grid(self.sizes)
        given = self._weight_grid, grid, criterion, level
        [largest] = ask(self._parts, [np.maximum], worker_steps.find_largest, *given)
        given = self._weight_grid, Grid(self.sizes, largest), criterion, level
        parts = self._parts.map(worker_steps.make_tally, *given)
        totals, examples = ask(
            parts, [np.add, worker_steps.choose_longer], worker_steps.find_totals
        )
        return _PartitionedTally(self, parts, totals, examples)

    def count_values(self, nodes: Ints, columns: Ints) -> Ints:
        return np.minimum(self.sizes[nodes], self._bins.sizes[columns])

    def count_cells(self, nodes: Ints, columns: Ints, width: int) -> Ints:
        return self.count_values(nodes, columns) * (width + 2)

    def place_cuts(self, splits: SplitForms) -> SplitForms:
        return self._bins.place_cuts(splits)

    def sum_values(self, tally: Any, nodes: Ints, columns: Ints, width: int) -> ValueSums:
        found, sums = tally.parts.ask(
            worker_steps.join_bins, worker_steps.sum_bins, nodes, columns, width
        )
        first = offsets(self._bins.sizes[columns])
        bounds = found.searchsorted(first)
        shift = (self._bins.first[columns] - first[:-1]).repeat(np.diff(bounds))
        return ValueSums(bounds, self._bins.values[found + shift], sums[0], sums[1], sums[2:])

    def sum_branches(self, tally: Tally, nodes: Ints, splits: SplitForms) -> tuple[Floats, Floats]:
        return sum_branches(self.sum_values(tally, nodes, splits.column, tally.width), splits)

    def find_varying(self) -> Bools:
        tally = tally_answers(self, self.count())
        nodes, columns = np.indices((self.n_nodes, len(self._bins.sizes))).reshape(2, -1)
        n_values = np.diff(self.sum_values(tally, nodes, columns, tally.width).bounds)
        return n_values.reshape(self.n_nodes, -1) > 1

    def sum_squared_weights(self) -> Floats:
        if self.weights is None:
            return self.sizes.astype(float)
        return self._sum_on_grid(worker_steps.sum_squared_weights)

    def _sum_deviations(self, centre: Floats, power: int) -> Floats:
        return self._sum_on_grid(worker_steps.sum_deviations, centre, power)

    def _sum_on_grid(self, step: Callable[..., Any], *arguments: Any) -> Floats:
        """Run a step twice: to find each node's largest value, and then to add exactly."""

        def add(way: np.ufunc, grid: Grid) -> Floats:
            found: Floats = ask(self._parts, [way], step, self._weight_grid, grid, *arguments)[0]
            return found

        return add(np.add, Grid(self.sizes, add(np.maximum, Grid(self.sizes))))[:, 0]


class _PartitionedTally(Tally):
    """Each partition has its own. `values` are only a few examples."""

    rows: PartitionedRows

    def __init__(
        self, rows: PartitionedRows, parts: Partitions, totals: Floats, examples: Floats
    ) -> None:
        self.rows = rows
        self.parts = parts
        self.totals = totals
        self.values = examples
        self.n_used = None
        self.row_inputs = {}

    def split_at_mean(self, mean: Floats, most: Floats | None = None) -> tuple[Array, Floats]:
        n_above, sums = ask(
            self.parts, [np.add, np.add], worker_steps.split_at_mean, mean, self.rows.most
        )
        return n_above, sums

    def drop_absent_classes(self, n_columns: int) -> None:
        """The partitions must agree on each class's position."""


def ask(parts: Partitions, ways: list[Any], step: Callable[..., Any], *arguments: Any) -> Any:
    """Each item of the step's answer, joined across the partitions in its own way."""
    return parts.ask(partial(worker_steps.join_by, ways), step, *arguments)
