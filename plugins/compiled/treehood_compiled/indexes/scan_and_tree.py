"""Two searches that score a leaf of points at a time: all the leaves, or those within reach."""

import numpy as np

from treehood import Array
from treehood.threads import stop_if_abandoned
from treehood_compiled.indexes import kdtree, loops
from treehood_compiled.indexes.loops import SLOTS, Form, Results, Wanted, aligned, pad_width

_STRETCH = 1e8
"""Nanoseconds of work, roughly, between two chances to hear Ctrl-C."""


class Scan:
    """Every point."""

    def __init__(self, points: Array, form: Form) -> None:
        self._leaves = kdtree.in_order(points)
        self._form = form

    @staticmethod
    def cost(n_points: float, width: int, form: Form) -> float:
        """Roughly the nanoseconds that it takes to score so many points for one query."""
        per_cell = 0.25 if form.is_plain else 0.35
        if form.order not in (1, 2, 3, 4, np.inf):
            per_cell = 20  # a call of pow
        return n_points * (0.3 + per_cell * pad_width(width))

    def fill(self, results: Results, queries: Array, wanted: Wanted, slack: Array) -> None:
        leaves = self._leaves
        form = self._form
        lists = loops.empty_shortlists(wanted, len(results.rows), slack)
        padded, has_gaps = _pad(queries)
        step = max(1, int(_STRETCH / Scan.cost(SLOTS * len(queries), queries.shape[1], form)))
        for first in range(0, len(leaves.cells), step):
            stop_if_abandoned()
            last = min(first + step, len(leaves.cells))
            loops.scan(leaves, first, last, padded, has_gaps, form, aligned(2 * SLOTS), lists)
        loops.finish(lists, results)


class KDTree:
    """Only the leaves whose boxes are within reach."""

    def __init__(self, points: Array, form: Form) -> None:
        self._cuts, self._boxes, self._leaves = kdtree.build(points, form)
        self._form = form
        self.n_slots = self._leaves.indices.size
        self._trial = points[:: len(points) // 32 + 1]
        self._visits: dict[int, float] = {}

    def share_visited(self, k: int) -> float:
        """Of the leaves, by a query, as tried on a few of the points themselves."""
        if k not in self._visits:
            n = len(self._trial)
            results = loops.empty_results(n, k + 1)
            visits = self.fill(results, self._trial, Wanted(k + 1, 1.0), np.zeros(n))
            self._visits[k] = visits / n / len(self._leaves.cells)
        return self._visits[k]

    def fill(self, results: Results, queries: Array, wanted: Wanted, slack: Array) -> int:
        """Returns the number of leaves that it visited."""
        boxes = self._boxes
        leaves = self._leaves
        form = self._form
        padded, has_gaps = _pad(queries)
        # Queries that follow one another through the tree find their leaves in the cache.
        order = kdtree.sort_by_leaf(self._cuts, padded)
        # Sized for the worst case, since a query far from every point may visit every leaf.
        step = max(1, int(10 * _STRETCH / Scan.cost(self.n_slots, queries.shape[1], form)))
        lists = loops.empty_shortlists(wanted, len(results.rows), np.zeros(1))
        sums = aligned(2 * SLOTS)
        visits = 0
        for start in range(0, len(queries), step):
            stop_if_abandoned()
            some = order[start : start + step]
            visits += loops.walk(
                boxes, leaves, some, padded, has_gaps, slack, form, sums, lists, results
            )
        return visits


def _pad(queries: Array) -> tuple[Array, Array]:
    """The queries with columns of zeros, as the leaves have; and which of them have gaps."""
    padded = np.zeros((len(queries), pad_width(queries.shape[1])))
    padded[:, : queries.shape[1]] = queries
    if not np.isnan(queries.min()):
        return padded, np.zeros(len(queries), bool)
    return padded, np.isnan(queries.sum(axis=1))
