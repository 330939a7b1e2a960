"""One row's way through a tree, in lines that a reader can check by hand."""

import math
from collections.abc import Iterator
from functools import cache

import attrs
import numpy as np

from treehood import Array, Condition, Tree, TreeNode
from treehood.text import amount, plural
from treehood.trees.detours import Detour, columns_in, find_detour, passes
from treehood.trees.formula_text import read_formula
from treehood_lab.outputs import text

MOST_PIECES = 12
MOST_FIGURES = 8


@attrs.frozen
class Traveller:
    """A row: its cells as written and its encoded values, by column, and where it ends."""

    cells: dict[str, str]
    values: dict[str, float]
    ends: dict[int, float]
    """The share of it that ends at each node."""

    def passes(self, test: Condition) -> bool:
        terms = test.terms or [(1.0, column) for column in columns_in(test)]
        x = 0.0
        for weight, column in terms:  # from the left, as the model adds them
            x += weight * self.values[column.name]
        return passes(test, x)

    def quote(self, test: Condition, named: bool = False) -> str:
        """Its values in the columns of a test."""
        found = {column.name: self.cells[column.name] or "(missing)" for column in columns_in(test)}
        if test.column and not named:
            return found[test.column.name]
        return ", ".join(f"{name} = {value}" for name, value in found.items())


class PathWriter:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        # A node may have thousands of branches, and every row passes the root.
        self._split_at = cache(self._find_split)

    def write(self, row: Traveller) -> list[str]:
        shown = sorted(row.ends, key=lambda node: -row.ends[node])[:MOST_PIECES]
        is_divided = len(row.ends) > 1
        steps = list(self._walk(row, shown))
        header = ["Test", "This row", "Training rows"]
        align = "<<<"
        if is_divided:
            header = ["Test", "This row", "Share", "Node", "Training rows"]
            align = "<<>><"
        cells = []
        for node, test, seen, share in steps:
            contents = node.contents
            if self.tree.classes is None and self.tree.fill is None:
                contents += f", answer {node.answer}"
            placed = [amount(share, 4), str(node.index)] if is_divided else []
            cells.append([test, seen, *placed, contents])
        lines = text.table(header, cells, align).split("\n")
        ends = [node for node, *_ in steps if node.index in row.ends]
        for node in ends:
            name = f"node {node.index}" if is_divided else "this node"
            if not node.is_leaf and (asked := self._split_at(node.index)[0][0].condition):
                lines.append(
                    f"No branch takes {row.quote(asked, named=True)}: no training row here had "
                    f"that. So {name} answers."
                )
            if self.tree.fill is not None:
                lines += self._work_out(node, row, name)
        return lines + (self._average(row, ends) if is_divided else [])

    def _find_split(self, index: int) -> tuple[list[TreeNode], Detour | None]:
        node = self.tree.node(index)
        children = node.children
        return children, find_detour(node, children)

    def _walk(self, row: Traveller, ends: list[int]) -> Iterator[tuple[TreeNode, str, str, float]]:
        """The nodes on the way to those ends: each with its test, the row's value and its share."""
        visited = set()
        for index in ends:
            while index >= 0:
                visited.add(index)
                index = int(self.tree.parent[index])
        waiting = [(self.tree.node(0), "", "", "", 1.0)]
        while waiting:
            node, bullet, margin, seen, share = waiting.pop()
            yield node, f"{bullet}{node.condition or 'all rows'}", seen, share
            if node.index in row.ends:
                continue
            children, detour = self._split_at(node.index)
            for child in reversed([one for one in children if one.index in visited]):
                seen, part = _place(row, child, detour)
                # Each piece of a divided row starts an item, as in a list.
                bullet, below = (margin + "- ", margin + "  ") if part < 1 else (margin, margin)
                waiting.append((child, bullet, below, seen, share * part))

    def _work_out(self, node: TreeNode, row: Traveller, name: str) -> list[str]:
        """A linear formula, term by term."""
        formula = read_formula(self.tree, node.index)
        lines = [["intercept", "", "", amount(formula.constant)]]
        total = formula.constant
        for term in formula.terms:
            cell = row.values[term.column.name]
            x = term.measure(cell)
            seen = f"{amount(x)}, the mean" if math.isnan(cell) else amount(x, 10)
            lines.append([term.subject, amount(term.slope), seen, amount(term.slope * x)])
            total += term.slope * x
        lines.append(["sum", "", "", amount(total)])
        if not formula.low <= total <= formula.high:
            answer = self._answer(row, [node.index])[0, 0]
            lines.append([formula.write_limits(), "", "", amount(answer)])
        return text.table([f"Formula of {name}", "Weight", "This row", "Adds"], lines).split("\n")

    def _answer(self, row: Traveller, nodes: list[int]) -> Array:
        """`[node, figure]`: what each node answers the row."""
        X = np.array([list(row.values.values())])
        values = self.tree.answer_at(X, np.zeros(len(nodes), np.int64), np.array(nodes))
        return values.reshape(len(nodes), -1)

    def _average(self, row: Traveller, shown: list[TreeNode]) -> list[str]:
        tree = self.tree
        nodes = [node.index for node in shown]
        nodes += sorted(row.ends.keys() - nodes)
        shares = np.array([row.ends[node] for node in nodes])
        answers = self._answer(row, nodes)
        names = list(tree.outputs) or ["Answer"]
        kept = np.arange(len(names))[:MOST_FIGURES]
        if tree.classes is not None:
            names = [f"P({label})" for label in tree.classes.tolist()]
            mean = shares @ answers
            kept = np.sort(np.argsort(-mean, kind="stable")[: min(MOST_FIGURES, (mean > 0).sum())])

        def line(title: str, some: slice) -> list[str]:
            mean = np.average(answers[some], axis=0, weights=shares[some])
            return [title, amount(shares[some].sum(), 4), *(amount(x, 5) for x in mean[kept])]

        lines = [line(str(node.index), slice(at, at + 1)) for at, node in enumerate(shown)]
        more = len(nodes) - len(shown)
        if more:
            lines.append(line(f"{more:,} more", slice(len(shown), None)))
        lines.append(line("mean", slice(None)))
        return [
            f"The row is divided among {plural(len(nodes), 'node')}, and gets the weighted mean:",
            *text.table(["Node", "Share", *(names[at] for at in kept)], lines).split("\n"),
        ]


def _place(row: Traveller, child: TreeNode, detour: Detour | None) -> tuple[str, float]:
    """What sent the row to the child, and which part of it."""
    test = child.condition
    assert test is not None
    seen = row.quote(test)
    if test.is_gap_guessed and not row.passes(attrs.evolve(test, gaps=False)):
        return f"{seen}, by default", 1.0
    if detour is None or row.passes(test):
        return seen, 1.0
    for tests in detour.stand_ins:
        other = tests.get(child.index)
        if other and row.passes(other):
            return f"{seen}, but {other} ({row.quote(other)})", 1.0
    share = detour.shares[child.index]
    return (
        f"{seen}, so {amount(100 * share, 4)}% of it" if share < 1 else f"{seen}, by default",
        share,
    )
