"""Pessimistic pruning one node at a time, for trees in which a raised subtree changes.

Its shares are worked out afresh from its new rows, and it may gain branches. So every trial sends
all the rows down again.
"""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from treehood import Array, GrownTree
from treehood_pruning.recursion import list_children, recurse

_SLACK = 1e-6
_NEW_LEAF = -1
"""In place of a node. The last node of any tree is a leaf too."""


class _Part(NamedTuple):
    """Some shares of training rows, at a node."""

    node: int
    rows: Array
    shares: Array


class Renewal:
    """Edits `is_leaf` and `source` (the node whose split each node has) in place.

    `estimate(counts, voters)` is what leaves are charged, as in `_charge`.
    """

    def __init__(
        self,
        tree: GrownTree,
        is_leaf: Array,
        source: Array,
        estimate: Callable[[Array, Array], Array],
        new_branches: bool,
    ) -> None:
        self._tree, self._is_leaf, self._source = tree, is_leaf, source
        self._estimate, self._new_branches = estimate, new_branches
        self._children = list_children(tree)

    def prune(self, leeway: float, raising: bool) -> None:
        root = _Part(0, np.arange(len(self._tree.y)), np.ones(len(self._tree.y)))
        recurse(self._prune(root, leeway + _SLACK, raising))

    def _prune(self, part: _Part, leeway: float, raising: bool) -> Generator[Any, float, float]:
        """Prune under a node, and return what is left's estimated mistakes."""
        as_leaf = self._charge(part)
        while not self._is_leaf[part.node]:
            branches, as_split = self._divide(part)
            for branch in branches:
                as_split += yield self._prune(branch, leeway, raising)
            weights = np.array([self._count(branch).sum() for branch in branches])
            largest = branches[np.flatnonzero(weights >= weights.max() - _SLACK)[-1]].node
            as_branch = self._try(part._replace(node=largest)) if raising else np.inf
            if as_leaf <= min(as_split, as_branch) + leeway:
                self._is_leaf[part.node] = True
            elif as_branch <= as_split + leeway:
                self._source[part.node] = self._source[largest]
            else:
                return as_split
        return as_leaf

    def _try(self, part: _Part) -> float:
        """The estimated mistakes of a subtree, were it given those rows."""
        total, waiting = 0.0, [part]
        while waiting:
            part = waiting.pop()
            if self._is_leaf[part.node]:
                total += self._charge(part)
            else:
                branches, stopped = self._divide(part)
                total, waiting = total + stopped, waiting + branches
        return total

    def _divide(self, part: _Part) -> tuple[list[_Part], float]:
        """Each branch's rows, and the estimated mistakes of those that stop at the split."""
        node, rows, shares = self._source[part.node], part.rows, part.shares
        place, branch, share = self._tree.step(node, rows, shares, new_branches=self._new_branches)
        children, branches = self._children[node], []
        for number in np.bincount(branch).nonzero()[0].tolist():
            child = children[number] if number < len(children) else _NEW_LEAF
            branches.append(_Part(child, rows[place[branch == number]], share[branch == number]))
        stopped = _Part(node, np.delete(rows, place), np.delete(shares, place))
        return branches, self._charge(stopped, voters=part) if len(stopped.rows) else 0.0

    def _count(self, part: _Part) -> Array:
        tree = self._tree
        weights = tree.row_weights[part.rows] * part.shares
        return np.bincount(tree.y[part.rows], weights, tree.counts.shape[1])

    def _charge(self, part: _Part, voters: _Part | None = None) -> float:
        """For rows that are answered with the majority of the voters, or else with their own."""
        counts = self._count(part)
        votes = counts if voters is None else self._count(voters)
        return float(self._estimate(counts[None], votes[None])[0])
