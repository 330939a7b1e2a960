"""Exporters, on small fitted models. A seed's setting is a task and a learner."""

import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import treehood
from treehood import Array
from treehood_lab.testing import general
from treehood_lab.testing.kinds.fits import FIXED_SETTINGS, Fits
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import Check, Example, same

_LEARNERS: dict[str, dict[str, Any]] = {
    "tree": FIXED_SETTINGS,
    "forest": {"n_trees": 2},
    "knn": {"k": 1},
}


class Exporters(Fits):
    """The result is what it writes. It may refuse any sort of model, but not all."""

    kind = "exporter"
    verb = "writes"
    takes_arrays = False
    effort = 40
    n_exams = (4, 8, 20)

    def settings(self) -> tuple[str, ...]:
        return tuple(f"{task} {learner}" for task in super().settings() for learner in _LEARNERS)

    def all_seeds(self) -> Iterator[Seed]:
        for setting in self.settings():
            yield self.table(setting, 2)  # which may well give a tree of one leaf
            yield self.table(setting, 8)
            yield self.varied(self.table(setting, 16, is_weighted=True))

    def example(self, seed: Seed) -> Example:
        task = seed.setting.split()[0]
        return super().example(seed._replace(setting=task))

    def fitted(self, seed: Seed, X: Any, y: Array, **more: Any) -> Any:
        self.models[seed] = self._fit(seed)
        return self._write(self.models[seed])

    def answers(self, seed: Seed, asked: Collection[str] = ()) -> dict[str, Any]:
        written = self.value(seed)
        return {} if written is None else {self.verb: written}

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "model_unchanged", lambda: self.first(self._model_unchanged)
        yield "saved", lambda: self.first(self._saved)

    def _fit(self, seed: Seed) -> Any:
        task, name = seed.setting.split()
        model = treehood.learner(f"treehood/{name}", task, **_LEARNERS[name])
        return model.fit(**self.example(seed).inputs)

    def _write(self, model: Any) -> str:
        written = self.component.export(model)
        return written if isinstance(written, str) else repr(written)

    def _model_unchanged(self, seed: Seed) -> Fault | None:
        if self.value(seed) is None:
            return None
        used = self.models[seed]
        fresh = self._fit(seed)
        X = self.example(seed).inputs["X"]
        if used.get_params() == fresh.get_params() and same(used.predict(X), fresh.predict(X)):
            return None
        return Fault(
            "It changes the model's settings or its answers.",
            self.shown(seed),
            "Only read the model. To change one, work on copy.deepcopy(model).",
        )

    def _saved(self, seed: Seed) -> Fault | None:
        """`treehood show` hands over a model from a file."""
        before = self.value(seed)
        if before is None:
            return None
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            self.models[seed].save(path)
            after = self._write(treehood.load(path))
        if before == after:
            return None
        return Fault(
            general.sentence("It writes", before, "but once the model is saved and loaded", after),
            self.shown(seed),
            "Read only the model's public attributes, which its file keeps.",
        )
