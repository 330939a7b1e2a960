"""Warnings about training rows, their weights and their target."""

from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.components.criterion import Criterion
from treehood.errors import warn
from treehood.estimators.new_rows import FindUsed
from treehood.folds import is_quiet
from treehood.tables.identifiers import describe_identifier, warn_of_identifiers, warn_of_lookalikes
from treehood.tables.inputs import unpack
from treehood.tables.table import Schema, Table, positions
from treehood.trees.tree import Tree

MANY_CATEGORIES = 100
"""A split on more categories than this fits noise, however many rows there are."""


def check_training(
    X: Any, schema: Schema, matrix: Array, classes: Array | None, categorical: Any, used: FindUsed
) -> None:
    """Warn of labels that look alike, and of used columns that only tell the rows apart."""
    if is_quiet():
        return
    if classes is not None and not isinstance(X, Table):  # a Table's `split_target` has warned
        warn_of_lookalikes("y", classes.tolist())
    reasons = {}
    for place, column in enumerate(schema.columns):
        if column.is_category and len(column.categories) > MANY_CATEGORIES:
            reasons[place] = f"{len(column.categories):,} values"
        elif why := describe_identifier(column, matrix[:, place], len(schema)):
            reasons[place] = why
    if not reasons:
        return
    matters = used()
    matters[positions(categorical, schema.names)] = False  # the user knows of these already
    if isinstance(X, Table):
        matters &= [not series.declared for series in unpack(X).columns]
    warn_of_identifiers({schema.names[at]: why for at, why in reasons.items() if matters[at]})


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
