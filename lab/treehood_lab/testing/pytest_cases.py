"""The checks as pytest cases."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import attrs

from treehood_lab.testing.checking import plan
from treehood_lab.testing.contract import Contract
from treehood_lab.testing.results import Fault, Result
from treehood_lab.testing.targets import Target


@attrs.frozen(repr=False)
class Case:
    """One check of one component. Calling it raises `AssertionError` if the check fails."""

    name: str
    _run: Callable[[], str | None]

    def __call__(self) -> None:
        __tracebackhide__ = True
        message = self._run()
        if message is not None:
            raise AssertionError(message)

    def __repr__(self) -> str:
        return self.name


def cases(
    *targets: Target,
    against: Target | Iterable[Target] | None = None,
    timeout: float | None = None,
    require: str | Iterable[str] = (),
) -> list[Case]:
    """A case for each check that `check` would make. Files are run now, and the rest when called.

    Parameters
    ----------
    *targets, against, timeout, require
        As for `check`.

    Examples
    --------
    >>> cases("gini")[:2]
    [criterion:gini-runs, criterion:gini-inputs_unchanged]
    """
    return [
        case for step in plan(targets, against, timeout, require=require) for case in _cases(step)
    ]


def parametrize_with_checks(
    *targets: Target,
    against: Target | Iterable[Target] | None = None,
    timeout: float | None = None,
    require: str | Iterable[str] = (),
) -> Any:
    """Run a test once for each of `cases`, which it gets as its argument `case`.

        @parametrize_with_checks(my_criterion)
        def test_contract(case):
            case()

    Parameters
    ----------
    *targets, against, timeout, require
        As for `check`.
    """
    import pytest

    found = cases(*targets, against=against, timeout=timeout, require=require)
    return pytest.mark.parametrize("case", found, ids=repr)


def _cases(step: Contract | Result) -> Iterator[Case]:
    if isinstance(step, Contract):
        title = f"{step.component.kind}:{step.component.spec}"
        yield from (Case(f"{title}-{name}", partial(_run, step, name)) for name in step)
        return
    messages: dict[str, str | None] = dict.fromkeys(step.passed)
    messages |= {step.slow.check: None} if step.slow else {}
    messages |= {fault.check: str(fault) for fault in step.faults}
    messages |= {name: _waiting(step.faults[0]) for name in step.skipped}
    for name, message in messages.items():
        yield Case(f"{step.title}-{name}", partial(_as_it_was, message))


def _run(contract: Contract, name: str) -> str | None:
    blocker = contract.blocker(name)
    if blocker:
        return _waiting(blocker)
    fault = contract.fault(name)
    return str(fault) if fault else None


def _as_it_was(message: str | None) -> str | None:
    return message


def _waiting(blocker: Fault) -> str:
    """A check that cannot be tried fails, so that an autograder gives nothing for it."""
    return f"It cannot be tried until the check {blocker.check} passes."
