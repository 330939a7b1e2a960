"""`check`: plugins against their contracts, and against a reference."""

import inspect
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path

import attrs

import treehood
from treehood import Component
from treehood.threads import thread_count
from treehood_lab.outputs.files import PathLike, check_output
from treehood_lab.submissions.child import INSIDE, find_registered
from treehood_lab.testing import targets as naming
from treehood_lab.testing.contract import Contract, complete, prepare
from treehood_lab.testing.grading import CheckJob, Findings, check_apart
from treehood_lab.testing.key import Key, load_keys, make_key, save_keys
from treehood_lab.testing.results import CheckReport, Fault, Result
from treehood_lab.testing.targets import Reference, Target

TIMEOUT = 60.0
"""Seconds to load a file, and for each of its components, unless another limit is given."""
SOLUTION_TIMEOUT = 300.0
"""The least that a solution gets, since it answers many more questions than the checks ask."""
MARKING_DRAW = 1
"""Marking by a solution asks more than its frozen cases, whose answers the students have."""


def check(
    *targets: Target,
    against: Target | Iterable[Target] | None = None,
    timeout: float | None = None,
    n_jobs: int | None = None,
    require: str | Iterable[str] = (),
    freeze: str | os.PathLike[str] | None = None,
    seed: int | None = None,
) -> CheckReport:
    """Test components against their contracts, and against a solution.

    Each file runs in its own folder, in a process that is given inputs but no answers. That is no
    sandbox: the file can open whatever you can.

    Parameters
    ----------
    *targets : component, path or str
        A component, a `.py` file, a notebook, `"[KIND:]NAME"` or a plugin package's name. With
        none, everything installed is checked.
    against : target or iterable of targets, optional
        A solution file, frozen cases or a component, whose answers must be matched.
    timeout : float, optional
        Seconds for each component. For files, the default is 60.
    n_jobs : int, optional
        How many files are checked at a time, or -1 for one on every core.
    require : "batch", optional
        Fail work that matches the solution but cannot take a batch. Otherwise it passes as `slow`.
    freeze : path, optional
        A .json file in which to write the targets' inputs and answers.
    seed : int, optional
        Draws further cases for a solution to answer. Without one, frozen cases hold only the usual
        ones, and marking against a solution file adds some that they lack.

    Returns
    -------
    CheckReport
        It is true if everything passed.

    Examples
    --------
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
        return _freeze(targets, against, _limit(timeout), freeze, _draw(seed, default=0))
    steps = plan(targets, against, timeout, n_jobs, require, seed)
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
    seed: int | None = None,
) -> list[Contract | Result]:
    """What can run in this process, still to be run; and the results of what cannot."""
    if INSIDE in os.environ:  # a submission that checks itself would never end
        return []
    limit = _limit(timeout)
    n_jobs = thread_count(n_jobs)
    problems = list(_broken_packages(targets))
    broken = [t for t in targets if any(naming.is_package(p.file, str(t)) for p in problems)]
    jobs = [job for target in targets or [""] if target not in broken for job in _jobs(target)]
    sources = _listed(against)
    references = _references(sources, limit, seed)
    forgives_slow = not _requires_batch(require) and bool(references)

    steps: list[CheckJob | Contract] = []
    if any(job.file for job in jobs):
        grading = _prepare_grading(references, sources, forgives_slow)
    for job in jobs:
        if job.file:
            steps.append(attrs.evolve(grading, file=job.file))
            continue
        for pair in _pairs(job, references):
            component, key = prepare(*pair)
            if timeout is None:
                steps.append(Contract(component, key, forgives_slow=forgives_slow))
            else:
                keys = [] if key is None else [key]
                steps.append(CheckJob(component=component, keys=keys, forgives_slow=forgives_slow))

    findings = iter(check_apart([s for s in steps if isinstance(s, CheckJob)], limit, n_jobs))
    planned: list[Contract | Result] = []
    for step in steps:
        planned += next(findings).results if isinstance(step, CheckJob) else [step]
    return planned + problems


def _jobs(target: Target) -> list[CheckJob]:
    if not naming.is_file(target):
        return [CheckJob(component=component) for component in naming.named(target)]
    if str(target).endswith(".json"):
        raise treehood.SettingError(f"{target} holds no code. Give frozen cases with --against.")
    return [CheckJob(file=_path(target))]


def _pairs(
    job: CheckJob, references: Sequence[Reference]
) -> list[tuple[Component, Reference | None]]:
    """A named component, with each reference that it is compared with."""
    component = job.component
    assert component is not None
    pairs = [(component, r) for c, r in naming.paired([component], references) if c is not None]
    if references and pairs[0][1] is None:
        raise treehood.SettingError(
            f"{component.title} has no counterpart among the references, which are "
            f"{', '.join(f'{r.kind}:{r.name}' for r in references)}."
        )
    return pairs


def _prepare_grading(
    references: Sequence[Reference], sources: Sequence[Target], forgives_slow: bool
) -> CheckJob:
    """What all the files' jobs share: the keys, and what their processes must not be given."""
    if not references:
        return CheckJob()
    keys = [r if isinstance(r, Key) else make_key(complete(r, {}, {})) for r in references]
    secrets = [_path(source) for source in sources if naming.is_file(source)]
    for reference in references:
        if isinstance(reference, Component) and reference.provider in (None, "local"):
            with suppress(TypeError):  # it was not written in Python
                secrets.append(inspect.getfile(reference.function))
    # The instructor may have registered the solution, whose code must stay here.
    parts = {(key.kind, key.name) for key in keys}
    registered = [c for c in find_registered() if (c.kind, c.name) not in parts]
    return CheckJob(keys=keys, forgives_slow=forgives_slow, secrets=secrets, registered=registered)


