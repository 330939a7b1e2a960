"""Putting the numeric columns on one scale, as learned from the training rows."""

from collections.abc import Callable

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.tables import Schema

SCALES = ("auto", None, "standard", "range", "length")

_LARGEST = np.finfo(float).max
_NOISE = 16 * np.finfo(float).eps
"""Values that differ by less than this share of their size are one number, rounded two ways."""


@attrs.frozen(eq=False)
class ByColumn:
    """`(x / unit - centre) / spread`. The unit is a power of two that keeps sums in range."""

    unit: Array
    centre: Array
    spread: Array
    noise: Array
    """In a constant column, a value this near to the constant is taken for it. Elsewhere 0."""

    def __call__(self, X: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = X / self.unit
            scaled -= self.centre
            if self.noise.any():
                scaled[np.abs(scaled) <= self.noise] = 0
            scaled /= self.spread
        return scaled.clip(-_LARGEST, _LARGEST, out=scaled)


@attrs.frozen(eq=False)
class ByLength:
    """Each row's numbers divided by their Euclidean length. A row of zeros stays as it is."""

    is_category: Array

    def __call__(self, X: Array) -> Array:
        numbers = np.ascontiguousarray(X[:, ~self.is_category])
        # Dividing by the largest keeps the squares in range, and makes parallel rows equal.
        largest = np.fmax.reduce(np.abs(numbers), axis=1, keepdims=True, initial=0)
        numbers /= np.where(largest > 0, largest, 1)
        length = np.sqrt(np.nansum(numbers**2, axis=1, keepdims=True))
        scaled = X.copy()
        scaled[:, ~self.is_category] = numbers / np.maximum(length, 1)
        return scaled


def choose_scale(schema: Schema) -> str | None:
    """By range where numbers stand beside categories or dates, whose units they cannot share."""
    kinds = {column.kind for column in schema.columns}
    has_quantities = not kinds.isdisjoint({"number", "date"})
    return "range" if has_quantities and len(kinds) > 1 else None


def learn_scaling(scale: str | None, X: Array, is_category: Array) -> Callable[[Array], Array]:
    """The scaling of that name. Categories and constant columns keep their own units."""
    if scale is None:
        return np.asarray
    if scale == "length":
        return ByLength(is_category)
    low = np.fmin.reduce(X)
    high = np.fmax.reduce(X)
    noise = _rounding_noise(low, high)
    with np.errstate(over="ignore"):
        varies = (high - low > noise) & ~is_category
    unit = np.where(varies, np.ldexp(0.5, np.frexp(np.fmax(-low, high))[1]), 1)
    with np.errstate(all="ignore"):  # in the columns that do not vary
        if scale == "range":
            centre = low / unit
            spread = high / unit - centre
        else:
            X = np.sort(X, axis=0)  # so that the last bit of a sum owes nothing to the rows' order
            count = len(X) - np.isnan(X).sum(axis=0)
            centre = np.nansum(X / unit, axis=0) / count
            spread = np.sqrt(np.nansum((X / unit - centre) ** 2, axis=0) / count)
    fixed = np.where(is_category, 0, np.nan_to_num(low))
    centre = np.where(varies, centre, fixed)
    spread = np.where(varies, spread, 1)
    return ByColumn(unit, centre, spread, np.where(varies | is_category, 0, 2 * noise))


def _rounding_noise(low: Array, high: Array) -> Array:
    """How far rounding alone may part a column's values, as it parts 0.1 + 0.2 from 0.3."""
    size = np.nan_to_num(np.fmax(-low, high))
    is_exact = (low == low.round()) & (high == high.round()) & (size <= 2**53)  # whole numbers
    return np.where(is_exact, 0, _NOISE * size)
