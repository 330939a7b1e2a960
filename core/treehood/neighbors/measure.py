"""Calling a distance on many pairs of rows, with the batch innermost in memory."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from treehood.arrays import Floats, Ints
from treehood.components import probes
from treehood.components.caller import Caller
from treehood.components.distance import Distance
from treehood.errors import PluginError

CELLS = 1 << 16
"""Pairs times columns in one call: few enough that the function's arrays stay in the cache."""

LEAST_PAIRS = 128
"""However wide the rows, NumPy's inner loops are at least this long."""


def pairs_per_call(width: int) -> int:
    return max(LEAST_PAIRS, CELLS // width)


def by_column(rows: Floats) -> Floats:
    """The same `[row, column]`, with each column in one run of memory.

    A sum over the last axis is then a few long additions, made from left to right.
    """
    return np.asfortranarray(rows)


class Measure:
    """A distance, probed on rows like those that it will get. Use it inside `restarting`.

    `constants` holds its other inputs: `learned`, and `strings` for text. `width` is how many
    cells it is thought to work on for each pair.
    """

    def __init__(
        self,
        distance: Distance,
        constants: Mapping[str, Any],
        points: Floats,
        queries: Floats,
        width: int,
        *,
        of_bound: bool = False,
    ) -> None:
        self.title = distance.title
        self.constants = constants
        self.pairs_per_call = pairs_per_call(width)
        self._remake = partial(Measure, distance, constants, points, queries, width)
        call = None
        if of_bound:
            call = distance.bind(distance.lower_bound, distance.leading, tuple(constants))
        sample = np.concatenate([rows[:: len(rows) // 64 + 1] for rows in (points, queries)])
        probe = partial(probes.make_up_pairs, sample)
        # A pass on a table of very few different rows, or of no gaps, says nothing of others.
        key = (sample.shape[1], min(len(points), 4), bool(np.isnan(sample).any()), of_bound)
        self._caller = Caller(distance, probe, key, call=call, axes=2, **constants)

    @cached_property
    def lower_bound(self) -> "Measure":
        """The same for the distance's `lower_bound`."""
        return self._remake(of_bound=True)

    @property
    def is_batched(self) -> bool:
        return self._caller.audit.is_batched

    def table(self, queries: Floats, points: Floats) -> Floats:
        """`[query, point]`. Both come `by_column`."""
        return self._call(queries[:, None], points[None])

    def pairs(self, queries: Floats, which: Ints, points: Floats, chosen: Ints) -> Floats:
        """From each `queries[which]` to its `points[chosen]`."""
        distances = np.empty(len(which))
        for start in range(0, len(which), self.pairs_per_call):
            part = slice(start, start + self.pairs_per_call)
            u = queries.take(which[part], axis=0)
            v = points.take(chosen[part], axis=0)
            distances[part] = self._call(by_column(u)[:, None], by_column(v)[:, None])[:, 0]
        return distances

    def between(self, u: Floats, v: Floats) -> Floats:
        """From `u[..., column]` to `v[..., column]`, which broadcast."""
        numbers = [np.arange(rows[..., 0].size).reshape(rows.shape[:-1]) for rows in (u, v)]
        which, chosen = np.broadcast_arrays(*numbers)
        u = u.reshape(-1, u.shape[-1])
        v = v.reshape(-1, v.shape[-1])
        return self.pairs(u, which.ravel(), v, chosen.ravel()).reshape(which.shape)[()]

    def _call(self, u: Floats, v: Floats) -> Floats:
        shape = (len(u), v.shape[1])
        if shape == (1, 1) and self.is_batched:  # NumPy would sum a lone pair in another order
            return self._call(u, by_column(v[0].repeat(2, axis=0))[None])[:, :1]
        distances = self._caller(shape, u=u, v=v)
        if distances.min() == -np.inf:
            raise PluginError(f"{self.title} returned -inf. Is it the logarithm of 0?")
        return distances
