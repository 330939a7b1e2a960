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
from treehood_lab.testing.examinee import Examinee
from treehood_lab.testing.key import Key, make_key
from treehood_lab.testing.kinds import fits, subject_of
from treehood_lab.testing.results import Fault, Result, Verdict
from treehood_lab.testing.subject import Check, Subject
from treehood_lab.testing.targets import Pair, Reference

_UNSET = inspect.Parameter.empty
_STAND_INS = {
    r"\bMapping\[|\bdict\[": {0: 1},
    r"(Sequence|list)\[[\w.]*(Sequence|list)\[": [[0], [1, 2]],
    r"(Sequence|list)\[float": [0.25, 0.5],
    r"^int$": 2,
    r"^float$": 0.5,
    r"^bool$": True,
}
"""Values for a parameter that has no default, by its annotation. Whole numbers can name columns."""
_ASK_FOR_VALUE = (
    'Give the value, as in treehood check "name(parameter=0)", with --plugin for a file. The '
    "tables that are tried have the numbers x0 and x1, the category x2, and side columns of 0 "
    "and 1 from side0 on."
)


class Contract:
    """A component's checks by name. Each runs when it is first asked for.

    Parameters
    ----------
    component : Component
        With a value for every parameter, as `prepare` gives it.
    key : Key, optional
        The answers to match, in a last check called `against`.
    companions : sequence of Component
        What the component may use by name.
    forgives_slow : bool
        Whether it passes without taking a batch.
    """

    def __init__(
        self,
        component: Component,
        key: Key | None = None,
        companions: Sequence[Component] = (),
        *,
        forgives_slow: bool = False,
    ) -> None:
        self.component = component
        self._key = key
        self._forgives_slow = forgives_slow and subject_of(component.kind).may_be_slow
        self._checks: dict[str, Check] = {}
        self._needs: dict[str, list[str]] = {}
        self._found: dict[str, Fault | None] = {}
        self._basics: list[str] = []
        try:
            self._plan(companions)
        except treehood.TreehoodError as error:  # in a declaration, or a parameter with no value
            is_unset = _UNSET in [
                v for k, v in component.defaults.items() if k not in component.params
            ]
            advice = "Mend the decorator's arguments or the parameters."
            fault = Fault(str(error), "", _ASK_FOR_VALUE if is_unset else advice)
            self._checks = {"declarations": lambda: fault}
            self._needs = {"declarations": []}
            self._basics = ["declarations"]

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def blocker(self, name: str) -> Fault | None:
        """The earlier fault that makes this check pointless."""
        return next(filter(None, map(self.fault, self._needs[name])), None)

    def fault(self, name: str) -> Fault | None:
        """What fails the check, if anything."""
        return None if name == "batch" and self._forgives_slow else self._find(name)

    def verdict(self, name: str) -> Verdict:
        """Run one check, unless an earlier fault makes it pointless."""
        if self.blocker(name):
            return Verdict(name, "skipped")
        fault = self._find(name)
        if fault is None:
            return Verdict(name, "passed")
        return Verdict(name, "failed" if self.fault(name) else "slow", fault)

    def result(self) -> Result:
        """Run them all."""
        heading = Pair(self.component, self._key).heading
        return Result.of("", heading, [self.verdict(name) for name in self])

    def runs_soundly(self) -> bool:
        """Whether it keeps the basic promises, without which no comparison makes sense."""
        return not any(map(self.fault, self._basics))

    def ask(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call a method of the component's `Examinee`."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return method(self._examinee, *arguments)

    def _find(self, name: str) -> Fault | None:
        if name not in self._found:
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                    fault = self._checks[name]()
            except (Exception, SystemExit) as error:
                problem = mistakes.raised(self.component, error)
                fault = Fault(problem, "", mistakes.behind_error(error))
            self._found[name] = fault and attrs.evolve(fault, check=name)
        return self._found[name]

    def _plan(self, companions: Sequence[Component]) -> None:
        subject = subject_of(self.component.kind)(self.component.require_params(), companions)
        self._examinee = Examinee(subject)
        basics: list[Callable[[Subject], Fault | None]] = [general.runs]
        if subject.takes_arrays:
            basics.append(general.inputs_unchanged)
        if subject.is_direct:
            basics += [general.shape, general.finite]
        for basic in basics:
            self._add(basic.__name__, partial(basic, subject), list(self))
        for edge in subject.edges:
            self._add(edge, partial(general.finite, subject, edge), list(self))
        self._add("repeatable", partial(general.repeatable, subject), list(self))
        self._basics = list(self)
        if subject.is_direct:
            self._add("batch", partial(general.batch, subject), self._basics)
        for name, check in subject.checks():
            # A reversed sign breaks every other property too, and is the one thing to say.
            sign = ["sign"] if "sign" in self._checks else []
            self._add(name, check, self._basics + sign)
        if subject.is_direct:
            in_a_model = partial(fits.in_a_model, self.component, not self._forgives_slow)
            self._add("in_a_model", in_a_model, list(self))
        if self._key is not None:
            self._add("against", partial(against, self.ask, self._key), self._basics)

    def _add(self, name: str, check: Check, needs: list[str]) -> None:
        self._checks[name] = check
        self._needs[name] = needs


def prepare(component: Component, reference: Reference | None) -> tuple[Component, Key | None]:
    """The component with a value for every parameter, and the reference's answer key."""
    if reference is None:
        return complete(component, {}, {}), None
    if isinstance(reference, Component):
        reference = make_key(complete(reference, component.params, component.defaults))
    return complete(component, reference.chosen, reference.values), reference


def complete(own: Component, chosen: Mapping[str, Any], usual: Mapping[str, Any]) -> Component:
    """Set the parameters that the other side has `chosen`, and any that lack a value.

    Those take the other side's `usual` value, or else a small one of their type.
    """
    values = {}
    for name, default in own.defaults.items():
        if name in own.params:
            continue
        if name in chosen:
            values[name] = chosen[name]
        elif default is _UNSET:
            value = usual.get(name, _UNSET)
            values[name] = _find_stand_in(own, name) if value is _UNSET else value
    return own.with_params(**{name: v for name, v in values.items() if v is not _UNSET})


def _find_stand_in(own: Component, name: str) -> Any:
    written = own.function.__annotations__.get(name, int)
    written = written.__name__ if isinstance(written, type) else str(written)
    if written == "int" and _reads_columns(own):
        return _UNSET  # it may name a column, and only its author knows which
    return next((value for form, value in _STAND_INS.items() if re.search(form, written)), _UNSET)


def _reads_columns(own: Component) -> bool:
    functions = [value for value in attrs.astuple(own, recurse=False) if callable(value)]
    names = ("columns", "column", "side", "X")
    return any(own.asks(function, name) for function in functions for name in names)
