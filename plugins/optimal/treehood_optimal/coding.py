"""A sample in whole numbers, so that the search compares trees exactly.

Every value that a column takes has a *slot*: ascending within the column, and its gap last. A split
is a *key*, `2 * slot + gap`: it tests that slot, and `gap` is 0 if a threshold sends gaps left.
A tree's *cost* is the weight that it gets wrong, plus a small `price` for each leaf.
"""

import math

import numpy as np

from treehood import DataError
from treehood.arrays import ROUNDING, Bools, Floats, Ints, offsets
from treehood.forms import MISSING, MULTIWAY, ONE_VS_REST, STOP, THRESHOLD, SplitForms
from treehood.trees.make_splits import make_category_maps
from treehood.trees.sample import Sample
from treehood_compiled.jit import ROW
from treehood_compiled.presorted.order import Order
from treehood_compiled.presorted.scan_sorted import midpoint

MAX_CELLS = 1 << 23
"""Slots times classes."""
MAX_BITS = 1 << 29
"""Rows times classes."""


class Coding:
    """Rows are numbered by their place in `sample.rows`."""

    def __init__(self, sample: Sample, order: Order, is_multiway: bool) -> None:
        n_columns, n_rows = order.entries.shape
        ranks = order.entries >> 32
        places = order.entries & ROW
        is_new = np.ones(ranks.shape, bool)
        np.not_equal(ranks[:, 1:], ranks[:, :-1], out=is_new[:, 1:])
        is_new[list(sample.side), 1:] = False  # as if constant, so never split on
        self.sizes: Ints = is_new.sum(axis=1)
        self.first = offsets(self.sizes)
        """Column `c` has the slots from `first[c]` up to `first[c + 1]`."""
        self.n_slots = int(self.first[-1])
        self.n_classes = sample.n_classes
        _refuse_if_huge(self.n_slots, n_rows, self.n_classes)

        self.slots = np.empty((n_rows, n_columns), np.int32)
        """`[row, column]`."""
        numbers = is_new.cumsum(dtype=np.int32).reshape(is_new.shape) - 1
        np.put_along_axis(self.slots.T, places, numbers, axis=1)
        self.column = np.arange(n_columns).repeat(self.sizes)
        self.values = sample.X[sample.rows[places[is_new]], self.column]
        self.has_gap: Bools = np.isnan(self.values[self.first[1:] - 1])
        by_value = MULTIWAY if is_multiway else ONE_VS_REST
        self.shapes: Ints = np.where(sample.schema.is_category, by_value, THRESHOLD)
        self.y: Ints = sample.y[sample.rows].astype(np.int64)
        self.weights, self.price = _whole_weights(sample)
        self.row_price = self.price * bool((self.sizes[self.shapes == MULTIWAY] > 2).any())
        """What a new row can cost besides its weight. Only a multiway split gives it a new leaf."""

    def goes_left(self, key: int, rows: Ints | slice = slice(None)) -> Bools:
        """Which rows take the first branch of a split in two, or have a multiway key's value."""
        slot = key // 2
        column = self.column[key // 2]
        slots = self.slots[rows, column]
        left: Bools = slots <= slot if self.shapes[column] == THRESHOLD else slots == slot
        if key % 2 == 0:
            left |= slots == self.first[column + 1] - 1
        return left

    def parts(self, key: int, rows: Ints) -> list[Ints]:
        """The rows of each branch."""
        column = self.column[key // 2]
        if self.shapes[column] != MULTIWAY:
            left = self.goes_left(key, rows)
            return [rows[left], rows[~left]]
        slots = self.slots[rows, column]
        order = slots.argsort(kind="stable")
        return np.split(rows[order], np.diff(slots[order]).nonzero()[0] + 1)

    def key_of(self, splits: SplitForms, node: int) -> int:
        """The key of one of the greedy engine's splits. A gap's test has its branches swapped."""
        column = splits.column[node]
        shape = splits.shape[node]
        first, stop = map(int, self.first[column : column + 2])
        if shape == MISSING:
            return 2 * (stop - 1 - int(self.shapes[column] == THRESHOLD)) + 1
        if shape == MULTIWAY:
            return 2 * first + 1
        slot = first + int(self.values[first:stop].searchsorted(splits.high[node], "right")) - 1
        gaps_go_left = splits.gap[node] == 0 and not splits.is_gap_guessed[node]
        return 2 * slot + int(not gaps_go_left)

    def described(self, key: int, parts: list[Ints]) -> tuple[SplitForms, bool]:
        """A split as the greedy engine writes it, and whether that swaps its two branches."""
        column = self.column[key // 2]
        slots = [self.slots[rows, column] for rows in parts]
        if self.shapes[column] == MULTIWAY:
            codes = self.values[[some[0] for some in slots]]
            bounds = np.array([0, len(parts)])
            return make_category_maps(
                MULTIWAY, column[None], bounds, codes, np.arange(len(parts))
            ), False

        split = SplitForms.blank(1)
        swaps = False
        left, right = (self.values[some] for some in slots)
        if self.shapes[column] == ONE_VS_REST:
            if (slots[1] == slots[1][0]).all():  # of two values, the rarer is tested
                swaps = bool(self.weights[parts[1]].sum() < self.weights[parts[0]].sum())
            shape = ONE_VS_REST
            high = (right if swaps else left)[0]
            gap = 1
            if math.isnan(high):
                shape = MISSING
                high = 0.0
                swaps = not swaps
        elif np.isnan(right).all():
            shape = MISSING
            high = 0.0
            gap = 1
        else:
            shape = THRESHOLD
            high = midpoint(np.fmax.reduce(left), np.fmin.reduce(right))
            gap = 0 if np.isnan(left).any() else 1 if np.isnan(right).any() else STOP
        split.shape[0] = shape
        split.column[0] = column
        split.high[0] = high
        split.gap[0] = gap
        return split, swaps

    def outvoted(self) -> Bools:
        """Rows that disagree with the majority of their identical rows. No tree does better."""
        group = np.zeros(len(self.y), np.int64)
        span = 1
        for slots, first, size in zip(self.slots.T, self.first, self.sizes.tolist(), strict=False):
            if span * size >= 2**62:
                group = np.unique(group, return_inverse=True)[1]
                span = len(group)
            group = group * size + (slots - first)
            span = span * size
        distinct, group = np.unique(group, return_inverse=True)
        if len(distinct) == len(group):
            return np.zeros(len(group), bool)
        pairs, pair = np.unique(group * self.n_classes + self.y, return_inverse=True)
        votes = np.zeros(len(pairs), np.int64)
        most = np.zeros(len(distinct), np.int64)
        np.add.at(votes, pair, self.weights)
        np.maximum.at(most, group, votes[pair])
        winner = np.full(len(distinct), self.n_classes)
        np.minimum.at(winner, group, np.where(votes[pair] == most[group], self.y, self.n_classes))
        lost: Bools = self.y != winner[group]
        return lost


def average_costs(sample: Sample) -> Floats:
    """For each class, the mean cost of getting a row of it wrong. The least above 0 counts as 1."""
    if sample.costs is None or not sample.costs.any():
        return np.ones(sample.n_classes)
    totals: Floats = sample.costs.sum(axis=1)
    return totals / float(totals[totals > 0].min())


def _whole_weights(sample: Sample) -> tuple[Ints, int]:
    """The weights in a unit that keeps their sum within 64 bits, and the price of a leaf."""
    weights = sample.weights_of(sample.rows) * average_costs(sample)[sample.y[sample.rows]]
    digits = math.floor(-math.log10((weights.max() or 1) * max(1e-15, len(weights) * 1e-18)))
    whole = np.maximum(np.rint(weights * 10.0**digits), 1).astype(np.int64)
    step = int(np.gcd.reduce(whole))
    if step > max(len(whole), 10**6):  # short decimals: all the leaves cost less than one step
        return whole, step // (len(whole) + 1)
    return whole, max(len(whole), int(int(whole.sum()) * ROUNDING))  # more than rounding can save


def _refuse_if_huge(n_slots: int, n_rows: int, n_classes: int) -> None:
    for count, what, most in (n_slots, "distinct values", MAX_CELLS), (n_rows, "rows", MAX_BITS):
        if count * n_classes > most:
            raise DataError(
                f"The table has {count:,} {what} and {n_classes:,} classes, and exhaustive search "
                f"takes at most {most:,} {what} times classes. Round the numbers, take fewer "
                "rows, or grow a greedy tree."
            )
