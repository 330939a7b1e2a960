"""Warnings about rows to be answered, which lack what the model would know them by."""

from collections.abc import Callable, Sequence

import numpy as np

from treehood.arrays import Array
from treehood.errors import UnseenCategoryWarning, warn
from treehood.folds import is_quiet
from treehood.tables.table import Schema
from treehood.text import listing
from treehood.trees.tree import Tree

FEWEST_ROWS = 3
"""In fewer new rows than this, a column of unseen values or gaps is ordinary."""
RARE = 0.002
"""A column of new rows is warned of as empty if that is less likely than this."""
MANY_STOPS = 0.1
"""More than this share of new rows, and more than `FEWEST_ROWS`, should not stop at a gap."""

ListTrees = Callable[[], Sequence[Tree]]
FindUsed = Callable[[], Array]
"""Says of each column whether the model uses it. It is asked only once a column looks wrong."""


def measure_gaps(matrix: Array) -> Array:
    """Each column's share of gaps, in a few hundred evenly spaced rows."""
    rows = matrix[:: 1 + len(matrix) // 500]
    shares: Array = np.add.reduce(np.isnan(rows)) / len(rows)
    return shares


def check_new_rows(
    schema: Schema, matrix: Array, gaps: Array | None, used: FindUsed, trees: ListTrees
) -> None:
    """Warn of used columns with no value that the model knows. `gaps` are their training shares."""
    if len(matrix) < FEWEST_ROWS or is_quiet():
        return
    suspects = np.isnan(matrix[0]) | (schema.is_category & (matrix[0] < 0))
    unseen, empty = [], []
    for place in suspects.nonzero()[0].tolist():
        values, usual_share = matrix[:, place], 0.5 if gaps is None else gaps[place]
        if np.isnan(values).all():
            empty += [place] if usual_share ** len(values) < RARE else []
        elif schema.columns[place].categories and not (values >= 0).any():
            unseen.append(place)
    stops = "" if gaps is None else _describe_stops(schema, matrix, gaps, trees)
    if not (unseen or empty or stops):
        return
    matters = used()
    if unseen := [place for place in unseen if matters[place]]:
        warn(
            f"No value in {listing([schema.names[place] for place in unseen])} is a category that "
            f"the model has, such as {listing(schema.columns[unseen[0]].categories, 3)}. The rows "
            "were answered all the same. Write the categories as the training table did.",
            UnseenCategoryWarning,
        )
    if empty := [place for place in empty if matters[place]]:
        warn(
            f"The model uses {listing([schema.names[place] for place in empty])}, but all "
            f"{len(matrix):,} rows have a gap there. They were answered all the same. Check that "
            f"no values were lost on the way. {stops}".rstrip()
        )
    elif stops:
        warn(stops)


def _describe_stops(schema: Schema, matrix: Array, gaps: Array, trees: ListTrees) -> str:
    """Advice, if many rows stop at a gap in columns that had far fewer gaps in training."""
    is_gappier = measure_gaps(matrix) > 2 * gaps + RARE
    if not is_gappier.any() or not (some := trees()[:10]):
        return ""
    rows, stops = matrix[:: 1 + len(matrix) // 500], np.zeros(len(schema))
    for tree in some:
        row, node, share = tree.spread(rows)
        column = tree.splits.column[node]
        is_stopped = ~tree.is_leaf[node] & np.isnan(rows[row, column]) & is_gappier[column]
        stops += np.bincount(column, share * is_stopped, len(schema)) / len(some)
    if stops.sum() <= max(FEWEST_ROWS, MANY_STOPS * len(rows)):
        return ""
    names = [schema.names[at] for at in np.argsort(-stops, kind="stable") if stops[at]]
    return (
        f"About {stops.sum() / len(rows):.0%} of the rows stop at a split on {listing(names, 3)}, "
        "at a gap that no training row had there. They get that node's answer, and their other "
        'values go unused. To send them on, fit with gaps="surrogates" (--gaps surrogates) or '
        'gaps="fractional".'
    )
