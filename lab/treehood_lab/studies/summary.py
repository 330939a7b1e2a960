"""From a learner's outcomes on the folds to the figures that studies report."""

from collections.abc import Sequence

import numpy as np

from treehood_lab.studies import inference, metrics
from treehood_lab.studies.fits import Outcome, is_pooled, overall
from treehood_lab.studies.problem import Problem
from treehood_lab.studies.splits import Fold

MOST_TRAINING_SCORES = 50
"""Of more folds than this, as in leave-one-out, only so many score their training rows."""


def scored_on_training(folds: Sequence[Fold]) -> list[bool]:
    step = -(-len(folds) // MOST_TRAINING_SCORES)
    return [number % step == 0 for number in range(len(folds))]


def training_score(problem: Problem, outcomes: Sequence[Outcome]) -> float:
    scores = [o.training_score for o in outcomes if not np.isnan(o.training_score)]
    return problem.metric.mean(scores, [1] * len(scores)) if scores else np.nan


def leaves(outcomes: Sequence[Outcome]) -> float | None:
    counts = [outcome.leaves for outcome in outcomes if outcome.leaves is not None]
    return float(np.mean(counts)) if counts else None


def interval(
    problem: Problem, folds: Sequence[Fold], outcomes: Sequence[Outcome]
) -> tuple[float, float]:
    """The 95% interval of the held-out score. Holding a row out twice does not narrow it."""
    metric, held, score = problem.metric, problem.held, overall(problem, folds, outcomes)
    rows = np.concatenate([fold.test for fold in folds])
    weights = None if held.weights is None else held.weights[rows]
    shares_rows = held is problem.data
    unit = problem.groups[rows] if shares_rows and problem.groups is not None else rows
    if metrics.counts_rows(metric) and unit is rows:
        each = np.ones(len(held)) if held.weights is None else held.weights / held.weights.max()
        each = each[np.unique(rows)]
        return inference.wilson(score, each.sum() ** 2 / (each**2).sum())
    if not np.isfinite(score):
        return np.nan, np.nan
    scores = np.array([outcome.score for outcome in outcomes])
    scores = scores[np.isfinite(scores)]
    if len(scores) >= 5 and len(rows) > len(folds) and not is_pooled(problem, folds):
        ratio = len(rows) / sum(fold.n_train for fold in folds)
        margin = inference.corrected_margin(scores, ratio)
        low, high = np.clip([score - margin, score + margin], *metric.bounds).tolist()
        return low, high
    y, answers = problem.truth(held.y[rows]), np.concatenate([o.answers for o in outcomes])
    return inference.bootstrap(
        lambda drawn: metric.of(
            y[drawn], answers[drawn], None if weights is None else weights[drawn]
        ),
        np.unique(unit, return_inverse=True)[1],
    )


def baseline(problem: Problem, folds: Sequence[Fold]) -> float | None:
    """The score of always giving the training rows' commonest label, or their mean."""
    if problem.task == "density":
        return None
    y, weights, classes = problem.strata(), problem.data.weights, problem.classes
    outcomes = []
    for fold in folds:
        train, held = fold.train, problem.held.take(fold.test)
        own = None if weights is None else weights[train]
        if classes is None:
            answers = np.full(len(held), np.average(y[train], weights=own))
        elif problem.metric.probabilities:
            totals = np.bincount(y[train], own, len(classes))
            answers = np.tile(totals / totals.sum(), (len(held), 1))
        else:
            answers = classes[np.full(len(held), np.bincount(y[train], own).argmax())]
        score = problem.score(held, answers)
        outcomes.append(Outcome(score=score, answers=answers, predictions=answers))
    return overall(problem, folds, outcomes)
