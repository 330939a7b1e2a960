"""How the engines tell a progress bar or a trace what they are doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import attrs

E = TypeVar("E")

_listeners: ContextVar[tuple[tuple[type, Callable[[Any], object]], ...]] = ContextVar(
    "listeners", default=()
)


@attrs.frozen
class Progress:
    """`done` of `total` units of some work. Compiling has no total, and is `done` at 1."""

    what: str
    done: int
    total: int | None


@contextmanager
def listen(kind: type[E], listener: Callable[[E], object]) -> Iterator[None]:
    """Call `listener` with every event of that class that work inside the block reports."""
    token = _listeners.set((*_listeners.get(), (kind, listener)))
    try:
        yield
    finally:
        _listeners.reset(token)


def wanted(name: str) -> bool:
    """Whether anyone listens for the class of that name, so that costly events can be spared."""
    return any(heard.__name__ == name for heard, _ in _listeners.get())


def report(event: object) -> None:
    """Hand an event to its listeners."""
    for kind, listener in _listeners.get():
        if isinstance(event, kind):
            listener(event)
