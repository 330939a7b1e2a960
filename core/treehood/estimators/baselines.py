"""The two learners that every other should beat: one underfits, and one overfits."""

from typing import Any, Self

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Array, Bools, Floats, Ints, ranges
from treehood.components.caller import restarting
from treehood.components.ties import TieBreak, TieBreaker
from treehood.errors import DataError
from treehood.estimators.model import Model
from treehood.estimators.stored_rows import rows_from_json, rows_to_json
from treehood.neighbors.duplicates import as_keys, distinct, fingerprints, merged_rows
from treehood.saved import Saved
from treehood.text import plural

_CELLS = 1 << 20


class _Baseline(Model):
    def _columns_used(self) -> Bools:
        """A baseline ignores the columns, or memorizes them by design: neither needs a warning."""
        return np.zeros(len(self.schema_), bool)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Floats, Ints, Floats]:
        matrix = self._read_rows(X)
        codes, weights = self._read_target(y, sample_weight, len(matrix))
        weights = np.ones(len(matrix)) if weights is None else weights
        with np.errstate(over="ignore"):
            if weights.sum() == np.inf:
                raise DataError("The weights add up to more than a float holds. Scale them down.")
        return matrix, codes.astype(np.int64), weights

    def _tie_break(self) -> TieBreak:
        n_classes = len(self.classes_)
        return TieBreak(
            self._components(TieBreaker, "label_ties"),
            self.classes_.tolist,
            n_classes,
            "to a baseline's labels",
            lambda n, rng: {"prior": rng.dirichlet(np.ones(n_classes), n)},
            self._randomness(),
        )


def _winners(totals: Floats, prior: Floats, tie_break: TieBreak) -> Ints:
    tied = totals >= totals.max(axis=1, keepdims=True) * (1 - ROUNDING)
    return tie_break(tied, lambda cases: {"prior": np.tile(prior, (len(cases), 1))})[0]


@attrs.define(slots=False, eq=False, repr=False)
class MajorityClassifier(_Baseline):
    """Always the commonest training label, whatever the row.

    >>> print(MajorityClassifier().fit([[1], [2], [3]], ["a", "b", "b"]))
    Always 'b' (66.7% of the training rows)
    """

    label_ties: Any = "first"
    categorical: Any = attrs.field(default=(), kw_only=True)
    class_weight: Any = attrs.field(default=None, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count the labels."""
        with self._fitting():
            _, codes, weights = self._read(X, y, sample_weight)
            self._shares = np.bincount(codes, weights, len(self.classes_)) / weights.sum()
            won = restarting(lambda: _winners(self._shares[None], self._shares, self._tie_break()))
            self._answer = int(won[0])
        return self

    def predict(self, X: Any) -> Array:
        """The commonest label, once for each row."""
        n_rows = len(self._encode(X))
        return self.classes_.take(np.full(n_rows, self._answer))

    def predict_proba(self, X: Any) -> Floats:
        """The classes' shares of the training rows, once for each row."""
        n_rows = len(self._encode(X))
        return np.tile(self._shares, (n_rows, 1))

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        label, share = self.classes_.tolist()[self._answer], self._shares[self._answer]
        return f"Always {label!r} ({share:.1%} of the training rows)"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def _state(self) -> dict[str, Any]:
        return {"shares": self._shares.tolist(), "answer": [self._answer]}

    def _restore(self, state: Saved) -> None:
        shares = self._shares = state.floats("shares", len(self.classes_))
        are_shares = shares.min() >= 0 and shares.max() < 2 and abs(shares.sum() - 1) < 1e-6
        state.require(are_shares, "shares", "do not add up to 1")
        self._answer = int(state.ints("answer", 1, 0, len(shares))[0])
        leads = shares[self._answer] >= shares.max() * (1 - 2 * ROUNDING)
        state.require(leads, "answer", "is not the commonest label")


@attrs.define(slots=False, eq=False, repr=False)
class Memorizer(_Baseline):
    """Looks a row up, and answers with the majority of the training rows identical to it.

    For any other row it guesses, each training label being equally likely. A guess depends only on
    `random_state` and the row, so asking again, or in another batch, gives the same.

    >>> model = Memorizer().fit([[1], [1], [1], [2]], ["a", "a", "b", "b"])
    >>> model.predict([[1], [2]]).tolist()
    ['a', 'b']
    """

    label_ties: Any = "first"
    categorical: Any = attrs.field(default=(), kw_only=True)
    class_weight: Any = attrs.field(default=None, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remember the rows."""
        with self._fitting():
            self._memorize(*self._read(X, y, sample_weight))
            self._seed = int(self._randomness()().integers(2**53))
            self._answers = restarting(self._majorities)
        return self

    def predict(self, X: Any) -> Array:
        """The remembered label, or a guess."""
        answers = self._look_up(self._encode(X))[0]
        return self.classes_[answers]

    def predict_proba(self, X: Any) -> Floats:
        """The labels' shares among the identical training rows. A guess is given as certain."""
        answers, known, kinds = self._look_up(self._encode(X))
        totals = np.zeros((len(answers), len(self.classes_)))
        totals[~known, answers[~known]] = 1
        totals[known] = self._totals(kinds[known])
        shares: Floats = totals / totals.sum(axis=1, keepdims=True)
        return shares

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return f"Remembers {plural(len(self._rows), 'different row')}, and guesses at any other"

    def _memorize(self, X: Floats, codes: Ints, weights: Floats) -> None:
        present = weights.nonzero()[0]
        first, kind = distinct(X[present])
        rows = X[present[first]]
        order = as_keys(rows).argsort()
        self._rows = rows[order]
        self._keys = as_keys(self._rows)
        self._members = merged_rows(present, order.argsort()[kind], codes, weights, by_label=True)
        self._guesses = np.unique(self._members.labels)

    def _totals(self, kinds: Ints) -> Floats:
        members = self._members
        sizes = members.bounds[kinds + 1] - members.bounds[kinds]
        entries = ranges(members.bounds[kinds], sizes)
        totals = np.zeros((len(kinds), len(self.classes_)))
        cells = np.arange(len(kinds)).repeat(sizes), members.labels[entries]
        totals[cells] = members.weights[entries]
        return totals

    def _majorities(self) -> Ints:
        members, tie_break = self._members, self._tie_break()
        prior = np.bincount(members.labels, members.weights, len(self.classes_))
        answers: Ints = members.labels[members.bounds[:-1]]
        disputed = (np.diff(members.bounds) > 1).nonzero()[0]
        for some in np.array_split(disputed, len(disputed) * len(prior) // _CELLS + 1):
            answers[some] = _winners(self._totals(some), prior / members.weights.sum(), tie_break)
        return answers

    def _look_up(self, X: Floats) -> tuple[Ints, Array, Ints]:
        """The answers, which rows are known, and where those are remembered."""
        keys = as_keys(X)
        kinds = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        known = self._keys[kinds] == keys
        guesses = self._guesses[fingerprints(X, self._seed) % np.uint64(len(self._guesses))]
        return np.where(known, self._answers[kinds], guesses), known, kinds

    def _state(self) -> dict[str, Any]:
        members = self._members
        rows = self._rows.repeat(np.diff(members.bounds), axis=0)
        return {
            **rows_to_json(rows, members.labels, members.weights),
            "answers": self._answers.tolist(),
            "seed": [self._seed],
        }

    def _restore(self, state: Saved) -> None:
        self._memorize(*rows_from_json(state, self.schema_, len(self.classes_)))
        self._answers = state.ints("answers", len(self._rows), 0, len(self.classes_))
        self._seed = int(state.ints("seed", 1)[0])
