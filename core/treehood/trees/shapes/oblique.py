"""`a x + b y + ... <= t`: numeric columns weighed together.

A node's rows give a few directions: Fisher's discriminants, sharpened by logistic regression, or
in regression the least-squares plane. The rows are cut along each like any column. Terms and digits
are then dropped while the split keeps its lead, so that it prints as a readable inequality.
A row with a gap in any term takes the split's gap branch. Dates and ordered categories are not
weighed, since a sum of them could not be read.
"""

from collections.abc import Iterator
from itertools import chain

import attrs
import numpy as np

from treehood.arrays import Bools, Floats, Ints, offsets
from treehood.trees.level import Level
from treehood.trees.shapes.threshold import midpoint
from treehood.trees.splits import OBLIQUE, STOP, Splits

MAX_COLUMNS = 24
"""A node weighs at most this many columns: those whose own thresholds score best."""
ROWS_PER_TERM = 4
"""With fewer rows than this for each column, a plane would fit noise."""

_MAX_CLASSES = 4
_SLACK = 0.02
"""The share of its lead over the thresholds that a split may give up, to be shorter."""


@attrs.frozen(eq=False)
class _Plane:
    weights: Floats
    score: float
    below: float
    above: float
    gap: int


def search(level: Level, columns: Ints, to_beat: Floats) -> tuple[Ints, Splits, Floats]:
    """The nodes at which an oblique split beats that score, their splits and their scores."""
    found: list[tuple[int, Ints, _Plane]] = []
    columns = columns[np.array([c.kind == "number" for c in level.sample.schema.columns])[columns]]
    for node in (level.nodes.rows >= 2 * ROWS_PER_TERM).nonzero()[0].tolist():
        scores = level.score[node, columns]
        most = min(MAX_COLUMNS, level.nodes.rows[node] // ROWS_PER_TERM, np.isfinite(scores).sum())
        used = np.sort(columns[np.argsort(-scores, kind="stable")[:most]])
        plane = _Node(level, node, used).best_plane(max(to_beat[node], 0)) if most > 1 else None
        if plane is not None:
            found.append((node, used, plane))
    splits = Splits.blank(len(found))
    splits.shape[:] = OBLIQUE
    splits.high[:] = [_roundest(plane.below, plane.above) for *_, plane in found]
    splits.gap[:] = [plane.gap for *_, plane in found]
    splits.bounds[:] = offsets(np.array([np.count_nonzero(p.weights) for *_, p in found], np.int64))
    splits.keys = np.array([c for _, used, p in found for c in used[p.weights != 0]], np.int64)
    splits.values = np.array(
        [w for *_, plane in found for w in plane.weights if w != 0], np.float64
    )
    nodes = np.array([node for node, *_ in found], np.int64)
    return nodes, splits, np.array([plane.score for *_, plane in found])


class _Node:
    def __init__(self, level: Level, node: int, columns: Ints) -> None:
        self._level, self._node = level, node
        tally, members = level.tally, np.arange(*level.order.bounds[node : node + 2])
        X = level.sample.X[level.order.rows[members, None], columns]
        # In an order of their own, so that rounding in the fits owes nothing to the table's.
        order = np.lexsort((tally.weights[members], tally.y[members], *X.T))
        self._X, self._members = X[order], members[order]
        self._y, self._weights = tally.y[self._members], tally.weights[self._members]
        self._weights = self._weights / self._weights.sum()
        size = np.fmax.reduce(np.abs(self._X), axis=0)
        centred = np.nan_to_num(self._X / size - np.nanmean(self._X / size, axis=0))
        spread = np.maximum(np.sqrt(self._weights @ centred**2), 1e-12)
        self._gaps = np.isnan(self._X)
        self._Z, self._scale = centred / spread, spread * size

    def best_plane(self, to_beat: float) -> _Plane | None:
        best = max(self._planes(), key=lambda plane: plane.score, default=None)
        margin = self._level.tolerance[self._node]
        if best is None or not best.score > to_beat + 2 * margin:
            return None
        enough = best.score - max(_SLACK * (best.score - to_beat), margin)
        if self._is_perfect(best):
            enough = best.score - margin
        best = self._with_fewer_digits(self._with_fewer_terms(best, enough), enough)
        return best if np.count_nonzero(best.weights) > 1 else None

    def _planes(self) -> Iterator[_Plane]:
        used = self._Z.any(axis=0)
        directions = list(self._directions(used))
        yield from map(self._cut, directions)
        # Each term with gaps takes rows from the plane, so a shorter one may well score better.
        if directions and self._gaps[:, used].any():
            strength = np.abs(np.array(directions) * self._scale)
            strength = (strength / strength.max(axis=1, keepdims=True)).sum(axis=0)
            rank = np.argsort(-strength, kind="stable").argsort()
            shorter = [rank < n for n in (2, 3, 4, 6, 8, 12, 16) if n < used.sum()]
            for kept in [used & ~self._gaps.any(axis=0), *shorter]:
                yield from map(self._cut, self._directions(kept) if kept.sum() > 1 else ())

    def _directions(self, used: Bools) -> Iterator[Floats]:
        """Weights for the columns `used`, fitted to the rows that have them all, if enough do."""
        Z, y, weights = self._Z[:, used], self._y, self._weights
        whole = ~self._gaps[:, used].any(axis=1)
        if ROWS_PER_TERM * used.sum() <= whole.sum() < len(y) and np.ptp(y[whole]):
            Z, y, weights = Z[whole], y[whole], weights[whole] / weights[whole].sum()
            Z = Z - weights @ Z
        covariance = (Z.T * weights) @ Z + 1e-6 * np.eye(Z.shape[1])
        if self._level.sample.classes is None:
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
        for direction in found + [_logistic(Z, target, weights) for target in targets]:
            terms = np.zeros(len(used))
            terms[used] = direction / self._scale[used]
            if terms.any() and np.isfinite(terms).all():
                yield terms

    def _with_fewer_terms(self, plane: _Plane, enough: float) -> _Plane:
        while (n_terms := np.count_nonzero(plane.weights)) > 1:
            strongest = np.argsort(-np.abs(plane.weights * self._scale), kind="stable")
            for n_kept in sorted({(n_terms + 1) // 2, n_terms - 1}):
                used = np.isin(np.arange(len(strongest)), strongest[:n_kept])
                directions = chain([plane.weights * used], self._directions(used))
                shorter = next((p for p in map(self._cut, directions) if p.score >= enough), None)
                if shorter is not None:
                    plane = shorter
                    break
            else:
                break
        return plane

    def _with_fewer_digits(self, plane: _Plane, enough: float) -> _Plane:
        weights = plane.weights / plane.weights[plane.weights.nonzero()[0][0]]
        for digits in range(1, 13):
            rounded = self._cut(np.array([float(f"{weight:.{digits}g}") for weight in weights]))
            if rounded.score >= enough:
                return rounded
        return plane

    def _project(self, weights: Floats) -> Floats:
        """Term by term from the left, as rows are routed."""
        sums = np.zeros(len(self._X))
        for column in weights.nonzero()[0]:
            sums += weights[column] * self._X[:, column]
        return sums

    def _is_perfect(self, plane: _Plane) -> bool:
        """Whether it leaves a branch pure. Then no row is given up for the sake of fewer digits."""
        sums = self._project(plane.weights)
        sides = sums <= plane.below, sums > plane.below
        return any(len(np.unique(self._y[side])) == 1 for side in sides)

    def _cut(self, weights: Floats) -> _Plane:
        """The best threshold along a direction."""
        level, sums = self._level, self._project(weights)
        values, group = np.unique(sums, return_inverse=True)  # gaps are one group, the last
        has_gaps = bool(np.isnan(values[-1]))
        n_cuts = len(values) - has_gaps - 1
        best = _Plane(weights, -np.inf, 0, 0, STOP)
        if n_cuts < 1 or np.isinf(values).any():
            return best
        groups, sizes = level.tally.sums(self._members, group, len(values)), np.bincount(group)
        total, margin = groups.sum(axis=1, keepdims=True), level.tolerance[self._node]
        for gap in (0, 1) if has_gaps else (STOP,):
            left = groups[:, :n_cuts].cumsum(axis=1) + groups[:, -1:] * (gap == 0)
            rows = sizes[:n_cuts].cumsum() + sizes[-1] * (gap == 0)
            scores = level.tally.score(
                np.stack([left, total - left], axis=1), np.array([self._node]), n_cuts
            )
            scores = np.where(np.minimum(rows, len(sums) - rows) >= level.least, scores, -np.inf)
            cut = (scores >= scores.max() - margin).argmax()
            if scores[cut] > best.score + margin:
                best = _Plane(weights, scores[cut], values[cut], values[cut + 1], gap)
        return best


def _logistic(Z: Floats, target: Bools, weights: Floats) -> Floats:
    """Newton's method with a faint penalty, which finds a separating plane where there is one."""
    design = np.column_stack([Z, np.ones(len(Z))])
    penalty, beta = 1e-9 * np.eye(design.shape[1]), np.zeros(design.shape[1])
    sign, loss = np.where(target, 1.0, -1.0), np.inf
    for _ in range(25):
        p = 0.5 + 0.5 * np.tanh(design @ beta / 2)
        hessian = (design.T * (weights * p * (1 - p))) @ design + penalty
        tried = beta + np.linalg.solve(
            hessian, design.T @ (weights * (target - p)) - penalty @ beta
        )
        margins = sign * (design @ tried)
        before, loss = loss, weights @ np.logaddexp(0, -margins)
        if not loss < before:
            break
        beta = tried
        if margins.min() > 0 or loss > 0.999 * before:
            break
    return beta[:-1]


def _roundest(below: float, above: float) -> float:
    """The midpoint, to as few digits as keep it in the middle half of the space between."""
    middle = midpoint(float(below), float(above))
    for digits in range(1, 16):
        rounded = float(f"{middle:.{digits}g}")
        if abs(rounded - middle) <= (above - below) / 4 and below <= rounded < above:
            return rounded
    return middle
