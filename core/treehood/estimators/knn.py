"""k nearest neighbours, for classification and regression."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import attrs
import numpy as np

from treehood.arrays import Array, Floats, Ints
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.leaf import Leaf
from treehood.components.model import model
from treehood.components.ties import TieBreaker, name_rules
from treehood.components.vote import Vote
from treehood.errors import DataError, SettingError
from treehood.estimators.nearest import KeepsRows
from treehood.neighbors.ballots import Ballot, write_ballots
from treehood.neighbors.elect import Outcome, VotingRules, elect, training_prior
from treehood.neighbors.local import LocalLeaf
from treehood.neighbors.voters import Queue, Voters
from treehood.tables import Table


class _KNN(KeepsRows):
    """What the classifier and the regressor share."""

    leaf: Any
    _vote: Vote
    _tie_breakers: tuple[TieBreaker, ...]
    _leaf: tuple[Leaf, ...]
    _rules: VotingRules
    _local: LocalLeaf | None
    outputs_: tuple[str, ...]
    """The names of the columns that `predict` gives, if the leaf has several."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the rows. A weight multiplies a row's vote; at 0 the row is absent."""
        matrix = self._training.matrix
        targets, weights = self.read_target(y, sample_weight, len(matrix))
        weights = np.ones(len(matrix)) if weights is None else weights.copy()
        kind = np.int64 if self.task == "classification" else np.float64
        self._assemble(matrix.copy(), targets.astype(kind), weights)
        return self

    def predict(self, X: Any) -> Array:
        """The winning label or, in regression, the voters' weighted mean or `leaf`."""
        return self._named(self._answers(self._encode(X), [self._k], False)[0][0])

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
        queries, _ = self._queries(X)
        if not isinstance(ks, Iterable):
            raise SettingError(f"ks is {ks!r}; give several values of k, such as range(1, 11).")
        ks = list(ks)
        self._at_most(ks, leave_one_out=X is None)
        ks = [min(int(k), len(self._rows.present)) for k in ks]
        shares = probabilities and self.task == "classification"
        results = self._answers(queries, ks, shares) if ks else []
        return ((self._named(answers), table) for answers, table in results)

    def ballots(self, X: Any) -> "list[Ballot]":
        """For each query, who voted, with what weight, and how any tie was broken.

        >>> ballot = KNNClassifier(2).fit([[0], [4]], ["b", "a"]).ballots([[1]])[0]
        >>> ballot.distances, ballot.totals, ballot.prediction, ballot.decided_by
        ((1.0, 3.0), {'a': 1.0, 'b': 1.0}, 'b', 'nearest')
        """
        queries = self._encode(X)
        ballots: dict[int, Ballot] = {}

        def note(_: int, cases: Ints, voters: Voters, outcome: Outcome) -> None:
            fields = ("rows", "distances", "labels", "counts")
            seen = outcome._asdict() | {name: getattr(voters.queue, name) for name in fields}
            if winners := outcome.winners:
                seen["tied"] = winners.tied
                seen["decided_by"] = name_rules(self._rules.tie_breakers, winners.decided_by)
            written = write_ballots(seen | {"sizes": voters.sizes}, self._rules.classes)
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

    def _hold_elections(
        self, X: Floats | None, ks: list[int], observe: Callable[[int, Ints, Voters, Outcome], None]
    ) -> None:
        """Find, then vote. `observe` gets each result, with the place of its k and its queries."""

        rules, local = self._rules, self._local
        unscaled = self._rows.X if X is None or local is None else self._rows.unseen_as_gaps(X)

        def vote(cases: Ints, queries: Floats, queue: Queue) -> None:
            for place, k in enumerate(ks):
                voters = Voters(queue, k)
                leaf = partial(local.answer, unscaled[cases], voters) if local else None
                observe(place, cases, voters, elect(voters, rules, queries, leaf))

        by_label = rules.classes is not None or rules.vote.uses_labels
        merge: Any = None if local else "by label" if by_label else "wholly"
        n_totals = len(rules.class_weights)
        self._rows.search(X, max(ks), vote, self.n_jobs, merge=merge, n_totals=n_totals)

    def _answers(
        self, X: Floats | None, ks: list[int], shares: bool
    ) -> list[tuple[Array, Floats | None]]:
        """At each k, the answers and perhaps the classes' shares."""
        n, width = len(self._rows.X if X is None else X), len(self._rules.class_weights)
        shape, kind = (n, len(self.outputs_)) if self.outputs_ else n, self._rows.y.dtype
        results = [(np.empty(shape, kind), np.empty((n, width)) if shares else None) for _ in ks]

        def note(place: int, cases: Ints, _: Voters, outcome: Outcome) -> None:
            answers, table = results[place]
            answers[cases] = outcome.answers
            if table is not None and outcome.totals is not None:
                table[cases] = outcome.totals / outcome.totals.sum(axis=1, keepdims=True)

        self._hold_elections(X, ks, note)
        return results

    def _named(self, answers: Array) -> Array:
        return self.classes_[answers] if self.task == "classification" else answers

    def _voting_plugins(self) -> Sequence[Component]:
        has_labels = self.task == "classification"
        self._vote = self._component(Vote, "vote")
        self._tie_breakers = self._components(TieBreaker, "label_ties") if has_labels else ()
        self._leaf = () if self.leaf is None else (self._component(Leaf, "leaf"),)
        return self._vote, *self._tie_breakers, *self._leaf

    def _assemble(
        self, X: Floats, y: Array | None, weights: Floats, seed: int = 0, learned: Any = None
    ) -> None:
        super()._assemble(X, y, weights, seed, learned)
        rows, classes = self._rows, self.classes_ if self.task == "classification" else None
        prior = training_prior(rows.y[rows.present], weights[rows.present], classes)
        self._rules = VotingRules(
            self._vote, self._tie_breakers, classes, *prior, rows.seed, self.costs_
        )
        restarting(self._rules.try_out)
        self._local, n_classes = None, 0 if classes is None else len(classes)
        for leaf in self._leaf:
            self._local = restarting(partial(LocalLeaf, leaf, rows, self.schema_, n_classes))
        self.outputs_ = self._local.outputs if self._local else ()


