"""Rules that look at the node alone, and so save the search."""

import numpy as np

import treehood
from treehood import Array, Node
from treehood_stopping.parameters import require_amount, require_count, require_share


@treehood.stopping_rule()
def max_depth(node: Node, *, depth: int) -> Array:
    """Stop at this depth. The root has depth 0.

    >>> max_depth(Node(depth=np.array([1, 2])), depth=2).tolist()
    [False, True]
    """
    require_count("max_depth", depth, least=0)
    return node.depth >= depth


@treehood.stopping_rule()
def min_samples_split(node: Node, *, rows: int = 2) -> Array:
    """Stop at a node that has fewer rows than this.

    >>> min_samples_split(Node(rows=np.array([9, 10])), rows=10).tolist()
    [True, False]
    """
    require_count("min_samples_split", rows, least=1)
    return node.rows < rows


@treehood.stopping_rule()
def min_fraction(node: Node, *, fraction: float = 0.05) -> Array:
    """Stop at a node that has less than this share of the training rows.

    >>> min_fraction(Node(fraction=np.array([0.04, 0.05]))).tolist()
    [True, False]
    """
    require_share("min_fraction", fraction)
    return node.fraction < fraction


@treehood.stopping_rule(min_branch_rows=lambda rows: rows, every_branch=lambda every: every)
def min_samples_leaf(node: Node, *, rows: int = 1, every: bool = False) -> Array:
    """Try only splits that leave this many rows in two branches or, with `every`, in all.

    So without `every`, the other branches of a multiway split may be smaller, as in C4.5.

    >>> min_samples_leaf(Node(rows=np.array([5, 6])), rows=3).tolist()
    [True, False]
    """
    return node.rows < 2 * rows


@treehood.stopping_rule()
def training_error(node: Node, *, error: float = 0.05, whole_tree: bool = False) -> Array:
    """Stop at a node whose training error is at most this: a share, or a mean square.

    With `whole_tree`, stop at the first depth at which the whole tree's error is.

    >>> training_error(Node(error=np.array([0.05, 0.06]))).tolist()
    [True, False]
    """
    require_amount("training_error", error)
    reached = node.tree_error if whole_tree else node.error
    return np.less_equal(reached, error * (1 + 1e-12))
