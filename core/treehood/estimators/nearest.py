"""The nearest training rows, with no vote: what every kNN can say, and `NearestNeighbors`."""

import itertools
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, NoReturn, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Array, Bools, Floats, Ints, offsets
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.distance import Distance
from treehood.components.index import Index
from treehood.components.model_class import model
from treehood.errors import DataError, ModelFileError, PluginError, SettingError, warn
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.model import Model
from treehood.estimators.setting_types import Seed
from treehood.neighbors.all_distances import measure_all, measure_from_training_rows
from treehood.neighbors.neighborhood import Neighborhood, Queries, TrainingRows
from treehood.neighbors.queries import Search
from treehood.neighbors.scale import SCALES
from treehood.tables import read_labels, read_targets
from treehood.tables.inputs import Names, TableLike, unpack
from treehood.tables.table import Schema, Table
from treehood.text import plural
from treehood.threads import thread_count

DistanceSetting = str | Distance | Callable[..., Any]
"""A name, a decorated distance or a bare function of two rows."""

MOST_PAIRS = 250_000_000
"""More distances than this are refused, since they would take gigabytes."""


class KeepsRows(Model):
    """A model that keeps its training rows, and finds the nearest of them."""

    answers_by = "neighbors"

    k: int
    distance: DistanceSetting
    scale: str | None
    n_jobs: int | None
    scale_: str | None
    """The scaling in use, which is never "auto"."""
    _rows: Neighborhood
    _k: int

    @document_parameters
    def kneighbors(self, X: TableLike = None, k: int | None = None) -> tuple[Floats, Ints]:
        """The distances and training row numbers of the k nearest, `[query, neighbour]`.

        They come nearest first, and the earlier row first on a tie.

        Parameters
        ----------
        X : table
            The queries. By default they are the training rows, and none is its own neighbour.
        k : int
            How many rows to give for each query, if not the model's own `k`.
        """
        queries = self._read_optional_queries(X)
        [k] = self._at_most([self._k if k is None else k], leave_one_out=X is None)
        search = Search(self._rows, queries, k)
        distances = np.empty((len(search), k))
        rows = np.empty((len(search), k), np.int64)

        def record() -> None:
            for batch in search.take_batches():
                for queue in search.find(batch):
                    nearest = queue.nearest_rows(k, self._rows.present)
                    distances[queue.cases] = nearest.distances
                    rows[queue.cases] = nearest.indices

        search.run(record, self.n_jobs)
        return distances, rows

    @document_parameters
    def radius_neighbors(
        self, X: TableLike = None, radius: float | None = None
    ) -> tuple[Array, Array]:
        """As `kneighbors`, for all the rows within a distance: an array for each query.

        Parameters
        ----------
        X : table
            The queries. By default they are the training rows, and none is its own neighbour.
        radius : float
            The greatest distance that counts as near. It must be given.

        Examples
        --------
        >>> distances, rows = NearestNeighbors(1).fit([[0], [3], [9]]).radius_neighbors([[2]], 2)
        >>> distances[0].tolist(), rows[0].tolist()
        ([1.0, 2.0], [1, 0])
        """
        if isinstance(radius, bool) or not (isinstance(radius, Real) and float(radius) >= 0):
            raise SettingError(f"radius is {radius!r}; give a distance of 0 or more.")
        queries = self._read_optional_queries(X)
        search = Search(self._rows, queries, 1, radius=float(radius))
        distances = np.empty(len(search), object)
        rows = np.empty(len(search), object)
        sizes = np.zeros(len(search), np.int64)

        def record() -> None:
            for batch in search.take_batches():
                for queue in search.find(batch):
                    found = queue.all_rows()
                    is_near = found.distances < np.inf
                    counts = is_near.sum(axis=1)
                    sizes[queue.cases] = counts
                    advice = "Give a smaller radius, or fewer queries at a time."
                    _refuse_too_many(int(sizes.sum()), advice)
                    distances[queue.cases] = _split_runs(found.distances[is_near], counts)
                    rows[queue.cases] = _split_runs(found.indices[is_near], counts)

        search.run(record, self.n_jobs)
        return distances, rows

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        rows = self._rows
        what = {"classification": "vote of the ", "regression": "mean of the "}.get(self.task, "")
        n_rows = plural(len(rows.present), "row")
        n_columns = plural(rows.points.shape[1], "column")
        lines = [
            f"The {what}{self._k:,} nearest of {n_rows}, in {n_columns}",
            f"distance: {rows.distance.spec}",
            f"scale: {rows.scale or 'none'}",
        ]
        if rows.index.name != "auto":
            lines.append(f"index: {rows.index.spec}")
        return "\n  ".join([*lines, *self._describe_voting()])

    def get_state(self) -> dict[str, Any]:
        return self._rows.get_training_rows().to_state()

    def set_state(self, state: dict[str, Any]) -> None:
        try:
            self._assemble(TrainingRows.from_state(state, self.schema_, self._count_labels()))
        except (PluginError, DataError) as error:
            raise ModelFileError(f"its plugins do not work with what it holds. {error}") from None

    def _assemble(self, training: TrainingRows) -> None:
        """Check the settings, and build the engine: afresh, or from a model file's rows."""
        is_loaded = training.learned is not None
        k = self._count("k", 1)
        thread_count(self.n_jobs)
        distance = self._resolve_distance()
        index = self._component(Index, "index")
        plugins = [distance, index, *self._voting_plugins()]
        if not is_loaded and any(map(_draws_lots, plugins)):
            training = attrs.evolve(training, seed=int(self.make_rng().integers(2**53)))
        is_voting = self.task != "neighbors"
        self._rows = Neighborhood(
            self.schema_,
            training,
            distance=distance,
            index=index,
            all_ties=not is_voting or self._option("distance_ties", ("all", "first")) == "all",
            scale=self._option("scale", SCALES),
            has_one_target=self._targets is None,
        )
        restarting(lambda: self._rows.try_out(is_loaded))
        self.scale_ = self._rows.scale
        self._k = min(k, len(self._rows.present))
        if not is_loaded:
            self._at_most([k])

    def _count_labels(self) -> int | None:
        """How many different labels the rows may hold; None if they hold numbers."""
        return len(self.classes_) if self.task == "classification" else None

    def _resolve_distance(self) -> Distance:
        if isinstance(self.distance, Component) or not callable(self.distance):
            return self._component(Distance, "distance")
        name = str(getattr(self.distance, "__name__", ""))
        wrapped = Distance(function=self.distance, name=name if name.isidentifier() else "function")
        return self._component(Distance, "distance", wrapped)

    def _voting_plugins(self) -> Sequence[Component]:
        return ()

    def _describe_voting(self) -> list[str]:
        return []

    def _drops_identifiers(self) -> bool:
        """To a distance on text, a name is the very thing to measure."""
        return super()._drops_identifiers() and not self._resolve_distance().text

    def _read_queries(self, X: Any) -> Queries:
        encoded = self._encode(X)
        return self._rows.prepare_queries(encoded, X)

    def _read_optional_queries(self, X: Any) -> Queries | None:
        """None stands for the training rows."""
        self._require_fitted()
        return None if X is None else self._read_queries(X)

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
        if self._rows.distance.text:  # new text is no cause for a warning
            return ~self.schema_.is_category
        return np.ones(len(self.schema_), bool)


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class NearestNeighbors(KeepsRows):
    """Finds the training rows most like a row. It needs no target.

    Fit it on a table, and then ask `kneighbors` or `radius_neighbors`. It keeps the rows, and so
    does a file that it is saved to.

    Parameters
    ----------
    k : int
        How many rows `kneighbors` gives, unless it is told otherwise.
    identifiers : {"drop", "keep"}
        Whether to leave out the columns that only number the rows. Text is always measured.

    Examples
    --------
    >>> NearestNeighbors(1).fit([[0], [1], [9]]).kneighbors()[1].tolist()
    [[1], [0], [1]]
    """

    task = "neighbors"

    k: int = 5
    distance: DistanceSetting = attrs.field(default="euclidean", kw_only=True)
    scale: str | None = attrs.field(default="auto", kw_only=True)
    index: str | Index = attrs.field(default="auto", kw_only=True)
    categorical: Names | None = attrs.field(default=(), kw_only=True)
    identifiers: str = attrs.field(default="drop", kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Seed = attrs.field(default=0, kw_only=True)

    def _leave_out(self, schema: Schema, identifiers: list[int]) -> Schema:
        """Text stays, since equal names are what finds duplicates."""
        numbers = [place for place in identifiers if not schema.is_category[place]]
        return super()._leave_out(schema, numbers)

    @document_parameters
    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Keep a copy of the rows. `y` is only for a distance that learns from a target."""
        matrix = self._training.matrix
        if y is not None:
            has_fractions = np.asarray(y).dtype.kind == "f" and (np.asarray(y) % 1).any()
            n = len(matrix)
            y = read_targets(y, n) if has_fractions else read_labels(y, n)[1].astype(np.int64)
        self._assemble(TrainingRows(matrix.copy(), y, np.ones(len(matrix))))
        return self

    @property
    def score(self) -> NoReturn:
        raise AttributeError("NearestNeighbors predicts nothing, so it has no score.")


@document_parameters
def pairwise(
    X: TableLike,
    Y: TableLike = None,
    distance: DistanceSetting = "euclidean",
    *,
    y: ArrayLike | None = None,
    **settings: object,
) -> Floats:
    """The distance from each row of X to each row of Y.

    Parameters
    ----------
    Y : table
        By default X. It stands for the training rows: the scaling and the distance learn their
        ranges from it. One row has no range, so then they learn from X.
    y : array-like
        Y's target, for a distance that learns from one.
    settings : keywords
        `scale`, `categorical` and `identifiers`, as for `NearestNeighbors`.

    Returns
    -------
    array, `[row of X, row of Y]`
        More than 250 million pairs are refused. A large table of numbers may be filled by SciPy or
        a matrix product, so its last digits may differ from those of `kneighbors`.

    Examples
    --------
    >>> pairwise([[5, "a"]], [[0, "a"], [10, "b"]], "gower").tolist()
    [[0.25, 0.75]]
    """
    finder = NearestNeighbors(1, distance=distance).set_params(**settings)
    if Y is None:
        rows = finder.fit(X, y)._rows
        queries = None
    elif y is None and unpack(Y).n_rows == 1 < unpack(X).n_rows:
        rows = finder.fit(_keep_columns(X, like=Y))._rows
        lone_row = finder._read_queries(Y)
        return restarting(lambda: measure_from_training_rows(rows, lone_row))
    else:
        rows = finder.fit(Y, y)._rows
        queries = finder._read_queries(X)
    n_queries = len(rows.X if queries is None else queries.X)
    _refuse_too_many(n_queries * len(rows.X), "NearestNeighbors finds only the near ones.")
    return restarting(lambda: measure_all(rows, queries))


def _keep_columns(X: TableLike, like: TableLike) -> TableLike:
    """X with only the other table's columns, in its order, if it has them all by name."""
    given = unpack(X)
    wanted = unpack(like)
    if not (given.named and wanted.named and set(wanted.names) <= set(given.names)):
        return X
    if isinstance(X, Table):
        return X.select(wanted.names)
    columns = dict(zip(given.names, given.columns, strict=True))
    return {name: columns[name] for name in wanted.names}


def _split_runs(values: Array, sizes: Ints) -> Array:
    """An array of arrays: the runs of those sizes."""
    bounds = offsets(sizes).tolist()
    runs = (values[start:end] for start, end in itertools.pairwise(bounds))
    return np.fromiter(runs, object, len(sizes))


def _refuse_too_many(n_pairs: int, advice: str) -> None:
    if n_pairs > MOST_PAIRS:
        raise SettingError(f"That is more than {MOST_PAIRS:,} pairs of rows. {advice}")


def _draws_lots(plugin: Component) -> bool:
    return "rng" in plugin.inputs or plugin.asks(getattr(plugin, "learn", None), "rng")
