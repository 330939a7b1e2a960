"""The training rows of a kNN: made ready for the search, and as a model file holds them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import attrs
import numpy as np

from treehood.arrays import Array, Floats, Ints
from treehood.components.distance import (
    LEARNED_AXES,
    LEARNED_TYPES,
    Distance,
    Learned,
    holds_models,
)
from treehood.components.index import Index
from treehood.errors import DataError, SettingError
from treehood.neighbors.choose_finder import Finders
from treehood.neighbors.duplicates import Members, distinct, merged_rows, single_rows
from treehood.neighbors.measure import Measure
from treehood.neighbors.scale import choose_scale, learn_scaling
from treehood.neighbors.strings import code_new_strings, list_strings
from treehood.saved import Saved
from treehood.tables import Schema
from treehood.text import listing, quote

Merge = Literal["by label", "wholly"]
"""How far identical rows may vote as one."""


@attrs.frozen(eq=False)
class TrainingRows:
    """All that a kNN stores. The rest is built again from this when it is loaded."""

    X: Floats
    """Encoded, and unscaled."""
    y: Array | None
    """Class numbers or targets, if there are any."""
    weights: Floats
    seed: int = 0
    learned: Mapping[str, Any] | None = None
    """What the distance has learned; None if it has yet to."""

    def to_state(self) -> dict[str, Any]:
        is_weighted = (self.weights != 1).any()
        learned = self.learned or {}
        return {
            "rows": self.X,
            "targets": self.y,
            "weights": self.weights if is_weighted else self.weights[:0],
            "learned": {name: _write_learned(value) for name, value in learned.items()},
            "seed": [self.seed],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], schema: Schema, n_classes: int | None) -> Self:
        """The inverse of `to_state`, with every part checked."""
        saved = Saved(state, "state.")
        if n_classes is None:
            y = saved.floats("targets", None)
        else:
            y = saved.ints("targets", None, 0, n_classes)
        saved.require(len(y), "targets", "is empty")
        X = saved.floats("rows", len(y) * len(schema), gaps=True).reshape(len(y), len(schema))
        for column, cells in zip(schema.columns, X.T, strict=True):
            if column.kind in ("category", "ordered"):
                known = np.isin(cells, np.arange(len(column.categories))) | np.isnan(cells)
                fault = f"holds a code that column {column.name!r} lacks"
                saved.require(known.all(), "rows", fault)
        is_weighted = len(saved.floats("weights", None)) > 0
        weights = saved.floats("weights", len(y)) if is_weighted else np.ones(len(y))
        with np.errstate(over="ignore"):
            usable = weights.min() >= 0 and 0 < weights.sum() < np.inf
        saved.require(usable, "weights", "are negative, all zero or too large")
        seed = int(saved.ints("seed", 1)[0])
        parts = saved.part("learned")
        learned = {name: _read_learned(parts.part(name)) for name in parts.data}
        return cls(X, y, weights, seed, learned)


class Queries(NamedTuple):
    """Some rows to find the neighbours of."""

    X: Floats
    """Encoded, and unscaled."""
    rows: Floats
    """As the distance gets them."""
    constants: Mapping[str, Any]
    """The distance's other inputs, which may hold these rows' new strings."""


class Neighborhood:
    """The search is among `points`: the distinct training rows, scaled and with no identifiers."""

    def __init__(
        self,
        schema: Schema,
        training: TrainingRows,
        *,
        distance: Distance,
        index: Index,
        scale: str | None,
        all_ties: bool,
        has_one_target: bool = True,
    ) -> None:
        self.X = training.X
        self.y = np.zeros(len(self.X), np.int64) if training.y is None else training.y
        self.weights = training.weights
        self.seed = training.seed
        self.distance = distance
        self.index = index
        self.all_ties = all_ties
        self.present: Ints = self.weights.nonzero()[0]  # a row of no weight is absent
        self._schema = schema
        self._measured = schema.drop_identifiers()
        self._known_members: dict[Merge | None, Members] = {}
        if scale == "auto":
            scale = None if distance.declared("own_units") else choose_scale(self._measured)
        self.scale = scale

        rows = self.X if len(self.present) == len(self.X) else self.X[self.present]
        rows = self._cut_identifiers(rows)
        self._refuse_categories()
        self._refuse_gaps(rows, self.present)
        self._scaling = learn_scaling(scale, rows, self._measured.is_category)
        rows = self._scaling(rows)
        strings = list_strings(schema.columns) if distance.text else None
        if training.learned is None:
            y = training.y[self.present] if has_one_target and training.y is not None else None
            weights = self.weights[self.present]
            self.learned = distance.learn_from(rows, y, weights, schema.columns, self.seed, strings)
        else:
            self.learned = Learned(distance, training.learned)
        self._constants: dict[str, Any] = {"learned": self.learned}
        if distance.text:
            self._constants["strings"] = strings
        first, self.point_of_row = distinct(rows)
        self.points = rows if len(first) == len(rows) else rows[first]
        self.finders = Finders(
            index, distance, self._constants, self.points, self._measured, self.seed
        )

    def get_training_rows(self) -> TrainingRows:
        return TrainingRows(self.X, self.y, self.weights, self.seed, self.learned)

    def group_rows(self, merge: Merge | None) -> Members:
        """What stands at each point: its rows one by one, or merged."""
        if merge not in self._known_members:
            rows = self.present, self.point_of_row, self.y, self.weights
            made = merged_rows(*rows, merge == "by label") if merge else single_rows(*rows)
            self._known_members[merge] = made
        return self._known_members[merge]

    def prepare_queries(self, X: Floats, table: object = None) -> Queries:
        """Encoded rows, checked and scaled as the training rows were.

        A distance on text needs the `table` that they were encoded from, for its new values.
        """
        # In an ordered column, a value that was never seen has no place in the order.
        ordered = np.array([column.kind == "ordered" for column in self._schema.columns])
        if ordered.any():
            X = np.where(ordered & (X < 0), np.nan, X)
        rows = X
        constants = self._constants
        if self.distance.text:
            rows, strings = code_new_strings(table, X, self._schema, constants["strings"])
            constants = constants | {"strings": strings}
        rows = self._cut_identifiers(rows)
        self._refuse_gaps(rows, range(len(rows)))
        return Queries(X, self._scaling(rows), constants)

    def make_measure(self, queries: Queries | None) -> Measure:
        """The distance, ready for those queries, or else for the training rows."""
        rows = self.points[:1] if queries is None else queries.rows
        constants = self._constants if queries is None else queries.constants
        return Measure(self.distance, constants, self.points, rows, self.finders.width)

    def try_out(self, is_loaded: bool) -> None:
        """Call the plugins, so that one which does not suit is refused now.

        A loaded model measures every point, since what its distance learned may not fit them all.
        Its index waits for the first query.
        """
        query = self.points[:1]
        chosen = np.arange(len(self.points) if is_loaded else min(2, len(self.points)))
        measure = self.make_measure(None)
        measure.pairs(query, np.zeros_like(chosen), self.points, chosen)
        if self.distance.lower_bound is not None:
            measure.lower_bound.pairs(query, np.zeros_like(chosen), self.points, chosen)
        if self.index.pays is None and not is_loaded:
            self.finders.choose(query, 1)

    def _cut_identifiers(self, X: Floats) -> Floats:
        identifiers = self._schema.identifiers
        return np.ascontiguousarray(np.delete(X, identifiers, axis=1)) if identifiers else X

    def _refuse_categories(self) -> None:
        takes_categories = self.distance.text or self.distance.declared("categories")
        if self._measured.is_category.any() and not takes_categories:
            names = [column.name for column in self._measured.columns if column.is_category]
            raise SettingError(
                f"{self.distance.title} takes only numbers, and the table has categories in "
                f'{listing(names)}. Use distance="gower", which takes both, or leave those columns '
                "out. A distance of your own that handles them declares categories=True."
            )

    def _refuse_gaps(self, X: Floats, row_numbers: Sequence[int] | Ints) -> None:
        takes_gaps = self.distance.declared("gaps")
        if takes_gaps is not None and not takes_gaps and np.isnan(X).any():
            row, column = np.argwhere(np.isnan(X))[0]
            raise DataError(
                f"{self.distance.title} cannot take gaps, and column "
                f"{quote(self._measured.names[column])} has one in row {row_numbers[row]}. Use "
                'distance="gower" or "euclidean", which can, or fill the gaps in.'
            )


def _write_learned(value: Any) -> dict[str, Any]:
    """One thing that a distance has learned. True and False are written as 1 and 0."""
    if holds_models(value):
        return {"type": "models", "values": value}
    array = np.asarray(value)
    values = array.astype(np.int64) if array.dtype == bool else array
    return {"type": array.dtype.name, "shape": list(array.shape), "values": values}


def _read_learned(saved: Saved) -> Any:
    kind = saved.one_of("type", [*sorted(set(LEARNED_TYPES.values())), "models"])
    if kind == "models":
        saved.require(holds_models(saved.data.get("values")), "values", "are not models")
        return saved.data["values"]
    shape = saved.ints("shape", None).tolist()
    fits = len(shape) <= LEARNED_AXES and math.prod(filter(None, shape)) < 2**40
    saved.require(fits, "shape", "is too large")
    size = math.prod(shape)
    if kind == "float64":
        values = saved.floats("values", size, gaps=True, infinite=True)
    elif kind == "bool":
        values = saved.ints("values", size, 0, 2)
    else:
        values = saved.ints("values", size, -(2**63), 2**63)
    return values.astype(kind).reshape(shape)
