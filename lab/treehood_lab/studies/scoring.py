"""From the answers in each fold to one score.

A mean over rows, such as the error, is taken over all the held-out rows. Any other metric of labels
comes from the summed confusion matrix, since a single fold may lack a class. AUC is measured inside
each fold, since probabilities from different fits cannot be ranked together.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from treehood import Array
from treehood_lab.studies import metrics
from treehood_lab.studies.problem import LearningProblem


@attrs.frozen(eq=False)
class FoldScore:
    """What one fold adds to the overall score."""

    score: float
    weight: float
    parts: Array
    """Cells of the confusion matrix, as rows of `[actual, predicted, weight]` with classes by
    number; or each class's AUC. Empty where the overall score needs neither."""


def score_fold(
    problem: LearningProblem, y: Array, answers: Array, weights: Array | None
) -> FoldScore:
    """The answers are predictions or, if the metric takes them, probabilities."""
    metric, parts = problem.metric, np.zeros(0)
    if problem.pools_labels:
        parts = confusion_cells(problem, y, answers, weights)
        score = _score_cells(problem, parts)
    elif metrics.is_auc(metric):
        parts = metrics.aucs_of(metric, problem.numbered(y), answers, weights)
        score = metrics.mean_defined(parts)
    else:
        score = metric.of(problem.numbered(y) if metric.probabilities else y, answers, weights)
    return FoldScore(score, len(y) if weights is None else float(weights.sum()), parts)


def combine(problem: LearningProblem, folds: Sequence[FoldScore]) -> float:
    """One score for all those folds."""
    if problem.pools_labels:
        return _score_cells(problem, np.concatenate([fold.parts for fold in folds]))
    if metrics.is_auc(problem.metric):  # each class counts once, however many folds hold it
        by_class = np.transpose([fold.parts for fold in folds])
        return metrics.mean_defined([metrics.mean_defined(own) for own in by_class])
    return problem.metric.mean([fold.score for fold in folds], [fold.weight for fold in folds])


def paired_values(problem: LearningProblem, folds: Sequence[FoldScore]) -> Array:
    """A number for each fold, for a paired test: its score, where scores are averaged.

    Where labels are pooled it is the jackknife's pseudo-value, which says how far the fold moves
    the overall score. For balanced accuracy on folds of one make-up, that is the fold's score too.
    """
    if not problem.pools_labels or len(folds) < 2:
        return np.array([fold.score for fold in folds])
    cells = np.concatenate([fold.parts for fold in folds])
    owner = np.repeat(np.arange(len(folds)), [len(fold.parts) for fold in folds])
    without = np.array([_score_cells(problem, cells[owner != n]) for n in range(len(folds))])
    shifts = (len(folds) - 1) * (metrics.mean_defined(without) - without)
    return np.asarray(_score_cells(problem, cells) + shifts)


def confusion_cells(
    problem: LearningProblem, y: Array, predicted: Array, weights: Array | None
) -> Array:
    """`[actual, predicted, weight]` for each pair of class numbers that occurs."""
    assert problem.classes is not None
    n = len(problem.classes)
    pairs, pair = np.unique(
        problem.numbered(y) * n + problem.numbered(predicted), return_inverse=True
    )
    return np.column_stack([*np.divmod(pairs, n), np.bincount(pair, weights)])


def _score_cells(problem: LearningProblem, cells: Array) -> float:
    assert problem.classes is not None
    (y, predicted), weights = problem.classes[cells[:, :2].T.astype(int)], cells[:, 2]
    if problem.data.weights is not None or metrics.is_share(problem.metric):
        return problem.metric.of(y, predicted, weights)
    counts = weights.astype(int)  # a user's function need not take weights, so it gets the rows
    return problem.metric.of(y.repeat(counts), predicted.repeat(counts))
