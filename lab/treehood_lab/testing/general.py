"""The promises that every kind of component makes."""

import re
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from treehood_lab.testing import mistakes
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import Subject, same, show, sizes

_WHERE = {
    "absent_classes": " where a class is absent",
    "gaps": " on a row with a gap, though it declares gaps=True",
    "categories": " on a category column, though it declares categories=True",
}
_LONGEST_BATCH = 23


def inputs_unchanged(subject: Subject) -> Fault | None:
    def test(seed: Seed) -> Fault | None:
        outcome = subject.outcome(seed)
        if outcome.error is None or not _wrote(outcome.error):
            return None
        return Fault(
            f"It changes its input. {mistakes.raised(subject.component, outcome.error)}",
            subject.shown(seed),
            "Make a new array: x = x / 2 in place of x /= 2, np.where in place of x[mask] = 1.",
        )

    return subject.first(test)


def runs(subject: Subject) -> Fault | None:
    def refusal(seed: Seed) -> Fault | None:
        error = subject.outcome(seed).error
        if not subject.outcome(seed).is_refusal:
            return None
        return Fault(
            f"It refuses every input that was tried: {error}",
            subject.shown(seed),
            'Do as that says. To check it with other parameters, write "name(parameter=...)".',
        )

    if all(subject.outcome(seed).is_refusal for seed in subject.seeds):
        return refusal(subject.seeds[0])

    def test(seed: Seed) -> Fault | None:
        has_own_check = subject.edge(seed) or _wrote(subject.outcome(seed).error)
        return None if has_own_check else _error(subject, seed)

    return subject.first(test)


def shape(subject: Subject) -> Fault | None:
    def test(seed: Seed) -> Fault | None:
        outcome = subject.outcome(seed)
        if outcome.error or outcome.example is None:
            return None
        if outcome.value is None:
            return Fault("It returns None.", subject.shown(seed), "A return is missing.")
        found = outcome.value.shape
        wanted = outcome.example.shape
        if found == wanted:
            return None
        if len(found) > len(wanted):
            advice = "An axis is left over. Reduce it, as with .sum(axis=-1), without keepdims."
        else:
            advice = "Return one value for each, not their sum or the best of them."
        words = [f"shape {it}" if it else "one number" for it in (found, wanted)]
        return Fault(f"It returns {words[0]}; expected {words[1]}.", subject.shown(seed), advice)

    return subject.first(test)


def finite(subject: Subject, edge: str | None = None) -> Fault | None:
    """On ordinary input, or on one awkward sort."""

    def test(seed: Seed) -> Fault | None:
        if subject.edge(seed) != edge:
            return None
        outcome = subject.outcome(seed)
        if outcome.value is None:
            return _error(subject, seed)
        if subject.allows(outcome.value).all():
            return None
        advice = mistakes.behind_nan(subject.component, lambda: subject.attempt(seed))
        if edge == "gaps":
            advice = "A gap is NaN. Leave its column out with np.isnan, or declare gaps=False."
        problem = f"It returns {show(outcome.value)}{_WHERE.get(edge or '', '')}."
        return Fault(problem, subject.shown(seed), _with_limit(subject, seed, advice))

    return subject.first(test)


def repeatable(subject: Subject) -> Fault | None:
    def test(seed: Seed) -> Fault | None:
        before = subject.value(seed)
        if before is None:
            return None
        again = subject.attempt(seed).value
        if same(before, again):
            return None
        return Fault(
            sentence("The same input gave", before, "and then", again),
            subject.shown(seed),
            "Keep nothing from one call to the next. For chance, name the argument rng (in a "
            "learner, use random_state), which is seeded, in place of np.random or random.",
        )

    return subject.first(test)


def batch(subject: Subject) -> Fault | None:
    groups: dict[Any, list[Seed]] = {}
    for seed in subject.seeds:
        example = subject.outcome(seed).example
        if example and subject.value(seed) is not None:
            groups.setdefault((seed.setting, sizes(example.inputs)), []).append(seed)
    for group in groups.values():
        for start in range(0, len(group) - 1, _LONGEST_BATCH - 1):
            cases = group[start : start + _LONGEST_BATCH]
            fault = _mixed_up(subject, cases) or _mixed_up(subject, cases[:2])
            if fault:
                pairs = (_mixed_up(subject, pair) for pair in combinations(cases, 2))
                return next(filter(None, pairs), fault)
    return None


def sentence(opening: str, one: Any, middle: str, other: Any) -> str:
    """Two results in a sentence. A printed tree gets lines of its own."""
    if isinstance(one, str) or isinstance(other, str):
        return f"{opening}\n{one}\n{middle}\n{other}"
    return f"{opening} {show(one)} {middle} {show(other)}."


def _wrote(error: BaseException | None) -> bool:
    return bool(re.search("read-only|WRITEABLE", str(error)))


def _error(subject: Subject, seed: Seed) -> Fault | None:
    outcome = subject.outcome(seed)
    if outcome.error is None or outcome.is_refusal:
        return None
    problem = mistakes.raised(subject.component, outcome.error)
    advice = _with_limit(subject, seed, mistakes.behind_error(outcome.error))
    return Fault(problem, subject.shown(seed), advice)


def _mixed_up(subject: Subject, seeds: Sequence[Seed]) -> Fault | None:
    examples = [subject.example(seed) for seed in seeds]
    cases = subject.stacked(examples)
    outcome = subject.call(cases)
    if outcome.error is not None:
        problem = mistakes.raised(subject.component, outcome.error)
        problem = f"It takes one case, but not a batch of {len(seeds)}. {problem}"
    elif np.shape(outcome.value) != cases.shape:
        found = f"shape {outcome.value.shape}" if np.ndim(outcome.value) else "one number"
        problem = f"It returns {found} for a batch of {len(seeds)}; expected shape {cases.shape}."
    elif subject.agrees(cases, outcome.value, examples[0].shape):
        return None
    elif subject.is_random:
        problem = "With the same random numbers, a case's result depends on the rest of its batch."
    else:
        together = show(subject.unstacked(outcome.value))
        singly = show([subject.value(seed) for seed in seeds])
        problem = f"A batch gives {together}, but one at a time they give {singly}."
    advice = mistakes.behind_batch(subject.component, outcome.error)
    return Fault(problem, subject.arguments(outcome), advice)


def _with_limit(subject: Subject, seed: Seed, advice: str) -> str:
    """The smallest input that fails may just lie outside what the component is for."""
    limit = subject.limit(seed)
    if not limit:
        return advice
    return (
        f"If it is only for {limit}, raise treehood.DataError on other input, which is no "
        f"failure.\nOtherwise: {advice.removesuffix(mistakes.REFUSE)}"
    )
