"""What exported code gives for a row: the columns that `treehood predict` would write."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from treehood import Column, SettingError, Tree
from treehood.mistakes import weigh_labels
from treehood.trees.detours import can_answer, used_columns
from treehood_exporters.voters import Voters

PREDICTION = "prediction"
LEAF = "leaf"
TERMS_IN_A_ROW = 200
"""A longer sum is bracketed in groups, since parsers limit the depth of an expression."""


@attrs.frozen
class LinearLeaf:
    """Each term is a weight, a column, and the number that stands in for a gap.

    The sum is kept from `low` to `high`, which are infinite where it has no limit.
    """

    intercept: float
    terms: list[tuple[float, Column, float]]
    low: float
    high: float


Answer = tuple[tuple[float, ...], int]
"""A node's probabilities or outputs, and the number of its label."""


@attrs.frozen(slots=False, eq=False)
class ExportedAnswers:
    """The trees to export, and the columns that are wanted of them."""

    voters: Voters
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
        if self.leaf and self.voters.is_forest:
            raise SettingError(
                "A forest has a leaf in every tree, and its export gives none. Leave --leaf out, "
                "or pick one tree with --tree (tree=)."
            )

    @property
    def tree(self) -> Tree:
        """The first tree. A forest's trees all have its columns, classes and costs."""
        return self.voters.trees[0]

    @cached_property
    def columns(self) -> list[Column]:
        """Those that some tree reads, in the table's order."""
        used = {column.name for tree in self.voters.trees for column in used_columns(tree)}
        return [column for column in self.tree.schema.columns if column.name in used]

    @cached_property
    def classes(self) -> list[Any]:
        return [] if self.tree.classes is None else self.tree.classes.tolist()

    @cached_property
    def savings(self) -> list[list[float]] | None:
        """`[predicted][actual]`: what a label saves beside the worst answer, if there are costs."""
        if self.tree.costs is None:
            return None
        return list(weigh_labels(np.eye(len(self.classes)), self.tree.costs).T.tolist())

    @cached_property
    def number_names(self) -> list[str]:
        """The names of `numbers_at`."""
        if self.classes:
            return [f"P({label})" for label in self.classes]
        return list(self.tree.outputs) or [PREDICTION]

    @cached_property
    def names(self) -> list[str]:
        """The columns to give, in order."""
        names = [PREDICTION] if self.classes else []
        if self.probabilities or not self.classes:
            names += self.number_names
        if self.leaf:
            names.append(LEAF)
        return names

    def label_at(self, node: int) -> Any:
        """Of a single tree."""
        return self.classes[self.tree.label[node]]

    def at(self, node: int) -> dict[str, Any]:
        """Of a single tree: every column, for a whole row that ends at the node."""
        numbers = numbers_at(self.tree, node)
        found: dict[str, Any] = dict(zip(self.number_names, numbers, strict=True))
        if self.classes:
            found[PREDICTION] = self.label_at(node)
        found.setdefault(LEAF, node)
        return {name: found[name] for name in self.names}


class AnswerList:
    """The different answers of a forest's nodes. Most leaves are pure, so there are few."""

    def __init__(self) -> None:
        self.places: dict[Answer, int] = {}

    def find(self, tree: Tree, node: int) -> int:
        """The place of the node's answer in the list, which grows if it is new."""
        numbers = tuple(tree.value_at(np.array([node])).ravel().tolist())
        return self.places.setdefault((numbers, int(tree.label[node])), len(self.places))


def list_ends(tree: Tree) -> list[int]:
    """The nodes at which a row can end."""
    return sorted(node.index for node in tree.walk() if can_answer(node))


def numbers_at(tree: Tree, node: int) -> list[float] | list[LinearLeaf]:
    """What is averaged over a row's leaves: probabilities, outputs or one formula."""
    if tree.fill is None:
        return list(tree.value_at(np.array([node])).ravel().tolist())
    formula = tree.formula_at(node)
    terms = zip(formula.slopes.tolist(), tree.schema.columns, formula.fill.tolist(), strict=True)
    weighed = [(slope, column, fill) for slope, column, fill in terms if slope]
    return [LinearLeaf(float(formula.intercept), weighed, float(formula.low), float(formula.high))]


def write_sum(terms: list[str]) -> str:
    """The terms, added from the left. Python and SQL write a sum alike."""
    if len(terms) <= TERMS_IN_A_ROW:
        signed = (f"- {term[1:]}" if term[0] == "-" else f"+ {term}" for term in terms[1:])
        return " ".join([terms[0], *signed])
    starts = range(0, len(terms), TERMS_IN_A_ROW)
    return write_sum([f"({write_sum(terms[at : at + TERMS_IN_A_ROW])})" for at in starts])
