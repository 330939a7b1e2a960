"""What a distance has learned, as a model file holds it."""

import math
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.components.distance import LEARNED_AXES, LEARNED_TYPES
from treehood.saved import Saved, floats_to_json

Learned = dict[str, Array]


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
        kind = part.one_of("type", sorted(set(LEARNED_TYPES.values())))
        shape = part.ints("shape", None).tolist()
        fits = len(shape) <= LEARNED_AXES and math.prod(filter(None, shape)) < 2**40
        part.require(fits, "shape", "is too large")
        values: Array
        if kind == "float64":
            values = part.floats("values", math.prod(shape), gaps=True, infinite=True)
        else:
            low, high = (0, 2) if kind == "bool" else (-(2**63), 2**63)
            values = part.ints("values", math.prod(shape), low, high)
        learned[name] = values.astype(kind).reshape(shape)
    return learned
