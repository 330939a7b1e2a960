"""Exact path-dependent Shapley values (Lundberg and others, 2020), a level of the tree at a time.

The game: at a split on a column that is *known*, the row goes where the tree sends it. At any other
it goes down every branch, in the shares of the training weight. A column's value is what knowing it
adds to the answer, averaged over all the orders in which the columns could become known.

Let each column be known with the chance t. A row then reaches a leaf with the chance
`product(unknown + t * (known - unknown))` over the columns of its path, where `known` and `unknown`
are the shares that pass all of one column's tests. A Shapley value is the integral from 0 to 1 of
the answer's slope in that column's t (Owen, 1972). That is a polynomial, so Gauss-Legendre
quadrature gives it exactly, from half as many points as the path has columns.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.errors import SettingError
from treehood.events import Progress, report
from treehood.forms import OBLIQUE
from treehood.trees.tree import Tree

_CELLS_AT_ONCE = 1 << 18
"""Nodes times rows times points of the quadrature."""


def find_expected_value(trees: Sequence[Tree]) -> Array | float:
    """The trees' mean answer when no column is known."""
    _refuse_formulas(trees)
    mean = np.mean([_Game(tree).find_expected_value() for tree in trees], axis=0)
    return mean if trees[0].value.ndim > 1 else float(mean[0])


def find_contributions(trees: Sequence[Tree], X: Array, run_all: Callable[..., Any] = map) -> Array:
    """`[row, column]` for the trees' mean answer, with a last axis for classes or outputs.

    `run_all` works as `map` does, perhaps on several threads.
    """
    _refuse_formulas(trees)
    if any((tree.splits.shape == OBLIQUE).any() for tree in trees):
        raise SettingError(
            "An oblique split tests several columns at once, so its part of an answer has no exact "
            'shares among them. For contributions, fit with numeric_split="threshold".'
        )
    total = np.zeros((*X.shape, trees[0].value[0].size))
    for done, tree in enumerate(trees):
        report(Progress("Sharing out the answers", done, len(trees)))
        _Game(tree).add_contributions(X, total, run_all)
    report(Progress("Sharing out the answers", len(trees), len(trees)))
    total /= len(trees)
    return total if trees[0].value.ndim > 1 else total[..., 0]


def _refuse_formulas(trees: Sequence[Tree]) -> None:
    if trees[0].fill is not None:
        raise SettingError(
            "Contributions need leaves that hold numbers, and linear leaves hold formulas. Read "
            "the formula of the row's leaf, or fit with another leaf."
        )


class _Game:
    """One tree. Arrays are over its nodes; the branch into a node tests `column[node]`.

    Rows can stop at a split. So each node holds only what it adds to its parent's answer, and a row
    collects that from every node that it reaches.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree, self.parent = tree, tree.parent.clip(0)
        self.levels = np.r_[0, np.bincount(tree.depth).cumsum()].tolist()
        self.column = tree.splits.column[self.parent]
        values = tree.value.reshape(len(tree), -1)
        self.root_value, self.added = values[0], values - values[self.parent]
        self.cover = tree.weight / tree.weight[self.parent]
        """Each branch's share of its split's training weight."""

    def find_expected_value(self) -> Array:
        expected: Array = self.root_value + self.tree.weight @ self.added / self.tree.weight[0]
        return expected

    def add_contributions(self, X: Array, total: Array, run_all: Callable[..., Any]) -> None:
        """Add this tree's to `total[row, column, output]`."""
        if len(self.tree) == 1:
            return
        self.earlier, n_columns = self._find_earlier_tests()
        self.upwards = self._group_upwards()
        points, weights = np.polynomial.legendre.leggauss((n_columns + 1) // 2)
        self.t, self.dt = (points[:, None] + 1) / 2, weights[:, None] / 2
        # Probabilities add up to 1, so the last class loses what the others gain.
        n_free = self.added.shape[1] - (self.tree.classes is not None)
        step = max(1, _CELLS_AT_ONCE // (len(self.tree) * len(points)))

        def add(start: int) -> None:
            found, part = (
                self._share_out(X[start : start + step], n_free),
                total[start : start + step],
            )
            part[..., :n_free] += found
            part[..., n_free:] -= found.sum(axis=-1, keepdims=True)

        list(run_all(add, range(0, len(X), step)))

    def _find_earlier_tests(self) -> tuple[Array, int]:
        """For each branch, the nearest above it on its column, or 0; and the most on any path."""
        earlier, n_columns = np.zeros((2, len(self.tree)), np.int64)
        nodes = np.arange(1, len(self.tree))
        above = self.parent[nodes]
        while len(nodes):
            is_found = (above == 0) | (self.column[above] == self.column[nodes])
            earlier[nodes[is_found]] = above[is_found]
            nodes, above = nodes[~is_found], self.parent[above[~is_found]]
        for level in self._slice_levels():
            n_columns[level] = n_columns[self.parent[level]] + (earlier[level] == 0)
        return earlier, int(n_columns.max())

    def _group_upwards(self) -> list[Array]:
        """The nodes in groups, the deepest first, with no two siblings in one group."""
        nodes = np.arange(1, len(self.tree))
        key = nodes - self.tree.first_child[self.parent[1:]] - self.tree.depth[1:] * len(nodes)
        order = key.argsort(kind="stable")
        return np.split(nodes[order], np.diff(key[order]).nonzero()[0] + 1)

    def _slice_levels(self) -> list[slice]:
        """The nodes at each depth below the root."""
        return list(map(slice, self.levels[1:-1], self.levels[2:]))

    def _follow(self, X: Array) -> Array:
        """`[node, row]`: the share of the row that would take the branch, if it came that way."""
        tree, inner = self.tree, (~self.tree.is_leaf).nonzero()[0]
        nodes, rows = inner.repeat(len(X)), np.tile(np.arange(len(X)), len(inner))
        place, children, share = tree.step(X, rows, nodes)
        shares = np.zeros((len(tree), len(X)))
        shares[children, rows[place]], shares[0] = share, 1
        return shares

    def _share_out(self, X: Array, n_outputs: int) -> Array:
        """`[row, column, output]`. The arrays in between are `[node, point, row]`."""
        known, unknown, levels = self._follow(X), self.cover.copy(), self._slice_levels()
        factor, slope, reach = np.empty((3, len(known), len(self.t), len(X)))
        factor[0], slope[0], reach[0] = 1, 0, self.dt
        for level in levels:  # down: a column's new factor takes the place of its earlier one
            earlier = self.earlier[level]
            known[level] *= known[earlier]
            unknown[level] *= unknown[earlier]
            rise = (known[level] - unknown[level, None])[:, None]
            np.add(unknown[level, None, None], self.t * rise, out=factor[level])
            np.divide(rise, factor[level], out=slope[level])
            reach[level] = reach[self.parent[level]] * factor[level] / factor[earlier]
        slope -= slope[self.earlier]

        found = np.zeros((len(X), X.shape[1], n_outputs))
        by_column = self.column[1:].argsort(kind="stable") + 1
        columns, starts = np.unique(self.column[by_column], return_index=True)
        for output in range(n_outputs):
            below = reach * self.added[:, output, None, None]
            for children in self.upwards:  # what each node and all below it add to the answer
                below[self.parent[children]] += below[children]
            of_branch = np.einsum("npr,npr->nr", below, slope)
            found[:, columns, output] = np.add.reduceat(of_branch[by_column], starts).T
        return found
