"""The search that suits any distance: measure every pair, a cache-sized block at a time."""

import numpy as np

from treehood.arrays import Floats, Ints
from treehood.neighbors.found import BUDGET, Found, within_rounding
from treehood.neighbors.measure import Measure, by_column

_WORK = 1 << 25
"""Pairs times columns in one task: about a tenth of a second, so that Ctrl-C is heard."""
_GROUPS = 128


class Blocks:
    """Some of the points, those numbered `indices`, cut into blocks of about `size`."""

    def __init__(self, points: Floats, indices: Ints, size: int) -> None:
        self._indices = indices
        parts = np.array_split(indices, -(-len(indices) // size))
        self._blocks = [by_column(points[part]) for part in parts]
        self.queries_per_task = max(1, min(BUDGET, _WORK // points.shape[1]) // len(indices))

    def search(self, measure: Measure, queries: Floats, k: int) -> Found:
        """The k nearest points, all that tie with the last of them, and perhaps a few more."""
        table = np.empty((len(queries), len(self._indices)))
        step = max(1, measure.pairs_per_call // len(self._blocks[0]))
        tiles = {at: by_column(queries[at : at + step]) for at in range(0, len(queries), step)}
        start = 0
        for block in self._blocks:
            for at, tile in tiles.items():
                table[at : at + step, start : start + len(block)] = measure.table(tile, block)
            start += len(block)
        near = np.flatnonzero(table <= within_rounding(_bound_on_kth(table, k))[:, None])
        which, place = np.divmod(near, table.shape[1])
        counts = np.bincount(which, minlength=len(table))
        return Found.from_runs(counts, table.take(near), self._indices[place])


def _bound_on_kth(table: Floats, k: int) -> Floats:
    """No less than each line's k-th smallest: that of the least values of many groups."""
    n_groups = max(_GROUPS, 8 * k)
    if (size := table.shape[1] // n_groups) > 1:
        table = table[:, : size * n_groups].reshape(len(table), size, n_groups).min(axis=1)
    last = min(k, table.shape[1]) - 1
    bound: Floats = np.partition(table, last, axis=1)[:, last]
    return bound
