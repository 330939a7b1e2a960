"""A fitted kNN: the training rows, the search through them and the rules of the vote."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from treehood.arrays import Array, Floats, Ints
from treehood.components.caller import restarting
from treehood.components.distance import Distance
from treehood.components.ties import TieBreaker
from treehood.components.vote import Vote
from treehood.errors import DataError, SettingError
from treehood.neighbors import duplicates
from treehood.neighbors.ballot import Ballot, ballots
from treehood.neighbors.duplicates import Members
from treehood.neighbors.election import Election, Rules
from treehood.neighbors.found import Found
from treehood.neighbors.learned import Learned, learn
from treehood.neighbors.scaling import learn_scaling
from treehood.neighbors.search import Search
from treehood.neighbors.voters import LeftOut, Queue, Voters, members_at
from treehood.tables import Schema
from treehood.tables.cells import listing, quote


class Neighborhood:
    """It owns `X` (encoded, unscaled), `y` and `weights`. `learned` comes from a model file."""

    def __init__(
        self,
        schema: Schema,
        X: Floats,
        y: Array,
        weights: Floats,
        classes: Array | None,
        *,
        distance: Distance,
        vote: Vote,
        tie_breakers: tuple[TieBreaker, ...],
        all_ties: bool,
        scale: str | None,
        seed: int,
        learned: Learned | None = None,
    ) -> None:
        self.X, self.y, self.weights = X, y, weights
        self.distance, self.all_ties, self.scale = distance, all_ties, scale
        self.present: Ints = weights.nonzero()[0]
        self._schema = schema
        self._refuse_categories()
        rows = X if len(self.present) == len(X) else X[self.present]
        y, weights = y[self.present], weights[self.present]
        self._refuse_gaps(rows, self.present)
        self._scaling = learn_scaling(scale, rows, schema.is_category)
        rows = self._scaled(rows)
        if learned is None:
            learned = learn(distance, rows, y, weights, schema.columns)
        first, self._point = duplicates.distinct(rows)
        points = rows if len(first) == len(rows) else rows[first]
        self.search = Search(distance, learned, points, schema.is_category)
        self.rules = Rules(vote, tie_breakers, classes, *_prior(y, weights, classes), seed)
        restarting(self._try_out)

    def _try_out(self) -> None:
        """Call the plugins, so that one which does not suit is refused now."""
        self.search.try_out()
        election = Election(self.rules)
        self._merges_by_label = self.rules.classes is not None or election.reads_labels()

    def answers(
        self, X: Floats | None, ks: Sequence[int], shares: bool, n_jobs: int | None
    ) -> list[tuple[Array, Floats | None]]:
        """At each k, the answers and perhaps the classes' shares. No X is leave-one-out."""
        n, width = len(self.X if X is None else X), len(self.rules.class_weights)
        results = [
            (np.empty(n, self.y.dtype), np.empty((n, width)) if shares else None) for _ in ks
        ]

        def count(cases: Ints, queries: Floats, queue: Queue) -> None:
            election = Election(self.rules)
            for k, (answers, table) in zip(ks, results, strict=True):
                outcome = election.hold(Voters(queue, k), queries)
                answers[cases] = outcome.answers
                if table is not None:
                    table[cases] = outcome.totals / outcome.totals.sum(axis=1, keepdims=True)

        self._visit(X, max(ks), self.all_ties, count, n_jobs)
        return results

    def ballots(self, X: Floats, k: int, n_jobs: int | None) -> list[Ballot]:
        cast: dict[int, Ballot] = {}

        def count(cases: Ints, queries: Floats, queue: Queue) -> None:
            election, voters = Election(self.rules), Voters(queue, k)
            outcome = election.hold(voters, queries)
            made = ballots(voters, outcome, self.rules.classes, election.tie_break)
            cast.update(zip(cases.tolist(), made, strict=True))

        self._visit(X, k, self.all_ties, count, n_jobs)
        return [cast[case] for case in range(len(X))]

    def nearest(self, X: Floats, k: int, n_jobs: int | None) -> tuple[Floats, Ints]:
        """The distances and the numbers of the k nearest rows."""
        distances, rows = np.empty((len(X), k)), np.empty((len(X), k), np.int64)

        def note(cases: Ints, queries: Floats, queue: Queue) -> None:
            distances[cases], rows[cases] = queue.nearest_rows(k, self.present)

        self._visit(X, k, False, note, n_jobs)
        return distances, rows

    def _visit(
        self,
        X: Floats | None,
        k: int,
        merged: bool,
        visit: Callable[[Ints, Floats, Queue], None],
        n_jobs: int | None,
    ) -> None:
        """Search, and hand `visit` the queues of a few queries at a time, in any order."""
        queries = self._as_queries(self.X if X is None else X)
        members = self._merged if merged else self._single
        k += X is None

        def queues(cases: Ints, found: Found) -> Iterator[tuple[Ints, Queue]]:
            most, n_classes = None if merged else k, len(self.rules.class_weights)
            for part, near in members_at(found, members, most, n_classes):
                some = cases[part]
                left_out = LeftOut(some, self.y[some], self.weights[some]) if X is None else None
                yield some, Queue(near, members, self.all_ties, left_out)

        def consume(cases: Ints, found: Found) -> None:
            for some, queue in queues(cases, found):
                visit(some, queries[some], queue)

        if len(queries):
            restarting(lambda: self.search.run(queries, k, consume, n_jobs))

    @cached_property
    def _single(self) -> Members:
        return duplicates.single_rows(self.present, self._point, self.y, self.weights)

    @cached_property
    def _merged(self) -> Members:
        if len(self.search.points) == len(self.present):
            return self._single
        return duplicates.merged_rows(
            self.present, self._point, self.y, self.weights, self._merges_by_label
        )

    def _as_queries(self, X: Floats) -> Floats:
        ordered = np.array([column.kind == "ordered" for column in self._schema.columns])
        if ordered.any():  # a value that was never seen has no place in the order
            X = np.where(ordered & (X < 0), np.nan, X)
        self._refuse_gaps(X, range(len(X)))
        return self._scaled(X)

    def _scaled(self, X: Floats) -> Floats:
        return X if self._scaling is None else self._scaling(X)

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


def _prior(y: Array, weights: Floats, classes: Array | None) -> tuple[Floats, float]:
    """The weight of each class; or the whole weight, and the mean."""
    with np.errstate(over="ignore"):
        total = weights.sum(keepdims=True)
    if total[0] == np.inf:
        raise DataError("The rows' weights add up to more than a float can hold. Scale them down.")
    if classes is not None:
        return np.bincount(y, weights, len(classes)).astype(float), 0.0
    return total, float(duplicates.weighted_means(np.zeros(len(y), np.int64), y, weights, total)[0])
