"""The constraints of conditional inference trees (Hothorn, Hornik and Zeileis, 2006)."""

from collections.abc import Sequence
from math import ceil

import numpy as np

import treehood
from treehood import Array, Column, Node, Proposal

_TRIES = 2
_TIE = 1.5e-154
"""partykit takes scores this close for equal, which includes all very small p-values."""


@treehood.constraint()
def min_share(node: Node, split: Proposal, *, share: float = 0.01) -> Array:
    """Every branch must take at least this share of the rows that the split places.

    >>> min_share(Node(), Proposal(rows=np.array([[1, 99], [1, 100]]))).tolist()
    [True, False]
    """
    _require_share("min_share", "share", share)
    return split.rows.min(axis=-1) >= share * split.rows.sum(axis=-1) * (1 - 1e-12)


@treehood.constraint(weights_as_rows=True)
def significant(
    node: Node,
    X: Array,
    y: Array,
    weights: Array,
    allowed: Array,
    columns: Sequence[Column],
    *,
    alpha: float = 0.05,
    rows: int = 1,
    share: float = 0.0,
) -> Array:
    """ctree's rule: split only on the column that most surely bears on the target, if any does.

    Each column is tested before any split is tried, so many values give it no head start. On n rows
    the statistic is (n - 1) R^2, or (n - 1)/n times Pearson's for categories against classes. Its
    p-value, adjusted to 1 - (1 - p)^columns, must be below `alpha`. If the best column cannot leave
    `rows` rows and a `share` of the node on each side, the second best gets a turn.

    >>> X, y = [[x] for x in range(8)], list("aaaabbbb")  # 7 * 16/21, so p = 0.021
    >>> tests = "significant(0.05)", "significant(0.01)"
    >>> [treehood.TreeClassifier(constraints=test).fit(X, y).n_leaves_ for test in tests]
    [2, 1]
    """
    _require_share("significant", "alpha", alpha)
    _require_share("significant", "share", share)
    chosen = np.zeros(allowed.shape, bool)
    for case in np.ndindex(y.shape[:-1]):
        is_known = ~np.isnan(X[case].T) & (weights[case] > 0)
        tests = np.zeros((len(columns), 2))
        for at in allowed[case].nonzero()[0].tolist():
            known = is_known[at]
            tests[at] = _test(X[case][known, at], y[case][known], weights[case][known], columns[at])
        for at in _rank(tests[:, 0], tests[:, 1], alpha)[:_TRIES]:
            x = X[case][is_known[at], at]
            if _can_split(x, columns[at], max(rows, ceil(share * len(x) - 1e-9))):
                chosen[case][at] = True
                break
    return chosen


def _test(x: Array, y: Array, weights: Array, column: Column) -> tuple[float, int]:
    """The statistic and its degrees of freedom, which are 0 if there is nothing to test."""
    if not len(x) or x.min() == x.max() or y.min() == y.max():
        return 0, 0
    a = _standardise(x, weights, column.is_category)
    b = _standardise(y, weights, y.dtype.kind != "f")
    # With both in standard form, R^2 and Pearson's X^2 / n are sums of squared mean products.
    n = weights.sum()
    width = b[0].max() + 1
    products = np.bincount(a[0] * width + b[0], weights * a[1] * b[1]) / n
    explained = (products**2).sum() - (a[0].any() and b[0].any())
    return max(n - 1, 0) * max(explained, 0), max(a[0].max(), 1) * max(b[0].max(), 1)


def _standardise(values: Array, weights: Array, is_category: bool) -> tuple[Array, Array]:
    """A variable as 0/1 columns, or as one centred column, each scaled to a mean square of 1.

    Each row has one entry that is not 0, so it is given as its column and its value.
    """
    if is_category:
        group = np.unique(values, return_inverse=True)[1]
        return group, np.sqrt(weights.sum() / np.bincount(group, weights))[group]
    centred = values / np.abs(values).max()
    centred = centred - np.average(centred, weights=weights)
    spread = np.sqrt(np.average(centred**2, weights=weights))
    return np.zeros(len(values), np.int64), centred / (spread or 1)


def _rank(statistics: Array, freedom: Array, alpha: float) -> Array:
    """The significant columns, best first. Of equal ones, the rightmost comes first."""
    from scipy.special import chdtrc

    tested = freedom.nonzero()[0]
    statistics = np.array(
        [float(f"{value:.11g}") for value in statistics[tested]]
    )  # equal ones tie
    scores = len(tested) * np.log1p(-chdtrc(freedom[tested], statistics))
    tied = (scores > scores.max(initial=-np.inf) - _TIE) | (scores == scores.max(initial=-np.inf))
    if tied.sum() > 1:  # the larger statistic wins, by partykit's own small bonus
        ranks = (statistics[tied] < statistics[tied, None]).sum(axis=1)
        ranks = ranks + ((statistics[tied] == statistics[tied, None]).sum(axis=1) + 1) / 2
        scores[tied] += ranks / (1000 * (tested[tied] + 2).sum())
    order = scores.argsort(kind="stable")[::-1]
    return tested[order[scores[order] > np.log1p(-alpha)]]


def _can_split(x: Array, column: Column, min_rows: int) -> bool:
    """Whether some split in two leaves that many rows on each side."""
    sizes = np.unique(x, return_counts=True)[1]
    if not column.is_category:
        return bool((np.minimum(sizes.cumsum(), len(x) - sizes.cumsum()) >= min_rows).any())
    sums = 1  # bit i is set if some of the categories have i rows together
    for size in sizes.tolist():
        sums |= sums << size
    return 2 * min_rows <= len(x) and (sums >> min_rows) % 2 ** (len(x) - 2 * min_rows + 1) > 0


def _require_share(name: str, parameter: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 <= value <= 1):
        raise treehood.SettingError(
            f"{name} was given {parameter}={value!r}; give one from 0 to 1."
        )
