"""The queries of one call: dealt out in batches, and taken to their nearest training rows."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from treehood.arrays import Ints
from treehood.components.caller import restarting
from treehood.events import Progress, report
from treehood.neighbors.find import slices
from treehood.neighbors.neighborhood import Merge, Neighborhood, Queries
from treehood.neighbors.voters import LeftOut, Queue, members_at
from treehood.threads import Threads, stop_if_abandoned


class Search:
    """A search for the k nearest training rows of each query, or for all within a `radius`.

    With no `queries` they are the training rows, and none is its own neighbour. Neighbours that
    vote add up to `n_totals` sums for each query, and `merge` lets identical ones vote together.
    """

    def __init__(
        self,
        rows: Neighborhood,
        queries: Queries | None,
        k: int,
        *,
        radius: float | None = None,
        merge: Merge | None = None,
        n_totals: int = 0,
    ) -> None:
        self._rows = rows
        self._radius = radius
        self._n_totals = n_totals
        self._leaves_self_out = queries is None
        if self._leaves_self_out:
            k += 1
        self._k = min(k, len(rows.points))
        self.queries = queries or rows.prepare_queries(rows.X)

        has_copies = len(rows.points) < len(rows.present)
        if not (rows.all_ties and has_copies):
            merge = None
        self._members = rows.group_rows(merge)
        ties_vote = n_totals > 0 and rows.all_ties
        needs_all_copies = ties_vote or merge is not None or radius is not None
        self._most_copies = None if needs_all_copies else k

    def __len__(self) -> int:
        return len(self.queries.rows)

    def run(self, loop: Callable[[], None], n_jobs: int | None) -> None:
        """Run a loop over `take_batches` in each of `n_jobs` threads, which share the batches."""
        if len(self):
            restarting(partial(self._run_once, loop, n_jobs))

    def take_batches(self) -> Iterator[Ints]:
        """The numbers of some queries that no thread has taken yet, until none are left."""
        while True:
            stop_if_abandoned()
            try:
                batch = self._waiting.popleft()
            except IndexError:
                return
            yield batch
            self._report_progress(len(batch))

    def find(self, batch: Ints) -> Iterator[Queue]:
        """The nearest training rows of those queries, for as many at a time as fit in memory."""
        if self._radius is None:
            findings = self._finder.nearest(self._measure, self.queries.rows, batch, self._k)
        else:
            findings = self._finder.within(self._measure, self.queries.rows, batch, self._radius)
        rows = self._rows
        for cases, points in findings:
            for part, members in members_at(
                points, self._members, self._most_copies, self._n_totals
            ):
                some = cases[part]
                left_out = None
                if self._leaves_self_out:
                    left_out = LeftOut(some, rows.y[some], rows.weights[some])
                yield Queue(some, members, self._members, rows.all_ties, left_out)

    def _run_once(self, loop: Callable[[], None], n_jobs: int | None) -> None:
        self._finder = self._rows.finders.choose(self.queries.rows, self._k)
        self._measure = self._rows.make_measure(self.queries)
        # A distance that takes one pair at a time holds the interpreter, so threads cannot help.
        with Threads(n_jobs if self._measure.is_batched else None) as threads:
            self._waiting = deque(_deal(len(self), self._finder.batch_size, threads.count))
            self._n_done = 0
            self._lock = threading.Lock()
            n_loops = min(threads.count, len(self._waiting))
            threads.map(self._run_loop, [loop] * n_loops)

    def _run_loop(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        finally:  # after an error, the other threads need not go on
            self._waiting.clear()

    def _report_progress(self, n_more: int) -> None:
        if n_more < len(self):
            with self._lock:
                self._n_done += n_more
                report(Progress("Finding neighbours", self._n_done, len(self)))


def _deal(n_queries: int, most: int, n_threads: int) -> list[Ints]:
    """The queries' numbers in equal batches of at most that size, as many for each thread."""
    n_batches = math.ceil(n_queries / (most * n_threads)) * n_threads
    numbers = np.arange(n_queries)
    return [numbers[part] for part in slices(n_queries, math.ceil(n_queries / n_batches))]
