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

import attrs

import treehood
from treehood import Component
from treehood_lab.testing.key import Key
from treehood_lab.testing.results import Fault, Result
from treehood_lab.testing.targets import Pair, Reference

INSIDE = "TREEHOOD_INSIDE_CHECK"
"""Set in the environment of a file that is being checked."""

_START_UP = 120.0
"""Seconds for Python and treehood to load, which do not count against a file."""
_ENVIRONMENT = {INSIDE: "1", "MPLBACKEND": "agg"} | dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


def _registered() -> list[Component]:
    return [c for c in treehood.plugins() if c.provider == "local"]


@attrs.frozen(kw_only=True)
class CheckJob:
    """A file, or some components, to check in another process."""

    file: str = ""
    components: Sequence[Component] = ()
    references: Sequence[Reference] = ()
    forgives_slow: bool = False
    wants_keys: bool = False
    registered: Sequence[Component] = attrs.field(factory=_registered)


@attrs.define
class Findings:
    """What came of a job."""

    results: list[Result] = attrs.field(factory=list)
    keys: list[Key] = attrs.field(factory=list)


def check_apart(jobs: Sequence[CheckJob], timeout: float, n_jobs: int) -> list[Findings]:
    """Do the jobs. Loading a file, and then each of its components, has `timeout` seconds."""
    findings = [Findings() for _ in jobs]
    waiting = deque(zip(jobs, findings, strict=True))
    running: list[_Process] = []
    with tempfile.TemporaryDirectory(prefix="treehood-check-") as folder:
        try:
            while waiting or running:
                while waiting and len(running) < n_jobs:
                    running.append(_Process(*waiting.popleft(), folder, timeout))
                time.sleep(0.02)
                for process in [process for process in running if process.is_over()]:
                    running.remove(process)
                    if not process.finish():  # a new process takes up the later components
                        waiting.appendleft((process.job, process.findings))
                    done = len(jobs) - len(waiting) - len(running)
                    treehood.report(treehood.Progress("Checking", done, len(jobs)))
        finally:
            for process in running:
                process.stop()
    return findings


class _Process:
    def __init__(self, job: CheckJob, findings: Findings, folder: str, timeout: float) -> None:
        self.job, self.findings, self._timeout = job, findings, timeout
        home = Path(tempfile.mkdtemp(dir=folder))
        (home / "job").write_bytes(pickle.dumps((job, len(findings.results))))
        self._log = (home / "log").open("a+b")
        self._unread = b""
        self._last: dict[str, Any] = {}
        self._deadline = time.monotonic() + _START_UP
        path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", home / "job", home / "log"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": path},
            start_new_session=True,
        )

    def is_over(self) -> bool:
        has_ended = self._process.poll() is not None
        self._read_log()
        return has_ended or time.monotonic() > self._deadline

    def stop(self) -> None:
        """End it, and whatever it started."""
        if hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._log.close()

    def finish(self) -> bool:
        """Blame the component that was running, if any. Returns whether all have a result."""
        status = self._process.poll()
        self.stop()
        job, results = self.job, self.findings.results
        pairs = [Pair(None, reference) for reference in job.references]
        if not job.file:
            pairs = [Pair(component, None) for component in job.components]
        plan = self._last.get("plan") or [pair.heading for pair in pairs] or [("", "", "")]
        left = plan[len(results) :]
        for kind, name, part in left[:1] if self._last.get("plan") else left:
            results.append(Result(job.file, kind, name, faults=[self._fault(status)], part=part))
        return len(results) >= len(plan)

    def _read_log(self) -> None:
        *lines, self._unread = (self._unread + self._log.read()).split(b"\n")
        for event in map(json.loads, lines):
            self._last.update(event)
            if event.keys() & {"started", "plan", "turn"}:
                self._deadline = time.monotonic() + self._timeout
            if "result" in event:
                self.findings.results.append(Result.from_json(event["result"]))
            if "key" in event:
                self.findings.keys.append(Key.from_json(event["key"]))

    def _fault(self, status: int | None) -> Fault:
        """Why a component has no result."""
        last = self._last
        if "unloadable" in last:
            exits = "calls sys.exit" in last["unloadable"]
            advice = "Remove sys.exit, or put it under `if __name__ == '__main__':`."
            advice = advice if exits else "Mend that first: nothing in the file can be checked."
            return Fault(last["unloadable"], "", advice, "unloadable")
        if last.get("plan") == []:
            advice = "Put a decorator, such as @treehood.impurity(), above each function."
            return Fault("The file defines no component.", "", advice, "missing")
        when = f"in the check {last['at']}" if "at" in last else "while the file was being loaded"
        if status is None:
            problem = f"The {self._timeout:g} s allowed ran out {when}."
            return Fault(problem, "", "Look for an endless loop, or raise the timeout.", "timeout")
        how = last.get("crashed") or (f"signal {-status}" if status < 0 else f"status {status}")
        advice = "Look for os._exit, endless recursion, or something that fills the memory."
        return Fault(f"The process ended {when} ({how}).", "", advice, "crashed")
