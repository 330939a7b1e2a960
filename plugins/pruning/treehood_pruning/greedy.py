"""Keeping the part of a tree that growing it leaf by leaf would reach."""

import heapq

import numpy as np

import treehood
from treehood import Array, GrownTree
from treehood_pruning.subtrees import added_leaves


@treehood.pruner()
def best_first(tree: GrownTree, *, leaves: int) -> Array:
    """From the root, keep splitting the leaf that gains most, up to this many leaves.

    This is scikit-learn's `max_leaf_nodes`. Of equal gains the shallowest goes first, and then the
    leftmost. A split with too many branches is passed over. `max_leaves` searches instead.

    >>> model = treehood.TreeRegressor(pruning="best_first(3)")
    >>> model.fit([[1], [2], [3], [4]], [0, 2, 20, 24]).predict([[1], [2], [3], [4]]).tolist()
    [1.0, 1.0, 20.0, 24.0]
    """
    if type(leaves) is not int or leaves < 1:
        raise treehood.SettingError(f"best_first was given {leaves!r}; give a whole number from 1.")
    splits_below: dict[int, list[int]] = {}
    for node in (~tree.is_leaf).nonzero()[0].tolist():
        splits_below.setdefault(tree.parent[node], []).append(node)

    added = added_leaves(tree)
    room = leaves - 1
    collapses = np.zeros(len(tree), bool)
    waiting = [] if tree.is_leaf[0] else [(-tree.gain[0], 0)]
    while waiting:
        _, node = heapq.heappop(waiting)
        if added[node] > room:
            collapses[node] = True
            continue
        room -= added[node]
        for child in splits_below.get(node, ()):
            heapq.heappush(waiting, (-tree.gain[child], child))
    return collapses
