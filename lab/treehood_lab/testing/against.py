"""Marking work against a key, and naming the mistake where the difference shows one.

The work may run in another process, and reply with anything. So which questions count is decided
here, and it hands in all of a trial's answers before it can tell whether any was right.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from treehood_lab.testing.examinee import Examinee, Sitting
from treehood_lab.testing.general import sentence
from treehood_lab.testing.key import Key, Question
from treehood_lab.testing.kinds import subject_of
from treehood_lab.testing.kinds.fits import Fits
from treehood_lab.testing.results import Fault
from treehood_lab.testing.subject import same, show

Ask = Callable[..., Any]
"""Calls a method of `Examinee`, here or in a child process: `ask(Examinee.describe)`."""

_MOST_AT_A_THRESHOLD = 1 / 3
"""If a tiny change of a parameter moves a larger share of the answers, that is not rounding."""

_FACTORS = {
    math.log(2): "That is the natural log, where bits are wanted. Write np.log2 for np.log.",
    1 / math.log(2): "That is in bits, where the natural log is wanted. Write np.log for np.log2.",
    math.log10(2): "That is the log to base 10, where bits are wanted. Write np.log2.",
    -1.0: "The sign is reversed.",
}


@attrs.frozen
class _Reply:
    """What the work gave for one question."""

    question: Question
    names: Sequence[str]
    """Those of the reference's answers that it must match."""
    answers: Mapping[str, Any]
    declines: bool
    needs_batch: bool

    def find_wrong(self) -> str | None:
        """The name of its first wrong answer."""
        for name in self.names:
            if name not in self.answers:
                return name
            if not same(self.answers[name], self.question.answers.get(name)):
                return name
        return None


def against(ask: Ask, key: Key) -> Fault | None:
    """The first fault: at the key's own parameters, and then with each shared one changed."""
    return _Marker(ask, key).mark()


