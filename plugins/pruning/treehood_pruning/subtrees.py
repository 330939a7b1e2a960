"""What pruners ask about subtrees. Each answer is worked out a whole level at a time."""

import numpy as np

import treehood
from treehood import Array, GrownTree

ROUNDING = 1e-10
"""Totals that differ by less than this share are equal."""
LEAST_PROBABILITY = 0.001
"""Log loss takes a smaller one as this, so that a pure leaf's mistake is not infinite."""


def surprise(probabilities: Array) -> Array:
    """The log loss of giving those probabilities to what happened."""
    return -np.log(np.clip(probabilities, LEAST_PROBABILITY, 1))


def max_below(tree: GrownTree, values: Array) -> Array:
    """For each node, the highest value among its descendants; -inf at a leaf."""
    highest = np.full(len(tree), -np.inf)
    for level in tree.levels[:0:-1]:
        np.maximum.at(highest, tree.parent[level], np.maximum(values[level], highest[level]))
    return highest


def sum_above(tree: GrownTree, values: Array) -> Array:
    """For each node, the sum of the values of its ancestors."""
    sums = np.zeros(len(tree))
    for level in tree.levels[1:]:
        sums[level] = sums[tree.parent[level]] + values[tree.parent[level]]
    return sums


def sum_over_children(tree: GrownTree, values: Array) -> Array:
    return np.bincount(tree.parent[1:], values[1:], len(tree))


def added_leaves(tree: GrownTree) -> Array:
    """How many leaves each node's split adds to the tree. An empty branch is not counted."""
    return np.maximum(sum_over_children(tree, ~tree.is_empty) - 1, 0).astype(np.int64)


def savings(tree: GrownTree, cost: str) -> Array:
    """How much each node's split lowers the tree's cost, for each unit of training weight."""
    if cost == "impurity":
        return tree.gain
    known = ["impurity", "error"]
    if tree.task == "classification":
        known.append("log_loss")
    if cost not in known:
        raise treehood.SettingError(
            f"A pruner's cost is {cost!r}; for {tree.task}, write {' or '.join(map(repr, known))}."
        )
    if cost == "log_loss":
        require_node_values(tree, cost)
    own = tree.mistakes if cost == "error" else (tree.counts * surprise(tree.value)).sum(axis=1)
    saved = own - sum_over_children(tree, own)
    scale = tree.weight if tree.task == "classification" and tree.costs is None else own
    return np.where(tree.is_leaf | (np.abs(saved) <= ROUNDING * scale), 0, saved / tree.weight[0])


def require_node_values(tree: GrownTree, measure: str) -> None:
    """Refuse a measure that takes all of a node's rows to get the same probabilities."""
    if tree.answers_from_rows:
        raise treehood.SettingError(
            f"The leaf answers from the row, so a pruner cannot find its {measure} from the nodes. "
            "Prune by 'error', which counts any loss that the leaf declares."
        )


def ranks(values: Array, slack: Array) -> Array:
    """0 for the lowest value, 1 for the next, and so on. Values within their slack share a rank."""
    order = values.argsort(kind="stable")
    rank = np.zeros(len(values), np.int64)
    rank[order[1:]] = (np.diff(values[order]) > slack[order[1:]]).cumsum()
    return rank
