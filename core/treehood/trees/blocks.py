"""The distinct values of many nodes and columns, dealt into batches that a split shape takes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import cast

import numpy as np

from treehood.arrays import CELLS_AT_ONCE, Floats, Ints, argsort_small, cached
from treehood.components.shape import SplitShape, Values
from treehood.trees.rows import ValueSums
from treehood.trees.scoreboard import Scoreboard

_CELLS_WORTH_A_CALL = 4096
"""Working through so much padding takes about as long as another call of a shape."""


class PairValues:
    """Some pairs of a node and a column, and the sums of their values, end to end.

    The arrays over values have one more at the end, with no rows, which padding points at.
    """

    def __init__(self, board: Scoreboard, nodes: Ints, columns: Ints, found: ValueSums) -> None:
        self.board = board
        self.nodes = nodes
        self.columns = columns
        self._found = found
        self.bounds = self._found.bounds
        self.x = self._found.x
        self.sums = board.stack(self._found, nodes, columns, padding=1)
        """`[position, value]`, stacked."""

    @cached
    def weights(self) -> Floats:
        if self.board.rows.weights is None:
            return cast(Floats, self.sums[0])
        return np.append(self._found.weights, 0)

    @cached
    def answers(self) -> Floats:
        """`[position, value]`: class counts or, in regression, sums of targets."""
        if self.board.sums_answers:
            return self.board.unstack(self.sums)
        sums = self.board.sum_answers(self.nodes, self.columns)
        return np.hstack([sums, np.zeros((len(sums), 1))])

    @cached
    def sums_before(self) -> Floats:
        """`[position, value]`: the sums of the values before each one in its pair."""
        last = self.bounds[1:] - 1
        own = self.sums[:, last]
        running = np.empty_like(self.sums)
        running[:, 0] = 0
        # Taking the total off each pair's last value brings the running sum back to exactly 0.
        self.sums[:, last] = own - self.board.totals[: len(own), self.nodes]
        np.cumsum(self.sums[:, :-1], axis=1, out=running[:, 1:])
        self.sums[:, last] = own
        return running

    def make_blocks(self, shape: SplitShape, is_batched: bool) -> Iterator["Block"]:
        """Every pair that has two or more values, counting its gaps as one."""
        sizes = np.diff(self.bounds)
        hides_gaps = np.zeros(len(sizes), bool)
        if shape.columns == "number" and not shape.gaps:
            hides_gaps = np.isnan(self.x[self.bounds[1:] - 1])
        n_shown = sizes - hides_gaps
        is_padded = (shape.padding or shape.ends_only) and is_batched
        lengths = _choose_lengths(n_shown) if is_padded else n_shown

        # Pairs of one kind show equally many values, and all hide gaps or none does.
        kinds = 2 * lengths + hides_gaps
        pairs = (sizes > 1).nonzero()[0]
        pairs = pairs[argsort_small(kinds[pairs])]
        starts = np.flatnonzero(np.diff(kinds[pairs], prepend=0, append=0)).tolist()
        for start, stop in pairwise(starts):
            length, has_gaps = divmod(int(kinds[pairs[start]]), 2)
            cells = length * max(1 if is_padded else length, len(self.sums))
            step = max(1, 2 * CELLS_AT_ONCE // cells) if is_batched else 1
            for first in range(start, stop, step):
                some = pairs[first : min(first + step, stop)]
                yield Block(
                    self, some, length, bool(has_gaps), n_shown[some] if is_padded else None
                )


def _choose_lengths(sizes: Ints) -> Ints:
    """What to pad each pair's values to: the next power of two or, to save a call, a later one."""
    powers = np.frexp(sizes - 1)[1]
    counts = np.bincount(powers).tolist()
    padded = np.arange(len(counts))
    for power in reversed(range(1, len(counts) - 1)):
        if counts[power] << padded[power + 1] <= _CELLS_WORTH_A_CALL:
            padded[power] = padded[power + 1]
    lengths: Ints = 1 << padded[powers]
    return lengths


