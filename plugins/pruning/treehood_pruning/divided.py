"""Pessimistic pruning for trees in which a raised subtree changes.

Its shares are worked out afresh from its new rows, and it may gain branches. So every trial sends
all the rows down again. This is C4.5's recursion, except that each call takes all the nodes of one
depth.
"""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from treehood import Array, GrownTree
from treehood_pruning.recursion import recurse

_SLACK = 1e-6
_NEW_LEAF = -1
"""In place of a node. The last node of any tree is a leaf too."""


class _Batch(NamedTuple):
    """Some nodes, of which none is under another, and the pieces of training rows at them."""

    nodes: Array
    counts: Array
    """`[node, class]`."""
    owner: Array
    """Each piece's place in `nodes`."""
    rows: Array
    shares: Array

    def keep(self, is_kept: Array) -> "_Batch":
        if is_kept.all():
            return self
        pieces = is_kept[self.owner].nonzero()[0]
        owner = (is_kept.cumsum() - 1)[self.owner[pieces]]
        counts = self.counts[is_kept]
        return _Batch(self.nodes[is_kept], counts, owner, self.rows[pieces], self.shares[pieces])


class Renewal:
    """Edits `is_leaf` and `source` (the node whose split each node has) in place.

    `estimate(counts, voters)` is what leaves are charged, as in `_Charges`.
    """

    def __init__(
        self,
        tree: GrownTree,
        is_leaf: Array,
        source: Array,
        estimate: Callable[[Array, Array], Array],
        new_branches: bool,
    ) -> None:
        self._tree = tree
        self._is_leaf = is_leaf
        self._source = source
        self._estimate = estimate
        self._new_branches = new_branches
        self._n_children = np.bincount(tree.parent[~tree.is_empty][1:], minlength=len(tree))
        self._first_child = 1 + self._n_children.cumsum() - self._n_children

    def prune(self, leeway: float, raising: bool) -> None:
        rows = np.arange(len(self._tree.y))
        root = self._gather(np.zeros(1, np.int64), np.zeros_like(rows), rows, np.ones(len(rows)))
        recurse(self._prune(root, leeway + _SLACK, raising))

    def _prune(self, batch: _Batch, leeway: float, raising: bool) -> Generator[Any, Array, Array]:
        """Prune under those nodes, and return the estimated mistakes of what is left of each."""
        estimates = self._estimate(batch.counts, batch.counts)
        is_open = ~self._is_leaf[batch.nodes]
        places = np.arange(len(is_open))
        while is_open.any():
            batch = batch.keep(is_open)
            places = places[is_open]
            as_leaf = estimates[places]
            children, parent, as_split = self._divide(batch)
            as_split += np.bincount(parent, (yield self._prune(children, leeway, raising)))

            largest = children.nodes[find_largest(parent, children.counts.sum(axis=1), _SLACK)]
            as_branch = np.full(len(places), np.inf)
            if raising:
                as_branch = self._try(batch._replace(nodes=largest))
            collapses = as_leaf <= np.minimum(as_split, as_branch) + leeway
            raises = ~collapses & (as_branch <= as_split + leeway)
            stays = ~collapses & ~raises
            self._is_leaf[batch.nodes[collapses]] = True
            self._source[batch.nodes[raises]] = self._source[largest[raises]]
            estimates[places[stays]] = as_split[stays]
            is_open = raises  # a raised subtree is pruned again
        return estimates

    def _try(self, batch: _Batch) -> Array:
        """The estimated mistakes of those nodes' subtrees, were they given those rows."""
        totals = np.zeros(len(batch.nodes))
        top = np.arange(len(batch.nodes))
        while True:
            is_leaf = self._is_leaf[batch.nodes]
            counts = batch.counts[is_leaf]
            totals += np.bincount(top[is_leaf], self._estimate(counts, counts), len(totals))
            if is_leaf.all():
                return totals
            top = top[~is_leaf]
            batch, parent, stopped = self._divide(batch.keep(~is_leaf))
            totals += np.bincount(top, stopped, len(totals))
            top = top[parent]

    def _divide(self, batch: _Batch) -> tuple[_Batch, Array, Array]:
        """The children, each one's parent, and the estimated mistakes of the rows that stop."""
        splits = self._source[batch.nodes]
        place, branch, share = self._tree.step(
            splits[batch.owner], batch.rows, batch.shares, new_branches=self._new_branches
        )
        width = branch.max() + 1
        slot = batch.owner[place] * width + branch
        is_taken = np.bincount(slot) > 0
        parent, number = np.divmod(is_taken.nonzero()[0], width)
        is_old = number < self._n_children[splits[parent]]
        nodes = np.where(is_old, self._first_child[splits[parent]] + number, _NEW_LEAF)
        children = self._gather(nodes, (is_taken.cumsum() - 1)[slot], batch.rows[place], share)

        stops = np.ones(len(batch.rows), bool)
        stops[place] = False
        if not stops.any():
            return children, parent, np.zeros(len(splits))
        stopped = self._gather(splits, batch.owner[stops], batch.rows[stops], batch.shares[stops])
        estimates = self._estimate(stopped.counts, batch.counts)
        return children, parent, np.where(stopped.counts.any(axis=1), estimates, 0)

    def _gather(self, nodes: Array, owner: Array, rows: Array, shares: Array) -> _Batch:
        n_classes = self._tree.counts.shape[1]
        weights = self._tree.row_weights[rows] * shares
        cells = np.bincount(owner * n_classes + self._tree.y[rows], weights, len(nodes) * n_classes)
        return _Batch(nodes, cells.reshape(-1, n_classes), owner, rows, shares)


def find_largest(parent: Array, weight: Array, slack: Array | float) -> Array:
    """The place of each parent's heaviest child; the last of equals, as in J48."""
    top_weight = np.zeros(parent.max() + 1)
    np.maximum.at(top_weight, parent, weight)
    heavy = (weight >= top_weight[parent] - slack).nonzero()[0]
    largest = np.zeros(len(top_weight), np.int64)
    np.maximum.at(largest, parent[heavy], heavy)
    return largest
