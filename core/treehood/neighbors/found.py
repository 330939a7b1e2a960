"""Lists of near points, one for each query, as padded arrays."""

from typing import NamedTuple

import numpy as np

from treehood.arrays import ROUNDING, Floats, Ints

BUDGET = 1 << 19
"""Queries times neighbours held at once, by each thread."""


class Found(NamedTuple):
    """`[query, place]`. A place that is not used has a distance of inf."""

    distances: Floats
    indices: Ints

    @classmethod
    def from_runs(cls, counts: Ints, distances: Floats, indices: Ints) -> "Found":
        """From the queries' lists laid end to end."""
        shape = (len(counts), max(1, int(counts.max(initial=0))))
        if len(indices) == shape[0] * shape[1]:
            return cls(distances.reshape(shape), indices.reshape(shape))
        used = np.arange(shape[1]) < counts[:, None]
        found = cls(np.full(shape, np.inf), np.zeros(shape, np.int64))
        found.distances[used], found.indices[used] = distances, indices
        return found

    def beside(self, other: "Found") -> "Found":
        return Found(
            np.hstack([self.distances, other.distances]), np.hstack([self.indices, other.indices])
        )

    def sorted(self, tie_order: Ints | None = None) -> "Found":
        """Nearest first, and equally near ones by `tie_order` or else by index."""
        ties = self.indices if tie_order is None else tie_order
        order = np.lexsort((ties, self.distances))
        order += np.arange(0, order.size, order.shape[1])[:, None]
        return Found(self.distances.take(order), self.indices.take(order))

    def of(self, queries: slice) -> "Found":
        return Found(self.distances[queries], self.indices[queries])


def within_rounding(distances: Floats) -> Floats:
    """The largest distances that tie with these. Never inf, since inf is no neighbour."""
    reach: Floats = np.minimum(distances + ROUNDING * np.abs(distances), np.finfo(float).max)
    return reach
