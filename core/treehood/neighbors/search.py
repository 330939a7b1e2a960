"""Finding the nearest points: by a shortlist where the distance allows one, or else by every pair.

Either way the distance's own function gives the distances, so the path cannot change a result.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from treehood import compiled
from treehood.arrays import Bools, Floats, Ints
from treehood.components.distance import Distance
from treehood.events import Progress, report
from treehood.neighbors.blocked import Blocks
from treehood.neighbors.found import BUDGET, Found
from treehood.neighbors.index import Index
from treehood.neighbors.learned import Learned
from treehood.neighbors.measure import Measure
from treehood.neighbors.shortlisters import Tree, empty_lists, end_to_end
from treehood.neighbors.space import Space
from treehood.threads import Threads

Consume = Callable[[Ints, Found], None]
"""Takes the numbers of some queries, and for each, in order, its k nearest points and their ties.
Other points may follow. It is called from several threads."""

_CELLS_PER_STEP = 500
"""Pairs times columns that NumPy measures while the interpreter takes one step of a loop."""
_FEW_CELLS = 200_000
"""So few are measured sooner than a shortlist is set up."""
_TASK_COST, _LEAST_QUERIES, _MOST_QUERIES = 5e7, 256, 4096
_WIDENING = 16

_path: str | None = None


@contextmanager
def forced(path: str) -> Iterator[None]:
    """Search by "blocked", "tree", "scan" or "product" wherever that applies, whatever the work."""
    global _path
    before, _path = _path, path
    try:
        yield
    finally:
        _path = before


class Search:
    """A distance and some distinct points. What it builds on the way is kept, but not pickled."""

    def __init__(
        self, distance: Distance, learned: Learned, points: Floats, is_category: Bools
    ) -> None:
        self.distance, self.learned, self.points = distance, learned, points
        self._is_category = is_category
        self._built: dict[str, Any] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Search, (self.distance, self.learned, self.points, self._is_category)

    def try_out(self, every_point: bool = False) -> None:
        """Check the declarations, and measure from the first point to two, or to all."""
        measure = self.measure(self.points[:1])
        chosen = np.arange(len(self.points) if every_point else min(2, len(self.points)))
        measure.pairs(self.points, np.zeros_like(chosen), self.points, chosen)

    def run(self, queries: Floats, k: int, consume: Consume, n_jobs: int | None) -> None:
        """Use it inside `restarting`."""
        job = _Job(self, queries, min(k, len(self.points)), consume)
        # A function that takes one pair at a time holds the interpreter, so threads would not help.
        with Threads(n_jobs if job.measure.is_batched else None) as threads:
            try:
                threads.map(job.do, job.tasks(threads.count))
            finally:
                job.is_over = True

    def measure(self, queries: Floats) -> Measure:
        width = max(self.points.shape[1], 0 if self._space is None else self._space.width)
        return Measure(self.distance, self.learned, self.points, queries, width)

    def index(self, n_queries: int, k: int) -> Index | None:
        """The fast searches, if they apply and are worth their loading."""
        space = self._space
        if space is None or _path == "blocked" or not space.suits(self.points):
            return None
        if _path is None:
            cells = n_queries * len(self.points) * (space.width + 3)
            if cells < _FEW_CELLS or 4 * k > len(self.points):
                return None
            compiled.expect(cells / _CELLS_PER_STEP)
            if not compiled.is_compiling():
                return None
        index: Index = self._once("index", lambda: Index(space, self.points))
        return index if len(index.placed) > len(index.strays) else None

    def blocks(self, measure: Measure, only: Ints | None = None) -> Blocks:
        """All the points, or only the index's strays."""

        def build() -> Blocks:
            indices = np.arange(len(self.points)) if only is None else only
            return Blocks(self.points, indices, measure.pairs_per_call)

        blocks: Blocks = self._once("blocks" if only is None else "strays", build)
        return blocks

    @property
    def _space(self) -> Space | None:
        def build() -> Space | None:
            if self.distance.declared("minkowski") is None:
                return None
            return Space(self.distance, self.learned, self.points, self._is_category)

        space: Space | None = self._once("space", build)
        return space

    def _once(self, name: str, build: Callable[[], object]) -> Any:
        with self._lock:
            if name not in self._built:
                self._built[name] = build()
            return self._built[name]


