"""Every test input is made from a small table of whole numbers, so one routine shrinks them all."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from treehood import Array

T = TypeVar("T")


class Seed(NamedTuple):
    """What an input is made from. Each kind of component reads the table in its own way."""

    setting: str
    table: tuple[tuple[int, ...], ...]

    @property
    def array(self) -> Array:
        return np.array(self.table, np.int64)

    @property
    def size(self) -> tuple[int, bool, int]:
        """What makes one harder to read than another."""
        cells = len(self.table) * len(self.table[0])
        return cells, self.setting == "regression", sum(map(sum, self.table))

    def holding(self, table: Any) -> "Seed":
        """Another table in the same setting."""
        return seed(self.setting, table)


def seed(setting: str, table: Any) -> Seed:
    return Seed(setting, tuple(map(tuple, np.asarray(table, np.int64).tolist())))


def every(setting: str, shape: tuple[int, int], below: int) -> list[Seed]:
    """All tables of that shape, with cells below that number."""
    cells = product(range(below - 1, -1, -1), repeat=shape[0] * shape[1])
    return [seed(setting, np.reshape(values, shape)) for values in cells]


def drawn(setting: str, count: int, shapes: Iterable[tuple[int, int]], below: Any) -> list[Seed]:
    """So many tables of each shape, the same every time. `below` may differ by column."""
    rng = np.random.default_rng(list(setting.encode()))
    return [seed(setting, rng.integers(below, size=at)) for at in shapes for _ in range(count)]


def smallest(seeds: Iterable[Seed], test: Callable[[Seed], T | None], effort: int) -> T | None:
    """What `test` finds in the first seed that fails, made as small as `effort` more tries allow.

    >>> smallest([seed("", [[9, 40], [7, 7]])], lambda s: s.table if s.size[2] > 20 else None, 99)
    ((21,),)
    """
    for current in seeds:
        if (found := test(current)) is not None:
            return _Shrinking(current, found, test, effort).finished()
    return None


class _Shrinking(Generic[T]):
    def __init__(self, start: Seed, found: T, test: Callable[[Seed], T | None], effort: int):
        self._seed, self._found, self._test, self._effort = start, found, test, effort

    def finished(self) -> T:
        before = None
        while before != self._seed:
            before = self._seed
            self._drop_lines(0)
            self._drop_lines(1)
            while self._seed.array.max() > 1 and self._fails(self._seed.array // 2):
                pass
            for cell in zip(*self._seed.array.nonzero(), strict=True):
                self._lower(cell)
        return self._found

    def _drop_lines(self, axis: int) -> None:
        """Halves of the rows or columns first, and in the end single ones."""
        step = self._seed.array.shape[axis] // 2
        while step:
            for start in range(self._seed.array.shape[axis] - step, -1, -step):
                if self._seed.array.shape[axis] > step:
                    self._fails(np.delete(self._seed.array, slice(start, start + step), axis))
            step //= 2

    def _lower(self, cell: tuple[int, ...]) -> None:
        """Try the smallest values in turn, and then bisect."""
        table, least = self._seed.array, 0
        while least < (value := self._seed.array[cell]):
            table[cell] = least if least < 4 else (least + value) // 2
            if not self._fails(table):
                least = int(table[cell]) + 1

    def _fails(self, table: Array) -> bool:
        self._effort -= 1
        candidate = self._seed.holding(table)
        if self._effort < 0 or (found := self._test(candidate)) is None:
            return False
        self._seed, self._found = candidate, found
        return True
