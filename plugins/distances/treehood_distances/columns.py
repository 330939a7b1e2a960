"""What distances learn of the columns: their kinds, their spreads and how much each counts."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from treehood import Array, Column, SettingError

Learned = Mapping[str, Any]
Weights = Sequence[float] | Mapping[str, float] | str | None
"""One for each column; or some by name, the others being 1; or "mutual_information"."""

MOST_BINS = 10
NOISE = 16 * np.finfo(float).eps
"""Values that differ by less than this share of their size are one number, rounded two ways."""


def learn_columns(
    X: Array,
    y: Array,
    columns: Sequence[Column],
    table_columns: Sequence[Column] | None = None,
    *,
    weights: Weights = None,
    gaps: str = "expected",
) -> dict[str, Any]:
    """Which columns are categories, the weight of each, and perhaps what a gap in it costs."""
    is_category = np.array([column.is_category for column in columns])
    learned: dict[str, Any] = {"is_category": is_category}
    if isinstance(weights, str) and weights == "mutual_information":
        learned["weights"] = _informativeness(X, y, is_category)
    else:
        learned["weights"] = _read_weights(weights, table_columns or columns)
    if gaps == "expected":
        # A function, so that the columns are sorted only once a gap turns up.
        learned["gap_costs"] = lambda: mean_differences(X, is_category)
    elif gaps != "skip":
        raise SettingError(f"The distance has gaps={gaps!r}; give 'skip' or 'expected'.")
    return learned


def mean_differences(X: Array, is_category: Array) -> Array:
    return np.array(list(map(mean_difference, X.T, is_category)))


def mean_difference(column: Array, is_category: bool) -> float:
    """The mean of |u - v| over all pairs of rows that have the value. A category's is 0 or 1.

    >>> mean_difference(np.array([0, 3, 9, np.nan]), False)
    6.0
    """
    values = np.sort(column[~np.isnan(column)])
    n = len(values)
    if n < 2:
        return 0.0
    if is_category:
        counts = np.unique(values, return_counts=True)[1]
        return float((counts * (n - counts)).sum() / (n * (n - 1)))
    # The step between two neighbouring values lies between every lower row and every higher one.
    lower = np.arange(1, n)
    half = (np.diff(values / 2) * (2 * lower * (n - lower) / (n * (n - 1)))).sum()
    return float(min(2 * half, np.finfo(float).max))


def unlearned(u: Array, weights: Weights) -> Learned:
    """What stands for `learned` when a distance is called by hand.

    Every column is a number. With no table to learn its cost from, a gap is skipped.
    """
    columns = [Column(f"x{place}", "number") for place in range(np.shape(u)[-1])]
    return {"is_category": np.zeros(len(columns), bool), "weights": _read_weights(weights, columns)}


def weights_of(learned: Learned) -> Any:
    return learned["weights"]


def gap_costs_of(learned: Learned) -> Any:
    return learned.get("gap_costs")


def categories_of(learned: Learned) -> Any:
    return learned["is_category"]


@np.errstate(over="ignore")
def varies(X: Array) -> Array:
    """Which columns vary by more than rounding does. Whole numbers are exact, so they always count.

    >>> varies(np.array([[0.3, 1e15, 1e-9], [0.1 + 0.2, 1e15 + 1, 2e-9]])).tolist()
    [False, True, True]
    """
    low = np.fmin.reduce(X)
    high = np.fmax.reduce(X)
    size = np.fmax(-low, high)
    is_exact = (low == low.round()) & (high == high.round()) & (size <= 2**53)
    return high - low > np.where(is_exact, 0, NOISE * size)


def centre_and_spread(X: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation, gaps aside. A constant one has a spread of inf."""
    X = np.sort(X, axis=0)  # so that the last bit of a sum owes nothing to the rows' order
    present = ~np.isnan(X)
    count = np.maximum(present.sum(axis=0), 1)
    unit = np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(X), initial=0))[1])  # so squares fit
    mean = np.nansum(X / unit, axis=0) / count
    spread = np.sqrt(np.nansum((X / unit - mean) ** 2, axis=0) / count)
    return mean * unit, np.where(varies(X), spread * unit, np.inf)


def classes_of(y: Array) -> Array:
    """Class numbers from 0. Regression targets are put in bins."""
    return np.unique(_binned(y) if y.dtype.kind == "f" else y, return_inverse=True)[1]


def _read_weights(weights: Any, columns: Sequence[Column]) -> Array:
    """The weights of the columns that are measured. The user's may cover the identifiers too."""
    names = [column.name for column in columns]
    measured = [column.name for column in columns if column.kind != "identifier"]
    if weights is None:
        return np.ones(len(measured))
    if isinstance(weights, list | tuple | np.ndarray):
        if len(weights) not in (len(names), len(measured)):
            raise SettingError(
                f"The distance has {len(weights)} weights for {len(names)} columns. Give one for "
                f"each, or name some, as in weights={{{measured[0]!r}: 2}}."
            )
        weights = dict(zip(names if len(weights) == len(names) else measured, weights, strict=True))
    if not isinstance(weights, Mapping):
        raise SettingError(
            f"The distance's weights are {weights!r}; give a list with one for each column, a "
            'mapping from column names, or "mutual_information" to learn them.'
        )
    unknown = set(weights) - set(names)
    if unknown:
        more = " and more" if len(names) > 20 else ""
        raise SettingError(
            f"The distance's weights name {min(unknown, key=str)!r}, which is not a column. "
            f"The columns are {', '.join(names[:20])}{more}."
        )
    for name, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < 1e100):
            raise SettingError(
                f"The distance weighs column {name!r} by {weight!r}; give a number from 0 to 1e100."
            )
    listed = np.array([weights.get(name, 1) for name in measured], float)
    if not listed.any():
        raise SettingError("The distance's weights are all zero. Give some column a weight.")
    return listed


def _informativeness(X: Array, y: Array, is_category: Array) -> Array:
    """Each column's mutual information with the target, scaled to a mean of 1."""
    classes = classes_of(y)
    gains = np.empty(X.shape[1])
    for place, column in enumerate(X.T):
        values = column if is_category[place] else _binned(column)
        codes = np.unique(values, return_inverse=True)[1]
        both = codes * (classes.max() + 1) + classes
        gains[place] = _entropy(codes) + _entropy(classes) - _entropy(both)
    gains[(gains < 1e-12) | ~(varies(X) | np.isnan(X).any(axis=0))] = 0
    return gains / gains.mean() if gains.any() else np.ones(len(gains))


def _binned(values: Array) -> Array:
    """Bins of about equal size, 10 at most and about 5 rows at least. Gaps have their own."""
    present = np.sort(values[~np.isnan(values)])
    n_bins = np.clip(len(present) // 5, 2, MOST_BINS)
    edges = np.unique(present)
    if len(edges) > n_bins:
        # A value that fills a bin alone, as zero often does, shares it with no other.
        edges = present[np.arange(1, n_bins) * len(present) // n_bins]
        edges = np.union1d(edges, np.nextafter(edges[1:][edges[1:] == edges[:-1]], np.inf))
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))


def _entropy(codes: Array) -> float:
    shares = np.sort(np.unique(codes, return_counts=True)[1]) / len(codes)
    return float(-(shares * np.log2(shares)).sum())
