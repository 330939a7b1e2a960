"""Leaves: what does a node, or a neighbourhood, answer?"""

from collections.abc import Sequence
from typing import Any

import attrs

from treehood.components.base import Component, Function, _signature, make_decorator
from treehood.errors import PluginError


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Leaf(Component):
    """A leaf is a function of `y[..., row]` and `weights[..., row]`. Padding weighs 0.

    It returns class probabilities `[..., class]`, or a number `[...]`, or several `[..., output]`.
    It may name `X` and `side`, both `[..., row, column]`, and `n_classes`, `columns` and `learned`.

    - `outputs`: the names of a vector's entries, or a function of the parameters and `learned` that
      gives them. Scores use the first entry.
    - `linear`: it returns an intercept and a weight for each column, `[..., 1 + column]`. Gaps are
      filled with the training means. Categories and side columns arrive as 0, and weigh 0.
    - `learn`: what all the nodes share, passed on as `learned`. It names any of the training `X`,
      `y`, `weights`, `side`, `columns` and `rng`.
    - `loss(answer, y, side)`: each row's loss, which pruners and studies count as mistakes.
    """

    kind = "leaf"
    noun, plural = "leaf", "leaves"
    hook = "treehood_leaves"
    settings = ("leaf",)
    decorators = "@treehood.leaf()"
    leading = ("y", "weights")
    optional = ("rng",)
    offered = ("X", "side", "n_classes", "learned", "columns")

    outputs: Sequence[Any] | Function = ()
    linear: bool = False
    learn: Function | None = None
    loss: Function | None = None

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if [argument.name for argument in _signature(self.function)[:2]] == ["weights", "y"]:
            raise PluginError(f"{self.title} takes (weights, y), but is given y first. Swap them.")
        if self.task != "regression" and (self.linear or self.outputs):
            raise PluginError(f"{self.title} declares linear or outputs; add task='regression'.")
        if self.linear and self.outputs:
            raise PluginError(f"{self.title} declares both linear and outputs; keep one.")


leaf = make_decorator(Leaf, "leaf")