class _Job:
    """One call's queries, in tasks that threads can share."""

    def __init__(self, search: Search, queries: Floats, k: int, consume: Consume) -> None:
        self.measure = search.measure(queries)
        self.is_over = False
        self._search, self._queries, self._k, self._consume = search, queries, k, consume
        self._index = search.index(len(queries), k)
        self._capacity = 2 * k + 32
        self._done, self._reports = 0, False
        self._lock = threading.Lock()

    def tasks(self, n_threads: int) -> list[Ints]:
        n, is_local = len(self._queries), False
        if self._index is None:
            size = self._search.blocks(self.measure).queries_per_task
        else:
            search = self._index.choose(self._k, True, _path)
            cost, is_local = search.cost(self._k), isinstance(search, Tree)
            size = _LEAST_QUERIES * max(1, int(_TASK_COST / cost) // _LEAST_QUERIES)
            size = min(size, max(1, BUDGET // self._capacity), -(-n // n_threads))
        size = min(size, _MOST_QUERIES)
        self._reports = n > size
        cases = np.arange(n)
        if is_local and n > size:  # neighbouring queries find their leaves in the cache
            sample = self._queries[:: n // 64 + 1]
            spreads = np.nan_to_num(np.fmax.reduce(sample) - np.fmin.reduce(sample))
            cases = self._queries[:, spreads.argmax()].argsort()
        return [cases[start : start + size] for start in range(0, n, size)]

    def do(self, cases: Ints) -> None:
        if self._index is None:
            self._exhaust(cases)
        else:
            points, is_placed, has_gaps = self._index.frame.place(self._queries[cases])
            self._exhaust(cases[~is_placed])
            gaps = np.isnan(points).any(axis=1) if has_gaps else np.zeros(len(points), bool)
            for part, allow_product in ((~gaps, True), (gaps, False)):
                self._narrow(self._index, cases[is_placed][part], points[part], allow_product)
        if self._reports and not self.is_over:
            with self._lock:
                self._done += len(cases)
                report(Progress("Finding neighbours", self._done, len(self._queries)))

    def _exhaust(self, cases: Ints) -> None:
        """Measure every pair."""
        if len(cases):
            blocks = self._search.blocks(self.measure)
            for start in range(0, len(cases), blocks.queries_per_task):
                if self.is_over:
                    return
                some = cases[start : start + blocks.queries_per_task]
                self._consume(some, self._by_blocks(blocks, some).sorted())

    def _by_blocks(self, blocks: Blocks, cases: Ints) -> Found:
        return blocks.search(self.measure, self._queries[cases], self._k)

    def _narrow(self, index: Index, cases: Ints, points: Floats, allow_product: bool) -> None:
        """Shortlist and measure. Queries with too many ties go round again, with more room."""
        capacity = self._capacity
        while len(cases) and not self.is_over:
            step = max(1, BUDGET // (capacity + len(index.strays)))
            is_short = np.concatenate(
                [
                    self._round(
                        index,
                        cases[at : at + step],
                        points[at : at + step],
                        capacity,
                        allow_product,
                    )
                    for at in range(0, len(cases), step)
                ]
            )
            cases, points = cases[is_short], points[is_short]
            # Float32 may be what crowded the list, so the next round is in float64.
            capacity, allow_product = _WIDENING * capacity, False

    def _round(
        self, index: Index, cases: Ints, points: Floats, capacity: int, allow_product: bool
    ) -> Bools:
        """Hand on the queries whose shortlists are whole, and say which are not."""
        search = index.choose(self._k, allow_product, _path)
        growth, slack = search.reach(points, index.frame.growth, index.frame.slack(points))
        lists = empty_lists(self._k, min(capacity, len(index.placed)), growth, slack)
        with closing(search.fill(points, lists)) as stretches:
            if any(self.is_over for _ in stretches):
                return np.zeros(len(cases), bool)
        counts, listed = end_to_end(lists)
        is_short: Bools = counts < 0
        if not is_short.all():
            cases, counts, chosen = cases[~is_short], counts[~is_short], index.placed[listed]
            measured = self.measure.pairs(
                self._queries, cases.repeat(counts), self._search.points, chosen
            )
            found = Found.from_runs(counts, measured, chosen)
            if len(index.strays):
                strays = self._search.blocks(self.measure, index.strays)
                found = found.beside(self._by_blocks(strays, cases))
            self._consume(cases, found.sorted())
        return is_short
