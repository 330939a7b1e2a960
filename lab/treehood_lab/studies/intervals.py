"""The 95% interval of a held-out score. It always holds the score, and never has zero width.

A metric made of shares gets Wilson's interval for each share, which is sound for few rows and near
0 or 1. Any other gets a jackknife's. So do shares whose rows are not independent, if that is wider.
tests/benchmarks/intervals.py measures how often they cover the truth.
"""

from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist

import attrs
import numpy as np

from treehood import Array
from treehood_lab.studies import metrics
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.splits import Fold

Interval = tuple[float, float]

NO_INTERVAL = (np.nan, np.nan)
UPPER_QUANTILE = 0.975
NORMAL_QUANTILE = NormalDist().inv_cdf(UPPER_QUANTILE)
OVERLAP = 1.3
"""In cross-validation each held-out row also trains the other folds' models, which adds variance.
This factor allows for that. It was set on other draws from the benchmark's first populations.
AUC's formula has room to spare without it, and the error rate keeps Wilson's plain interval."""
RARER = 30
"""The RMSE's interval leaves room for a row that is this many times as rare as the worst one."""
NORMAL_TAIL = 5
"""With normal errors, that row holds about this many times the worst one's squared error. The
jackknife covers such errors by itself, so only the excess is added."""
STEEPEST_TAIL = 2
"""A few large misses among near-perfect answers would suggest a tail without any limit."""
RESAMPLES = 100
ROWS_SCORED = 5_000_000
"""A jackknife or bootstrap scores about this many rows at most, but takes 20 turns at least."""


@attrs.frozen(eq=False)
class HeldOut:
    """The held-out rows of all the folds, end to end."""

    y: Array
    answers: Array
    weights: Array
    row: Array
    """Its number in the table. With repeats, a row is here several times."""
    fold: Array


def interval(
    problem: LearningProblem, folds: Sequence[Fold], answers: Sequence[Array], score: float
) -> Interval:
    """For the `score` of each fold's `answers`. NaN where the rows show no spread to measure."""
    if not np.isfinite(score):
        return NO_INTERVAL
    row = np.concatenate([fold.test for fold in folds])
    weights = problem.held.weights
    held = HeldOut(
        y=problem.held.y[row],
        answers=np.concatenate(answers),
        weights=np.ones(len(row)) if weights is None else weights[row],
        row=row,
        fold=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
    )
    groups = problem.held.groups
    unit = np.unique(row if groups is None else groups[row], return_inverse=True)[1]
    overlap = OVERLAP if len(folds) > 1 else 1.0
    if not metrics.is_share(problem.metric):
        low, high = _resampled(problem, folds, held, unit, score, overlap)
        if metrics.is_rmse(problem.metric) and not np.isnan(high):
            high = float(np.hypot(high, _unseen_miss(held)))
        room = _unseen_loss(problem, held) if metrics.is_log_loss(problem.metric) else 0
        if room:
            low = float(np.fmin(low, score))
            high = float(np.fmax(high, score + room))
        return low, high
    low, high = _counted(problem, held, row, score, overlap)
    if groups is not None or metrics.links_classes(problem.metric, len(np.unique(held.y))):
        other = _resampled(problem, folds, held, unit, score, overlap)
        if np.isnan(other[0]):  # the groups agree, which says nothing of how their rows vary
            other = _counted(problem, held, unit, score, overlap)
        low = min(low, other[0])
        high = max(high, other[1])
    return low, high


def wilson(share: float, n: float) -> Interval:
    """Wilson's interval for a share of n rows.

    >>> [round(end, 3) for end in wilson(0.0, 10)]
    [0.0, 0.278]
    """
    spread = NORMAL_QUANTILE**2 / n
    centre = (share + spread / 2) / (1 + spread)
    half = float(np.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread))
    return max(min(centre - half, share), 0.0), min(max(centre + half, share), 1.0)


def jackknife_margin(scores: Array, n_folds: int) -> float:
    """Half an interval's width, from the scores without each block of rows. 0 if those agree."""
    from scipy import stats

    scores = scores[~np.isnan(scores)]
    if len(scores) < 2 or np.isinf(scores).any():
        return np.nan
    variance = scores.var() * (len(scores) - 1) * (OVERLAP if n_folds > 1 else 1)
    return float(stats.t.ppf(UPPER_QUANTILE, len(scores) - 1) * np.sqrt(variance))


