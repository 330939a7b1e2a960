"""The kinds that help to grow a tree. They run inside one, where the engine checks them."""

from collections.abc import Iterator

import attrs

from treehood_lab.testing.kinds.models import GAP, Fits
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import Check


class Growing(Fits):
    """A batch is many nodes and columns at once, so these tables are larger, and have gaps."""

    n_rows = (12, 30, 60)
    n_exams = (*range(4, 16), 20, 30, 45, 60, 90, 150, 300)

    def all_seeds(self) -> Iterator[Seed]:
        yield from super().all_seeds()
        for setting in self.settings():
            yield self.varied(self.table(setting, 25, is_weighted=True))

    def exam_seeds(self) -> Iterator[Seed]:
        for made in super().exam_seeds():
            yield from (made, self.varied(made))

    def varied(self, made: Seed) -> Seed:
        """The same table with gaps, and with more distinct values."""
        table = made.array
        table[:, 2] = table[:, 1] * 8 + table[:, 2] * 2 + table[:, 4] + GAP + 1
        table[:, 3] += table[:, 5] * 3 + table[:, 6] * (GAP + 1)
        table[1::4, 1] = table[2::7, 3] = GAP
        return made.holding(table)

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
            yield "every_threshold", self._every_threshold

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

    def _every_threshold(self) -> Fault | None:
        called = SplitShapes(attrs.evolve(self.component, every_threshold=False))

        def test(seed: Seed) -> Fault | None:
            if (scanned := self.value(seed)) == called.value(seed):
                return None
            return Fault(
                f"It declares every_threshold=True, which grows\n{scanned}\n"
                f"but its own candidates grow\n{called.value(seed)}",
                self.shown(seed),
                "Remove every_threshold=True: it lets the engine leave the function uncalled.",
            )

        return self.first(test)
