"""`check`: plugins against their contracts, and against a reference."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from pathlib import Path

import attrs

import treehood
from treehood import Component
from treehood_lab.outputs.files import PathLike, check_output
from treehood_lab.testing import targets as naming
from treehood_lab.testing.contract import Contract, prepare
from treehood_lab.testing.key import load_keys, save_keys
from treehood_lab.testing.processes import INSIDE, CheckJob, Findings, check_apart
from treehood_lab.testing.results import CheckReport, Fault, Result
from treehood_lab.testing.targets import Reference, Target

TIMEOUT = 60.0
"""Seconds to load a file, and for each of its components, unless another limit is given."""
SOLUTION_TIMEOUT = 300.0
"""The least that a solution gets, since it answers many more questions than the checks ask."""


def check(
    *targets: Target,
    against: Target | Iterable[Target] | None = None,
    timeout: float | None = None,
    n_jobs: int | None = None,
    require: str | Iterable[str] = (),
    freeze: str | os.PathLike[str] | None = None,
) -> CheckReport:
    """Test components against their contracts. The report is true if all passed.

    A target is a component, a `.py` file, a notebook, `"[KIND:]NAME"` or a plugin package's name.
    With none, everything installed is checked. `against` is a solution file, frozen cases or a
    component, or several. Work that matches it but cannot take a batch is `slow`, and passes
    unless `require="batch"`. `freeze` names a .json file for the targets' inputs and answers.

    Each file runs in a process of its own, `n_jobs` at a time (-1 for every core), with `timeout`
    seconds for each component. That is no sandbox: a file can do whatever you can.

    >>> import numpy as np
    >>> @treehood.impurity()
    ... def entropy(p):
    ...     return -(p * np.log2(p)).sum(axis=-1)
    >>> report = check(entropy)
    >>> fault = report.results[0].faults[0]
    >>> report.passed, fault.check, fault.input
    (False, 'absent_classes', 'p = [1, 0]')
    """
    if freeze is not None and INSIDE not in os.environ:
        return _freeze(targets, against, _limit(timeout), freeze)
    steps = plan(targets, against, timeout, n_jobs, require)
    results = []
    for number, step in enumerate(steps):
        treehood.report(treehood.Progress("Checking", number, len(steps)))
        results.append(step.result() if isinstance(step, Contract) else step)
    treehood.report(treehood.Progress("Checking", len(steps), len(steps)))
    return CheckReport(results)


def plan(
    targets: Sequence[Target],
    against: Target | Iterable[Target] | None,
    timeout: float | None,
    n_jobs: int | None = None,
    require: str | Iterable[str] = (),
) -> list[Contract | Result]:
    """What can run in this process, still to be run; and the results of what cannot."""
    if INSIDE in os.environ:  # a submission that checks itself would never end
        return []
    limit, n_jobs = _limit(timeout), _workers(n_jobs)
    problems = list(_broken_packages(targets))
    broken = [t for t in targets if any(naming.is_package(p.file, str(t)) for p in problems)]
    jobs = [job for target in targets or [""] if target not in broken for job in _jobs(target)]
    references = _references(against, limit)
    forgives_slow = not _requires_batch(require) and bool(references)
    jobs = [attrs.evolve(j, references=references, forgives_slow=forgives_slow) for j in jobs]
    contracts = [_pairs(job) for job in jobs]

    far = [job for job in jobs if job.file or timeout is not None]
    findings = iter(check_apart(far, limit, n_jobs))
    steps: list[Contract | Result] = []
    for job, pairs in zip(jobs, contracts, strict=True):
        if job.file or timeout is not None:
            steps += next(findings).results
        else:
            steps += [Contract(*prepare(*pair), forgives_slow=forgives_slow) for pair in pairs]
    return steps + problems


def _jobs(target: Target) -> list[CheckJob]:
    if not naming.is_file(target):
        return [CheckJob(components=[component]) for component in naming.named(target)]
    if str(target).endswith(".json"):
        raise treehood.SettingError(f"{target} holds no code. Give frozen cases with --against.")
    return [CheckJob(file=_path(target))]


def _pairs(job: CheckJob) -> list[tuple[Component, Reference | None]]:
    """A named component, with each reference that it is compared with."""
    pairs = [(c, r) for c, r in naming.paired(job.components, job.references) if c is not None]
    if job.references and pairs and pairs[0][1] is None:
        raise treehood.SettingError(
            f"{job.components[0].title} has no counterpart among the references, which are "
            f"{', '.join(f'{r.kind}:{r.name}' for r in job.references)}."
        )
    return pairs


def _references(against: Target | Iterable[Target] | None, limit: float) -> list[Reference]:
    if isinstance(against, str | os.PathLike) or not isinstance(against, Iterable):
        against = [] if against is None else [against]
    references: list[Reference] = []
    for target in against:
        if not naming.is_file(target):
            references.append(naming.reference_named(target))
        elif str(target).endswith(".json"):
            references += load_keys(_path(target))
        else:
            references += _solve(CheckJob(file=_path(target)), limit).keys
    return references


def _solve(solution: CheckJob, limit: float) -> Findings:
    """A solution's results and answer keys. Nothing is graded against a faulty one."""
    solution = attrs.evolve(solution, wants_keys=True, forgives_slow=True)
    [findings] = check_apart([solution], max(limit, SOLUTION_TIMEOUT), 1)
    if faulty := [result for result in findings.results if result.faults]:
        raise treehood.PluginError(
            f"The solution {faulty[0].file or faulty[0].title} fails its own checks.\n"
            f"{faulty[0].text()}"
        )
    return findings


def _freeze(
    targets: Sequence[Target], against: object, limit: float, path: PathLike
) -> CheckReport:
    if against or not targets or not str(path).endswith(".json"):
        raise treehood.SettingError(
            "To freeze cases, name a solution and a .json file, with nothing to check it against: "
            "treehood check solution.py --freeze cases.json."
        )
    check_output(path)
    findings = [_solve(job, limit) for target in targets for job in _jobs(target)]
    save_keys([key for found in findings for key in found.keys], path)
    return CheckReport([result for found in findings for result in found.results])


def _requires_batch(require: str | Iterable[str]) -> bool:
    names = {require} if isinstance(require, str) else set(require)
    if names - {"batch"}:
        raise treehood.SettingError(
            f"Cannot require {min(names - {'batch'})!r}. Only batch is ever optional."
        )
    return bool(names)


def _path(target: Target) -> str:
    path = os.path.expanduser(target if isinstance(target, os.PathLike) else str(target))
    if not Path(path).is_file():
        raise treehood.SettingError(f"There is no file {path!r}. Check the path.")
    return path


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
