"""The training rows at each node of a grown tree, and the plugins that it was grown with."""

from typing import Any, NamedTuple

import numpy as np

import treehood
from treehood import Array, Condition, NodeDecision, TreeNode


class RowsAtNode(NamedTuple):
    """Encoded rows. One that the gap rule divided has a `share` below 1, and weighs less."""

    X: Array
    y: Array
    weights: Array
    shares: Array

    def take(self, which: Array) -> "RowsAtNode":
        return RowsAtNode(*(part[which] for part in self))

    @property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))


class RowFinder:
    """Sends the training rows down the tree once, and then finds those of any node."""

    def __init__(self, root: NodeDecision) -> None:
        tree = root.node.tree
        self._training = root.training[:3]
        # Numbered depth first, the nodes of a subtree are consecutive.
        order = [node.index for node in tree.walk()]
        self._place = np.argsort(order)
        self._size = np.ones(len(tree), int)
        for node in range(len(tree) - 1, 0, -1):
            self._size[tree.parent[node]] += self._size[node]
        row, end, share = tree.spread(self._training[0])
        by_end = self._place[end].argsort(kind="stable")
        self._row = row[by_end]
        self._end = self._place[end[by_end]]
        self._share = share[by_end]

    def find(self, node: TreeNode) -> RowsAtNode:
        first = self._place[node.index]
        pieces = slice(*self._end.searchsorted([first, first + self._size[node.index]]))
        rows, owner = np.unique(self._row[pieces], return_inverse=True)
        shares = np.bincount(owner, self._share[pieces])
        X, y, weights = (part[rows] for part in self._training)
        return RowsAtNode(X, y, weights * shares, shares)


def plugins_of(model: Any, setting: str, kind: str) -> list[Any]:
    """The components that a setting names: none, one or several."""
    given = getattr(model, setting, None)
    named = given if isinstance(given, list | tuple) else [] if given is None else [given]
    return [treehood.component(kind, one) if isinstance(one, str) else one for one in named]


def satisfies(condition: Condition, x: Array) -> Array:
    """Which encoded values of the condition's column take its branch."""
    if condition.operator in ("in", "not in"):
        assert condition.column is not None
        is_within = np.isin(x, condition.column.codes_of(condition.categories))
    else:
        low = -np.inf if condition.low is None else condition.low
        is_within = (x > low) & (x <= (np.inf if condition.high is None else condition.high))
    is_opposite = condition.operator in ("not in", "outside", "missing")
    return np.where(np.isnan(x), condition.gaps, is_within != is_opposite)
