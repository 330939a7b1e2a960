"""When compiled loops are worth loading.

Importing a compiler takes longer than a homework-sized fit. So the core works in plain NumPy until
a process has had enough work, and only then loads the accelerator, which gives the same results.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

WORTH_COMPILING = 400_000
"""Loop steps that take the interpreter about as long as numba takes to load from its cache."""
WORTH_ACCELERATING = 700_000
"""The same for plain NumPy, in rows x columns x classes."""
TOO_SMALL = 5_000

_steps, _has_grown = 0.0, False
_forced: bool | None = None


def expect(steps: float) -> None:
    """Announce work for loops. They are compiled once this process has announced enough."""
    global _steps
    _steps += steps


def is_worth_it() -> bool:
    return _steps >= WORTH_COMPILING if _forced is None else _forced


@contextmanager
def forced(compiled: bool) -> Iterator[None]:
    """Do everything one way, whatever the work."""
    global _forced
    before, _forced = _forced, compiled
    try:
        yield
    finally:
        _forced = before


def find_accelerator(cells: float) -> Any:
    """Announce work for plain NumPy. Returns the accelerator if that should do it, or else None."""
    expect(cells * WORTH_COMPILING / WORTH_ACCELERATING)
    return _load() if is_worth_it() else None


def find_row_store(cells: float) -> Any:
    """The same for growing a tree. Small fits, however many, do not start the compiler."""
    global _has_grown
    if cells <= TOO_SMALL and not (_has_grown or _forced):
        expect(cells * WORTH_COMPILING / WORTH_ACCELERATING)
        return None
    accelerator = find_accelerator(cells)
    _has_grown = _has_grown or accelerator is not None
    return accelerator


@cache
def _load() -> Any:
    """A module with `store_rows`, `pack_splits` and `is_usable`. This seam is not for outsiders."""
    from importlib.metadata import entry_points

    modules = (entry.load() for entry in entry_points(group="treehood._accelerator"))
    return next((module for module in modules if module.is_usable()), None)