@model()
@attrs.define(slots=False, eq=False, repr=False)
class KNNClassifier(_KNN):
    """The label that wins the vote of the k nearest training rows.

    `distance`, `index`, `vote` and `label_ties` name plugins; `distance` may be a bare function.
    With `distance_ties="all"` every row as near as the k-th votes, and with "first" exactly k do,
    the earlier rows first. `scale` is None, "standard", "range" or "length". A `leaf` is fitted to
    each query's voters, with their votes as weights, and answers in their place.

    >>> model = KNNClassifier(k=3).fit([[1], [2], [3], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[2.9]]).tolist(), model.predict_proba([[2.9]]).round(2).tolist()
    (['a'], [[0.67, 0.33]])
    """

    k: int = 5
    distance: Any = attrs.field(default="euclidean", kw_only=True)
    vote: Any = attrs.field(default="majority", kw_only=True)
    leaf: Any = attrs.field(default=None, kw_only=True)
    label_ties: Any = attrs.field(default=("nearest", "first"), kw_only=True)
    distance_ties: str = attrs.field(default="all", kw_only=True)
    scale: str | None = attrs.field(default=None, kw_only=True)
    index: Any = attrs.field(default="auto", kw_only=True)
    categorical: Any = attrs.field(default=(), kw_only=True)
    identifiers: str = attrs.field(default="drop", kw_only=True)
    class_weight: Any = attrs.field(default=None, kw_only=True)
    costs: Any = attrs.field(default=None, kw_only=True)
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
    leaf: Any = attrs.field(default=None, kw_only=True)
    distance_ties: str = attrs.field(default="all", kw_only=True)
    scale: str | None = attrs.field(default=None, kw_only=True)
    index: Any = attrs.field(default="auto", kw_only=True)
    categorical: Any = attrs.field(default=(), kw_only=True)
    identifiers: str = attrs.field(default="drop", kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)
