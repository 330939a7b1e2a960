"""Finding the nearest points under a costly distance that declares a cheap `lower_bound`."""

import numpy as np

from treehood.arrays import Bools, Floats, Ints
from treehood.errors import PluginError
from treehood.neighbors.find import EveryPair, Findings, keep_near, within_rounding
from treehood.neighbors.measure import Measure

_MARGIN = 1e-9
"""Rounding may leave a bound above its distance, by so large a share."""


class ByBound(EveryPair):
    """Every pair gets its bound. Only those that it cannot rule out are measured."""

    def nearest(self, measure: Measure, queries: Floats, cases: Ints, k: int) -> Findings:
        """The points of lowest bound go first. The k-th distance so far rules out the rest."""
        k = min(k, len(self._points))
        for some in self._deal(cases):
            bounds = self.distances(measure.lower_bound, queries[some])
            order = bounds.argsort(axis=1)
            bounds = np.take_along_axis(bounds, order, axis=1)
            measured = np.full(bounds.shape, np.inf)
            reach = np.full(len(some), np.inf)
            start = 0
            end = k
            while start < bounds.shape[1]:
                part = slice(start, end)
                is_open = _cannot_rule_out(bounds[:, part], reach)
                if not is_open.any():
                    break
                line, place = is_open.nonzero()
                place += start
                measured[line, place] = self._measure(
                    measure, queries, some[line], order[line, place], bounds[line, place]
                )
                reach = np.partition(measured[:, :end], k - 1, axis=1)[:, k - 1]
                start = end
                end += 1 + end // 2
            table = np.empty_like(measured)
            np.put_along_axis(table, order, measured, axis=1)
            yield some, keep_near(table, reach)

    def within(self, measure: Measure, queries: Floats, cases: Ints, radius: float) -> Findings:
        """The points no further than the radius, and no others."""
        for some in self._deal(cases):
            bounds = self.distances(measure.lower_bound, queries[some])
            reach = np.full(len(some), radius)
            line, point = _cannot_rule_out(bounds, reach).nonzero()
            table = np.full(bounds.shape, np.inf)
            table[line, point] = self._measure(
                measure, queries, some[line], point, bounds[line, point]
            )
            yield some, keep_near(table, reach)

    def _measure(
        self, measure: Measure, queries: Floats, which: Ints, chosen: Ints, bounds: Floats
    ) -> Floats:
        distances = measure.pairs(queries, which, self._points, chosen)
        is_broken = ~np.isclose(bounds, distances, 1e-6, 1e-9) & (bounds > distances)
        if is_broken.any():
            pair = is_broken.argmax()
            raise PluginError(
                f"{measure.title} has a lower_bound of {bounds[pair]:.6g} for two rows that are "
                f"{distances[pair]:.6g} apart. It must never be above the distance, or true "
                "neighbours are missed."
            )
        return distances


def _cannot_rule_out(bounds: Floats, reach: Floats) -> Bools:
    return bounds <= within_rounding(reach + _MARGIN * np.abs(reach))[:, None]
