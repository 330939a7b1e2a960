"""rpart's `cp`, which cuts a tree back by the gains that it sees on its way through."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

import treehood
from treehood import Array, GrownTree
from treehood_pruning.recursion import list_children, recurse


class _Subtree(NamedTuple):
    complexity: float
    """The risk that it saves for each split."""
    risk: float
    splits: int


def _read_cp(cp: float) -> float:
    if not (type(cp) in (int, float) and 0 <= cp <= 1):
        raise treehood.SettingError(f"rpart_cp was given cp={cp!r}; give a share from 0 to 1.")
    return cp


@treehood.pruner(split_cost=_read_cp)
def rpart_cp(tree: GrownTree, *, cp: float = 0.01) -> Array:
    """rpart's rule: keep the subtrees that save more than `cp` of the root's error for each split.

    A node's risk is its training mistakes, or its squared error, and alpha is cp times the root's.
    A subtree's complexity is (the node's risk - its leaves' risk) / splits, and must exceed alpha.
    Unlike `cost_complexity`, rpart decides as it grows. Each node hands down a cap on what can
    still be saved, which falls by alpha a level, and it gives up where that is too low.

    >>> X, y = [[x] for x in range(1, 9)], list("aaaabbba")  # the splits save 2 and 1 of 3 mistakes
    >>> pruners = "rpart_cp(0.3)", "rpart_cp(0.4)"
    >>> [treehood.TreeClassifier(pruning=pruner).fit(X, y).n_leaves_ for pruner in pruners]
    [3, 2]
    """
    risks = tree.mistakes.tolist()
    children = list_children(tree)
    alpha = _read_cp(cp) * risks[0]
    collapse = np.zeros(len(tree), bool)
    if tree.task == "classification" and tree.label.ndim == 1:
        means = tree.counts @ np.arange(tree.counts.shape[1]) / np.maximum(tree.weight, 1e-300)
    else:
        means = tree.value.reshape(len(tree), -1)[:, 0]

    def visit(node: int, cap: float) -> Generator[Any, _Subtree, _Subtree]:
        risk = risks[node]
        below = dict[int, _Subtree]()

        def count() -> _Subtree:
            left = sum(s.risk for s in below.values())
            splits = sum(s.splits for s in below.values())
            return _Subtree((risk - left) / (splits + 1), left, splits + 1)

        if min(risk, cap) > alpha and children[node]:
            # rpart's left child is the one with the lower mean target, or class number.
            for child in sorted(children[node], key=lambda child: (means[child], -child)):
                hoped = max(count().complexity, risk - sum(risks[done] for done in below))
                below[child] = yield visit(child, min(cap, hoped) - alpha)
            # A child that would be pruned before this node is counted as a leaf.
            right_first = list(below)[::-1]
            for child in sorted(right_first, key=lambda child: below[child].complexity):
                if count().complexity <= below[child].complexity:
                    break
                below[child] = _Subtree(alpha, risks[child], 0)
            if count().complexity > alpha:
                return count()
        collapse[node] = not tree.is_leaf[node]
        return _Subtree(alpha, risk, 0)

    recurse(visit(0, risks[0]))
    return collapse
