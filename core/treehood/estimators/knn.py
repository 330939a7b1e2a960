"""k nearest neighbours, for classification and regression."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Array, Floats
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.index import Index
from treehood.components.leaf import Leaf
from treehood.components.model import model
from treehood.components.ties import TieBreaker
from treehood.components.vote import Vote
from treehood.errors import DataError, SettingError
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.nearest import DistanceSetting, KeepsRows
from treehood.estimators.setting_types import Costs, Seed
from treehood.neighbors.ballots import Ballot, write_ballots
from treehood.neighbors.elect import Election, VotingRules, elect, training_prior
from treehood.neighbors.local import LocalLeaf
from treehood.neighbors.neighborhood import Merge, Queries, TrainingRows
from treehood.neighbors.queries import Search
from treehood.neighbors.voters import Voters
from treehood.tables.inputs import Names, TableLike
from treehood.tables.table import Table


class _Answers(NamedTuple):
    """What the queries get at one k."""

    predictions: Array
    """Class numbers, or numbers."""
    probabilities: Floats | None


class _KNN(KeepsRows):
    """What the classifier and the regressor share."""

    leaf: str | Leaf | None
    _vote: Vote
    _tie_breakers: tuple[TieBreaker, ...]
    _leaf: tuple[Leaf, ...]
    _rules: VotingRules
    _local_formulas: bool = True
    """False in format 2, where a linear leaf fills gaps from all rows, with no limits."""
    outputs_: tuple[str, ...]
    """The names of the columns that `predict` gives, if the leaf has several."""

    @document_parameters
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep a copy of the rows. A weight multiplies a row's vote; at 0 the row is absent."""
        matrix = self._training.matrix
        targets, weights = self.read_target(y, sample_weight, len(matrix))
        weights = np.ones(len(matrix)) if weights is None else weights.copy()
        kind = np.int64 if self.task == "classification" else np.float64
        self._assemble(TrainingRows(matrix.copy(), targets.astype(kind), weights))
        return self

    @document_parameters
    def predict(self, X: TableLike) -> Array:
        """The winning label or, in regression, the voters' weighted mean or `leaf`."""
        [answers] = self._answer(self._read_queries(X), [self._k], with_probabilities=False)
        return self._named(answers.predictions)

    @document_parameters
    def sweep(
        self, X: TableLike, ks: Iterable[int], *, probabilities: bool = True
    ) -> Iterator[tuple[Array, Floats | None]]:
        """For each k in turn, `(predictions, probabilities)` of a model with that k, by one search.

        Parameters
        ----------
        X : table or None
            The queries. With None they are the training rows, each without its own vote. What
            `scale`, `class_weight` and the distance learned from all the rows is kept.
        ks : iterable of int
            The values of k, such as `range(1, 11)`.
        probabilities : bool
            Whether to work them out. They are None otherwise, and in regression.

        Examples
        --------
        >>> model = KNNClassifier(1).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"])
        >>> [labels.tolist() for labels, _ in model.sweep([[2.1]], [1, 3])]
        [['b'], ['a']]
        >>> next(model.sweep(None, [1]))[0].tolist()
        ['a', 'a', 'a', 'b']
        """
        queries = self._read_optional_queries(X)
        if not isinstance(ks, Iterable):
            raise SettingError(f"ks is {ks!r}; give several values of k, such as range(1, 11).")
        ks = list(ks)
        self._at_most(ks, leave_one_out=X is None)
        ks = [min(int(k), len(self._rows.present)) for k in ks]
        with_probabilities = probabilities and self.task == "classification"
        results = self._answer(queries, ks, with_probabilities) if ks else []
        return ((self._named(one.predictions), one.probabilities) for one in results)

    @document_parameters
    def ballots(self, X: TableLike) -> list[Ballot]:
        """For each query, who voted, with what weight, and how any tie was broken.

        Examples
        --------
        >>> ballot = KNNClassifier(2).fit([[0], [4]], ["b", "a"]).ballots([[1]])[0]
        >>> ballot.distances, ballot.totals, ballot.prediction, ballot.decided_by
        ((1.0, 3.0), {'a': 1.0, 'b': 1.0}, 'b', 'nearest')
        """
        search = self._start_search(self._read_queries(X), self._k)
        ballots: dict[int, Ballot] = {}

        def record() -> None:
            for election in self._hold_elections(search, [self._k]):
                cases = election.voters.queue.cases.tolist()
                ballots.update(zip(cases, write_ballots(election, self._rules), strict=True))

        search.run(record, self.n_jobs)
        return [ballots[case] for case in range(len(search))]

    def training_rows(self, indices: Any = None) -> tuple[Table, Array]:
        """Those training rows, unscaled, and their labels or targets.

        Parameters
        ----------
        indices : array-like or slice, optional
            Row numbers from 0, such as `kneighbors` gives. By default, all the rows.
        """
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

    def _hold_elections(self, search: Search, ks: Sequence[int]) -> Iterator[Election]:
        """The algorithm: find each query's nearest rows, and let the k nearest vote."""
        for batch in search.take_batches():
            for queue in search.find(batch):
                for k in ks:
                    voters = Voters(queue, k)
                    yield elect(voters, self._rules, search)

    def _start_search(self, queries: Queries | None, k: int) -> Search:
        merge: Merge | None = "wholly"
        if self._rules.leaf is not None:
            merge = None  # a leaf sees each row's own values
        elif self.task == "classification" or self._vote.uses_labels:
            merge = "by label"
        return Search(self._rows, queries, k, merge=merge, n_totals=len(self._rules.class_weights))

    def _answer(
        self, queries: Queries | None, ks: list[int], with_probabilities: bool
    ) -> list[_Answers]:
        """The answers at each k, from one search."""
        search = self._start_search(queries, max(ks))
        shape = (len(search), len(self.outputs_)) if self.outputs_ else (len(search),)
        n_classes = len(self._rules.class_weights)
        answers = {}
        for k in ks:
            probabilities = np.empty((len(search), n_classes)) if with_probabilities else None
            answers[k] = _Answers(np.empty(shape, self._rows.y.dtype), probabilities)

        def record() -> None:
            for election in self._hold_elections(search, list(answers)):
                predictions, probabilities = answers[election.voters.k]
                cases = election.voters.queue.cases
                predictions[cases] = election.answers
                if probabilities is not None:
                    probabilities[cases] = election.find_probabilities(self._rules.min_probability)

        search.run(record, self.n_jobs)
        return [answers[k] for k in ks]

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"local_formulas": self._local_formulas}

    def set_state(self, state: dict[str, Any]) -> None:
        self._local_formulas = state.get("local_formulas") is True
        super().set_state(state)

    def _named(self, answers: Array) -> Array:
        return self.classes_[answers] if self.task == "classification" else answers

    def _voting_plugins(self) -> Sequence[Component]:
        has_labels = self.task == "classification"
        self._vote = self._component(Vote, "vote")
        self._tie_breakers = self._components(TieBreaker, "label_ties") if has_labels else ()
        self._leaf = () if self.leaf is None else (self._component(Leaf, "leaf"),)
        return self._vote, *self._tie_breakers, *self._leaf

    def _describe_voting(self) -> list[str]:
        all_vote = self._rows.all_ties
        at_last = "all as near as the last vote" if all_vote else "the earlier row votes"
        lines = [f"vote: {self._vote.spec}", f"equal distances: {at_last}"]
        lines += [f"leaf: {leaf.spec}" for leaf in self._leaf]
        if self.task == "classification":
            names = [rule.spec for rule in self._tie_breakers] or ["their order"]
            lines.append(f"tied labels: {', then '.join(names)}")
        if self._rules.min_probability:
            lines.append(f"least probability: {self._rules.min_probability:g}")
        return lines

    def _assemble(self, training: TrainingRows) -> None:
        super()._assemble(training)
        rows = self._rows
        classes = self.classes_ if self.task == "classification" else None
        class_weights, mean = training_prior(
            rows.y[rows.present], rows.weights[rows.present], classes
        )
        n_classes = 0 if classes is None else len(classes)
        local_leaf = None
        for leaf in self._leaf:
            local_leaf = restarting(
                partial(LocalLeaf, leaf, rows, self.schema_, n_classes, self._local_formulas)
            )
        self._rules = VotingRules(
            vote=self._vote,
            tie_breakers=self._tie_breakers,
            classes=classes,
            class_weights=class_weights,
            mean=mean,
            seed=rows.seed,
            costs=self.costs_,
            leaf=local_leaf,
            min_probability=self._read_min_probability(),
        )
        restarting(self._rules.try_out)
        self.outputs_ = local_leaf.outputs if local_leaf else ()

    def _read_min_probability(self) -> float:
        least = getattr(self, "min_probability", 0)
        if not (isinstance(least, Real) and 0 <= float(least) < 0.5):
            raise SettingError(f"min_probability is {least!r}; give a number from 0 to under 0.5.")
        return float(least)


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class KNNClassifier(_KNN):
    """The label that wins the vote of the k nearest training rows.

    Parameters
    ----------
    leaf : str or Leaf
        Answers in place of the vote, such as "laplace". It is fitted to each query's voters, with
        their votes as weights.
    min_probability : float
        A smaller probability is raised to this, and the row's are then rescaled to add up to 1.

    Examples
    --------
    >>> model = KNNClassifier(k=3).fit([[1], [2], [3], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[2.9]]).tolist(), model.predict_proba([[2.9]]).round(2).tolist()
    (['a'], [[0.67, 0.33]])
    """

    k: int = 5
    distance: DistanceSetting = attrs.field(default="euclidean", kw_only=True)
    vote: str | Vote = attrs.field(default="majority", kw_only=True)
    leaf: str | Leaf | None = attrs.field(default=None, kw_only=True)
    label_ties: str | TieBreaker | Sequence[str | TieBreaker] = attrs.field(
        default=("nearest", "first"), kw_only=True
    )
    distance_ties: str = attrs.field(default="all", kw_only=True)
    scale: str | None = attrs.field(default="auto", kw_only=True)
    index: str | Index = attrs.field(default="auto", kw_only=True)
    categorical: Names | None = attrs.field(default=(), kw_only=True)
    identifiers: str = attrs.field(default="drop", kw_only=True)
    class_weight: str | Mapping[Any, float] | None = attrs.field(default=None, kw_only=True)
    costs: Costs = attrs.field(default=None, kw_only=True)
    min_probability: float = attrs.field(default=0, kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Seed = attrs.field(default=0, kw_only=True)

    @document_parameters
    def predict_proba(self, X: TableLike) -> Floats:
        """Each class's share of the vote, `[query, class]`, in the order of `classes_`."""
        [answers] = self._answer(self._read_queries(X), [self._k], with_probabilities=True)
        assert answers.probabilities is not None
        return answers.probabilities


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class KNNRegressor(_KNN):
    """The mean target of the k nearest training rows, weighted by `vote`.

    Parameters
    ----------
    leaf : str or Leaf
        Answers in place of the mean, such as "median", "quantiles([0.1, 0.9])" or "linear". It is
        fitted to each query's voters, with their votes as weights.

    Examples
    --------
    >>> KNNRegressor(k=2).fit([[1], [2], [9]], [10, 20, 90]).predict([[0]]).tolist()
    [15.0]
    """

    task = "regression"

    k: int = 5
    distance: DistanceSetting = attrs.field(default="euclidean", kw_only=True)
    vote: str | Vote = attrs.field(default="majority", kw_only=True)
    leaf: str | Leaf | None = attrs.field(default=None, kw_only=True)
    distance_ties: str = attrs.field(default="all", kw_only=True)
    scale: str | None = attrs.field(default="auto", kw_only=True)
    index: str | Index = attrs.field(default="auto", kw_only=True)
    categorical: Names | None = attrs.field(default=(), kw_only=True)
    identifiers: str = attrs.field(default="drop", kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Seed = attrs.field(default=0, kw_only=True)
