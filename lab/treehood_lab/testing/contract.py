"""The checks of one component, in order, and which of them wait for which."""

import inspect
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Component
from treehood_lab.testing import general, mistakes
from treehood_lab.testing.against import against
from treehood_lab.testing.key import Key, make_key
from treehood_lab.testing.kinds import fits, subject_of
from treehood_lab.testing.results import Fault, Result
from treehood_lab.testing.subject import Check
from treehood_lab.testing.targets import Pair, Reference

_STAND_INS = {
    r"\bMapping\[|\bdict\[": {0: 1},
    r"(Sequence|list)\[[\w.]*(Sequence|list)\[": [[0], [1, 2]],
    r"(Sequence|list)\[float": [0.25, 0.5],
    r"^int$": 2,
    r"^float$": 0.5,
    r"^bool$": True,
}
"""Values for a parameter that has no default, by its annotation. Whole numbers can name columns."""


class Contract:
    """A component's checks by name. Each runs when it is first asked for.

    `companions` are what the component may use by name. With `forgives_slow`, it need not take a
    batch. Give it what `prepare` returns.
    """

    def __init__(
        self,
        component: Component,
        key: Key | None = None,
        companions: Sequence[Component] = (),
        *,
        forgives_slow: bool = False,
    ) -> None:
        self.component, self._key = component, key
        self._forgiven = (
            {"batch"} if forgives_slow and subject_of(component.kind).may_be_slow else set()
        )
        self._checks: dict[str, Check] = {}
        self._needs: dict[str, list[str]] = {}
        self._found: dict[str, Fault | None] = {}
        try:
            self._plan(companions)
        except treehood.TreehoodError as error:  # in a declaration, or a parameter with no value
            fault = Fault(str(error), "", "Mend the decorator's arguments or the parameters.")
            self._checks, self._needs = {"declarations": lambda: fault}, {"declarations": []}

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def blocker(self, name: str) -> Fault | None:
        """The earlier fault that makes this check pointless."""
        return next(filter(None, map(self.fault, self._needs[name])), None)

    def fault(self, name: str) -> Fault | None:
        """What fails the check, if anything."""
        return None if name in self._forgiven else self._find(name)

    def _find(self, name: str) -> Fault | None:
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
        passed, faults, skipped, slow = [], [], [], None
        for name in self:
            starting(name)
            if self.blocker(name):
                skipped.append(name)
            elif fault := self.fault(name):
                faults.append(fault)
            elif fault := self._find(name):
                slow = fault
            else:
                passed.append(name)
        kind, name, part = Pair(self.component, self._key).heading
        return Result(file, kind, name, passed, faults, skipped, slow=slow, part=part)

    def _plan(self, companions: Sequence[Component]) -> None:
        subject = subject_of(self.component.kind)(self.component.require_params(), companions)
        basics = [general.runs] + [general.inputs_unchanged] * subject.takes_arrays
        for basic in basics + [general.shape, general.finite] * subject.is_direct:
            self._add(basic.__name__, partial(basic, subject), list(self))
        for edge in subject.edges:
            self._add(edge, partial(general.finite, subject, edge), list(self))
        self._add("repeatable", partial(general.repeatable, subject), list(self))
        sound = list(self)
        if subject.is_direct:
            self._add("batch", partial(general.batch, subject), sound)
        for name, check in subject.checks():
            # A reversed sign breaks every other property too, and is the one thing to say.
            self._add(name, check, sound + ["sign"] * ("sign" in self._checks))
        if subject.is_direct:
            in_a_model = partial(fits.in_a_model, self.component, not self._forgiven)
            self._add("in_a_model", in_a_model, list(self))
        if self._key is not None:
            self._add("against", partial(against, subject, self._key), sound)

    def _add(self, name: str, check: Check, needs: list[str]) -> None:
        self._checks[name], self._needs[name] = check, needs


def prepare(component: Component, reference: Reference | None) -> tuple[Component, Key | None]:
    """The component with a value for every parameter, and the reference's answer key."""
    if reference is None:
        return _complete(component, {}, {}), None
    if isinstance(reference, Component):
        reference = make_key(_complete(reference, component.params, component.defaults))
    chosen = treehood.parse_name(reference.spec).kwargs
    return _complete(component, chosen, reference.values), reference


def _complete(own: Component, chosen: Mapping[str, Any], usual: Mapping[str, Any]) -> Component:
    """Set the parameters that the other side has `chosen`, and any that lack a value.

    Those take the other side's `usual` value, or else a small one of their type.
    """
    unset = inspect.Parameter.empty
    values = {}
    for name, default in own.defaults.items():
        if name in own.params:
            continue
        if name in chosen:
            values[name] = chosen[name]
        elif default is unset:
            written = own.function.__annotations__.get(name, int)
            written = written.__name__ if isinstance(written, type) else str(written)
            stand_in = next((v for k, v in _STAND_INS.items() if re.search(k, written)), unset)
            values[name] = stand_in if usual.get(name, unset) is unset else usual[name]
    return own.with_params(**{k: v for k, v in values.items() if v is not unset})
