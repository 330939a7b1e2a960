"""Three fast ways to a shortlist that is sure to hold a query's nearest points.

`fill` pauses after each short stretch of work, so that its caller can give up.
"""

import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol

import numpy as np

from treehood.arrays import Array, Floats, Ints, aligned
from treehood.neighbors import kdtree, loops
from treehood.neighbors.loops import SLOTS, STRIDE, Shortlists
from treehood.neighbors.space import Form

_STRETCH = 1 << 26
"""Pairs times columns between two pauses."""


class Shortlister(Protocol):
    def cost(self, k: int) -> float:
        """Roughly the nanoseconds that a query takes. Only ratios and magnitudes matter."""

    def fill(self, queries: Floats, lists: Shortlists) -> Generator[None]: ...

    def reach(self, queries: Floats, growth: float, slack: Floats) -> tuple[float, Floats]:
        """The growth and slack of a shortlist, in this search's own scores."""


def empty_lists(k: int, capacity: int, growth: float, slack: Floats) -> Shortlists:
    n = len(slack)
    return Shortlists(
        best=np.full((n, k), np.inf),
        reach=np.full(n, np.finfo(float).max),
        growth=growth,
        slack=slack,
        scores=np.empty((n, capacity)),
        indices=np.empty((n, capacity), np.int64),
        counts=np.zeros(n, np.int64),
        dropped=np.full(n, np.inf),
    )


def end_to_end(lists: Shortlists) -> tuple[Ints, Ints]:
    """The length of each list, -1 if it ran out of room, and the points on the whole ones."""
    indices = np.empty(lists.counts.sum(), np.int64)
    return lists.counts, indices[: loops.finish(lists, indices)]


def _some(lists: Shortlists, queries: slice) -> Shortlists:
    fields: Any = (field[queries] if isinstance(field, np.ndarray) else field for field in lists)
    return Shortlists(*fields)


class _OverLeaves:
    """Scores pairs in float64, a leaf at a time."""

    def __init__(self, leaves: loops.Leaves, form: Form) -> None:
        self._leaves, self._form = leaves, form
        per_cell = 0.25 if form.is_plain else 0.5 if form.order in (1, 2, 3, 4, np.inf) else 20
        self._leaf_cost: float = 10 + per_cell * SLOTS * leaves.cells.shape[1]

    def reach(self, queries: Floats, growth: float, slack: Floats) -> tuple[float, Floats]:
        return growth, slack

    def _arguments(self, queries: Floats) -> tuple[Floats, Array, Form, Floats]:
        padded = np.zeros((len(queries), self._leaves.cells.shape[1]))
        padded[:, : queries.shape[1]] = queries
        return padded, np.asarray(np.isnan(padded).any(axis=1)), self._form, aligned(2 * SLOTS)


class Scan(_OverLeaves):
    """Every point."""

    def __init__(self, points: Floats, form: Form) -> None:
        super().__init__(kdtree.in_order(points), form)

    def cost(self, k: int) -> float:
        return len(self._leaves.cells) * self._leaf_cost

    def fill(self, queries: Floats, lists: Shortlists) -> Generator[None]:
        arguments, n_leaves = self._arguments(queries), len(self._leaves.cells)
        step = max(1, int(_STRETCH / (self._leaf_cost * len(queries))))
        for first in range(0, n_leaves, step):
            loops.scan(self._leaves, first, min(first + step, n_leaves), *arguments, lists)
            yield


