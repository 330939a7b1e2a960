"""Finding the nearest points by way of an index. It shortlists, and the distance measures."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treehood.arrays import Bools, Floats, Ints, read_only
from treehood.components.index import Index
from treehood.errors import PluginError
from treehood.neighbors.find import BUDGET, EveryPair, Findings, Found, within_rounding
from treehood.neighbors.measure import Measure
from treehood.neighbors.space import Space

_MARGIN = 1e-6
"""A shortlist that ends this near to its k-th distance may have cut a tie off."""


class Shortlist:
    """An index, built on the distinct rows. `every_pair` serves the queries that it cannot."""

    def __init__(
        self, index: Index, space: Space, rows: Floats, seed: int, every_pair: EveryPair
    ) -> None:
        self._index, self._space, self._rows, self._every_pair = index, space, rows, every_pair
        points, is_placed = space.place(rows)
        self._indexed, self._unindexed = is_placed.nonzero()[0], (~is_placed).nonzero()[0]
        if len(points):
            self._search = _build(index, read_only(points), seed, space.inputs)
        self.batch_size = int(np.clip(2**33 // max(1, points.size), 256, 8192))

    def nearest(self, measure: Measure, queries: Floats, cases: Ints, k: int) -> Findings:
        """The k nearest points of each of `queries[cases]`, or the nearest that the index lists."""
        points, is_placed = self._space.place(queries[cases])
        n, finds_ties = len(self._indexed), self._index.ties
        is_placed &= n > 0
        unserved, cases = cases[~is_placed], cases[is_placed]
        length = 2 * k + 32 if finds_ties else k + 1
        listed = np.full(len(cases), -1)  # how long each query's last shortlist was
        while len(cases):
            again = np.zeros(len(cases), bool)
            step = max(1, BUDGET // (length + len(self._unindexed)))
            for part in (slice(at, at + step) for at in range(0, len(cases), step)):
                sizes = (min(k, n), length) if finds_ties else (min(length, n),)
                candidates = _ask(self._index, self._search, points[part], sizes, n)
                found, counts = self._measure(measure, queries, cases[part], candidates)
                if finds_ties:
                    again[part] = counts == 0
                elif length < n:
                    again[part] = (counts > listed[part]) & _may_lack_ties(found, counts, k)
                listed[part] = counts
                if not again[part].all():
                    done = ~again[part] if again[part].any() else slice(None)
                    some = cases[part][done]
                    yield some, self._add_unindexed(measure, queries, some, found.of(done))
            cases, points, listed = cases[again], points[again], listed[again]
            if length >= n:
                break
            length *= 16 if finds_ties else 4
        if len(unserved) or len(cases):
            yield from self._every_pair.nearest(measure, queries, np.r_[unserved, cases], k)

    def within(self, measure: Measure, queries: Floats, cases: Ints, radius: float) -> Findings:
        """The points no further than the radius. Each query's k grows until it passes that."""
        k, reach = 8, within_rounding(np.array(radius))
        while len(cases) and (k == 8 or 32 * k < len(self._indexed)):
            unfinished = []
            for some, found in self.nearest(measure, queries, cases, k):
                found.distances[found.distances > reach] = np.inf
                is_whole = (found.distances < np.inf).sum(axis=1) < k
                unfinished.append(some[~is_whole])
                if is_whole.any():
                    yield some[is_whole], found.of(is_whole)
            cases, k = np.concatenate(unfinished), 4 * k
        if len(cases):
            yield from self._every_pair.within(measure, queries, cases, radius)

    def _measure(
        self, measure: Measure, queries: Floats, cases: Ints, candidates: Ints
    ) -> tuple[Found, Ints]:
        """The candidates in order of distance, and how many different ones each query has."""
        is_listed = candidates >= 0
        counts = np.asarray(np.count_nonzero(is_listed, axis=1))
        chosen = candidates[is_listed]
        chosen = self._indexed[chosen] if len(self._unindexed) else chosen
        distances = measure.pairs(queries, cases.repeat(counts), self._rows, chosen)
        return Found.from_runs(counts, distances, chosen).sort(), counts

    def _add_unindexed(self, measure: Measure, queries: Floats, cases: Ints, found: Found) -> Found:
        """The rows that have no place in the space are candidates for every query."""
        if not len(self._unindexed):
            return found
        chosen = np.tile(self._unindexed, (len(cases), 1))
        distances = measure.pairs(
            queries, cases.repeat(chosen.shape[1]), self._rows, chosen.ravel()
        )
        distances = np.hstack([found.distances, distances.reshape(chosen.shape)])
        return Found(distances, np.hstack([found.indices, chosen])).sort()


def _may_lack_ties(found: Found, counts: Ints, k: int) -> Bools:
    """Whether each shortlist ends before it has got past its k-th distance."""
    kth = found.distances[:, min(k, found.distances.shape[1]) - 1]
    last = found.distances[np.arange(len(counts)), counts - 1]
    return (counts <= k) | (last <= kth + _MARGIN * np.abs(kth))


def _build(index: Index, points: Floats, seed: int, inputs: dict[str, Any]) -> Callable[..., Any]:
    """Its search among those points."""
    rng = np.random.default_rng(seed)
    with index.guard():
        search: Callable[..., Any] = index.apply(points=points, rng=rng, **inputs)
    if not callable(search):
        raise PluginError(
            f"{index.title} returned a {type(search).__name__}; expected a function "
            "search(queries, k) that returns rows[query, candidate]."
        )
    return search


def _ask(
    index: Index, search: Callable[..., Any], queries: Floats, sizes: Sequence[int], n_points: int
) -> Ints:
    """What the search lists, checked, with no point twice in a line."""
    with index.guard():
        listed = search(read_only(queries), *sizes)
    try:
        rows = np.asarray(listed)
    except ValueError:  # lines of different lengths
        rows = np.array(None)
    if rows.shape == (len(queries),) and sizes[0] == 1:  # as SciPy's trees answer
        rows = rows[:, None]
    if rows.ndim != 2 or len(rows) != len(queries) or rows.dtype.kind not in "iu":
        raise PluginError(
            f"{index.title} returned {rows.dtype} values of shape {rows.shape} for "
            f"{len(queries)} queries; expected whole numbers, rows[query, candidate], with -1 "
            "to pad short lines. Return the rows alone, without their distances."
        )
    if rows.size and not -1 <= rows.min() <= rows.max() < n_points:
        wrong = rows.min() if rows.min() < -1 else rows.max()
        raise PluginError(
            f"{index.title} listed row {wrong}, but its points are numbered 0 to "
            f"{n_points - 1}. Pad with -1."
        )
    rows = rows.astype(np.int64, copy=False)
    if not index.ties:  # several hash tables, say, may each list the same point
        rows = np.sort(rows, axis=1)
        rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
    return rows