def _listed(against: Target | Iterable[Target] | None) -> list[Target]:
    if against is None:
        return []
    if isinstance(against, str | os.PathLike) or not isinstance(against, Iterable):
        return [against]
    return list(against)


def _references(sources: Sequence[Target], limit: float, seed: int | None) -> list[Reference]:
    draw = _draw(seed, default=MARKING_DRAW)
    references: list[Reference] = []
    has_solution = False
    for source in sources:
        if not naming.is_file(source):
            references.append(naming.reference_named(source))
        elif str(source).endswith(".json"):
            references += load_keys(_path(source))
        else:
            references += _solve(CheckJob(file=_path(source)), limit, draw).keys
            has_solution = True
    if seed is not None and not has_solution:
        raise treehood.SettingError(
            "A seed draws cases for a solution file to answer. Give it with --freeze, or with "
            "--against solution.py."
        )
    return references


def _solve(solution: CheckJob, limit: float, draw: int) -> Findings:
    """A solution's results and answer keys. Nothing is graded against a faulty one."""
    solution = attrs.evolve(solution, draw=draw, forgives_slow=True)
    [findings] = check_apart([solution], max(limit, SOLUTION_TIMEOUT), 1)
    for result in findings.results:
        if result.faults:
            raise treehood.PluginError(
                f"The solution {result.file or result.title} fails its own checks.\n{result.text()}"
            )
    return findings


def _freeze(
    targets: Sequence[Target], against: object, limit: float, path: PathLike, draw: int
) -> CheckReport:
    if against or not targets or not str(path).endswith(".json"):
        raise treehood.SettingError(
            "To freeze cases, name a solution and a .json file, with nothing to check it against: "
            "treehood check solution.py --freeze cases.json."
        )
    check_output(path)
    findings = [_solve(job, limit, draw) for target in targets for job in _jobs(target)]
    save_keys([key for found in findings for key in found.keys], path)
    return CheckReport([result for found in findings for result in found.results])


def _draw(seed: int | None, default: int) -> int:
    """The number from which further cases are drawn. 0 draws none."""
    if seed is None:
        return default
    if not (isinstance(seed, Integral) and seed >= 0):
        raise treehood.SettingError(f"seed is {seed!r}; give a whole number of 0 or more.")
    return MARKING_DRAW + 1 + int(seed)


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
