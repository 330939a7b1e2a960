"""Intervals and tests for scores that come from overlapping training sets."""

from collections.abc import Callable, Sequence

import numpy as np

from treehood import Array

CONFIDENCE = 0.95
RESAMPLES = 1000
MOST_DRAWS = 20_000_000
"""Past this many rows in all, a bootstrap makes fewer resamples, down to 100."""


def wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's interval for a share of n rows.

    >>> [round(end, 3) for end in wilson(0.0, 10)]
    [0.0, 0.278]
    """
    from statistics import NormalDist

    spread = NormalDist().inv_cdf(0.5 + CONFIDENCE / 2) ** 2 / n
    centre = (share + spread / 2) / (1 + spread)
    half = float(np.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread))
    return max(min(centre - half, share), 0.0), min(max(centre + half, share), 1.0)


def _widening(n_folds: int, ratio: float) -> float:
    """Nadeau and Bengio: the variance of the mean is s^2 (1/n + ratio), not s^2 / n."""
    return float(np.sqrt(1 + n_folds * ratio))


def corrected_margin(scores: Array, ratio: float) -> float:
    """Half the interval of the folds' mean. `ratio` is held-out rows over training rows."""
    from scipy import stats

    quantile = stats.t.ppf(0.5 + CONFIDENCE / 2, len(scores) - 1)
    error = scores.std(ddof=1) / np.sqrt(len(scores))
    return float(quantile * error * _widening(len(scores), ratio))


def bootstrap(score: Callable[[Array], float], unit: Array) -> tuple[float, float]:
    """The percentile interval of `score(rows)`, drawing the units that rows belong to."""
    rng, n = np.random.default_rng(0), unit.max() + 1
    count = np.clip(MOST_DRAWS // len(unit), 100, RESAMPLES)
    draws = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(count))
    scores = np.array([score(np.repeat(np.arange(len(unit)), times[unit])) for times in draws])
    if n < 2 or np.isnan(scores).all() or np.isinf(scores).any():
        return np.nan, np.nan
    low, high = np.nanquantile(scores, [0.5 - CONFIDENCE / 2, 0.5 + CONFIDENCE / 2])
    return float(low), float(high)


def corrected_t_test(differences: Array, ratio: float) -> tuple[float, float]:
    """The statistic and two-sided p of the paired t-test, as corrected by Nadeau and Bengio.

    >>> [round(x, 3) for x in corrected_t_test(np.array([0.1, 0.2, 0.3]), ratio=0.5)]
    [2.191, 0.16]
    """
    from scipy import stats

    differences = differences[np.isfinite(differences)]
    n = len(differences)
    if n < 2:
        return np.nan, np.nan
    if np.ptp(differences) <= 1e-9 * np.abs(differences).max():
        # With no spread t is undefined, and only the signs are evidence.
        return (np.nan, 2.0 ** (1 - n)) if differences.any() else (0.0, 1.0)
    t = stats.ttest_1samp(differences, 0).statistic / _widening(n, ratio)
    return float(t), float(2 * stats.t.sf(abs(t), n - 1))


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values. NaN stands for a test that was not made.

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    adjusted = np.array(ps, float)
    order = adjusted.argsort()[: np.count_nonzero(~np.isnan(adjusted))]
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(adjusted.tolist())


def ranks(losses: Array) -> Array:
    """`[set, learner]`: 1 for the lowest loss on a set. Tied learners share their mean rank."""
    from scipy import stats

    return np.asarray(stats.rankdata(losses, axis=1))


def friedman(ranked: Array) -> float:
    """The p of Friedman's test, that the learners rank alike over the sets."""
    from scipy import stats

    if len(ranked) < 2 or ranked.shape[1] < 3:
        return np.nan
    return float(stats.friedmanchisquare(*ranked.T).pvalue) if np.ptp(ranked) else 1.0


def wilcoxon(differences: Array) -> float:
    """The p of Wilcoxon's signed-rank test, over one difference for each set."""
    from scipy import stats

    if len(differences) < 2:
        return np.nan
    unequal = differences[differences != 0]
    return float(stats.wilcoxon(unequal).pvalue) if len(unequal) else 1.0
