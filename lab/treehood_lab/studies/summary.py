"""From a learner's outcomes on the folds to the figures that studies report."""

from collections.abc import Sequence

import attrs
import numpy as np

from treehood_lab.inputs.losses import fit_baseline, measure_losses
from treehood_lab.studies import intervals
from treehood_lab.studies.fits import FitOutcome, overall
from treehood_lab.studies.intervals import Interval
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.metrics import is_loss
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.scoring import combine, score_fold
from treehood_lab.studies.splits import Fold

MOST_TRAINING_SCORES = 50
"""Of more folds than this, as in leave-one-out, only so many score their training rows."""


@attrs.frozen
class MetricScores:
    """What one metric says of a learner."""

    score: float
    """Held out."""
    interval: Interval
    training_score: float
    baseline: float | None


def by_metric(
    problem: LearningProblem,
    folds: Sequence[Fold],
    outcomes: Sequence[FitOutcome],
    learner: Learner,
) -> dict[str, MetricScores]:
    found = {}
    for place, by in enumerate(problem.by_metric()):
        own = [outcome.under(place) for outcome in outcomes]
        found[by.metric.name] = MetricScores(
            overall(by, folds, own),
            interval(by, folds, own),
            training_score(by, own),
            _one_leaf(by, folds, learner) if is_loss(by.metric) else baseline(by, folds),
        )
    return found


def scored_on_training(folds: Sequence[Fold]) -> list[bool]:
    step = -(-len(folds) // MOST_TRAINING_SCORES)
    return [number % step == 0 for number in range(len(folds))]


def training_score(problem: LearningProblem, outcomes: Sequence[FitOutcome]) -> float:
    return combine(problem, [o.training for o in outcomes if o.training is not None])


def leaves(outcomes: Sequence[FitOutcome]) -> float | None:
    counts = [outcome.leaves for outcome in outcomes if outcome.leaves is not None]
    return float(np.mean(counts)) if counts else None


def interval(
    problem: LearningProblem, folds: Sequence[Fold], outcomes: Sequence[FitOutcome]
) -> Interval:
    answers = [outcome.answers for outcome in outcomes]
    return intervals.interval(problem, folds, answers, overall(problem, folds, outcomes))


def _one_leaf(problem: LearningProblem, folds: Sequence[Fold], learner: Learner) -> float:
    """The declared loss of giving every row the answer of all the training rows."""
    model = learner.varied(next(iter(learner.grid), {}), problem.task).build(problem.task)
    scores = []
    for fold in folds:
        held, stump = (
            problem.held.take(fold.test),
            fit_baseline(model, problem.data.take(fold.train)),
        )
        scores.append(score_fold(problem, held.y, measure_losses(stump, held), held.weights))
    return combine(problem, scores)


def baseline(problem: LearningProblem, folds: Sequence[Fold]) -> float | None:
    """The score of always giving the training rows' commonest or cheapest label, or their mean."""
    if problem.task == "density":
        return None
    y, weights, classes = problem.numbered(problem.data.y), problem.data.weights, problem.classes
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
            totals = np.bincount(y[train], own, len(classes))
            label = (-totals if problem.costs is None else totals @ problem.costs).argmin()
            answers = classes[np.full(len(held), label)]
        score = score_fold(problem, held.y, answers, held.weights)
        outcomes.append(FitOutcome(held_out=score, answers=answers, predictions=answers))
    return overall(problem, folds, outcomes)
