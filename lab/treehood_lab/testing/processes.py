"""Checking each file in a process of its own, with a time limit. This is no sandbox."""

import contextlib
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import treehood
from treehood import Component
from treehood_lab.testing.results import Fault, Result

Job = str | Sequence[Component]
"""A file's path, or components."""

_START_UP = 120.0
"""Seconds for Python and treehood to load, which do not count against a file."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def check_apart(
    jobs: Sequence[Job],
    against: Sequence[str | Component],
    expected: Sequence[tuple[str, str]],
    timeout: float,
    n_jobs: int,
) -> list[list[Result]]:
    """Each job's results. A file that shows no components fails all that are `expected`."""
    registered = [c for c in treehood.plugins() if c.provider == "local"]
    waiting = deque(enumerate(jobs))
    running: dict[int, _Process] = {}
    done: dict[int, list[Result]] = {}
    with tempfile.TemporaryDirectory(prefix="treehood-check-") as folder:
        try:
            while waiting or running:
                while waiting and len(running) < n_jobs:
                    number, job = waiting.popleft()
                    stem = Path(folder, str(number))
                    stem.write_bytes(pickle.dumps((job, against, registered)))
                    running[number] = _Process(job, stem, timeout)
                time.sleep(0.02)
                for number in [number for number, process in running.items() if process.is_over()]:
                    done[number] = running.pop(number).results(expected)
                    treehood.report(treehood.Progress("Checking", len(done), len(jobs)))
        finally:
            for process in running.values():
                process.stop()
    return [done[number] for number in range(len(jobs))]


class _Process:
    def __init__(self, job: Job, stem: Path, timeout: float) -> None:
        self._job, self._timeout, self._log = job, timeout, stem.with_suffix(".log")
        self._log.touch()
        self._deadline, self._has_started = time.monotonic() + _START_UP, False
        path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", stem, self._log],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": path},
            start_new_session=True,
        )

    def is_over(self) -> bool:
        if not self._has_started and self._log.stat().st_size:
            self._deadline, self._has_started = time.monotonic() + self._timeout, True
        return self._process.poll() is not None or time.monotonic() > self._deadline

    def stop(self) -> None:
        """End it, and whatever it started."""
        if hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def results(self, expected: Sequence[tuple[str, str]]) -> list[Result]:
        status = self._process.poll()
        self.stop()
        file = self._job if isinstance(self._job, str) else ""
        results, last = [], {}
        for line in self._log.read_text("utf-8").split("\n")[:-1]:
            event = json.loads(line)
            last.update(event)
            if found := event.get("result"):
                results.append(Result(**found | {"faults": [Fault(**f) for f in found["faults"]]}))
        if not isinstance(self._job, str):
            expected = [(c.kind, c.spec) for c in self._job]
        plan = last.get("plan") or expected
        for number, (kind, name) in enumerate((plan or [("", "")])[len(results) :]):
            fault = self._fault(last, status, is_next=number == 0)
            results.append(Result(file, kind, name, faults=[fault]))
        return results

    def _fault(self, last: dict[str, Any], status: int | None, is_next: bool) -> Fault:
        """Why a component has no result."""
        if "unloadable" in last:
            exits = "calls sys.exit" in last["unloadable"]
            advice = "Remove sys.exit, or put it under `if __name__ == '__main__':`."
            advice = advice if exits else "Mend that first: nothing in the file can be checked."
            return Fault(last["unloadable"], "", advice, "unloadable")
        if last.get("plan") == []:
            advice = "Put a decorator, such as @treehood.impurity(), above each function."
            return Fault("The file defines no component.", "", advice, "missing")
        when = "while the file was being loaded"
        if "plan" in last:
            when = f"in the check {last.get('at')}" if is_next else "before this one's turn"
        if status is None:
            problem = f"The {self._timeout:g} s allowed ran out {when}."
            return Fault(problem, "", "Look for an endless loop, or raise the timeout.", "timeout")
        how = last.get("crashed") or (f"signal {-status}" if status < 0 else f"status {status}")
        advice = "Look for os._exit, endless recursion, or something that fills the memory."
        return Fault(f"The process ended {when} ({how}).", "", advice, "crashed")
