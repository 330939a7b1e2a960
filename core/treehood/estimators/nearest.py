"""The nearest training rows, with no vote: what every kNN can say, and `NearestNeighbors`."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NoReturn, Self

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.distance import Distance
from treehood.components.index import Index
from treehood.components.model import model
from treehood.errors import DataError, ModelFileError, PluginError, SettingError, warn
from treehood.estimators.model import Model
from treehood.neighbors import saved_rows
from treehood.neighbors.neighborhood import Neighborhood
from treehood.neighbors.summary import describe_neighbors
from treehood.neighbors.voters import Queue
from treehood.tables import Schema, read_labels, read_targets
from treehood.text import plural
from treehood.threads import thread_count

MOST_PAIRS = 250_000_000
"""More distances than this are refused, since they would take gigabytes."""


class KeepsRows(Model):
    """A model that keeps its training rows, and finds the nearest of them."""

    answers_by = "neighbors"

    k: int
    distance: Any
    scale: str | None
    n_jobs: int | None
    _rows: Neighborhood
    _k: int

    def kneighbors(self, X: Any = None, k: int | None = None) -> tuple[Floats, Ints]:
        """The distances and training row numbers of the k nearest, `[query, neighbour]`.

        They come nearest first, and the earlier row first on a tie. With no X the queries are the
        training rows, and none is its own neighbour.
        """
        queries, n_queries = self._queries(X)
        [k] = self._at_most([self._k if k is None else k], leave_one_out=X is None)
        distances, rows = np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)

        def note(cases: Ints, _: Floats, queue: Queue) -> None:
            distances[cases], rows[cases] = queue.nearest_rows(k, self._rows.present)

        self._rows.search(queries, k, note, self.n_jobs)
        return distances, rows

    def radius_neighbors(self, X: Any = None, radius: Any = None) -> tuple[Array, Array]:
        """As `kneighbors`, for all the rows no further than `radius`: an array for each query.

        >>> distances, rows = NearestNeighbors(1).fit([[0], [3], [9]]).radius_neighbors([[2]], 2)
        >>> distances[0].tolist(), rows[0].tolist()
        ([1.0, 2.0], [1, 0])
        """
        if isinstance(radius, bool) or not (isinstance(radius, Real) and float(radius) >= 0):
            raise SettingError(f"radius is {radius!r}; give a distance of 0 or more.")
        queries, n_queries = self._queries(X)
        distances, rows = np.empty(n_queries, object), np.empty(n_queries, object)
        sizes = np.zeros(n_queries, np.int64)

        def note(cases: Ints, _: Floats, queue: Queue) -> None:
            found = queue.all_rows()
            sizes[cases] = (found.distances < np.inf).sum(axis=1)
            _refuse_too_many(int(sizes.sum()), "Give a smaller radius, or fewer queries at a time.")
            for case, near, numbers in zip(cases, *found, strict=True):
                distances[case] = near[: sizes[case]].copy()
                rows[case] = numbers[: sizes[case]].copy()

        self._rows.search(queries, 1, note, self.n_jobs, radius=float(radius))
        return distances, rows

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        used = self._settings | self._plugins | {"distance": self._rows.distance}
        shape = len(self._rows.present), len(self.schema_)
        return describe_neighbors(self.task, self._k, shape, used)

    def get_state(self) -> dict[str, Any]:
        rows = self._rows
        return saved_rows.to_json(rows.X, rows.y, rows.weights, rows.seed, rows.learned)

    def set_state(self, state: dict[str, Any]) -> None:
        n_classes = len(self.classes_) if self.task == "classification" else None
        try:
            self._assemble(*saved_rows.from_json(state, self.schema_, n_classes))
        except (PluginError, DataError) as error:
            raise ModelFileError(f"its plugins do not work with what it holds. {error}") from None

    def _assemble(
        self, X: Floats, y: Array | None, weights: Floats, seed: int = 0, learned: Any = None
    ) -> None:
        """Check the settings, and build the engine: afresh, or from what was `learned`."""
        k = self._count("k", 1)
        thread_count(self.n_jobs)
        is_bare = callable(self.distance) and not isinstance(self.distance, Component)
        bare = _as_distance(self.distance) if is_bare else None
        distance = self._component(Distance, "distance", bare)
        index, voting = self._component(Index, "index"), self._voting_plugins()
        if learned is None and any(map(_draws_lots, [distance, index, *voting])):
            seed = int(self.make_rng().integers(2**53))
        is_voting = self.task != "neighbors"
        self._rows = Neighborhood(
            self.schema_,
            X,
            y,
            weights,
            distance=distance,
            index=index,
            all_ties=not is_voting or self._option("distance_ties", ("all", "first")) == "all",
            scale=self.scale,
            seed=seed,
            learned=learned,
        )
        restarting(lambda: self._rows.try_out(is_loaded=learned is not None))
        self._k = min(k, len(self._rows.present))
        if learned is None:
            self._at_most([k])
            self._rows.check_empty_rows()

    def _voting_plugins(self) -> Sequence[Component]:
        return ()

    def _queries(self, X: Any) -> tuple[Floats | None, int]:
        """The encoded queries, or None for the training rows; and how many they are."""
        self._require_fitted()
        queries = None if X is None else self._encode(X)
        return queries, len(self._rows.X if queries is None else queries)

    def _at_most(self, ks: list[Any], leave_one_out: bool = False) -> list[int]:
        """Those values of k, checked, and cut down to the number of rows that there are."""
        n_rows = len(self._rows.present) - leave_one_out
        if not n_rows:
            raise DataError("Leaving one row out takes at least 2 training rows; there is 1.")
        for k in ks:
            if isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1:
                raise SettingError(f"k is {k!r}; give a whole number of 1 or more.")
        if max(ks, default=0) > n_rows:
            rows = plural(n_rows, "training row")
            warn(f"k = {max(ks)} is more than the {rows} to choose from, so all of them are used.")
        return [min(int(k), n_rows) for k in ks]

    def _columns_used(self) -> Bools:
        return np.ones(len(self.schema_), bool)


@model()
@attrs.define(slots=False, eq=False, repr=False)
class NearestNeighbors(KeepsRows):
    """Finds the training rows most like a row. It needs no target.

    The settings are those of `KNNClassifier`.

    >>> NearestNeighbors(1).fit([[0], [1], [9]]).kneighbors()[1].tolist()
    [[1], [0], [1]]
    """

    task = "neighbors"

    k: int = 5
    distance: Any = attrs.field(default="euclidean", kw_only=True)
    scale: str | None = attrs.field(default=None, kw_only=True)
    index: Any = attrs.field(default="auto", kw_only=True)
    categorical: Any = attrs.field(default=(), kw_only=True)
    identifiers: str = attrs.field(default="drop", kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)

    def _leave_out(self, schema: Schema, identifiers: list[int]) -> Schema:
        """Text stays, since equal names are what finds duplicates."""
        numbers = [place for place in identifiers if not schema.is_category[place]]
        return super()._leave_out(schema, numbers)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the rows. `y` is only for a distance that learns from a target."""
        matrix = self._training.matrix
        if y is not None:
            has_fractions = np.asarray(y).dtype.kind == "f" and (np.asarray(y) % 1).any()
            n = len(matrix)
            y = read_targets(y, n) if has_fractions else read_labels(y, n)[1].astype(np.int64)
        self._assemble(matrix.copy(), y, np.ones(len(matrix)))
        return self

    @property
    def score(self) -> NoReturn:
        raise AttributeError("NearestNeighbors predicts nothing, so it has no score.")


