"""Comparing a component with a reference, and naming the mistake where the difference shows one."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from treehood_lab.testing import mistakes
from treehood_lab.testing.general import sentence
from treehood_lab.testing.key import Key, Question
from treehood_lab.testing.kinds.fits import Fits
from treehood_lab.testing.results import Fault
from treehood_lab.testing.subject import Subject, same, show

_FACTORS = {
    math.log(2): "That is the natural log, where bits are wanted. Write np.log2 for np.log.",
    1 / math.log(2): "That is in bits, where the natural log is wanted. Write np.log for np.log2.",
    math.log10(2): "That is the log to base 10, where bits are wanted. Write np.log2.",
    -1.0: "The sign is reversed.",
}


def against(subject: Subject, key: Key) -> Fault | None:
    """At the key's own parameters, and then with each that the two share changed."""
    own = subject.component
    if fault := _undeclared(own, key):
        return fault
    if not any(_applies(subject, key, question) for question in key.trials[0].questions):
        return Fault("No input suits both it and the reference.", "", "Are they for the same task?")
    for trial in key.trials:
        if not trial.changes.keys() <= own.defaults.keys():
            continue
        changed = _with_params(subject, **trial.changes) if trial.changes else subject
        fault = _difference(changed, key, trial.questions)
        if not fault and trial.in_model and (trial.needs_model or changed.needs_model):
            fault = _difference(Fits(changed.component), key, trial.in_model)
        if fault and trial.changes:
            [(name, value)] = trial.changes.items()
            fault = attrs.evolve(fault, input=f"{name} = {value}, {fault.input}")
            if _answers_alike(subject, changed, trial.questions):
                advice = f"It agrees at the default {name}: use the parameter, not a fixed number."
                fault = attrs.evolve(fault, advice=advice)
        if fault:
            return fault
    return None


def _undeclared(own: Any, key: Key) -> Fault | None:
    """A solution sets the parameters and declarations too. An installed reference does not."""
    if key.provider is not None:
        return None
    if absent := [name for name in key.parameters if name not in own.defaults]:
        advice = f"Add {absent[0]} after a * in its arguments."
        return Fault(f"It has no parameter {absent[0]!r}.", "", advice)
    for name, wanted in key.declared.items():
        if wanted and not own.declared(name):
            return Fault(f"It is not declared for {name}.", "", f"Give its decorator {name}=True.")
    if key.declared.get("needs_validation") is False and own.declared("needs_validation"):
        problem = "It has rows held out for validation, where the reference trains on all."
        return Fault(problem, "", "Remove needs_validation=True.")
    return None


def _answers_alike(one: Subject, other: Subject, questions: Sequence[Question]) -> bool:
    return all(same(one.value(q.seed), other.value(q.seed)) for q in questions)


def _with_params(subject: Subject, **values: Any) -> Subject:
    return type(subject)(subject.component.with_params(**values), subject.companions)


def _applies(subject: Subject, key: Key, question: Question) -> bool:
    """A solution sets the whole task. A built-in may do more than was asked, such as regression."""
    seed = question.seed
    if not subject.can_compare(seed):
        return False
    return key.provider is None or (subject.is_promised(seed) and not subject.refuses(seed))


def _compared(subject: Subject, question: Question) -> Iterator[tuple[str, Any, Any]]:
    """The name of each answer, the subject's, and the reference's. None is no proper result."""
    own = subject.answers(question.seed, question.answers)
    for name in own or list(question.answers)[:1]:
        yield name, own.get(name), question.answers.get(name)


def _matches(subject: Subject, question: Question) -> bool:
    compared = _compared(subject, question)
    return not subject.can_compare(question.seed) or all(same(*pair) for _, *pair in compared)


def _difference(subject: Subject, key: Key, questions: Sequence[Question]) -> Fault | None:
    """The smallest question that it gets wrong."""
    for question in questions:
        if not _applies(subject, key, question):
            continue
        if fault := _unanswered(subject, key, question):
            return fault
        for name, own, wanted in _compared(subject, question):
            if same(own, wanted) or _is_only_rounding(subject, question):
                continue
            alike = (_compared(subject, q) for q in questions if _applies(subject, key, q))
            pairs = [(ours, theirs) for each in alike for n, ours, theirs in each if n == name]
            return Fault(
                sentence(f"It {name}", own, f"where the reference {name}", wanted),
                subject.shown_for(name, question.seed),
                subject.hint(question.seed) or _mistake(subject.component, key, pairs),
            )
    return None


def _unanswered(subject: Subject, key: Key, question: Question) -> Fault | None:
    seed = question.seed
    if not subject.is_valid(seed):
        advice = "Declare what the reference does: its task, categories or gaps."
        return Fault(f"It is not declared for {seed.setting}.", question.input, advice)
    outcome = subject.outcome(seed)
    if not subject.answers(seed, question.answers):
        found = f"It returns {show(outcome.value)}."
        why = mistakes.raised(subject.component, outcome.error) if outcome.error else found
        advice = subject.hint(seed) or "Make it work on this input too."
        problem = f"It has no proper result where the reference has one. {why}"
        return Fault(problem, subject.shown(seed), advice)
    if key.takes_one and (alone := outcome.alone):
        found = f"It returns shape {np.shape(alone.value)}."
        why = mistakes.raised(subject.component, alone.error) if alone.error else found
        return Fault(
            f"It takes a batch, but not one case alone, as the reference does. {why}",
            subject.shown(seed),
            "Count axes from the end: axis=-1 in place of axis=1, and [..., i] in place of [:, i].",
        )
    return None


def _is_only_rounding(subject: Subject, question: Question) -> bool:
    """Whether the input is at a threshold that no float holds exactly, such as 0.07 x 100.

    Correct formulas can fall on either side of one. `<` and `<=` are told apart in the trials at
    0.25 and 0.5, which are exact.
    """
    own = subject.component
    for name, value in {**own.defaults, **own.params}.items():
        if isinstance(value, float) and (value * 1024) % 1 > 0:
            nudged = (_with_params(subject, **{name: value * (1 + by)}) for by in (-1e-12, 1e-12))
            if any(_matches(other, question) for other in nudged):
                return True
    return False


def _mistake(own: Any, key: Key, pairs: list[tuple[Any, Any]]) -> str:
    """A rule that turns all the reference's results into the component's."""
    for name, value in key.values.items():
        default = own.defaults.get(name, value)
        if name not in own.params and not same(default, value):
            return f"Its {name} is {default!r}, where the reference's is {value!r}."
    pairs = [pair for pair in pairs if pair[0] is not None]
    otherwise = "Work that input through by hand, and compare each step with the definition."
    if not pairs or isinstance(pairs[0][0], str) or np.ndim(pairs[0][0]):
        return otherwise
    if own.kind == "stopping_rule":
        if all(ours != theirs for ours, theirs in pairs):
            return "The answer is reversed: return True to stop, and False to go on."
        return "Is the input just at a threshold? Then compare < with <=, and > with >=."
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
