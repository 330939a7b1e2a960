"""Finding the nearest points by way of an index. It shortlists, and the distance measures."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treehood.arrays import Bools, Floats, Ints, read_only
from treehood.components.index import Index
from treehood.errors import PluginError
from treehood.neighbors.find import BUDGET, EveryPair, Findings, Found, slices, within_rounding
from treehood.neighbors.measure import Measure
from treehood.neighbors.space import MetricSpace, Space

IndexSearch = Callable[..., Any]
"""What an index returns: `search(queries, k)`."""

_MARGIN = 1e-6
"""A shortlist that ends this near to its k-th distance may have cut a tie off."""

_TRIAL_QUERIES = 32
_LONG_LIST = 64

_PartialFindings = Generator[tuple[Ints, Found], None, Ints]
"""Findings for the queries that the index can serve. It returns the numbers of the others."""


class _Ball(NamedTuple):
    """All that is within `reach` by the distance is within `radius` in the index's space."""

    reach: float
    radius: float
    room: int
    """Enough for most queries' points."""


class ByIndex:
    """An index, built on the distinct rows. `every_pair` serves the queries that it cannot."""

    def __init__(
        self,
        index: Index,
        space: Space | MetricSpace,
        rows: Floats,
        measure: Measure,
        seed: int,
        every_pair: EveryPair,
    ) -> None:
        self._index = index
        self._space = space
        self._rows = rows
        self._seed = seed
        self._every_pair = every_pair
        self._takes_costs = "gap_costs" in index.inputs
        self._takes_gaps = _takes_gaps(index, space)
        self._points, is_placed = space.place(rows, measure, self._takes_gaps)
        self._indexed = is_placed.nonzero()[0]
        self._unindexed = (~is_placed).nonzero()[0]
        self.batch_size = int(np.clip(2**33 // max(1, self._points.size), 256, 8192))
        self._lock = threading.Lock()
        self._search: IndexSearch | None = None
        self._has_met_gaps = False
        if len(self._points):
            self._prepare_search(self._points)

    def nearest(self, measure: Measure, queries: Floats, cases: Ints, k: int) -> Findings:
        """The k nearest points of each of `queries[cases]`, or the nearest that the index lists."""
        length = 2 * k + 32 if self._index.ties else k + 1
        unserved = yield from self._shortlist(measure, queries, cases, k, length)
        yield from self._every_pair.nearest(measure, queries, unserved, k)

    def within(self, measure: Measure, queries: Floats, cases: Ints, radius: float) -> Findings:
        """The points no further than the radius, and no others."""
        reach = float(within_rounding(np.array([radius]))[0])
        ball = self._find_ball(measure, queries, cases, reach)
        if ball is None:
            unserved = yield from self._raise_k_until_past(measure, queries, cases, reach)
        else:
            unserved = yield from self._shortlist(measure, queries, cases, 1, ball.room, ball)
        yield from self._every_pair.within(measure, queries, unserved, radius)

    def _shortlist(
        self,
        measure: Measure,
        queries: Floats,
        cases: Ints,
        k: int,
        length: int,
        ball: _Ball | None = None,
    ) -> _PartialFindings:
        """Ask for lists of that length, and for longer ones where they prove too short."""
        n_indexed = len(self._indexed)
        points, is_placed = self._space.place(queries[cases], measure, self._takes_gaps)
        if not n_indexed or not len(points):
            return cases
        search = self._prepare_search(points)
        unplaced = cases[~is_placed]
        cases = cases[is_placed]
        finds_ties = self._index.ties
        last_counts = np.full(len(cases), -1)  # how long each query's last shortlist was
        while len(cases):
            again = np.zeros(len(cases), bool)
            sizes = (min(k, n_indexed), length) if finds_ties else (min(length, n_indexed),)
            wanted = (*sizes, ball.radius) if ball else sizes
            for part, candidates in self._ask_in_parts(search, points, wanted, length):
                found, counts = self._measure(measure, queries, cases[part], candidates)
                if finds_ties:
                    again[part] = counts == 0
                elif length < n_indexed:
                    again[part] = (counts > last_counts[part]) & _may_lack_ties(found, counts, k)
                last_counts[part] = counts
                if not again[part].all():
                    done = ~again[part] if again[part].any() else slice(None)
                    some = cases[part][done]
                    found = self._add_unindexed(measure, queries, some, found.of(done))
                    if ball:
                        found.distances[found.distances > ball.reach] = np.inf
                    yield some, found
            cases = cases[again]
            points = points[again]
            last_counts = last_counts[again]
            if length >= n_indexed:
                break
            length *= 16 if finds_ties else 4
        return np.concatenate([unplaced, cases])

    def _ask_in_parts(
        self, search: IndexSearch, points: Floats, wanted: Sequence[float], length: int
    ) -> Iterator[tuple[slice | Ints, Ints]]:
        """Some of the queries at a time, with their candidates."""
        for part in slices(len(points), BUDGET // (length + len(self._unindexed))):
            candidates = _ask(self._index, search, points[part], wanted, len(self._indexed))
            if candidates.shape[1] <= _LONG_LIST:
                yield part, candidates
                continue
            # Every list is padded to the longest beside it, so those of like length go together.
            lengths = np.count_nonzero(candidates >= 0, axis=1)
            for lines in np.array_split(lengths.argsort(), min(6, len(lengths))):
                yield part.start + lines, candidates[lines]

    def _raise_k_until_past(
        self, measure: Measure, queries: Floats, cases: Ints, reach: float
    ) -> _PartialFindings:
        """A search by radius, for an index that only knows k."""
        for k in self._list_ks():
            unfinished = [cases[:0]]
            for some, found in self.nearest(measure, queries, cases, k):
                found.distances[found.distances > reach] = np.inf
                is_whole = (found.distances < np.inf).sum(axis=1) < k
                unfinished.append(some[~is_whole])
                if is_whole.any():
                    yield some[is_whole], found.of(is_whole)
            cases = np.concatenate(unfinished)
            if not len(cases):
                break
        return cases

    def _find_ball(
        self, measure: Measure, queries: Floats, cases: Ints, reach: float
    ) -> _Ball | None:
        """The distance ranks pairs as the space does, so any pair past the reach bounds the ball.

        A few queries are searched for the nearest such pair.
        """
        space = self._space
        if not (self._index.radius and self._index.ties):
            return None
        if isinstance(space, MetricSpace):
            return _Ball(reach, reach, room=32)
        if len(cases) < 2 * _TRIAL_QUERIES:
            return None
        trial = cases[:: len(cases) // _TRIAL_QUERIES]
        for k in self._list_ks():
            pairs = []
            for some, found in self.nearest(measure, queries, trial, k):
                past = np.where(found.distances > reach, found.distances, np.inf)
                for line, place in enumerate(past.argmin(axis=1)):
                    if past[line, place] < np.inf:
                        pairs.append((past[line, place], some[line], found.indices[line, place]))
            if 2 * len(pairs) < len(trial):
                continue
            for _, case, row in sorted(pairs):
                pair = np.stack([queries[case], self._rows[row]])
                points, is_placed = space.place(pair, measure, self._takes_gaps)
                if is_placed.all():
                    return _Ball(reach, space.find_norm(*points), room=3 * k + 32)
        return None

    def _list_ks(self) -> list[int]:
        """Ever larger values of k, while a search still costs less than measuring every pair."""
        ks = [8]
        while 128 * ks[-1] < len(self._indexed):
            ks.append(4 * ks[-1])
        return ks

    def _prepare_search(self, points: Floats) -> IndexSearch:
        """The index's search. It is built again, with their costs, when gaps first turn up."""
        has_gaps = self._takes_costs and bool(np.isnan(points.min()))
        with self._lock:
            brings_costs = has_gaps and not self._has_met_gaps and self._space.gap_costs is not None
            if self._search is None or brings_costs:
                inputs = self._space.inputs | {
                    "gap_costs": self._space.gap_costs if has_gaps else None
                }
                self._search = _build(self._index, read_only(self._points), self._seed, inputs)
                self._has_met_gaps = has_gaps
            return self._search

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


def _takes_gaps(index: Index, space: Space | MetricSpace) -> bool:
    """Whether it gets the rows with gaps. If not, the distance measures those without it."""
    if not index.declared("gaps") or index.declared("needs_metric"):
        return False
    return "gap_costs" in index.inputs or space.gap_costs is None  # it may only know how to skip


def _may_lack_ties(found: Found, counts: Ints, k: int) -> Bools:
    """Whether each shortlist ends before it has got past its k-th distance."""
    kth = found.distances[:, min(k, found.distances.shape[1]) - 1]
    last = found.distances[np.arange(len(counts)), counts - 1]
    return (counts <= k) | (last <= kth + _MARGIN * np.abs(kth))


def _build(index: Index, points: Floats, seed: int, inputs: dict[str, Any]) -> IndexSearch:
    """Its search among those points."""
    rng = np.random.default_rng(seed)
    with index.guard():
        search: IndexSearch = index.apply(
            points=points, rng=rng, **(dict.fromkeys(index.offered) | inputs)
        )
    if not callable(search):
        raise PluginError(
            f"{index.title} returned a {type(search).__name__}; expected a function "
            "search(queries, k) that returns rows[query, candidate]."
        )
    return search


def _ask(
    index: Index, search: IndexSearch, queries: Floats, sizes: Sequence[float], n_points: int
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
