"""The kinds that help to grow a tree. They run inside one, where the engine checks them."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

import treehood
from treehood import Array
from treehood_lab.testing.kinds.fits import GAP, Fits, without_claim
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import Check, Example, same, show

_ONE_NODE = " at one node"


class Growing(Fits):
    """A batch is many nodes and columns at once, so these tables are larger, and have gaps."""

    n_rows = (12, 30, 60)
    n_exams = (*range(4, 16), 20, 30, 45, 60, 90, 150, 300)
    vary_every = 1

    def all_seeds(self) -> Iterator[Seed]:
        yield from super().all_seeds()
        for setting in self.settings():
            yield self.varied(self.table(setting, 25, is_weighted=True))

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "batch", self.find_slow


class SplitShapes(Growing):
    kind = "split_shape"

    def setting_of(self, seed: Seed) -> str:
        return "categorical_split" if self.component.columns == "category" else "numeric_split"

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield from super().checks()
        yield "splits", self._splits
        if self.component.every_threshold:
            advice = "Remove every_threshold=True: it lets the engine leave the function uncalled."
            yield "every_threshold", lambda: without_claim(self, "every_threshold", False, advice)

    def _splits(self) -> Fault | None:
        """Oblique splits are optional extras. Any other shape is all that its columns have."""
        if self.component.columns == "several":
            return None
        names = {"x2"} if self.component.columns == "category" else {"x0", "x1"}
        whole = [seed for seed in self.seeds if GAP not in seed.array]  # gaps split by themselves
        trees = [self.models[seed].tree_ for seed in whole if self.value(seed) is not None]
        if any(tree.node(n).column in names for tree in trees for n in range(len(tree))):
            return None
        return Fault(
            "No tree used any of its candidates.",
            self.shown(whole[0]),
            "A candidate gives each value a branch, and needs two branches or more.",
        )


class GapRules(Growing):
    kind = "gap_rule"

    def all_seeds(self) -> Iterator[Seed]:
        for made in Fits.all_seeds(self):
            yield from (made, self.varied(made))


class Constraints(Growing):
    kind = "constraint"


class LeafRules(Growing):
    """A reference is also asked about single nodes, so that a mistake shows in a few numbers."""

    kind = "leaf"

    def exam_seeds(self) -> Iterator[Seed]:
        yield from super().exam_seeds()
        for task in self.settings():
            whole = self.table(task, 60, is_weighted=True).array[:60]
            whole[:, -2] %= 3  # whole weights
            for n_rows in range(1, 5):
                for first in range(0, 48, 4):
                    rows = whole[first : first + n_rows]
                    yield Seed(task + _ONE_NODE, ()).holding(rows)

    def is_valid(self, seed: Seed) -> bool:
        if seed.setting.endswith(_ONE_NODE):
            return _as_table(seed).setting in self.settings()
        return super().is_valid(seed)

    def example(self, seed: Seed) -> Example:
        return super().example(_as_table(seed))

    def fitted(self, seed: Seed, X: Any, y: Array, **more: Any) -> Any:
        if seed.setting.endswith(_ONE_NODE):
            return self._answer_root(self.component, _as_table(seed), X, y, **more)
        return super().fitted(seed, X, y, **more)

    def answers(self, seed: Seed, asked: Collection[str] = ()) -> dict[str, Any]:
        if seed.setting.endswith(_ONE_NODE) and self.value(seed) is not None:
            return {"answers": self.value(seed)}
        return super().answers(seed, asked)

    def describe(self, seed: Seed) -> str:
        if not seed.setting.endswith(_ONE_NODE) or {"X", "side"} & set(self.component.inputs):
            return super().describe(seed)
        inputs = self.example(seed).inputs
        weights = inputs.get("sample_weight", np.ones(len(inputs["y"])))
        return f"y = {show(inputs['y'])}, weights = {show(weights)}"

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield from super().checks()
        if not self.is_random and self.component.learn is None:
            whole = [seed for seed in self.seeds if GAP not in seed.array]
            yield "padding", lambda: self.first(self._padding, whole)
        if self.component.answer is not None:
            yield "answer", lambda: self.first(self._answer)

    def _answer(self, seed: Seed) -> Fault | None:
        """Known rows, and rows unlike any of them, get the same answers alone as together."""
        if self.value(seed) is None:
            return None
        model = self.models[seed]
        answer = model.predict if model.task == "regression" else model.predict_proba
        X = self.example(seed).inputs["X"]
        strange: dict[str, list[Any]] = {
            "x0": [np.nan, 99, 0],
            "x1": [0, -99, np.nan],
            "x2": ["p", "unseen", None],
        }
        queries = {name: [*X[name][:3], *strange.get(name, [0, 0, 0])] for name in X}
        alone = []
        for row in range(len(queries["x0"])):
            query = {name: values[row : row + 1] for name, values in queries.items()}
            try:
                alone.append(answer(query)[0])
            except treehood.DataError:  # it may refuse such rows
                return None
            except treehood.PluginError as error:
                return Fault(
                    f"It cannot answer the new row {query}. {error}",
                    self.shown(seed),
                    "In a new row, a gap is NaN, and a category that training lacked is -1. Give "
                    "those an answer, or raise treehood.DataError.",
                )
        together = answer(queries)
        if same(together, alone):
            return None
        return Fault(
            f"It answers some rows with {show(together)} together, but {show(alone)} one by one.",
            self.shown(seed),
            "A row's answer may depend only on its own stored[row] and X[row], and on learned.",
        )

    def _padding(self, seed: Seed) -> Fault | None:
        """A node's rows are padded to the length of its batch. A tree's root has no padding."""
        if self.value(seed) is None or GAP in seed.array[:, [1, 3]]:
            return None
        X, y = (self.example(seed).inputs[name] for name in "Xy")
        one = self._answer_root(self.component, seed, X, y)
        for copied in 0, -1:
            other = self._answer_root(_pad(self.component, copied), seed, X, y)
            if not np.allclose(one, other, rtol=1e-5, atol=1e-7, equal_nan=True):
                return Fault(
                    f"It answers the rows with y = {show(y)} with {show(one)} on their own, but "
                    f"with {show(other)} once padding follows.",
                    self.shown(seed),
                    "Shorter nodes are padded with rows of weight 0. Weigh every sum, mean or "
                    "count by weights.",
                )
        return None

    def _answer_root(
        self, leaf: treehood.Component, seed: Seed, X: Any, y: Any, **more: Any
    ) -> Any:
        settings = {"leaf": leaf, "max_depth": 0, "side_columns": self.side}
        model = treehood.learner("treehood/tree", seed.setting, **settings).fit(X, y, **more)
        return (model.predict(X) if model.task == "regression" else model.predict_proba(X))[0]


def _as_table(seed: Seed) -> Seed:
    return seed._replace(setting=seed.setting.removesuffix(_ONE_NODE))


def _pad(leaf: Any, copied: int) -> treehood.Component:
    """The same leaf, given twice the rows. The new ones copy one row, and weigh 0."""
    outputs = leaf.run(leaf.outputs, learned=None) if callable(leaf.outputs) else leaf.outputs

    def answer(stored: Array, X: Array, columns: Any, n_classes: int) -> Any:
        return leaf.run(leaf.answer, stored, X, learned=None, columns=columns, n_classes=n_classes)

    @treehood.leaf(
        name=leaf.name,
        task=leaf.task,
        linear=leaf.linear,
        outputs=outputs,
        extrapolation=leaf.declared("extrapolation"),
        answer=answer if leaf.answer else None,
    )
    def padded(
        y: Array, weights: Array, X: Array, side: Array, n_classes: int, columns: Any
    ) -> Any:
        n = y.shape[-1]
        rows = np.r_[:n, [copied] * n]
        inputs = {"y": y[..., rows], "weights": weights[..., rows] * (np.arange(2 * n) < n)}
        inputs |= {"X": X[..., rows, :], "side": side[..., rows, :]}
        return leaf.bind()(inputs | {"n_classes": n_classes, "columns": columns, "learned": None})

    return padded
