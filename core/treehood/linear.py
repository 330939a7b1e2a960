"""The stored form of a linear leaf: a formula, the numbers that fill its gaps, and its limits."""

from typing import NamedTuple, Self

import numpy as np

from treehood.arrays import Floats, Ints


class Formula(NamedTuple):
    """`intercept + slopes . x`, kept from `low` to `high`. Leading axes hold several formulas.

    A tree keeps each node's as one row of numbers, in the order of these fields.

    >>> stored = np.array([[1.0, 2.0, 5.0, 0.0, 20.0]] * 3)
    >>> X = np.array([[3.0], [np.nan], [100.0]])
    >>> Formula.unpack(stored).answer(X, np.arange(3)).tolist()
    [7.0, 11.0, 20.0]
    """

    intercept: Floats
    slopes: Floats
    """`[..., column]`."""
    fill: Floats
    """`[..., column]`: the number that takes the place of a gap."""
    low: Floats
    high: Floats
    """Infinite, where the answer has no limit."""

    @classmethod
    def unpack(cls, stored: Floats) -> Self:
        """The formulas of stored rows. The fields are views of those."""
        n_columns = (stored.shape[-1] - 3) // 2
        return cls(
            intercept=stored[..., 0],
            slopes=stored[..., 1 : 1 + n_columns],
            fill=stored[..., 1 + n_columns : -2],
            low=stored[..., -2],
            high=stored[..., -1],
        )

    def answer(self, X: Floats, rows: Ints) -> Floats:
        """Each formula's answer for its own row of `X[rows]`."""
        answers = self.intercept.copy()
        for column in np.flatnonzero(self.slopes.any(axis=0)):  # from the left, as in the exports
            x = X[rows, column]
            answers += self.slopes[:, column] * np.where(np.isnan(x), self.fill[:, column], x)
        return answers.clip(self.low, self.high)


def pack_formulas(
    values: Floats, fill: Floats, low: Floats | float = -np.inf, high: Floats | float = np.inf
) -> Floats:
    """The rows to store for `values[case, 1 + column]`, which are intercepts and slopes."""
    n_cases, width = values.shape
    stored = np.empty((n_cases, 2 * width + 1))
    stored[:, :width] = values
    stored[:, width:-2] = fill
    stored[:, -2] = low
    stored[:, -1] = high
    return stored


def find_limits(y: Floats, weights: Floats, extrapolation: float) -> tuple[Floats, Floats]:
    """The range of each case's `y[case, row]`, widened at both ends by that share of itself.

    As in Quinlan's Cubist, it is not widened past 0 if the targets all have one sign.
    """
    lowest = y.min(axis=1, where=weights > 0, initial=np.inf)
    highest = y.max(axis=1, where=weights > 0, initial=-np.inf)
    margin = extrapolation * (highest - lowest)
    floor = np.where(lowest >= 0, 0, -np.inf)
    ceiling = np.where(highest <= 0, 0, np.inf)
    return np.maximum(lowest - margin, floor), np.minimum(highest + margin, ceiling)


def find_means(X: Floats, weights: Floats, otherwise: Floats | float = 0) -> Floats:
    """Each column's mean over the rows of `X[..., row, column]` that have it, if any does."""
    is_known = ~np.isnan(X)
    by_row = weights[..., None, :]
    totals = (by_row @ is_known)[..., 0, :]
    sums = (by_row @ np.where(is_known, X, 0))[..., 0, :]
    means = sums / np.where(totals > 0, totals, 1)
    return np.where(totals > 0, means, otherwise)
