"""What only a fit can test. A seed has a row for each example: its target, its columns, its
weight and whether it is held out.
"""

import warnings
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.components.audit import SlowPluginWarning
from treehood_lab.testing import general, mistakes
from treehood_lab.testing.kinds.criteria import MOST_SIDE_COLUMNS, Criteria
from treehood_lab.testing.kinds.voting import TIES
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import CallOutcome, Example, Subject, show

_BELOW = [3, 6, 4, 3] + [2] * MOST_SIDE_COLUMNS + [1, 1]
_WEIGHTS = np.array([1, 2, 3, 1.5, 0.25])
_LABELS = np.array(["a", "b", "c"])
_CATEGORIES = "pqrstuvwxyzabcd"
GAP = 6
"""The cell that stands for a gap, in x0 and x2."""
_BINARY = 2
"""A target's cell, divided by the number of labels, is 0, 1 in an `awkward` table, or this."""
_TASKS = ("classification", "regression")
FIXED_SETTINGS: dict[str, Any] = {
    "gaps": "best_side",
    "categorical_split": "multiway",
    "identifiers": "keep",
}
"""Frozen cases hold trees that were grown with these settings, whatever a tree's defaults are."""


class Fits(Subject):
    """A component inside a tree or a kNN. The result is the printed tree, or the predictions."""

    verb = "leaves the tree"
    is_direct = False
    effort = 150
    n_exams: ClassVar[tuple[int, ...]] = (6, 9, 12, 16, 20, 25, 30, 45, 60)
    """The rows of the further tables that a reference is asked about."""
    n_rows: ClassVar[tuple[int, ...]] = (12, 30)
    vary_every: ClassVar[int] = 2
    """One in so many of those is asked again, with gaps and more distinct values."""
    least_rows: ClassVar[int] = 2

    def __init__(self, component: Any, companions: Any = ()) -> None:
        super().__init__(component, companions)
        n_side = (
            Criteria(component).n_side if component.kind == "criterion" else _reads_side(component)
        )
        self.models: dict[Seed, Any] = {}
        self._slow: Fault | None = None
        self.side = [f"side{n}" for n in range(n_side)]

    def settings(self) -> tuple[str, ...]:
        if self.component.kind == "tie_breaker":
            return TIES
        task = self.component.task
        return _TASKS if task == "any" else (task,)

    def all_seeds(self) -> Iterator[Seed]:
        for setting in self.settings():
            first, *others = [(n, len(_BELOW)) for n in self.n_rows]
            # Two classes and two branches come first, for a plugin that takes no more.
            yield from self.drawn(setting, 1, [first], [2, 6, 4, 2, *_BELOW[4:]])
            for made in self.drawn(setting, 1, others, _BELOW):
                table = made.array
                table[::2, 0] = table[::2, 1] // 2  # something to learn
                yield made.holding(table)

    @cached_property
    def seeds(self) -> list[Seed]:
        """The usual ones or, for a component that refuses all their targets, some of 0 and 1."""
        usual = self.sort_valid(self.all_seeds())
        if not all(isinstance(self.outcome(seed).error, treehood.DataError) for seed in usual):
            return usual
        return usual + [self.binary(seed) for seed in usual]

    def binary(self, made: Seed) -> Seed:
        """The same table with two classes, or with targets of 0 and 1."""
        table = made.array
        table[:, 0] = table[:, 0] % 2 + _BINARY * len(_LABELS)
        return made.holding(table)

    def exam_seeds(self) -> Iterator[Seed]:
        yield from self.seeds
        for setting in self.settings():
            for place, n_rows in enumerate(self.n_exams):
                made = self.table(setting, n_rows, is_weighted=place % 2 == 1)
                yield from [made, self.varied(made)] if place % self.vary_every == 0 else [made]
            yield from (self.awkward(self.table(setting, n, True)) for n in (4, 5, 8, 12, 20, 30))

    def table(self, setting: str, n_rows: int, is_weighted: bool = False) -> Seed:
        """So many training rows, and half as many to validate on."""
        rng = self.generator(n_rows, is_weighted)
        below = [*_BELOW[:-2], 4 if is_weighted else 1, 1]
        table = rng.integers(below, size=(n_rows + n_rows // 2, len(below)))
        table[::2, 0] = table[::2, 1] // 2
        table[n_rows:, -2:] = 0, 1
        return Seed(setting, ()).holding(table)

    def varied(self, made: Seed) -> Seed:
        """The same table with gaps, and with more distinct values."""
        table = made.array
        table[:, 2] = table[:, 1] * 8 + table[:, 2] * 2 + table[:, 4] + GAP + 1
        table[:, 3] += table[:, 5] * 3 + table[:, 6] * (GAP + 1)
        table[1::4, 1] = table[2::7, 3] = GAP
        return made.holding(table)

    def awkward(self, made: Seed) -> Seed:
        """The same table with light rows, and with numbers that are negative, broken and large."""
        table = made.array
        table[:, 0] += len(_LABELS)
        table[::3, -2] = len(_WEIGHTS) - 1
        return made.holding(table)

    def answers(self, seed: Seed, asked: Collection[str] = ()) -> dict[str, Any]:
        """A printed tree rounds its numbers, so its answers are compared too."""
        value = self.value(seed)
        if not isinstance(value, str):
            return {} if value is None else {"predicts": value}
        model = self.models[seed]
        X = self._rows(seed)[0]
        answer = model.predict if seed.setting == "regression" else model.predict_proba
        return {self.verb: value, "answers all the rows with": answer(X)}

    def describe(self, seed: Seed) -> str:
        given = self.example(seed).inputs
        X, *_ = given.values()
        named = {**(X if isinstance(X, dict) else {"X": X}), **given}
        data = ", ".join(
            f"{name} = {show(list(value.values()) if isinstance(value, dict) else value)}"
            for name, value in named.items()
            if not (name == "X" and isinstance(value, dict))
        )
        case = f"a tie {seed.setting}" if seed.setting in TIES else seed.setting
        return f"{case}, fitted to {data}"

    def is_valid(self, seed: Seed) -> bool:
        fits = len(seed.table) >= self.least_rows and len(seed.table[0]) == len(_BELOW)
        return fits and seed.setting in self.settings()

    def _rows(self, seed: Seed) -> tuple[dict[str, Array], Array]:
        """The columns and targets of all the rows, held out or not."""
        target, x0, x1, x2, *side, _, _ = seed.array.T
        X = {"x0": np.where(x0 == GAP, np.nan, x0), "x1": x1 * 1.0}
        if self.component.kind != "distance" or self.component.declared("categories"):
            X["x2"] = np.array([None if n == GAP else _CATEGORIES[n] for n in x2], object)
        X |= dict(zip(self.side, side, strict=False))
        style, target = np.divmod(target, len(_LABELS))
        y = _LABELS[target]
        if (style == _BINARY).any():
            return X, target * 1.0 if seed.setting == "regression" else y
        if seed.setting == "regression":
            # Uneven targets seldom tie, and a tie between sums of floats could fall either way.
            y = target * 1.5 + (x0 * 37 + x1 * 59) % 47 / 100
        if style.any():
            X["x0"] = X["x0"] * 0.75 - 2
            y = (y - 2) * 10_000 / 7 if seed.setting == "regression" else y
        return X, y

    def example(self, seed: Seed) -> Example:
        X, y = self._rows(seed)
        if getattr(self.component, "text", False):  # a distance on text gets nothing but text
            X = {name: np.array([f"word {cell}" for cell in X[name]], object) for name in X}
        weight, is_held = seed.array.T[-2:]
        training = is_held == 0
        held = is_held == 1
        given = {"X": {name: X[name][training] for name in X}, "y": y[training]}
        if weight.any():
            given["sample_weight"] = _WEIGHTS[weight[training]]
        if held.any() and self._needs_validation():
            given |= {"X_val": {name: X[name][held] for name in X}, "y_val": y[held]}
        return Example(given)

    def _needs_validation(self) -> bool:
        own = self.component
        return hasattr(own, "needs_validation") and bool(own.declared("needs_validation"))

    def attempt(self, seed: Seed) -> CallOutcome:
        example = self.example(seed)
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                value = self.fitted(seed, **example.inputs)
        except (Exception, SystemExit) as error:
            return CallOutcome(error=error)
        for warning in caught:
            if isinstance(warning.message, SlowPluginWarning) and self._is_own(warning.message):
                advice = mistakes.behind_batch(self.component, None)
                self._slow = self._slow or Fault(str(warning.message), self.shown(seed), advice)
        return CallOutcome(value, example=Example({}, np.shape(value)))

    def _is_own(self, warning: SlowPluginWarning) -> bool:
        return warning.function is self.component.function

    def proper(self, outcome: CallOutcome) -> Any:
        return outcome.value

    def setting_of(self, seed: Seed) -> str:
        """The learner's setting that takes the component."""
        return "split_ties" if seed.setting == TIES[0] else str(self.component.settings[0])

    def find_slow(self) -> Fault | None:
        """What an engine said, if it had to call the component on one case at a time."""
        for seed in self.seeds:
            self.outcome(seed)
        return self._slow

    def fitted(self, seed: Seed, X: Any, y: Array, **more: Any) -> Any:
        own = self.component.with_params()  # a copy, so that the engine probes it anew
        is_regression = seed.setting == "regression"
        setting = self.setting_of(seed)
        knn = treehood.KNNRegressor if is_regression else treehood.KNNClassifier
        if seed.setting == TIES[2] or setting not in treehood.TreeClassifier().get_params():
            return knn(2, scale=None, **{setting: own}).fit(X, y, **more).predict(X)
        tree = treehood.TreeRegressor if is_regression else treehood.TreeClassifier
        model = tree(**{**FIXED_SETTINGS, setting: own}, side_columns=self.side)
        try:
            self.models[seed] = model.fit(X, y, **more)
        except treehood.SettingError:
            if own.kind != "pruner" or own.task != "regression":
                raise
            # It may be meant for trees whose leaves are formulas.
            self.models[seed] = model.set_params(leaf="treehood/linear").fit(X, y, **more)
        return self.models[seed].tree_.with_gap_routes().text()


def _reads_side(own: treehood.Component) -> bool:
    declared = (getattr(own, name, None) for name in ("learn", "loss"))
    return "side" in own.inputs or any(own.asks(function, "side") for function in declared)


def without_claim(own: Fits, claim: str, unsaid: Any, advice: str) -> Fault | None:
    """A claim that only selects a faster search must not change the tree."""
    plain = type(own)(attrs.evolve(own.component, **{claim: unsaid}))

    def test(seed: Seed) -> Fault | None:
        if own.value(seed) == plain.value(seed):
            return None
        return Fault(
            f"With {claim} declared it grows\n{own.value(seed)}\nbut without\n{plain.value(seed)}",
            own.shown(seed),
            advice,
        )

    return own.first(test)


def in_a_model(component: treehood.Component, needs_batch: bool) -> Fault | None:
    """The engines check what the declared functions return, and give longer batches than we do."""
    fits = Fits(component)
    fault = general.runs(fits) or general.repeatable(fits)
    if not fault and getattr(component, "scan", None):
        advice = "Let scan give each cut the score that the function itself gives it."
        fault = without_claim(fits, "scan", None, advice)
    return fault or (fits.find_slow() if needs_batch else None)
