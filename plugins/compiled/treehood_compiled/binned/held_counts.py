"""Keeping large nodes' class counts for a level, so that their larger children need no counting."""

import attrs
import numpy as np

from treehood.arrays import Bools, Floats, Ints
from treehood_compiled.binned import histograms
from treehood_compiled.binned.bins import Bins

MOST_CELLS = 1 << 21
"""The most counts that a level holds."""


@attrs.define(eq=False)
class HeldCounts:
    """A child's counts are its parent's less its sibling's. That is exact for whole numbers."""

    n_classes: int
    pool: Floats
    """Flat: `[place, bin, class]`."""
    place: Ints
    """Each node's place in the pool; -1 if it has none."""
    is_ready: Bools
    """The columns that have been counted."""
    plan: Ints
    """`[3, place]`: the node; and the places of its parent and its sibling, or -1 to count it."""
    above: "HeldCounts | None"

    @classmethod
    def plan_level(
        cls,
        bins: Bins,
        n_classes: int,
        sizes: Ints,
        above: "HeldCounts | None" = None,
        parent: Ints | None = None,
        has_twin: Bools | None = None,
    ) -> "HeldCounts | None":
        """`has_twin` marks the nodes that, with the next, have all of their parent's rows."""
        cells = int(bins.first[-1]) * n_classes
        large = (sizes * len(bins.sizes) > 2 * cells).nonzero()[0]
        large = large[(-sizes[large]).argsort(kind="stable")[: MOST_CELLS // cells * 2 // 3]]
        if not len(large):
            return None
        of_parent, sibling = np.full((2, len(sizes)), -1)
        if above is not None and parent is not None and has_twin is not None:
            above.above = None  # which frees the level before it
            left = (has_twin & (above.place[parent] >= 0)).nonzero()[0]
            is_right = sizes[left + 1] > sizes[left]
            of_parent[left + is_right] = above.place[parent[left]]
            sibling[left + is_right] = left + ~is_right
        derived = large[sibling[large] >= 0]
        nodes = np.append(np.union1d(large[sibling[large] < 0], sibling[derived]), derived)
        place = np.full(len(sizes), -1)
        place[nodes] = np.arange(len(nodes))
        plan = np.array([nodes, of_parent[nodes], place[sibling[nodes]]])
        is_ready = np.zeros(len(bins.sizes), bool)
        return cls(n_classes, np.empty(len(nodes) * cells), place, is_ready, plan, above)

    def count(self, source: histograms.Source, columns: Ints, allowed: Bools) -> None:
        """Count those of the columns that most of the held nodes search."""
        for column in columns[allowed[self.plan[0]][:, columns].mean(axis=0) > 0.5].tolist():
            above = self.above
            pool = above.pool if above is not None and above.is_ready[column] else self.pool[:0]
            histograms.count_held(source[:], column, self.plan, pool, self.pool, self.n_classes)  # type: ignore[arg-type]
            self.is_ready[column] = True
