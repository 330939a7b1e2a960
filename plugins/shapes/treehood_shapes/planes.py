"""The search for one node's oblique split."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import attrs
import numpy as np

from treehood import Array

_MAX_CLASSES = 4
_SLACK = 0.02
"""The share of its lead over the thresholds that a split may give up, to be shorter."""


@attrs.frozen(eq=False)
class Hyperplane:
    """A direction, and the best cut along it."""

    weights: Array
    cut: Any

    def round_threshold(self) -> float:
        """The midpoint, to as few digits as keep it in the middle half of the space between."""
        below = self.cut.below
        middle = self.cut.threshold
        above = self.cut.above
        for digits in range(1, 16):
            rounded = float(f"{middle:.{digits}g}")
            if abs(rounded - middle) <= (above - below) / 4 and below <= rounded < above:
                return rounded
        return middle


class PlaneSearch:
    """`cut(weights)` gives the best cut along a direction."""

    def __init__(
        self, X: Array, y: Array, weights: Array, cut: Callable[[Array], Any], rows_per_term: int
    ) -> None:
        self._cut: Callable[[Array], Hyperplane] = lambda direction: Hyperplane(
            direction, cut(direction)
        )
        self._rows_per_term = rows_per_term
        # In an order of their own, so that rounding in the fits owes nothing to the table's.
        order = np.lexsort((weights, y, *X.T))
        self._X = X[order]
        self._y = y[order]
        self._weights = weights[order] / weights.sum()
        size = np.fmax.reduce(np.abs(self._X), axis=0)
        centred = np.nan_to_num(self._X / size - np.nanmean(self._X / size, axis=0))
        spread = np.maximum(np.sqrt(self._weights @ centred**2), 1e-12)
        self._gaps = np.isnan(self._X)
        self._Z = centred / spread
        self._scale = spread * size

    def find_best(self, to_beat: float, margin: float) -> Hyperplane | None:
        best = max(self._propose_planes(), key=lambda plane: plane.cut.score, default=None)
        if best is None or not best.cut.score > to_beat + 2 * margin:
            return None
        enough = best.cut.score - max(_SLACK * (best.cut.score - to_beat), margin)
        if self._is_perfect(best):
            enough = best.cut.score - margin
        best = self._drop_digits(self._drop_terms(best, enough), enough)
        return best if np.count_nonzero(best.weights) > 1 else None

    def _propose_planes(self) -> Iterator[Hyperplane]:
        used = self._Z.any(axis=0)
        directions = list(self._fit_directions(used))
        yield from map(self._cut, directions)
        # Each term with gaps takes rows from the plane, so a shorter one may well score better.
        if directions and self._gaps[:, used].any():
            strength = np.abs(np.array(directions) * self._scale)
            strength = (strength / strength.max(axis=1, keepdims=True)).sum(axis=0)
            rank = np.argsort(-strength, kind="stable").argsort()
            shorter = [rank < n for n in (2, 3, 4, 6, 8, 12, 16) if n < used.sum()]
            for kept in [used & ~self._gaps.any(axis=0), *shorter]:
                yield from map(self._cut, self._fit_directions(kept) if kept.sum() > 1 else ())

    def _fit_directions(self, used: Array) -> Iterator[Array]:
        """Weights for the columns `used`, fitted to the rows that have them all, if enough do."""
        Z = self._Z[:, used]
        y = self._y
        weights = self._weights
        whole = ~self._gaps[:, used].any(axis=1)
        if self._rows_per_term * used.sum() <= whole.sum() < len(y) and np.ptp(y[whole]):
            Z = Z[whole]
            y = y[whole]
            weights = weights[whole] / weights[whole].sum()
            Z = Z - weights @ Z
        covariance = (Z.T * weights) @ Z + 1e-6 * np.eye(Z.shape[1])
        if y.dtype.kind == "f":  # a target, not a class number
            y = (y - y.min()) / np.ptp(y)
            found = [np.linalg.solve(covariance, Z.T @ (weights * y))]
            targets = [y > weights @ y]
        else:
            counts = np.bincount(y, weights).round(12)
            present = np.count_nonzero(counts)
            largest = np.argsort(-counts, kind="stable")[
                : 1 if present == 2 else min(present, _MAX_CLASSES)
            ]
            targets = [y == label for label in largest]
            found = [np.linalg.solve(covariance, Z.T @ (weights * target)) for target in targets]
        for direction in found + [_fit_logistic(Z, target, weights) for target in targets]:
            terms = np.zeros(len(used))
            terms[used] = direction / self._scale[used]
            if terms.any() and np.isfinite(terms).all():
                yield terms

    def _drop_terms(self, plane: Hyperplane, enough: float) -> Hyperplane:
        while (n_terms := np.count_nonzero(plane.weights)) > 1:
            strongest = np.argsort(-np.abs(plane.weights * self._scale), kind="stable")
            for n_kept in sorted({(n_terms + 1) // 2, n_terms - 1}):
                used = np.isin(np.arange(len(strongest)), strongest[:n_kept])
                directions = chain([plane.weights * used], self._fit_directions(used))
                shorter = next(
                    (p for p in map(self._cut, directions) if p.cut.score >= enough), None
                )
                if shorter is not None:
                    plane = shorter
                    break
            else:
                break
        return plane

    def _drop_digits(self, plane: Hyperplane, enough: float) -> Hyperplane:
        weights = plane.weights / plane.weights[plane.weights.nonzero()[0][0]]
        for digits in range(1, 13):
            rounded = self._cut(np.array([float(f"{weight:.{digits}g}") for weight in weights]))
            if rounded.cut.score >= enough:
                return rounded
        return plane

    def _project(self, weights: Array) -> Array:
        """Term by term from the left, as rows are routed."""
        sums = np.zeros(len(self._X))
        for column in weights.nonzero()[0]:
            sums += weights[column] * self._X[:, column]
        return sums

    def _is_perfect(self, plane: Hyperplane) -> bool:
        """Whether it leaves a branch pure. Then no row is given up for the sake of fewer digits."""
        sums = self._project(plane.weights)
        sides = sums <= plane.cut.below, sums > plane.cut.below
        return any(len(np.unique(self._y[side])) == 1 for side in sides)


def _fit_logistic(Z: Array, target: Array, weights: Array) -> Array:
    """Newton's method with a faint penalty, which finds a separating plane where there is one."""
    design = np.column_stack([Z, np.ones(len(Z))])
    penalty = 1e-9 * np.eye(design.shape[1])
    beta = np.zeros(design.shape[1])
    sign = np.where(target, 1.0, -1.0)
    loss = np.inf
    for _ in range(25):
        p = 0.5 + 0.5 * np.tanh(design @ beta / 2)
        hessian = (design.T * (weights * p * (1 - p))) @ design + penalty
        tried = beta + np.linalg.solve(
            hessian, design.T @ (weights * (target - p)) - penalty @ beta
        )
        margins = sign * (design @ tried)
        before = loss
        loss = weights @ np.logaddexp(0, -margins)
        if not loss < before:
            break
        beta = tried
        if margins.min() > 0 or loss > 0.999 * before:
            break
    return beta[:-1]
