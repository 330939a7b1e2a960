"""Comparing a component with a reference, and naming the mistake where the difference shows one."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from treehood_lab.testing import mistakes
from treehood_lab.testing.general import sentence
from treehood_lab.testing.kinds.criteria import Criteria
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import Subject, same, show

_FACTORS = {
    math.log(2): "That is the natural log, where bits are wanted. Write np.log2 for np.log.",
    1 / math.log(2): "That is in bits, where the natural log is wanted. Write np.log for np.log2.",
    math.log10(2): "That is the log to base 10, where bits are wanted. Write np.log2.",
    -1.0: "The sign is reversed.",
}


class _View(NamedTuple):
    """The terms on which two components can be compared."""

    seeds: list[Seed]
    own: Callable[[Seed], Any]
    reference: Callable[[Seed], Any]
    shown: Callable[[Seed], str]


def against(subject: Subject, reference: Subject) -> Fault | None:
    """At the default parameters, and then with each that the two share changed."""
    own, wanted = subject.component, reference.component
    if wanted.provider is None and (absent := wanted.defaults.keys() - own.defaults.keys()):
        name = min(absent)
        return Fault(
            f"It has no parameter {name!r}.", "", f"Add {name} after a * in its arguments."
        )
    if fault := _difference(subject, reference, must_meet=True):
        return fault
    for name, value in _other_values(own, wanted):
        changed = (
            type(s)(s.component.with_params(**{name: value}), s.companions)
            for s in (subject, reference)
        )
        if fault := _difference(*changed, must_meet=False):
            advice = f"It agrees at the default {name}: use the parameter, not a fixed number."
            return Fault(fault.problem, f"{name} = {value}, {fault.input}", advice)
    return None


def _other_values(own: Any, wanted: Any) -> Iterator[tuple[str, Any]]:
    for name, value in {**wanted.defaults, **wanted.params}.items():
        if name not in own.defaults or name in own.params.keys() - wanted.params.keys():
            continue
        if isinstance(value, bool):
            yield name, not value
        elif isinstance(value, int | float):
            yield name, value * 0.5 if 0 < value < 1 else value + 1


def _view(subject: Subject, reference: Subject) -> _View:
    if isinstance(subject, Criteria) and isinstance(reference, Criteria):
        lead = subject if reference.takes_counts and not subject.takes_counts else reference
        if not all(s.takes_counts and s.component.is_impurity for s in (subject, reference)):
            return _View(lead.seeds, subject.score, reference.score, lead.split_shown)
    return _View(reference.seeds, subject.meaning, reference.meaning, subject.shown)


def _difference(subject: Subject, reference: Subject, *, must_meet: bool) -> Fault | None:
    view = _view(subject, reference)
    verb = subject.verb

    def is_shared(seed: Seed) -> bool:
        """A built-in may do more than was asked, such as regression. A solution sets the task."""
        is_optional = reference.component.provider is not None and (
            not subject.is_valid(seed) or subject.outcome(seed).is_refusal
        )
        return not is_optional and view.reference(seed) is not None

    def test(seed: Seed) -> Fault | None:
        if not is_shared(seed):
            return None
        if not subject.is_valid(seed):
            if reference.component.kind == "criterion" and seed.setting.endswith("counts"):
                return None  # a pure node, which is never split
            advice = "Declare what the reference does: its task, categories or gaps."
            return Fault(f"It is not declared for {seed.setting}.", reference.shown(seed), advice)
        own, wanted = view.own(seed), view.reference(seed)
        if own is not None and same(own, wanted):
            return None
        problem = sentence(f"It {verb}", own, f"where the reference {verb}", wanted)
        if own is None:
            error = subject.outcome(seed).error
            why = f" {mistakes.raised(subject.component, error)}" if error else ""
            problem = f"It has no proper result where the reference has one.{why}"
        return Fault(problem, view.shown(seed))

    shared = list(filter(is_shared, view.seeds))
    if must_meet and not shared:
        return Fault("No input suits both it and the reference.", "", "Are they for the same task?")
    fault = reference.first(test, shared)
    if fault is None or fault.advice:
        return fault
    pairs = [(view.own(seed), view.reference(seed)) for seed in shared if subject.is_valid(seed)]
    return Fault(
        fault.problem, fault.input, _mistake(subject.component, reference.component, pairs)
    )


def _mistake(own: Any, wanted: Any, pairs: list[tuple[Any, Any]]) -> str:
    """A rule that turns all the reference's results into the component's."""
    values = {**own.defaults, **own.params}
    for name, value in {**wanted.defaults, **wanted.params}.items():
        if values.get(name, value) != value:
            return f"Its {name} is {values[name]!r}, where the reference's is {value!r}."
    pairs = [pair for pair in pairs if pair[0] is not None]
    otherwise = "Work that input through by hand, and compare each step with the definition."
    if own.kind == "stopping_rule":
        if pairs and all(ours != theirs for ours, theirs in pairs):
            return "The answer is reversed: return True to stop, and False to go on."
        return "Is the input just at a threshold? Then compare < with <=, and > with >=."
    if own.kind not in ("criterion", "distance") or not pairs:
        return otherwise
    ours, theirs = np.array(pairs, np.float64).T
    ours, theirs = (side[np.isfinite(ours + theirs)] for side in (ours, theirs))
    if not theirs.any():
        return otherwise
    for factor, advice in _FACTORS.items():
        if np.allclose(ours, theirs * factor, atol=1e-6):
            return advice
    factor = float(ours @ theirs / (theirs @ theirs))
    if same(ours, theirs**2):
        return "That is the square of the reference: a square root is missing."
    if factor and same(ours, theirs * factor):
        return f"It is always {show(factor)} times the reference: a constant factor is wrong."
    if same(ours - ours[0], theirs - theirs[0]):
        return f"It is always {show(ours[0] - theirs[0])} more: a constant term is wrong."
    if np.allclose(ours, theirs, rtol=1e-3, atol=1e-3):
        return "It is nearly right. Is a result rounded, or a small number added to avoid 0?"
    return otherwise
