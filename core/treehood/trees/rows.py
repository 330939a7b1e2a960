"""The training rows that are still in play, and the node that each one is at.

The growing loop asks three things of them: each node's totals (`count`), the sums of each distinct
value in a column (`sum_values`), and which child each row goes to (`partition`). This version is
plain NumPy. A faster store is a subclass that gives exactly the same answers.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    add_up,
    argsort_small,
    cached,
    list_distinct,
    offsets,
    ranges,
    split_by_size,
    take_cells,
)
from treehood.forms import STOP, SplitForms
from treehood.trees.level import Level
from treehood.trees.routing import Router, find_branches
from treehood.trees.sample import Sample
from treehood.trees.tally import Tally

_COUNTS_A_ROW = 8
"""Up to so many categories for each row, counting them all is faster than sorting the rows."""


class ValueSums(NamedTuple):
    """The distinct values of some pairs of a node and a column, end to end.

    Pair `p` has those from `bounds[p]` up to `bounds[p + 1]`, ascending. Its gaps are one value,
    NaN, which comes last.
    """

    bounds: Ints
    x: Floats
    rows: Floats
    weights: Floats
    sums: Floats
    """`[position, value]`: class counts, or whatever else the `Tally` adds up."""


ChooseCuts = Callable[[Floats, Floats], Floats]
"""Gives a threshold for each pair, from its lowest and its highest value."""


class Rows:
    """Item `i` is the table's row `row[i]`, at node `node[i]`. Nodes count from 0 in each level.

    After `partition`, the items are in no order. `keep` sorts them by node, ready for a search.
    A row that the gap rule has divided is several items, each with a `share` of it.
    """

    scan_thresholds: Any = None
    """A store's own, faster way to do what `try_thresholds` does."""
    make_tally: Any = None
    """Its own `Tally`, given a criterion (None for the answers' sums) and the level."""

    def __init__(
        self, sample: Sample, row: Ints, node: Ints, n_nodes: int, share: Floats | None = None
    ) -> None:
        self.sample = sample
        self.row = row
        self.node = node
        self.n_nodes = n_nodes
        self._share = share

    @cached
    def sizes(self) -> Ints:
        """How many items each node has."""
        return np.bincount(self.node, minlength=self.n_nodes)

    @cached
    def bounds(self) -> Ints:
        """Once sorted, node `n` has the items from `bounds[n]` up to `bounds[n + 1]`."""
        return offsets(self.sizes)

    @cached
    def weights(self) -> Floats | None:
        """Each item's weight, rounded by `sum_exactly`; None if all weigh 1."""
        if self.sample.weights is None:
            return self.shares
        weights = self.sample.weights[self.row] * (1 if self._share is None else self._share)
        self.sum_exactly(weights[:, None])
        return weights

    @cached
    def shares(self) -> Floats | None:
        """Each item's share of its row, rounded likewise; None if no row is divided."""
        if self._share is None:
            return None
        shares = self._share.copy()
        self.sum_exactly(shares[:, None])
        return shares

    @cached
    def n_rows(self) -> Array:
        """How many rows each node has, where a divided row counts by its share."""
        return (
            self.sizes if self.shares is None else np.bincount(self.node, self.shares, self.n_nodes)
        )

    def count(self) -> Level:
        """What each node's rows add up to."""
        sample = self.sample
        node = self.node
        n = self.n_nodes
        y = sample.y[self.row]
        weights = self.weights
        weight = add_up(node, weights, n)
        n_rows = self.sizes if self.shares is None else self.n_rows.round(9)
        if sample.n_classes:
            cells = add_up(node * sample.n_classes + y, weights, n * sample.n_classes)
            counts = cells.reshape(n, sample.n_classes)
            mistakes = weight - counts.max(axis=1)
            return Level(n_rows, weight, counts, np.zeros(n), mistakes, mistakes == 0)

        def total(values: Floats) -> Floats:
            weighted = values if weights is None else values * weights
            return self.sum_exactly(weighted[:, None])[:, 0]

        least = np.full(n, np.inf)
        most = np.full(n, -np.inf)
        np.minimum.at(least, node, y)
        np.maximum.at(most, node, y)
        mean = least + total(y - least[node]) / weight  # exact where the targets are all equal
        mistakes = total((y - mean[node]) ** 2)
        return Level(n_rows, weight, np.empty((n, 0)), mean, mistakes, least >= most)

    def sum_squared_weights(self) -> Floats:
        """For each node, once the items are sorted. It shows how unequal the weights are."""
        if self.weights is None:
            return self.sizes.astype(float)
        return np.add.reduceat(self.weights**2, self.bounds[:-1])

    def keep(self, nodes: Ints) -> "Rows":
        """The rows of those nodes (ascending), sorted by node. The nodes are numbered anew."""
        number = np.full(self.n_nodes, -1)
        number[nodes] = np.arange(len(nodes))
        node = number[self.node]
        stays = (node >= 0).nonzero()[0]
        stays = stays[argsort_small(node[stays])]
        return self.select(stays, node[stays], len(nodes))

    def select(self, items: Ints, node: Ints, n_nodes: int) -> "Rows":
        """Some items, at other nodes."""
        share = None if self._share is None else self._share[items]
        return Rows(self.sample, self.row[items], node, n_nodes, share)

    def list_items(self, nodes: Ints) -> tuple[Ints, Ints]:
        """The items of those nodes, end to end, and for each its node's place in `nodes`."""
        sizes = self.sizes[nodes]
        return ranges(self.bounds[nodes], sizes), np.arange(len(nodes)).repeat(sizes)

    def pad(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Batches of nodes of about one size, with their rows and weights `[node, row]`.

        A smaller node repeats its last row with a weight of 0.
        """
        order = np.lexsort((self.sample.y[self.row], self.node))
        weights = np.ones(len(order)) if self.weights is None else self.weights
        size_class = np.frexp(self.sizes)[1]
        for alike in (np.flatnonzero(size_class == one) for one in list_distinct(size_class)):
            for some in split_by_size(self.sizes[alike] * len(self.sample.schema)):
                nodes = alike[some]
                place = np.arange(self.sizes[nodes].max())
                last = self.sizes[nodes, None] - 1
                items = order[self.bounds[nodes, None] + np.minimum(place, last)]
                yield nodes, self.row[items], weights[items] * (place <= last)

    def find_varying(self) -> Bools:
        """`[node, column]`: whether the node's rows differ in the column."""
        X = self.sample.X[self.row]
        differs = _differ(X, X[self.bounds[self.node]])
        varies: Bools = np.logical_or.reduceat(differs, self.bounds[:-1])
        return varies

    def count_values(self, nodes: Ints, columns: Ints) -> Ints:
        """An upper limit to each pair's number of values, by which the search sizes its batches."""
        sizes = self.sizes[nodes]
        listed = self.sample.schema._n_categories[columns]
        return np.where(listed > 0, np.minimum(sizes, listed + 1), sizes)

    def count_cells(self, nodes: Ints, columns: Ints, width: int) -> Ints:
        """How many numbers `sum_values` holds at once for each pair."""
        return np.maximum(self.count_values(nodes, columns) * width, self.sizes[nodes])

    def place_cuts(self, splits: SplitForms) -> SplitForms:
        """A store that groups values moves each cut to where it divides no group."""
        return splits

    def sum_values(self, tally: Tally, nodes: Ints, columns: Ints, width: int) -> ValueSums:
        """Add up each pair's rows of each distinct value."""
        items, pair = self.list_items(nodes)
        x = take_cells(self.sample.X, self.row[items], columns[pair])
        n_categories = self.sample.schema._n_categories[columns]
        if n_categories.all() and n_categories.sum() <= _COUNTS_A_ROW * len(x):
            value, distinct, bounds = _number_categories(pair, x, n_categories)
        else:
            order = _sort_within(pair, x)
            items = items[order]
            value, distinct, bounds = _number_sorted(x[order], offsets(self.sizes[nodes]))
        rows = add_up(value, None if self.shares is None else self.shares[items])
        weights = rows if self.weights is None else add_up(value, self.weights[items])
        sums = tally.add_up(items, value, len(rows), width)
        return ValueSums(bounds, distinct, rows, weights, sums)

    def sum_sides(
        self, tally: Tally, nodes: Ints, columns: Ints, width: int, choose: ChooseCuts
    ) -> ValueSums:
        """`sum_values`, for pairs that will be cut only where `choose` says.

        A faster store may make one value, the lowest or the highest, of all those on one side.
        """
        found = self.sum_values(tally, nodes, columns, width)
        starts = found.bounds[:-1]
        choose(found.x[starts], np.fmax.reduceat(found.x, starts))
        return found

    def split_at_mean(self, tally: Tally, mean: Floats) -> tuple[Array, Floats]:
        """The tally's own `split_at_mean`, unless the store has a faster way."""
        return tally.split_at_mean(mean)

    def sum_branches(self, tally: Tally, nodes: Ints, splits: SplitForms) -> tuple[Floats, Floats]:
        """The sums `[position, branch]` and the weights `[branch]`, of one split at each node.

        Each split has one more branch, its last, for the rows that it stops.
        """
        items, owner = self.list_items(nodes)
        first = offsets(splits.n_branches + 1)
        branch = self.route(splits, self.row[items], owner)
        branch = np.where(branch == STOP, first[owner + 1] - 1, branch + owner)
        weights = add_up(branch, tally.weights[items], first[-1])
        return tally.add_up(items, branch, int(first[-1])), weights

    def route(self, splits: SplitForms, rows: Ints, owners: Ints) -> Ints:
        """The branch that each of those rows takes, numbered across all the splits; or `STOP`."""
        return find_branches(splits, self.sample.X, rows, owners)

    def partition(self, splits: SplitForms) -> "Rows":
        """Move each row down its node's split. The children are numbered across all the splits."""
        items, child, share = self.follow(splits)
        children = self.select(items, child, int(splits.n_branches.sum()))
        if share is not None:
            children._share = share if children._share is None else share * children._share
        return children

    def follow(self, splits: SplitForms) -> tuple[Ints, Ints, Floats | None]:
        """The items that go on, their children, and their shares (None if no row is divided)."""
        child = self.route(splits, self.row, self.node)
        if splits.gaps is None:
            moves = (child != STOP).nonzero()[0]
            return moves, child[moves], None
        router = Router(splits, offsets(splits.n_branches))
        moves, child, share = router.add_gaps(self.sample.X, self.row, self.node, child)
        return moves, child, share if (share < 1).any() else None

    @property
    def n_copied_columns(self) -> int:
        """How many of the table's columns `draw` copies for each tree."""
        return len(self.sample.schema)

    def draw(self, draws: list[Ints], is_pruned: bool) -> "Rows":
        """A root for each of several trees, which take each of these rows so many times.

        With `is_pruned` there is one tree, whose pruners will read the new rows' sample.
        """
        whole = self.sample
        drawn = [times.nonzero()[0] for times in draws]
        source = whole.rows[np.concatenate(drawn)]
        n_times = np.concatenate([times[at] for times, at in zip(draws, drawn, strict=True)])
        weights = None
        if whole.weights is not None or n_times.max() > 1:
            weights = whole.weights_of(source) * n_times
        X = np.asarray(whole.X).take(source, axis=0)
        y = np.asarray(whole.y).take(source)
        sample = attrs.evolve(whole, X=X, y=y, weights=weights, rows=np.arange(len(source)))
        return self.resample(sample, drawn)

    def resample(self, sample: Sample, drawn: list[Ints]) -> "Rows":
        """Several roots, each with some of these rows, for trees that grow side by side.

        `drawn` lists each root's items (ascending), and `sample` holds their rows, end to end.
        """
        node = np.arange(len(drawn)).repeat([len(items) for items in drawn])
        return Rows(sample, sample.rows, node, len(drawn))

    def sum_exactly(self, values: Floats) -> Floats:
        """Round `values[item, statistic]` in place, and return their sums `[node, statistic]`.

        Each node's values go on a grid so coarse that adding any of them is exact. So no sum, and
        no tree, depends on the order of the rows. That costs no more accuracy than adding in some
        order would, and leaves whole numbers as they are.
        """
        sums = np.empty((self.n_nodes, values.shape[1]))
        for position, column in enumerate(values.T):
            largest = np.zeros(self.n_nodes)
            np.maximum.at(largest, self.node, np.abs(column))
            bits = np.frexp(largest)[1] + np.frexp(self.sizes)[1]
            step = np.ldexp(1.0, np.maximum(bits - 53, -1074))[self.node]
            # However light a row is, it still weighs one step.
            column[:] = np.maximum(np.rint(column / step), np.where(column > 0, 1, -np.inf)) * step
            sums[:, position] = np.bincount(self.node, column, self.n_nodes)
        return sums


def start_rows(sample: Sample) -> Rows:
    """One root that holds all the sample's rows."""
    return Rows(sample, sample.rows, np.zeros(len(sample.rows), np.int64), 1)


def _number_sorted(x: Floats, firsts: Ints) -> tuple[Ints, Floats, Ints]:
    """Number the distinct values of pairs that start at `firsts`, and are each sorted.

    Returns each item's number, each number's value, and the numbers at which the pairs start.
    """
    is_new = np.empty(len(x) + 1, bool)
    is_new[1:-1] = _differ(x[1:], x[:-1])
    is_new[firsts] = True
    starts = is_new.nonzero()[0]
    return is_new[:-1].cumsum() - 1, x[starts[:-1]], starts.searchsorted(firsts)


def _number_categories(pair: Ints, x: Floats, n_categories: Ints) -> tuple[Ints, Floats, Ints]:
    """The same for codes, which need no sorting: each has a slot, and gaps have a pair's last."""
    first_slot = offsets(n_categories + 1)
    slot = first_slot[pair] + np.fmin(x, n_categories[pair]).astype(np.int64)
    is_used = np.zeros(first_slot[-1], bool)
    is_used[slot] = True
    number = offsets(is_used)
    value = number[slot]
    distinct = np.empty(number[-1])
    distinct[value] = x
    return value, distinct, number[first_slot]


def _sort_within(group: Ints, x: Floats) -> Ints:
    """The order by group and then by `x`, with gaps last. It is thrice as fast as `lexsort`."""
    by_value = np.fmin(x, np.inf).argsort()  # NaN would switch off NumPy's fastest sort
    small_groups = group.astype(np.min_scalar_type(group.max(initial=0)))  # for a radix sort
    return by_value[small_groups[by_value].argsort(kind="stable")]


def _differ(a: Floats, b: Floats) -> Bools:
    """Like `!=`, but one gap equals another."""
    different: Bools = (a != b) & ((a == a) | (b == b))
    return different
