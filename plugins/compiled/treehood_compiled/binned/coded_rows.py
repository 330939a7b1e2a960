"""`Rows` over a table of codes. Where each value has its own bin, it grows the exact tree."""

from typing import Any

import attrs
import numpy as np

from treehood import Array, Criterion
from treehood.arrays import Bools, Floats, Ints, cached, offsets
from treehood.forms import STOP, SplitForms
from treehood.threads import Threads
from treehood.trees.level import Level
from treehood.trees.rows import ChooseCuts, Rows, ValueSums
from treehood.trees.sample import Sample
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.tally import Tally
from treehood_compiled import descent
from treehood_compiled.binned import histograms, moving, sides
from treehood_compiled.binned.codes import Codes
from treehood_compiled.binned.held_counts import HeldCounts
from treehood_compiled.binned.moving import Division, Items
from treehood_compiled.binned.scan_bins import scan_bins
from treehood_compiled.exact_sums import measure_targets, split_at_mean, sum_exactly

_ALL_ONES = np.zeros(0)
_FEW_CLASSES = 8


def store_rows(codes: Codes, sample: Sample, threads: Threads) -> "BinnedRows":
    """One root that holds all the sample's rows."""
    weight = _ALL_ONES if sample.weights is None else sample.weights[sample.rows]
    items = _make_items(sample, weight, len(sample.rows) == len(sample.y) and not len(weight))
    rows = BinnedRows(codes, sample, items, np.array([len(items.row)]), threads)
    if sample.n_classes and sample.weights is None:
        rows.held = HeldCounts.plan_level(codes.bins, sample.n_classes, rows.sizes)
    return rows


def _make_items(sample: Sample, weight: Floats, is_every_row: bool) -> Items:
    """With `is_every_row`, the labels are in order already, and need no copy."""
    row = sample.rows.astype(np.uint32, copy=False)
    if not sample.n_classes:
        return Items(row, np.zeros(len(row), np.uint8), weight)
    labels = sample.y.astype(np.uint8 if sample.n_classes <= 256 else np.int32, copy=False)
    return Items(row, labels if is_every_row else labels[sample.rows], weight)


def sum_branches(values: ValueSums, splits: SplitForms) -> tuple[Floats, Floats]:
    """What `Rows.sum_branches` gives, from the sums of each split's bins."""
    owner = np.arange(len(splits)).repeat(np.diff(values.bounds))
    first = offsets(splits.n_branches + 1)
    branch = _route(splits, values.x, owner)
    branch = np.where(branch == STOP, first[owner + 1] - 1, branch + owner)
    added: Array = np.array(
        [np.bincount(branch, of, first[-1]) for of in (values.weights, *values.sums)]
    )
    return added[1:], added[0]


def _route(splits: SplitForms, tested: Floats, owners: Ints) -> Ints:
    """The branch of each value, given that it is from the column that its split tests."""
    on_first_column = attrs.evolve(splits, column=0 * splits.column)
    return descent.find_branches(on_first_column, tested[:, None], np.arange(len(tested)), owners)


