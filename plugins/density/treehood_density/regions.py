"""The space that a density lives in, and the part of it that each node has."""

from typing import Any

import attrs
import numpy as np

from treehood import DataError, Saved, Schema
from treehood.arrays import Bools, Floats, Ints
from treehood.forms import MISSING, ONE_VS_REST, THRESHOLD, SplitForms

MAX_NUMBER = 1e280


@attrs.frozen(eq=False)
class Box:
    """Arrays over columns. Numbers run from `low` to `high`, and each category has a width of 1.

    At a distance `d` outside, a density fades by `(1 + d / (3 * tail)) ** -4`, which takes up as
    much as a further width of `tail` would. A gap is one more value, of width `gap`.
    """

    low: Floats
    high: Floats
    tail: Floats
    gap: Floats

    @classmethod
    def around(cls, schema: Schema, X: Floats, weights: Floats) -> tuple["Box", float]:
        """The box of those rows, and the log of how many of its narrowest cells it could hold."""
        box = cls(*np.zeros((4, len(schema))))
        finest = np.ones(len(schema))
        for c, column in enumerate(schema.columns):
            is_gap = np.isnan(X[:, c])
            values = np.unique(X[~is_gap, c])
            if column.kind in ("category", "ordered") or not len(values):
                box.low[c] = -0.5
                box.high[c] = len(column.categories) - 0.5
                box.gap[c] = is_gap.any()
                continue
            largest = np.abs(values).max()
            if largest > MAX_NUMBER:
                raise DataError(
                    f"Column {column.name!r} holds a number of size {largest:.3g}, and a density "
                    f"takes at most {MAX_NUMBER:g}. Rescale the column."
                )
            span = values[-1] - values[0]
            tail = max(span / (len(values) - 1) if span else 0.5, 4 * np.spacing(largest))
            box.low[c] = values[0]
            box.high[c] = values[-1]
            box.tail[c] = tail
            odds = weights[is_gap].sum() / weights[~is_gap].sum()
            box.gap[c] = (span + 2 * tail) * np.clip(odds, 1e-9, 1e9) if odds else 0
            finest[c] = min(np.diff(values).min(initial=tail), box.gap[c] or tail)
        return box, float((np.log(box.root.extent[0]) - np.log(finest) + np.log(2)).sum())

    @property
    def root(self) -> "Regions":
        return Regions((self.low - self.tail)[None], (self.high + self.tail)[None], self.gap[None])

    def log_even(self, X: Floats) -> Floats:
        """Each row's log density under a tree that is one leaf."""
        is_gap = np.isnan(X)
        widths = self.root.extent[0]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            beyond = np.maximum(self.low - X, X - self.high)
            fading = 4 * np.logaddexp(0, np.log(beyond) - np.log(3 * self.tail))
            logs = -np.where(beyond > 0, fading, 0) - np.log(widths)
            logs[~is_gap & (self.tail == 0) & (self.low == self.high)] = -np.inf
            of_gap = np.where(self.gap > 0, np.log(self.gap / widths), 0)
        totals: Floats = np.where(is_gap, of_gap, logs).sum(axis=1)
        return totals

    def stretched(self, points: Floats) -> Floats:
        """Points that are spread evenly over widths, with those in the tails moved out."""
        inside = np.clip(points, self.low, self.high)
        share = np.abs(points - inside) / np.where(self.tail > 0, self.tail, 1)
        beyond = 3 * self.tail * (np.maximum(1 - share, 1e-16) ** (-1 / 3) - 1)
        moved: Floats = np.where(self.tail > 0, inside, np.rint(points))
        return moved + np.sign(points - inside) * beyond

    def to_json(self) -> dict[str, Any]:
        return attrs.asdict(self)

    @classmethod
    def from_json(cls, saved: Saved, schema: Schema) -> "Box":
        arrays = {name: saved.floats(name, len(schema)) for name in attrs.fields_dict(cls)}
        for name, values in arrays.items():
            saved.require((np.abs(values) < MAX_NUMBER * 1e12).all(), name, "is too large")
        box = cls(**arrays)
        saved.require((box.tail >= 0).all() and (box.gap >= 0).all(), "tail", "or gap is negative")
        has_room = (box.low <= box.high).all() and (box.root.extent > 0).all()
        saved.require(has_room, "high", "is not above low")
        sizes = np.array([len(column.categories) for column in schema.columns])
        is_counted = (box.low == -0.5) & (box.high == sizes - 0.5) & (box.tail == 0)
        suits = is_counted | (sizes == 0) & (box.tail > 0) & ~schema.is_category
        saved.require(suits.all(), "high", "does not suit its column's kind")
        return box


@attrs.frozen(eq=False)
class Regions:
    """`[node, column]`. In a column of categories, `high - low` only counts those that are left."""

    low: Floats
    high: Floats
    gap: Floats

    @property
    def extent(self) -> Floats:
        return self.high - self.low + self.gap

    @property
    def is_only_gap(self) -> Bools:
        return self.high <= self.low

    def take(self, which: Ints) -> "Regions":
        return Regions(self.low[which], self.high[which], self.gap[which])

    def divided(self, splits: SplitForms) -> tuple["Regions", Floats]:
        """The two regions below each one, and the share of it that each has."""
        n = len(splits)
        below = self.take(np.arange(n).repeat(2))
        here = np.arange(n), splits.column
        left, right = ((2 * np.arange(n) + branch, splits.column) for branch in (0, 1))
        low = self.low[here]
        high = self.high[here]
        gap = self.gap[here]
        kinds = [splits.shape == shape for shape in (THRESHOLD, MISSING, ONE_VS_REST)]
        below.high[left] = np.select(kinds, [splits.high, high, low + 1])
        below.low[right] = np.select(kinds, [splits.high, high, low + 1])
        below.gap[left] = gap * (splits.gap == 0)
        below.gap[right] = gap * (splits.gap == 1)
        extent = below.extent
        return below, (
            np.column_stack([extent[left], extent[right]]).T / self.extent[here]
        ).T.ravel()
