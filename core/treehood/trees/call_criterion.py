"""Calling a criterion on tables of sums, which are kept `[position, branch, candidate]`.

With the candidates innermost in memory, a plugin's sums over classes and branches run along whole
vectors. The plugin gets a transposed view, and so sees `[candidate, branch, position]`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from treehood.arrays import ROUNDING, Floats, Ints, cached, list_distinct, offsets, split_by_size
from treehood.components import probes
from treehood.components.caller import Caller
from treehood.components.criterion import Criterion
from treehood.errors import PluginError
from treehood.forms import SplitForms
from treehood.text import one_line
from treehood.trees.added_criterion import add_over_targets
from treehood.trees.criterion_sums import tally_for
from treehood.trees.level import Level
from treehood.trees.rows import Rows

_NOISE = 4e-15
"""What rounding can do to a score made of proportions, however small the score itself is."""


class Scorer:
    """One criterion, at the nodes of one level."""

    def __init__(
        self, criterion: Criterion, rng: Callable[[], np.random.Generator], rows: Rows, level: Level
    ) -> None:
        self.criterion = criterion
        self.rows = rows
        self.level = level
        self._rng = rng
        self.tally = tally_for(criterion, rows, level)
        self.is_random = "rng" in criterion.inputs
        self.has_statistics = criterion.statistics is not None
        self._callers: dict[tuple[int, int], Caller] = {}

    def with_criterion(self, criterion: Criterion) -> "Scorer":
        """A scorer of the same nodes."""
        criterion = add_over_targets(criterion, self.rows.sample.targets)
        return Scorer(criterion, self._rng, self.rows, self.level)

    def score(self, tables: Floats, nodes: Ints, columns: Ints, repeats: Ints | int = 1) -> Floats:
        """Each candidate's score. Each node and column has `repeats` candidates in a row."""
        width, n_branches, n = tables.shape
        if not self.criterion.is_impurity:
            inputs = self._gather_inputs(width, nodes, repeats)
            if "column" in self.criterion.inputs:
                inputs["column"] = columns.repeat(repeats)
            return self._find_caller(width, min(n_branches, 3))((n,), counts=tables.T, **inputs)
        means, weights = self._divide(tables)
        after = (self.measure(means, nodes, repeats) * weights).sum(axis=0)
        after *= (1 / self.level.weight[nodes]).repeat(repeats)
        gain: Floats = np.subtract(self.impurity[nodes].repeat(repeats), after, out=after)
        return gain

    def score_splits(self, nodes: Ints, splits: SplitForms) -> Floats:
        """The score of one given split at each of `nodes`. Rows that it stops count as a branch."""
        scores = np.empty(len(nodes))
        for some, tables, _ in self.tabulate(nodes, splits):
            scores[some] = self.score(tables, nodes[some], splits.sole_column[some])
        return scores

    def tabulate(self, nodes: Ints, splits: SplitForms) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Given splits, in batches with the same number of branches: which splits they are, their
        sums `[position, branch, split]` and their weights `[branch, split]`.
        """
        for some in split_by_size(self.rows.count_cells(nodes, splits.column, self.tally.width)):
            part = splits.take(some)
            sums, weights = self.rows.sum_branches(self.tally, nodes[some], part)
            first = offsets(part.n_branches + 1)
            sizes = part.n_branches + (weights[first[1:] - 1] > 0)
            for size in list_distinct(sizes):
                alike = (sizes == size).nonzero()[0]
                at = first[alike] + np.arange(size)[:, None]
                yield some[alike], sums.take(at, axis=1), weights[at]

    def measure(self, means: Floats, nodes: Ints, repeats: Ints | int = 1) -> Floats:
        """An impurity's value `[branch, candidate]`, for tables divided by their weights."""
        width, n_branches, n = means.shape
        inputs = self._gather_inputs(width, nodes, repeats, n_branches)
        caller = self._find_caller(width + self.has_statistics, 1)
        impurities = caller((n_branches * n,), counts=means.reshape(width, -1).T, **inputs)
        return impurities.reshape(n_branches, n)

    def measure_tables(self, tables: Floats, nodes: Ints) -> Floats:
        """The same, for tables of sums."""
        return self.measure(self._divide(tables)[0], nodes)

    @cached
    def impurity(self) -> Floats:
        """Each node's own."""
        totals = self.tally.totals
        values = self.measure_tables(totals.T[:, None], np.arange(len(totals)))[0]
        if np.count_nonzero(np.isinf(values)):
            sums = one_line(totals[np.isinf(values).argmax()])
            raise PluginError(f"{self.criterion.title} is infinite for the node {sums}.")
        return np.array(values)

    @cached
    def tolerance(self) -> Floats:
        """How close two scores at each node must be to tie."""
        level = self.level
        if self.rows.sample.n_classes:
            is_impurity = self.criterion.is_impurity
            scale = np.abs(self.impurity) if is_impurity else level.mistakes / level.weight
            return ROUNDING * scale + _NOISE
        # Scores in regression have the criterion's own units. Splitting at the mean shows them.
        n_above, sums = self.rows.split_at_mean(self.tally, level.mean)
        scale = np.zeros(len(level))
        for width, nodes in self.tally.by_width:
            nodes = nodes[n_above[nodes] < self.rows.sizes[nodes]]
            if len(nodes):
                column = np.full(len(nodes), self.rows.sample.split_columns[0])
                scale[nodes] = np.abs(self.score(sums[:width, :, nodes], nodes, column))
        return ROUNDING * np.where(np.isfinite(scale), scale, 0)

    def _divide(self, tables: Floats) -> tuple[Floats, Floats]:
        """Proportions, or means where the last statistic is the weight; and the weights."""
        if self.has_statistics:
            return tables[:-1] / tables[-1], tables[-1]
        weights = np.add.reduce(tables)
        return tables / weights, weights

    def _gather_inputs(
        self, width: int, nodes: Ints, repeats: Ints | int, copies: int = 1
    ) -> dict[str, Any]:
        """What else the criterion names, for each candidate, with the candidates innermost."""
        inputs: dict[str, Any] = {
            name: np.tile(values[nodes, :width].T.repeat(repeats, axis=-1), copies).T
            for name, values in self.tally.row_inputs.items()
            if name in self.criterion.inputs
        }
        if "node" in self.criterion.inputs:
            inputs["node"] = self.level.show()[np.tile(nodes.repeat(repeats), copies)]
        return inputs

    def _find_caller(self, width: int, n_branches: int) -> Caller:
        """The criterion is probed once for each size of table."""
        key = (width, n_branches)
        if key not in self._callers:
            rng = self._rng() if self.is_random else None
            columns = self.rows.sample.schema.columns
            probe = partial(self._make_up, key)
            self._callers[key] = Caller(self.criterion, probe, key, rng=rng, columns=columns)
        return self._callers[key]

    def _make_up(self, size: tuple[int, int], n: int, rng: np.random.Generator) -> Any:
        """Made-up splits. A store may lack the rows' own values, so read only those in use."""
        columns = self.rows.sample.split_columns
        real = {"column": (columns, len(columns)), "node": (self.level.show(), len(self.level))}
        if "side" in self.criterion.inputs:
            real["side"] = self.tally.side, len(self.rows.row)
        if "X" in self.criterion.inputs:
            real["X"] = self.rows.sample.X.take(self.rows.row, axis=0), len(self.rows.row)
        several = self.rows.sample.several
        if several is not None and "y" in self.criterion.inputs:
            real["y"] = several.values.astype(np.float64), len(several.values)
        statistics = self.tally.values if self.has_statistics else None
        return probes.make_up_splits(self.criterion, size, statistics, real, n, rng)