class _Marker:
    def __init__(self, ask: Ask, key: Key) -> None:
        self._ask = ask
        self._key = key
        self._own = ask(Examinee.describe)

    def mark(self) -> Fault | None:
        undeclared = self._find_undeclared()
        if undeclared:
            return undeclared
        for trial in self._key.trials:
            if not set(trial.changes) <= set(self._own["parameters"]):
                continue
            sitting = Sitting(trial.changes)
            replies = self._collect(sitting, trial.questions)
            if not trial.changes and not any(map(self._counts, replies)):
                problem = "No input suits both it and the reference."
                return Fault(problem, "", "Are they for the same task?")
            fault = self._find_difference(sitting, replies)
            needs_model = trial.needs_model or self._ask(Examinee.needs_model, sitting)
            if not fault and trial.in_model and needs_model:
                fitted = Sitting(trial.changes, in_model=True)
                fault = self._find_difference(fitted, self._collect(fitted, trial.in_model))
            if fault:
                return self._name_parameter(fault, sitting, trial.questions)
        return None

    def _find_undeclared(self) -> Fault | None:
        """A solution sets the parameters and declarations too. An installed reference does not."""
        key = self._key
        if key.provider is not None:
            return None
        for name in key.parameters:
            if name not in self._own["parameters"]:
                advice = f"Add {name} after a * in its arguments."
                return Fault(f"It has no parameter {name!r}.", "", advice)
        declared = self._own["declared"]
        for name, wanted in key.declared.items():
            if wanted and name not in declared:
                advice = f"Give its decorator {name}=True."
                return Fault(f"It is not declared for {name}.", "", advice)
        if key.declared.get("needs_validation") is False and "needs_validation" in declared:
            problem = "It has rows held out for validation, where the reference trains on all."
            return Fault(problem, "", "Remove needs_validation=True.")
        return None

    def _collect(self, sitting: Sitting, questions: Sequence[Question]) -> list[_Reply]:
        """Its replies to the questions that work of its form can be asked."""
        subject = Fits if sitting.in_model else subject_of(self._key.kind)
        asked = []
        for question in questions:
            names = subject.compared(self._own["form"], question.seed, list(question.answers))
            if names:
                asked.append((question, names))
        paper = [(question.seed, names) for question, names in asked]
        replies = self._ask(Examinee.answer, sitting, paper)
        return [_Reply(*pair, **reply) for pair, reply in zip(asked, replies, strict=True)]

    def _counts(self, reply: _Reply) -> bool:
        """A solution sets the whole task. A built-in may do more than was asked of the work."""
        return self._key.provider is None or not reply.declines

    def _find_difference(self, sitting: Sitting, replies: Sequence[_Reply]) -> Fault | None:
        """The smallest question that it gets wrong."""
        forgiven = None
        for place, reply in enumerate(replies):
            seed = reply.question.seed
            if not self._counts(reply):
                continue
            if not reply.answers:
                described = reply.question.input
                return Fault(**self._ask(Examinee.explain_no_answer, sitting, seed, described))
            if self._key.takes_one and reply.needs_batch:
                return Fault(**self._ask(Examinee.explain_needs_batch, sitting, seed))
            name = reply.find_wrong()
            if name is None:
                continue
            if forgiven is None:
                forgiven = self._find_only_rounding(sitting, replies)
            if place not in forgiven:
                return self._explain(sitting, reply, name, replies)
        return None

    def _find_only_rounding(self, sitting: Sitting, replies: Sequence[_Reply]) -> set[int]:
        """The places of inputs at a threshold that no float holds exactly, such as 0.07 x 100.

        Correct formulas can fall on either side of one. `<` and `<=` are told apart in the trials
        at 0.25 and 0.5, which are exact.
        """
        wrong = {place for place, reply in enumerate(replies) if reply.find_wrong()}
        mended = set()
        for name, value in {**self._key.values, **sitting.changes}.items():
            is_inexact = isinstance(value, float) and (value * 1024) % 1 > 0
            own_value = {**self._own["values"], **sitting.changes}.get(name)
            if not is_inexact or own_value != value:
                continue
            for factor in 1 - 1e-12, 1 + 1e-12:
                nudged = sitting._replace(changes={**sitting.changes, name: value * factor})
                again = self._collect(nudged, [reply.question for reply in replies])
                mended |= {place for place in wrong if again[place].find_wrong() is None}
        return mended if len(mended) <= _MOST_AT_A_THRESHOLD * len(replies) else set()

    def _explain(
        self, sitting: Sitting, wrong: _Reply, name: str, replies: Sequence[_Reply]
    ) -> Fault:
        question = wrong.question
        shown, hint = self._ask(Examinee.explain_difference, sitting, question.seed, name)
        pairs = [
            (reply.answers.get(name), reply.question.answers.get(name))
            for reply in replies
            if name in reply.names and self._counts(reply)
        ]
        own = wrong.answers.get(name)
        wanted = question.answers.get(name)
        problem = sentence(f"It {name}", own, f"where the reference {name}", wanted)
        advice = hint or self._find_other_default(sitting) or _name_mistake(self._key, pairs)
        return Fault(problem, shown, advice)

    def _find_other_default(self, sitting: Sitting) -> str:
        for name, value in self._key.values.items():
            default = self._own["values"].get(name, value)
            if name not in sitting.changes and not same(default, value):
                return f"Its {name} is {default!r}, where the reference's is {value!r}."
        return ""

    def _name_parameter(
        self, fault: Fault, sitting: Sitting, questions: Sequence[Question]
    ) -> Fault:
        """The fault, with the parameter that was changed for the trial, if any."""
        for name, value in sitting.changes.items():
            fault = attrs.evolve(fault, input=f"{name} = {value}, {fault.input}")
            if self._ask(Examinee.ignores, sitting, [question.seed for question in questions]):
                advice = f"It agrees at the default {name}: use the parameter, not a fixed number."
                fault = attrs.evolve(fault, advice=advice)
        return fault


def _name_mistake(key: Key, pairs: list[tuple[Any, Any]]) -> str:
    """A rule that turns all the reference's results into the work's."""
    pairs = [pair for pair in pairs if pair[0] is not None]
    otherwise = "Work that input through by hand, and compare each step with the definition."
    if not pairs or isinstance(pairs[0][0], str) or np.ndim(pairs[0][0]):
        return otherwise
    if key.kind == "stopping_rule":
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
