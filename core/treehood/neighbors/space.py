"""Where an index searches: the Minkowski space that a distance declares, or the rows themselves."""

import threading
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from treehood.arrays import Array, Bools, Floats, read_only
from treehood.components.caller import restarting
from treehood.components.distance import Distance, Learned
from treehood.errors import PluginError
from treehood.neighbors.measure import Measure

_MOVED = 1e-10
"""How far the rounding in a transform may move a point, as a share of its size."""


class Space:
    """Turns rows into points: transformed, with the columns' weights multiplied in."""

    def __init__(
        self, distance: Distance, constants: Mapping[str, Any], rows: Floats, is_category: Bools
    ) -> None:
        self.distance = distance
        learned = constants["learned"]
        self._learned = learned
        self.order = _read_order(distance)
        self.width = _transform(distance, rows[:: len(rows) // 64 + 1], constants).shape[1]
        if distance.transform is not None:
            is_category = np.zeros(self.width, bool)
        self._is_category = _read_columns(distance, "category_columns", learned, is_category) != 0
        self._weights = _read_columns(distance, "column_weights", learned, np.ones(self.width))
        self._kept = slice(None) if self._weights.all() else self._weights.nonzero()[0]

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """What an index may ask for, but for the `gap_costs`. `treehood.index` explains each."""
        weights = self._weights[self._kept] / self._weights.max()
        is_moved = self.distance.transform is not None or self._factors is not None
        return {
            "p": self.order,
            "mismatch": np.where(self._is_category[self._kept], self._stretch, 0),
            "shares": weights / weights.sum(),
            "rounding": _MOVED if is_moved else 0.0,
        }

    @cached_property
    def gap_costs(self) -> Floats | None:
        """How far apart two cells are if one is a gap; None if gaps are left out.

        They take time to learn, so they are asked for only once a gap turns up.
        """
        costs = _read_columns(
            self.distance, "gap_costs", self._learned, np.full(self.width, np.nan)
        )
        return None if np.isnan(costs[0]) else costs[self._kept] * self._stretch

    @cached_property
    def _stretch(self) -> Floats:
        """What a difference in each column is multiplied by, to give it its weight."""
        stretch: Floats = (self._weights[self._kept] / self._weights.max()) ** (1 / self.order)
        return stretch

    @cached_property
    def _factors(self) -> Floats | None:
        """What each column's values are multiplied by; None if all are 1."""
        factors = np.where(self._is_category[self._kept], 1, self._stretch)
        return factors if (factors != 1).any() else None

    def place(self, rows: Floats, measure: Measure, with_gaps: bool) -> tuple[Floats, Bools]:
        """The points, and which rows have one. Only the distance itself can measure the others."""
        points = _transform(self.distance, rows, measure.constants, self.width)[:, self._kept]
        points = np.ascontiguousarray(points if self._factors is None else points * self._factors)
        if np.isfinite(np.einsum("ij->", points)):  # one quick pass settles most tables
            return points, np.ones(len(points), bool)
        keeps_gaps = with_gaps and self.distance.declared("gaps")
        is_lost = np.isinf(points) if keeps_gaps else ~np.isfinite(points)
        is_placed = ~np.asarray(is_lost.any(axis=1))
        return points[is_placed], is_placed

    def find_norm(self, u: Floats, v: Floats) -> float:
        """The Minkowski distance between two points, as an index reckons it."""
        mismatch = self.inputs["mismatch"]
        apart = np.abs(u - v)
        apart = np.where(mismatch > 0, np.sign(apart) * mismatch, apart)
        if np.isnan(apart).any() and self.gap_costs is not None:
            apart = np.where(np.isnan(apart), self.gap_costs, apart)
        is_shared = ~np.isnan(apart)
        largest = apart[is_shared].max(initial=0)
        if largest == 0 or self.order == np.inf:
            return float(largest)
        powers = (apart[is_shared] / largest) ** self.order  # so that none overflows or vanishes
        total = powers.sum() / self.inputs["shares"][is_shared].sum()
        return float(largest * total ** (1 / self.order))


class MetricSpace:
    """The rows as they are, for an index that names `measure` and so calls the distance itself."""

    gap_costs = None

    def __init__(self, measure: Measure) -> None:
        self.inputs: dict[str, Any] = {"measure": self._measure}
        self._of_training_rows = measure
        self._of_thread = threading.local()

    def place(self, rows: Floats, measure: Measure, with_gaps: bool) -> tuple[Floats, Bools]:
        """As for `Space`. From now on this thread's index measures as its queries need."""
        self._of_thread.measure = measure  # new text has codes that only this one knows
        is_placed = with_gaps | ~np.asarray(np.isnan(rows).any(axis=1))
        return rows if is_placed.all() else rows[is_placed], is_placed

    def _measure(self, a: Array, b: Array) -> Floats:
        measure: Measure = getattr(self._of_thread, "measure", self._of_training_rows)
        return restarting(lambda: measure.between(np.asarray(a, float), np.asarray(b, float)))


def _read_order(distance: Distance) -> float:
    """The Minkowski order that it declares, checked."""
    order = distance.declared("minkowski")
    if isinstance(order, bool) or not (isinstance(order, Real) and float(order) > 0):
        raise PluginError(
            f"{distance.title} declares minkowski={order!r}; expected an order above 0."
        )
    return float(order)


def _transform(
    distance: Distance, rows: Floats, constants: Mapping[str, Any], width: int | None = None
) -> Floats:
    """The rows after `transform`, which must give them `width` columns if that is known."""
    if distance.transform is None:
        return rows
    points = _to_numbers(
        distance, "transform", distance.run(distance.transform, read_only(rows), **constants)
    )
    fits = points.ndim == 2 and len(points) == len(rows) and points.shape[1] > 0
    if not (fits and width in (None, points.shape[1])):
        raise PluginError(
            f"{distance.title} has a transform that gave shape {points.shape} for {len(rows)} "
            "rows; expected [row, column], with the same columns every time."
        )
    return points


def _read_columns(distance: Distance, declaration: str, learned: Learned, default: Array) -> Array:
    """The values of a declaration that has one for each column, as `default` has."""
    function = getattr(distance, declaration)
    given = None if function is None else distance.run(function, learned=learned)
    if given is None:
        return default
    values = _to_numbers(distance, declaration, given)
    usable = values.shape == default.shape and 0 <= values.min() <= values.max() < np.inf
    if not usable or (declaration == "column_weights" and not values.any()):
        raise PluginError(
            f"{distance.title} gave {declaration} {np.array2string(values, threshold=12)}; "
            f"expected a finite value of 0 or more for each of {len(default)} columns."
        )
    return values


def _to_numbers(distance: Distance, declaration: str, result: Any) -> Floats:
    try:
        return np.asarray(result, np.float64)
    except (TypeError, ValueError) as error:
        raise PluginError(
            f"{distance.title} has a {declaration} that gave no array of numbers: {error}."
        ) from None
