"""The Minkowski space that a distance declares. An index searches there."""

from functools import cached_property
from typing import Any

import numpy as np

from treehood.arrays import Bools, Floats
from treehood.components.distance import Distance

_MOVED = 1e-10
"""How far the rounding in a transform may move a point, as a share of its size."""


class Space:
    """Turns rows into points: transformed, with the columns' weights multiplied in."""

    def __init__(
        self, distance: Distance, learned: dict[str, Any], rows: Floats, is_category: Bools
    ) -> None:
        self.distance, self._learned = distance, learned
        self.order = distance.order
        self.width = distance.transformed(rows[:: len(rows) // 64 + 1], learned).shape[1]
        if distance.transform is not None:
            is_category = np.zeros(self.width, bool)
        self._is_category = distance.per_column("category_columns", learned, is_category) != 0
        self._weights = distance.per_column("column_weights", learned, np.ones(self.width))
        self._kept = slice(None) if self._weights.all() else self._weights.nonzero()[0]

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """What an index may ask for. `treehood.index` says what each means."""
        weights = self._weights[self._kept] / self._weights.max()
        stretch = weights ** (1 / self.order)
        costs = self.distance.per_column("gap_costs", self._learned, np.full(self.width, np.nan))
        return {
            "p": self.order,
            "mismatch": np.where(self._is_category[self._kept], stretch, 0),
            "shares": weights / weights.sum(),
            "gap_costs": None if np.isnan(costs[0]) else costs[self._kept] * stretch,
            "rounding": _MOVED if self.distance.transform or self._factors is not None else 0.0,
        }

    @cached_property
    def _factors(self) -> Floats | None:
        """What stretches each column to its weight; None if all are 1."""
        stretch = (self._weights / self._weights.max()) ** (1 / self.order)
        factors = np.where(self._is_category, 1, stretch)[self._kept]
        return factors if (factors != 1).any() else None

    def place(self, rows: Floats) -> tuple[Floats, Bools]:
        """The points, and which rows have one. Only the distance itself can measure the others."""
        points = self.distance.transformed(rows, self._learned, self.width)[:, self._kept]
        points = np.ascontiguousarray(points if self._factors is None else points * self._factors)
        if np.isfinite(np.einsum("ij->", points)):  # one quick pass settles most tables
            return points, np.ones(len(points), bool)
        is_lost = np.isinf(points) if self.distance.declared("gaps") else ~np.isfinite(points)
        is_placed = ~np.asarray(is_lost.any(axis=1))
        return points[is_placed], is_placed
