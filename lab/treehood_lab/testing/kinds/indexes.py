"""Indexes, inside a kNN. A seed has a row for each point; every third is a query instead."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import CallOutcome, Check, Example, Subject, same, show

_K = 3


class Indexes(Subject):
    """The result is each query's distances to its nearest points. A setting is "order sort"."""

    kind = "index"
    verb = "finds neighbours at"
    is_direct = False
    effort = 100

    def all_seeds(self) -> Iterator[Seed]:
        served = self.component.declared("minkowski") or (2, 1, np.inf)
        if "measure" in self.component.inputs:  # it may get any distance, or any metric
            served = (2, 1, np.inf) if self.component.declared("needs_metric") else (2, 1, 0.5)
        for order in served if np.iterable(served) else [served]:
            for sort in self._sorts():
                # Cells below 7 give many ties.
                yield from self.drawn(f"{order} {sort}", 1, [(9, 1), (30, 2), (120, 3)], 7)
                yield from self.drawn(f"{order} {sort}", 1, [(150, 6)], 1000)

    def is_valid(self, seed: Seed) -> bool:
        return len(seed.table) >= 2 * _K and seed.setting.split()[1] in self._sorts()

    def _sorts(self) -> list[str]:
        if "measure" in self.component.inputs:
            return ["numbers", "categories", "gaps"]
        return ["numbers", *filter(self.component.declared, ("categories", "gaps"))]

    def example(self, seed: Seed) -> Example:
        table = seed.array
        sort = seed.setting.split()[1]
        X = table * 1.0
        if sort == "categories":
            X[:, 0] %= 3
        if sort == "gaps":
            X[:, 1:][table[:, 1:] % 5 == 1] = np.nan
        is_query = np.arange(len(X)) % 3 == 0
        return Example({"points": X[~is_query], "queries": X[is_query]})

    def attempt(self, seed: Seed) -> CallOutcome:
        try:  # without `pays`, or the engine would leave it out on a table this small
            value = self._find(seed, attrs.evolve(self.component, pays=None))
        except (Exception, SystemExit) as error:
            return CallOutcome(error=error)
        return CallOutcome(value, example=Example({}, value.shape))

    def describe(self, seed: Seed) -> str:
        return f"p = {seed.setting.split()[0]}, {super().describe(seed)}"

    def checks(self) -> Iterator[tuple[str, Check]]:
        if self.component.declared("exact"):
            yield "exact", lambda: self.first(self._exact)
        else:
            yield "finds", self._finds
        if self.component.radius:
            yield "radius", self._radius

    def _find(self, seed: Seed, index: Any) -> Array:
        queries = self.example(seed).inputs["queries"]
        distances: Array = self._fit(seed, index).kneighbors(queries)[0]
        return distances

    def _fit(self, seed: Seed, index: Any) -> Any:
        order, sort = seed.setting.split()
        points = self.example(seed).inputs["points"]
        is_regression = self.component.task == "regression"
        knn: Any = treehood.KNNRegressor if is_regression else treehood.KNNClassifier
        categorical = [0] if sort == "categories" else []
        model = knn(
            _K,
            distance=f"treehood/minkowski({order}, gaps='skip')",
            index=index,
            categorical=categorical,
            scale=None,
        )
        return model.fit(points, np.arange(len(points)) % 2)

    def _radius(self) -> Fault | None:
        if not self.component.ties:
            advice = "Declare ties=True as well, or remove radius=True."
            return Fault("It declares radius=True, which works only with ties=True.", "", advice)
        for seed in self.seeds:
            if self.value(seed) is None or not self.component.declared("exact"):
                continue
            # Many queries, since for a few the engine does not pass the radius on.
            queries = np.resize(self.example(seed).inputs["queries"], (64, seed.array.shape[1]))
            radius = float(np.median(self.value(seed)))
            counts = [
                list(map(len, self._fit(seed, index).radius_neighbors(queries, radius)[1]))
                for index in (attrs.evolve(self.component, pays=None), "treehood/every_pair")
            ]
            if counts[0] != counts[1]:
                return Fault(
                    f"It declares radius=True, but finds {sum(counts[0])} pairs within "
                    f"{show(radius)}, of the {sum(counts[1])} that there are.",
                    self.shown(seed),
                    "List every point within the radius, or none if they do not fit the room.",
                )
        return None

    def _exact(self, seed: Seed) -> Fault | None:
        found = self.value(seed)
        true = self._find(seed, "treehood/every_pair")
        if found is None or same(found, true):
            return None
        query = next(at for at in range(len(true)) if not same(found[at], true[at]))
        return Fault(
            f"It declares exact=True, but for queries[{query}] it finds neighbours at "
            f"{show(found[query])}, where the nearest are at {show(true[query])}.",
            self.shown(seed),
            self._advise_on_exactness(),
        )

    def _advise_on_exactness(self) -> str:
        if "measure" not in self.component.inputs:
            return (
                "List at least the k nearest under the order p. Declare minkowski=[2] if it serves "
                "only that order, or remove exact=True."
            )
        if self.component.declared("needs_metric"):
            return "List at least the k nearest by measure, or remove exact=True."
        return "If it relies on the triangle inequality, declare needs_metric=True."

    def _finds(self) -> Fault | None:
        """It may miss some neighbours, but not most: on tables this small, that is a mistake."""
        hits = [
            np.isclose(found[:, 0], self._find(seed, "treehood/every_pair")[:, 0])
            for seed in self.seeds
            if (found := self.value(seed)) is not None
        ]
        share = np.concatenate(hits).mean()
        if share >= 0.5:
            return None
        return Fault(
            f"It lists the nearest point for only {share:.0%} of the queries.",
            self.shown(self.seeds[0]),
            "Return the nearest points' numbers, as rows of points: is the order reversed?",
        )
