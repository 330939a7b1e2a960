"""A warning of a tree that was cut back by a loss that does not suit it."""

import numpy as np

from treehood.arrays import Array
from treehood.components.criterion import Criterion
from treehood.errors import warn
from treehood.folds import is_quiet
from treehood.trees.tree import Tree


def check_loss(criterion: Criterion, tree: Tree, y: Array, weights: Array, has_side: bool) -> None:
    """Warn if a tree was cut back by its squared error, though it does not estimate the target."""
    if is_quiet():
        return
    mean = np.average(y, weights=weights)
    variance = np.average((y - mean) ** 2, weights=weights)
    # A mean or a median is always within one standard deviation of the mean.
    if has_side or (tree.value[0] - mean) ** 2 > 1.001 * variance > 0:
        warn(
            f"{criterion.title} has leaves that do not estimate the target itself, but pruning and "
            "validation measure their squared error against it. Good splits may have been removed. "
            "Limit the tree with max_depth or min_samples_leaf instead."
        )
