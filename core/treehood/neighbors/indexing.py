"""Whether a kNN's index serves some queries. Where it does not, every pair is measured."""

from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from treehood.arrays import Floats
from treehood.components.distance import Distance
from treehood.components.index import Index
from treehood.errors import PluginError, SettingError
from treehood.neighbors.find import EveryPair
from treehood.neighbors.shortlist import Shortlist
from treehood.neighbors.space import Space
from treehood.tables.table import Schema
from treehood.text import listing, quote


class Indexing:
    """An index, the points to build it on, and the space that their distance declares."""

    def __init__(
        self,
        index: Index,
        distance: Distance,
        learned: dict[str, Any],
        points: Floats,
        schema: Schema,
        seed: int,
    ) -> None:
        self.index, self.distance, self.points = index, distance, points
        self._schema, self._seed = schema, seed
        self.space = None
        self._shortlist: Shortlist | None = None
        if distance.declared("minkowski") is not None:
            self.space = Space(distance, learned, points, schema.is_category)
        self.width = max(points.shape[1], self.space.width if self.space else 0)
        """How many cells the distance is thought to work on for each pair."""

    def choose_finder(
        self, queries: Floats, k: int, every_pair: EveryPair
    ) -> EveryPair | Shortlist:
        """An index is always used, or refused, unless it declares where it `pays`."""
        index, space, n = self.index, self.space, len(self.points)
        if index.pays is not None:
            if space is None or n * space.width > max(4 * self.points.size, 1 << 26):
                return every_pair  # the transformed rows would not fit in memory
            sizes = {"n_queries": len(queries), "n_points": n, "n_columns": space.width, "k": k}
            if not index.run(index.pays, **sizes):
                return every_pair
        objection = self._objection(queries)
        if objection and index.pays is None:
            raise SettingError(f'{index.title} {objection}. Use index="auto", which always serves.')
        if objection or space is None:
            return every_pair
        if self._shortlist is None:
            self._shortlist = Shortlist(index, space, self.points, self._seed, every_pair)
        return self._shortlist

    def _objection(self, queries: Floats) -> str | None:
        """Why the index cannot serve these queries, if it cannot."""
        index, space, name = self.index, self.space, repr(self.distance.name)
        if space is None:
            return f"needs a distance that declares a Minkowski order, and {name} declares none"
        if (served := _read_orders(index)) is not None and space.order not in served:
            orders = " or ".join(f"{p:g}" for p in served)
            return f"serves distances of Minkowski order {orders}, and {name} has {space.order:g}"
        if space.inputs["mismatch"].any() and not index.declared("categories"):
            names = [column.name for column in self._schema.columns if column.is_category]
            return f"cannot take categories, which {name} sees in {listing(names or ['all'])}"
        takes_costs = space.inputs["gap_costs"] is None or "gap_costs" in index.inputs
        if not (index.declared("gaps") and takes_costs):
            has_gaps = self._has_gaps | np.isnan(queries).any(axis=0)
            if has_gaps.any():
                column = self._schema.names[has_gaps.argmax()]
                return f"cannot take gaps (missing values), and column {quote(column)} has some"
        return None

    @cached_property
    def _has_gaps(self) -> Any:
        return np.isnan(self.points).any(axis=0)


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
