"""Choosing each column's bins. They never depend on how the rows were chunked."""

from collections.abc import Sequence

import attrs
import numpy as np

from treehood import Array, DataError, Schema
from treehood.arrays import Floats, Ints, offsets, read_only
from treehood.threads import Threads
from treehood.trees.make_splits import find_midpoints
from treehood_compiled.binned.bins import MOST_BINS, Bins
from treehood_compiled.jit import kernel

SAMPLE = 1 << 15
"""The most rows that a column's quantiles are taken from."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio. Its multiples spread evenly, and follow no period of the table."""
_ROWS_AT_ONCE = 1 << 16
_FAR = 10
"""Two neighbouring values are far apart if so many ordinary bins would fit between them."""


@attrs.frozen(eq=False)
class BinSurvey:
    """What the bins are chosen from. The surveys of a table's chunks join into the table's."""

    n_bins: int
    n_rows: int
    lots: Array
    """The lot that each sampled row drew, by its place in the table. The lowest lots stay."""
    sampled: Floats
    """`[row, column]`."""
    distinct: list[Floats | None]
    """Each column's values, unless they outnumber the bins."""
    extremes: Floats
    """`[4, column]`: the two least and the two greatest cells, ascending; infinite if lacking."""

    @classmethod
    def of(
        cls,
        X: Floats,
        n_bins: int,
        rows: Ints | None = None,
        first_row: int = 0,
        n_rows: int = 0,
    ) -> "BinSurvey":
        """Of those `rows` of a chunk, which come after `first_row` others of the table.

        Knowing the table's `n_rows` keeps the survey small.
        """
        if rows is not None and len(rows) < len(X):
            X = X.take(rows, axis=0)
        n_rows = max(n_rows, first_row + len(X))
        lots = np.arange(first_row, first_row + len(X), dtype=np.uint64)
        lots *= _GOLDEN
        stays = (lots <= _highest_lot(n_rows)).nonzero()[0]
        distinct = [_list_values(column, n_bins) for column in X.T]
        return cls(n_bins, n_rows, lots[stays], X.take(stays, axis=0), distinct, _find_extremes(X))

    @classmethod
    def joined(cls, parts: Sequence["BinSurvey"]) -> "BinSurvey":
        n_bins = parts[0].n_bins
        n_rows = max(part.n_rows for part in parts)
        lots = np.concatenate([part.lots for part in parts])
        stays = lots <= _highest_lot(n_rows)
        sampled = np.concatenate([part.sampled for part in parts])[stays]
        distinct = []
        for found in zip(*(part.distinct for part in parts), strict=True):
            few = [values for values in found if values is not None]
            is_known = len(few) == len(found)
            distinct.append(_list_values(np.concatenate(few), n_bins) if is_known else None)
        least = np.sort(np.concatenate([part.extremes[:2] for part in parts]), axis=0)
        greatest = np.sort(np.concatenate([part.extremes[2:] for part in parts]), axis=0)
        extremes = np.concatenate([least[:2], greatest[-2:]])
        return cls(n_bins, n_rows, lots[stays], sampled, distinct, extremes)

    def choose_bins(self, schema: Schema, threads: Threads) -> Bins:
        """A bin for each category, and for each value if those are few; or else quantiles."""

        def choose(place: int) -> tuple[Floats, Floats]:
            column = schema.columns[place]
            values = self.distinct[place]
            if column.kind == "identifier":
                values = np.zeros(1)
            elif column.is_category:
                check_categories(column.name, len(column.categories))
                values = np.arange(len(column.categories), dtype=np.float64)
            if values is None:
                return _find_quantiles(self._list_sample(place), self.n_bins)
            return values, values[:-1]

        chosen = threads.for_work(self.sampled.size).map(choose, range(len(schema)))
        all_values = []
        all_edges = []
        for values, edges in chosen:
            all_values.append(np.append(values, np.nan))
            all_edges.append(np.append(edges, np.full(len(values) + 1 - len(edges), np.inf)))
        is_exact = schema.is_category | [values is not None for values in self.distinct]
        is_exact[list(schema.identifiers)] = True
        return Bins(
            first=offsets(np.array([len(values) for values in all_values])),
            values=np.concatenate(all_values),
            edges=np.concatenate(all_edges),
            is_exact=is_exact,
        )

    def _list_sample(self, place: int) -> Floats:
        """A column's sampled cells, and a rare code such as -99999 if the sample missed it."""
        cells = self.sampled[:, place]
        for pair in self.extremes[:, place].reshape(2, 2):
            if pair[0] == pair[1] and np.count_nonzero(cells == pair[0]) < 2:
                cells = np.append(cells, pair)
        return cells


