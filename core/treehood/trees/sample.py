"""The rows that a tree learns from, and ways of dividing them."""

from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from treehood import folds
from treehood.arrays import ROUNDING, Array, Floats, Ints
from treehood.components.criterion import Criterion
from treehood.components.leaf import Leaf
from treehood.leaf_fitting import LeafFitter, apply_loss
from treehood.mistakes import loss, weigh_labels
from treehood.row_leaf import RowLeaf
from treehood.tables import Schema
from treehood.tables.several import Combinations, Targets


@attrs.frozen(eq=False, kw_only=True)
class Sample:
    """Some `rows` of a table, each of positive weight. The table itself is never copied."""

    schema: Schema
    X: Floats
    y: Array
    """Class numbers (-1 for a validation label that training never saw), or targets.

    With `several` targets, the number of each row's combination of them, as a float.
    """
    weights: Floats | None
    rows: Ints
    classes: Array | None
    """None in regression, and with several targets."""
    several: Combinations | None = None
    side: tuple[int, ...] = ()
    """Columns that the criterion sees, and that are never split on."""
    weighting: str = "none"
    """What the user's weights are, as in `Tree.weighting`. A bootstrap's draws do not count."""
    leaf: LeafFitter | None = None
    loss_function: Leaf | Criterion | None = None
    """The plugin whose `loss` says what a mistake is, if one declares that."""
    costs: Floats | None = None
    """`[actual, predicted]`."""
    store: Callable[..., Any] | None = None
    """Makes `Rows` of a sample and threads, where a setting has chosen how they are kept."""

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def targets(self) -> Targets | None:
        """Their names and classes, if there are several."""
        return None if self.several is None else self.several.targets

    @property
    def task(self) -> str:
        classes = self.classes if self.targets is None else self.targets.classes
        return "regression" if classes is None else "classification"

    def look_up_targets(self, rows: Ints) -> Array:
        """Those rows' targets as a plugin sees them: `[row]`, or `[row, target]`."""
        y = self.y.take(rows)
        return y if self.several is None else self.several.look_up(y)

    def select_target(self, target: int) -> "Sample":
        """The same rows, with only one of their several targets."""
        assert self.several is not None
        classes = self.several.targets.classes
        y = np.ascontiguousarray(self.several.look_up(self.y)[:, target])
        own = None if classes is None else classes[target]
        return attrs.evolve(self, y=y, classes=own, several=None)

    def weights_of(self, rows: Ints) -> Floats:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    @property
    def own(self) -> tuple[Floats, Array, Floats]:
        """Copies of its own rows' `X`, `y` and weights."""
        return self.X[self.rows], self.y[self.rows], self.weights_of(self.rows)

    @property
    def split_columns(self) -> Ints:
        return np.delete(np.arange(len(self.schema)), self.side + self.schema.identifiers)

    @property
    def outputs(self) -> tuple[str, ...]:
        if self.targets is not None:
            return self.targets.outputs
        return () if self.leaf is None else self.leaf.outputs

    @property
    def fill(self) -> Floats | None:
        return None if self.leaf is None else self.leaf.fill

    @property
    def row_leaf(self) -> RowLeaf | None:
        return None if self.leaf is None else self.leaf.row_leaf

    @property
    def has_node_labels(self) -> bool:
        """Whether a row's loss follows from its node's label."""
        return self.counts_labels and self.row_leaf is None

    @property
    def counts_labels(self) -> bool:
        """Whether a mistake is a wrong label."""
        return self.task == "classification" and self.loss_function is None

    def find_losses(self, rows: Ints, nodes: Ints, by_node: Array) -> Floats:
        """Each row's loss, given the nodes' labels if `has_node_labels`, or what they store."""
        if self.leaf is None or self.has_node_labels:
            return self.losses(rows, by_node[nodes])
        answers: Array = self.leaf.answer(by_node, self.X, rows, nodes)
        if self.counts_labels:
            answers = choose_first_best(weigh_labels(answers, self.costs))
        return self.losses(rows, answers)

    def losses(self, rows: Ints, answers: Array) -> Floats:
        """Each row's loss: as declared, or else a wrong label's cost, or the squared error."""
        if self.loss_function is not None:
            side = self.X[rows[:, None], list(self.side)]
            return apply_loss(self.loss_function, answers, self.look_up_targets(rows), side)
        if self.several is not None:
            return self.several.find_losses(self.y[rows], answers)
        if self.costs is not None:
            return np.where(self.y[rows] < 0, 1, self.costs[self.y[rows], answers])
        return loss(answers[:, 0] if answers.ndim > 1 else answers, self.y[rows], self.task)

    def hold_out(self, fraction: float, rng: np.random.Generator) -> tuple["Sample", "Sample"]:
        """Training and validation rows, each with its share of every class."""
        held = folds.hold_out(self.y[self.rows], fraction, self.classes is not None, rng)
        return self._only(self.rows[~held]), self._only(self.rows[held])

    def folds(self, n: int, rng: np.random.Generator) -> Iterator[tuple["Sample", "Sample"]]:
        """Training and held-out rows for each of `n` stratified folds; fewer if rows are few."""
        for fold in folds.stratified_folds(self.y[self.rows], n, rng):
            yield self._only(np.delete(self.rows, fold)), self._only(self.rows[fold])

    def _only(self, rows: Ints) -> "Sample":
        return attrs.evolve(self, rows=np.sort(rows))


def choose_first_best(merits: Floats) -> Ints:
    """The class of most merit in each line of `merits[row, class]`; the first of equals."""
    best: Ints = (merits >= merits.max(axis=1, keepdims=True) * (1 - ROUNDING)).argmax(axis=1)
    return best
