"""Fitting a leaf plugin to groups of rows: a tree's nodes, or the neighbours of queries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treehood.arrays import Array, Floats, Ints, read_only
from treehood.components.caller import Caller
from treehood.components.leaf import Leaf
from treehood.errors import PluginError
from treehood.tables import Schema
from treehood.text import one_line, quote


def evaluate(values: Floats, fill: Floats | None, X: Floats, rows: Ints) -> Floats:
    """The answers for `X[rows]`, given the stored value that each of them reached.

    Where there is a `fill`, the values are linear formulas, and it stands in for the rows' gaps.
    """
    if fill is None:
        return values
    answers = values[:, 0].copy()
    for column in np.flatnonzero(values[:, 1:].any(axis=0)):  # from the left, as in the exports
        x = X[rows, column]
        answers += values[:, 1 + column] * np.where(np.isnan(x), fill[column], x)
    return answers


class LeafFitter:
    """A leaf plugin, and what it has learned of the training rows. Use it inside `restarting`."""

    def __init__(
        self,
        leaf: Leaf,
        schema: Schema,
        X: Floats,
        y: Array,
        weights: Floats,
        n_classes: int,
        rng: Callable[[], np.random.Generator],
        side: Sequence[int] = (),
    ) -> None:
        self.leaf, self._side = leaf, list(side)
        self._constants: dict[str, Any] = {"n_classes": n_classes, "columns": schema.columns}
        learned = None
        if leaf.learn is not None:
            rows = {"X": X, "y": y, "weights": weights, "side": X[:, self._side]}
            seeded = {"rng": rng()} if leaf.asks(leaf.learn, "rng") else {}
            given = {name: read_only(values) for name, values in rows.items()}
            learned = leaf.run(leaf.learn, **given, **seeded, **self._constants)
        self._constants["learned"] = learned

        self._is_unweighed = schema.is_category | np.isin(np.arange(len(schema)), self._side)
        self.fill = _find_means(X, weights) if leaf.linear else None
        self.outputs = _name_outputs(leaf, learned) if leaf.outputs else ()
        width = 1 + len(schema) if leaf.linear else len(self.outputs) or n_classes
        self._tail = (width,) if width else ()

    def fit(
        self, X: Floats, y: Array, rows: Ints, weights: Floats, rng: Callable[[], Any]
    ) -> Floats:
        """The value to store for each case of `rows[case, row]`, which have those `weights`."""
        leaf, inputs = self.leaf, {"y": y[rows], "weights": weights}
        if "side" in leaf.inputs:
            inputs["side"] = X[rows[..., None], self._side]
        if "X" in leaf.inputs:
            inputs["X"] = cells = X[rows]
            if self.fill is not None:
                np.copyto(cells, self.fill, where=np.isnan(cells))
                cells[..., self._is_unweighed] = 0
        seeded = {"rng": rng()} if "rng" in leaf.inputs else {}
        caller = Caller(leaf, key=self._tail, **seeded, **self._constants)
        values = np.array(caller((len(rows), *self._tail), **inputs))
        if leaf.linear:
            values[:, 1:][:, self._is_unweighed] = 0
        return check_values(values, leaf.title, self._constants["n_classes"] > 0)


def _name_outputs(leaf: Leaf, learned: Any) -> tuple[str, ...]:
    given = leaf.run(leaf.outputs, learned=learned) if callable(leaf.outputs) else leaf.outputs
    names = tuple(map(str, given)) if np.iterable(given) and not isinstance(given, str) else ()
    if not 0 < len(names) == len(set(names)):
        raise PluginError(f"{leaf.title} has outputs {quote(given)}; expected different names.")
    return names


def check_values(values: Floats, culprit: str, are_probabilities: bool) -> Floats:
    """Answers from a plugin: finite and, if they are probabilities, summing to 1."""
    wrong = ~np.isfinite(values.reshape(len(values), -1)).all(axis=1)
    if are_probabilities:
        wrong |= (values < 0).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > 1e-6)
    if wrong.any():
        wanted = "class probabilities that sum to 1" if are_probabilities else "finite numbers"
        raise PluginError(f"{culprit} gave {one_line(values[wrong.argmax()])}; expected {wanted}.")
    return values


def apply_loss(plugin: Any, answers: Floats, y: Array, side: Floats) -> Floats:
    """Each row's loss, by the `loss` that a leaf or a criterion declares."""
    found = plugin.run(plugin.loss, read_only(answers), read_only(y), side=side)
    with plugin.guard():
        losses = np.asarray(found, np.float64)
    if losses.shape != y.shape or not (np.isfinite(losses) & (losses >= 0)).all():
        raise PluginError(
            f"{plugin.title} has a loss that gave {one_line(losses)} for {len(y)} rows; expected a "
            "finite number of 0 or more for each."
        )
    return losses


def _find_means(X: Floats, weights: Floats) -> Floats:
    """Each column's mean over the rows that have it; 0 if none has."""
    totals = weights @ ~np.isnan(X)
    means: Floats = weights @ np.nan_to_num(X) / np.where(totals > 0, totals, 1)
    return read_only(means)
