"""Everything that decides how a tree grows."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Bools, Floats, Ints, cached
from treehood.components.base import Component
from treehood.components.constraint import Constraint
from treehood.components.criterion import Criterion
from treehood.components.gap_rule import GapRule
from treehood.components.shape import SplitShape
from treehood.components.stopping import StoppingRule
from treehood.components.ties import TieBreaker
from treehood.errors import SettingError
from treehood.tables.column import Column
from treehood.trees.sample import Sample


@attrs.frozen(slots=False, eq=False, kw_only=True)
class Rules:
    """The settings of one fit, with every name resolved."""

    criterion: Criterion
    numeric_split: SplitShape
    categorical_split: SplitShape
    gaps: GapRule
    constraints: tuple[Constraint, ...] = ()
    stopping: tuple[StoppingRule, ...] = ()
    split_ties: tuple[TieBreaker, ...] = ()
    label_ties: tuple[TieBreaker, ...] = ()
    rng: Callable[[], np.random.Generator]
    n_rows: float = math.inf
    """The rows of the training table, whatever part of them a tree gets."""
    in_forest: bool = False
    min_leaf_rows: int = 1
    """The rows that every branch must have, whatever the stopping rules ask."""
    split_cost: float = 0
    """The share of the root's mistakes that each split must save, or a pruner will undo it."""
    defers_stand_ins: bool = False
    """Whether a split gets stand-ins only if its own rows need them. The rest follow pruning."""
    pick_columns: Callable[[Bools, Ints], Bools] | None = None
    """Given the columns `[node, column]` that vary, and each node's tree, those to search."""
    draw_lots: Callable[[Ints], Floats] | None = None
    """Given each node's tree, a number from 0 up to 1 to settle its tie between columns."""

    @cached
    def stops_on_validation(self) -> bool:
        return any(rule.declared("needs_validation") for rule in self.stopping)

    @property
    def shows_nodes(self) -> bool:
        """Whether any plugin is given a `Node`."""
        return bool(self.stopping or self.constraints) or "node" in self.criterion.inputs

    @cached
    def guesses_gaps(self) -> bool:
        """Whether the search places the gaps, and the rule only guesses for splits that met none.

        Such a rule needs the sizes of the branches, and no row.
        """
        return bool(self.gaps.declared("searched")) and self.gaps.stand_ins is None

    @cached
    def candidate_constraints(self) -> list[Constraint]:
        return [constraint for constraint in self.constraints if "split" in constraint.inputs]

    @cached
    def bounded_by(self) -> Constraint | None:
        """The first constraint that sets bounds on the answers."""
        return next((constraint for constraint in self.constraints if constraint.bounds), None)

    @cached
    def least_rows(self) -> tuple[int, int]:
        """The rows that two branches of a split must have, and those that every branch must."""
        in_two = self.min_leaf_rows
        in_every = self.min_leaf_rows
        for rule in self.stopping:
            least = rule.declared("min_branch_rows")
            if not isinstance(least, Integral) or int(least) < 1:
                raise SettingError(
                    f"{rule.title} asks for {least!r} rows a branch; give a whole number from 1."
                )
            in_two = max(in_two, min(int(least), 2**31))
            if rule.declared("every_branch"):
                in_every = max(in_every, min(int(least), 2**31))
        return in_two, in_every

    @cached
    def pools_branches(self) -> bool:
        """Whether categories with too few rows share a branch. Some shapes promise each its own."""
        return self.least_rows[1] > 1 and not self.categorical_split.empty_branches

    def choose_shape(self, column: Column) -> SplitShape:
        """The shape that splits a column."""
        if not column.is_category:
            return self.numeric_split
        n_values = len(column.categories)
        return self.categorical_split.choose_for_column(n_values, self.n_rows, self.in_forest)

    def offer(self, plugin: Component, sample: Sample) -> dict[str, Any]:
        """The inputs that any tree plugin may name, and that stay the same all through a fit."""
        inputs: dict[str, Any] = {"rng": self.rng()} if "rng" in plugin.inputs else {}
        return inputs | ({"columns": sample.schema.columns} if "columns" in plugin.inputs else {})
