"""Learners and model classes, through their estimators."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import treehood
from treehood import Array, PluginError
from treehood_lab.inputs.learners import settings_of
from treehood_lab.testing import general, mistakes
from treehood_lab.testing.kinds.fits import Fits
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import Check, Example, read_only, same, show

_WITHOUT_TARGET = ("density", "neighbors")


class Learners(Fits):
    """The result is the predictions, or log densities, for the training rows and some others."""

    kind = "learner"
    may_be_slow = False
    effort = 25
    n_rows = (16, 24)
    n_exams = (12, 20, 30, 45, 60, 120, 250)
    least_rows = 10

    def settings(self) -> tuple[str, ...]:
        return tuple(self.component.tasks)

    def example(self, seed: Seed) -> Example:
        """An array of numbers, which any estimator takes."""
        y = super().example(seed).inputs["y"]
        table = seed.array
        return Example({"X": read_only(table[table[:, -1] == 0, 1:4] * 1.0), "y": read_only(y)})

    def fitted(self, seed: Seed, X: Any, y: Array, **more: Any) -> Any:
        model = self.models[seed] = self._build(seed.setting)
        if (model.fit(X) if seed.setting in _WITHOUT_TARGET else model.fit(X, y)) is not model:
            raise PluginError("Its estimator's fit does not end with `return self`.")
        return _answer(model, seed, self._queries(seed))

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "settings", lambda: next(filter(None, map(self._settings, self.settings())), None)
        yield "predictions", lambda: self.first(self._predictions)
        yield "batch", lambda: self.first(self._batch)

    def _build(self, task: str, **settings: Any) -> Any:
        _register(self.companions)
        return treehood.learner(self.component, task, **settings)

    def _queries(self, seed: Seed) -> Array:
        X = self.example(seed).inputs["X"]
        # Any full tree answers the training rows alike, so new mixtures of their cells are added.
        mixed = np.column_stack([np.roll(column, n) for n, column in enumerate(X.T)])
        return read_only(np.concatenate([X[:4] + 0.25, X, mixed]))

    def _predictions(self, seed: Seed) -> Fault | None:
        value = self.value(seed)
        queries = self._queries(seed)
        if value is None:
            return None
        labels = np.unique(self.example(seed).inputs["y"])
        model = self.models[seed]
        found = f"predicts {show(value)}"
        wanted = ""
        if value.shape != (len(queries),):
            found = f"predicts shape {value.shape} for {len(queries)} rows"
            wanted = "one answer for each row"
        elif seed.setting != "classification":
            is_numeric = value.dtype.kind in "fiu" and (value < np.inf).all()
            fits = is_numeric and (seed.setting == "density" or np.isfinite(value).all())
            wanted = "" if fits else "finite numbers"
        elif not set(value.tolist()) <= set(labels.tolist()):
            wanted = f"the training labels themselves, {show(labels)}"
        elif hasattr(model, "predict_proba"):
            shares = np.asarray(model.predict_proba(queries), np.float64)
            fits = shares.shape == (len(queries), len(labels)) and (shares >= 0).all()
            if not (fits and np.allclose(shares.sum(axis=1), 1)):
                found = f"gives the probabilities {show(shares[:3])} for the first rows"
                wanted = "[row, class] shares that sum to 1"
        return Fault(f"It {found}.", self.shown(seed), f"Return {wanted}.") if wanted else None

    def _batch(self, seed: Seed) -> Fault | None:
        together = self.value(seed)
        queries = self._queries(seed)
        if together is None or together.shape != (len(queries),):
            return None
        for row in range(8):
            alone = _answer(self.models[seed], seed, queries[row : row + 1])
            if not same(alone, together[row : row + 1]):
                return Fault(
                    f"It answers the row {show(queries[row])} with {show(alone)} alone, and with "
                    f"{show(together[row])} among others.",
                    self.shown(seed),
                    "Learn everything in fit: a row's answer must not depend on the other queries.",
                )
        return None

    def _settings(self, task: str) -> Fault | None:
        model = self._build(task)
        if model is self._build(task):
            return Fault("It returns the same estimator twice.", task, "Make a new one each time.")
        if not hasattr(model, "get_params"):
            return Fault(
                "Its estimator has no get_params, so it cannot be copied for cross-validation.",
                task,
                "Derive its class from treehood.Estimator.",
            )
        known = settings_of(model)
        for name in [name for name in ("max_depth", "k", "random_state") if name in known]:
            value = known[name] + 1 if isinstance(known[name], int) else 3
            advice = "Take **settings and let them win: **{**your_defaults, **settings}."
            try:
                found = settings_of(self._build(task, **{name: value})).get(name)
            except treehood.SettingError:  # it may refuse one, so long as it says so
                continue
            except PluginError as error:
                return Fault(mistakes.raised(self.component, error), f"{name}={value}", advice)
            if found != value:
                return Fault(f"It ignores a setting: {name} is {found}.", f"{name}={value}", advice)
        return None


class Models(Learners):
    """A model class is checked as the learner of its name, and must also come back from a file."""

    kind = "model"

    def settings(self) -> tuple[str, ...]:
        return (self.component.load().task,)

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "predictions", lambda: self.first(self._predictions)
        yield "batch", lambda: self.first(self._batch)
        yield "saved", lambda: self.first(self._saved)
        yield "refit", self._refit

    def _build(self, task: str, **settings: Any) -> Any:
        own = [self.component] if self.component.provider is None else []
        _register([*self.companions, *own])  # or no file could name it
        return self.component.load()(**settings)

    def _saved(self, seed: Seed) -> Fault | None:
        before = self.value(seed)
        if before is None:
            return None
        advice = "Let get_state give all that fit learns, and set_state put it all back."
        try:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model.json")
                self.models[seed].save(path)
                after = _answer(treehood.load(path), seed, self._queries(seed))
        except Exception as error:
            problem = mistakes.raised(self.component, error)
            return Fault(f"It does not come back from a file. {problem}", self.shown(seed), advice)
        if same(before, after):
            return None
        problem = general.sentence("It predicts", before, "but once saved and loaded", after)
        return Fault(problem, self.shown(seed), advice)

    def _refit(self) -> Fault | None:
        first = self.seeds[0]
        last = self.seeds[-1]
        model = self._build(last.setting)
        for seed in first, last:
            X, y = self.example(seed).inputs.values()
            model.fit(*([X] if seed.setting in _WITHOUT_TARGET else [X, y]))
        fresh = self.value(last)
        again = _answer(model, last, self._queries(last))
        if fresh is None or same(fresh, again):
            return None
        return Fault(
            general.sentence("It predicts", fresh, "but after an earlier fit", again),
            self.shown(last),
            "In fit, leave the settings alone, and keep what is learned in names that end in _.",
        )


def _register(components: Sequence[treehood.Component]) -> None:
    with warnings.catch_warnings(action="ignore"):
        for component in components:
            treehood.register(component)


def _answer(model: Any, seed: Seed, queries: Array) -> Array:
    if seed.setting == "neighbors":
        return np.asarray(model.kneighbors(queries)[0][:, -1])
    method = model.score_samples if seed.setting == "density" else model.predict
    return np.asarray(method(queries))
