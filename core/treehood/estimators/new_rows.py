"""Warnings about rows to be answered, which lack what the model would know them by."""

from collections.abc import Callable

import numpy as np

from treehood.arrays import Array
from treehood.errors import UnseenCategoryWarning, warn
from treehood.folds import is_quiet
from treehood.tables.table import Schema
from treehood.text import listing

FEWEST_ROWS = 3
"""In fewer new rows than this, a column of unseen values or gaps is ordinary."""
RARE = 0.002
"""A column of new rows is warned of as empty if that is less likely than this."""

FindUsed = Callable[[], Array]
"""Says of each column whether the model uses it. It is asked only once a column looks wrong."""


def measure_gaps(matrix: Array) -> Array:
    """Each column's share of gaps, in a few hundred evenly spaced rows."""
    rows = matrix[:: 1 + len(matrix) // 500]
    shares: Array = np.add.reduce(np.isnan(rows)) / len(rows)
    return shares


def check_new_rows(schema: Schema, matrix: Array, gaps: Array | None, used: FindUsed) -> None:
    """Warn of used columns with no value that the model knows. `gaps` are their training shares."""
    if len(matrix) < FEWEST_ROWS or is_quiet():
        return
    suspects = np.isnan(matrix[0]) | (schema.is_category & (matrix[0] < 0))
    unseen = []
    empty = []
    for place in suspects.nonzero()[0].tolist():
        values = matrix[:, place]
        usual_share = 0.5 if gaps is None else gaps[place]
        if np.isnan(values).all():
            empty += [place] if usual_share ** len(values) < RARE else []
        elif schema.columns[place].lists_every_category and not (values >= 0).any():
            unseen.append(place)
    if not (unseen or empty):
        return
    matters = used()
    unseen = [place for place in unseen if matters[place]]
    if unseen:
        warn(
            f"No value in {listing([schema.names[place] for place in unseen])} is a category that "
            f"the model has, such as {listing(schema.columns[unseen[0]].categories, 3)}. The rows "
            "were answered all the same. Write the categories as the training table did.",
            UnseenCategoryWarning,
        )
    empty = [place for place in empty if matters[place]]
    if empty:
        warn(
            f"The model uses {listing([schema.names[place] for place in empty])}, but all "
            f"{len(matrix):,} rows have a gap there. They were answered all the same. Check that "
            "no values were lost on the way."
        )
