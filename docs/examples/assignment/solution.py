"""The instructor's solution."""

import numpy as np

import treehood


@treehood.impurity()
def entropy(p):
    """Part 1: entropy in bits."""
    return -(p * np.log2(np.where(p > 0, p, 1))).sum(axis=-1)


@treehood.stopping_rule()
def too_few(node, *, rows=10):
    """Part 2: stop at a node with fewer than `rows` rows."""
    return node.rows < rows


@treehood.pruner(needs_validation=True)
def unhelpful(tree):
    """Part 3: collapse each subtree that does not beat its root on the validation rows."""
    return tree.validation_mistakes <= tree.sum_over_leaves(tree.validation_mistakes)


@treehood.distance(metric=True)
def city(u, v):
    """Part 4: the Manhattan distance. A column with a gap is left out."""
    return np.nansum(np.abs(u - v), axis=-1)


@treehood.vote()
def closer(neighbors):
    """Part 5: 1 / (1 + distance)."""
    return 1 / (1 + neighbors.distances)
