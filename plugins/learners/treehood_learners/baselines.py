"""The two learners that every other should beat: one underfits, and one overfits."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

import treehood
from treehood import Array
from treehood.text import plural

_CELLS = 1 << 20
"""Ties are broken on at most this many rows times classes at once."""


@attrs.define(slots=False, eq=False, repr=False)
class _Baseline(treehood.Model):
    label_ties: Any = "first"
    categorical: Any = attrs.field(default=(), kw_only=True)
    class_weight: Any = attrs.field(default=None, kw_only=True)
    costs: Any = attrs.field(default=None, kw_only=True)
    random_state: Any = attrs.field(default=0, kw_only=True)

    def _rows_of(self, X: Any) -> Array:
        return self.schema_.encode(X, type(self).__name__)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array]:
        """The encoded rows, their class numbers and their weights."""
        rows = self._rows_of(X)
        codes, weights = self.read_target(y, sample_weight, len(rows))
        weights = np.ones(len(rows)) if weights is None else weights
        with np.errstate(over="ignore"):
            if weights.sum() == np.inf:
                raise treehood.DataError(
                    "The weights add up to more than a float holds. Scale them down."
                )
        return rows, codes.astype(np.int64), weights


@treehood.model()
@treehood.document_parameters
class MajorityClassifier(_Baseline):
    """Always the commonest training label, or with `costs` the cheapest, whatever the row.

    Examples
    --------
    >>> print(MajorityClassifier().fit([[1], [2], [3]], ["a", "b", "b"]))
    Always 'b' (66.7% of the training rows)
    """

    _shares: Array
    _answer: int

    @treehood.document_parameters
    def fit(
        self, X: treehood.TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Count the labels."""
        _, codes, weights = self._read(X, y, sample_weight)
        self._shares = np.bincount(codes, weights, len(self.classes_)) / weights.sum()
        self._answer = int(self.choose_labels(self._shares[None], self._shares)[0])
        return self

    @treehood.document_parameters
    def predict(self, X: treehood.TableLike) -> Array:
        """The commonest label, once for each row."""
        n_rows = len(self._rows_of(X))
        return self.classes_.take(np.full(n_rows, self._answer))

    @treehood.document_parameters
    def predict_proba(self, X: treehood.TableLike) -> Array:
        """The classes' shares of the training rows, once for each row."""
        n_rows = len(self._rows_of(X))
        return np.tile(self._shares, (n_rows, 1))

    def _for_file(self) -> Self:
        """It looks at no cell, so its file needs no category."""
        columns = [
            attrs.evolve(column, categories=()) if column.is_category else column
            for column in self.schema_.columns
        ]
        return self._replace_learned(schema_=attrs.evolve(self.schema_, columns=tuple(columns)))

    def get_state(self) -> dict[str, Any]:
        return {"shares": self._shares, "answer": [self._answer]}

    def set_state(self, state: dict[str, Any]) -> None:
        saved = treehood.Saved(state, "state.")
        shares = self._shares = saved.floats("shares", len(self.classes_))
        are_shares = shares.min() >= 0 and shares.max() < 2 and abs(shares.sum() - 1) < 1e-6
        saved.require(are_shares, "shares", "do not add up to 1")
        self._answer = int(saved.ints("answer", 1, 0, len(shares))[0])
        leads = self.costs_ is not None or np.isclose(shares[self._answer], shares.max())
        saved.require(leads, "answer", "is not the commonest label")

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        label = self.classes_.tolist()[self._answer]
        share = self._shares[self._answer]
        return f"Always {label!r} ({share:.1%} of the training rows)"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


