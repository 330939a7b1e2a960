"""Leaves: what does a node, or a neighbourhood, answer?"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Floats
from treehood.components.base import Component, Function, _signature, make_decorator
from treehood.errors import PluginError
from treehood.text import one_line

EXTRAPOLATION = 0.25


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Leaf(Component):
    """A leaf is a function of `y[..., row]` and `weights[..., row]`. Padding weighs 0.

    It returns class probabilities `[..., class]`, or a number `[...]`, or several `[..., output]`.
    It may name `X` and `side`, both `[..., row, column]`, and `n_classes`, `columns`, `learned` and
    `rng`. Every node is fitted, before pruning.

    Parameters
    ----------
    outputs : list or function
        The names of a vector's entries, or a function of the parameters and `learned` that gives
        them. Scores use the first or, of quantiles named `q0.05` and so on, the one nearest the
        median.
    levels : list of float, or function
        The outputs are the target's quantiles at these levels. A node with too few rows for them
        then answers as its parent does, and a forest pools its leaves' rows.
    linear : bool
        It returns an intercept and a weight for each column, `[..., 1 + column]`. Gaps are filled
        with the means of its rows. Categories and side columns arrive as 0, and weigh 0.
    extrapolation : float or None
        How far a linear answer may pass the range of the leaf's targets, as a share of that range.
        None sets no limit.
    answer : function (stored, X)
        The leaf returns parameters `[..., parameter]`, and this answers from the row. It gets each
        row's `stored[row, parameter]` and `X[row, column]`, and may name `learned`, `columns` and
        `n_classes`. It returns probabilities or numbers `[row, ...]`. The model then needs the
        plugin to load. Side columns arrive as 0.
    learn : function
        Returns what all the nodes share, which is passed on as `learned`. It names any of the
        training `X`, `y`, `weights`, `side`, `columns` and `rng`.
    loss : function (answer, y, side)
        Each row's loss, 0 or more, which pruners and studies count as mistakes. For labels it gets
        probabilities and class numbers; a label that training lacked is -1.
    """

    kind = "leaf"
    noun = "leaf"
    plural = "leaves"
    hook = "treehood_leaves"
    settings = ("leaf",)
    decorators = "@treehood.leaf()"
    leading = ("y", "weights")
    optional = ("rng",)
    offered = ("X", "side", "n_classes", "learned", "columns")

    outputs: Sequence[Any] | Function = ()
    levels: Sequence[float] | Function = ()
    linear: bool = False
    extrapolation: float | Function | None = EXTRAPOLATION
    answer: Function | None = None
    learn: Function | None = None
    loss: Function | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._check_order()
        if self.task != "regression" and (self.linear or self.outputs):
            raise PluginError(f"{self.title} declares linear or outputs; add task='regression'.")
        if self.linear and self.outputs:
            raise PluginError(f"{self.title} declares both linear and outputs; keep one.")
        if self.answer is not None and (self.linear or self.levels):
            raise PluginError(f"{self.title} declares answer beside linear or levels; keep one.")
        if self.answer is not None:  # a wrong argument name fails where the function is written
            self._wire(self.answer, ("stored", "X"), ("learned", "columns", "n_classes"))

    def _check_order(self) -> None:
        """The first two arguments may have any names but those of other inputs."""
        arguments = [a for a in _signature(self.function) if a.kind is not a.KEYWORD_ONLY]
        names = [argument.name for argument in arguments if argument.name not in self.optional]
        for name, given in zip(names, self.leading, strict=False):
            if name != given and name in (*self.leading, *self.offered):
                others = [other for other in names if other in self.offered]
                raise PluginError(
                    f"{self.title} takes ({', '.join(names)}), but is given y first and weights "
                    f"second. Write def {self.name}({', '.join([*self.leading, *others])})."
                )


leaf = make_decorator(Leaf, "leaf")


def check_values(values: Floats, culprit: str, are_probabilities: bool) -> Floats:
    """Answers from a plugin: finite and, if they are probabilities, summing to 1."""
    wrong = ~np.isfinite(values.reshape(len(values), -1)).all(axis=1)
    if are_probabilities:
        wrong |= (values < 0).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > 1e-6)
    if wrong.any():
        wanted = "class probabilities that sum to 1" if are_probabilities else "finite numbers"
        raise PluginError(f"{culprit} gave {one_line(values[wrong.argmax()])}; expected {wanted}.")
    return values
