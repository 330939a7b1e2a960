"""k nearest neighbours, for classification and regression."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Self, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import Array, Floats
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.index import Index
from treehood.components.leaf import Leaf
from treehood.components.model_class import model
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
from treehood.saved import Saved
from treehood.tables.inputs import Names, TableLike
from treehood.tables.several import Combinations
from treehood.tables.table import Table


class _Answers(NamedTuple):
    """What the queries get at one k."""

    predictions: Array
    """Class numbers, or numbers."""
    probabilities: list[Floats]
    """For each target, if they are wanted."""


class _KNN(KeepsRows):
    """What the classifier and the regressor share."""

    takes_several_targets = True

    leaf: str | Leaf | None
    _several: Combinations | None = None
    """With several targets, each row holds the number of its combination of them."""
    _vote: Vote
    _tie_breakers: tuple[TieBreaker, ...]
    _leaf: tuple[Leaf, ...]
    _rules: tuple[VotingRules, ...]
    """For each target."""
    _local_formulas: bool = True
    """False in format 2, where a linear leaf fills gaps from all rows, with no limits."""
    outputs_: tuple[str, ...]
    """The names of the columns that `predict` gives, for several targets or a leaf's outputs."""

    @document_parameters
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep a copy of the rows. A weight multiplies a row's vote; at 0 the row is absent."""
        matrix = self._training.matrix
        targets, weights = self.read_target(y, sample_weight, len(matrix))
        weights = np.ones(len(matrix)) if weights is None else weights.copy()
        self._several = self._training.several
        kind = np.float64 if self._count_labels() is None else np.int64
        self._assemble(TrainingRows(matrix.copy(), targets.astype(kind), weights))
        return self

    @document_parameters
    def predict(self, X: TableLike) -> Array:
        """The winning label or, in regression, the voters' weighted mean or `leaf`.

        With several targets it is `[query, target]`: the same neighbours vote on each.
        """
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
        return ((self._named(one.predictions), self._get_probabilities(one)) for one in results)

    @document_parameters
    def ballots(self, X: TableLike) -> list[Ballot]:
        """For each query, who voted, with what weight, and how any tie was broken.

        Examples
        --------
        >>> ballot = KNNClassifier(2).fit([[0], [4]], ["b", "a"]).ballots([[1]])[0]
        >>> ballot.distances, ballot.totals, ballot.prediction, ballot.decided_by
        ((1.0, 3.0), {'a': 1.0, 'b': 1.0}, 'b', 'nearest')
        """
        if self._targets is not None:
            raise self._targets.refuse("A ballot", "kneighbors gives the rows that voted.")
        search = self._start_search(self._read_queries(X), self._k)
        ballots: dict[int, Ballot] = {}

        def record() -> None:
            for _, election in self._hold_elections(search, [self._k]):
                cases = election.voters.queue.cases.tolist()
                ballots.update(zip(cases, write_ballots(election, self._rules[0]), strict=True))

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
        y = self._rows.y[rows]
        if self._several is not None:
            y = self._several.look_up(y)
        return self.schema_.decode(self._rows.X[rows]), self._named(y)

    def _hold_elections(self, search: Search, ks: Sequence[int]) -> Iterator[tuple[int, Election]]:
        """The algorithm: find each query's nearest rows, and let the k nearest vote."""
        for batch in search.take_batches():
            for queue in search.find(batch):
                for k in ks:
                    voters = Voters(queue, k)
                    for target, rules in enumerate(self._rules):
                        yield target, elect(voters, rules, search)

    def _start_search(self, queries: Queries | None, k: int) -> Search:
        merge: Merge | None = "wholly"
        if self._leaf:
            merge = None  # a leaf sees each row's own values
        elif self._count_labels() is not None or self._vote.uses_labels:
            merge = "by label"
        n_totals = max(len(rules.class_weights) for rules in self._rules)
        return Search(self._rows, queries, k, merge=merge, n_totals=n_totals)

    def _answer(
        self, queries: Queries | None, ks: list[int], with_probabilities: bool
    ) -> list[_Answers]:
        """The answers at each k, from one search."""
        search = self._start_search(queries, max(ks))
        shape = (len(search), len(self.outputs_)) if self.outputs_ else (len(search),)
        kind = np.int64 if self.task == "classification" else np.float64
        widths = [len(rules.class_weights) for rules in self._rules] if with_probabilities else []
        answers = {}
        for k in ks:
            probabilities = [np.empty((len(search), n_classes)) for n_classes in widths]
            answers[k] = _Answers(np.empty(shape, kind), probabilities)

        def record() -> None:
            for target, election in self._hold_elections(search, list(answers)):
                predictions, probabilities = answers[election.voters.k]
                cases = election.voters.queue.cases
                place = cases if self._several is None else (cases, target)
                predictions[place] = election.answers
                if probabilities:
                    least = self._rules[target].min_probability
                    probabilities[target][cases] = election.find_probabilities(least)

        search.run(record, self.n_jobs)
        return [answers[k] for k in ks]

    def get_state(self) -> dict[str, Any]:
        state = super().get_state() | {"local_formulas": self._local_formulas}
        return state if self._several is None else state | {"combinations": self._several.values}

    def set_state(self, state: dict[str, Any]) -> None:
        self._local_formulas = state.get("local_formulas") is True
        if self._targets is not None:
            self._several = Combinations.from_state(Saved(state, "state."), self._targets)
        super().set_state(state)

    def _count_labels(self) -> int | None:
        return super()._count_labels() if self._several is None else len(self._several.values)

    def _get_probabilities(self, answers: _Answers) -> Any:
        """As `predict_proba` gives them, or None if they were not worked out."""
        found = answers.probabilities
        return found[0] if len(found) == 1 else found or None

    def _named(self, answers: Array) -> Array:
        return self._to_labels(answers) if self.task == "classification" else answers

    def _voting_plugins(self) -> Sequence[Component]:
        has_labels = self.task == "classification"
        self._vote = self._component(Vote, "vote")
        self._tie_breakers = self._components(TieBreaker, "label_ties") if has_labels else ()
        self._leaf = () if self.leaf is None else (self._component(Leaf, "leaf"),)
        if self._targets is not None and self._leaf:
            raise self._targets.refuse(self._leaf[0].title)
        return self._vote, *self._tie_breakers, *self._leaf

    def _describe_voting(self) -> list[str]:
        all_vote = self._rows.all_ties
        at_last = "all as near as the last vote" if all_vote else "the earlier row votes"
        lines = [f"vote: {self._vote.spec}", f"equal distances: {at_last}"]
        lines += [f"leaf: {leaf.spec}" for leaf in self._leaf]
        if self.task == "classification":
            names = [rule.spec for rule in self._tie_breakers] or ["their order"]
            lines.append(f"tied labels: {', then '.join(names)}")
        if self._rules[0].min_probability:
            lines.append(f"least probability: {self._rules[0].min_probability:g}")
        if self._targets is not None:
            lines.append(f"targets: {', '.join(self._targets.names)}")
        return lines

    def _assemble(self, training: TrainingRows) -> None:
        super()._assemble(training)
        if self._several is None:
            classes = self.classes_ if self.task == "classification" else None
            rules = self._make_rules(classes, None)
            self._rules = (rules,)
            self.outputs_ = rules.leaf.outputs if rules.leaf else ()
            return
        targets = self._several.targets
        pairs = zip(targets.classes or [None] * len(targets), self._several.values.T, strict=True)
        self._rules = tuple(self._make_rules(classes, values.copy()) for classes, values in pairs)
        self.outputs_ = targets.names

    def _make_rules(self, classes: Array | None, by_combination: Array | None) -> VotingRules:
        """How one target is voted on."""
        rows = self._rows
        y = rows.y if by_combination is None else by_combination[rows.y]
        class_weights, mean = training_prior(y[rows.present], rows.weights[rows.present], classes)
        n_classes = 0 if classes is None else len(classes)
        local_leaf = None
        for leaf in self._leaf:
            local_leaf = restarting(
                partial(LocalLeaf, leaf, rows, self.schema_, n_classes, self._local_formulas)
            )
        rules = VotingRules(
            vote=self._vote,
            tie_breakers=self._tie_breakers,
            classes=classes,
            class_weights=class_weights,
            mean=mean,
            seed=rows.seed,
            costs=self.costs_,
            leaf=local_leaf,
            min_probability=self._read_min_probability(),
            by_combination=by_combination,
        )
        restarting(rules.try_out)
        return rules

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
        """Each class's share of the vote, `[query, class]`, in the order of `classes_`.

        With several targets it is a list, with such an array for each.
        """
        [answers] = self._answer(self._read_queries(X), [self._k], with_probabilities=True)
        return cast(Floats, self._get_probabilities(answers))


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
