"""Adding up each node's rows on a grid that keeps every sum exact, as the core's `Rows` does."""

import math

import numpy as np

from treehood import Array
from treehood.arrays import Floats, Ints
from treehood.trees.level import Level
from treehood.trees.rows import Rows
from treehood.trees.tally import Tally
from treehood_compiled.jit import ROW, kernel

_ALL_ONES = np.zeros(0)
"""No weights stand for weights of 1, so that one compiled loop serves both."""
_FRACTION_BITS = 52


def sum_exactly(values: Floats, node: Ints, sizes: Ints) -> Floats:
    """What `Rows.sum_exactly` does, for items at those nodes."""
    sums = np.zeros((len(sizes), values.shape[1]))
    _add_on_grid(values, node, sizes, sums)
    return sums


def measure_targets(rows: Rows) -> Level:
    """What `Rows.count` gives in regression, for rows that are not divided."""
    y = rows.sample.y.take(rows.row)
    weights = _ALL_ONES if rows.weights is None else rows.weights
    totals = np.zeros((5, rows.n_nodes))
    _measure(y, weights, rows.node, rows.sizes, totals)
    weight, least, most, mean, mistakes = totals
    return Level(rows.sizes, weight, np.empty((len(mean), 0)), mean, mistakes, least >= most)


def split_at_mean(rows: Rows, tally: Tally, mean: Floats) -> tuple[Array, Floats]:
    """What `Tally.split_at_mean` gives, for rows that are sorted by node."""
    n_above = np.zeros(rows.n_nodes, np.int64)
    sums = np.zeros((tally.width, 2, rows.n_nodes))
    _split_at_mean(tally.y, rows.bounds, mean, (tally.slots, tally.values), n_above, sums)
    return n_above, sums


@kernel()
def _split_at_mean(
    y: Floats, bounds: Ints, mean: Floats, tally: tuple[Ints, Floats], n_above: Ints, sums: Floats
) -> None:
    slots, values = tally
    for node in range(len(mean)):
        items = range(bounds[node] & ROW, bounds[node + 1] & ROW)
        most = -np.inf
        for i in items:
            most = max(most, y[i])
        for i in items:
            side = int(y[i] > mean[node]) | int(y[i] == most)
            n_above[node] += side
            for s in range(values.shape[1]):
                sums[(int(slots[i]) + s) & ROW, side, node] += values[i, s]


@kernel()
def _measure(y: Floats, weights: Floats, node: Ints, sizes: Ints, totals: Floats) -> None:
    """Each node's weight, and its targets' least, most, mean and squared error."""
    weight = totals[0]
    least = totals[1]
    most = totals[2]
    mean = totals[3]
    least[:] = np.inf
    most[:] = -np.inf
    for i in range(len(y)):
        n = node[i] & ROW
        weight[n] += weights[i] if len(weights) else 1.0
        least[n] = min(least[n], y[i])
        most[n] = max(most[n], y[i])

    terms = np.empty((len(y), 1))
    sums = np.zeros((len(sizes), 1))
    for i in range(len(y)):
        terms[i, 0] = (y[i] - least[node[i] & ROW]) * (weights[i] if len(weights) else 1.0)
    _add_on_grid(terms, node, sizes, sums)
    for n in range(len(sizes)):
        mean[n] = least[n] + sums[n, 0] / weight[n]
        sums[n, 0] = 0.0

    for i in range(len(y)):
        terms[i, 0] = (y[i] - mean[node[i] & ROW]) ** 2 * (weights[i] if len(weights) else 1.0)
    _add_on_grid(terms, node, sizes, sums)
    for n in range(len(sizes)):
        totals[4, n] = sums[n, 0]


@kernel()
def _add_on_grid(values: Floats, node: Ints, sizes: Ints, sums: Floats) -> None:
    """Floats that are not negative have the order of their bits, and integers compare faster."""
    largest = np.empty(len(sizes), np.int64)
    steps = largest.view(np.float64)
    for s in range(values.shape[1]):
        largest[:] = 0
        for i in range(len(node)):
            n = node[i] & ROW
            largest[n] = max(largest[n], np.float64(abs(values[i, s])).view(np.int64))
        for n in range(len(sizes)):
            steps[n] = _find_step(steps[n], sizes[n])
        for i in range(len(node)):
            n = node[i] & ROW
            value = values[i, s]
            rounded = np.rint(value / steps[n]) * steps[n]
            if rounded == 0 and value > 0:  # however light, a row still weighs something
                rounded = steps[n]
            values[i, s] = rounded
            sums[n, s] += rounded


@kernel(forceinline=True)
def _find_step(largest: float, size: int) -> float:
    """The spacing of a grid on which so many values, none above `largest`, add up exactly."""
    of_largest = np.float64(largest).view(np.int64) >> _FRACTION_BITS
    of_size = np.float64(size).view(np.int64) >> _FRACTION_BITS
    exponent = of_largest + of_size - 1074
    if 0 < of_largest < 2047 and size > 0 and exponent > 0:  # the usual case, from the bits alone
        return np.int64(exponent << _FRACTION_BITS).view(np.float64)
    bits = math.frexp(largest)[1] + math.frexp(float(size))[1]
    return math.ldexp(1.0, max(bits - 53, -1074))
