"""The program that checks one file. It logs each step as JSON, so that a crash loses little."""

import contextlib
import json
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

import treehood
from treehood import Component
from treehood_lab.testing import targets
from treehood_lab.testing.contract import Contract
from treehood_lab.testing.results import Result

MOST_MEMORY = 4 << 30
"""Bytes. An endless loop that keeps what it makes must not take the machine with it."""


def work(
    target: str | Sequence[Component],
    against: Sequence[str | Component],
    registered: Sequence[Component],
    tell: Callable[..., None],
) -> None:
    """Check a file's components, or those given, against those of files and those given."""
    for each in registered:
        treehood.register(each)
    known = sorted(treehood.plugins(), key=lambda c: c.provider in ("treehood", "local"))
    known.sort(key=lambda c: c.provider == "local")
    solution = [
        c for file in against if isinstance(file, str) for c in treehood.components_in(file)
    ]
    references = solution + [c for c in against if not isinstance(c, str)]
    tell(started=True)
    try:
        components = treehood.components_in(target) if isinstance(target, str) else target
    except treehood.PluginError as error:
        tell(unloadable=str(error))
        return
    file = target if isinstance(target, str) else ""
    pairs = targets.in_order(list(targets.paired(components, references)))
    pairs = [pair for pair in pairs if file or pair.component]
    # Each side gets its own components by name, and the installed ones that the other side hides.
    hidden = {(c.kind, n) for c in (*components, *solution) for n in (c.name, *c.aliases)}
    restored = [c for c in known if any((c.kind, n) in hidden for n in (c.name, *c.aliases))]
    companions = [*restored, *components], [*restored, *solution]
    tell(plan=[(targets.lead(pair).kind, targets.lead(pair).spec) for pair in pairs])
    for component, reference in pairs:
        if component is not None:
            result = Contract(component, reference, companions).result(file, lambda c: tell(at=c))
        elif reference is not None:
            fault = targets.missing(reference, components)
            result = Result(file, reference.kind, reference.spec, faults=[fault])
        tell(result=attrs.asdict(result))


def main(job: str, log: str) -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    warnings.simplefilter("ignore")
    with open(log, "a", encoding="utf-8") as stream:

        def tell(**event: Any) -> None:
            print(json.dumps(event), file=stream, flush=True)

        try:
            target, against, registered = pickle.loads(Path(job).read_bytes())
            work(target, against, registered, tell)
        except BaseException as error:
            tell(crashed=f"{type(error).__name__}: {error}")
    os._exit(0)  # without waiting for any thread that the file started


if __name__ == "__main__":
    main(*sys.argv[1:])