def pairwise(
    X: Any, Y: Any = None, distance: Any = "euclidean", *, y: Any = None, **settings: Any
) -> Floats:
    """The distance from each row of X to each row of Y, `[row of X, row of Y]`. Y defaults to X.

    Y stands for the training rows: the distance learns its ranges and the like from Y, and from
    Y's target `y` if it needs one. The other settings are `scale` and `categorical`.

    >>> pairwise([[5, "a"]], [[0, "a"], [10, "b"]], "gower").tolist()
    [[0.25, 0.75]]
    """
    fitted = NearestNeighbors(1, distance=distance, **settings).fit(X if Y is None else Y, y)
    rows, queries = fitted._rows, fitted._rows.X if Y is None else fitted._encode(X)
    _refuse_too_many(len(queries) * len(rows.X), "NearestNeighbors finds only the near ones.")
    has_no_spread = any(np.isinf(array).any() for array in rows.learned.values())
    if len(rows.X) == 1 < len(queries) and (has_no_spread or rows.scale in ("standard", "range")):
        warn("The columns' spreads are learned from Y, which is one row. Swap X and Y.")
    return rows.distances(queries)


def _refuse_too_many(n_pairs: int, advice: str) -> None:
    if n_pairs > MOST_PAIRS:
        raise SettingError(f"That is more than {MOST_PAIRS:,} pairs of rows. {advice}")


def _draws_lots(plugin: Component) -> bool:
    return "rng" in plugin.inputs or plugin.asks(getattr(plugin, "learn", None), "rng")


def _as_distance(function: Any) -> Distance:
    name = str(getattr(function, "__name__", ""))
    return Distance(function=function, name=name if name.isidentifier() else "function")
