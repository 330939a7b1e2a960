"""Euclidean search by a float32 matrix product, which only rules points out.

Half a squared distance is |q|^2 / 2 + (|x|^2 / 2 - q.x), and the bracket is a product of matrices.
Both squares are taken a little too small, by more than float32 can be wrong, so that the result
is never above the truth. The few points that it leaves within reach are scored in float64.

A gap counts as 0, and more columns in the product take the other row's square there out again,
and put its cost in. A category is one-hot in the points, and a query has the cost of each value.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from treehood import Array
from treehood.threads import stop_if_abandoned
from treehood_compiled.indexes import loops
from treehood_compiled.indexes.loops import STRIDE, Form, Results, Shortlists, Wanted, aligned

_QUERIES, _POINTS = 256, 8 * STRIDE
"""The size of one product, which fits the cache."""
_LARGEST_COST = 1e30
"""A larger cost is taken for this one, which fits a float32."""


class Product:
    def __init__(self, points: Array, form: Form) -> None:
        self._values = list_values(points, form)
        self._numbers = (~form.is_category).nonzero()[0] if self._values else slice(None)
        self._points = points
        self._form = form
        # Small numbers are rounded less, so the points are centred.
        sample = np.sort(points[:: len(points) // 256 + 1, self._numbers], axis=0)
        middle = (~np.isnan(sample)).sum(axis=0) // 2
        self._centre = np.nan_to_num(sample[middle, np.arange(len(middle))])
        # Rows with gaps come last, so that few blocks need the columns for them.
        self._order = np.arange(len(points))
        self._has_gaps = np.isnan(np.einsum("ij->", points))
        if self._has_gaps:
            self._order = np.isnan(points.sum(axis=1)).argsort(kind="stable")
        self._blocks: dict[bool, list[Array]] = {}

    @staticmethod
    def cost(n_points: int, n_terms: int) -> float:
        """Roughly the nanoseconds that one query takes."""
        return n_points * (0.4 + 0.025 * n_terms)

    def fill(self, results: Results, queries: Array, wanted: Wanted, slack: Array) -> None:
        lists = loops.empty_shortlists(wanted, len(results.rows), slack)
        has_gaps = np.isnan(queries.sum(axis=1))
        with _one_blas_thread():
            for with_gaps in (False, True):
                alike = (has_gaps == with_gaps).nonzero()[0]
                if len(alike):
                    self._fill_alike(queries, alike, with_gaps, lists)
        loops.finish(lists, results)

    def _fill_alike(self, queries: Array, alike: Array, with_gaps: bool, lists: Shortlists) -> None:
        """A block meets every tile of queries in turn, so that its points stay in the cache."""
        parts = (alike[start : start + _QUERIES] for start in range(0, len(alike), _QUERIES))
        tiles = [(which, *self._tile(queries[which], with_gaps)) for which in parts]
        if with_gaps not in self._blocks:
            starts = range(0, len(self._points), _POINTS)
            self._blocks[with_gaps] = [self._block(start, with_gaps) for start in starts]
        room = aligned(_QUERIES * _POINTS, np.float32)
        scratch = np.zeros(1), np.zeros((1, 1), np.int64)
        for number, block in enumerate(self._blocks[with_gaps]):
            stop_if_abandoned()
            rows = self._order[number * _POINTS : (number + 1) * _POINTS]
            for which, tile, offsets in tiles:
                bounds = room[: len(tile) * len(block)].reshape(len(tile), -1)
                np.matmul(tile[:, : block.shape[1]], block.T, out=bounds)
                stretches = bounds.reshape(len(tile), -1, STRIDE)
                loops.sift(
                    stretches,
                    offsets,
                    queries,
                    which,
                    self._points,
                    rows,
                    self._form,
                    lists,
                    scratch,
                )

    def _tile(self, queries: Array, with_gaps: bool) -> tuple[Array, Array]:
        """`[query, term]`: the factors of a few queries; and what to add to their products."""
        q, is_gap, half_square = self._centre_rows(queries, with_gaps)
        under_half = 0.5 - 2 * self._find_error(with_gaps)
        gap_costs = self._form.gap_costs.clip(max=_LARGEST_COST) * under_half
        offsets = half_square - 1e-30 * queries.shape[1]  # the room for squares that underflow
        parts = []
        if with_gaps:
            parts.append(-is_gap.astype(np.float32))
            offsets += is_gap @ gap_costs[self._numbers]
        parts += [-q, np.ones((len(q), 1), np.float32)]
        for column, values in self._values.items():
            cells = queries[:, column, None]
            costs = (cells != values) * self._form.mismatch[column] * under_half
            parts.append(np.where(np.isnan(cells - values), gap_costs[column], costs))
        if self._has_gaps:
            parts.append(~is_gap * gap_costs[self._numbers] - q**2 / 2)
        return np.concatenate(parts, axis=1, dtype=np.float32), offsets

    def _block(self, start: int, for_gaps: bool) -> Array:
        """`[point, term]`: the factors that go with those of a tile of queries."""
        part = slice(start, start + _POINTS)
        rows = self._points[self._order[part] if self._has_gaps else part]
        x, is_gap, half_square = self._centre_rows(rows, for_gaps)
        parts = [x**2 / 2] if for_gaps else []
        parts += [x, half_square[:, None]]
        for column, values in self._values.items():
            parts.append(values.searchsorted(rows[:, column, None]) == np.arange(len(values)))
        if is_gap.any():
            parts.append(is_gap)
        width = sum(part.shape[1] for part in parts)
        layout: Any = "F" if width < _POINTS else "C"  # as BLAS is quickest
        block = np.zeros((math.ceil(len(x) / STRIDE) * STRIDE, width), np.float32, layout)
        np.concatenate(parts, axis=1, out=block[: len(x)])
        return block

    def _centre_rows(self, rows: Array, with_gaps: bool) -> tuple[Array, Array, Array]:
        """The numbers with 0 for a gap, where the gaps are, and just under half of each square."""
        numbers = rows[:, self._numbers]
        centred = np.subtract(numbers, self._centre, out=np.empty(numbers.shape, np.float32))
        is_gap = np.zeros(0, bool)
        if with_gaps or self._has_gaps:
            is_gap = np.isnan(centred)
            centred[is_gap] = 0
        squares = np.einsum("ij,ij->i", centred, centred).astype(float)
        return centred, is_gap, squares * (0.5 - self._find_error(with_gaps))

    def _find_error(self, with_gaps: bool) -> float:
        """Each addition rounds once, and the terms add up to less than twice the two squares."""
        error: float = 2 * (self._points.shape[1] + 4) * 2.0**-24
        return 3 * error if with_gaps or self._has_gaps else error  # three times as many terms


def list_values(points: Array, form: Form) -> dict[int, Array]:
    """The distinct values of each category column, in order, and then NaN if it has a gap."""
    columns = np.flatnonzero(form.is_category).tolist()
    return {column: np.unique(points[:, column]) for column in columns}


_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """`n_jobs` decides the threads. The limit is the process's, so the last to leave lifts it."""
    with _blas_lock:
        _blas_limits.append(_blas_limits[0] if _blas_limits else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit = _blas_limits.pop()
            if not _blas_limits:
                limit.restore_original_limits()
