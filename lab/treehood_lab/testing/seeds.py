"""Every test input is made from a small table of whole numbers, so one routine shrinks them all."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple, TypeVar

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
    def size(self) -> tuple[int, int]:
        return len(self.table) * len(self.table[0]), sum(map(sum, self.table))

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

    >>> smallest([seed("", [[9, 40], [7, 7]])], lambda s: s.table if s.size[1] > 20 else None, 99)
    ((21,),)
    """
    for current in seeds:
        if (found := test(current)) is None:
            continue
        candidates = _smaller(current)
        for _ in range(effort):
            if (candidate := next(candidates, None)) is None:
                break
            if (again := test(candidate)) is not None:
                found, candidates = again, _smaller(candidate)
        return found
    return None


def _smaller(of: Seed) -> Iterator[Seed]:
    table = of.array
    for axis, length in enumerate(table.shape):
        for place in range(length - 1, -1, -1) if length > 1 else ():
            yield of.holding(np.delete(table, place, axis))
    if table.max() > 1:
        yield of.holding(table // 2)
    for cell in zip(*table.nonzero(), strict=True):
        value = int(table[cell])
        for less in sorted({0, value // 2, value * 7 // 8, value - 1}):
            changed = table.copy()
            changed[cell] = less
            yield of.holding(changed)
