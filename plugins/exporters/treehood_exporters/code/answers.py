"""What exported code gives for a row: the columns that `treehood predict` would write."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from treehood import Column, SettingError, Tree
from treehood.trees.detours import can_answer

PREDICTION, LEAF = "prediction", "leaf"
TIE = 1e-12
"""As in the model, figures this close, relative to the larger, are tied. The first class wins."""


@attrs.frozen
class Formula:
    """A linear leaf. Each term is a weight, a column, and the number that stands in for a gap."""

    intercept: float
    terms: list[tuple[float, Column, float]]


@attrs.frozen(slots=False, eq=False)
class ExportedAnswers:
    tree: Tree
    probabilities: bool = False
    leaf: bool = False

    def __attrs_post_init__(self) -> None:
        if self.probabilities and not self.classes:
            raise SettingError(
                "This is a regression model, so it has no class probabilities. Leave "
                "--probabilities out."
            )
        if self.leaf and LEAF in self.number_names:
            raise SettingError(f"The model has an output called {LEAF!r}, so leave --leaf out.")

    @cached_property
    def classes(self) -> list[Any]:
        return [] if self.tree.classes is None else self.tree.classes.tolist()

    @cached_property
    def savings(self) -> list[list[float]] | None:
        """`[predicted][actual]`: what a label saves beside the worst answer, if there are costs."""
        if (costs := self.tree.costs) is None:
            return None
        return list((costs.max(axis=1, keepdims=True) - costs).T.tolist())

    @cached_property
    def ends(self) -> list[int]:
        """The nodes at which a row can end."""
        return sorted(node.index for node in self.tree.walk() if can_answer(node))

    @cached_property
    def number_names(self) -> list[str]:
        """The names of `numbers_at`."""
        if self.classes:
            return [f"P({label})" for label in self.classes]
        return list(self.tree.outputs) or [PREDICTION]

    @property
    def names(self) -> list[str]:
        """The columns to give, in order."""
        numbers = self.number_names if self.probabilities or not self.classes else []
        return [PREDICTION] * bool(self.classes) + numbers + [LEAF] * self.leaf

    def numbers_at(self, node: int) -> list[float] | list[Formula]:
        """What is averaged over a divided row's leaves: probabilities, outputs or one formula."""
        values: list[float] = self.tree.value_at(np.array([node])).ravel().tolist()
        if (fill := self.tree.fill) is None:
            return values
        terms = zip(values[1:], self.tree.schema.columns, fill.tolist(), strict=True)
        return [Formula(values[0], [term for term in terms if term[0]])]

    def label_at(self, node: int) -> Any:
        return self.classes[self.tree.label[node]]

    def at(self, node: int) -> dict[str, Any]:
        """Every column, for a whole row that ends at the node."""
        found: dict[str, Any] = dict(zip(self.number_names, self.numbers_at(node), strict=True))
        if self.classes:
            found[PREDICTION] = self.label_at(node)
        found.setdefault(LEAF, node)
        return {name: found[name] for name in self.names}
