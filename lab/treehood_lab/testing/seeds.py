"""Every test input is made from a small table of whole numbers, so one routine shrinks them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from treehood import Array

T = TypeVar("T")

FINE, STEPS = 1000, 10_000
"""A cell of `FINE + n` stands for `n / STEPS`, so that a search can meet a threshold like 0.137."""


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


def number(cell: int, usual: Sequence[float]) -> float:
    """What a cell stands for: one of a few usual numbers or, from `FINE` on, any number.

    >>> number(1, [0.5, 2.0]), number(FINE + 1370, [0.5, 2.0])
    (2.0, 0.137)
    """
    return float(usual[cell % len(usual)]) if cell < FINE else (cell - FINE) / STEPS


def every(setting: str, shape: tuple[int, int], below: int) -> list[Seed]:
    """All tables of that shape, with cells below that number."""
    cells = product(range(below - 1, -1, -1), repeat=shape[0] * shape[1])
    return [seed(setting, np.reshape(values, shape)) for values in cells]


def flips(
    answer: Callable[[Seed], Any], start: Seed, cell: tuple[int, int], low: int, high: int
) -> Iterator[Seed]:
    """Seeds on each side of every jump in the answer, as one cell goes from `low` to `high`.

    >>> [s.table for s in flips(lambda s: s.table[0][0] < 30, seed("", [[0]]), (0, 0), 0, 99)]
    [((29,),), ((30,),)]
    """

    def at(value: int) -> Seed:
        table = start.array
        table[cell] = value
        return start.holding(table)

    for value in jumps(lambda value: answer(at(value)), low, high):
        yield at(value)


def jumps(answer: Callable[[int], Any], low: int, high: int) -> Iterator[int]:
    """The neighbouring whole numbers between which an answer jumps, found by bisection."""

    def change(left: int, right: int) -> float:
        one = answer(left)
        other = answer(right)
        if one is None or other is None:
            return 0
        one = np.asarray(one, float)
        other = np.asarray(other, float)
        return float(np.where(one == other, 0, abs(one - other)).max())

    marks = sorted({low, high, *(min(low + 3**power, high) for power in range(16))})
    for left, right in pairwise(marks):
        # A smooth change halves with the interval, and so soon falls below this. A jump does not.
        least = change(left, right) / 5
        while right - left > 1 and change(left, right) >= least > 1e-9:
            middle = (left + right) // 2
            is_left = change(left, middle) >= change(middle, right)
            left, right = (left, middle) if is_left else (middle, right)
        if change(left, right) >= least > 1e-9:
            yield from (left, right)


def smallest(seeds: Iterable[Seed], test: Callable[[Seed], T | None], effort: int) -> T | None:
    """What `test` finds in the first seed that fails, made as small as `effort` more tries allow.

    >>> smallest([seed("", [[9, 40], [7, 7]])], lambda s: s.table if s.size[2] > 20 else None, 99)
    ((21,),)
    """
    for current in seeds:
        found = test(current)
        if found is not None:
            return _Shrinking(current, found, test, effort).finished()
    return None


class _Shrinking(Generic[T]):
    def __init__(self, start: Seed, found: T, test: Callable[[Seed], T | None], effort: int):
        self._seed = start
        self._found = found
        self._test = test
        self._effort = effort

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
        table = self._seed.array
        least = 0
        while least < (value := self._seed.array[cell]):
            table[cell] = least if least < 4 else (least + value) // 2
            if not self._fails(table):
                least = int(table[cell]) + 1

    def _fails(self, table: Array) -> bool:
        self._effort -= 1
        candidate = self._seed.holding(table)
        found = self._test(candidate) if self._effort >= 0 else None
        if found is None:
            return False
        self._seed = candidate
        self._found = found
        return True
