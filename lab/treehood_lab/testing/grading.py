"""The parent's side of checking files: it keeps the keys, does the marking and writes the results.

Each file runs in a child process, under a time limit. What a child says of the contract's checks
can only cost it marks. To pass a part, it must give the answers, which it is never sent.
"""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

import attrs

import treehood
from treehood import Component
from treehood_lab.submissions.child import (
    Child,
    ChildEnded,
    ChildTimedOut,
    as_text,
    distrusting,
    find_registered,
    pack,
)
from treehood_lab.testing import targets
from treehood_lab.testing.against import against
from treehood_lab.testing.key import Key
from treehood_lab.testing.results import Fault, Result, Verdict
from treehood_lab.testing.targets import Listed, Pair
from treehood_lab.testing.workbench import Workbench


@attrs.frozen(kw_only=True)
class CheckJob:
    """A file, or one component, to check in another process."""

    file: str = ""
    component: Component | None = None
    keys: Sequence[Key] = ()
    forgives_slow: bool = False
    draw: int | None = None
    """Given for a solution, whose keys are wanted: see `make_key`."""
    secrets: Collection[str] | None = None
    """The files that hold the answers: see `Child`."""
    registered: Sequence[Component] = attrs.field(factory=find_registered)


@attrs.define
class Findings:
    """What came of a job."""

    results: list[Result] = attrs.field(factory=list)
    keys: list[Key] = attrs.field(factory=list)


def check_apart(jobs: Sequence[CheckJob], timeout: float, n_jobs: int) -> list[Findings]:
    """Do the jobs. Loading a file, and then each of its components, has `timeout` seconds."""
    graders = [_Grader(job, timeout) for job in jobs]
    with ThreadPoolExecutor(n_jobs) as threads:  # each waits for one child at a time
        try:
            futures = [threads.submit(grader.grade) for grader in graders]
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                treehood.report(treehood.Progress("Checking", done, len(jobs)))
        finally:
            for grader in graders:
                grader.cancel()
    return [grader.findings for grader in graders]


