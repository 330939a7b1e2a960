"""Coordinates in which the loops' sums neither overflow nor vanish, and the room for rounding."""

import math

import numpy as np

from treehood import Array
from treehood_compiled.indexes.loops import Form

MARGIN = 1e-9
"""A shortlist reaches this much further than the k-th distance: well past any tie or rounding."""


class Coordinates:
    """The arguments are the inputs of an index. A pair's *score* is its sum of powers."""

    def __init__(
        self,
        points: Array,
        p: float,
        mismatch: Array,
        shares: Array,
        gap_costs: Array | None,
        rounding: float,
    ) -> None:
        is_category = mismatch > 0
        power = 1.0 if p == math.inf else p
        self._power = power
        sizes = np.where(is_category, mismatch, np.abs(points[:: len(points) // 64 + 1]))
        sizes = np.fmax.reduce(sizes, axis=1)
        sizes = np.sort(sizes[sizes > 0])
        typical = float(sizes[len(sizes) // 2]) if len(sizes) else 1.0
        is_ordinary = power <= 2 and 1e-3 < typical < 1e6
        # Dividing by a power of two changes no digit.
        unit = 1.0 if is_ordinary else 2.0 ** max(math.frexp(typical)[1] - 1, -1000)
        self._unit = unit
        self._factors = np.where(is_category, 1, 1 / unit)
        self._limit = 10 ** min(15, 280 / power)  # squares fit a float32, and powers a float64
        # Distances among the smallest floats are rounded to whole steps, and so tie more widely.
        self._step = 2 * math.ulp(0.0) / unit
        self._rounding = rounding
        self._is_exact = rounding == 0 and self._step < 1e-100
        self.growth = (1 + MARGIN) ** power * (1 if self._is_exact else (1 + 1e-6) ** power)
        """A shortlist takes scores up to `growth` times the k-th, plus the query's `slack`."""
        self.form = Form(
            order=float(p),
            is_category=is_category,
            is_plain=p in (1, 2) and not is_category.any(),
            mismatch=(mismatch / unit) ** power,
            gap_costs=np.zeros(len(shares)) if gap_costs is None else (gap_costs / unit) ** power,
            skips_gaps=gap_costs is None,
            shares=np.array(shares),
        )

    @np.errstate(over="ignore")
    def score(self, distance: float) -> float:
        """The score of two points that are so far apart."""
        return float((np.float64(distance) / self._unit) ** self._power)

    def place(self, points: Array) -> tuple[Array, Array]:
        """The points that are within range, in these coordinates; and which those are."""
        if (self._factors != 1).any():
            points = points * self._factors
        fits: Array = np.ones(len(points), bool)
        if not np.einsum("ij,ij->", points, points) < self._limit**2:  # most tables pass at once
            limits = np.where(self.form.is_category, np.inf, self._limit)
            fits = ~np.asarray((np.abs(points) >= limits).any(axis=1))
        # Numba compiles a loop again for arrays that may be written to, so none may.
        points = np.ascontiguousarray(points if fits.all() else points[fits]).view()
        points.setflags(write=False)
        return points, fits

    def slack(self, queries: Array) -> Array:
        """Room for powers too small for a float, and for the rounding of the points themselves."""
        slack = np.full(len(queries), 1e-290)
        if not self._is_exact:
            numbers = np.abs(queries[:, ~self.form.is_category])
            moved = self._step + self._rounding * np.fmax.reduce(numbers, axis=1, initial=0)
            # (r + m)^p is at most (1 + e)^(p - 1) r^p + (1 + 1/e)^(p - 1) m^p, here with e = 1e-6.
            spread = (1 + 1e6) ** max(0, 1 - 1 / self._power)
            slack += queries.shape[1] * (moved * spread) ** self._power
        return slack
