"""The page's training and held-out rows, with labels as the numbers that the page uses."""

from typing import Any, Self

import attrs
import numpy as np

from treehood import Array, Column
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.losses import find_loss_plugin, find_losses
from treehood_lab.studies import metrics
from treehood_lab.studies.scoring import Scorer, expand_costs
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
    model: Any
    scorer: Scorer
    """Of the error or the cost; in regression, of the declared loss or the RMSE."""

    @classmethod
    def of(cls, name: str, rows: Examples, labels: Column | None, model: Any) -> Self:
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        scorer = _choose_scorer(model, labels)
        return cls(name, rows, labels, coded(rows.y, labels), weights, model, scorer)

    def take(self, rows: Array) -> Self:
        return attrs.evolve(
            self, rows=self.rows.take(rows), truth=self.truth[rows], weights=self.weights[rows]
        )

    def recall_training(self) -> Self:
        """The training rows that a kNN holds."""
        X, y = self.model.training_rows()
        rows = attrs.evolve(self.rows, X=X, y=y, weights=None)
        return self.of("training", rows, self.labels, self.model)

    def score(self, answers: Array) -> float:
        """The score of coded answers."""
        if metrics.is_loss(self.scorer.metric):
            answers = find_losses(self.model, self.rows, answers)
        return self.scorer.score(self.truth, self._main(answers), self.weights).score

    def pairs(self, answers: Array) -> list[list[float]]:
        """`[truth, answer, weight]`: of every pair that occurs or, in regression, of some rows."""
        if self.labels is None:
            rows = some(np.arange(len(answers)), MOST_DOTS)
            table = np.column_stack([self.truth, self._main(answers), self.weights])[rows]
        else:
            pairs, pair = np.unique(np.c_[self.truth, answers], axis=0, return_inverse=True)
            table = np.column_stack([pairs, np.bincount(pair.ravel(), self.weights)])
        return [[int(v) if v.is_integer() else v for v in row] for row in table.tolist()]

    def _main(self, answers: Array) -> Array:
        """A vector is drawn and scored by its main output."""
        return answers if answers.ndim == 1 else answers[:, facts_of(self.model).main_output]


def labels_of(model: Any, parts: list[Examples]) -> Column | None:
    """The model's classes, and then any that only the other rows have."""
    if parts[0].task == "regression":
        return None
    classes = facts_of(model).classes
    seen = [*([] if classes is None else [classes]), *(np.unique(part.y) for part in parts)]
    return Column("y", "category", tuple(dict.fromkeys(y for ys in seen for y in ys.tolist())))


def coded(answers: Any, labels: Column | None) -> Array:
    """Places in `labels`; or numbers, or vectors of them."""
    if labels is None:
        return np.asarray(answers, float)
    return np.array(labels.codes_of(np.asarray(answers).tolist()), np.int64)


def _choose_scorer(model: Any, labels: Column | None) -> Scorer:
    if labels is None:
        metric = metrics.LOSS if find_loss_plugin(model) else metrics.default_metric("regression")
        return Scorer(metric, None)
    classes = np.arange(len(labels.categories))
    costs = expand_costs(model, labels.categories)
    if costs is None:
        return Scorer(metrics.default_metric("classification"), classes)
    return Scorer(metrics.mean_cost(classes, costs), classes)
