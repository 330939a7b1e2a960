"""A model's state, settings and labels as strict JSON, and back.

What JSON lacks is an object of one key that starts with "$": an array, a nested model, a number
that is not finite, or the pairs of a dict whose keys are not all plain text.
"""

import base64
import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.errors import ModelFileError
from treehood.estimators.estimator import Estimator
from treehood.saved import Saved, floats_to_json

_ARRAY_TYPES = re.compile(
    r"str|bytes|object|bool|u?int(8|16|32|64)|float(16|32|64)|datetime64\[\w+]"
)
_PACKED_TYPES = ("int64", "float64")
_SMALL_TYPES = ("int8", "int16", "int32")
_WORTH_PACKING = 500


def to_json(
    value: Any,
    where: str,
    model_to_json: Callable[[Any], Any],
    flat: bool = False,
    packs: bool = False,
) -> Any:
    """`where` names the value in a message. Tuples become lists, as do arrays if `flat`.

    With `packs`, long flat arrays of numbers are written as bytes, which load far faster.
    What a plugin learned goes under the key "as_given", where arrays always keep their shapes.
    """
    inner = partial(to_json, model_to_json=model_to_json, flat=flat, packs=packs)
    if isinstance(value, np.ndarray):
        if flat and packs and value.size >= _WORTH_PACKING and value.dtype.name in _PACKED_TYPES:
            return {"$bytes": _pack(value)}
        written = array_to_json(value, where)
        return written["values"] if flat else {"$array": {**written, "shape": list(value.shape)}}
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$number": floats_to_json(np.array(value))}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Estimator):
        return {"$model": model_to_json(value)}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {
                key: inner(item, f"{where}[{key!r}]", flat=flat and key != "as_given")
                for key, item in value.items()
            }
        return {"$pairs": inner(list(value.items()), where)}
    if isinstance(value, list | tuple):
        return [inner(item, f"{where}[{i}]") for i, item in enumerate(value)]
    raise ModelFileError(
        f"{where} is a {type(value).__name__}, which a model file cannot hold. It takes numbers, "
        "text, arrays, lists, dicts and treehood's models. Pickle the model instead."
    )


def from_json(data: Any, where: str, model_from_json: Callable[[Saved], Any]) -> Any:
    """The inverse of `to_json`."""
    if isinstance(data, list) and {list, dict} & set(map(type, data)):
        return [from_json(item, f"{where}[{i}]", model_from_json) for i, item in enumerate(data)]
    if not isinstance(data, dict):
        return data
    saved = Saved(data, f"{where}.")
    if "$array" in data:
        return _shaped(saved.part("$array"))
    if "$bytes" in data:
        return _unpack(saved.part("$bytes"))
    if "$model" in data:
        return model_from_json(saved.part("$model"))
    if "$number" in data:
        return saved.floats("$number", 1, gaps=True, infinite=True).item()
    if "$pairs" in data:
        pairs = from_json(data["$pairs"], where, model_from_json)
        try:
            return {as_tuples(key): value for key, value in pairs}
        except (TypeError, ValueError):
            saved.refuse("$pairs", "is not a list of pairs")
    return {key: from_json(item, f"{where}.{key}", model_from_json) for key, item in data.items()}


def as_tuples(value: Any) -> Any:
    """Lists as tuples, which is how settings and keys come back."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def array_to_json(array: Array, where: str, key: str = "values") -> dict[str, Any]:
    """Its type, and under `key` its items in one flat list."""
    kind = array.dtype.kind
    flat = array.ravel()
    name = {"U": "str", "T": "str", "S": "bytes"}.get(kind, array.dtype.name)
    if kind == "S":
        items = [text.decode("latin-1") for text in flat.tolist()]
    elif kind == "f":
        items = floats_to_json(flat)
    else:
        items = (flat.astype(np.int64) if kind == "M" else flat).tolist()
    if not _ARRAY_TYPES.fullmatch(name) or (kind == "O" and not all(map(_is_plain, items))):
        raise ModelFileError(f"{where}, of type {name}, cannot be saved. Use text or numbers.")
    return {"type": name, key: items}


def array_from_json(saved: Saved, key: str = "values") -> Array:
    """The flat array that `array_to_json` wrote."""
    name = saved.get("type", str)
    items = saved.get(key, list)
    saved.require(_ARRAY_TYPES.fullmatch(name), "type", "is not a type of array")
    if name == "float64":
        return saved.floats(key, None, gaps=True, infinite=True)
    if name in ("str", "bytes"):  # NumPy pads every text to the longest
        longest = max((len(str(item)) for item in items), default=0)
        saved.require(longest * len(items) < 2**28, key, "are too long")
    try:
        given: Any = [text.encode("latin-1") for text in items] if name == "bytes" else items
        with np.errstate(over="raise"):
            array = np.array(given, name)
        is_faithful = array_to_json(array, key)["values"] == items
    except (TypeError, ValueError, ArithmeticError, AttributeError):
        is_faithful = False
    saved.require(is_faithful, key, f"are not all of type {name}")
    return array


def _pack(array: Array) -> dict[str, str]:
    """Little-endian bytes, in the smallest type that loses nothing."""
    for stored in (*_SMALL_TYPES, array.dtype.name):
        with np.errstate(all="ignore"):
            small = array.astype(np.dtype(stored).newbyteorder("<"))
        if small.astype(array.dtype).tobytes() == array.tobytes():
            break
    text = base64.b64encode(small.tobytes()).decode()
    return {"type": array.dtype.name, "stored": stored, "base64": text}


def _unpack(saved: Saved) -> Array:
    name = saved.one_of("type", _PACKED_TYPES)
    stored = np.dtype(saved.one_of("stored", (*_SMALL_TYPES, name))).newbyteorder("<")
    try:
        data = base64.b64decode(saved.get("base64", str), validate=True)
        return np.frombuffer(data, stored).astype(name)
    except ValueError:
        saved.refuse("base64", f"is not an array of {stored.name}")


def _shaped(saved: Saved) -> Array:
    flat = array_from_json(saved)
    shape = saved.ints("shape", None).tolist()
    try:
        return flat.reshape(shape)
    except ValueError:
        saved.refuse("shape", f"does not suit {len(flat)} values")


def _is_plain(item: object) -> bool:
    return isinstance(item, str | int) or (isinstance(item, float) and math.isfinite(item))
