"""Fitting a leaf plugin to groups of rows: a tree's nodes, or the neighbours of queries."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from treehood.arrays import Array, Floats, Ints, list_distinct, read_only
from treehood.components.base import _signature
from treehood.components.caller import Caller
from treehood.components.criterion import Criterion
from treehood.components.leaf import Leaf, check_values
from treehood.errors import PluginError, SettingError
from treehood.linear import Formula, find_limits, find_means, pack_formulas
from treehood.row_leaf import RowLeaf
from treehood.tables import Schema
from treehood.text import one_line, quote


class LeafFitter:
    """A leaf plugin, and what it has learned of the training rows. Use it inside `restarting`.

    Without `local_formulas`, a linear leaf fills gaps from all the training rows and has no limits.
    That is how the kNN models of format 2 answer.
    """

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
        *,
        local_formulas: bool = True,
    ) -> None:
        self.leaf = leaf
        self._side = list(side)
        self._constants: dict[str, Any] = {"n_classes": n_classes, "columns": schema.columns}
        learned = None
        if leaf.learn is not None:
            rows = {"X": X, "y": y, "weights": weights, "side": X[:, self._side]}
            seeded: dict[str, Any] = {"rng": rng()} if leaf.asks(leaf.learn, "rng") else {}
            given = {name: read_only(values) for name, values in rows.items()}
            learned = leaf.run(leaf.learn, **given, **seeded, **self._constants)
        self._constants["learned"] = learned

        self.outputs = _name_outputs(leaf, learned) if leaf.outputs else ()
        self.levels = _read_levels(leaf, self.outputs)
        self.min_rows = _count_rows_needed(self.levels, len(y))
        self.fill = read_only(find_means(X, weights)) if leaf.linear else None
        self._fills_locally = local_formulas
        self._extrapolation = _read_extrapolation(leaf) if local_formulas else None
        self._is_unweighed = schema.is_category | np.isin(np.arange(len(schema)), self._side)
        width = 1 + len(schema) if leaf.linear else len(self.outputs) or n_classes
        self._value_shape: tuple[int, ...] = (width,) if width else ()
        self.row_leaf: RowLeaf | None = None
        if leaf.answer is not None:
            self._value_shape = self._find_parameter_shape(X, y, weights)
            self.row_leaf = RowLeaf(
                leaf=leaf,
                learned=learned,
                columns=schema.columns,
                side=tuple(side),
                n_classes=n_classes,
                n_outputs=len(self.outputs),
                parameter_shape=self._value_shape,
            )

    def fit(
        self,
        X: Floats,
        y: Array,
        rows: Ints,
        weights: Floats,
        rng: Callable[[], np.random.Generator],
        inherited: Floats | None = None,
    ) -> Floats:
        """What to store for each case of `rows[case, row]`, which have those `weights`.

        In a tree, `inherited` is what the nodes' parents store.
        """
        inputs = self._gather_inputs(X, y, rows, weights)
        if self.leaf.linear:
            return self._fit_formulas(inputs, rng, inherited)
        values = self._call(inputs, rng)
        return values if self.row_leaf is None else self.row_leaf.pack(y[rows], weights, values)

    def answer(self, stored: Floats, X: Floats, rows: Ints, nodes: Ints | None = None) -> Floats:
        """The answers for `X[rows]`, given what is stored for each row, or at its node."""
        nodes = np.arange(len(rows)) if nodes is None else nodes
        return find_answers(stored, nodes, X, rows, self.leaf.linear, self.row_leaf)

    def _gather_inputs(self, X: Floats, y: Array, rows: Ints, weights: Floats) -> dict[str, Array]:
        inputs = {"y": y[rows], "weights": weights}
        if "side" in self.leaf.inputs:
            inputs["side"] = X[rows[..., None], self._side]
        if "X" in self.leaf.inputs or self.leaf.linear:
            inputs["X"] = X[rows]
            if self.leaf.answer is not None:
                inputs["X"][..., self._side] = 0
        return inputs

    def _find_parameter_shape(self, X: Floats, y: Array, weights: Floats) -> tuple[int, ...]:
        """The shape of what the leaf returns for all the training rows."""
        given = self._gather_inputs(X, y, np.arange(len(y)), weights)
        inputs = {name: read_only(values) for name, values in given.items()}
        constants = self._constants | {"rng": np.random.default_rng(0)}
        try:
            with self.leaf.guard():
                return tuple(np.shape(self.leaf.apply(**inputs, **constants)))
        except PluginError:  # it may count on having a batch axis
            batch = {name: values[None] for name, values in inputs.items()}
            with self.leaf.guard():
                return tuple(np.shape(self.leaf.apply(**batch, **constants))[1:])

    def _fit_formulas(
        self,
        inputs: dict[str, Array],
        rng: Callable[[], np.random.Generator],
        inherited: Floats | None,
    ) -> Floats:
        assert self.fill is not None
        cells = inputs["X"]
        fill = self.fill if inherited is None else Formula.unpack(inherited).fill
        if self._fills_locally:
            fill = find_means(cells, inputs["weights"], otherwise=fill)
        np.copyto(cells, fill[..., None, :], where=np.isnan(cells))
        cells[..., self._is_unweighed] = 0
        values = self._call(inputs, rng)
        values[:, 1:][:, self._is_unweighed] = 0
        # The mean of a column of names is no use, and would only fill the model's file.
        fill = np.where(self._is_unweighed, 0, fill)
        if self._extrapolation is None:
            return pack_formulas(values, fill)
        low, high = find_limits(inputs["y"], inputs["weights"], self._extrapolation)
        return pack_formulas(values, fill, low, high)

    def _call(self, inputs: dict[str, Array], rng: Callable[[], np.random.Generator]) -> Floats:
        if "weights" in self.leaf.inputs:
            return self._call_batch(inputs, rng)
        # A leaf that takes no weights cannot tell the padding, so it is given none.
        is_real = inputs["weights"] > 0
        sizes = is_real.sum(axis=1)
        values = np.empty((len(sizes), *self._value_shape))
        for size in list_distinct(sizes):
            alike = sizes == size
            batch = {
                name: given[is_real & alike[:, None]].reshape(alike.sum(), size, *given.shape[2:])
                for name, given in inputs.items()
            }
            values[alike] = self._call_batch(batch, rng)
        return values

    def _call_batch(
        self, inputs: dict[str, Array], rng: Callable[[], np.random.Generator]
    ) -> Floats:
        leaf = self.leaf
        seeded: dict[str, Any] = {"rng": rng()} if "rng" in leaf.inputs else {}
        caller = Caller(leaf, key=self._value_shape, **seeded, **self._constants)
        values = np.array(caller((len(inputs["y"]), *self._value_shape), **inputs))
        if leaf.answer is not None:  # parameters may be any numbers
            return values
        return check_values(values, leaf.title, self._constants["n_classes"] > 0)


def find_answers(
    stored: Floats, nodes: Ints, X: Floats, rows: Ints, is_linear: bool, row_leaf: RowLeaf | None
) -> Floats:
    """The answers that `stored[nodes]` give `X[rows]`: constants, formulas or a plugin's."""
    if row_leaf is not None:
        return row_leaf.answer(stored, nodes, X, rows)
    reached = stored.take(nodes, axis=0)
    return Formula.unpack(reached).answer(X, rows) if is_linear else reached


