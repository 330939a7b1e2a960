"""Sending rows down splits. One loop serves every shape."""

import numpy as np

from treehood import compiled
from treehood.arrays import Floats, Ints, offsets, read_only
from treehood.trees.sorting import ROW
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
_SHAPE_BITS = 3


class Router:
    """Splits packed for speed. Branch `b` of node `i` leads to node `first_child[i] + b`."""

    def __init__(self, splits: Splits, first_child: Ints) -> None:
        self._splits = splits
        self._packed = packed = np.empty((len(splits), 2), np.int64)
        packed[:, 0] = first_child << 32 | splits.column << _SHAPE_BITS | splits.shape
        packed[:, 1] = splits.high.view(np.int64)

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
    moving, at, cells = np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64), np.empty(_BLOCK)
    for start in range(0, len(rows), _BLOCK):
        n_moving = min(_BLOCK, len(rows) - start)
        for j in range(n_moving):
            moving[j], at[j] = start + j, reached[start + j]
        for _ in range(steps):
            for j in range(n_moving):  # in a loop of their own, the loads overlap
                column = (packed[at[j] & ROW, 0] & ROW) >> _SHAPE_BITS
                cells[j] = X[rows[moving[j] & ROW] & ROW, column]
            still = 0
            for j in range(n_moving):
                i, node, x = moving[j] & ROW, at[j] & ROW, cells[j]
                shape, high = packed[node, 0] & ((1 << _SHAPE_BITS) - 1), highs[node, 1]
                if shape == THRESHOLD and x == x:
                    branch = int(x > high)
                elif shape == LEAF:
                    branch = STOP
                else:
                    if shape == OBLIQUE:
                        x = 0.0
                        for term in range(bounds[node], bounds[node + 1]):
                            x += values[term] * X[rows[i], keys[term]]
                    if x != x:
                        branch = gap[node]
                    elif shape == OBLIQUE:
                        branch = int(x > high)
                    elif shape == MISSING:
                        branch = 0
                    elif shape == RANGE:
                        branch = int(x <= low[node] or x > high)
                    elif shape == ONE_VS_REST:
                        branch = int(x != high)
                    else:
                        branch = _by_category(x, bounds[node], bounds[node + 1], keys, values)
                if branch == STOP:
                    reached[i] = node
                else:
                    moving[still & ROW], at[still & ROW] = i, (packed[node, 0] >> 32) + branch
                    still += 1
            n_moving = still
            if n_moving == 0:
                break
        for j in range(n_moving):
            reached[moving[j]] = at[j]


@compiled.kernel(forceinline=True)
def _by_category(code: float, first: int, stop: int, keys: Ints, values: Floats) -> int:
    last = stop
    while first < last:
        middle = (first + last) // 2
        if keys[middle] < code:
            first = middle + 1
        else:
            last = middle
    return int(values[first]) if first < stop and keys[first] == code else STOP
