"""Choosing how to find the nearest points: by the index if it serves, or else by every pair."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from treehood.arrays import Bools, Floats
from treehood.components.base import Function
from treehood.components.distance import Distance
from treehood.components.index import Index
from treehood.errors import PluginError, SettingError
from treehood.neighbors.find import EveryPair
from treehood.neighbors.find_by_bound import ByBound
from treehood.neighbors.find_by_index import ByIndex
from treehood.neighbors.measure import Measure, pairs_per_call
from treehood.neighbors.space import MetricSpace, Space
from treehood.tables.table import Schema
from treehood.text import listing, quote

Finder = EveryPair | ByIndex


class Finders:
    """The ways to find a query's nearest points. The index is built when it is first chosen."""

    def __init__(
        self,
        index: Index,
        distance: Distance,
        constants: Mapping[str, Any],
        points: Floats,
        schema: Schema,
        seed: int,
    ) -> None:
        self._index = index
        self._distance = distance
        self._constants = constants
        self._points = points
        self._schema = schema
        self._seed = seed
        self._by_index: ByIndex | None = None
        self.space = None
        if distance.declared("minkowski") is not None:
            self.space = Space(distance, constants, points, schema.is_category)
        self.width = max(points.shape[1], self.space.width if self.space else 0)
        """How many cells the distance is thought to work on for each pair."""
        without_index = EveryPair if distance.lower_bound is None else ByBound
        self._without_index = without_index(points, pairs_per_call(self.width))

    def choose(self, queries: Floats, k: int) -> Finder:
        """An index is always used, or refused, unless it declares where it `pays`."""
        index = self._index
        if index.pays is not None and not self._index_pays(index.pays, len(queries), k):
            return self._without_index
        objection = self._find_objection(queries)
        if objection and index.pays is None:
            raise SettingError(f'{index.title} {objection}. Use index="auto", which always serves.')
        if objection:
            return self._without_index
        if self._by_index is None:
            self._by_index = self._build_index()
        return self._by_index

    def _build_index(self) -> ByIndex:
        points = self._points
        measure = Measure(self._distance, self._constants, points, points[:1], self.width)
        space = MetricSpace(measure) if "measure" in self._index.inputs else self.space
        assert space is not None
        return ByIndex(self._index, space, points, measure, self._seed, self._without_index)

    def _index_pays(self, pays: Function, n_queries: int, k: int) -> bool:
        n_points, n_columns = self._points.shape
        if "measure" not in self._index.inputs:
            if self.space is None:
                return False
            n_columns = self.space.width
        if n_points * n_columns > max(4 * self._points.size, 1 << 26):
            return False  # the transformed rows would not fit in memory
        sizes = {"n_queries": n_queries, "n_points": n_points, "n_columns": n_columns, "k": k}
        return bool(self._index.run(pays, **sizes))

    def _find_objection(self, queries: Floats) -> str | None:
        """Why the index cannot serve these queries, if it cannot."""
        index = self._index
        space = self.space
        name = repr(self._distance.name)
        if index.declared("needs_metric") and not self._distance.declared("metric"):
            return f"needs a distance that declares metric=True, and {name} does not"
        if "measure" in index.inputs:
            return None
        if space is None:
            return f"needs a distance that declares a Minkowski order, and {name} declares none"
        served = _read_orders(index)
        if served is not None and space.order not in served:
            orders = " or ".join(f"{p:g}" for p in served)
            return f"serves distances of Minkowski order {orders}, and {name} has {space.order:g}"
        if space.inputs["mismatch"].any() and not index.declared("categories"):
            names = [column.name for column in self._schema.columns if column.is_category]
            return f"cannot take categories, which {name} sees in {listing(names or ['all'])}"
        if not index.declared("gaps"):
            has_gaps = self._has_gaps | np.isnan(queries).any(axis=0)
            if has_gaps.any():
                column = self._schema.names[has_gaps.argmax()]
                return f"cannot take gaps (missing values), and column {quote(column)} has some"
        return None

    @cached_property
    def _has_gaps(self) -> Bools:
        return np.asarray(np.isnan(self._points).any(axis=0))


def _read_orders(index: Index) -> list[float] | None:
    """The Minkowski orders that it serves; None for all."""
    declared = index.declared("minkowski")
    if declared is None:
        return None
    orders = list(declared) if isinstance(declared, list | tuple | set) else [declared]
    if not orders or not all(isinstance(p, Real) and float(p) > 0 for p in orders):
        raise PluginError(
            f"{index.title} declares minkowski={declared!r}; expected the orders that it can "
            "serve, such as [1, 2], or None for all."
        )
    return orders
