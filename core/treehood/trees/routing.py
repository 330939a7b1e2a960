"""Sending rows down splits. Growing and predicting share this one loop, so they cannot disagree."""

import numpy as np

from treehood import compiled
from treehood.arrays import Floats, Ints, offsets, read_only
from treehood.trees.splits import (
    LEAF,
    MISSING,
    OBLIQUE,
    ONE_VS_REST,
    RANGE,
    STOP,
    THRESHOLD,
    Splits,
)

_BLOCK = 128
"""Rows that descend together, so that the processor can wait on many nodes at once."""


class Router:
    """Splits packed for speed. Branch `b` of node `i` leads to node `first_child[i] + b`."""

    def __init__(self, splits: Splits, first_child: Ints) -> None:
        self._splits = splits
        self._packed = packed = np.empty((len(splits), 4), np.int64)
        packed[:, 0] = splits.shape
        packed[:, 1] = splits.column
        packed[:, 2] = first_child
        packed[:, 3] = splits.high.view(np.int64)

    def descend(self, X: Floats, rows: Ints, nodes: Ints, steps: int) -> Ints:
        """Where each of `X[rows]` is, at most that many splits below its node."""
        s, packed, reached = self._splits, self._packed, nodes.copy()
        highs = packed.view(np.float64)
        _descend(
            read_only(X),
            rows,
            reached,
            steps,
            packed,
            highs,
            s.low,
            s.gap,
            s.bounds,
            s.keys,
            s.values,
        )
        return reached


def branches(splits: Splits, X: Floats, rows: Ints, owners: Ints) -> Ints:
    """The branch that each row takes at its split, numbered across all splits; or below 0."""
    n = len(splits)
    reached = Router(splits, offsets(splits.n_branches)[:-1] + n).descend(X, rows, owners, 1)
    reached -= n
    return reached


@compiled.kernel()
def _descend(
    X: Floats,
    rows: Ints,
    reached: Ints,
    steps: int,
    packed: Ints,
    highs: Floats,
    low: Floats,
    gap: Ints,
    bounds: Ints,
    keys: Ints,
    values: Floats,
) -> None:
    moving, cells = np.empty(_BLOCK, np.int64), np.empty(_BLOCK)
    for start in range(0, len(rows), _BLOCK):
        n_moving = min(_BLOCK, len(rows) - start)
        for j in range(n_moving):
            moving[j] = start + j
        for _ in range(steps):
            for j in range(n_moving):  # in a loop of their own, the loads overlap
                cells[j] = X[rows[moving[j]], packed[reached[moving[j]], 1]]
            still = 0
            for j in range(n_moving):
                i = moving[j]
                node = reached[i]
                shape = packed[node, 0]
                if shape == LEAF:
                    continue
                x, high = cells[j], highs[node, 3]
                if shape == OBLIQUE:
                    x = 0.0
                    for term in range(bounds[node], bounds[node + 1]):
                        x += values[term] * X[rows[i], keys[term]]
                if x != x:
                    branch = gap[node]
                elif shape == THRESHOLD or shape == OBLIQUE:  # noqa: SIM109 - `in` is slow here
                    branch = int(x > high)
                elif shape == MISSING:
                    branch = 0
                elif shape == RANGE:
                    branch = int(x <= low[node] or x > high)
                elif shape == ONE_VS_REST:
                    branch = int(x != high)
                else:
                    first, last = bounds[node], bounds[node + 1]
                    while first < last:
                        middle = (first + last) // 2
                        if keys[middle] < x:
                            first = middle + 1
                        else:
                            last = middle
                    seen = first < bounds[node + 1] and keys[first] == x
                    branch = int(values[first]) if seen else STOP
                if branch != STOP:
                    reached[i] = packed[node, 2] + branch
                    moving[still] = i
                    still += 1
            n_moving = still
            if n_moving == 0:
                break
