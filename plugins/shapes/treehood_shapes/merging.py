"""CHAID's merging of the values that the label does not tell apart (Kass, 1980)."""

from math import comb, factorial

import numpy as np

import treehood
from treehood import Array, Branches, Values

MOST_GROUPS = 64
"""Merging takes the cube of this. Past it, the rarest categories start as one group."""


@treehood.split_shape(columns="category", task="classification")
def merged(values: Values, *, alpha: float = 0.05, rows: int = 1) -> Branches:
    """CHAID's branches: merge the two most alike categories until all differ, or two are left.

    A pair differs if Pearson's test on its 2 x classes table gives p <= `alpha`. A group of fewer
    than `rows` rows then joins the one most like it. The split counts as one of all the ways to
    make that many groups, which is the Bonferroni multiplier of `chi_square_test`.

    >>> X = {"sky": ["fog", "rain", "snow", "sun"] * 9}
    >>> print(treehood.TreeClassifier(categorical_split="merged").fit(X, list("abbc") * 9))
    all rows  [a: 9, b: 18, c: 9]
    |-- sky = fog -> a  [a: 9]
    |-- sky in {rain, snow} -> b  [b: 18]
    `-- sky = sun -> c  [c: 9]
    """
    _check("merged", alpha, rows)
    n_values = values.x.shape[-1]
    start = np.broadcast_to(np.arange(n_values), values.x.shape)
    if n_values > MOST_GROUPS:
        start = (-values.rows).argsort(kind="stable").argsort().clip(max=MOST_GROUPS - 1)
    group = _merge(values, start, alpha, rows)
    ways = _count_groupings(_count_groups(start), _count_groups(group))
    return Branches(group[..., None, :], n_candidates=ways)


@treehood.split_shape(columns="number", task="classification", gaps=True)
def merged_intervals(
    values: Values, *, alpha: float = 0.05, rows: int = 1, bins: int = 10
) -> Branches:
    """`merged` for numbers and ordered categories: only neighbours merge, and gaps with any group.

    If the node has more than `bins` values, they start as that many groups of about equal rows.

    >>> X, y = [[1], [2], [3], [4]] * 9, list("abba") * 9
    >>> print(treehood.TreeClassifier(numeric_split="merged_intervals").fit(X, y))
    all rows  [a: 18, b: 18]
    |-- x0 <= 1.5 -> a  [a: 9]
    |-- 1.5 < x0 <= 3.5 -> b  [b: 18]
    `-- x0 > 3.5 -> a  [a: 9]
    """
    _check("merged_intervals", alpha, rows)
    if not (type(bins) is int and 2 <= bins <= MOST_GROUPS):
        raise treehood.SettingError(
            f"merged_intervals was given bins={bins!r}; give a count from 2 to {MOST_GROUPS}."
        )
    is_gap = np.isnan(values.x)
    sizes = values.rows * ~is_gap
    quantile = (sizes.cumsum(axis=-1) - sizes / 2) / sizes.sum(axis=-1, keepdims=True)
    is_few = (~is_gap).sum(axis=-1, keepdims=True) <= bins
    start = np.where(is_few, np.arange(is_gap.shape[-1]), (quantile * bins).clip(max=bins - 1))
    start = np.where(is_gap, bins, start).astype(np.int64)
    group = _merge(values, start, alpha, rows, floating=bins)
    ways = _count_cuttings(_count_groups(start), _count_groups(group), is_gap[..., -1])
    return Branches(group[..., None, :], n_candidates=ways)


