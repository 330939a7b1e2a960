"""Reading the parts of a model file. Nothing is trusted: every type, size and index is checked."""

import math
from collections.abc import Collection
from typing import Any, NoReturn, TypeVar

import numpy as np

from treehood.arrays import Array
from treehood.errors import ModelFileError

T = TypeVar("T")

_SPECIAL = {None: math.nan, "inf": math.inf, "-inf": -math.inf}


def floats_to_json(values: Array) -> list[Any]:
    """A flat list in strict JSON: NaN is null, and infinities are the texts "inf" and "-inf"."""
    flat = np.asarray(values, np.float64).ravel()
    listed: list[Any] = flat.tolist()
    for place in (~np.isfinite(flat)).nonzero()[0].tolist():
        listed[place] = None if math.isnan(listed[place]) else str(listed[place])
    return listed


class Saved:
    """Reads a dict from a model file, such as a state, and raises `ModelFileError` at any fault.

    Parameters
    ----------
    data : dict
        What `set_state` was given, or a part of it.
    where : str, optional
        Starts the messages, such as "state.".

    Examples
    --------
    >>> Saved({"sizes": [3, 9]}).ints("sizes", 2, high=10)
    array([3, 9])
    """

    def __init__(self, data: object, where: str = "") -> None:
        self._where = where
        if not isinstance(data, dict):
            raise ModelFileError(f"{where.rstrip('.') or 'Its content'} is not a JSON object.")
        self.data: dict[str, Any] = data

    def refuse(self, key: str, fault: str) -> NoReturn:
        """Raise `ModelFileError`.

        Parameters
        ----------
        key : str
            The entry at fault.
        fault : str
            The rest of the sentence, such as "is negative".
        """
        raise ModelFileError(f"{self._where}{key} {fault}.")

    def require(self, holds: object, key: str, fault: str) -> None:
        """Raise `ModelFileError` unless something holds.

        Parameters
        ----------
        holds : bool
            Whether the entry is sound.
        key : str
            The entry at fault.
        fault : str
            The rest of the sentence, such as "is negative".
        """
        if not holds:
            self.refuse(key, fault)

    def get(self, key: str, kind: type[T]) -> T:
        """A value of exactly that JSON type.

        Parameters
        ----------
        key : str
            The entry to read.
        kind : type
            Such as `int`, `str`, `list` or `dict`.
        """
        self.require(key in self.data, key, "is missing")
        value: T = self.data[key]
        self.require(type(value) is kind, key, f"is not of type {kind.__name__}")
        return value

    def one_of(self, key: str, options: Collection[str]) -> str:
        """A text that is one of a few.

        Parameters
        ----------
        key : str
            The entry to read.
        options : collection of str
            The texts that it may be.
        """
        value = self.get(key, str)
        self.require(value in options, key, f"is {value[:40]!r}, not one of {', '.join(options)}")
        return value

    def part(self, key: str) -> "Saved":
        """A dict within this one.

        Parameters
        ----------
        key : str
            The entry to read.
        """
        return Saved(self.get(key, dict), f"{self._where}{key}.")

    def parts(self, key: str) -> list["Saved"]:
        """A list of dicts within this one.

        Parameters
        ----------
        key : str
            The entry to read.
        """
        items = self.get(key, list)
        return [Saved(item, f"{self._where}{key}[{i}].") for i, item in enumerate(items)]

    def ints(self, key: str, length: int | None, low: int = 0, high: int = 2**53) -> Array:
        """A flat array of whole numbers.

        Parameters
        ----------
        key : str
            The entry to read.
        length : int or None
            How many items it must have, or None for any number.
        low, high : int
            Each must be `low` or more, and below `high`.
        """
        items = self._flat(key, length, "i")
        if isinstance(items, list):
            self.require(set(map(type, items)) <= {int}, key, "holds more than whole numbers")
            ends = (min(items), max(items)) if items else ()
        else:
            ends = (int(items.min()), int(items.max())) if len(items) else ()
        inside = all(low <= end < high for end in ends)
        self.require(inside, key, f"holds a number outside {low} to {high - 1}")
        return np.array(items, np.int64)

    def floats(
        self, key: str, length: int | None, *, gaps: bool = False, infinite: bool = False
    ) -> Array:
        """A flat array of numbers. They must be finite, unless told otherwise.

        Parameters
        ----------
        key : str
            The entry to read.
        length : int or None
            How many items it must have, or None for any number.
        gaps, infinite : bool, default False
            Whether NaN, and whether infinities, are allowed.
        """
        items = self._flat(key, length, "f")
        try:
            if isinstance(items, list) and not set(map(type, items)) <= {int, float}:
                items = [x if type(x) in (int, float) else _SPECIAL[x] for x in items]
            values = np.array(items, np.float64)
        except (KeyError, TypeError, OverflowError):
            self.refuse(key, "holds more than numbers")
        self.require(gaps or not np.isnan(values).any(), key, "has a gap")
        self.require(infinite or not np.isinf(values).any(), key, "holds an infinite number")
        return values

    def _flat(self, key: str, length: int | None, kind: str) -> list[Any] | Array:
        """A list, or an array of that kind of number."""
        items: Any = self.data.get(key)
        if isinstance(items, np.ndarray):
            items = items.ravel() if items.dtype.kind == kind else items.ravel().tolist()
        else:
            items = self.get(key, list)
        self.require(length in (None, len(items)), key, f"has {len(items)} items, not {length}")
        flat: list[Any] | Array = items
        return flat
