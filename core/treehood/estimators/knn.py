"""k nearest neighbours, for classification and regression."""

from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import Any, Self

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.distance import Distance
from treehood.components.index import Index
from treehood.components.model import model
from treehood.components.ties import TieBreaker
from treehood.components.vote import Vote
from treehood.errors import DataError, ModelFileError, PluginError, SettingError, warn
from treehood.estimators.model import Model
from treehood.estimators.stored_rows import rows_from_json, rows_to_json
from treehood.neighbors import learned
from treehood.neighbors.ballot import Ballot as Ballot
from treehood.neighbors.ballot import write_ballots
from treehood.neighbors.elect import Outcome, VotingRules, elect, training_prior
from treehood.neighbors.neighborhood import Neighborhood
from treehood.neighbors.scaling import SCALES
from treehood.neighbors.voters import Queue, Voters
from treehood.saved import Saved
from treehood.specs import parse_name
from treehood.tables import Table
from treehood.text import plural
from treehood.threads import thread_count


class _KNN(Model):
    """What the classifier and the regressor share."""

    answers_by = "neighbors"
    _notes_own_input = True

    k: int
    distance: Any
    index: Any
    n_jobs: int | None
    _k: int
    _rows: Neighborhood
    _rules: VotingRules

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the rows. A weight multiplies a row's vote; at 0 the row is absent."""
        with self._fitting():
            matrix = self._read_rows(X)
            targets, weights = self._read_target(y, sample_weight, len(matrix))
            weights = np.ones(len(matrix)) if weights is None else weights.copy()
            kind = np.int64 if self.task == "classification" else np.float64
            self._assemble(matrix.copy(), targets.astype(kind), weights)
            self._k = self._at_most([self._k], len(self._rows.present))[0]
        return self

    def predict(self, X: Any) -> Array:
        """The winning label or, in regression, the weighted mean of the voters' targets."""
        return self._named(self._answers(self._encode(X), [self._k], False)[0][0])

    def kneighbors(self, X: Any, k: int | None = None) -> tuple[Floats, Ints]:
        """The distances and training row numbers of the k nearest, `[query, neighbour]`.

        They come nearest first, and the earlier row first on a tie.
        """
        queries = self._encode(X)
        k = self._k if k is None else self._at_most([k], len(self._rows.present))[0]
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)

        def note(cases: Ints, _: Floats, queue: Queue) -> None:
            distances[cases], rows[cases] = queue.nearest_rows(k, self._rows.present)

        self._rows.search(queries, k, note, self.n_jobs)
        return distances, rows

    def sweep(
        self, X: Any, ks: Iterable[int], *, probabilities: bool = True
    ) -> Iterator[tuple[Array, Floats | None]]:
        """For each k in turn, `(predictions, probabilities)` of a model with that k, by one search.

        The probabilities are None in regression, and when they are not wanted. With `X=None` the
        queries are the training rows, each without its own vote. What `scale`, `class_weight` and
        the distance learned from all the rows is kept.

        >>> model = KNNClassifier(1).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"])
        >>> [labels.tolist() for labels, _ in model.sweep([[2.1]], [1, 3])]
        [['b'], ['a']]
        >>> next(model.sweep(None, [1]))[0].tolist()
        ['a', 'a', 'a', 'b']
        """
        self._require_fitted()
        queries = None if X is None else self._encode(X)
        n_rows = len(self._rows.present)
        if X is None and n_rows < 2:
            raise DataError("Leaving one row out takes at least 2 training rows; there is 1.")
        if not isinstance(ks, Iterable):
            raise SettingError(f"ks is {ks!r}; give several values of k, such as range(1, 11).")
        ks = list(ks)
        self._at_most(ks, n_rows - (X is None))
        ks = [min(int(k), n_rows) for k in ks]
        shares = probabilities and self.task == "classification"
        results = self._answers(queries, ks, shares) if ks else []
        return ((self._named(answers), table) for answers, table in results)

    def ballots(self, X: Any) -> list[Ballot]:
        """For each query, who voted, with what weight, and how any tie was broken.

        >>> ballot = KNNClassifier(2).fit([[0], [4]], ["b", "a"]).ballots([[1]])[0]
        >>> ballot.distances, ballot.totals, ballot.prediction, ballot.decided_by
        ((1.0, 3.0), {'a': 1.0, 'b': 1.0}, 'b', 'nearest')
        """
        queries = self._encode(X)
        ballots: dict[int, Ballot] = {}

        def note(_: int, cases: Ints, voters: Voters, outcome: Outcome) -> None:
            written = write_ballots(voters, outcome, self._rules)
            ballots.update(zip(cases.tolist(), written, strict=True))

        self._hold_elections(queries, [self._k], note)
        return [ballots[case] for case in range(len(queries))]

    def training_rows(self, indices: Any = None) -> tuple[Table, Array]:
        """Those training rows, or all, unscaled, and their labels or targets."""
        self._require_fitted()
        rows = np.arange(len(self._rows.X))
        if indices is not None:
            wanted: Any = indices if isinstance(indices, slice) else np.ravel(indices)
            try:
                rows = rows[wanted] if np.size(wanted) else rows[:0]
            except IndexError as error:
                raise DataError(
                    f"The training rows are numbered 0 to {len(rows) - 1}: {error}."
                ) from None
        return self.schema_.decode(self._rows.X[rows]), self._named(self._rows.y[rows])

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        rows = self._rows
        what = "vote" if self.task == "classification" else "mean"
        lines = [
            f"The {what} of the {self._k:,} nearest of {plural(len(rows.present), 'row')}, "
            f"in {plural(len(self.schema_), 'column')}",
            f"distance: {rows.distance.spec}",
            f"scale: {rows.scale or 'none'}",
            *([] if rows.index.name == "auto" else [f"index: {rows.index.spec}"]),
            f"vote: {self._rules.vote.spec}",
            "equal distances: "
            + ("all as near as the last vote" if rows.all_ties else "the earlier row votes"),
        ]
        if self.task == "classification":
            names = [rule.spec for rule in self._rules.tie_breakers] or ["their order"]
            lines.append(f"tied labels: {', then '.join(names)}")
        return "\n  ".join(lines)

    def _hold_elections(
        self, X: Floats | None, ks: list[int], observe: Callable[[int, Ints, Voters, Outcome], None]
    ) -> None:
        """Find, then vote. `observe` gets each result, with the place of its k and its queries."""

        def vote(cases: Ints, queries: Floats, queue: Queue) -> None:
            for place, k in enumerate(ks):
                voters = Voters(queue, k)
                observe(place, cases, voters, elect(voters, self._rules, queries))

        self._rows.search(X, max(ks), vote, self.n_jobs, self._rules)

    def _answers(
        self, X: Floats | None, ks: list[int], shares: bool
    ) -> list[tuple[Array, Floats | None]]:
        """At each k, the answers and perhaps the classes' shares."""
        n, width = len(self._rows.X if X is None else X), len(self._rules.class_weights)
        kind = self._rows.y.dtype
        results = [(np.empty(n, kind), np.empty((n, width)) if shares else None) for _ in ks]

        def note(place: int, cases: Ints, _: Voters, outcome: Outcome) -> None:
            answers, table = results[place]
            answers[cases] = outcome.answers
            if table is not None and outcome.totals is not None:
                table[cases] = outcome.totals / outcome.totals.sum(axis=1, keepdims=True)

        self._hold_elections(X, ks, note)
        return results

    def _named(self, answers: Array) -> Array:
        return self.classes_[answers] if self.task == "classification" else answers

    def _at_most(self, ks: list[Any], n_rows: int) -> list[int]:
        for k in ks:
            if isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1:
                raise SettingError(f"k is {k!r}; give a whole number of 1 or more.")
        if max(ks, default=0) > n_rows:
            warn(
                f"k = {max(ks)} is more than the {plural(n_rows, 'training row')} that can vote, "
                "so all of them do."
            )
        return [min(int(k), n_rows) for k in ks]

    def _assemble(self, X: Floats, y: Array, weights: Floats, state: Saved | None = None) -> None:
        """Check the settings, and build the engine."""
        self._k = self._count("k", 1)
        thread_count(self.n_jobs)
        classifies = self.task == "classification"
        vote = self._component(Vote, "vote")
        tie_breakers = self._components(TieBreaker, "label_ties") if classifies else ()
        index = self._component(Index, "index")
        if state is not None:
            seed = int(state.ints("seed", 1)[0])
        elif any("rng" in rule.inputs for rule in (index, vote, *tie_breakers)):
            seed = int(self.make_rng().integers(2**53))
        else:
            seed = 0
        self._is_bare = callable(self.distance) and not isinstance(self.distance, Component)
        bare = _as_distance(self.distance) if self._is_bare else None
        self._rows = Neighborhood(
            self.schema_,
            X,
            y,
            weights,
            distance=self._component(Distance, "distance", bare),
            index=index,
            all_ties=self._option("distance_ties", ("all", "first")) == "all",
            scale=self._option("scale", SCALES),
            seed=seed,
            learned=None if state is None else learned.from_json(state.part("learned")),
        )
        classes, present = self.classes_ if classifies else None, self._rows.present
        prior = training_prior(y[present], weights[present], classes)
        self._rules = VotingRules(vote, tie_breakers, classes, *prior, seed)
        restarting(self._rules.try_out)
        restarting(lambda: self._rows.try_out(is_loaded=state is not None))

    def _columns_used(self) -> Bools:
        return np.ones(len(self.schema_), bool)

    def _check_savable(self) -> None:
        rows = self._rows
        if self._is_bare:
            raise ModelFileError(
                f"The distance {rows.distance.name!r} is a bare function, and a model file holds "
                "only names. Decorate it with @treehood.distance(), pass it to treehood.register "
                "or install it as a plugin, and fit again. Or pickle the model."
            )
        for component in (rows.distance, rows.index, self._rules.vote, *self._rules.tie_breakers):
            try:
                parse_name(component.spec)
            except SettingError as error:
                raise ModelFileError(
                    f"{component.title} has parameters that a model file cannot hold, so pickle "
                    f"the model instead. {error}"
                ) from None

    def get_state(self) -> dict[str, Any]:
        rows = self._rows
        return {
            **rows_to_json(rows.X, rows.y, rows.weights),
            "learned": learned.to_json(rows.learned),
            "seed": [rows.seed],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        saved = Saved(state, "state.")
        n_classes = len(self.classes_) if self.task == "classification" else None
        try:
            self._assemble(*rows_from_json(saved, self.schema_, n_classes), saved)
        except (PluginError, DataError) as error:
            raise ModelFileError(f"its plugins do not work with what it holds. {error}") from None
        self._k = min(self._k, len(self._rows.present))


def _as_distance(function: Any) -> Distance:
    name = str(getattr(function, "__name__", ""))
    return Distance(function=function, name=name if name.isidentifier() else "function")


@model()
@attrs.define(slots=False, eq=False, repr=False)
class KNNClassifier(_KNN):
    """The label that wins the vote of the k nearest training rows.

    `distance`, `index`, `vote` and `label_ties` name plugins; `distance` may be a bare function.
    With `distance_ties="all"` every row as near as the k-th votes, and with "first" exactly k do,
    the earlier rows first. `scale` is None, "standard", "range" or "length".

    >>> model = KNNClassifier(k=3).fit([[1], [2], [3], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[2.9]]).tolist(), model.predict_proba([[2.9]]).round(2).tolist()
    (['a'], [[0.67, 0.33]])
    """

    k: int = 5
    distance: Any = attrs.field(default="euclidean", kw_only=True)
    vote: Any = attrs.field(default="majority", kw_only=True)
    label_ties: Any = attrs.field(default=("nearest", "first"), kw_only=True)
    distance_ties: str = attrs.field(default="all", kw_only=True)
    scale: str | None = attrs.field(default=None, kw_only=True)
    index: Any = attrs.field(default="auto", kw_only=True)
    categorical: Any = attrs.field(default=(), kw_only=True)
    class_weight: Any = attrs.field(default=None, kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, `[query, class]`, in the order of `classes_`."""
        shares = self._answers(self._encode(X), [self._k], True)[0][1]
        assert shares is not None
        return shares


@model()
@attrs.define(slots=False, eq=False, repr=False)
class KNNRegressor(_KNN):
    """The mean target of the k nearest training rows, weighted by `vote`.

    The settings are those of `KNNClassifier`.

    >>> KNNRegressor(k=2).fit([[1], [2], [9]], [10, 20, 90]).predict([[0]]).tolist()
    [15.0]
    """

    task = "regression"

    k: int = 5
    distance: Any = attrs.field(default="euclidean", kw_only=True)
    vote: Any = attrs.field(default="majority", kw_only=True)
    distance_ties: str = attrs.field(default="all", kw_only=True)
    scale: str | None = attrs.field(default=None, kw_only=True)
    index: Any = attrs.field(default="auto", kw_only=True)
    categorical: Any = attrs.field(default=(), kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)
