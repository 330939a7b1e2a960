"""The program that checks one file. It logs each step as JSON, so that a crash loses little."""

import contextlib
import json
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

import treehood
from treehood_lab.testing import notebooks, targets
from treehood_lab.testing.contract import Contract, prepare
from treehood_lab.testing.key import make_key
from treehood_lab.testing.processes import CheckJob
from treehood_lab.testing.results import Result

MOST_MEMORY = 4 << 30
"""Bytes. An endless loop that keeps what it makes must not take the machine with it."""


def work(job: CheckJob, n_done: int, tell: Callable[..., None]) -> None:
    """Check a job's components, but for the first `n_done`, which an earlier process has had."""
    for each in job.registered:
        treehood.register(each)
    tell(started=True)
    components, errors = job.components, list[str]()
    if job.file:
        try:
            components, errors = notebooks.load(job.file)
        except treehood.PluginError as error:
            tell(unloadable=str(error))
            return
        sys.path.append(str(Path(job.file).absolute().parent))  # for an import inside a function
    pairs = targets.in_order(list(targets.paired(components, job.references)))
    pairs = [pair for pair in pairs if job.file or pair.component]
    tell(plan=[pair.heading for pair in pairs])
    # Checking a learner registers the file's components, which a named reference must not use.
    ready = [prepare(own, reference) if own else None for own, reference in pairs[n_done:]]
    for pair, sides in zip(pairs[n_done:], ready, strict=True):
        tell(turn=True, at="runs")
        if sides is None:
            assert pair.reference is not None
            kind, name, part = pair.heading
            fault = targets.missing(pair.reference, components, errors)
            result = Result(job.file, kind, name, faults=[fault], part=part)
        else:
            contract = Contract(*sides, components, forgives_slow=job.forgives_slow)
            result = contract.result(job.file, lambda name: tell(at=name))
            if job.wants_keys and not result.faults:
                tell(key=make_key(contract.component, components).to_json())
        tell(result=attrs.asdict(result))


def main(task: str, log: str) -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    warnings.simplefilter("ignore")
    with open(log, "a", encoding="utf-8") as stream:

        def tell(**event: Any) -> None:
            print(json.dumps(event), file=stream, flush=True)

        try:
            job, n_done = pickle.loads(Path(task).read_bytes())
            sys.dont_write_bytecode = True  # leave a student's folder as it was
            work(job, n_done, tell)
        except BaseException as error:
            tell(crashed=f"{type(error).__name__}: {error}")
    os._exit(0)  # without waiting for any thread that the file started


if __name__ == "__main__":
    main(*sys.argv[1:])
