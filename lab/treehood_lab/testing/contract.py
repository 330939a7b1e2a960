"""The checks of one component, in order, and which of them wait for which."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Component
from treehood_lab.testing import general, mistakes
from treehood_lab.testing.against import against
from treehood_lab.testing.kinds import models, subject_of
from treehood_lab.testing.results import Fault, Result
from treehood_lab.testing.subject import Check

_STAND_INS = {"int": 2, "float": 0.5, "bool": True}


class Contract:
    """A component's checks by name. Each runs when it is first asked for.

    `companions` are what the component, and what the reference, may use by name.
    """

    def __init__(
        self,
        component: Component,
        reference: Component | None = None,
        companions: tuple[Sequence[Component], Sequence[Component]] = ((), ()),
    ) -> None:
        if reference is not None:
            reference = _completed(reference, component)
        self.component = _completed(component, reference)
        self._checks: dict[str, Check] = {}
        self._needs: dict[str, list[str]] = {}
        self._found: dict[str, Fault | None] = {}
        try:
            self._plan(reference, companions)
        except treehood.TreehoodError as error:  # in a declaration, or a parameter with no value
            fault = Fault(str(error), "", "Mend the decorator's arguments or the parameters.")
            self._checks, self._needs = {"declarations": lambda: fault}, {"declarations": []}

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def blocker(self, name: str) -> Fault | None:
        """The earlier fault that makes this check pointless."""
        return next(filter(None, map(self.fault, self._needs[name])), None)

    def fault(self, name: str) -> Fault | None:
        if name not in self._found:
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                    fault = self._checks[name]()
            except (Exception, SystemExit) as error:
                fault = Fault(
                    mistakes.raised(self.component, error), "", mistakes.behind_error(error)
                )
            self._found[name] = fault and attrs.evolve(fault, check=name)
        return self._found[name]

    def result(self, file: str = "", starting: Callable[[str], object] = str) -> Result:
        """Run them all. `starting` hears each one's name first."""
        passed, faults, skipped = [], [], []
        for name in self:
            starting(name)
            if self.blocker(name):
                skipped.append(name)
            elif fault := self.fault(name):
                faults.append(fault)
            else:
                passed.append(name)
        return Result(file, self.component.kind, self.component.spec, passed, faults, skipped)

    def _plan(self, reference: Component | None, companions: Any) -> None:
        kind = subject_of(self.component.kind)
        if kind is None:
            return
        subject = kind(self.component.require_params(), companions[0])
        is_direct = not isinstance(subject, models.Fits)
        basics = [general.inputs_unchanged, general.runs]
        for basic in basics + [general.shape, general.finite] * is_direct:
            self._add(basic.__name__, partial(basic, subject), list(self))
        for edge in subject.edges:
            self._add(edge, partial(general.finite, subject, edge), list(self))
        self._add("repeatable", partial(general.repeatable, subject), list(self))
        sound = list(self)
        if is_direct:
            self._add("batch", partial(general.batch, subject), sound)
        for name, check in subject.checks():
            # A reversed sign breaks every other property too, and is the one thing to say.
            self._add(name, check, sound + ["sign"] * ("sign" in self._checks))
        if is_direct:
            self._add("in_a_model", partial(models.in_a_model, self.component), list(self))
        if reference is not None:
            self._add("against", lambda: against(subject, kind(reference, companions[1])), sound)

    def _add(self, name: str, check: Check, needs: list[str]) -> None:
        self._checks[name], self._needs[name] = check, needs


def _completed(component: Component, other: Component | None) -> Component:
    """With a value for each parameter that lacks one: the other's, or a small one of its type."""
    unset = inspect.Parameter.empty
    theirs = {**other.defaults, **other.params} if other else {}
    values = {}
    for name, default in component.defaults.items():
        if name in component.params:
            continue
        if other and name in other.params:
            values[name] = other.params[name]
        elif default is unset:
            written = component.function.__annotations__.get(name, int)
            stand_in = _STAND_INS.get(getattr(written, "__name__", str(written)), unset)
            values[name] = stand_in if theirs.get(name, unset) is unset else theirs[name]
    return component.with_params(**{k: v for k, v in values.items() if v is not unset})