@treehood.model()
@treehood.document_parameters
class Memorizer(_Baseline):
    """Looks a row up, and answers with the majority of the training rows identical to it.

    For any other row it guesses, each training label being equally likely. A guess depends only on
    `random_state` and the row, so asking again, or in another batch, gives the same.

    Examples
    --------
    >>> model = Memorizer().fit([[1], [1], [1], [2]], ["a", "a", "b", "b"])
    >>> model.predict([[1], [2]]).tolist()
    ['a', 'b']
    """

    _keys: Array
    _bounds: Array
    _labels: Array
    _weights: Array
    _answers: Array
    _guesses: Array
    _seed: int

    @treehood.document_parameters
    def fit(
        self, X: treehood.TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Remember the rows."""
        self._memorize(*self._read(X, y, sample_weight))
        self._seed = int(self.make_rng().integers(2**53))
        self._answers = self._find_majorities()
        return self

    @treehood.document_parameters
    def predict(self, X: treehood.TableLike) -> Array:
        """The remembered label, or a guess."""
        answers = self._look_up(self._rows_of(X))[0]
        return self.classes_.take(answers)

    @treehood.document_parameters
    def predict_proba(self, X: treehood.TableLike) -> Array:
        """The labels' shares among the identical training rows. A guess is given as certain."""
        answers, known, places = self._look_up(self._rows_of(X))
        totals = np.zeros((len(answers), len(self.classes_)))
        totals[~known, answers[~known]] = 1
        totals[known] = self._totals(places[known])
        shares: Array = totals / totals.sum(axis=1, keepdims=True)
        return shares

    def get_state(self) -> dict[str, Any]:
        return {
            "rows": self._keys.repeat(np.diff(self._bounds)).view(np.float64),
            "targets": self._labels,
            "weights": self._weights,
            "answers": self._answers,
            "seed": [self._seed],
        }

    def set_state(self, state: dict[str, Any]) -> None:
        saved = treehood.Saved(state, "state.")
        n_classes = len(self.classes_)
        codes = saved.ints("targets", None, 0, n_classes)
        saved.require(len(codes), "targets", "is empty")
        rows = saved.floats("rows", len(codes) * len(self.schema_), gaps=True)
        weights = np.ones(len(codes))
        if len(saved.floats("weights", None)):  # none stands for all 1
            weights = saved.floats("weights", len(codes))
        is_usable = weights.min() >= 0 and 0 < sum(weights.tolist()) < np.inf
        saved.require(is_usable, "weights", "are negative, all zero or too large")
        self._memorize(rows.reshape(len(codes), -1), codes, weights)
        self._answers = saved.ints("answers", len(self._keys), 0, n_classes)
        self._seed = int(saved.ints("seed", 1)[0])

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return f"Remembers {plural(len(self._keys), 'different row')}, and guesses at any other"

    def _memorize(self, rows: Array, codes: Array, weights: Array) -> None:
        """Keep each distinct row's key, in order, and an entry for each label that it came with.

        Key i has the entries from `_bounds[i]` up to `_bounds[i + 1]`.
        """
        present = weights.nonzero()[0]
        present = present[weights[present].argsort()]  # so that no sum depends on the rows' order
        self._keys, place = np.unique(_as_keys(rows[present]), return_inverse=True)
        pairs, entry = np.unique(place * len(self.classes_) + codes[present], return_inverse=True)
        owners, self._labels = np.divmod(pairs, len(self.classes_))
        self._weights = np.bincount(entry, weights[present])
        self._bounds = owners.searchsorted(np.arange(len(self._keys) + 1))
        self._guesses = np.unique(self._labels)

    def _totals(self, places: Array) -> Array:
        """`[place, class]`: the training weight at those keys."""
        totals = np.zeros((len(places), len(self.classes_)))
        starts = self._bounds[places]
        sizes = np.diff(self._bounds)[places]
        for step in range(sizes.max(initial=0)):
            cases = (sizes > step).nonzero()[0]
            entries = starts[cases] + step
            totals[cases, self._labels[entries]] = self._weights[entries]
        return totals

    def _find_majorities(self) -> Array:
        prior = np.bincount(self._labels, self._weights, len(self.classes_)) / self._weights.sum()
        answers: Array = self._labels[self._bounds[:-1]]
        disputed = (np.diff(self._bounds) > 1).nonzero()[0]
        for some in np.array_split(disputed, len(disputed) * len(prior) // _CELLS + 1):
            answers[some] = self.choose_labels(self._totals(some), prior)
        return answers

    def _look_up(self, rows: Array) -> tuple[Array, Array, Array]:
        """The answers, which rows are known, and the places of those among the keys."""
        keys = _as_keys(rows)
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        known = self._keys[places] == keys
        draws = treehood.fingerprints(rows, self._seed) % np.uint64(len(self._guesses))
        return np.where(known, self._answers[places], self._guesses[draws]), known, places


def _as_keys(rows: Array) -> Array:
    """Each row's bytes as one value, which can be sorted and looked up."""
    alike = np.ascontiguousarray(np.where(np.isnan(rows), np.nan, rows + 0.0))  # one gap, one zero
    return alike.view(f"V{8 * rows.shape[1]}").ravel()
