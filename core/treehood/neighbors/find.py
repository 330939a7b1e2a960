"""Finding a query's nearest points by measuring every pair, a block at a time."""

import math
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treehood.arrays import ROUNDING, Floats, Ints
from treehood.neighbors.measure import Measure, by_column
from treehood.threads import stop_if_abandoned

BUDGET = 1 << 19
"""The most distances that one thread holds at once."""

_WORK = 1 << 25
"""Pairs times columns in one table of distances: about a tenth of a second's work."""


class Found(NamedTuple):
    """Some points near each query, as `[query, place]`. A place that is not used is at inf."""

    distances: Floats
    indices: Ints

    @classmethod
    def from_runs(cls, counts: Ints, distances: Floats, indices: Ints) -> "Found":
        """From the queries' lists, laid end to end."""
        shape = (len(counts), max(1, int(counts.max(initial=0))))
        if len(indices) == shape[0] * shape[1]:
            return cls(distances.reshape(shape), indices.reshape(shape))
        used = np.arange(shape[1]) < counts[:, None]
        found = cls(np.full(shape, np.inf), np.zeros(shape, np.int64))
        found.distances[used] = distances
        found.indices[used] = indices
        return found

    def sort(self, tie_order: Ints | None = None) -> "Found":
        """Put each line nearest first, in place. Equally near ones go by `tie_order`, or index."""
        before = self.distances[:, :-1]
        after = self.distances[:, 1:]
        lines = np.asarray(((after <= before) & (after < np.inf)).any(axis=1)).nonzero()[0]
        if not len(lines):
            return self
        starts = lines[:, None] * self.indices.shape[1]
        order = self.distances[lines].argsort(axis=1) + starts
        ordered = self.distances.take(order)
        # Sorting by two keys is several times slower, so only the lines with ties are.
        is_tie = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] < np.inf)
        tied = np.asarray(is_tie.any(axis=1)).nonzero()[0]
        ties = self.indices if tie_order is None else tie_order
        order[tied] = np.lexsort((ties[lines[tied]], self.distances[lines[tied]])) + starts[tied]
        self.indices[lines] = self.indices.take(order)
        self.distances[lines] = ordered
        return self

    def of(self, queries: slice | np.ndarray) -> "Found":
        return Found(self.distances[queries], self.indices[queries])


Findings = Iterator[tuple[Ints, Found]]
"""The numbers of a few queries at a time, with their nearest points in order. Every point that
ties with the last is there, and a few farther ones may follow."""


class EveryPair:
    """The search that suits any distance. The points are kept in blocks that fit the cache."""

    def __init__(self, points: Floats, pairs_per_call: int) -> None:
        self._points = points
        self._n_points = len(points)
        self._pairs_per_call = pairs_per_call
        self.batch_size = max(1, min(BUDGET, _WORK // points.shape[1]) // len(points))

    @cached_property
    def _blocks(self) -> list[Floats]:
        size = math.ceil(self._n_points / math.ceil(self._n_points / self._pairs_per_call))
        return [by_column(self._points[at : at + size]) for at in range(0, self._n_points, size)]

    def nearest(self, measure: Measure, queries: Floats, cases: Ints, k: int) -> Findings:
        """The k nearest points of each of `queries[cases]`."""
        for some in self._deal(cases):
            table = self.distances(measure, queries[some])
            yield some, keep_near(table, _bound_on_kth(table, k))

    def within(self, measure: Measure, queries: Floats, cases: Ints, radius: float) -> Findings:
        """The points no further than the radius, and no others."""
        for some in self._deal(cases):
            table = self.distances(measure, queries[some])
            yield some, keep_near(table, np.full(len(some), radius))

    def _deal(self, cases: Ints) -> Iterator[Ints]:
        """As many queries at a time as have room for a table of all their distances."""
        for part in slices(len(cases), self.batch_size):
            stop_if_abandoned()
            yield cases[part]

    def distances(self, measure: Measure, queries: Floats) -> Floats:
        """`[query, point]`, from one call of the distance for each block and few queries."""
        table = np.empty((len(queries), self._n_points))
        step = max(1, measure.pairs_per_call // len(self._blocks[0]))
        tiles = {at: by_column(queries[at : at + step]) for at in range(0, len(queries), step)}
        start = 0
        for block in self._blocks:
            for at, tile in tiles.items():
                table[at : at + step, start : start + len(block)] = measure.table(tile, block)
            start += len(block)
        return table


def keep_near(table: Floats, reach: Floats) -> Found:
    """The points in each line of `table[query, point]` that are within its reach, in order."""
    near = np.flatnonzero(table <= within_rounding(reach)[:, None])
    query, point = np.divmod(near, table.shape[1])
    counts = np.bincount(query, minlength=len(table))
    return Found.from_runs(counts, table.take(near), point).sort()


def slices(n_items: int, size: int) -> Iterator[slice]:
    """Runs of that many items, or of one if the size is 0."""
    size = max(1, size)
    return (slice(start, start + size) for start in range(0, n_items, size))


def within_rounding(distances: Floats) -> Floats:
    """The largest distances that tie with these. Never inf, since inf is no neighbour."""
    reach: Floats = np.abs(distances)
    reach *= ROUNDING
    reach += distances
    return np.minimum(reach, sys.float_info.max, out=reach)


def _bound_on_kth(table: Floats, k: int) -> Floats:
    """Each line's k-th smallest value, or a little more.

    A long line is first cut down to the least value of each of many groups, which is quicker.
    """
    n_groups = max(128, 8 * k)
    size = table.shape[1] // n_groups
    if size > 1:
        table = table[:, : size * n_groups].reshape(len(table), size, n_groups).min(axis=1)
    last = min(k, table.shape[1]) - 1
    bound: Floats = np.partition(table, last, axis=1)[:, last]
    return bound