def _read_levels(leaf: Leaf, outputs: tuple[str, ...]) -> tuple[float, ...]:
    levels = leaf.declared("levels")
    are_shares = isinstance(levels, list | tuple) and all(
        isinstance(level, Real) and 0 <= float(level) <= 1 for level in levels
    )
    if not (are_shares and len(levels) in (0, len(outputs))):
        raise PluginError(
            f"{leaf.title} has levels {quote(levels)}; expected a share from 0 to 1 for each of "
            "its outputs."
        )
    return tuple(map(float, levels))


def _count_rows_needed(levels: tuple[float, ...], n_rows: int) -> float:
    """The rows that a node needs for those quantiles. A level of 0 or 1 needs none.

    One row must be expected beyond each. But the splits were chosen to make a node's rows alike,
    so its band is too narrow until there are two or three. A small table cannot afford that.

    >>> [_count_rows_needed((0.05, 0.5), n_rows) for n_rows in (100, 300, 1000)]
    [20.0, 30.0, 50.0]
    """
    tails = [min(level, 1 - level) for level in levels if 0 < level < 1]
    if not tails:
        return 0
    for_one = round(1 / min(tails), 6)
    return min(max(for_one, n_rows / 10), 2.5 * for_one)


def _read_extrapolation(leaf: Leaf) -> float | None:
    share = leaf.declared("extrapolation")
    if share is None:
        return None
    if not (isinstance(share, Real) and 0 <= float(share) < np.inf):
        raise SettingError(
            f"{leaf.name} was given extrapolation={share!r}; give a share of the targets' range, "
            "from 0, or None for no limit."
        )
    return float(share)


def _name_outputs(leaf: Leaf, learned: object) -> tuple[str, ...]:
    given = leaf.run(leaf.outputs, learned=learned) if callable(leaf.outputs) else leaf.outputs
    names = tuple(map(str, given)) if np.iterable(given) and not isinstance(given, str) else ()
    if not 0 < len(names) == len(set(names)):
        raise PluginError(f"{leaf.title} has outputs {quote(given)}; expected different names.")
    return names


def call_loss(plugin: Leaf | Criterion, answers: Floats, y: Array, side: Floats) -> Any:
    """What a declared `loss` returns. One that names `y` first, as in scikit-learn, gets it so."""
    assert plugin.loss is not None
    inputs = [read_only(answers), read_only(y)]
    if [argument.name for argument in _signature(plugin.loss)[:1]] in (["y"], ["y_true"]):
        inputs.reverse()
    return plugin.run(plugin.loss, *inputs, side=side)


def apply_loss(plugin: Leaf | Criterion, answers: Floats, y: Array, side: Floats) -> Floats:
    """Each row's loss, by the `loss` that a leaf or a criterion declares."""
    found = call_loss(plugin, answers, y, side)
    with plugin.guard():
        losses = np.asarray(found, np.float64)
    if losses.shape != (len(y),) or not (np.isfinite(losses) & (losses >= 0)).all():
        raise PluginError(
            f"{plugin.title} has a loss that gave {one_line(losses)} for {len(y)} rows; expected a "
            "finite number of 0 or more for each."
        )
    return losses