def _counted(
    problem: LearningProblem, held: HeldOut, unit: Array, score: float, overlap: float
) -> Interval:
    """The score is a mean of shares. The distances to their intervals' ends add up as squares."""
    metric = problem.metric
    if metrics.counts_rows(metric):
        return wilson(score, effective_size(held.weights, unit))
    if metrics.is_auc(metric):
        shares = list(_rank_shares(problem, held, unit))
    else:
        shares = [(share, n / overlap) for share, n in _label_shares(problem, held, unit)]
    ends = np.array([(share, *wilson(share, n)) for share, n in shares])
    if metrics.is_f1(metric):
        ends = 2 * ends / (1 + ends)
    below, above = np.linalg.norm(ends[:, 1:] - ends[:, :1], axis=0) / len(ends)
    return max(score - float(below), 0.0), min(score + float(above), 1.0)


def _label_shares(
    problem: LearningProblem, held: HeldOut, unit: Array
) -> Iterator[tuple[float, float]]:
    """For each class, the share that is right and the number of rows that it is a share of.

    For a recall those are the class's rows. For F1 they are also the rows that were given its
    label: with j the share of those that is right, F1 is 2j / (1 + j).
    """
    y = problem.scorer.number(held.y)
    predicted = problem.scorer.number(held.answers)
    is_f1 = metrics.is_f1(problem.metric)
    label = metrics.label_of(problem.metric)
    numbers = (
        np.union1d(y, predicted) if label is None else problem.scorer.number(np.array([label]))
    )
    for number in numbers:
        own = (y == number) | (is_f1 & (predicted == number))
        if own.any():
            share = np.average(y[own] == predicted[own], weights=held.weights[own])
            yield float(share), effective_size(held.weights[own], unit[own])


def _rank_shares(
    problem: LearningProblem, held: HeldOut, unit: Array
) -> Iterator[tuple[float, float]]:
    """For each class, its AUC, and a number of rows whose share would vary as much.

    Mann and Whitney: with m rows of the class and n others, that is 3mn / (m + n + 1).
    """
    y = problem.scorer.number(held.y)
    folds = _split_by(held.fold)
    aucs = np.array(
        [metrics.aucs_of(problem.metric, y[f], held.answers[f], held.weights[f]) for f in folds]
    )
    repeats = max(1, sum(len(np.unique(unit[f])) for f in folds) / len(np.unique(unit)))
    scored = np.flatnonzero(~np.isnan(aucs).all(axis=0))
    for number in scored[:1] if len(scored) == 2 else scored:  # two classes have one AUC
        variances = []
        for fold, auc in zip(folds, aucs[:, number], strict=True):
            if not np.isnan(auc):
                sides = fold[y[fold] == number], fold[y[fold] != number]
                m, n = (effective_size(held.weights[side], unit[side]) for side in sides)
                variances.append((m + n + 1) / (3 * m * n))
        yield metrics.mean_defined(aucs[:, number]), len(variances) ** 2 / sum(variances) / repeats


def _unseen_miss(held: HeldOut) -> float:
    """What one more row would add to the RMSE, as squares add, if it were far rarer than the worst.

    Where a few rows hold most of the error, a table often lacks the rows that matter most.
    """
    misses = np.abs(held.y - held.answers)
    unit = misses.max()
    shares = np.bincount(held.row, held.weights * (misses / unit) ** 2) / held.weights.sum()
    # A model misses a far target by about its distance, so the targets' tail tells as much.
    targets = held.y[np.unique(held.row, return_index=True)[1]]
    distances = np.abs(targets - np.median(targets))
    growth = max(_measure_tail(shares), 2 * _measure_tail(distances))
    factor = RARER ** min(growth, STEEPEST_TAIL) - NORMAL_TAIL
    return float(unit * np.sqrt(shares.max() * max(factor, 0)))


def _measure_tail(values: Array) -> float:
    """Hill's estimator: a value that is r times as rare as another is r ** this times as large."""
    largest = np.sort(values[values > 0])[::-1]
    largest = largest[: max(3, int(np.sqrt(len(largest)))) + 1]
    return float(np.log(largest[:-1] / largest[-1]).mean()) if len(largest) > 1 else 0.0


