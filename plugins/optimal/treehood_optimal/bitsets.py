"""Sets of rows as Python integers, with bit `i` for row `i`."""

import numpy as np

from treehood import Array
from treehood.arrays import Bools, Ints
from treehood.forms import MULTIWAY, THRESHOLD
from treehood_optimal.coding import Coding

MASK_BYTES = 1 << 25
"""For remembering which rows take each split's first branch."""

_FEW_VALUES = 32


def packed(members: Bools) -> int:
    return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")


def planes(weights: Ints) -> list[tuple[int, Bools]]:
    """Amounts and the rows that have them, which add up to the weights.

    They are the distinct weights, or their binary digits if those are fewer.

    >>> [(amount, rows.tolist()) for amount, rows in planes(np.array([1, 2, 3]))]
    [(1, [True, False, True]), (2, [False, True, True])]
    """
    distinct = np.unique(weights)
    step = int(np.gcd.reduce(distinct))
    n_digits = (int(distinct[-1]) // step).bit_length()
    if len(distinct) <= n_digits:
        return [(amount, weights == amount) for amount in distinct.tolist()]
    return [(step << digit, weights // step >> digit & 1 > 0) for digit in range(n_digits)]


class Bitsets:
    """Weighing and dividing sets of a coding's rows."""

    def __init__(self, coding: Coding) -> None:
        self._coding = coding
        self._price = coding.price
        self.n_bytes = (len(coding.y) + 63) // 64 * 8
        self._planes = [(amount, packed(rows)) for amount, rows in planes(coding.weights)]
        self._classes = [packed(coding.y == label) for label in range(coding.n_classes)]
        self._outvoted = packed(coding.outvoted())
        self._masks: dict[int, int] = {}
        self._first: list[int] = coding.first.tolist()
        self._shapes: list[int] = coding.shapes.tolist()

    def of(self, rows: Ints) -> int:
        members = np.zeros(len(self._coding.y), bool)
        members[rows] = True
        return packed(members)

    def words(self, rows: int) -> Array:
        return np.frombuffer(rows.to_bytes(self.n_bytes, "little"), "<i8")

    def listed(self, rows: int) -> Ints:
        bits = np.unpackbits(self.words(rows).view(np.uint8), bitorder="little")
        return np.flatnonzero(bits.view(bool))

    def weight(self, rows: int) -> int:
        total = 0
        for amount, plane in self._planes:
            total += amount * (rows & plane).bit_count()
        return total

    def leaf_cost(self, rows: int) -> int:
        weights = [self.weight(rows & members) for members in self._classes]
        return sum(weights) - max(weights) + self._price

    def unavoidable(self, rows: int) -> int:
        """The weight that every tree gets wrong."""
        return self.weight(rows & self._outvoted) if self._outvoted else 0

    def sway(self, rows: int) -> int:
        """The most that adding these rows raises any best cost: each is wrong, at worst."""
        return self.weight(rows) + self._coding.row_price * rows.bit_count()

    def parts(self, rows: int, column: int, key: int) -> list[int]:
        """The rows of each branch."""
        if self._shapes[column] == MULTIWAY:
            return [rows & self._mask(key) for key in self._values(rows, column)]
        left = rows & self._mask(key)
        return [left, rows ^ left]

    def keys(self, rows: int, column: int) -> list[int]:
        """The splits of a column that has no order, or only two values."""
        if self._shapes[column] == THRESHOLD:
            return [2 * self._first[column] + 1]
        keys = self._values(rows, column)
        return keys[:1] if len(keys) == 2 or self._shapes[column] == MULTIWAY else keys

    def _values(self, rows: int, column: int) -> list[int]:
        """A key for each category that those rows have."""
        first, stop = self._first[column : column + 2]
        if stop - first <= _FEW_VALUES:
            return [key for key in range(2 * first + 1, 2 * stop, 2) if rows & self._mask(key)]
        slots = np.unique(self._coding.slots[self.listed(rows), column])
        return [2 * slot + 1 for slot in slots.tolist()]

    def _mask(self, key: int) -> int:
        mask = self._masks.get(key)
        if mask is None:
            if len(self._masks) * (self.n_bytes + 100) > MASK_BYTES:
                self._masks.clear()
            mask = self._masks[key] = packed(self._coding.goes_left(key))
        return mask
