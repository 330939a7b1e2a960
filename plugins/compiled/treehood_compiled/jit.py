"""Engine loops that run as plain Python until the work justifies importing numba.

A kernel does its arithmetic in int64 and float64, so that both ways give the same answer. It may
call only kernels of its own file, because numba's cache misses edits to any other.
"""

import threading
import traceback
from collections.abc import Callable
from enum import IntEnum
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from treehood import Progress, report
from treehood_compiled.accelerator import is_compiling

P = ParamSpec("P")
R = TypeVar("R")

ROW = (1 << 32) - 1
"""A mask for the low 32 bits. numba then knows that an index is not negative, and is faster."""

_lock = threading.RLock()


class _Build(IntEnum):
    """The ways to build a kernel. The compiled ones are tried in this order."""

    INTERPRETED = 0
    FROM_CACHE = 1
    NEW_CACHE = 2  # for a cache whose files are damaged
    NO_CACHE = 3  # for a disk that is full, or has no folder to write to


class Kernel(Generic[P, R]):
    """A loop and, once needed, its machine code."""

    def __init__(self, function: Callable[P, R], on_views: bool, options: dict[str, Any]) -> None:
        self._function: Any = function
        self._on_views = on_views
        self._options = options
        self._versions: dict[_Build, Any] = {}
        self._build = _Build.FROM_CACHE
        self._has_run = False

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R
        if not is_compiling():
            given = map(_view, args) if self._on_views else args
            with np.errstate(all="ignore"):  # as silent as machine code
                result = self._version(_Build.INTERPRETED)(*given, **kwargs)
        elif self._has_run:
            result = self._run_compiled(args, kwargs)
        else:
            what = "Compiling the engine's loops (kept for later runs)"
            report(Progress(what, 0, None))
            result = self._run_compiled(args, kwargs)
            self._has_run = True
            report(Progress(what, 1, None))
        return result

    def _run_compiled(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run the machine code. If numba's cache fails, build it the next way and try again."""
        while True:
            build = self._build
            try:
                return (self._versions.get(build) or self._version(build))(*args, **kwargs)
            except Exception as error:
                if build is _Build.NO_CACHE or not _came_from_numba(error):
                    raise
                self._build = _Build(build.value + 1)

    def _version(self, build: _Build) -> Any:
        """The function, calling its helpers directly. They are built the same way."""
        with _lock:
            if build not in self._versions:
                source = self._function
                scope = dict(source.__globals__)
                for name in source.__code__.co_names:
                    if isinstance(scope.get(name), Kernel):
                        scope[name] = scope[name]._version(build)
                function = FunctionType(source.__code__, scope, None, source.__defaults__)
                is_plain = build is _Build.INTERPRETED
                self._versions[build] = function if is_plain else self._compile(function, build)
            return self._versions[build]

    def _compile(self, function: FunctionType, build: _Build) -> Any:
        import numba

        is_cached = build is not _Build.NO_CACHE
        jit = numba.njit(nogil=True, error_model="numpy", cache=is_cached, **self._options)
        dispatcher = jit(function)
        if build is _Build.NEW_CACHE:
            dispatcher.recompile()  # nothing is compiled yet, so this only empties the cache
        return dispatcher


def _came_from_numba(error: Exception) -> bool:
    """Whether it arose in building the loop. A loop that fails midway must not be run again."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(frame.f_globals.get("__name__", "").startswith("numba.") for frame in frames)


def _view(value: Any) -> Any:
    return value.data if isinstance(value, np.ndarray) else value


def kernel(on_views: bool = False, **options: Any) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Mark a loop for compiling. The options are numba's.

    With `on_views`, the interpreter gets memoryviews in place of arrays. Their items are Python's
    own numbers, and three times as fast; but they cannot be sliced, and dividing by 0 raises.
    """
    return lambda function: Kernel(function, on_views, options)
