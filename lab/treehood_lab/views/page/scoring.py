"""Training and held-out rows, and how answers for them are scored."""

from typing import Any, Self

import attrs
import numpy as np

from treehood import Array, Column, loss
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.losses import find_losses
from treehood_lab.views.plane import some

MOST_DOTS = 400


@attrs.frozen(eq=False)
class ScoredRows:
    """Rows with their truth: a place in `labels` or, where that is None, a number."""

    name: str
    rows: Examples
    labels: Column | None
    truth: Array
    weights: Array
    costs: Array | None
    """`[actual, predicted]`, if the model has costs."""
    judged: Any
    """A regression model, if it declares a loss of its own."""

    @classmethod
    def of(
        cls,
        name: str,
        rows: Examples,
        labels: Column | None,
        costs: Array | None = None,
        judged: Any = None,
    ) -> Self:
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        return cls(name, rows, labels, coded(rows.y, labels), weights, costs, judged)

    def take(self, rows: Array) -> Self:
        truth, weights = self.truth[rows], self.weights[rows]
        return attrs.evolve(self, rows=self.rows.take(rows), truth=truth, weights=weights)

    def losses(self, answers: Array) -> Array:
        """The weighted mistakes, costs, declared losses or squared errors of coded answers."""
        if self.judged is not None:
            return np.asarray(find_losses(self.judged, self.rows, answers) * self.weights)
        if self.costs is not None:
            return np.asarray(self.costs[self.truth, answers] * self.weights)
        return np.asarray(loss(_first(answers), self.truth, self.rows.task) * self.weights)

    def error(self, total: Any) -> Any:
        """The share wrong, the mean cost or loss, or the RMSE, for a total of `losses`."""
        mean = total / self.weights.sum()
        return (np.sqrt(mean) if self.labels is None and self.judged is None else mean).tolist()

    def pairs(self, answers: Array) -> list[list[float]]:
        """`[truth, answer, weight]`: of every pair that occurs or, in regression, of some rows."""
        if self.labels is None:
            rows = some(np.arange(len(answers)), MOST_DOTS)
            table = np.column_stack([self.truth[rows], _first(answers)[rows], self.weights[rows]])
        else:
            pairs, pair = np.unique(np.c_[self.truth, answers], axis=0, return_inverse=True)
            table = np.column_stack([pairs, np.bincount(pair.ravel(), self.weights)])
        return [[int(v) if v.is_integer() else v for v in row] for row in table.tolist()]


def labels_of(model: Any, parts: list[Examples]) -> Column | None:
    """The model's classes, and then any that only the other rows have."""
    if parts[0].task == "regression":
        return None
    classes = facts_of(model).classes
    seen = [*([] if classes is None else [classes]), *(np.unique(part.y) for part in parts)]
    return Column("y", "category", tuple(dict.fromkeys(y for ys in seen for y in ys.tolist())))


def costs_of(model: Any, labels: Column | None) -> Array | None:
    """The model's costs. To miss a label that it does not know costs 1."""
    if labels is None or (own := getattr(model, "costs_", None)) is None:
        return None
    costs = 1 - np.eye(len(labels.categories))
    costs[: len(own), : len(own)] = own
    return costs


def effective_size(weights: Array) -> float:
    """Kish's: how many rows of equal weight would tell as much as these."""
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled**2).sum())


def _first(answers: Array) -> Array:
    """A vector is drawn by its first entry."""
    return answers if answers.ndim == 1 else answers[:, 0]


def coded(answers: Any, labels: Column | None) -> Array:
    """Places in `labels`; or numbers, or vectors of them."""
    if labels is None:
        return np.asarray(answers, float)
    return np.array(labels.codes_of(np.asarray(answers).tolist()), np.int64)
