"""What a distance learns from the training rows, and its form in a model file."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treehood.arrays import Array, Floats, read_only
from treehood.components.distance import Distance
from treehood.errors import PluginError
from treehood.saved import Saved, floats_to_json
from treehood.tables import Column

Learned = dict[str, Array]

_TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
_MOST_AXES = 8


def learn(
    distance: Distance, X: Floats, y: Array, weights: Floats, columns: Sequence[Column]
) -> Learned:
    """Arrays that the model owns, in the types that a file gives back."""
    if distance.learn is None:
        return {}
    with np.errstate(all="ignore"):
        found = distance.run(
            distance.learn,
            X=read_only(X),
            y=read_only(y),
            weights=read_only(weights),
            columns=columns,
        )
    advice = "learn must return a dict from names to numbers and numeric arrays."
    if not isinstance(found, Mapping):
        raise PluginError(f"{distance.title} learned a {type(found).__name__}; {advice}")
    learned = {}
    for name, value in found.items():
        try:
            array = np.asarray(value)
        except ValueError:  # ragged
            array = np.array(None)
        if not isinstance(name, str) or array.dtype.kind not in _TYPES or array.ndim > _MOST_AXES:
            raise PluginError(f"{distance.title} learned {name!r}, which cannot be saved; {advice}")
        learned[name] = array.astype(_TYPES[array.dtype.kind], order="C")
    return learned


def for_plugin(learned: Learned) -> dict[str, Any]:
    """Read-only arrays, and single numbers as themselves."""
    return {name: read_only(array)[()] for name, array in learned.items()}


def to_json(learned: Learned) -> dict[str, Any]:
    return {
        name: {
            "type": array.dtype.name,
            "shape": list(array.shape),
            "values": (
                floats_to_json(array)
                if array.dtype.kind == "f"
                else array.astype(np.int64).ravel().tolist()
            ),
        }
        for name, array in learned.items()
    }


def from_json(saved: Saved) -> Learned:
    learned = {}
    for name in saved.data:
        part = saved.part(name)
        kind = part.one_of("type", sorted(set(_TYPES.values())))
        shape = part.ints("shape", None).tolist()
        fits = len(shape) <= _MOST_AXES and math.prod(filter(None, shape)) < 2**40
        part.require(fits, "shape", "is too large")
        values: Array
        if kind == "float64":
            values = part.floats("values", math.prod(shape), gaps=True, infinite=True)
        else:
            low, high = (0, 2) if kind == "bool" else (-(2**63), 2**63)
            values = part.ints("values", math.prod(shape), low, high)
        learned[name] = values.astype(kind).reshape(shape)
    return learned
