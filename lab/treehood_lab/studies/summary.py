"""From a learner's outcomes on the folds to the figures that studies report."""

from collections.abc import Sequence

import attrs
import numpy as np

from treehood_lab.studies import intervals
from treehood_lab.studies.fits import FitOutcome, score_all_folds
from treehood_lab.studies.intervals import Interval
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.metrics import is_loss
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.scoring import fit_baseline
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
            score_all_folds(by, folds, own),
            interval(by, folds, own),
            training_score(by, own),
            baseline(by, folds, learner),
        )
    return found


def scored_on_training(folds: Sequence[Fold]) -> list[bool]:
    step = -(-len(folds) // MOST_TRAINING_SCORES)
    return [number % step == 0 for number in range(len(folds))]


def training_score(problem: LearningProblem, outcomes: Sequence[FitOutcome]) -> float:
    return problem.scorer.combine([o.training for o in outcomes if o.training is not None])


def leaves(outcomes: Sequence[FitOutcome]) -> float | None:
    counts = [outcome.leaves for outcome in outcomes if outcome.leaves is not None]
    return float(np.mean(counts)) if counts else None


def interval(
    problem: LearningProblem, folds: Sequence[Fold], outcomes: Sequence[FitOutcome]
) -> Interval:
    answers = [outcome.answers for outcome in outcomes]
    return intervals.interval(problem, folds, answers, score_all_folds(problem, folds, outcomes))


def baseline(problem: LearningProblem, folds: Sequence[Fold], learner: Learner) -> float | None:
    """The held-out score of giving every row the best single answer for the training rows."""
    model = None
    if is_loss(problem.metric):
        model = learner.build_first(problem.task)
    outcomes = []
    for fold in folds:
        simplest = fit_baseline(problem.scorer, problem.data.take(fold.train), model)
        if simplest is None:
            return None
        held = problem.held.take(fold.test)
        answers = simplest.answers(held)
        score = problem.scorer.score(held.y, answers, held.weights)
        outcomes.append(FitOutcome(held_out=score, answers=answers, predictions=answers))
    return score_all_folds(problem, folds, outcomes)