def _merge(
    values: Values, start: Array, alpha: float, least: float, floating: int | None = None
) -> Array:
    """Each value's group at the end. If a group is `floating`, the others are in order."""
    least = max(least, np.max(getattr(values, "min_rows", 1)))
    group = start.reshape(-1, start.shape[-1]).copy()
    case = np.arange(len(group))
    n_groups = group.max() + 1
    counts = np.zeros((len(group), n_groups, values.counts.shape[-1]))
    np.add.at(counts, (case[:, None], group), values.counts.reshape(*group.shape, -1))
    rows = np.zeros(counts.shape[:2])
    np.add.at(rows, (case[:, None], group), values.rows.reshape(group.shape))
    first, second = np.triu_indices(n_groups, 1)
    pairs_with = np.array([np.flatnonzero((first == g) | (second == g)) for g in range(n_groups)])
    urgency = np.full((len(group), len(first)), -1.0)

    def judge(cases: Array, pairs: Array) -> None:
        """Set the urgency of `pairs[case, pair]`. It stays -1 for those that must not merge."""
        at = cases[:, None]
        smaller = np.minimum(rows[at, first[pairs]], rows[at, second[pairs]])
        may_merge = smaller > 0
        if floating is not None:
            rank = (rows > 0).cumsum(axis=1)
            are_neighbours = rank[at, second[pairs]] - rank[at, first[pairs]] == 1
            may_merge &= are_neighbours | (second[pairs] == floating)
        at = np.broadcast_to(at, pairs.shape)[may_merge]
        pair = pairs[may_merge]
        p = _test_pairs(counts[at, first[pair]], counts[at, second[pair]])
        # Pairs that are alike go before those that only have a small group.
        is_small = smaller[may_merge] < least
        urgency[at, pair] = np.select([p > alpha, is_small], [1 + p.round(12), p], -1)

    judge(case, np.broadcast_to(np.arange(len(first)), urgency.shape))
    for _ in range(n_groups - 2):
        pair = urgency.argmax(axis=1)
        goes_on = (urgency[case, pair] >= 0) & (np.count_nonzero(rows, axis=1) > 2)
        at = np.flatnonzero(goes_on)
        if not len(at):
            break
        kept = first[pair[at]]
        gone = second[pair[at]]
        for totals in counts, rows:
            totals[at, kept] += totals[at, gone]
            totals[at, gone] = 0
        group[at] = np.where(group[at] == gone[:, None], kept[:, None], group[at])
        # Only the pairs with one of those two groups have changed.
        urgency[at[:, None], pairs_with[gone]] = -1
        urgency[at[:, None], pairs_with[kept]] = -1
        judge(at, pairs_with[kept])
    return group.reshape(start.shape)


def _test_pairs(a: Array, b: Array) -> Array:
    """Pearson's p-value for each pair of class counts `[pair, class]`."""
    from scipy.special import chdtrc

    n_a = a.sum(axis=1, keepdims=True)
    n_b = b.sum(axis=1, keepdims=True)
    both = a + b
    statistic = ((a * n_b - b * n_a) ** 2 / (n_a * n_b * np.where(both > 0, both, 1))).sum(axis=1)
    return np.asarray(chdtrc(np.maximum((both > 0).sum(axis=1) - 1, 1), statistic))


def _count_groups(group: Array) -> Array:
    return 1 + (np.diff(np.sort(group)) > 0).sum(axis=-1)


@np.vectorize(otypes=[float])
def _count_groupings(n: int, groups: int) -> float:
    """The ways to put `n` things in that many groups: Stirling's number of the second kind."""
    n = int(n)
    groups = int(groups)
    onto = sum((-1) ** i * comb(groups, i) * (groups - i) ** n for i in range(groups))
    return float(onto // factorial(groups))


@np.vectorize(otypes=[float])
def _count_cuttings(n: int, groups: int, has_gap: bool) -> float:
    """The ways to cut `n` things in a row. A gap among them is a group, or joins any."""
    if has_gap and groups > 1:
        return comb(n - 2, groups - 2) + groups * comb(n - 2, groups - 1)
    return comb(n - 1, groups - 1)


def _check(name: str, alpha: object, rows: object) -> None:
    if not (isinstance(alpha, int | float) and 0 <= alpha <= 1):
        raise treehood.SettingError(f"{name} was given alpha={alpha!r}; give a chance from 0 to 1.")
    if not (type(rows) is int and rows >= 1):
        raise treehood.SettingError(f"{name} was given rows={rows!r}; give a whole number from 1.")
