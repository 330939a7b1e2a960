"""A leaf that answers from the row: the one plugin that a fitted tree still calls."""

import math

import attrs
import numpy as np

from treehood.arrays import CELLS_AT_ONCE, Array, Floats, Ints, read_only
from treehood.components.leaf import Leaf, check_values
from treehood.errors import PluginError
from treehood.tables import Column


@attrs.frozen(eq=False, kw_only=True)
class RowLeaf:
    """A leaf that declares `answer`, with all that it needs besides a node's parameters.

    A node stores one row of numbers: first its class shares or mean target, which is what a
    drawing shows, and then the leaf's parameters.
    """

    leaf: Leaf
    learned: object
    columns: tuple[Column, ...]
    side: tuple[int, ...]
    """Columns that new rows need not have. They arrive as 0."""
    n_classes: int
    n_outputs: int
    parameter_shape: tuple[int, ...]
    class_order: Ints | None = None
    """The leaf's number for each of the model's classes, if it saw them in another order."""

    @property
    def width(self) -> int:
        """How many of a stored row's numbers come before the parameters."""
        return self.n_classes or self.n_outputs or 1

    @property
    def n_parameters(self) -> int:
        return math.prod(self.parameter_shape)

    def pack(self, y: Array, weights: Floats, parameters: Floats) -> Floats:
        """The rows to store, for cases of `y[case, row]` with those weights and parameters."""
        shares = weights / weights.sum(axis=1, keepdims=True)
        stored = np.zeros((len(y), self.width + self.n_parameters))
        if self.n_classes:
            np.add.at(stored, (np.arange(len(y))[:, None], y), shares)
        else:
            stored[:, : self.width] = (shares * y).sum(axis=1, keepdims=True)
        stored[:, self.width :] = parameters.reshape(len(y), -1)
        return stored

    def get_summary(self, stored: Floats) -> Floats:
        """The class shares or mean targets in stored rows."""
        return stored[:, : self.width] if self.n_classes or self.n_outputs else stored[:, 0]

    def answer(self, stored: Floats, nodes: Ints, X: Floats, rows: Ints) -> Floats:
        """The answers that `stored[nodes]` give `X[rows]`."""
        has_axis = self.n_classes or self.n_outputs
        answers = np.empty((len(rows), self.width) if has_axis else len(rows))
        step = max(1, CELLS_AT_ONCE // stored.shape[1])
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            cells = X[rows[some]]
            cells[:, list(self.side)] = 0
            parameters = stored[nodes[some], self.width :].reshape(
                len(cells), *self.parameter_shape
            )
            answers[some] = self._call(parameters, cells, answers[some].shape)
        return answers if self.class_order is None else answers[:, self.class_order]

    def _call(self, parameters: Floats, X: Floats, shape: tuple[int, ...]) -> Floats:
        leaf = self.leaf
        assert leaf.answer is not None
        constants = {"learned": self.learned, "columns": self.columns, "n_classes": self.n_classes}
        with np.errstate(all="ignore"):  # the result is checked
            given = leaf.run(leaf.answer, read_only(parameters), read_only(X), **constants)
        with leaf.guard():
            answers = np.asarray(given, np.float64)
        if answers.shape != shape:
            raise PluginError(
                f"{leaf.title} has an answer that returned shape {answers.shape} for {len(X)} "
                f"rows; expected {shape}."
            )
        return check_values(answers, f"{leaf.title} has an answer that", self.n_classes > 0)
