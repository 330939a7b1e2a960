"""The absolute error on both sides of every cut of n rows, in time n log n."""

import numpy as np

from treehood import Array


def scan_absolute_error(y: Array, weights: Array) -> Array:
    """The fall in mean |y - median|, for the cut after each row but the last.

    >>> scan_absolute_error(np.array([1.0, 2, 10, 11]), np.ones(4)).tolist()
    [2.25, 4.0, 2.25]
    """
    n = len(y)
    if (weights == weights[0]).all():
        first, last = _sum_unweighted_distances(y)
        return (first[-1] - first[:-1] - last[-2::-1]) / n
    # The runs are the first 1, 2, ... n rows, and then the last n - 1, n - 2, ... 1.
    starts = np.concatenate([np.zeros(n, np.int64), np.arange(1, n)])
    stops = np.concatenate([np.arange(1, n + 1), np.full(n - 1, n)])
    errors = _sum_distances(y, weights, np.stack([starts, stops]))
    return (errors[n - 1] - errors[: n - 1] - errors[n:]) / weights.sum()


def _sum_unweighted_distances(y: Array) -> tuple[Array, Array]:
    """sum |y - median| in the first 1, 2, ... n rows, and in the last 1, 2, ... n.

    A new row adds its distance to the median of an odd number of rows: those before it, or those
    and itself. A window that slides round a ring finds all such medians. The ring is the rows and
    then padding, low and high in turn, of which an even amount cannot move a median.
    """
    from scipy.ndimage import median_filter  # here, so that other criteria need not wait for it

    n = len(y)
    reach = len(y) // 2
    ring = np.empty(n + 2 * reach)
    ring[:n] = y
    ring[n::2] = -np.inf
    ring[n + 1 :: 2] = np.inf
    medians = median_filter(ring, 2 * reach + 1, mode="wrap")
    even = np.arange(n) // 2 * 2
    of_first = medians[even - reach]
    of_last = medians[n - 1 - even + reach]
    return np.abs(y - of_first).cumsum(), np.abs(y[::-1] - of_last).cumsum()


def _sum_distances(y: Array, weights: Array, runs: Array) -> Array:
    """sum w |y - median| in each run of rows, from `runs[0]` up to `runs[1]`.

    All the medians are found together, a bit of their ranks at a time (a wavelet matrix). At each
    bit, the rows that have a 0 there move to the front, in order, so that a run stays a run.
    """
    n = len(y)
    order = y.argsort()
    rank = np.empty(n, np.int64)
    rank[order] = np.arange(n)
    y = y - y[order[n // 2]]  # near 0, so that the sums keep their digits
    # A complex number carries a weight and a weighted target through one sum.
    terms = weights + 1j * (weights * y)
    running = np.zeros(n + 1, complex)
    np.cumsum(terms, out=running[1:])
    total = running[runs[1]] - running[runs[0]]
    half = total.real / 2
    below = np.zeros(len(total), complex)
    n_low = np.zeros(n + 1, np.int64)
    median = np.zeros(len(total), np.int64)

    for bit in 1 << np.arange((n - 1).bit_length())[::-1]:
        is_low = rank & bit == 0
        np.add.accumulate(is_low, dtype=np.int64, out=n_low[1:])
        np.add.accumulate(terms * is_low, out=running[1:])
        sums = running.take(runs)
        places = n_low.take(runs)
        with_low = below + (sums[1] - sums[0])
        is_high = with_low.real < half  # the median's rank has this bit
        np.copyto(below, with_low, where=is_high)
        median += bit * is_high
        runs = np.where(is_high, runs + (n_low[-1] - places), places)
        moved = (~is_low).argsort(kind="stable")
        rank = rank.take(moved)
        terms = terms.take(moved)

    above = total - 2 * below  # the rows from the median up, less those below it
    return above.imag - y[order[np.minimum(median, n - 1)]] * above.real
