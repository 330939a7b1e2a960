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
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from treehood.arrays import Floats, Ints, offsets
from treehood.errors import SettingError
from treehood.events import Progress, report
from treehood.forms import OBLIQUE
from treehood.trees.joined import JoinedTrees, join_trees
from treehood.trees.tree import Tree

_CELLS_AT_ONCE = 1 << 18
"""Nodes times rows times points of the quadrature."""
_FEW_ROWS = 12
"""For so few, setting up each tree takes longer than the work. So trees are joined, and kept."""
_NODES_TOGETHER = 1 << 14


def find_expected_value(trees: Sequence[Tree]) -> Floats | float:
    """The trees' mean answer when no column is known."""
    _refuse_formulas(trees)
    means = []
    for tree in trees:
        added = _find_added(tree)
        means.append(tree.value[0] + tree.weight @ added / tree.weight[0])
    mean: Floats = np.mean(means, axis=0)
    return mean if trees[0].value.ndim > 1 else float(mean[0])


def find_contributions(
    trees: Sequence[Tree], X: Floats, run_all: Callable[..., Any] = map
) -> Floats:
    """`[row, column]` for the trees' mean answer, with a last axis for classes or outputs.

    `run_all` works as `map` does, perhaps on several threads.
    """
    _refuse_formulas(trees)
    X = np.ascontiguousarray(X)
    root_value = trees[0].value_at(np.zeros(1, np.int64))[0]
    total = np.zeros((*X.shape, root_value.size))
    if len(X) <= _FEW_ROWS:
        for game in _list_joined_games(join_trees(trees)):
            game.add_contributions(X, total, map)
    else:
        for done, tree in enumerate(trees):
            report(Progress("Sharing out the answers", done, len(trees)))
            _Game(JoinedTrees([tree]), range(1)).add_contributions(X, total, run_all)
    report(Progress("Sharing out the answers", len(trees), len(trees)))
    total /= len(trees)
    return total if root_value.ndim else total[..., 0]


def _refuse_formulas(trees: Sequence[Tree]) -> None:
    if trees[0].row_leaf is not None:
        raise SettingError(
            f"{trees[0].row_leaf.leaf.title} answers from the row, and contributions need leaves "
            "that hold numbers. Fit with another leaf."
        )
    if trees[0].fill is not None:
        raise SettingError(
            "Contributions need leaves that hold numbers, and linear leaves hold formulas. Read "
            "the formula of the row's leaf, or fit with another leaf."
        )


def _find_added(tree: Tree) -> Floats:
    """`[node, output]`: what each node adds to its parent's answer."""
    values = tree.value.reshape(len(tree), -1)
    added: Floats = values - values[tree.parent.clip(0)]
    return added


def _list_joined_games(joined: JoinedTrees) -> list["_Game"]:
    """Games of a few trees each, so that their arrays stay in the processor's cache."""
    if "games" not in joined.kept:
        group = joined.start[:-1] // _NODES_TOGETHER
        ends = [0, *(np.diff(group).nonzero()[0] + 1), len(group)]
        joined.kept["games"] = [_Game(joined, range(*pair)) for pair in pairwise(ends)]
    games: list[_Game] = joined.kept["games"]
    return games


class _Level(NamedTuple):
    """The nodes at one depth below the roots."""

    nodes: slice
    parents: Ints
    """The splits above them."""
    first_children: Ints
    """Where each split's children start among them."""