class _Grader:
    """Does one job. After a crash or a timeout, a new child takes up the later components."""

    def __init__(self, job: CheckJob, timeout: float) -> None:
        self.findings = Findings()
        self._job = job
        self._timeout = timeout
        self._child: Child | None = None
        self._is_cancelled = False
        self._doing = ""
        self._listed: list[Listed] = []
        self._cell_errors: list[str] = []
        # Until the file is loaded, all that is known is what it should hold.
        self._plan = [Pair(job.component, key) for key in job.keys] or [Pair(job.component, None)]

    def grade(self) -> None:
        results = self.findings.results
        while len(results) < len(self._plan) and not self._is_cancelled:
            try:
                self._check_remaining()
            finally:
                self._stop_child()

    def cancel(self) -> None:
        self._is_cancelled = True
        self._stop_child()

    def _stop_child(self) -> None:
        if self._child is not None:
            self._child.stop()

    def _check_remaining(self) -> None:
        """As many of the parts as one child lasts for."""
        results = self.findings.results
        fault = self._load()
        for pair in self._plan[len(results) :]:
            if fault:
                self._fail(pair, fault)
            elif isinstance(pair.component, Listed):
                try:
                    with distrusting():
                        results.append(self._check(pair.component, pair))
                except ChildEnded as error:
                    self._fail(pair, self._explain_end(error))
                    return
            elif pair.reference is not None:
                self._fail(pair, targets.missing(pair.reference, self._listed, self._cell_errors))

    def _fail(self, pair: Pair, fault: Fault) -> None:
        kind, name, part = pair.heading if any(pair) else ("", "", "")
        self.findings.results.append(Result(self._job.file, kind, name, faults=[fault], part=part))

    def _load(self) -> Fault | None:
        """Start a child, and have it load the work. Returns why nothing can be checked, if so."""
        job = self._job
        path = Path(job.file).absolute()
        self._child = child = Child(path.parent if job.file else None, job.secrets)
        self._doing = "while the file was being loaded"
        try:
            with distrusting():
                child.start(Workbench(pack(job.registered)))
                child.allow(0 if self._is_cancelled else self._timeout)
                found = child.call(Workbench.load, job.component or str(path))
                if "exits" in found:
                    advice = "Remove sys.exit, or put it under `if __name__ == '__main__':`."
                    return Fault(found["exits"], "", advice, "unloadable")
                listed = [_read_listed(*entry) for entry in enumerate(found["components"])]
                self._cell_errors = list(map(as_text, found["errors"]))
        except ChildEnded as error:
            return self._explain_end(error)
        except treehood.PluginError as error:
            advice = "Mend that first: nothing in the file can be checked."
            return Fault(str(error), "", advice, "unloadable")
        if not listed and not job.keys:
            problem = "\n".join(["The file defines no component.", *self._cell_errors])
            advice = "Put a decorator, such as @treehood.impurity(), above each function."
            return Fault(problem, "", advice, "missing")
        if not self.findings.results:  # a later child must keep to the first one's list
            self._listed = listed
            self._plan = self._pair_up(listed)
        return None

    def _pair_up(self, listed: Sequence[Listed]) -> list[Pair]:
        keys = self._job.keys
        if self._job.component is not None:  # which was paired by its caller
            return [Pair(listed[0], keys[0] if keys else None)]
        return targets.in_order(list(targets.paired(listed, keys)))

    def _check(self, listed: Listed, pair: Pair) -> Result:
        job = self._job
        child = self._child
        key = pair.reference
        assert child is not None
        assert not isinstance(key, Component)
        child.allow(self._timeout)
        self._doing = "in the check runs"
        chosen = {} if key is None else key.chosen
        usual = {} if key is None else key.values
        try:
            found = child.call(Workbench.take_up, listed.place, chosen, usual, job.forgives_slow)
            listed = listed._replace(spec=as_text(found["spec"]))
            verdicts = [self._run_check(child, as_text(name)) for name in found["checks"]]
            has_failed = any(verdict.status == "failed" for verdict in verdicts)
            if key is not None:
                verdicts.append(self._mark(child, key, has_failed))
            if job.draw is not None and not has_failed:
                self.findings.keys.append(Key.from_json(child.call(Workbench.solve, job.draw)))
        except treehood.PluginError as error:
            fault = Fault(str(error), "", "Mend the decorator's arguments or the parameters.")
            verdicts = [_judge("declarations", fault)]
        return Result.of(job.file, Pair(listed, key).heading, verdicts)

    def _run_check(self, child: Child, name: str) -> Verdict:
        self._doing = f"in the check {name}"
        status, fault = child.call(Workbench.run_check, name)
        if status in ("passed", "skipped"):
            return Verdict(name, status)
        verdict = _judge(name, Fault(**fault))
        return verdict._replace(status="slow") if status == "slow" else verdict

    def _mark(self, child: Child, key: Key, has_failed: bool) -> Verdict:
        """The comparison with the key. Only work that has already failed is spared it."""
        self._doing = "in the check against"
        if has_failed and not child.call(Workbench.runs_soundly):
            return Verdict("against", "skipped")
        try:
            fault = against(partial(child.call, Workbench.ask), key)
        except treehood.PluginError as error:
            fault = Fault(str(error), "", "Change the plugin to do what is expected.")
        return _judge("against", fault)

    def _explain_end(self, error: ChildEnded) -> Fault:
        if isinstance(error, ChildTimedOut):
            problem = f"The {self._timeout:g} s allowed ran out {self._doing}."
            return Fault(problem, "", "Look for an endless loop, or raise the timeout.", "timeout")
        advice = "Look for os._exit, endless recursion, or something that fills the memory."
        return Fault(f"The process ended {self._doing} ({error}).", "", advice, "crashed")


def _judge(check: str, fault: Fault | None) -> Verdict:
    if fault is None:
        return Verdict(check, "passed")
    return Verdict(check, "failed", attrs.evolve(fault, check=check))


def _read_listed(place: int, entry: Sequence[str]) -> Listed:
    kind, name, aliases, spec = entry
    kind = treehood.KINDS[kind].kind
    return Listed(place, kind, as_text(name), tuple(map(as_text, aliases)), as_text(spec))
