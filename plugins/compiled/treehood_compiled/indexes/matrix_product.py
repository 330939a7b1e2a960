"""Euclidean search by a float32 matrix product, which only rules points out.

Half a squared distance is |q|^2 / 2 + (|x|^2 / 2 - q.x), and the bracket is a product of matrices.
Both squares are taken a little too small, by more than float32 can be wrong, so that the result
is never above the truth. The few points that it leaves within reach are scored in float64.

A gap counts as 0, and more columns in the product take the other row's square there out again.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from treehood import Array
from treehood._engine import stop_if_abandoned
from treehood_compiled.indexes import loops
from treehood_compiled.indexes.loops import STRIDE, Form, Results, Shortlists, aligned

_QUERIES, _POINTS = 256, 8 * STRIDE
"""The size of one product, which fits the cache."""


class Product:
    def __init__(self, points: Array, form: Form) -> None:
        self._points, self._form = points, form
        # Small numbers are rounded less, so the points are centred.
        sample = np.sort(points[:: len(points) // 256 + 1], axis=0)
        middle = (~np.isnan(sample)).sum(axis=0) // 2
        self._centre = np.nan_to_num(sample[middle, np.arange(len(middle))])
        # Rows with gaps come last, so that few blocks need the columns for them.
        self._order = np.isnan(points.sum(axis=1)).argsort(kind="stable")
        self._blocks: dict[bool, list[Array]] = {}

    @staticmethod
    def cost(n_points: int, width: int) -> float:
        """Roughly the nanoseconds that one query takes."""
        return n_points * (0.4 + 0.025 * width)

    def fill(self, results: Results, queries: Array, k: int, growth: float, slack: Array) -> None:
        lists = loops.empty_shortlists(k, len(results.rows), growth, slack)
        has_gaps = np.isnan(queries.sum(axis=1))
        room = aligned(_QUERIES * _POINTS, np.float32)
        with _one_blas_thread():
            for with_gaps in (False, True):
                alike = (has_gaps == with_gaps).nonzero()[0]
                for start in range(0, len(alike), _QUERIES):
                    self._fill_tile(
                        queries, alike[start : start + _QUERIES], with_gaps, room, lists
                    )
        loops.finish(lists, results)

    def _fill_tile(
        self, queries: Array, which: Array, with_gaps: bool, room: Array, lists: Shortlists
    ) -> None:
        q, is_gap, half_square = self._centred(queries[which])
        parts = [-1.0 * is_gap] * with_gaps + [-q, np.ones((len(q), 1)), -(q**2) / 2]
        tile = np.hstack(parts, dtype=np.float32)
        offsets = half_square - 1e-30 * q.shape[1]  # the room for squares that underflow
        if with_gaps not in self._blocks:
            starts = range(0, len(self._points), _POINTS)
            self._blocks[with_gaps] = [self._block(start, with_gaps) for start in starts]
        for number, block in enumerate(self._blocks[with_gaps]):
            stop_if_abandoned()
            bounds = room[: len(tile) * block.shape[1]].reshape(len(tile), -1)
            np.matmul(tile[:, : len(block)], block, out=bounds)
            rows = self._order[number * _POINTS : (number + 1) * _POINTS]
            stretches = bounds.reshape(len(tile), -1, STRIDE)
            loops.sift(stretches, offsets, queries, which, self._points, rows, self._form, lists)

    def _block(self, start: int, for_gaps: bool) -> Array:
        """`[term, point]`: the factors that go with those of a tile of queries."""
        x, is_gap, half_square = self._centred(self._points[self._order[start : start + _POINTS]])
        parts = [x**2 / 2] if for_gaps else []
        parts += [x, half_square[:, None]] + [is_gap] * bool(is_gap.any())
        terms = np.hstack(parts, dtype=np.float32)
        block = np.zeros((terms.shape[1], -(-len(x) // STRIDE) * STRIDE), np.float32)
        block[:, : len(x)] = terms.T
        return block

    def _centred(self, rows: Array) -> tuple[Array, Array, Array]:
        """The rows with 0 for a gap, where the gaps are, and a little under half of each square."""
        rows = rows - self._centre
        is_gap = np.isnan(rows)
        rows[is_gap] = 0
        # The terms' sizes add up to less than twice the two squares. Each addition rounds once.
        error = 2.1 * (3 * rows.shape[1] + 6) * 2.0**-24
        return rows, is_gap, np.einsum("ij,ij->i", rows, rows) * (0.5 - error)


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
