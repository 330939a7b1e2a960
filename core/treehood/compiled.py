"""When compiled loops are worth loading.

Importing a compiler takes longer than a homework-sized fit. So the core works in plain NumPy until
a process has had enough work, and only then loads the accelerator, which gives the same results.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from treehood import features

WORTH_COMPILING = 400_000
"""Loop steps that take the interpreter about as long as numba takes to load from its cache."""
WORTH_ACCELERATING = 700_000
"""The same for plain NumPy, in rows x columns x classes."""

_steps = 0.0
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
    return features.accelerator if is_worth_it() and features.accelerator.is_usable() else None