class Block:
    """Pairs that show a shape equally many values, and so make one batch.

    With `has_gaps`, each pair also has gaps that the shape does not see. They are tried in each
    branch. `n_real` counts each pair's own values, where the others are padding.
    """

    def __init__(
        self, source: PairValues, pairs: Ints, length: int, has_gaps: bool, n_real: Ints | None
    ) -> None:
        self.source = source
        self.board = source.board
        self.pairs = pairs
        self.length = length
        self.has_gaps = has_gaps
        self.n_real = n_real
        self.nodes = source.nodes[pairs]
        self.columns = source.columns[pairs]
        self.starts = source.bounds[pairs]

    def __len__(self) -> int:
        return len(self.pairs)

    def take(self, which: Ints | slice) -> "Block":
        """The block of some of these pairs."""
        n_real = None if self.n_real is None else self.n_real[which]
        return Block(self.source, self.pairs[which], self.length, self.has_gaps, n_real)

    @property
    def is_category(self) -> bool:
        return bool(self.board.rows.sample.schema.is_category[self.columns[0]])

    @cached
    def places(self) -> Ints:
        """`[pair, value]`: where each value is in the source.

        Where the pairs outnumber the values, they are innermost in memory. A shape's sums over the
        values are then additions of long vectors.
        """
        steps = np.arange(self.length)
        if len(self) > self.length:
            places: Ints = (self.starts + steps[:, None]).T
        else:
            places = self.starts[:, None] + steps
        if self.n_real is not None:
            np.copyto(places, len(self.source.x), where=steps >= self.n_real[:, None])
        return places

    @cached
    def gap_places(self) -> Ints:
        """`[pair]`: where the hidden gaps are in the source."""
        return self.source.bounds[self.pairs + 1] - 1

    @cached
    def x(self) -> Floats:
        """`[pair, value]`. Padding repeats the last value."""
        if self.n_real is None:
            return _gather(self.source.x, self.places)
        last = self.starts + self.n_real - 1
        return _gather(self.source.x, np.minimum(self.places, last[:, None]))

    @cached
    def sums(self) -> Floats:
        """`[position, pair, value]`, stacked."""
        return _gather(self.source.sums, self.places)

    @cached
    def gap_sums(self) -> Floats:
        """`[position, pair]`: those of the hidden gaps."""
        return self.source.sums.take(self.gap_places, axis=1)

    @cached
    def rows(self) -> Floats:
        return _gather(self.source.sums[0], self.places)

    @cached
    def weights(self) -> Floats:
        return _gather(self.source.weights, self.places)

    def show(self) -> Values:
        """The block as a shape sees it. A field costs nothing until it is read."""
        board = self.board
        level = board.scorer.level
        fields = {
            "x": lambda: self.x,
            "rows": lambda: self.rows,
            "weights": lambda: self.weights,
            "effective_rows": self._count_effective_rows,
            "sums": lambda: board.tally.show_sums(board.unstack(self.sums), self.nodes),
        }
        context = f"in {board.rows.sample.task}"
        if board.rows.sample.several is not None:
            context = "with several targets"
            fields["offsets"] = self._find_offsets
        elif board.rows.sample.n_classes:
            fields["counts"] = lambda: self._sum_answers().transpose(1, 2, 0)
        else:
            fields["means"] = self._find_means
            fields["variance"] = lambda: level.mistakes[self.nodes] / level.weight[self.nodes]
        fields["min_rows"] = lambda: np.full(len(self), board.least_in_every)
        return Values(context, column=self.columns, has_gaps=self.has_gaps, **fields)

    def _count_effective_rows(self) -> Floats:
        if self.board.rows.sample.weighting == "repeats" or self.board.rows.weights is None:
            return self.weights
        return np.minimum(self.rows, self.weights * self.board.rows_per_weight[self.nodes, None])

    def _sum_answers(self) -> Floats:
        return _gather(self.source.answers, self.places)

    def _find_offsets(self) -> Floats:
        variance = self.board.spreads[self.nodes] / self.board.scorer.level.weight[self.nodes]
        scale = self.weights * np.sqrt(variance)[:, None]
        offsets: Floats = self._sum_answers() / np.where(scale > 0, scale, np.inf)
        return offsets.transpose(1, 2, 0)

    def _find_means(self) -> Floats:
        means: Floats = self._sum_answers()[0]
        np.divide(means, self.weights, out=means, where=self.weights > 0)
        return means


def _gather(by_value: Floats, places: Ints) -> Floats:
    """`by_value[..., places]`, laid out in memory as `places` is."""
    if places.flags.c_contiguous:
        return by_value.take(places, axis=-1)
    return by_value.take(places.T, axis=-1).swapaxes(-1, -2)
