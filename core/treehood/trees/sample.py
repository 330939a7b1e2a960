"""The rows that a tree learns from, and ways of dividing them."""

from collections.abc import Iterator

import attrs
import numpy as np

from treehood.arrays import Array, Floats, Ints
from treehood.tables import Schema
from treehood.validation import loss, stratified_folds, stratified_order


@attrs.frozen(eq=False, kw_only=True)
class Sample:
    """Some `rows` of a table, each of positive weight. The table itself is never copied."""

    schema: Schema
    X: Floats
    y: Array
    """Class numbers (-1 for a validation label that training never saw), or targets."""
    weights: Floats | None
    rows: Ints
    classes: Array | None
    side: tuple[int, ...] = ()
    """Columns that the criterion sees, and that are never split on."""
    weighting: str = "none"
    """What the user's weights are, as in `Tree.weighting`. A bootstrap's draws do not count."""

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    def weights_of(self, rows: Ints) -> Floats:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    def losses(self, rows: Ints, answers: Array) -> Floats:
        """For each row, 1 if the answer is the wrong class, or its squared error."""
        return loss(answers, self.y[rows], self.task)

    def hold_out(self, fraction: float, rng: np.random.Generator) -> tuple["Sample", "Sample"]:
        """Training and validation rows, each with its share of every class."""
        rows = self.rows[stratified_order(self.y[self.rows], rng)]
        held = np.diff(np.floor(np.arange(len(rows) + 1) * fraction + 0.5)) > 0
        if self.classes is not None:  # no class is held out whole
            y = self.y[rows]
            held &= (np.bincount(y, ~held) > 0)[y] | (np.diff(y, prepend=-1) == 0)
        held[0] &= not held.all()
        return self._only(rows[~held]), self._only(rows[held])

    def folds(self, n: int, rng: np.random.Generator) -> Iterator[tuple["Sample", "Sample"]]:
        """Training and held-out rows for each of `n` stratified folds; fewer if rows are few."""
        for fold in stratified_folds(self.y[self.rows], n, rng):
            yield self._only(np.delete(self.rows, fold)), self._only(self.rows[fold])

    def _only(self, rows: Ints) -> "Sample":
        return attrs.evolve(self, rows=np.sort(rows))
