"""A kNN that chooses its distance, scaling, column weights, k and vote."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood_learners.tuned import Classifies, Settings, Tuned, name_score

_WEIGHED = "weights='mutual_information'"

# Names are exact, so that nothing a user installs or registers changes the lists.
CANDIDATES: list[Settings] = [
    {"distance": "treehood/manhattan", "scale": "range"},
    {"distance": "treehood/euclidean", "scale": "standard"},
    {"distance": "treehood/value_difference(p=1)"},
    {"distance": "treehood/value_difference(p=2)"},
    {"distance": f"treehood/manhattan({_WEIGHED})", "scale": "range"},
    {"distance": f"treehood/euclidean({_WEIGHED})", "scale": "standard"},
    {"distance": f"treehood/value_difference(p=1, {_WEIGHED})"},
    {"distance": f"treehood/value_difference(p=2, {_WEIGHED})"},
    {"distance": "treehood/euclidean"},
]
KS = (1, 3, 5, 7, 11, 15, 23, 35)
LARGE_KS = (55, 85, 127)
"""Also tried where the probabilities matter, since a few voters give only rough ones."""
LEAST_PROBABILITY = 0.001
"""No model that is chosen by log loss gives less, or one sure mistake would cost it inf."""
VOTES = ("treehood/majority", "treehood/inverse_distance(power=2)", "treehood/rank")

FOLDS = 5
FINALISTS = 2
"""Every candidate is tried with the first vote, and only these best ones with the others."""
MOST_HELD_OUT = 3000
"""Rows to score a candidate on. More would cost time, and seldom change the choice."""


class _Fold(NamedTuple):
    training: tuple[treehood.Table, Array, Array]
    X: treehood.Table
    y: Array
    weights: Array


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class _TunedKNN(Tuned):
    candidates: Any = None
    categorical: Any = ()
    identifiers: str = "drop"
    n_jobs: int | None = None
    random_state: Any = 0

    def _choose(
        self, X: Any, y: Any, sample_weight: Any, seed: int
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        metric = self._read_metric()
        common: dict[str, Any] = {"vote": VOTES[0]}
        if metric == "log_loss":
            common["min_probability"] = LEAST_PROBABILITY
        candidates = [{**common, **one} for one in self._listed(CANDIDATES)]
        # This fit checks the input, and gives it back as a table that folds can be taken from.
        X, y = self._model({"k": 1, **candidates[0]}, seed).fit(X, y, sample_weight).training_rows()
        weights = np.ones(len(y)) * np.asarray(1 if sample_weight is None else sample_weight, float)
        folds = list(self._folds(X, y, weights, np.random.default_rng(seed)))
        if not folds:
            return {"k": 1, **candidates[0]}, []
        scores: list[tuple[float, float, int, dict[str, Any]]] = []
        total = len(candidates) + FINALISTS * (len(VOTES) - 1)

        def attempt(settings: Settings) -> None:
            scores.append(self._best_k(settings, folds, seed, place=len(scores)))
            treehood.report(treehood.Progress("Choosing the neighbours", len(scores), total))

        for candidate in candidates:
            attempt(candidate)
        for *_, place, _ in sorted(scores)[:FINALISTS]:
            for vote in VOTES[1:]:
                attempt(candidates[place] | {"vote": vote})
        scores.sort()
        return scores[0][-1], [one | name_score(metric, loss) for loss, *_, one in scores]

    def _folds(
        self, X: treehood.Table, y: Array, weights: Array, rng: np.random.Generator
    ) -> Iterator[_Fold]:
        """Stratified. Leaving one row out would be cheaper, but a distance that learns from the
        labels would then have seen that row's.
        """
        rows = weights.nonzero()[0]
        worth = weights * self._class_worth(y, weights)
        room = MOST_HELD_OUT
        for fold in treehood.stratified_folds(y[rows], FOLDS, rng):
            held = rng.permutation(rows[fold])[:room]
            rest = np.delete(rows, fold)
            if len(held) and worth[rest].any():
                room -= len(held)
                yield _Fold(
                    (X.take(rest), y[rest], weights[rest]), X.take(held), y[held], worth[held]
                )

    def _class_worth(self, y: Array, weights: Array) -> Array:
        """What `class_weight` makes each row's mistake count."""
        given = self.get_params().get("class_weight")
        if given is None:
            return np.ones(len(y))
        labels, codes = np.unique(y, return_inverse=True)
        if isinstance(given, Mapping):
            return np.array([given.get(v, given.get(str(v), 1)) for v in labels.tolist()])[codes]
        return np.array(1 / np.maximum(np.bincount(codes, weights), 1e-300))[codes]

    def _best_k(
        self, settings: Settings, folds: list[_Fold], seed: int, place: int
    ) -> tuple[float, float, int, dict[str, Any]]:
        """The least loss at any k; then, for ties, the squared error of the probabilities."""
        fewest = min(len(fold.training[1]) for fold in folds)
        metric = self._read_metric()
        known = KS if metric == "error" and self.costs_ is None else KS + LARGE_KS
        ks = [settings["k"]] if "k" in settings else [k for k in known if k <= fewest]
        losses = np.zeros((len(ks), 2))
        aucs = []
        for fold in folds:
            model = self._model({**settings, "k": ks[0]}, seed).fit(*fold.training)
            for loss, (answers, shares) in zip(losses, model.sweep(fold.X, ks), strict=True):
                if shares is None:
                    loss[0] += fold.weights @ treehood.loss(answers, fold.y, self.task)
                    continue
                truth = fold.y[:, None] == model.classes_
                loss[0] += fold.weights @ self._find_losses(fold.y, answers, shares * truth)
                loss[1] += fold.weights @ ((shares - truth) ** 2).sum(axis=1)
                if metric == "auc":
                    aucs.append(self._find_aucs(fold, model.classes_, shares))
        losses /= sum(fold.weights.sum() for fold in folds) or 1
        if metric == "auc":
            by_class = np.ma.masked_invalid(aucs).reshape(len(folds), len(ks), -1).mean(axis=0)
            losses[:, 0] = 1 - by_class.mean(axis=1).filled(0.5)
        (least, squares), k = min(zip(losses.tolist(), ks, strict=True))
        return least, squares, place, {**settings, "k": k}

    def _find_losses(self, y: Array, answers: Array, for_truth: Array) -> Array:
        """Each row's log loss, or its mistake's cost. `for_truth` is 0 at every wrong class."""
        if self._read_metric() == "log_loss":
            given = for_truth.sum(axis=1)  # 0 for a class that the fold's model never saw
            return np.asarray(-np.log(np.where(given > 0, given, LEAST_PROBABILITY)))
        if self.costs_ is None:
            return treehood.loss(answers, y, self.task)
        return self.costs_[self.classes_.searchsorted(y), self.classes_.searchsorted(answers)]

    def _find_aucs(self, fold: _Fold, classes: Array, shares: Array) -> Array:
        """For every class of the whole table, of which the fold's model knew only `classes`."""
        wide = np.zeros((len(shares), len(self.classes_)))
        there = fold.weights > 0
        wide[:, self.classes_.searchsorted(classes)] = shares
        y = self.classes_.searchsorted(fold.y[there])
        return treehood.auc_by_class(y, wide[there], fold.weights[there])


@treehood.model()
@treehood.document_parameters
@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class TunedKNNClassifier(_TunedKNN, Classifies):
    """A kNN for labels that chooses k, the distance and the vote by cross-validation: `tuned_knn`.

    Attributes
    ----------
    chosen_ : dict
        The settings that it chose.
    scores_ : list of dict
        All that it tried, best first.
    best_estimator_ : Model
        The chosen model, fitted on all the rows.
    """

    class_weight: Any = None
    costs: Any = None
    metric: str = "error"

    def _kind(self) -> Any:
        return treehood.KNNClassifier


@treehood.model()
@treehood.document_parameters
class TunedKNNRegressor(_TunedKNN):
    """A kNN for numbers that chooses k, the distance and the vote by cross-validation.

    Attributes
    ----------
    chosen_ : dict
        The settings that it chose.
    scores_ : list of dict
        All that it tried, best first.
    best_estimator_ : Model
        The chosen model, fitted on all the rows.
    """

    task = "regression"

    def _kind(self) -> Any:
        return treehood.KNNRegressor
