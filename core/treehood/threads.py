"""Python threads over compiled loops and NumPy, both of which release the interpreter lock."""

import os
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from numbers import Integral
from typing import TYPE_CHECKING, Self, TypeVar

from treehood.arrays import Ints
from treehood.errors import SettingError

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")

_WORTH_THREADS = 50_000

_pool_is_closed: ContextVar[threading.Event | None] = ContextVar("pool_is_closed", default=None)


def thread_count(n_jobs: int | None) -> int:
    """How many threads or processes to use: `None` is one, -1 every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise SettingError(f"n_jobs is {n_jobs!r}; give 1 or more, or -1 for every core.")
    if n_jobs > 0:
        return int(n_jobs)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, cores + 1 + int(n_jobs))


def stop_if_abandoned() -> None:
    """Long work calls this now and then, so that an error or Ctrl-C ends every thread soon."""
    closed = _pool_is_closed.get()
    if closed is not None and closed.is_set():
        raise KeyboardInterrupt  # nobody waits for this thread's result


class Threads:
    """A pool that starts at first need, and drops its queue on an error or Ctrl-C."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = thread_count(n_jobs)
        self._pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`function` of every item, in order."""
        if self.count == 1 or len(items) < 2:
            return [function(item) for item in items]
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.count)
            self._is_closed = threading.Event()
        context = copy_context()
        context.run(_pool_is_closed.set, self._is_closed)
        tasks = [self._pool.submit(context.copy().run, function, item) for item in items]
        return [task.result() for task in tasks]

    def for_work(self, cells: int) -> "Threads":
        """Itself, or a single thread where the work is too small to share."""
        return self if self.count == 1 or cells >= _WORTH_THREADS else Threads()

    def deal(self, columns: Ints) -> list[Ints]:
        """A share of the columns for each thread."""
        if self.count == 1:
            return [columns]
        return [
            columns[first :: self.count].copy() for first in range(min(self.count, len(columns)))
        ]

    def __reduce__(self) -> tuple[type["Threads"], tuple[int]]:
        """A pool cannot be sent to another process, so the copy starts its own."""
        return Threads, (self.count,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._is_closed.set()
            self._pool.shutdown(cancel_futures=True)
