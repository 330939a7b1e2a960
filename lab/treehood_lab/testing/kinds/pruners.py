"""Pruners, on the trees of small tables."""

from collections.abc import Iterator

import treehood
from treehood_lab.testing.kinds.fits import Fits
from treehood_lab.testing.seeds import Seed, jumps
from treehood_lab.testing.subject import show


class Pruners(Fits):
    kind = "pruner"
    n_rows = (8, 12, 20, 36)
    vary_every = 5
    n_exams = (*range(3, 24), *range(3, 13), 30, 40, 60, 120)

    def exam_seeds(self) -> Iterator[Seed]:
        """Tables grow too, until the root is kept, for a pruner that counts a node's rows."""
        yield from super().exam_seeds()
        whole = self.table(self.settings()[0], 250)

        def first(n_rows: int) -> Seed:
            return whole.holding(whole.table[:n_rows] + whole.table[-10:])

        def is_leaf(n_rows: int) -> bool | None:
            tree = self.value(first(n_rows))
            return None if tree is None else "\n" not in tree

        yield from map(first, jumps(is_leaf, 4, 250))

    def shown_for(self, verb: str, seed: Seed) -> str:
        """The tree that the pruner was given, node by node."""
        seen: list[treehood.GrownTree] = []
        spy = treehood.pruner(name="spy", needs_validation=self._needs_validation())
        fits = Fits(spy(lambda tree: seen.append(tree) or []))  # type: ignore[func-returns-value]
        fits.outcome(seed)
        if not seen:
            return self.describe(seed)
        grown = seen[0]
        tree = fits.models[seed].tree_
        fields = ["parent", "rows", "weight", "mistakes"]
        fields += ["validation_weight", "validation_mistakes"] * self._needs_validation()
        lines = [f"this grown tree, from {self.describe(seed)}"]
        for node in range(len(grown)):
            test = "unseen values" if grown.is_empty[node] else tree.node(node).condition
            figures = ", ".join(f"{name} {show(getattr(grown, name)[node])}" for name in fields)
            lines.append(f"node {node} ({test or 'all rows'}): {figures}")
        return "\n".join(lines)