class CodedRows(Rows):
    """What any rows of a table of codes can do, even if the gap rule has divided them."""

    codes: Codes
    _weight: Floats
    """Each item's, before any rounding; empty if all are 1. A bootstrap's draws count here."""
    may_vary: Bools | None = None
    """`[node, column]`: False where the node's rows, or its parent's, were found to be alike."""

    @cached
    def weights(self) -> Floats | None:
        if not len(self._weight):
            return self.shares
        weights = self._weight * (1 if self._share is None else self._share)
        self.sum_exactly(weights[:, None])
        return weights

    def select(self, items: Ints, node: Ints, n_nodes: int) -> Rows:
        share = None if self._share is None else self._share[items]
        rows = CodedRows(self.sample, self.row[items], node, n_nodes, share)
        rows.codes = self.codes
        rows._weight = self._weight[items] if len(self._weight) else _ALL_ONES
        return rows

    def find_varying(self) -> Bools:
        if self.may_vary is None:
            self.may_vary = np.ones((self.n_nodes, self.codes.shape[1]), bool)
        moving.find_varying(self.codes.by_column, self.row, self.bounds, self.may_vary)
        return self.may_vary

    def count_values(self, nodes: Ints, columns: Ints) -> Ints:
        return np.minimum(self.sizes[nodes], self.codes.bins.sizes[columns])

    def count_cells(self, nodes: Ints, columns: Ints, width: int) -> Ints:
        return self.count_values(nodes, columns) * (width + 2)

    def place_cuts(self, splits: SplitForms) -> SplitForms:
        return self.codes.bins.place_cuts(splits)

    def sum_bins(self, tally: Tally, nodes: Ints, columns: Ints, width: int) -> tuple[Any, ...]:
        """The bounds of each pair's filled bins; their codes; and their rows, weights and sums."""
        most = self.count_values(nodes, columns).sum()
        bounds = np.zeros(len(nodes) + 1, np.int64)
        codes = np.empty(most, np.int64)
        added = np.empty((2 + width, most))
        amounts = tuple(_ALL_ONES if one is None else one for one in (self.shares, self.weights))
        room = histograms.Workspace.make(int(self.codes.bins.sizes.max()), 2 + width)
        pairs = np.ascontiguousarray(nodes), np.ascontiguousarray(columns)
        are_whole = self.sample.weights is None and self.shares is None
        has_draws = isinstance(tally, _ClassTally) and are_whole and self.weights is not None
        has_draws = has_draws and len(self.codes) < histograms.MOST_DRAWS
        source = self._source(tally)
        histograms.sum_bins(source[:], amounts, pairs, room[:], (bounds, codes, added), has_draws)  # type: ignore[arg-type]
        return bounds, codes[: bounds[-1]], added[:, : bounds[-1]]

    def sum_values(self, tally: Tally, nodes: Ints, columns: Ints, width: int) -> ValueSums:
        bins = self.codes.bins
        bounds, codes, added = self.sum_bins(tally, nodes, columns, width)
        x = bins.values[bins.first[columns].repeat(np.diff(bounds)) + codes]
        return ValueSums(bounds, x, added[0], added[1], added[2:])

    def sum_branches(self, tally: Tally, nodes: Ints, splits: SplitForms) -> tuple[Floats, Floats]:
        return sum_branches(self.sum_values(tally, nodes, splits.column, tally.width), splits)

    def route(self, splits: SplitForms, rows: Ints, owners: Ints) -> Ints:
        return _route(splits, self.codes[rows, splits.column[owners]], owners)

    def sum_exactly(self, values: Floats) -> Floats:
        return sum_exactly(values, self.node, self.sizes)

    def _source(self, tally: Tally) -> histograms.Source:
        is_unit = isinstance(tally, _ClassTally) and self.weights is None
        values = _ALL_ONES[:, None] if is_unit else tally.values
        table = self.codes.by_column, self.codes.bins.first
        return histograms.Source(*table, self.row, self.bounds, tally.slots, values)


class _WholeRows(CodedRows):
    """Rows that are not divided. Their classes are counted by a loop, if that is exact."""

    items: Items
    _counts: Floats
    """`[node, class]`, by the weights as they were given."""

    def __init__(self, codes: Codes, sample: Sample, sizes: Ints) -> None:
        self.codes = codes
        self.sample = sample
        self.sizes = sizes
        self.n_nodes = len(sizes)
        self._share = None

    @property
    def row(self) -> Array:  # type: ignore[override]
        return self.items.row

    @property
    def _weight(self) -> Floats:  # type: ignore[override]
        return self.items.weight

    @cached
    def weights(self) -> Floats | None:
        if self.sample.weights is None:  # then they are whole numbers, which need no rounding
            return self._weight if len(self._weight) else None
        return super().weights

    def count(self) -> Level:
        if not self.sample.n_classes:
            return measure_targets(self)
        if self.sample.weights is not None:
            return super().count()
        counts = self._counts
        by_class = np.ascontiguousarray(self._counts.T)
        weight = by_class.sum(axis=0)
        mistakes = weight - by_class.max(axis=0)
        return Level(self.sizes, weight, counts, np.zeros(self.n_nodes), mistakes, mistakes == 0)

    def make_tally(self, criterion: Criterion | None, level: Level) -> Tally | None:
        is_own = self.sample.n_classes and (criterion is None or criterion.statistics is None)
        return _ClassTally(self, level) if is_own else None


