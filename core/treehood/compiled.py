"""Engine loops that run as plain Python until the work justifies importing numba.

A kernel does its arithmetic in int64 and float64, so that both ways give the same answer. It may
call only kernels of its own file, because numba's cache misses edits to any other.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from treehood.events import Progress, report

P = ParamSpec("P")
R = TypeVar("R")

WORTH_COMPILING = 400_000
"""Loop steps that take the interpreter about as long as numba takes to load from its cache."""

_lock = threading.RLock()
_steps = 0
_forced: bool | None = None


def expect(steps: float) -> None:
    """Announce work. Kernels are compiled once this process has announced enough of it."""
    global _steps
    _steps += int(steps)


def is_compiling() -> bool:
    """Whether kernels run compiled."""
    return _steps >= WORTH_COMPILING if _forced is None else _forced


@contextmanager
def forced(compiled: bool) -> Iterator[None]:
    """Run every kernel one way, whatever the work."""
    global _forced
    before, _forced = _forced, compiled
    try:
        yield
    finally:
        _forced = before


class Kernel(Generic[P, R]):
    """A loop and, once needed, its machine code."""

    def __init__(self, function: Callable[P, R], on_views: bool, options: dict[str, Any]) -> None:
        self._function: Any = function
        self._on_views = on_views
        self._options = options
        self._versions: dict[bool, Any] = {}
        self._has_run = False

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R
        if not is_compiling():
            given = map(_view, args) if self._on_views else args
            with np.errstate(all="ignore"):  # as silent as machine code
                result = self._version(False)(*given, **kwargs)
        elif self._has_run:
            result = self._versions[True](*args, **kwargs)
        else:
            what = "Compiling the engine's loops (kept for later runs)"
            report(Progress(what, 0, None))
            result = self._version(True)(*args, **kwargs)
            self._has_run = True
            report(Progress(what, 1, None))
        return result

    def _version(self, compiled: bool) -> Any:
        """The function, calling its helpers directly and in the same mode."""
        with _lock:
            if compiled not in self._versions:
                source = self._function
                scope = dict(source.__globals__)
                for name in source.__code__.co_names:
                    if isinstance(scope.get(name), Kernel):
                        scope[name] = scope[name]._version(compiled)
                function = FunctionType(source.__code__, scope, None, source.__defaults__)
                self._versions[compiled] = self._compile(function) if compiled else function
            return self._versions[compiled]

    def _compile(self, function: FunctionType) -> Any:
        import numba

        dispatcher = numba.njit(nogil=True, error_model="numpy", **self._options)(function)
        with suppress(RuntimeError):  # no folder is writable: compile in every process
            dispatcher.enable_caching()
        return dispatcher


def _view(value: Any) -> Any:
    return value.data if isinstance(value, np.ndarray) else value


def kernel(on_views: bool = False, **options: Any) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Mark a loop for compiling. The options are numba's.

    With `on_views`, the interpreter gets memoryviews in place of arrays. Their items are Python's
    own numbers, and three times as fast; but they cannot be sliced, and dividing by 0 raises.
    """
    return lambda function: Kernel(function, on_views, options)
