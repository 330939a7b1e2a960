"""What a worker does with one partition's rows. A partition may have none at some nodes."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import attrs
import numpy as np

from treehood import Array, Criterion
from treehood.arrays import Floats, Ints, offsets
from treehood.forms import SplitForms
from treehood.trees.criterion_sums import tally_answers, tally_for
from treehood.trees.level import Level
from treehood.trees.tally import Tally
from treehood_compiled.binned.coded_rows import CodedRows
from treehood_compiled.exact_sums import sum_exactly

_EXAMPLES = 64


@attrs.define(eq=False)
class Grid:
    """Rounds a partition's values just as `Rows.sum_exactly` would round the whole table's.

    That takes each node's size and its largest value. Until those are known, it only measures.
    """

    sizes: Ints
    largest: Floats | None = None
    """`[node, statistic]`, over all the partitions."""

    def sum_exactly(self, values: Floats, node: Ints) -> Floats:
        """The sums `[node, statistic]`; or, while it only measures, the largest values."""
        n = len(self.sizes)
        if self.largest is None:
            largest = np.zeros((values.shape[1], n))
            for found, column in zip(largest, values.T, strict=True):
                np.maximum.at(found, node, np.abs(column))
            return largest.T
        # One more row at each node brings in the other partitions' largest value.
        padded = np.concatenate([values, self.largest])
        sums = sum_exactly(padded, np.append(node, np.arange(n)), self.sizes)
        values[:] = padded[:-n]
        return sums - padded[-n:]


@attrs.frozen(eq=False)
class Tallied:
    """A partition's rows, with what each adds to the sums."""

    rows: CodedRows
    tally: Tally | None
    """None if it has no rows left. Then it answers None, which the joins pass over."""

    def __sizeof__(self) -> int:
        """Dask brings tasks to what it knows to be large."""
        return self.rows.codes.nbytes


def _on_grids(rows: CodedRows, of_weights: Grid | None, of_values: Grid | None = None) -> Any:
    """A view of the rows whose weights are rounded on one grid, and other values on another."""
    view: Any = copy(rows)
    if of_weights is not None:
        view.weights = view.items.weight.copy()
        of_weights.sum_exactly(view.weights[:, None], view.node)
    if of_values is not None:
        view.sum_exactly = partial(of_values.sum_exactly, node=view.node)
    return view


def keep(rows: CodedRows, nodes: Ints) -> Any:
    return rows.keep(nodes)


def partition(rows: CodedRows, splits: SplitForms) -> Any:
    return rows.partition(splits)


def count_classes(rows: CodedRows) -> tuple[Ints, Floats]:
    """Each node's rows, and those of each class."""
    return rows.sizes, rows.count().counts


def find_extremes(rows: CodedRows) -> tuple[Ints, Floats, Floats, Floats]:
    """Each node's rows, its least and greatest target, and its largest weight."""
    view = _on_grids(rows, None)
    n = rows.n_nodes
    least = np.full(n, np.inf)
    most = np.full(n, -np.inf)
    heaviest = np.zeros(n)
    if not rows.sample.n_classes:
        y = rows.sample.y[view.row]
        np.minimum.at(least, view.node, y)
        np.maximum.at(most, view.node, y)
    if rows.sample.weights is not None:
        np.maximum.at(heaviest, view.node, view.items.weight)
    return rows.sizes, least, most, heaviest


def weigh(rows: CodedRows, of_weights: Grid) -> tuple[Floats]:
    """`[node, class]` weights. In regression, all rows are of one class."""
    view = _on_grids(rows, of_weights)
    width = rows.sample.n_classes or 1
    cells = np.bincount(view.node * width + view.items.label, view.weights, rows.n_nodes * width)
    return (cells.astype(np.float64).reshape(-1, width),)


def sum_deviations(
    rows: CodedRows, of_weights: Grid | None, grid: Grid, centre: Floats, power: int
) -> tuple[Floats]:
    """Of the targets from each node's centre, to that power."""
    view = _on_grids(rows, of_weights, grid)
    values = (rows.sample.y[view.row] - centre[view.node]) ** power
    return (view.sum_exactly((values if view.weights is None else values * view.weights)[:, None]),)


def sum_squared_weights(rows: CodedRows, of_weights: Grid, grid: Grid) -> tuple[Floats]:
    view = _on_grids(rows, of_weights, grid)
    return (view.sum_exactly(view.weights[:, None] ** 2),)


def make_tally(
    rows: CodedRows,
    of_weights: Grid | None,
    grid: Grid | None,
    criterion: Criterion | None,
    level: Level,
) -> Tallied:
    view = _on_grids(rows, of_weights, grid)
    if not len(view.row):
        return Tallied(rows, None)
    tally = tally_for(criterion, view, level) if criterion else tally_answers(view, level)
    vars(view).pop("sum_exactly", None)  # so that Dask can move the result
    return Tallied(view, tally)


def find_largest(rows: CodedRows, *arguments: Any) -> tuple[Floats] | None:
    tally = make_tally(rows, *arguments).tally
    return None if tally is None else (tally.totals,)


def find_totals(part: Tallied) -> tuple[Floats, Floats] | None:
    """The tally's totals, and a few rows' values, on which to try the criterion out."""
    tally = part.tally
    return None if tally is None else (tally.totals, tally.values[:_EXAMPLES].copy())


def split_at_mean(part: Tallied, mean: Floats, most: Floats) -> tuple[Array, Floats] | None:
    return None if part.tally is None else part.tally.split_at_mean(mean, most)


def sum_bins(part: Tallied, nodes: Ints, columns: Ints, width: int) -> tuple[Ints, Floats] | None:
    """The bins that hold rows, numbered across all the pairs; and their rows, weights and sums."""
    if part.tally is None:
        return None
    bounds, codes, sums = part.rows.sum_bins(part.tally, nodes, columns, width)
    first = offsets(part.rows.codes.bins.sizes[columns])[:-1]
    return first.repeat(np.diff(bounds)) + codes, np.ascontiguousarray(sums)


def join_bins(parts: Sequence[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    bins = np.sort(np.concatenate([bins for bins, _ in parts]), kind="stable")
    bins = bins[np.diff(bins, prepend=-1) > 0]
    total = np.zeros((len(parts[0][1]), len(bins)))
    for its_bins, sums in parts:
        places = bins.searchsorted(its_bins)
        for position, added in zip(total, sums, strict=True):
            position[places] += added
    return bins, total


def join_by(ways: Sequence[Callable[[Any, Any], Any]], parts: Sequence[Any]) -> list[Any]:
    """Join each item of the partitions' answers in its own way, such as `np.add`."""
    joined = list(parts[0])
    for part in parts[1:]:
        joined = [way(one, other) for way, one, other in zip(ways, joined, part, strict=True)]
    return joined


def choose_longer(one: Array, other: Array) -> Array:
    return max(one, other, key=len)
