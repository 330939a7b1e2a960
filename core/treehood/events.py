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
    """How far some work has come. Long fits and studies `report` it, for a progress bar.

    Parameters
    ----------
    what : str
        The work, such as "Growing the forest".
    done : int
        How many units of it are finished.
    total : int or None
        How many there are. Compiling has no total, and is `done` at 1.
    """

    what: str
    done: int
    total: int | None


@contextmanager
def listen(kind: type[E], listener: Callable[[E], object]) -> Iterator[None]:
    """Hear of what the work inside a `with` block does.

    Parameters
    ----------
    kind : class
        The events to hear: `Progress`, `NodeDecision`, `PruningStep`, or a class of your own.
    listener : function
        It is called with each such event.
    """
    token = _listeners.set((*_listeners.get(), (kind, listener)))
    try:
        yield
    finally:
        _listeners.reset(token)


def wanted(name: str) -> bool:
    """Whether anyone listens for the class of that name, so that costly events can be spared."""
    return any(heard.__name__ == name for heard, _ in _listeners.get())


def report(event: object) -> None:
    """Hand an event to its listeners.

    Parameters
    ----------
    event : object
        Such as a `Progress`. Nothing happens if nobody listens for its class.
    """
    for kind, listener in _listeners.get():
        if isinstance(event, kind):
            listener(event)