def _unseen_loss(problem: LearningProblem, held: HeldOut) -> float:
    """How much log loss may yet rise. A model that rules a class out pays hugely when it is wrong,
    and a few rows may not show how often that is."""
    ruled_out = held.answers <= metrics.SUREST
    risky = ruled_out.any(axis=1)
    if not risky.any():
        return 0.0
    wrong = ruled_out[np.arange(len(held.y)), problem.scorer.number(held.y)]
    share = float(np.average(wrong[risky], weights=held.weights[risky]))
    rise = wilson(share, effective_size(held.weights[risky], held.row[risky]))[1] - share
    return float(-np.log(metrics.SUREST) * rise * np.average(risky, weights=held.weights))


def effective_size(weights: Array, unit: Array | None = None) -> float:
    """Kish's: how many rows or groups of equal weight would tell as much as these."""
    totals = weights / weights.max()
    if unit is not None:
        totals = np.bincount(unit, totals)
    return float(totals.sum() ** 2 / (totals**2).sum())


def _resampled(
    problem: LearningProblem,
    folds: Sequence[Fold],
    held: HeldOut,
    unit: Array,
    score: float,
    overlap: float,
) -> Interval:
    """A t interval, from how the score changes with the choice of rows or groups."""
    from scipy import stats

    pieces = _split_by(held.fold) if problem.averages_folds(folds) else [np.arange(len(unit))]
    turns = int(np.clip(ROWS_SCORED // (len(unit) + 2000 * len(pieces)), 20, RESAMPLES))

    def score_with(times: Array) -> float:
        """The score if each unit is counted that many times."""
        scores = []
        for piece in pieces:
            rows = piece.repeat(times[unit[piece]])
            if len(rows):
                weights = None if problem.held.weights is None else held.weights[rows]
                scores.append(problem.scorer.score(held.y[rows], held.answers[rows], weights))
        return problem.scorer.combine(scores)

    n_units = int(unit.max()) + 1
    if n_units < 2:
        return NO_INTERVAL
    resample = _jackknife if metrics.is_built_in(problem.metric) else _bootstrap
    error, freedom = resample(score_with, n_units, turns)
    if not 1e-9 * abs(score) < error < np.inf:
        return NO_INTERVAL
    margin = float(stats.t.ppf(UPPER_QUANTILE, freedom) * error * np.sqrt(overlap))
    return _within(problem.metric.bounds, score, margin)


def _jackknife(
    score_with: Callable[[Array], float], n_units: int, turns: int
) -> tuple[float, float]:
    """The standard error and its degrees of freedom, leaving out each block of units in turn."""
    block = np.random.default_rng(0).permutation(n_units) % turns
    scores = np.array([score_with((block != out) * 1) for out in range(min(turns, n_units))])
    squares = (scores - scores.mean()) ** 2
    if not squares.sum() > 0:
        return np.nan, np.nan
    # Satterthwaite: a variance that comes mostly from a few blocks is itself unsure.
    unsure = (squares / squares.sum()).var() * len(scores) / 2
    freedom = 1 / max(unsure, 1 / (len(scores) - 1))
    return float(np.sqrt(squares.mean() * (len(scores) - 1))), freedom


def _bootstrap(
    score_with: Callable[[Array], float], n_units: int, turns: int
) -> tuple[float, float]:
    """The same for a user's metric. That may be a median or a maximum, which fool a jackknife."""
    draws = np.random.default_rng(0)
    counts = (
        np.bincount(draws.integers(n_units, size=n_units), None, n_units) for _ in range(turns)
    )
    scores = np.array([score_with(times) for times in counts])
    scores = scores[~np.isnan(scores)]
    if len(scores) < 2 or np.isinf(scores).any():
        return np.nan, np.nan
    return float(scores.std() * np.sqrt(n_units / (n_units - 1))), min(n_units, turns) - 1


def _within(bounds: Interval, score: float, margin: float) -> Interval:
    """Near a bound, a score varies less towards it. So the margin is laid on a scale without one:
    the logarithm or, between two bounds, the log odds."""
    low, high = bounds
    if not (np.isfinite(low) and low < score < high):
        return max(score - margin, min(low, score)), min(score + margin, max(high, score))
    room = score - low
    factors = np.exp(np.array([-1, 1]) * min(margin / room + margin / (high - score), 50))
    ends = low + room * factors / (1 + (factors - 1) * room / (high - low))
    return float(ends[0]), float(ends[1])


def _split_by(numbers: Array) -> list[Array]:
    """The places of each run of equal numbers."""
    return np.split(np.arange(len(numbers)), np.flatnonzero(np.diff(numbers)) + 1)
