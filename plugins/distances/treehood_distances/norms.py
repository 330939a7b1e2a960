"""The Minkowski family.

A category differs by 0 or 1. A gap costs its column's mean difference, so that an almost empty row
is not near to all. With `gaps="skip"` it leaves its column out instead, and the sum is scaled up to
make up for it. Rows that share no column are then infinitely far apart.
"""

from numbers import Real
from typing import Any

import numpy as np

import treehood
from treehood import Array
from treehood_distances.columns import (
    Learned,
    Weights,
    gap_costs_of,
    learn_columns,
    unlearned,
    weights_of,
)

_UNWEIGHTED: dict[str, Any] = {"categories": True, "gaps": True, "gap_costs": gap_costs_of}
_FAMILY: dict[str, Any] = _UNWEIGHTED | {"learn": learn_columns, "column_weights": weights_of}


def order(*, p: float) -> float:
    if isinstance(p, bool) or not (isinstance(p, Real) and p > 0):
        raise treehood.SettingError(f"The distance has p={p!r}; give a number above 0, or inf.")
    return p


@treehood.distance(metric=True, minkowski=2, **_FAMILY)
def euclidean(
    u: Array,
    v: Array,
    learned: Learned | None = None,
    *,
    weights: Weights = None,
    gaps: str = "expected",
) -> Any:
    """The straight line: sqrt(sum(w * (u - v)^2)).

    >>> float(euclidean(np.array([0.0, 0.0]), np.array([3.0, 4.0])))
    5.0
    """
    return _between(u, v, 2, learned or unlearned(u, weights))


@treehood.distance(metric=True, minkowski=1, aliases=["cityblock"], **_FAMILY)
def manhattan(
    u: Array,
    v: Array,
    learned: Learned | None = None,
    *,
    weights: Weights = None,
    gaps: str = "expected",
) -> Any:
    """Along the axes: sum(w * |u - v|).

    >>> float(manhattan(np.array([0.0, 0.0]), np.array([3.0, 4.0])))
    7.0
    """
    return _between(u, v, 1, learned or unlearned(u, weights))


@treehood.distance(
    metric=True,
    minkowski=np.inf,
    learn=lambda X, y, columns, gaps="expected": learn_columns(X, y, columns, gaps=gaps),
    **_UNWEIGHTED,
)
def chebyshev(u: Array, v: Array, learned: Learned | None = None, *, gaps: str = "expected") -> Any:
    """The largest difference in any column: max(|u - v|).

    >>> float(chebyshev(np.array([0.0, 0.0]), np.array([3.0, 4.0])))
    4.0
    """
    return _between(u, v, np.inf, learned or unlearned(u, None))


@treehood.distance(metric=lambda p: order(p=p) >= 1, minkowski=order, **_FAMILY)
def minkowski(
    u: Array,
    v: Array,
    learned: Learned | None = None,
    *,
    p: float = 2,
    weights: Weights = None,
    gaps: str = "expected",
) -> Any:
    """sum(w * |u - v|^p)^(1/p): Manhattan at p = 1, Euclidean at 2 and Chebyshev at inf.

    >>> round(float(minkowski(np.zeros(3), np.array([3.0, 4.0, 5.0]), p=3)), 9)
    6.0
    """
    return _between(u, v, order(p=p), learned or unlearned(u, weights))


def _between(u: Array, v: Array, p: float, learned: Learned) -> Array:
    is_category = learned["is_category"]
    is_signed = p == 2 and not is_category.any()  # a square needs no absolute value
    apart = np.subtract(u, v, dtype=float) if is_signed else differences(u, v, is_category)
    return norm(apart, p, learned)


def differences(u: Array, v: Array, is_category: Array) -> Array:
    """|u - v| in each column: 0 or 1 for a category, and NaN for a gap."""
    apart: Array = np.subtract(u, v, dtype=float)
    np.abs(apart, out=apart)
    if is_category.any():  # codes that differ do so by 1 or more
        np.minimum(apart, np.where(is_category, 1, np.inf), out=apart)
    return apart


@np.errstate(all="ignore")
def norm(apart: Array, p: float, learned: Learned) -> Array:
    """sum(weights * apart^p)^(1/p) over the last axis, with the `learned` weights and gap costs.

    It may write to `apart`.
    """
    weights = learned["weights"]
    if p == np.inf:
        if "gap_costs" in learned and np.isnan(apart).any():
            _fill_gaps(apart, learned)
        largest = np.fmax.reduce(apart if weights.all() else apart[..., weights > 0], axis=-1)
        return np.where(np.isnan(largest), np.inf, largest)
    total = _sum_powers(apart, p, weights)
    if "gap_costs" in learned and np.isnan(total).any():
        _fill_gaps(apart, learned)
        total = _sum_powers(apart, p, weights)
    result = np.asarray(total ** (1 / p))
    awkward = ~((total > 1e-200) & (total < np.inf))
    if awkward.any():
        result[awkward] = _careful_norm(np.ascontiguousarray(apart[awkward]), p, weights)
    return result


def _sum_powers(apart: Array, p: float, weights: Array) -> Any:
    powers = apart if p == 1 else apart**p
    return (powers if (weights == 1).all() else powers * weights).sum(axis=-1)


def _fill_gaps(apart: Array, learned: Learned) -> None:
    np.copyto(apart, learned["gap_costs"], where=np.isnan(apart))


def _careful_norm(apart: Array, p: float, weights: Array) -> Array:
    """For pairs with gaps to skip, and those whose powers overflow or vanish."""
    counted = ~np.isnan(apart) & (weights > 0)
    apart = np.where(counted, np.abs(apart), 0)
    largest = apart.max(axis=-1)
    magnitude = np.abs(np.log10(largest)) * p
    unit = np.where((magnitude > 100) & (magnitude < np.inf), largest, 1)
    total = ((apart / unit[:, None]) ** p * weights).sum(axis=-1)
    share = (counted * weights).sum(axis=-1) / weights.sum()
    return np.where(share > 0, unit * (total / share) ** (1 / p), np.inf)
