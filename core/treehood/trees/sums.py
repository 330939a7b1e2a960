"""Sums that do not depend on the order of the rows.

Each node's values are first rounded to a grid so coarse that adding any of them is exact. That
costs no more accuracy than adding them in some order would, and leaves whole numbers as they are.
"""

import math

import numpy as np

from treehood import compiled
from treehood.arrays import Floats, Ints


def exact_sums(values: Floats, node: Ints, n_rows: Ints) -> Floats:
    """Round `values[row, statistic]` in place, and return their sums `[node, statistic]`."""
    sums = np.zeros((len(n_rows), values.shape[1]))
    _add_on_grid(values, node, n_rows, np.zeros(sums.shape), sums)
    return sums


@compiled.kernel()
def _add_on_grid(values: Floats, node: Ints, n_rows: Ints, grid: Floats, sums: Floats) -> None:
    for s in range(values.shape[1]):
        for row in range(len(node)):
            grid[node[row], s] = max(grid[node[row], s], abs(values[row, s]))
        for n in range(len(n_rows)):
            bits = math.frexp(grid[n, s])[1] + math.frexp(float(n_rows[n]))[1]
            grid[n, s] = math.ldexp(1.0, max(bits - 53, -1074))
        for row in range(len(node)):
            value, step = values[row, s], grid[node[row], s]
            rounded = np.rint(value / step) * step
            if rounded == 0 and value > 0:  # however light, a row still weighs something
                rounded = step
            values[row, s] = rounded
            sums[node[row], s] += rounded
