"""`check`: plugins against their contracts, and against a reference."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from pathlib import Path

import treehood
from treehood import Component
from treehood_lab.testing import targets as naming
from treehood_lab.testing.contract import Contract
from treehood_lab.testing.processes import Job, check_apart
from treehood_lab.testing.results import Fault, Report, Result
from treehood_lab.testing.targets import Target

TIMEOUT = 60.0
"""Seconds for a file, unless another limit is given."""


def check(
    *targets: Target,
    against: Target | Iterable[Target] | None = None,
    timeout: float | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Test components against their contracts. The report is true if all passed.

    A target is a component, a `.py` file, `"[KIND:]NAME"` or a plugin package's name. With none,
    everything installed is checked. `against` is a solution file or a component, or several.

    Each file runs in a process of its own, `n_jobs` at a time (-1 for every core), for at most
    `timeout` seconds. That is no sandbox: a file can do whatever you can.

    >>> import numpy as np
    >>> @treehood.impurity()
    ... def entropy(p):
    ...     return -(p * np.log2(p)).sum(axis=-1)
    >>> report = check(entropy)
    >>> fault = report.results[0].faults[0]
    >>> report.passed, fault.check, fault.input
    (False, 'absent_classes', 'p = [1, 0]')
    """
    steps = plan(targets, against, timeout, n_jobs)
    results = []
    for number, step in enumerate(steps):
        treehood.report(treehood.Progress("Checking", number, len(steps)))
        results.append(step.result() if isinstance(step, Contract) else step)
    treehood.report(treehood.Progress("Checking", len(steps), len(steps)))
    return Report(results)


def plan(
    targets: Sequence[Target],
    against: Target | Iterable[Target] | None,
    timeout: float | None,
    n_jobs: int | None = None,
) -> list[Contract | Result]:
    """What can run in this process, still to be run; and the results of what cannot."""
    limit, n_jobs = _limit(timeout), _workers(n_jobs)
    if isinstance(against, str | os.PathLike) or not isinstance(against, Iterable):
        against = [] if against is None else [against]
    references = [_path(a) if naming.is_file(a) else naming.reference_named(a) for a in against]
    by_name = [reference for reference in references if isinstance(reference, Component)]
    problems = list(_broken_packages(targets))
    jobs: list[Job] = []
    for target in targets or [""]:
        if naming.is_file(target):
            jobs.append(_path(target))
        elif not any(naming.is_package(problem.file, str(target)) for problem in problems):
            jobs += [[component] for component in naming.named(target)]
    expected = _expected(references, limit)

    apart = timeout is not None or len(by_name) < len(references)
    far = [job for job in jobs if apart or isinstance(job, str)]
    answers = iter(check_apart(far, references, expected, limit, n_jobs))
    steps: list[Contract | Result] = []
    for job in jobs:
        if isinstance(job, str):
            steps += next(answers)
            continue
        pairs = [pair for pair in naming.paired(job, by_name) if pair.component]
        if references and not pairs[0].reference and (job[0].kind, job[0].name) not in expected:
            raise treehood.SettingError(
                f"{job[0].title} has no counterpart among the references, which are "
                f"{', '.join(map(':'.join, expected))}."
            )
        steps += next(answers) if apart else [Contract(job[0], pair.reference) for pair in pairs]
    return steps + problems


def _path(target: Target) -> str:
    path = os.path.expanduser(str(target) if isinstance(target, Component) else target)
    if not Path(path).is_file():
        raise treehood.SettingError(f"There is no file {path!r}. Check the path.")
    return path


def _expected(references: Sequence[str | Component], limit: float) -> list[tuple[str, str]]:
    """The kinds and names of the references. Nothing is graded against a faulty solution."""
    files = [reference for reference in references if isinstance(reference, str)]
    found = check_apart(files, [], [], max(limit, TIMEOUT), 1)
    results = [result for results in found for result in results]
    if faulty := [result for result in results if result.faults]:
        raise treehood.PluginError(
            f"The solution {faulty[0].file} fails its own checks.\n{faulty[0].text()}"
        )
    named = [(c.kind, c.name) for c in references if isinstance(c, Component)]
    return [(result.kind, result.name.partition("(")[0]) for result in results] + named


def _broken_packages(targets: Sequence[Target]) -> Iterator[Result]:
    """Of the packages that were asked for, or of all, those that did not load."""
    asked = [target for target in targets if isinstance(target, str) and not naming.is_file(target)]
    if targets and not asked:
        return
    known = {(c.provider, name) for c in treehood.plugins() for name in (c.name, *c.aliases)}
    for problem in treehood.plugin_problems():
        is_asked = not targets or any(naming.is_package(problem.provider, name) for name in asked)
        if is_asked and (problem.provider, problem.name) not in known:  # else only a clash
            advice = "Mend the package, or uninstall it."
            fault = Fault(problem.message, "", advice, "unloadable")
            yield Result(problem.provider, "", "", faults=[fault])


def _limit(timeout: float | None) -> float:
    if timeout is None:
        return TIMEOUT
    if not (isinstance(timeout, Real) and 0 < timeout <= math.inf):
        raise treehood.SettingError(f"timeout is {timeout!r}; give seconds, more than 0.")
    return float(timeout)


def _workers(n_jobs: int | None) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise treehood.SettingError(f"n_jobs is {n_jobs!r}; give 1 or more, or -1 for every core.")
    if n_jobs is None or n_jobs > 0:
        return n_jobs or 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + n_jobs)