class Tree(_OverLeaves):
    """Only the leaves of a k-d tree whose boxes are within reach."""

    def __init__(self, points: Floats, form: Form) -> None:
        self._nodes, leaves = kdtree.build(points, form)
        super().__init__(leaves, form)
        self._trial = points[:: len(points) // 16 + 1]
        self._visits: dict[int, float] = {}

    def share_visited(self, k: int) -> float:
        """Of the leaves, as tried on a few of the points themselves."""
        if k not in self._visits:
            lists = empty_lists(k + 1, k + 1, 1.0, np.zeros(len(self._trial)))
            self._visits[k] = self._walk(self._trial, lists) / len(self._trial)
        return self._visits[k] / len(self._leaves.cells)

    def cost(self, k: int) -> float:
        return 3 * self.share_visited(k) * len(self._leaves.cells) * self._leaf_cost

    def fill(self, queries: Floats, lists: Shortlists) -> Generator[None]:
        # Sized for the worst case, since a query far from every point may visit every leaf.
        step = max(1, int(16 * _STRETCH / (len(self._leaves.cells) * self._leaf_cost)))
        for start in range(0, len(queries), step):
            part = slice(start, start + step)
            self._walk(queries[part], _some(lists, part))
            yield

    def _walk(self, queries: Floats, lists: Shortlists) -> int:
        height = len(self._leaves.cells) + 1
        stack, least = np.empty(height, np.int64), np.empty(height)
        return loops.walk(self._nodes, self._leaves, *self._arguments(queries), stack, least, lists)


class Product:
    """Euclidean scores `|x|^2 / 2 - q.x` by a float32 matrix product of centred points."""

    MOST_COLUMNS = 100_000
    """Beyond this, float32 sums are too rough for the bound on their rounding."""

    _QUERIES, _POINTS = 256, 8 * STRIDE

    def __init__(self, points: Floats, form: Form) -> None:
        n, width = points.shape
        self._centre = np.median(points[:: n // 256 + 1], axis=0)
        self._blocks = []
        for start in range(0, n, self._POINTS):
            centred = points[start : start + self._POINTS] - self._centre
            block = np.zeros((-(-len(centred) // STRIDE) * STRIDE, width + 1), np.float32)
            block[: len(centred), :-1] = centred
            block[: len(centred), -1] = np.einsum("ij,ij->i", centred, centred) / 2
            block[len(centred) :, -1] = np.finfo(np.float32).max
            self._blocks.append(block.T.copy())
        self._size = n

    @staticmethod
    def cost_of(n: int, width: int) -> float:
        return n * (0.4 + 0.025 * width)

    def cost(self, k: int) -> float:
        return self.cost_of(self._size, len(self._centre))

    def reach(self, queries: Floats, growth: float, slack: Floats) -> tuple[float, Floats]:
        """Widened by all that float32 can have lost.

        With g the rounding of a sum of that many terms, twice a score is out by at most
        g (|x|^2 + 2 |q| |x|). As |x| <= |q| + d, that is at most g (5 |q|^2 + 3 d^2), both for the
        k-th point and for any that may be as near. The last term is for numbers that underflow.
        """
        rounding = 1.05 * (len(self._centre) + 5) * 2.0**-24
        squared = ((queries - self._centre) ** 2).sum(axis=1)
        growth *= (1 + 3 * rounding) / (1 - 3 * rounding)
        widening = (growth - 1) + 5 * rounding * (growth + 1)
        return growth, squared * widening / 2 + slack + 1e-28 * len(self._centre)

    def fill(self, queries: Floats, lists: Shortlists) -> Generator[None]:
        opposite = np.ones((len(queries), queries.shape[1] + 1), np.float32)
        opposite[:, :-1] = self._centre - queries
        lists.reach[:] = np.finfo(np.float32).max / 2  # short of the padding
        room = aligned(self._QUERIES * self._POINTS, np.float32)
        with _one_blas_thread():
            for start in range(0, len(queries), self._QUERIES):
                part = slice(start, start + self._QUERIES)
                tile, some = opposite[part], _some(lists, part)
                for number, block in enumerate(self._blocks):
                    scores = room[: len(tile) * block.shape[1]].reshape(len(tile), -1)
                    np.matmul(tile, block, out=scores)
                    loops.sift(scores.reshape(len(tile), -1, STRIDE), number * self._POINTS, some)
                    yield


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