def check_categories(name: str, n_categories: int) -> None:
    if n_categories > MOST_BINS:
        raise DataError(
            f"Column {name!r} has over {MOST_BINS:,} categories, which is more than bins can hold. "
            "Leave the column out (--ignore), or fit without bins."
        )


def _highest_lot(n_rows: int) -> np.uint64:
    """Each time that the rows double, half of the sample goes."""
    return np.uint64((2**64 - 1) >> (max(0, n_rows - 1) // SAMPLE).bit_length())


def _list_values(column: Floats, most: int) -> Floats | None:
    """The distinct values, ascending and without the gaps; None if there are more than `most`."""
    found = np.zeros(0)
    start = 0
    step = 4 * most  # a few rows settle it for most columns
    while start < len(column):
        found = np.unique(np.concatenate([found, column[start : start + step]]))
        found = found[~np.isnan(found)] + 0.0  # adding 0 turns -0 into 0
        if len(found) > most:
            return None
        start += step
        step = _ROWS_AT_ONCE
    return found


def _find_extremes(X: Floats) -> Floats:
    extremes = np.empty((4, X.shape[1]))
    extremes[:2] = np.inf
    extremes[2:] = -np.inf
    _update_extremes(read_only(np.ascontiguousarray(X)), extremes)
    return extremes


@kernel()
def _update_extremes(X: Floats, extremes: Floats) -> None:
    for row in range(len(X)):
        for column in range(X.shape[1]):
            x = X[row, column]
            if x < extremes[1, column]:
                extremes[1, column] = max(x, extremes[0, column])
                extremes[0, column] = min(x, extremes[0, column])
            if x > extremes[2, column]:
                extremes[2, column] = min(x, extremes[3, column])
                extremes[3, column] = max(x, extremes[3, column])


def _find_quantiles(cells: Floats, n_bins: int) -> tuple[Floats, Floats]:
    """Bins with about equally many rows: a value of each, and the edges between them."""
    ordered = np.sort(cells)
    ordered = ordered[: ordered.searchsorted(np.inf)]  # gaps sort last
    if not len(ordered):  # the sample missed every value, so they share one bin
        return np.zeros(1), np.zeros(0)
    ends = np.append(ordered[1:] != ordered[:-1], True).nonzero()[0]
    values = ordered[ends] + 0.0
    last = np.arange(len(values) - 1)  # the place of each bin's last value, but for the top bin
    if len(values) > n_bins:
        sizes = np.diff(ends, prepend=-1)
        jumps = _find_jumps(values, sizes, n_bins)
        last = np.union1d(jumps, _cut_evenly(sizes, n_bins - len(jumps)))
    bounds = np.concatenate([[0], ends[last] + 1, [len(ordered)]])
    return _find_typical(ordered, bounds), find_midpoints(values[last], values[last + 1])


def _find_jumps(values: Floats, sizes: Ints, n_bins: int) -> Ints:
    """The places after which the values jump, to or from one that is repeated.

    Such a value is often a code, as -99999 is for "unknown". It must not share a bin with real
    values, however few rows have it.
    """
    halves = values / 2  # so that no difference overflows
    middle_half = halves[3 * len(halves) // 4] - halves[len(halves) // 4]
    ordinary_width = middle_half / n_bins * 2
    steps = np.diff(halves)
    is_repeated = sizes > 1
    jumps = ((steps / _FAR > ordinary_width) & (is_repeated[:-1] | is_repeated[1:])).nonzero()[0]
    most = min(max(4, n_bins // 8), (n_bins - 1) // 2)
    widest: Ints = jumps[np.argsort(-steps[jumps], kind="stable")[:most]]
    return widest


def _cut_evenly(sizes: Ints, n_bins: int) -> Ints:
    """The places after which to cut values of those `sizes`, for bins of equally many rows."""
    # A very common value fills one bin, and must not use up the share of several.
    capped = sizes.astype(np.float64)
    while capped.max() > 1.01 * capped.sum() / n_bins:
        np.minimum(capped, capped.sum() / n_bins, out=capped)
    below = capped.cumsum()
    last = np.unique(below.searchsorted(np.arange(1, n_bins) * below[-1] / n_bins))
    return last[last < len(sizes) - 1]


def _find_typical(ordered: Floats, bounds: Ints) -> Floats:
    """The value nearest its mean stands for a bin, so that a line fitted to them is not skewed."""
    counts = np.diff(bounds)
    means = np.add.reduceat(ordered / counts.repeat(counts), bounds[:-1])
    above = ordered.searchsorted(means).clip(bounds[:-1], bounds[1:] - 1)
    lower = ordered[np.maximum(above - 1, bounds[:-1])]
    upper = ordered[above]
    nearest: Floats = np.where(means < lower / 2 + upper / 2, lower, upper) + 0.0
    return nearest
