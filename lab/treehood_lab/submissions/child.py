"""A child process that runs a submission.

It is a fresh Python, so it inherits none of the parent's memory. Calls go to it as pickles, but
replies come back as JSON, since unpickling what a submission wrote would run its code here.
This is no sandbox: the child can open any file that its user can.
"""

import contextlib
import io
import json
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import treehood
from treehood import Component

INSIDE = "TREEHOOD_INSIDE_CHECK"
"""Set in a child's environment."""

START_UP = 120.0
"""Seconds for Python and treehood to load."""
LONGEST_REPLY = 1 << 28
"""Bytes."""

_SETTINGS = {
    INSIDE: "1",
    "MPLBACKEND": "agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Notebooks often start with `!pip install`, which must not change the grader's packages.
    "PIP_DRY_RUN": "1",
    "PIP_NO_INDEX": "1",
}
_NEEDED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ", "TMPDIR", "XDG_*"),
    *("PYTHON*", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH", "DYLD_*", "NUMBA_*"),
    *("SYSTEM*", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "*APPDATA"),
)
"""The variables that Python and its libraries need. Any other might say where the answers are."""


class ChildEnded(Exception):
    """The child crashed, or replied with nonsense. The message says how."""


class ChildTimedOut(ChildEnded):
    """The child did not reply in time."""


class Child:
    """Another process, which holds one object and calls its methods on request.

    Parameters
    ----------
    folder : path, optional
        Its working folder. By default, this process's.
    secrets : collection of paths, optional
        Given, even if empty, where the parent holds answers. The child then gets only the
        environment that Python needs, and cannot import from the folders of these files.
    """

    def __init__(self, folder: Path | None = None, secrets: Collection[str] | None = None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=_build_environment(secrets),
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _kill, self._process)
        """End it, and whatever it started."""
        self.allow(START_UP)

    def start(self, target: object) -> None:
        """Hand over the object whose methods `call` will name, and wait until it has arrived."""
        self._exchange(pickle.dumps(target) + pickle.dumps((bool, ())))

    def allow(self, seconds: float) -> None:
        """Set the time for all the calls from now on."""
        self._deadline = time.monotonic() + seconds

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """What the method returns there, as JSON holds it. A submission may have made it up.

        A `TreehoodError` there is a `PluginError` here. After `ChildEnded`, the child is gone.
        """
        return self._exchange(pickle.dumps((method, arguments)))

    def _exchange(self, request: bytes) -> Any:
        try:
            reply = self._parse(self._wait_for_line(request))
        except BaseException:
            self.stop()
            raise
        if "error" in reply:
            raise treehood.PluginError(as_text(reply["error"]))
        return reply["value"]

    def _wait_for_line(self, request: bytes) -> bytes:
        # In a thread, because a child that neither reads nor writes would block a pipe for ever.
        lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=_talk, args=(self._process, request, lines), daemon=True).start()
        left = max(0, self._deadline - time.monotonic())
        try:
            return lines.get(timeout=None if math.isinf(left) else left)
        except queue.Empty:
            raise ChildTimedOut from None

    def _parse(self, line: bytes) -> dict[str, Any]:
        if not line:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = self._process.wait(1)
                raise ChildEnded(f"signal {-status}" if status < 0 else f"status {status}")
        with contextlib.suppress(ValueError, RecursionError):
            reply = json.loads(line)
            match reply:
                case {"crashed": how}:
                    raise ChildEnded(as_text(how))
                case {"value": _} | {"error": _}:
                    return dict(reply)
        raise ChildEnded("its reply could not be read")


@contextlib.contextmanager
def distrusting() -> Iterator[None]:
    """Around code that reads a child's replies, which may be of any type or shape."""
    try:
        yield
    except treehood.TreehoodError:
        raise
    except (
        TypeError,
        ValueError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RuntimeError,
    ) as error:
        raise ChildEnded(f"its reply could not be read: {as_text(error)}") from error


def as_text(value: object) -> str:
    """Something from a child, as text that any file can hold."""
    return str(value).encode("utf-8", "replace").decode()


def pack(components: Iterable[Component]) -> list[bytes]:
    """Components for a child to register. Each is pickled apart, so that it fails alone."""
    packed = []
    for component in components:
        with contextlib.suppress(Exception):  # whatever needs it will say that it is unknown
            packed.append(pickle.dumps(component))
    return packed


def register(packed: Iterable[bytes]) -> None:
    """In the child, register what the parent has packed."""
    for pickled in packed:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            treehood.register(pickle.loads(pickled))


def find_registered() -> list[Component]:
    """The components that this process's user has registered."""
    return [component for component in treehood.plugins() if component.provider == "local"]


def _build_environment(secrets: Collection[str] | None) -> dict[str, str]:
    variables = dict(os.environ)
    folders = [Path(entry).resolve() for entry in sys.path]
    if secrets is not None:
        variables = {
            name: value
            for name, value in variables.items()
            if any(fnmatchcase(name.upper(), pattern) for pattern in _NEEDED)
        }
        hidden = {Path(secret).resolve().parent for secret in secrets}
        folders = [folder for folder in folders if folder not in hidden]
    return variables | _SETTINGS | {"PYTHONPATH": os.pathsep.join(map(str, folders))}


def _talk(
    process: subprocess.Popen[bytes], request: bytes, lines: queue.SimpleQueue[bytes]
) -> None:
    assert process.stdin is not None
    assert process.stdout is not None
    line = b""
    with contextlib.suppress(OSError, ValueError):  # it has ended, but may have said why
        process.stdin.write(request)
        process.stdin.flush()
    with contextlib.suppress(OSError, ValueError):
        line = process.stdout.readline(LONGEST_REPLY)
    lines.put(line)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    # The raw files, since closing a buffered one would wait for a thread that is reading it.
    for pipe in process.stdin, process.stdout:
        assert isinstance(pipe, io.BufferedReader | io.BufferedWriter)
        pipe.raw.close()
