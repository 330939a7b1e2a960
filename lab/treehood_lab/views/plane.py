"""Two columns of a table as the axes of a picture, and the grid of rows that fills it."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import attrs
import numpy as np

import treehood
from treehood import Array, Column, Schema, Table
from treehood.text import amount, listing, plural
from treehood_lab.inputs.facts import facts_of
from treehood_lab.outputs.text import clipped

MOST_CATEGORIES = 40
MOST_POINTS = 3000
_ROWS_TO_RANK_COLUMNS = 5000


@attrs.frozen
class Axis:
    """A column, from `low` to `high`. A category is one unit wide, around its code."""

    column: Column
    place: int
    low: float
    high: float
    is_banded: bool = False
    """Whether many rows share a few whole values, so that each value needs a band to show them."""

    @classmethod
    def over(cls, column: Column, place: int, values: Array) -> Self:
        if column.categories:
            return cls(column, place, -0.5, len(column.categories) - 0.5, True)
        low = float(np.nanmin(values))
        high = float(np.nanmax(values))
        is_whole = column.kind == "number" and not np.nansum(values % 1)
        if is_whole and high - low <= 10 and len(values) > 100:
            return cls(column, place, low - 0.5, high + 0.5, True)
        margin = 0.06 * high - 0.06 * low or abs(low) / 10 or 1
        return cls(column, place, low - margin, high + margin)

    def centres(self, resolution: int) -> Array:
        n = len(self.column.categories) or resolution
        return self.low + (np.arange(n) + 0.5) * ((self.high - self.low) / n)

    def ticks(self) -> tuple[list[float], list[str]]:
        """Every category, or a few round numbers or dates."""
        column = self.column
        span = self.high - self.low
        if self.is_banded:
            places = [self.low + 0.5 + band for band in range(round(span))]
            return places, [clipped(column.show(code), 22) for code in places]
        is_date = column.kind == "date"
        unit = next((u for u in (86400, 3600, 60) if is_date and span > 4 * u), 1)
        rough = span / unit / (4 if is_date else 7)
        power = 10.0 ** np.floor(np.log10(rough))
        step = unit * next(power * m for m in (1, 2, 5, 10) if power * m >= rough)
        multiples = np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1)
        places = [float(f"{multiple * step:.15g}") + 0.0 for multiple in multiples]
        return places, [column.show(place) for place in places]


@attrs.frozen(eq=False)
class Plane:
    """Encoded rows, seen along two axes. With only one column there is no `y`."""

    schema: Schema
    matrix: Array
    x: Axis
    y: Axis | None

    @classmethod
    def of(cls, schema: Schema, matrix: Array, places: Sequence[int]) -> Self:
        axes = [Axis.over(schema.columns[at], at, matrix[:, at]) for at in places]
        return cls(schema, matrix, axes[0], axes[1] if len(axes) > 1 else None)

    @property
    def axes(self) -> list[Axis]:
        return [self.x, self.y] if self.y else [self.x]

    @property
    def places(self) -> list[int]:
        return [axis.place for axis in self.axes]

    @property
    def is_whole(self) -> bool:
        """Whether the picture shows every column."""
        return len(self.axes) == len(self.schema)

    def placed(self) -> Array:
        """The numbers of the rows that have a value on each axis."""
        known = np.ones(len(self.matrix), bool)
        for axis in self.axes:
            known &= _present(axis.column, self.matrix[:, axis.place])
        return known.nonzero()[0]

    def drawn(self) -> Array:
        """The placed rows or, where they would blot the picture out, a sample."""
        return some(self.placed(), MOST_POINTS)

    def points(self) -> Array:
        """`[row, 2]`: where each row goes. Rows are scattered inside a band."""
        points = np.random.default_rng(0).uniform(-0.36, 0.3, (len(self.matrix), 2))
        for side, axis in enumerate(self.axes):
            points[:, side] *= axis.is_banded
            points[:, side] += self.matrix[:, axis.place]
        return points

    def alone(self) -> tuple[Self, Array]:
        """The plane of only these columns and the placed rows, and those rows' numbers."""
        rows = self.placed()
        if not len(rows):
            names = " and ".join(repr(axis.column.name) for axis in self.axes)
            raise treehood.DataError(f"No row has a value for both {names}. Choose other columns.")
        x, *y = (attrs.evolve(axis, place=at) for at, axis in enumerate(self.axes))
        matrix = self.matrix[np.ix_(rows, np.array(self.places))]
        return type(self)(self.schema.select(self.places), matrix, x, y[0] if y else None), rows

    def typical(self) -> Array:
        """A row of each column's median, or of its commonest category."""
        row = np.full(len(self.schema), np.nan)
        for at, column in enumerate(self.schema.columns):
            values = np.sort(self.matrix[_present(column, self.matrix[:, at]), at])
            if len(values) and column.is_category:
                row[at] = np.bincount(values.astype(np.int64)).argmax()
            elif len(values):
                row[at] = values[(len(values) - 1) // 2]
        return row

    def grid(self, resolution: int, rest: Array) -> tuple[Table, tuple[int, int]]:
        """A row for each cell, from the bottom left and line by line, and the grid's shape."""
        xs = self.x.centres(resolution)
        ys = self.y.centres(resolution) if self.y else np.zeros(1)
        matrix = np.tile(rest, (len(xs) * len(ys), 1))
        matrix[:, self.x.place] = np.tile(xs, len(ys))
        if self.y:
            matrix[:, self.y.place] = ys.repeat(len(xs))
        return self.schema.decode(matrix), (len(ys), len(xs))

    def held(self, rest: Array, used: Collection[str] | None = None) -> str:
        """A sentence on where the columns that are not shown stand, or those that are `used`."""
        values = [
            f"{clipped(column.name)}={clipped(_brief(column, rest[at]))}"
            for at, column in enumerate(self.schema.columns)
            if at not in self.places and (used is None or column.name in used)
        ]
        return f"The regions are those at {listing(values, 5, quoted=False)}." if values else ""

    def left_out(self) -> str:
        """Sentences on the rows that are not drawn, or not drawn at their values."""
        placed = len(self.placed())
        gaps = len(self.matrix) - placed
        notes = []
        if gaps:
            notes.append(f"Not drawn: {plural(gaps, 'row')} with a gap here.")
        if placed > MOST_POINTS:
            notes.append(f"A sample of {MOST_POINTS:,} rows is drawn.")
        if any(axis.is_banded for axis in self.axes):
            notes.append("Rows of one value are spread out.")
        return " ".join(notes)


def choose_columns(
    schema: Schema, matrix: Array, merit: Array, columns: Sequence[str | int] | None
) -> list[int]:
    """The places of the columns asked for or, by default, of the two with the most merit."""
    faults = [_fault(column, matrix[:, at]) for at, column in enumerate(schema.columns)]
    if columns is None:
        usable = [at for at in np.argsort(-merit, kind="stable").tolist() if not faults[at]]
        if not usable:
            raise treehood.DataError(f"No column can be an axis: the first {faults[0]}.")
        return sorted(usable[:2], key=lambda at: (bool(schema.columns[at].categories), at))
    names = schema.decode(matrix[:1]).select(columns).names
    asked = 1 if isinstance(columns, str | int) else len(columns)
    if not len(names) == asked == min(2, len(schema)):
        raise treehood.SettingError(f"columns is {columns!r}; name two different columns.")
    places = [schema.names.index(name) for name in names]
    for at in places:
        if faults[at]:
            raise treehood.DataError(f"{schema.names[at]!r} {faults[at]}, so it cannot be an axis.")
    return places


def merit_of(model: Any, schema: Schema, matrix: Array, y: Any, task: str) -> Array:
    """How much each column matters to the model or, if it does not say, to a small tree."""
    merit = None if model is None else facts_of(model).importances
    if merit is not None:
        return np.asarray(merit)
    merit = np.zeros(len(schema))
    if y is not None and len(schema) > 2:
        rows = some(np.arange(len(matrix)), _ROWS_TO_RANK_COLUMNS)
        kind = treehood.TreeRegressor if task == "regression" else treehood.TreeClassifier
        tree = kind(max_depth=4, categorical_split="one_vs_rest")
        merit = tree.fit(schema.decode(matrix[rows]), np.asarray(y)[rows]).feature_importances_
    # Distances and smooth boundaries show only along numbers.
    is_varied = [len(np.unique(cells[:_ROWS_TO_RANK_COLUMNS])) > 10 for cells in matrix.T]
    preferred: Array = merit + (~schema.is_category & is_varied)
    return preferred


def _fault(column: Column, values: Array) -> str:
    if len(column.categories) > MOST_CATEGORIES:
        return f"has more than {MOST_CATEGORIES} categories"
    return "" if _present(column, values).any() else "has no values"


def _present(column: Column, values: Array) -> Array:
    return values >= 0 if column.categories else ~np.isnan(values)


def some(rows: Array, most: int) -> Array:
    """The rows or, if there are more than `most`, the same sample of them every time."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _brief(column: Column, value: float) -> str:
    return amount(value) if column.kind == "number" and value == value else column.show(value)
