"""Pruning on validation rows."""

import numpy as np

import treehood
from treehood import Array, GrownTree
from treehood_pruning.subtrees import ROUNDING, max_below, ranks, sum_above


@treehood.pruner(needs_validation=True)
def reduced_error(tree: GrownTree, *, neutral: bool = False) -> Array:
    """Remove the split whose removal lowers the validation error most, until none lowers it.

    Of equally good splits the shallowest goes first, and then the leftmost. With `neutral`, splits
    that make no difference go too, as do those that no validation row reaches.

    >>> X, y = [[x] for x in range(1, 9)], list("aaaabbba")
    >>> model = treehood.TreeClassifier(pruning="reduced_error")
    >>> print(model.fit(X, y, X_val=[[2], [6], [8]], y_val=list("abb")))
    all rows  [a: 5, b: 3]
    |-- x0 <= 4.5 -> a  [a: 4]
    `-- x0 > 4.5 -> b  [a: 1, b: 3]
    """
    as_leaf = tree.validation_mistakes
    as_split = tree.sum_over_leaves(as_leaf)
    gain = as_split - as_leaf
    slack = ROUNDING * (as_split + as_leaf)
    helps = ~tree.is_leaf & (gain >= -slack if neutral else gain > slack)
    rank = np.where(helps, ranks(gain, slack), -1)
    # Removing the best split takes its gain from every split above it, which leaves those with
    # none. So no gain needs working out twice: a split goes if it is the best in its subtree.
    best = helps & (rank >= max_below(tree, rank))
    removed = (best & (sum_above(tree, best) == 0)).nonzero()[0]
    return removed[np.argsort(-rank[removed], kind="stable")]
