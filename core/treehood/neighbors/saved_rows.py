"""A kNN's training rows, and what its distance learned, in a model file."""

import math
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.saved import Saved
from treehood.tables.table import Schema

_LEARNED_TYPES, _LEARNED_AXES = ("bool", "float64", "int64"), 8


def to_json(
    X: Array, y: Array, weights: Array, seed: int, learned: dict[str, Array]
) -> dict[str, Any]:
    weights = weights[:0] if (weights == 1).all() else weights
    rows = {"rows": X, "targets": y, "weights": weights}
    return rows | {"learned": _learned_to_json(learned), "seed": [seed]}


def from_json(
    state: dict[str, Any], schema: Schema, n_classes: int | None
) -> tuple[Array, Array, Array, int, dict[str, Array]]:
    """The arguments of `to_json`, checked."""
    saved = Saved(state, "state.")
    rows, seed = _rows_from_json(saved, schema, n_classes), int(saved.ints("seed", 1)[0])
    return *rows, seed, _learned_from_json(saved.part("learned"))


def _rows_from_json(
    state: Saved, schema: Schema, n_classes: int | None
) -> tuple[Array, Array, Array]:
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


def _learned_to_json(learned: dict[str, Array]) -> dict[str, Any]:
    """What a distance has learned. True and False are written as 1 and 0."""
    return {
        name: {
            "type": array.dtype.name,
            "shape": list(array.shape),
            "values": array.astype(np.int64) if array.dtype == bool else array,
        }
        for name, array in learned.items()
    }


def _learned_from_json(saved: Saved) -> dict[str, Array]:
    learned = {}
    for name in saved.data:
        part = saved.part(name)
        kind = part.one_of("type", _LEARNED_TYPES)
        shape = part.ints("shape", None).tolist()
        fits = len(shape) <= _LEARNED_AXES and math.prod(filter(None, shape)) < 2**40
        part.require(fits, "shape", "is too large")
        values: Array
        if kind == "float64":
            values = part.floats("values", math.prod(shape), gaps=True, infinite=True)
        else:
            low, high = (0, 2) if kind == "bool" else (-(2**63), 2**63)
            values = part.ints("values", math.prod(shape), low, high)
        learned[name] = values.astype(kind).reshape(shape)
    return learned
