"""Array types, and the few array idioms that several modules share."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

ROUNDING = 1e-12
"""Scores and votes closer than this share of their scale are tied."""

CELLS_AT_ONCE = 1 << 21
"""Work on more numbers than this is done in batches, to bound the memory."""

A = TypeVar("A", bound=Array)
T = TypeVar("T")


class cached(Generic[T]):
    """`functools.cached_property`, without the lock by which Python 3.11 makes threads queue."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, owner: Any, kind: type | None = None) -> T:
        if owner is None:
            return self  # type: ignore[return-value]
        value = owner.__dict__[self._compute.__name__] = self._compute(owner)
        return value


def once(make: Callable[[], T]) -> Callable[[], T]:
    """`functools.cache` for a function of no arguments. It is far quicker to set up."""
    made: list[T] = []

    def get() -> T:
        if not made:
            made.append(make())
        return made[0]

    return get


def read_only(array: A) -> A:
    """A view that a plugin cannot write to."""
    view = array.view()
    view.setflags(write=False)
    return view


def add_up(group: Array, values: Array | None, n_groups: int = 0) -> Floats:
    """The sum of the values in each group or, with no values, its size."""
    return np.bincount(group, values, n_groups).astype(np.float64, copy=False)


def take_cells(table: A, rows: Ints, columns: Ints) -> A:
    """`table[rows, columns]`, which NumPy looks up far faster by one index than by two."""
    # A binned table only stands in for an array.
    if not (isinstance(table, np.ndarray) and table.flags.c_contiguous):
        return cast(A, table[rows, columns])
    return cast(A, table.take(rows * np.int64(table.shape[1]) + columns))


def find_row_maxima(table: A) -> A:
    """`table.max(axis=1)`, which NumPy is slow to work out where the rows are short."""
    return take_cells(table, np.arange(len(table)), table.argmax(axis=1))


def argsort_small(numbers: Array) -> Ints:
    """A stable `argsort` for small whole numbers, which NumPy sorts far faster in a short type."""
    short = np.min_scalar_type(numbers.max(initial=0))
    return numbers.astype(short).argsort(kind="stable")


def list_distinct(numbers: Array) -> list[int]:
    """`np.unique` for small whole numbers. It is faster, and spares the import of `numpy.ma`."""
    return np.bincount(numbers).nonzero()[0].tolist()


def offsets(sizes: Array) -> Ints:
    """Where each run starts, then where the last one ends.

    >>> offsets(np.array([2, 3])).tolist()
    [0, 2, 5]
    """
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, 0, np.int64, bounds[1:])
    return bounds


def ranges(starts: Array, sizes: Array) -> Ints:
    """The ranges of those starts and sizes, end to end.

    >>> ranges(np.array([10, 20]), np.array([2, 3])).tolist()
    [10, 11, 20, 21, 22]
    """
    bounds = offsets(sizes)
    joined: Ints = (starts - bounds[:-1]).repeat(sizes) + np.arange(bounds[-1])
    return joined


def split_by_size(cells: Ints) -> list[Ints]:
    """The places of some items, in runs that have about `CELLS_AT_ONCE` cells each."""
    batch = cells.cumsum() // CELLS_AT_ONCE
    return np.split(np.arange(len(cells)), np.diff(batch).nonzero()[0] + 1) if len(cells) else []
