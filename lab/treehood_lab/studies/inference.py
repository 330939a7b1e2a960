"""Tests of whether learners differ, for scores that come from overlapping training sets."""

from collections.abc import Sequence

import numpy as np

from treehood import Array


def corrected_t_test(differences: Array, ratio: float) -> tuple[float, float]:
    """The statistic and two-sided p of the paired t-test, as corrected by Nadeau and Bengio.

    `ratio` is held-out rows over training rows.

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
    # The variance of the mean is s^2 (1/n + ratio), not s^2 / n.
    t = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + n * ratio)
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