class BinnedRows(_WholeRows):
    """Rows that are sorted by node, and so ready for a search."""

    held: HeldCounts | None = None

    def __init__(
        self, codes: Codes, sample: Sample, items: Items, sizes: Ints, threads: Threads
    ) -> None:
        super().__init__(codes, sample, sizes)
        self.items = items
        self.threads = threads.for_work(len(items.row))

    @cached
    def node(self) -> Ints:
        return np.arange(self.n_nodes).repeat(self.sizes)

    @cached
    def _counts(self) -> Floats:
        return self.count_children(self._stay())[1]

    def keep(self, nodes: Ints) -> Rows:
        if len(nodes) == self.n_nodes:
            return self
        return self.gather(self._stay(), self.sizes, nodes)

    def sum_squared_weights(self) -> Floats:
        if self.weights is None or self.sample.weights is not None:
            return super().sum_squared_weights()
        sums = np.empty(self.n_nodes)
        moving.sum_squares(self.weights, self.bounds, sums)
        return sums

    def split_at_mean(self, tally: Tally, mean: Floats) -> tuple[Array, Floats]:
        return split_at_mean(self, tally, mean)

    def sum_sides(
        self, tally: Tally, nodes: Ints, columns: Ints, width: int, choose: ChooseCuts
    ) -> ValueSums:
        weights = _ALL_ONES if self.weights is None else self.weights
        pairs = np.ascontiguousarray(nodes), np.ascontiguousarray(columns)
        return sides.sum_sides(self._source(tally), self.codes.bins, weights, pairs, width, choose)

    def scan_thresholds(self, board: Scoreboard, columns: Ints) -> Describe:
        return scan_bins(self._source(board.tally), self.codes.bins, self.held, board, columns)

    def partition(self, splits: SplitForms) -> Rows:
        child = np.empty(len(self.row), np.int32)
        if splits.gaps is not None:
            items, taken, share = self.follow(splits)
            if share is not None:
                return super().partition(splits)
            child[:] = STOP
            child[items] = taken
        elif splits.are_cuts_or_lists:
            self._find_children(splits, child)
        else:
            child[:] = self.route(splits, self.row, self.node)
        return _BinnedChildren(self, splits, child)

    def _find_children(self, splits: SplitForms, child: Array) -> None:
        bins = self.codes.bins
        cells = self.codes.by_column, bins.first, bins.values
        division = self.bounds, offsets(splits.n_branches), child
        listed = splits.bounds, splits.keys, splits.values
        tests = splits.shape, splits.column, splits.high, splits.gap, *listed

        def find(nodes: tuple[int, int]) -> None:
            lookup = np.empty(bins.sizes.max(), np.int64)
            moving.find_children(cells, self.row, division, tests, nodes, lookup)

        self.threads.map(find, self._runs)

    @property
    def n_copied_columns(self) -> int:
        return 0

    def draw(self, draws: list[Ints], is_pruned: bool) -> "BinnedRows":
        """A root for each of several trees, which take each row so many times. Nothing is copied.

        Trees that share a sample leave it to their items to carry the weights of the draws.
        """
        whole = self.sample
        drawn = [(times > 0).nonzero()[0] for times in draws]
        weight = np.concatenate([t[at] for t, at in zip(draws, drawn, strict=True)]) * 1.0
        sample = attrs.evolve(whole, rows=self.row[np.concatenate(drawn)])
        if whole.weights is not None:
            weight *= whole.weights[sample.rows]
        if is_pruned:  # then there is one tree, and its pruners ask the sample
            by_row: Array = np.bincount(sample.rows, weight, len(whole.y))
            sample = attrs.evolve(sample, weights=by_row)
        elif whole.weights is None and weight.max() == 1:
            weight = _ALL_ONES
        items = _make_items(sample, weight, is_every_row=False)
        sizes = np.array([len(at) for at in drawn])
        return BinnedRows(self.codes, sample, items, sizes, Threads())

    def count_children(self, division: Division) -> tuple[Ints, Floats]:
        """How many items each child gets, and `[child, class]` their weight."""
        sizes = np.zeros(division[1][-1], np.int64)
        counts = np.zeros((len(sizes), self.sample.n_classes or 1))
        self._share_out(moving.count_children, division, sizes, counts)
        return sizes, counts

    def gather(self, division: Division, sizes: Ints, kept: Ints) -> "BinnedRows":
        """The items of the `kept` among children of those sizes, sorted by child."""
        bounds = offsets(sizes[kept])
        place = np.full(len(sizes) + 1, -1)
        place[kept + 1] = bounds[:-1]
        moved = Items(*(np.empty(bounds[-1] * bool(len(a)), a.dtype) for a in self.items))
        self._share_out(moving.move, division, place, moved[:])
        return BinnedRows(self.codes, self.sample, moved, sizes[kept], self.threads)

    def __sizeof__(self) -> int:
        return self.codes.nbytes

    def _stay(self) -> Division:
        """The division in which each node is its own only child."""
        child = np.arange(self.n_nodes, dtype=np.int32).repeat(self.sizes)
        return self.bounds, np.arange(self.n_nodes + 1), child

    def _share_out(self, loop: Any, division: Division, *results: Any) -> None:
        self.threads.map(lambda nodes: loop(self.items[:], division, nodes, *results), self._runs)

    @cached
    def _runs(self) -> list[tuple[int, int]]:
        """A run of nodes for each thread, with about equally many items."""
        ends = np.arange(1, self.threads.count) * len(self.row) // self.threads.count
        middles = (self.bounds[:-1] + self.bounds[1:]) // 2
        starts = [0, *middles.searchsorted(ends).tolist()]
        return list(zip(starts, [*starts[1:], self.n_nodes], strict=True))


