"""A tree's nodes, in column and category names."""

from typing import Any

import attrs
import numpy as np

from treehood.forms import MULTIWAY, SHAPES
from treehood.text import amount, tally
from treehood.trees.conditions import Condition, list_conditions
from treehood.trees.formula_text import read_formula


@attrs.frozen(repr=False)
class TreeNode:
    """A node of a fitted tree. An empty branch has its parent's `index` and answer, and no rows."""

    tree: Any
    """The `Tree` that it is a node of."""
    index: int
    is_empty: bool = False
    _condition: Condition | None = attrs.field(default=None, eq=False)

    @property
    def depth(self) -> int:
        return int(self.tree.depth[self.index]) + self.is_empty

    @property
    def is_leaf(self) -> bool:
        return self.is_empty or bool(self.tree.is_leaf[self.index])

    @property
    def parent(self) -> "TreeNode | None":
        above = self.index if self.is_empty else int(self.tree.parent[self.index])
        return TreeNode(self.tree, above) if above >= 0 else None

    @property
    def condition(self) -> Condition | None:
        """What leads here from the parent; None at the root."""
        if self._condition is not None:
            return self._condition
        parent = self.parent
        if parent is None:
            return None
        return parent.children[self.index - int(self.tree.first_child[parent.index])].condition

    @property
    def path(self) -> list[Condition]:
        """The conditions from the root to here."""
        steps: list[Condition] = []
        node: TreeNode | None = self
        while node is not None and node.condition is not None:
            steps.append(node.condition)
            node = node.parent
        return steps[::-1]

    @property
    def children(self) -> list["TreeNode"]:
        if self.is_leaf:
            return []
        tree = self.tree
        first = int(self.tree.first_child[self.index])
        tests = list_conditions(tree.splits, self.index, tree.schema)
        return [TreeNode(tree, first + at, False, test) for at, test in enumerate(tests)]

    @property
    def branches(self) -> list["TreeNode"]:
        """The children and, in a multiway split, an empty branch for every other category."""
        children = self.children
        splits = self.tree.splits
        if self.is_leaf or splits.shape[self.index] != MULTIWAY:
            return children
        column = self.tree.schema.columns[splits.column[self.index]]
        taken = {child.condition.categories: child for child in children if child.condition}
        branches = []
        for category in column.categories:
            test = Condition(column, "in", categories=(category,))
            branches.append(taken.pop((category,), TreeNode(self.tree, self.index, True, test)))
        return [*branches, *taken.values()]  # what is left is the branch for gaps, if there is one

    @property
    def shape(self) -> str:
        """The kind of split: "leaf", "threshold", "missing", "range", "multiway", "one_vs_rest",
        "subset", "oblique", "intervals" or "rest".
        """
        return "leaf" if self.is_leaf else SHAPES[self.tree.splits.shape[self.index]]

    @property
    def column(self) -> str | None:
        """The name of the column that it splits on; None at a leaf and in an oblique split."""
        if self.shape in ("leaf", "oblique"):
            return None
        return str(self.tree.schema.names[int(self.tree.splits.column[self.index])])

    @property
    def threshold(self) -> float | None:
        """Where a threshold or oblique split cuts."""
        cuts = self.shape in ("threshold", "oblique")
        return float(self.tree.splits.high[self.index]) if cuts else None

    @property
    def score(self) -> float:
        return 0.0 if self.is_leaf else float(self.tree.score[self.index])

    @property
    def rows(self) -> float:
        """A whole number, unless the gap rule has divided some."""
        rows: float = 0 if self.is_empty else self.tree.rows[self.index].item()
        return int(rows) if rows % 1 == 0 else rows

    @property
    def gap_share(self) -> float:
        """Its share of a row that its parent's test and stand-ins cannot place."""
        condition = self.condition
        if self.is_empty or condition is None:
            return 0.0
        routes = self.tree.splits.gaps
        return float(condition.gaps or (routes is not None and routes.shares[self.index - 1]))

    @property
    def met_gaps(self) -> bool:
        """Whether training had gaps at its split. If not, text and drawings omit their route."""
        return not (self.is_leaf or self.tree.splits.is_gap_guessed[self.index])

    @property
    def gap_note(self) -> str:
        """`gap_share` in words, such as "40% of gaps".

        It is empty if that is 0, if the condition says it, or if the parent met no gaps.
        """
        routes = self.tree.splits.gaps
        parent = self.parent
        if routes is None or parent is None or not parent.met_gaps:
            return ""
        share = self.gap_share
        if not share or (self.condition and self.condition.gaps):
            return ""
        gaps = "other gaps" if routes.n_stand_ins[parent.index] else "gaps"
        return gaps if share == 1 else f"{amount(100 * share, 3)}% of {gaps}"

    @property
    def takes_unseen(self) -> bool:
        """Whether a category that its split never saw goes on as a gap does, or stops here."""
        routes = self.tree.splits.gaps
        return routes is not None and routes.takes_unseen

    @property
    def stand_ins(self) -> list[list[Condition | None]]:
        """The tests that are tried in turn where its own value is missing.

        Each has a condition for every child; None where it sends no row there.
        """
        routes = self.tree.splits.gaps
        if self.is_leaf or routes is None:
            return []
        first = int(routes.n_stand_ins[: self.index].sum())
        places = range(first, first + routes.n_stand_ins[self.index])
        tests = (list_conditions(routes.stand_ins, place, self.tree.schema) for place in places)
        return [[None if test.operator == "missing" else test for test in one] for one in tests]

    @property
    def weight(self) -> float:
        return 0.0 if self.is_empty else float(self.tree.weight[self.index])

    @property
    def mistakes(self) -> float:
        return 0.0 if self.is_empty else float(self.tree.mistakes[self.index])

    @property
    def counts(self) -> dict[Any, float]:
        """The training weight of every class, by label. Empty in regression."""
        if self.tree.classes is None:
            return {}
        counts = self.tree.counts[self.index] * (not self.is_empty)
        return dict(zip(self.tree.classes.tolist(), counts.tolist(), strict=True))

    @property
    def contents(self) -> str:
        """Its training rows, or their largest classes, in words. Weights are called weights."""
        if self.is_empty:
            return "no rows"
        is_weighted = self.tree.is_weighted
        rows = f"{amount(self._shorten(self.rows))} {'row' if self.rows == 1 else 'rows'}"
        if self.tree.classes is None:
            return f"{rows}, weight {amount(self.weight)}" if is_weighted else rows
        return f"{rows}, weights {self._tally()}" if is_weighted else self._tally()

    def _tally(self) -> str:
        classes = self.tree.classes
        counts = self.tree.counts[self.index]
        assert classes is not None
        return tally({classes[at]: self._shorten(counts[at]) for at in counts.nonzero()[0]})

    def _shorten(self, count: float) -> float:
        """Divided rows leave long fractions, whose first four digits are enough to read."""
        return float(amount(count, 4)) if self.tree.rows.dtype.kind == "f" else count

    @property
    def prediction(self) -> Any:
        """The label, or the number, that it answers with.

        A vector is a dict by output, and several targets a dict by target. A linear formula is a
        dict of the weights that are not 0, by column, with the intercept under None.
        """
        tree = self.tree
        if tree.classes is not None:
            return tree.classes[[tree.label[self.index]]].tolist()[0]
        if tree.has_several_labels:
            [labels] = tree.targets.to_labels(tree.label[[self.index]]).tolist()
            return dict(zip(tree.targets.names, labels, strict=True))
        value = tree.value_at(np.array([self.index]))[0].tolist()
        if tree.fill is not None:
            terms = zip(tree.schema.names, value[1:], strict=True)
            return {None: value[0]} | {name: weight for name, weight in terms if weight}
        return dict(zip(tree.outputs, value, strict=True)) if tree.outputs else value

    @property
    def answer(self) -> str:
        """The prediction as text: "yes", "3.5", "0.05: 1, 0.95: 8" or "2 + 0.5 * x"."""
        if self.tree.row_leaf is not None:
            return str(self.tree.row_leaf.leaf.name)
        if self.tree.fill is not None:
            return str(read_formula(self.tree, self.index))
        found = self.prediction
        if not isinstance(found, dict):
            return amount(found) if self.tree.classes is None else str(found)
        write = str if self.tree.has_several_labels else amount
        items = [f"{name}: {write(value)}" for name, value in found.items()]
        return ", ".join(items if len(items) <= 5 else [*items[:2], "...", items[-1]])

    def __repr__(self) -> str:
        return f"<TreeNode {self.condition or 'root'}: {self.prediction!r}, {self.rows} rows>"
