"""The side of a comparison that runs the work. It gets inputs, and gives answers as plain data.

For a submitted file, this runs in the child process, and `against.py` in the parent.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from treehood_lab.testing import mistakes
from treehood_lab.testing.key import DECLARATIONS, is_plain
from treehood_lab.testing.kinds.fits import Fits
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import Subject, same, show


class Sitting(NamedTuple):
    """How the work is run: with some parameters changed, and alone or inside a fitted model."""

    changes: Mapping[str, Any]
    in_model: bool = False


class Examinee:
    """A component that answers questions, with no knowledge of the right answers."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._subjects = {repr(Sitting({})): subject}

    def describe(self) -> dict[str, Any]:
        """Its parameters and declarations."""
        own = self._subject.component
        values = {**own.defaults, **own.params}
        return {
            "parameters": list(own.defaults),
            "values": {name: value for name, value in values.items() if is_plain(value)},
            "declared": [n for n in DECLARATIONS if hasattr(own, n) and own.declared(n)],
            "form": self._subject.form(),
        }

    def needs_model(self, sitting: Sitting) -> bool:
        """Whether it declares something that shows only in a fitted model."""
        return bool(self._seat(sitting).needs_model)

    def answer(
        self, sitting: Sitting, questions: Sequence[tuple[Seed, Sequence[str]]]
    ) -> list[dict[str, Any]]:
        """A reply to each question, which is a seed and the names of the answers wanted."""
        subject = self._seat(sitting)
        return [
            {
                "answers": subject.answers(seed, names),
                "declines": not subject.is_promised(seed) or subject.refuses(seed),
                "needs_batch": subject.is_valid(seed) and subject.outcome(seed).alone is not None,
            }
            for seed, names in questions
        ]

    def explain_difference(self, sitting: Sitting, seed: Seed, name: str) -> list[str]:
        """The input of a wrong answer, and any hint that the sort of input gives."""
        subject = self._seat(sitting)
        return [subject.shown_for(name, seed), subject.hint(seed)]

    def explain_no_answer(self, sitting: Sitting, seed: Seed, described: str) -> dict[str, str]:
        """The fault of an input that got no proper result."""
        subject = self._seat(sitting)
        if not subject.is_valid(seed):
            advice = "Declare what the reference does: its task, categories or gaps."
            return attrs.asdict(Fault(f"It is not declared for {seed.setting}.", described, advice))
        outcome = subject.outcome(seed)
        why = f"It returns {show(outcome.value)}."
        if outcome.error:
            why = mistakes.raised(subject.component, outcome.error)
        problem = f"It has no proper result where the reference has one. {why}"
        advice = subject.hint(seed) or "Make it work on this input too."
        return attrs.asdict(Fault(problem, subject.shown(seed), advice))

    def explain_needs_batch(self, sitting: Sitting, seed: Seed) -> dict[str, str]:
        """The fault of an input that was answered only as a batch of one."""
        subject = self._seat(sitting)
        alone = subject.outcome(seed).alone
        assert alone is not None
        why = f"It returns shape {np.shape(alone.value)}."
        if alone.error:
            why = mistakes.raised(subject.component, alone.error)
        fault = Fault(
            f"It takes a batch, but not one case alone, as the reference does. {why}",
            subject.shown(seed),
            "Count axes from the end: axis=-1 in place of axis=1, and [..., i] in place of [:, i].",
        )
        return attrs.asdict(fault)

    def ignores(self, sitting: Sitting, seeds: Sequence[Seed]) -> bool:
        """Whether the changed parameters change none of those results."""
        changed = self._seat(sitting)
        return all(same(self._subject.value(seed), changed.value(seed)) for seed in seeds)

    def _seat(self, sitting: Sitting) -> Subject:
        """The subject for a sitting. It is kept, since it remembers its calls."""
        key = repr(sitting)
        if key not in self._subjects:
            component = self._subject.component.with_params(**sitting.changes)
            if sitting.in_model:
                self._subjects[key] = Fits(component)
            else:
                self._subjects[key] = type(self._subject)(component, self._subject.companions)
        return self._subjects[key]