class _BinnedChildren(_WholeRows):
    """Rows just after a split. They are sorted only for the nodes that go on growing."""

    def __init__(self, above: BinnedRows, splits: SplitForms, child: Array) -> None:
        self._above = above
        self._child = child
        self._n_branches = splits.n_branches
        self._division = above.bounds, offsets(splits.n_branches), child
        sizes, self._counts = above.count_children(self._division)
        super().__init__(above.codes, above.sample, sizes)

    @cached
    def _moves(self) -> Bools | slice:
        return slice(None) if self.sizes.sum() == len(self._child) else self._child >= 0

    @cached
    def items(self) -> Items:
        return Items(*(part[self._moves] if len(part) else part for part in self._above.items))

    @cached
    def node(self) -> Ints:
        return self._child[self._moves].astype(np.int64)

    def keep(self, nodes: Ints) -> Rows:
        above = self._above
        rows = above.gather(self._division, self.sizes, nodes)
        parent = np.arange(above.n_nodes).repeat(self._n_branches)[nodes]
        if above.may_vary is not None:
            rows.may_vary = above.may_vary.take(parent, axis=0)
        if above.held is not None:
            are_all = rows.sizes[:-1] + rows.sizes[1:] == above.sizes[parent[1:]]
            has_twin = np.append(are_all & (parent[:-1] == parent[1:]), False)
            rows.held = HeldCounts.plan_level(
                self.codes.bins, self.sample.n_classes, rows.sizes, above.held, parent, has_twin
            )
        return rows


class _ClassTally(Tally):
    """Class counts, from the labels and weights that the items carry."""

    def __init__(self, rows: _WholeRows, level: Level) -> None:
        self.rows = rows
        self.slots = rows.items.label
        self.totals = level.counts
        self.n_used = None
        self.row_inputs = {}
        self._weights = rows.weights

    @cached
    def weights(self) -> Floats:
        return np.ones(len(self.slots)) if self._weights is None else self._weights

    @property
    def values(self) -> Floats:  # type: ignore[override]
        return self.weights[:, None]

    def drop_absent_classes(self, n_columns: int) -> None:
        """Large nodes have most classes, and can inherit counts only if those keep their places."""
        if self.width > _FEW_CLASSES or getattr(self.rows, "held", None) is None:
            super().drop_absent_classes(n_columns)
