"""What a command says: results on standard output; warnings, errors and progress on the other."""

import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import treehood
from treehood.text import printable
from treehood_lab.outputs.text import printable_lines

PATIENCE = 0.5
"""Seconds of work before a terminal shows progress."""

LONG_WAIT = 3.0
"""Seconds before work of unknown length, such as compiling, is mentioned in a log."""


def say(text: object = "") -> None:
    """Print a result. Escape codes in it are spelt out."""
    _progress.clear()
    print(printable_lines(text))


def note(text: object) -> None:
    """Print a remark that is no part of the result."""
    _progress.clear()
    sys.stdout.flush()
    print(printable_lines(text), file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Show each warning once, as one line, and show `treehood.Progress` events."""
    seen = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            note("warning: " + " ".join(str(message).splitlines()))

    with warnings.catch_warnings(), treehood.listen(treehood.Progress, _progress.update):
        warnings.simplefilter("always", treehood.TreehoodWarning)
        warnings.showwarning = show
        try:
            yield
        finally:
            _progress.reset()


class _Progress:
    """Bars on a terminal. Quick work shows nothing, and so never waits for rich to load."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._open: dict[str, treehood.Progress] = {}
        self._timer: threading.Timer | None = None
        self._bars: Any = None
        self._tasks: dict[str, Any] = {}
        self._waited = 0.0
        self._since = 0.0
        self._told: set[str] = set()

    def update(self, event: treehood.Progress) -> None:
        is_terminal = sys.stderr.isatty()
        if not is_terminal and event.total is not None:
            return
        with self._lock:
            if event.done >= (1 if event.total is None else event.total):
                self._open.pop(event.what, None)
            else:
                self._open[event.what] = event
            if not self._open:
                self.clear()
            elif self._bars is not None:
                self._draw()
            elif self._timer is None:
                # Short spells add up: compiling comes as many of them.
                wait = (PATIENCE if is_terminal else LONG_WAIT) - self._waited
                self._timer = threading.Timer(max(wait, 0.1), self._show, [is_terminal])
                self._timer.daemon = True
                self._since = time.monotonic()
                self._timer.start()

    def clear(self) -> None:
        """Take the bars off the screen, until there is more to report."""
        with self._lock:
            if self._timer is not None:
                self._timer.cancel()
                self._waited += time.monotonic() - self._since
            if self._bars is not None:
                self._bars.stop()
            self._timer = None
            self._bars = None
            self._tasks = {}

    def reset(self) -> None:
        with self._lock:
            self.clear()
            self._open = {}
            self._told = set()
            self._waited = 0.0

    def _show(self, is_terminal: bool) -> None:
        with self._lock:
            if self._timer is not threading.current_thread():
                return
            if is_terminal:
                self._bars = _bars()
                self._draw()
                self._bars.start()
                return
            self._timer = None  # so that work that starts later is mentioned too
            for what in self._open.keys() - self._told:
                self._told.add(what)
                print(f"{printable(what)}...", file=sys.stderr)

    def _draw(self) -> None:
        for what in self._tasks.keys() - self._open.keys():
            self._bars.remove_task(self._tasks.pop(what))
        for what, event in self._open.items():
            if what not in self._tasks:
                self._tasks[what] = self._bars.add_task(printable(what), total=event.total)
            self._bars.update(self._tasks[what], completed=event.done, total=event.total)


def _bars() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


_progress = _Progress()
