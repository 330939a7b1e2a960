"""Pruners that make a tree smaller to read."""

from collections import deque
from typing import Literal, NamedTuple

import numpy as np

import treehood
from treehood import Array, GrownTree
from treehood_pruning.subtrees import ROUNDING, added_leaves, max_below, savings, sum_above


@treehood.pruner()
def merge_leaves(tree: GrownTree) -> Array:
    """Remove each split whose whole subtree gives one answer. No label that is predicted changes.

    >>> model = treehood.TreeClassifier(pruning="merge_leaves")
    >>> print(model.fit([[1], [1], [2], [2], [2]], list("aaaab")))
    all rows -> a  [a: 4, b: 1]
    """
    if tree.answers_from_rows:  # each node has a model of its own
        return np.zeros(len(tree), bool)
    if tree.task == "classification":
        labels = tree.label.reshape(len(tree), -1)  # a column for each target
        differs = (labels != labels[tree.parent]).any(axis=1)
    elif tree.value.ndim > 1:  # vectors, or the terms of formulas
        differs = ~np.isclose(tree.value, tree.value[tree.parent], ROUNDING, 0).all(axis=1)
    else:
        spread = np.sqrt(tree.mistakes / tree.weight)[tree.parent]
        differs = np.abs(tree.value - tree.value[tree.parent]) > ROUNDING * spread
    alike = max_below(tree, differs * 1.0) == 0
    return alike & (sum_above(tree, alike) == 0)


class _Options(NamedTuple):
    """The most that a subtree, or a pair of them, can save with at most 0, 1, ... added leaves."""

    saving: Array
    parts: tuple["_Options", ...] = ()
    node: int | None = None


@treehood.pruner()
def max_leaves(
    tree: GrownTree, *, leaves: int, cost: Literal["error", "impurity", "log_loss"] = "error"
) -> Array:
    """The subtree of least training error that has at most this many leaves.

    With `cost="impurity"` or `"log_loss"`, that of least impurity or log loss. Of equally good
    subtrees it takes the smallest, and then the one with more leaves on the left. The search is
    exact, not greedy.

    >>> model = treehood.TreeClassifier(pruning="max_leaves(2)")
    >>> print(model.fit([[x] for x in range(1, 9)], list("aaaabbba")))
    all rows  [a: 5, b: 3]
    |-- x0 <= 4.5 -> a  [a: 4]
    `-- x0 > 4.5 -> b  [a: 1, b: 3]
    """
    if type(leaves) is not int or leaves < 1:
        raise treehood.SettingError(f"max_leaves was given {leaves!r}; give a whole number from 1.")
    saved = savings(tree, cost)
    added = added_leaves(tree)
    room = (min(leaves, len(tree)) - 1 - sum_above(tree, added)).astype(np.int64)
    below: dict[int, deque[_Options]] = {}
    for node in (~tree.is_leaf & (added <= room)).nonzero()[0][::-1].tolist():
        parts = below.pop(node, deque([_Options(np.zeros(1))]))
        rest = _together(list(parts), room[node] - added[node])
        saving = np.concatenate([np.zeros(added[node]), np.maximum(saved[node] + rest.saving, 0)])
        below.setdefault(tree.parent[node], deque()).appendleft(_Options(saving, (rest,), node))

    kept = np.zeros(len(tree), bool)
    waiting = [(options, len(options.saving) - 1) for options in below.get(-1, ())]
    while waiting:
        options, budget = waiting.pop()
        if options.node is not None and options.saving[budget] > 0:
            kept[options.node] = True
            budget = _first_best(options.saving[: budget + 1]) - added[options.node]
            waiting.append((options.parts[0], budget))
        elif len(options.parts) == 2:
            left, right = options.parts
            share = np.arange(max(budget + 1 - len(left.saving), 0), len(right.saving))
            share = share[share <= budget]
            best = share[_first_best(left.saving[budget - share] + right.saving[share])]
            waiting += [(left, budget - best), (right, best)]
    return ~tree.is_leaf & ~kept & np.r_[True, kept[tree.parent[1:]]]


def _together(parts: list[_Options], room: int) -> _Options:
    """The options of sibling subtrees that share a budget, joined pair by pair."""
    while len(parts) > 1:
        pairs = [_pair(*parts[at : at + 2], room=room) for at in range(0, len(parts) - 1, 2)]
        parts = pairs + parts[2 * len(pairs) :]
    return parts[0]


def _pair(*parts: _Options, room: int) -> _Options:
    short, long = sorted((part.saving for part in parts), key=len)
    best = np.zeros(min(len(short) + len(long) - 1, room + 1))
    for share, saving in enumerate(short.tolist()):
        window = best[share : share + len(long)]
        np.maximum(window, saving + long[: len(window)], out=window)
    return _Options(best, parts)


def _first_best(saving: Array) -> int:
    return int((saving >= saving.max() * (1 - 1e-12)).argmax())
