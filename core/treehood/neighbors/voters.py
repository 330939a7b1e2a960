"""From the nearest points to the training rows that vote."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treehood.arrays import Array, Floats, Ints, ranges
from treehood.neighbors.duplicates import Members
from treehood.neighbors.find import BUDGET, Found, slices, within_rounding


class LeftOut(NamedTuple):
    """For each query, the training row that may not be its neighbour."""

    rows: Ints
    labels: Array
    weights: Floats


def members_at(
    found: Found, members: Members, most: int | None, least_width: int
) -> Iterator[tuple[slice, Found]]:
    """Replace each point by the members there, up to `most`, for a few queries at a time."""
    width = found.indices.shape[1]
    if not members.one_each:
        starts = members.bounds[found.indices]
        sizes = (members.bounds[found.indices + 1] - starts).clip(0, most)
        sizes[found.distances == np.inf] = 0
        counts = sizes.sum(axis=1)
        width = int(counts.max())
    for part in slices(len(found.indices), BUDGET // max(width, least_width, 1)):
        if members.one_each:
            yield part, found.of(part)
        else:
            distances = found.distances[part].repeat(sizes[part].ravel())
            indices = ranges(starts[part].ravel(), sizes[part].ravel())
            spread = Found.from_runs(counts[part], distances, indices)
            yield part, spread.sort(members.rows[spread.indices])


class Queue:
    """Each query's members, `[query, place]`, nearest first: enough for the largest k wanted.

    `cases` are the queries' numbers. With `all_ties`, distances that are equal within rounding are
    made equal.
    """

    def __init__(
        self, cases: Ints, found: Found, members: Members, all_ties: bool, left_out: LeftOut | None
    ) -> None:
        self.cases = cases
        self.left_out = left_out
        self._all_ties = all_ties
        if left_out is not None:
            own = members.of_row[left_out.rows][:, None]
            alone = (found.indices == own) & (members.counts[found.indices] == 1)
            found.distances[alone] = np.inf
            found.sort(members.rows[found.indices])
        self._measured = found.distances
        self._places = found.indices
        self._members = members
        is_plain = members.one_each and len(members.rows) == len(members.of_row)
        self.rows: Ints = self._places if is_plain else members.rows[self._places]
        if left_out is not None:
            query, place = ((self._places == own) & (self.counts > 1)).nonzero()
            self._withdraw(left_out, query, place)

    @cached_property
    def labels(self) -> Array:
        return self._members.labels.take(self._places)

    @cached_property
    def weights(self) -> Floats:
        return self._members.weights.take(self._places)

    @cached_property
    def counts(self) -> Ints:
        """How many rows each member holds; 0 for a place that is not used."""
        return self._members.counts.take(self._places) * (self._measured < np.inf)

    def _withdraw(self, left_out: LeftOut, query: Ints, place: Ints) -> None:
        """Take each query's own row out of a member that holds other rows too."""
        weight = left_out.weights[query]
        label = left_out.labels[query]
        rest = np.maximum(self.weights[query, place] - weight, 0)
        self.counts[query, place] -= 1
        self.weights[query, place] = rest
        if self.labels.dtype.kind == "f":  # the member's target is the mean of its rows'
            ratio = np.divide(weight, rest, out=np.zeros(len(rest)), where=rest > 0)
            self.labels[query, place] += (self.labels[query, place] - label) * ratio

    @cached_property
    def distances(self) -> Floats:
        return self._of_first_tied(self._measured)

    @cached_property
    def ranks(self) -> Ints:
        return self._of_first_tied(self._rows_so_far - self.counts + 1)

    @cached_property
    def _rows_so_far(self) -> Ints:
        return self.counts.cumsum(axis=1)

    @cached_property
    def _first_tied(self) -> Ints | None:
        """The place of the first member that each one ties with; None if there is no tie."""
        before = self._measured[:, :-1]
        after = self._measured[:, 1:]
        ties = after <= (within_rounding(before) if self._all_ties else before)
        if not ties.any():
            return None
        first = np.zeros(self._measured.shape, np.int64)
        first[:, 1:] = np.where(ties, 0, np.arange(1, self._measured.shape[1]))
        return np.maximum.accumulate(first, axis=1)

    def _of_first_tied(self, values: Array) -> Array:
        first = self._first_tied
        return values if first is None else np.take_along_axis(values, first, 1)

    def n_voters(self, k: int) -> Ints:
        """How many members vote: those that hold the k nearest rows, and perhaps their ties."""
        if not self._all_ties:
            return np.asarray(np.count_nonzero(self.counts[:, :k], axis=1))
        last = np.minimum((self._rows_so_far[:, :k] < k).sum(axis=1), self.counts.shape[1] - 1)
        reach = within_rounding(self._measured[np.arange(len(last)), last])
        sizes: Ints = (self._measured <= reach[:, None]).sum(axis=1)
        return sizes

    def all_rows(self) -> Found:
        """The distances and row numbers, with the earlier row first on a tie."""
        found = Found(self.distances, self.rows)
        if self._first_tied is None:
            return found
        return Found(self.distances.copy(), self.rows.copy()).sort()

    def nearest_rows(self, k: int, present: Ints) -> Found:
        """Exactly k rows each. Where too few are finitely far, the earliest others follow."""
        found = Found(self.distances, self.rows)
        if self._first_tied is not None:
            votes = np.arange(self.rows.shape[1]) < self.n_voters(k)[:, None]
            found = Found(np.where(votes, self.distances, np.inf), self.rows.copy()).sort()
        nearest = Found(np.full((len(self.rows), k), np.inf), np.full((len(self.rows), k), -1))
        for ours, theirs in zip(nearest, found, strict=True):
            ours[:, : theirs.shape[1]] = theirs[:, :k]
        for query in (nearest.distances[:, -1] == np.inf).nonzero()[0]:
            rows = nearest.indices[query]
            size = (nearest.distances[query] < np.inf).sum()
            own = [] if self.left_out is None else [self.left_out.rows[query]]
            rows[size:] = np.setdiff1d(present[: k + 1], [*rows[:size], *own])[: k - size]
        return nearest


class Voters:
    """The head of a queue that votes at one k."""

    def __init__(self, queue: Queue, k: int) -> None:
        self.queue = queue
        self.k = k
        self.sizes = queue.n_voters(k)
        self.width = max(1, int(self.sizes.max()))
        self._short = (self.sizes < self.width).nonzero()[0]
        self._is_padding = np.arange(self.width) >= self.sizes[self._short, None]

    def padded(self, values: Array, fill: float | None = None) -> Array:
        """An array of the queue, cut to the voters. A short line repeats its last, or `fill`."""
        head = values[:, : self.width]
        if len(self._short):
            head = head.copy()
            short = self._short
            last = head[short, np.maximum(self.sizes[short] - 1, 0), None] if fill is None else fill
            head[short] = np.where(self._is_padding, last, head[short])
        return head
