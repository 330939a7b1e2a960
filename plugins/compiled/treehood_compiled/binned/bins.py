"""Choosing each column's bins. They never depend on how the rows were chunked."""

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np

from treehood import Array, DataError, Schema
from treehood.arrays import Bools, Floats, Ints, offsets
from treehood.forms import INTERVALS, RANGE, THRESHOLD, SplitForms
from treehood.threads import Threads
from treehood.trees.storing import find_midpoints
from treehood_compiled.jit import kernel

MOST_BINS = 65_535
SAMPLE = 1 << 15
"""The most rows that a column's quantiles are taken from."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio. Its multiples spread evenly, and follow no period of the table."""
_ROWS_AT_ONCE = 1 << 16


@attrs.frozen(eq=False, slots=False)
class Bins:
    """Column `c` has the bins from `first[c]` up to `first[c + 1]`. Its last is for gaps."""

    first: Ints
    values: Floats
    """A value of each bin, which stands for all of its values; NaN for the gaps."""
    edges: Floats
    """The most that each bin takes. A column's last two are infinite."""
    is_exact: Bools
    """For each column, whether every value has a bin of its own."""

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.first)

    @property
    def code_type(self) -> type:
        return np.uint8 if self.sizes.max() <= 256 else np.uint16

    def place_cuts(self, splits: SplitForms) -> SplitForms:
        """Move each cut to the upper edge of the last bin whose value it sends left."""
        is_rounded = ~self.is_exact[splits.column]
        if not is_rounded.any():
            return splits
        is_range, owner = is_rounded & (splits.shape == RANGE), splits.key_owner
        is_inner_end = (is_rounded & (splits.shape == INTERVALS))[owner]
        is_inner_end &= np.append(owner[1:] == owner[:-1], False)[: len(owner)]
        for cuts, columns, is_moved in (
            (splits.high, splits.column, is_range | is_rounded & (splits.shape == THRESHOLD)),
            (splits.low, splits.column, is_range),
            (splits.values, splits.column[owner], is_inner_end),
        ):
            _move_to_edges((self.first, self.values, self.edges), cuts, columns, is_moved)
        return splits


