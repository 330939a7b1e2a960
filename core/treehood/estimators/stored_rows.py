"""Training rows in a model file, for the learners that keep them."""

from typing import Any

import numpy as np

from treehood.arrays import Array, Floats
from treehood.saved import Saved
from treehood.tables import Schema


def rows_to_json(X: Floats, y: Array, weights: Floats) -> dict[str, Any]:
    return {"rows": X, "targets": y, "weights": weights[:0] if (weights == 1).all() else weights}


def rows_from_json(
    state: Saved, schema: Schema, n_classes: int | None
) -> tuple[Floats, Array, Floats]:
    """The encoded rows, their class numbers (targets, if there are no classes) and weights."""
    y: Array = (
        state.floats("targets", None)
        if n_classes is None
        else state.ints("targets", None, 0, n_classes)
    )
    state.require(len(y), "targets", "is empty")
    X = state.floats("rows", len(y) * len(schema), gaps=True).reshape(len(y), len(schema))
    for column, cells in zip(schema.columns, X.T, strict=True):
        if column.kind in ("category", "ordered"):
            known = np.isin(cells, np.arange(len(column.categories))) | np.isnan(cells)
            state.require(known.all(), "rows", f"holds a code that column {column.name!r} lacks")
    is_weighted = len(state.floats("weights", None)) > 0
    weights = state.floats("weights", len(y)) if is_weighted else np.ones(len(y))
    with np.errstate(over="ignore"):
        usable = weights.min() >= 0 and 0 < weights.sum() < np.inf
    state.require(usable, "weights", "are negative, all zero or too large")
    return X, y, weights
