"""The Minkowski space that a distance declares, in which the fast searches shortlist points."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from treehood.arrays import Array, Bools, Floats, read_only
from treehood.components.distance import Distance
from treehood.errors import PluginError
from treehood.neighbors.learned import Learned, for_plugin

MARGIN = 1e-9
"""A shortlist reaches this much further than the k-th distance: well past any tie or rounding."""

_HIGHEST_ORDER = 200
"""Above this, the powers of ordinary differences leave the range of floats."""

_MOVED = 1e-10
"""How far the rounding in a transform may move a point, as a share of its size."""


class Form(NamedTuple):
    """What the loops know of a space. A pair's score is its sum of powers, with no root taken."""

    order: float
    is_category: Bools
    mismatch: Floats
    """What a category adds to the score when it differs."""
    shares: Floats
    """Each column's share of the weight, for scaling up past gaps."""
    is_plain: bool
    """No categories, and an order of 1 or 2."""


class Placed(NamedTuple):
    """Rows as points, with the weights multiplied in."""

    points: Floats
    is_placed: Bools
    """False for a row that only the distance itself can measure. It has no point."""
    has_gaps: bool


class Space:
    """A distance's declarations, checked on a sample of the training rows."""

    def __init__(
        self, distance: Distance, learned: Learned, rows: Floats, is_category: Bools
    ) -> None:
        self._distance, self._learned = distance, for_plugin(learned)
        order = distance.declared("minkowski")
        if isinstance(order, bool) or not (isinstance(order, Real) and float(order) > 0):
            raise PluginError(
                f"{distance.title} declares minkowski={order!r}; expected an order above 0."
            )
        self.order = float(order)
        self._sample = self._transformed(rows[:: len(rows) // 64 + 1], None)
        self.width = self._sample.shape[1]
        if distance.transform is not None:
            is_category = np.zeros(self.width, bool)
        self._is_category = self._per_column("category_columns", is_category) != 0
        self._weights = self._per_column("column_weights", np.ones(self.width))

    def suits(self, rows: Floats) -> bool:
        """Whether its powers fit in floats, and the transformed rows in memory."""
        fits = len(rows) * self.width <= max(4 * rows.size, 1 << 26)
        return fits and not _HIGHEST_ORDER < self.order < math.inf

    def frame(self) -> "Frame":
        return Frame(self, self._sample, self._is_category, self._weights)

    @property
    def is_exact(self) -> bool:
        return self._distance.transform is None

    @property
    def takes_gaps(self) -> bool:
        return bool(self._distance.declared("gaps"))

    def transformed(self, rows: Floats) -> Floats:
        return self._transformed(rows, self.width)

    def _transformed(self, rows: Floats, width: int | None) -> Floats:
        distance = self._distance
        if distance.transform is None:
            return rows
        points = self._numbers("transform", read_only(rows))
        fits = points.ndim == 2 and len(points) == len(rows) and points.shape[1] > 0
        if not (fits and width in (None, points.shape[1])):
            raise PluginError(
                f"{distance.title} has a transform that gave shape {points.shape} for {len(rows)} "
                "rows; expected [row, column], with the same columns every time."
            )
        return points

    def _per_column(self, declaration: str, default: Array) -> Array:
        if getattr(self._distance, declaration) is None:
            return default
        values = self._numbers(declaration)
        usable = values.shape == (self.width,) and 0 <= values.min() <= values.max() < np.inf
        if not usable or (declaration == "column_weights" and not values.any()):
            raise PluginError(
                f"{self._distance.title} gave {declaration} {np.array2string(values, threshold=12)}"
                f"; expected a finite value of 0 or more for each of {self.width} columns."
            )
        return values

    def _numbers(self, declaration: str, *leading: Any) -> Floats:
        distance = self._distance
        result = distance.run(getattr(distance, declaration), *leading, learned=self._learned)
        try:
            return np.asarray(result, np.float64)
        except (TypeError, ValueError) as error:
            raise PluginError(
                f"{distance.title} has a {declaration} that gave no array of numbers: {error}."
            ) from None


class Frame:
    """A space's coordinates, in a unit that keeps the scores of ordinary rows within range."""

    def __init__(self, space: Space, sample: Floats, is_category: Bools, weights: Floats) -> None:
        self._space = space
        self._takes_gaps = space.takes_gaps
        self._kept = slice(None) if weights.all() else weights.nonzero()[0]
        is_category, weights = is_category[self._kept], weights[self._kept] / weights.max()
        power = self._power = 1.0 if space.order == math.inf else space.order
        stretch = weights ** (1 / space.order)
        sizes = np.where(is_category, 1, np.abs(sample[:, self._kept])) * stretch
        sizes = np.fmax.reduce(sizes, axis=1)
        sizes = sizes[(sizes > 0) & (sizes < np.inf)]
        typical = float(np.sort(sizes)[len(sizes) // 2]) if len(sizes) else 1.0
        is_ordinary = power <= 2 and 1e-3 < typical < 1e6
        unit = 1.0 if is_ordinary else 2.0 ** max(math.frexp(typical)[1] - 1, -1000)
        self._factors = np.where(is_category, 1, stretch / unit)
        # Distances among the smallest floats are rounded to whole steps, and so tie more widely.
        self._step = 2 * math.ulp(0.0) / unit
        self._limit = 10 ** min(15, 280 / power)  # squares fit a float32, and powers a float64
        is_plain = bool((stretch[~is_category] == 1).all())
        self._is_exact = space.is_exact and is_plain and self._step < 1e-100
        self.form = Form(
            order=space.order,
            is_category=is_category,
            mismatch=np.where(is_category, stretch / unit, 0) ** power,
            shares=weights / weights.sum(),
            is_plain=space.order in (1, 2) and not is_category.any(),
        )
        self.growth = (1 + MARGIN) ** power * (1 if self._is_exact else (1 + 1e-6) ** power)
        """A shortlist takes scores up to `growth` times the k-th, plus the query's `slack`."""

    def place(self, rows: Floats) -> Placed:
        points = self._space.transformed(rows)[:, self._kept]
        if (self._factors != 1).any():
            points = points * self._factors
        points = np.ascontiguousarray(points)
        if -self._limit < points.min() and points.max() < self._limit:
            return Placed(points, np.ones(len(points), bool), has_gaps=False)
        gaps = np.asarray(np.isnan(points).any(axis=1))
        limits = np.where(self.form.is_category, np.inf, self._limit)
        is_placed: Array = ~(np.abs(points) >= limits).any(axis=1) & (self._takes_gaps | ~gaps)
        kept = points if is_placed.all() else points[is_placed]
        return Placed(kept, is_placed, bool(gaps[is_placed].any()))

    def slack(self, queries: Floats) -> Floats:
        """Room for powers too small for a float, and for the rounding of the points themselves."""
        slack = np.full(len(queries), 1e-290)
        if not self._is_exact:
            numbers = np.abs(queries[:, ~self.form.is_category])
            moved = self._step + _MOVED * np.fmax.reduce(numbers, axis=1, initial=0)
            # (r + m)^p is at most (1 + e)^(p - 1) r^p + (1 + 1/e)^(p - 1) m^p, here with e = 1e-6.
            spread = (1 + 1e6) ** max(0, 1 - 1 / self._power)
            slack += queries.shape[1] * (moved * spread) ** self._power
        return slack
