"""What each row of a level adds to a table of sums, and the score of such tables."""

from functools import cached_property

import numpy as np

from treehood.arrays import ROUNDING, Array, Floats, Ints, offsets, read_only
from treehood.components.batch import show
from treehood.components.caller import Caller
from treehood.errors import PluginError
from treehood.trees.nodes import Nodes
from treehood.trees.sample import Sample
from treehood.trees.scoring import Scorer
from treehood.trees.sums import exact_sums

_NOISE = 4e-15
"""What rounding can do to a score made of proportions, however small the score itself is."""
_WORTH_NARROWING = 20_000
"""Cells of sums below which the calls for several widths cost more than absent classes do."""
_WIDTHS = np.unique(np.rint(2 * 1.5 ** np.arange(60)).astype(np.int64))


class Tally:
    """Row `i` adds `values[i]` to its branch's sums, from position `slots[i]` on.

    That covers class counts (a weight, at the class's position), a criterion's own statistics (a
    vector, at position 0) and the rows themselves (a weight, at the row's position).
    """

    slots: Array
    values: Floats
    totals: Floats
    """`[node, position]`."""

    def __init__(
        self, scorer: Scorer, sample: Sample, rows: Ints, node: Ints, nodes: Nodes
    ) -> None:
        self.scorer = scorer
        self._sample, self._rows, self._node, self._nodes = sample, rows, node, nodes
        self._used: Ints | None = None
        self._row_inputs: dict[str, Floats] = {}
        self.weights = sample.weights_of(rows)
        if sample.weights is not None:
            exact_sums(self.weights[:, None], node, nodes.rows)
        if scorer.is_summed:
            self._tally_statistics()
        elif scorer.criterion.needs_rows:
            self._tally_rows()
        else:
            self.slots = sample.y.astype(_slot_type(sample.n_classes)).take(rows)
            self.values = self.weights[:, None]
            self.totals = nodes.counts

    @cached_property
    def y(self) -> Array:
        return self._sample.y.take(self._rows)

    @property
    def width(self) -> int:
        return int(self.totals.shape[1])

    def narrow(self, n_columns: int) -> None:
        """Drop each node's absent classes, if the criterion allows it and it saves time."""
        cells = len(self._rows) * n_columns * self.width
        if (
            self.scorer.is_symmetric
            and self._used is None
            and self.width > 2
            and cells > _WORTH_NARROWING
        ):
            node, position = self.totals.nonzero()
            slot, self._used = _ranks_within(node, len(self.totals))
            lookup = np.empty(self.totals.shape, self.slots.dtype)
            lookup[node, position] = slot
            self.slots = lookup[self._node, self.slots]
            counts, self.totals = (
                self.totals,
                np.zeros((len(self.totals), max(2, int(self._used.max())))),
            )
            self.totals[node, slot] = counts[node, position]

    @cached_property
    def by_width(self) -> list[tuple[int, Ints]]:
        """A few widths, each with the nodes whose sums fit in it."""
        if self._used is None:
            return [(self.width, np.arange(len(self.totals)))]
        widths = np.minimum(_WIDTHS[_WIDTHS.searchsorted(self._used)], self.width)
        return [(width, (widths == width).nonzero()[0]) for width in np.unique(widths).tolist()]

    def sums(self, members: Ints, branch: Ints, n_branches: int) -> Floats:
        """`[position, branch]`: the sums of the level's rows `members`, each down its branch."""
        cells = self.slots[members] * np.int64(n_branches) + branch
        size = (self.width - self.values.shape[1] + 1) * n_branches
        parts: list[Array] = [np.bincount(cells, column[members], size) for column in self.values.T]
        return np.concatenate(parts).reshape(self.width, n_branches)

    def score(self, tables: Floats, nodes: Ints, repeats: Ints | int = 1) -> Floats:
        """The score of `tables[position, branch, candidate]`. Each node has `repeats` in a row."""
        if not self.scorer.criterion.is_impurity:
            return self.scorer.splits(tables, self.values, **self._inputs(tables, nodes, repeats))
        impurities, weights = self.impurities(tables, nodes, repeats)
        after = np.einsum("bc,bc->c", impurities, weights)
        after /= self._nodes.weight[nodes].repeat(repeats)
        gain: Floats = np.subtract(self.impurity[nodes].repeat(repeats), after, out=after)
        return gain

    def impurities(
        self, tables: Floats, nodes: Ints, repeats: Ints | int = 1
    ) -> tuple[Floats, Floats]:
        """Under an impurity, its value and the weight, each `[branch, candidate]`."""
        means, weights = self.scorer.means(tables)
        inputs = self._inputs(tables, nodes, repeats)
        return self.scorer.impurities(means, self.values, **inputs), weights

    @cached_property
    def impurity(self) -> Floats:
        """Each node's own."""
        values = self.impurities(self.totals.T[:, None], np.arange(len(self.totals)))[0][0]
        if not np.isfinite(values).all():
            sums = show(self.totals[np.isinf(values).argmax()])
            raise PluginError(f"{self.scorer.criterion.title} is infinite for the node {sums}.")
        return np.array(values)

    @cached_property
    def tolerance(self) -> Floats:
        """How close two scores at each node must be to tie."""
        nodes = self._nodes
        if self._sample.classes is not None:
            is_impurity = self.scorer.criterion.is_impurity
            scale = np.abs(self.impurity) if is_impurity else nodes.mistakes / nodes.weight
            return ROUNDING * scale + _NOISE
        # Scores in regression have the criterion's own units. Splitting at the mean shows them.
        most = np.full(len(nodes.rows), -np.inf)
        np.maximum.at(most, self._node, self.y)
        above = (self.y > nodes.mean[self._node]) | (self.y == most[self._node])
        n_above = np.bincount(self._node, above, len(most))
        able = (n_above < nodes.rows).nonzero()[0]
        sums = self.sums(np.arange(len(above)), above * len(most) + self._node, 2 * len(most))
        scale = np.zeros(len(most))
        scale[able] = np.abs(self.score(sums.reshape(self.width, 2, -1)[:, :, able], able))
        return ROUNDING * np.where(np.isfinite(scale), scale, 0)

    def mean_targets(self, sums: Floats, nodes: Ints) -> Floats | None:
        """For `sums[position, node, branch]` of the rows themselves, each branch's mean target."""
        if not self._row_inputs:
            return None
        y = self._row_inputs["y"][nodes, : len(sums)]
        means: Floats = np.einsum("pnb,np->nb", sums, y) / sums.sum(axis=0)
        return means

    def leaf_values(self) -> Floats:
        """Each node's answer, by the criterion's `leaf_value`."""
        criterion, n_classes = self.scorer.criterion, self._sample.n_classes
        call = criterion.bind(criterion.leaf_value, ("sums",), tuple(self._row_inputs))
        sums = (
            self.totals[:, :-1] if self.scorer.is_summed and criterion.is_impurity else self.totals
        )
        shape = (len(sums), n_classes) if n_classes else (len(sums),)
        values = Caller(criterion, key="leaf_value", call=call)(
            shape, sums=sums, **self._row_inputs
        )
        return values + self._nodes.mean if criterion.centred else values

    def _inputs(self, tables: Floats, nodes: Ints, repeats: Ints | int) -> dict[str, Floats]:
        """The rows' own values, where the criterion names them, again with candidates innermost."""
        return {
            name: values[nodes, : len(tables)].T.repeat(repeats, axis=-1).T
            for name, values in self._row_inputs.items()
            if name in self.scorer.criterion.inputs
        }

    def _side(self) -> Floats:
        return self._sample.X[self._rows[:, None], list(self._sample.side)]

    def _tally_statistics(self) -> None:
        criterion, n = self.scorer.criterion, len(self._rows)
        assert criterion.statistics is not None
        y = self.y - self._nodes.mean[self._node] if criterion.centred else self.y
        side = self._side() if self._sample.side else np.empty((n, 0))
        vectors = np.asarray(criterion.run(criterion.statistics, read_only(y), side=side), float)
        if vectors.ndim != 2 or len(vectors) != n or not vectors.size:
            raise PluginError(
                f"{criterion.title} has statistics of shape {vectors.shape} for {n} rows; expected "
                "[row, statistic]. np.stack([...], axis=-1) makes that."
            )
        self.values = np.empty((n, vectors.shape[1] + criterion.is_impurity))
        for position, statistic in enumerate(vectors.T):
            np.multiply(statistic, self.weights, out=self.values[:, position])
        if criterion.is_impurity:
            self.values[:, -1] = self.weights
        if not np.isfinite(self.values).all():
            row = np.isfinite(self.values).all(axis=1).argmin()
            raise PluginError(
                f"{criterion.title} has the statistics {show(vectors[row])} for row "
                f"{self._rows[row]}; they must be finite. Has a side column a gap?"
            )
        self.slots = np.zeros(n, _slot_type(1))
        self.totals = exact_sums(self.values, self._node, self._nodes.rows)

    def _tally_rows(self) -> None:
        side, n_nodes = self._side(), len(self._nodes.rows)
        keys = np.column_stack([self._node, self.y, side])
        order = np.lexsort(keys.T[::-1])
        is_new = np.concatenate([[True], (keys[order[1:]] != keys[order[:-1]]).any(axis=1)])
        distinct = order[is_new]
        slot, self._used = _ranks_within(self._node[distinct], n_nodes)
        self.slots = np.empty(len(order), np.int32)
        self.slots[order] = slot[is_new.cumsum() - 1]
        self.values = self.weights[:, None]
        self.totals = np.zeros((n_nodes, max(2, int(self._used.max()))))
        np.add.at(self.totals, (self._node, self.slots), self.weights)
        padded = np.minimum(np.arange(self.width), self._used[:, None] - 1)
        source = distinct[offsets(self._used)[:-1, None] + padded]
        self._row_inputs = {"y": self.y[source].astype(np.float64), "side": side[source]}


def _slot_type(n_slots: int) -> type:
    """Every column reads the slots in an order of its own, so they had better fit in the cache."""
    return np.uint8 if n_slots <= 256 else np.int32


def _ranks_within(node: Ints, n_nodes: int) -> tuple[Ints, Ints]:
    """For items in order of their node: each one's place in its node, and how many each has."""
    sizes = np.bincount(node, minlength=n_nodes)
    return np.arange(len(node)) - offsets(sizes)[node], sizes