@kernel()
def _move_to_edges(
    bins: tuple[Ints, Floats, Floats], cuts: Floats, columns: Ints, is_moved: Bools
) -> None:
    first, values, edges = bins
    for at in range(len(cuts)):
        if is_moved[at]:
            below, n = first[columns[at]], first[columns[at] + 1] - first[columns[at]] - 1
            while n > 1:
                below += (values[below + n // 2] <= cuts[at]) * (n // 2)
                n -= n // 2
            cuts[at] = edges[below]


@attrs.frozen(eq=False)
class Survey:
    """What the bins are chosen from. The surveys of a table's chunks join into the table's."""

    n_bins: int
    n_rows: int
    lots: Array
    """The lot that each sampled row drew, by its place in the table. The lowest lots stay."""
    sampled: Floats
    """`[row, column]`."""
    distinct: list[Floats | None]
    """Each column's values, unless they outnumber the bins."""

    @classmethod
    def of(cls, X: Floats, n_bins: int, first_row: int = 0, n_rows: int = 0) -> "Survey":
        """Of a chunk that starts at `first_row`. Knowing the table's `n_rows` keeps it small."""
        n_rows = max(n_rows, first_row + len(X))
        lots = np.arange(first_row, first_row + len(X), dtype=np.uint64)
        lots *= _GOLDEN
        stays = (lots <= _highest_lot(n_rows)).nonzero()[0]
        distinct = [_list_values(column, n_bins) for column in X.T]
        return cls(n_bins, n_rows, lots[stays], X.take(stays, axis=0), distinct)

    @classmethod
    def joined(cls, parts: Sequence["Survey"]) -> "Survey":
        n_bins, n_rows = parts[0].n_bins, max(part.n_rows for part in parts)
        lots = np.concatenate([part.lots for part in parts])
        stays = lots <= _highest_lot(n_rows)
        distinct = []
        for found in zip(*(part.distinct for part in parts), strict=True):
            few = [values for values in found if values is not None]
            is_known = len(few) == len(found)
            distinct.append(_list_values(np.concatenate(few), n_bins) if is_known else None)
        sampled = np.concatenate([part.sampled for part in parts])[stays]
        return cls(n_bins, n_rows, lots[stays], sampled, distinct)

    def choose_bins(self, schema: Schema, threads: Threads) -> Bins:
        """A bin for each category, and for each value if those are few; or else quantiles."""

        def choose(place: int) -> tuple[Floats, Floats]:
            column, values = schema.columns[place], self.distinct[place]
            if column.is_category:
                _check_categories(column.name, len(column.categories))
                values = np.arange(len(column.categories), dtype=np.float64)
            if values is None:
                return _find_quantiles(self.sampled[:, place], self.n_bins)
            return values, values[:-1]

        chosen = threads.for_work(self.sampled.size).map(choose, range(len(schema)))
        return Bins(
            offsets(np.array([len(values) + 1 for values, _ in chosen])),
            np.concatenate([np.append(values, np.nan) for values, _ in chosen]),
            np.concatenate(
                [np.append(edges, [np.inf] * (1 + bool(len(values)))) for values, edges in chosen]
            ),
            schema.is_category | [values is not None for values in self.distinct],
        )


def _highest_lot(n_rows: int) -> np.uint64:
    """Each time that the rows double, half of the sample goes."""
    return np.uint64((2**64 - 1) >> ((n_rows - 1) // SAMPLE).bit_length())


def _list_values(column: Floats, most: int) -> Floats | None:
    """The distinct values, ascending and without the gaps; None if there are more than `most`."""
    found, start, step = np.zeros(0), 0, 4 * most  # a few rows settle it for most columns
    while start < len(column):
        found = np.unique(np.concatenate([found, column[start : start + step]]))
        found = found[~np.isnan(found)] + 0.0
        if len(found) > most:
            return None
        start, step = start + step, _ROWS_AT_ONCE
    return found


def _find_quantiles(column: Floats, n_bins: int) -> tuple[Floats, Floats]:
    """Bins with about equally many rows: a value of each, and the edges between them."""
    ordered = np.sort(column)
    ordered = ordered[: ordered.searchsorted(np.inf)]  # gaps sort last
    if not len(ordered):  # the sample missed every value, so they share one bin
        return np.zeros(1), np.zeros(0)
    ends = np.append(ordered[1:] != ordered[:-1], True).nonzero()[0]
    values = ordered[ends] + 0.0
    last = np.arange(len(values) - 1)
    if len(values) > n_bins:
        # A very common value fills one bin, and must not use up the share of several.
        sizes = np.diff(ends, prepend=-1).astype(np.float64)
        while sizes.max() > 1.01 * sizes.sum() / n_bins:
            np.minimum(sizes, sizes.sum() / n_bins, out=sizes)
        below = sizes.cumsum()
        last = np.unique(below.searchsorted(np.arange(1, n_bins) * below[-1] / n_bins))
        last = last[last < len(values) - 1]
    # The value nearest its mean stands for a bin, so that a line fitted to them is not skewed.
    bounds = np.concatenate([[0], ends[last] + 1, [len(ordered)]])
    counts = np.diff(bounds)
    means = np.add.reduceat(ordered / counts.repeat(counts), bounds[:-1])
    above = ordered.searchsorted(means).clip(bounds[:-1], bounds[1:] - 1)
    lower, upper = ordered[np.maximum(above - 1, bounds[:-1])], ordered[above]
    nearest = np.where(means < lower / 2 + upper / 2, lower, upper) + 0.0
    return nearest, find_midpoints(values[last], values[last + 1])


def _check_categories(name: str, n_categories: int) -> None:
    if n_categories > MOST_BINS:
        raise DataError(
            f"Column {name!r} has {n_categories:,} categories, and bins can hold {MOST_BINS:,}. "
            "Leave the column out (--ignore), or fit without bins."
        )
