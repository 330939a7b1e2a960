"""Permutation importance: how much worse the held-out score is when one column is shuffled."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from treehood import Array
from treehood_lab.inputs.examples import Examples
from treehood_lab.studies import intervals
from treehood_lab.studies.frames import with_column_from
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.scoring import PartScore
from treehood_lab.studies.splits import Fold

BLOCKS = 20
"""The interval comes from leaving out each of so many blocks of rows in turn."""
SHUFFLES = 5
ROWS_ANSWERED = 5000
"""A column is shuffled this often in each fold, or as often as makes so many rows."""
FEWEST_TO_SHUFFLE = 10
"""A smaller fold takes the column's values from the whole table."""

BlockScores = list[PartScore | None]
"""A fold's score without each block, and last with them all. None where no row is left."""


@attrs.frozen
class Importance:
    """Above 0, the model's held-out score rests on the column."""

    column: str
    worsening: float
    interval: tuple[float, float]
    """95%."""


def shuffle_columns(
    problem: LearningProblem, fold: Fold, answers: Array, answer: Callable[[Examples], Array]
) -> list[BlockScores]:
    """The fold's scores with the model's `answers`, and then with each column shuffled."""
    held = problem.held
    block = _deal_blocks(problem)
    rng = np.random.default_rng([problem.splits.seed, fold.repeat, fold.number])
    times = int(np.clip(ROWS_ANSWERED // len(fold.test), 1, SHUFFLES))
    pool = fold.test if len(fold.test) >= FEWEST_TO_SHUFFLE else np.arange(len(held))
    rows = np.tile(fold.test, times)

    def score_blocks(found: Array) -> BlockScores:
        def score(kept: Array) -> PartScore:
            weights = None if held.weights is None else held.weights[rows[kept]]
            return problem.scorer.score(held.y[rows[kept]], found[kept], weights)

        masks = (block[rows] != out for out in range(block.max() + 2))
        return [score(kept) if kept.any() else None for kept in masks]

    scores = [score_blocks(np.concatenate([answers] * times))]
    for name in held.X.names:
        donors = [rng.permutation(pool)[: len(fold.test)] for _ in range(times)]
        shuffled = with_column_from(held.take(rows), name, held.take(np.concatenate(donors)))
        scores.append(score_blocks(answer(shuffled)))
    return scores


def rank_columns(
    problem: LearningProblem, folds: Sequence[Sequence[BlockScores]]
) -> list[Importance]:
    """From every fold's `shuffle_columns`: the most important first."""

    def pool(place: int) -> Array:
        by_block = (list(filter(None, own)) for own in zip(*(f[place] for f in folds), strict=True))
        return np.array([problem.scorer.combine(own) if own else np.nan for own in by_block])

    plain = pool(0)
    found = []
    for place, name in enumerate(problem.held.X.names, 1):
        shuffled = pool(place)
        *without, worsening = (
            plain - shuffled if problem.metric.higher_is_better else shuffled - plain
        )
        margin = intervals.jackknife_margin(np.array(without), len(folds))
        ends = float(worsening - margin), float(worsening + margin)
        found.append(Importance(name, float(worsening), ends))
    return sorted(found, key=lambda one: -one.worsening)


def _deal_blocks(problem: LearningProblem) -> Array:
    """Each held-out row's block. A group's rows share one, since they are not independent."""
    held = problem.held
    units = np.arange(len(held)) if held.groups is None else held.groups
    unit = np.unique(np.asarray(units), return_inverse=True)[1]
    return np.asarray(np.random.default_rng(0).permutation(unit.max() + 1)[unit] % BLOCKS)