class _Game:
    """Some of the joined trees. Arrays are over their nodes, a depth at a time.

    The branch into a node tests `column[node]`. Rows can stop at a split. So each node holds only
    what it adds to its parent's answer, and a row collects that from every node that it reaches.
    """

    def __init__(self, joined: JoinedTrees, which: range) -> None:
        trees = joined.trees[which.start : which.stop]
        if any((tree.splits.shape == OBLIQUE).any() for tree in trees):
            raise SettingError(
                "An oblique split tests several columns at once, so its part of an answer has no "
                'exact shares among them. For contributions, fit with numeric_split="threshold".'
            )
        self.router = joined.router
        self.n_roots = len(trees)
        depth = np.concatenate([tree.depth for tree in trees])
        order = depth.argsort(kind="stable")
        self.number = order + joined.start[which.start]
        """Each node's number among all the joined trees."""
        n_children = self.router.splits.n_branches[self.number]
        self.inner = n_children.nonzero()[0]
        self.first_child = offsets(n_children)[self.inner] + self.n_roots
        self.parent = np.r_[
            np.zeros(self.n_roots, np.int64), self.inner.repeat(n_children[self.inner])
        ]
        self.levels = self._list_levels(offsets(np.bincount(depth)))

        self.column = self.router.splits.column[self.number[self.parent]]
        self.by_column = self.column[self.n_roots :].argsort(kind="stable") + self.n_roots
        self.columns, self.column_starts = np.unique(self.column[self.by_column], return_index=True)
        self.earlier, n_columns = self._find_earlier_tests()
        points, weights = np.polynomial.legendre.leggauss(max(1, (n_columns + 1) // 2))
        self.t = (points[:, None] + 1) / 2
        self.dt = weights[:, None] / 2

        weight = np.concatenate([tree.weight for tree in trees])[order]
        self.unknown = weight / weight[self.parent]
        """The share of the training weight that passes all the path's tests of the column."""
        self.unknown[: self.n_roots] = 1
        for level in self.levels:
            self.unknown[level.nodes] *= self.unknown[self.earlier[level.nodes]]
        added = np.concatenate([_find_added(tree) for tree in trees])[order]
        # Probabilities add up to 1, so the last class loses what the others gain.
        self.added = (added if trees[0].classes is None else added[:, :-1]).T.copy()

    def add_contributions(self, X: Floats, total: Floats, run_all: Callable[..., Any]) -> None:
        """Add these trees' to `total[row, column, output]`."""
        if not self.levels:
            return
        n_free = len(self.added)
        step = max(1, _CELLS_AT_ONCE // (len(self.parent) * len(self.t)))

        def add(start: int) -> None:
            found = self._share_out(X[start : start + step])
            part = total[start : start + step]
            part[..., :n_free] += found
            part[..., n_free:] -= found.sum(axis=-1, keepdims=True)

        list(run_all(add, range(0, len(X), step)))

    def _list_levels(self, bounds: Ints) -> list[_Level]:
        levels = []
        for start, stop in pairwise(bounds[1:].tolist()):
            splits = slice(*self.first_child.searchsorted([start, stop]))
            levels.append(
                _Level(slice(start, stop), self.inner[splits], self.first_child[splits] - start)
            )
        return levels

    def _find_earlier_tests(self) -> tuple[Ints, int]:
        """For each branch, the nearest above it on its column, or a root; and the most columns."""
        earlier = np.zeros(len(self.parent), np.int64)
        nodes = np.arange(self.n_roots, len(self.parent))
        above = self.parent[nodes]
        while len(nodes):
            is_found = (above < self.n_roots) | (self.column[above] == self.column[nodes])
            earlier[nodes[is_found]] = above[is_found]
            nodes = nodes[~is_found]
            above = self.parent[above[~is_found]]
        n_columns = np.zeros(len(self.parent), np.int64)
        for level in self.levels:
            is_new = earlier[level.nodes] < self.n_roots
            n_columns[level.nodes] = n_columns[self.parent[level.nodes]] + is_new
        return earlier, int(n_columns.max())

    def _follow(self, X: Floats) -> Floats:
        """`[node, row]`: the share of the row that would take the branch, if it came that way."""
        nodes = self.number[self.inner].repeat(len(X))
        rows = np.tile(np.arange(len(X)), len(self.inner))
        place, children, share = self.router.step(X, rows, nodes)
        branch = children - self.router.first_child[nodes[place]]
        shares = np.zeros((len(self.parent), len(X)))
        shares[self.first_child[place // len(X)] + branch, rows[place]] = share
        shares[: self.n_roots] = 1
        return shares

    def _share_out(self, X: Floats) -> Floats:
        """`[row, column, output]`. The arrays in between are `[node, point, row]`."""
        known = self._follow(X)
        for level in self.levels:
            known[level.nodes] *= known.take(self.earlier[level.nodes], axis=0)
        rise = (known - self.unknown[:, None])[:, None]
        factor = self.t * rise
        factor += self.unknown[:, None, None]
        slope = rise / factor
        slope -= slope.take(self.earlier, axis=0)

        # On the way down, a column's new factor takes the place of its earlier one.
        reach = factor
        reach /= factor.take(self.earlier, axis=0)
        reach[: self.n_roots] = self.dt
        for level in self.levels:
            reach[level.nodes] *= reach.take(self.parent[level.nodes], axis=0)

        found = np.zeros((len(X), X.shape[1], len(self.added)))
        for output, added in enumerate(self.added):
            below = reach * added[:, None, None]
            for level in reversed(self.levels):  # what each node and all below it add
                below[level.parents] += _add_siblings(below[level.nodes], level.first_children)
            of_branch = np.einsum("npr,npr->nr", below, slope).take(self.by_column, axis=0)
            found[:, self.columns, output] = np.add.reduceat(of_branch, self.column_starts).T
        return found


def _add_siblings(values: Floats, first_children: Ints) -> Floats:
    """The sum over each split's children. Pairs are the usual case, and much the faster."""
    if len(values) == 2 * len(first_children):
        return values[::2] + values[1::2]
    return np.add.reduceat(values, first_children)
