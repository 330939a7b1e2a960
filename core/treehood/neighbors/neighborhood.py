"""The training rows of a kNN, and the driver that takes queries to their nearest ones."""

import threading
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from treehood.arrays import Array, Floats, Ints, read_only
from treehood.components.caller import restarting
from treehood.components.distance import Distance
from treehood.components.index import Index
from treehood.errors import DataError, SettingError
from treehood.events import Progress, report
from treehood.neighbors.duplicates import Members, distinct, merged_rows, single_rows
from treehood.neighbors.empty_rows import check_empty_rows
from treehood.neighbors.find import EveryPair, Found
from treehood.neighbors.indexing import Indexing
from treehood.neighbors.measure import Measure, pairs_per_call
from treehood.neighbors.scale import learn_scaling
from treehood.neighbors.voters import LeftOut, Queue, members_at
from treehood.tables import Schema
from treehood.text import listing, quote
from treehood.threads import Threads


class Neighborhood:
    """`X` is encoded and unscaled. The search is among its `points`: the distinct, scaled rows."""

    def __init__(
        self,
        schema: Schema,
        X: Floats,
        y: Array | None,
        weights: Floats,
        *,
        distance: Distance,
        index: Index,
        scale: str | None,
        all_ties: bool,
        seed: int,
        learned: dict[str, Array] | None = None,
    ) -> None:
        self.X, self.weights, self._schema = X, weights, schema
        self.y = np.zeros(len(X), np.int64) if y is None else y
        self.distance, self.index, self.scale, self.seed = distance, index, scale, seed
        self.all_ties = all_ties
        self.present: Ints = weights.nonzero()[0]  # a row of no weight is absent
        rows = X if len(self.present) == len(X) else X[self.present]
        self._refuse_categories()
        self._refuse_gaps(rows, self.present)
        self._scaled: Callable[[Floats], Floats] = np.asarray
        if scale is not None:
            self._scaled = learn_scaling(scale, rows, schema.is_category)
        rows = self._scaled(rows)
        if learned is None:
            targets = None if y is None else y[self.present]
            learned = distance.learn_from(
                rows, targets, weights[self.present], schema.columns, seed
            )
        self.learned = learned
        self._for_plugins = {name: read_only(array)[()] for name, array in learned.items()}
        first, self.point_of_row = distinct(rows)
        self.points = rows if len(first) == len(rows) else rows[first]
        self._known_members: dict[str | None, Members] = {}
        self._indexing = Indexing(index, distance, self._for_plugins, self.points, schema, seed)
        self.every_pair = EveryPair(self.points, pairs_per_call(self._indexing.width))

    def search(
        self,
        X: Floats | None,
        k: int,
        use: Callable[[Ints, Floats, Queue], None],
        n_jobs: int | None,
        *,
        merge: Literal["by label", "wholly"] | None = None,
        n_totals: int = 0,
        radius: float | None = None,
    ) -> None:
        """Hand `use` the numbers of a few queries at a time, those queries, and their neighbours.

        With no X the queries are the training rows, and none is its own neighbour. A `radius` takes
        the place of k. Neighbours that vote add up to `n_totals` sums for each query, and `merge`
        says how far identical ones may be taken together.
        """
        queries = self.as_queries(self.X if X is None else X)
        k += X is None
        merge = merge if self.all_ties and len(self.points) < len(self.present) else None
        members = self._members(merge)
        most = k if merge is None and radius is None and not (n_totals and self.all_ties) else None

        def line_up(cases: Ints, found: Found) -> None:
            for part, near in members_at(found, members, most, n_totals):
                some = cases[part]
                own = LeftOut(some, self.y[some], self.weights[some]) if X is None else None
                use(some, queries[some], Queue(near, members, self.all_ties, own))

        if len(queries):
            restarting(lambda: self._find(queries, k, radius, line_up, n_jobs))

    def _find(
        self,
        queries: Floats,
        k: int,
        radius: float | None,
        use: Callable[[Ints, Found], None],
        n_jobs: int | None,
    ) -> None:
        """Find each query's k nearest points, in batches that threads share."""
        k = min(k, len(self.points))
        finder, measure = (
            self._indexing.choose_finder(queries, k, self.every_pair),
            self.measure(queries),
        )
        # A distance that takes one pair at a time holds the interpreter, so threads cannot help.
        with Threads(n_jobs if measure.is_batched else None) as threads:
            batches = _batches(len(queries), finder.batch_size, threads.count)
            advance = _progress(len(queries)) if len(batches) > 1 else lambda _: None

            def find(batch: Ints) -> None:
                if radius is None:
                    findings = finder.nearest(measure, queries, batch, k)
                else:
                    findings = finder.within(measure, queries, batch, radius)
                for cases, found in findings:
                    use(cases, found)
                advance(len(batch))

            threads.map(find, batches)

    def _members(self, merge: str | None) -> Members:
        if merge not in self._known_members:
            rows = self.present, self.point_of_row, self.y, self.weights
            made = merged_rows(*rows, merge == "by label") if merge else single_rows(*rows)
            self._known_members[merge] = made
        return self._known_members[merge]

    def as_queries(self, X: Floats) -> Floats:
        """Encoded rows, checked and scaled as the training rows were."""
        X = self.unseen_as_gaps(X)
        self._refuse_gaps(X, range(len(X)))
        return self._scaled(X)

    def unseen_as_gaps(self, X: Floats) -> Floats:
        """In an ordered column, a value that was never seen has no place in the order."""
        ordered = np.array([column.kind == "ordered" for column in self._schema.columns])
        return np.where(ordered & (X < 0), np.nan, X) if ordered.any() else X

    def distances(self, X: Floats) -> Floats:
        """`[query, training row]`, for the rows that are present."""
        queries, table = self.as_queries(X), np.empty((len(X), len(self.present)))

        def fill() -> None:
            measure, step = self.measure(queries), self.every_pair.batch_size
            for part in (slice(at, at + step) for at in range(0, len(X), step)):
                to_points = self.every_pair.distances(measure, queries[part])
                table[part] = to_points[:, self.point_of_row]

        restarting(fill)
        return table

    def measure(self, queries: Floats) -> Measure:
        return Measure(self.distance, self._for_plugins, self.points, queries, self._indexing.width)

    def try_out(self, is_loaded: bool) -> None:
        """Call the plugins, so that one which does not suit is refused now.

        A loaded model measures every point, since what its distance learned may not fit them all.
        Its index waits for the first query.
        """
        chosen = np.arange(len(self.points))[: None if is_loaded else 2]
        self.measure(self.points[:1]).pairs(self.points, 0 * chosen, self.points, chosen)
        if self.index.pays is None and not is_loaded:
            self._indexing.choose_finder(self.points[:1], 1, self.every_pair)

    def check_empty_rows(self) -> None:
        points = self.points

        def measure(some: Ints, others: Ints) -> Floats:
            return restarting(lambda: self.measure(points).pairs(points, some, points, others))

        def find_row(point: int) -> int:
            return int(self.present[(self.point_of_row == point).argmax()])

        about = points, find_row, self.distance, self._for_plugins
        check_empty_rows(self._schema, *about, measure)

    def _refuse_categories(self) -> None:
        if self._schema.is_category.any() and not self.distance.declared("categories"):
            names = [column.name for column in self._schema.columns if column.is_category]
            raise SettingError(
                f"{self.distance.title} takes only numbers, and the table has categories in "
                f'{listing(names)}. Use distance="gower", which takes both, or leave those columns '
                "out. A distance of your own that handles them declares categories=True."
            )

    def _refuse_gaps(self, X: Floats, numbers: Any) -> None:
        takes_gaps = self.distance.declared("gaps")
        if takes_gaps is not None and not takes_gaps and np.isnan(X).any():
            row, column = np.argwhere(np.isnan(X))[0]
            raise DataError(
                f"{self.distance.title} cannot take gaps, and column "
                f"{quote(self._schema.names[column])} has one in row {numbers[row]}. Use "
                'distance="gower" or "euclidean", which leave gaps out, or fill them in.'
            )


def _batches(n_queries: int, size: int, n_threads: int) -> list[Ints]:
    """The queries' numbers in equal batches of at most that size, as many for each thread."""
    n_batches = -(-n_queries // (size * n_threads)) * n_threads
    size = -(-n_queries // n_batches)
    return [np.arange(at, min(at + size, n_queries)) for at in range(0, n_queries, size)]


def _progress(total: int) -> Callable[[int], None]:
    """A function by which any thread says that it has finished so many more queries."""
    done, lock = 0, threading.Lock()

    def advance(more: int) -> None:
        nonlocal done
        with lock:
            done += more
            report(Progress("Finding neighbours", done, total))

    return advance
