"""What an estimator warns of: input that gives an answer, though hardly the one that was meant.

Nothing here is said inside `inner_fits`, and none of it reads a whole table of ordinary numbers.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treehood.arrays import Array, Bools, Floats
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.criterion import Criterion
from treehood.errors import warn
from treehood.estimators.inner import is_quiet
from treehood.estimators.weights import LARGE_WEIGHT
from treehood.tables import Schema, Table, targets
from treehood.tables.identifiers import describe_identifier, warn_of_identifiers
from treehood.tables.table import positions
from treehood.text import listing
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree

MANY_CATEGORIES = 100
"""A split on more categories than this fits noise, however many rows there are."""
FEWEST_ROWS = 3
"""In fewer new rows than this, a column of unseen values or gaps is ordinary."""
EMPTY = 0.4
"""A row with values in no more than this share of its columns is almost empty."""
RARE = 0.002
"""A column of new rows is warned of as empty if that is less likely than this."""
MANY_STOPS = 0.1
"""More than this share of new rows, and more than `FEWEST_ROWS`, should not stop at a gap."""

ListTrees = Callable[[], Sequence[Tree]]
FindUsed = Callable[[], Bools]
"""Says of each column whether the model uses it. It is asked only once a column looks wrong."""


def check_training(
    X: Any, schema: Schema, matrix: Floats, classes: Array | None, categorical: Any, used: FindUsed
) -> None:
    """Warn of labels that look alike, and of used columns that only tell the rows apart."""
    if is_quiet():
        return
    if classes is not None and not isinstance(X, Table):  # a Table's `split_target` has warned
        targets.warn_of_lookalikes("y", classes.tolist())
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
        matters &= [not series.declared for series in X._series.values()]
    warn_of_identifiers({schema.names[at]: why for at, why in reasons.items() if matters[at]})


def check_empty_rows(rows: Any, schema: Schema) -> None:
    """Warn of a row so empty that it is near to many, since a gap leaves its column out.

    `rows` is a kNN's `Neighborhood`. Its emptiest points are tried against a sample of the others.
    """
    points, space = rows.points, rows.space
    if is_quiet() or space is None or not np.isnan(points.min()):
        return
    if space.inputs["gap_costs"] is not None or not rows.distance.declared("gaps"):
        return
    filled = 1 - np.isnan(points).mean(axis=1)
    is_empty = filled <= EMPTY
    suspects = (is_empty & (filled > 0)).nonzero()[0]
    suspects, others = suspects[filled[suspects].argsort()[:20]], (~is_empty).nonzero()[0]
    if not len(suspects) or len(others) < 10:
        return
    others = others[:: len(others) // 1000 + 1]
    tried, rivals = others[:: len(others) // 60 + 1], np.r_[suspects, others]
    pairs = points, tried.repeat(len(rivals)), points, np.tile(rivals, len(tried))
    table = restarting(lambda: rows.measure(points).pairs(*pairs)).reshape(len(tried), -1)
    table[tried[:, None] == rivals] = np.inf
    wins = (table[:, : len(suspects)] < table[:, len(suspects) :].min(axis=1)[:, None]).sum(axis=0)
    if wins.max() >= max(10, len(tried) / 4):
        point = suspects[wins.argmax()]
        row = rows.present[(rows.point_of_row == point).argmax()]
        names = [schema.names[at] for at in (~np.isnan(points[point])).nonzero()[0]]
        takes_costs = "gaps" in rows.distance.defaults
        remedy = f"{rows.distance.name if takes_costs else 'gower'}(gaps='expected')"
        warn(
            f"Training row {row:,} (counting from 0) has values only in {listing(names)}. A "
            "missing value leaves its column out, so that row is the nearest neighbour of "
            f'{wins.max()} of the {len(tried)} rows tried. Drop it, or use the distance "{remedy}".'
        )


def measure_gaps(matrix: Floats) -> Floats:
    """Each column's share of gaps, in a few hundred evenly spaced rows."""
    rows = matrix[:: 1 + len(matrix) // 500]
    shares: Floats = np.add.reduce(np.isnan(rows)) / len(rows)
    return shares


def check_new_rows(
    schema: Schema, matrix: Floats, gaps: Floats | None, used: FindUsed, trees: ListTrees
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
        elif schema.is_category[place] and not (values >= 0).any():
            unseen.append(place)
    stops = "" if gaps is None else _describe_stops(schema, matrix, gaps, trees)
    if not (unseen or empty or stops):
        return
    matters = used()
    if unseen := [place for place in unseen if matters[place]]:
        warn(
            f"No value in {listing([schema.names[place] for place in unseen])} is a category that "
            f"the model saw, such as {listing(schema.columns[unseen[0]].categories, 3)}. The rows "
            "were answered all the same. Write the categories as the training table did."
        )
    if empty := [place for place in empty if matters[place]]:
        warn(
            f"The model uses {listing([schema.names[place] for place in empty])}, but all "
            f"{len(matrix):,} rows have a gap there. They were answered all the same. Check that "
            f"no values were lost on the way. {stops}".rstrip()
        )
    elif stops:
        warn(stops)


def _describe_stops(schema: Schema, matrix: Floats, gaps: Floats, trees: ListTrees) -> str:
    """Advice, if many rows stop at a gap in columns that had far fewer gaps in training."""
    is_gappier = measure_gaps(matrix) > 2 * gaps + RARE
    if not is_gappier.any() or not (some := trees()[:10]):
        return ""
    rows, stops = matrix[:: 1 + len(matrix) // 500], np.zeros(len(schema))
    for tree in some:
        row, node, share = tree.spread(rows)
        column = tree._splits.column[node]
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


def check_weights(weights: Floats | None, counters: Sequence[Component]) -> None:
    """Warn of large row weights, given the plugins that count them as rows."""
    if weights is None or is_quiet():
        return
    if (mean := weights[weights > 0].mean()) >= LARGE_WEIGHT:
        warn(
            f"The weights average {mean:,.0f}, and a row of that weight counts as so many rows in "
            f"{listing([plugin.name for plugin in counters])}. Chance patterns will look real. "
            "Unless the weights count repeated rows, divide them by their mean."
        )


def check_loss(criterion: Criterion, sample: Sample, tree: Tree) -> None:
    """Warn if a tree was cut back by its squared error, though it does not estimate the target."""
    if (
        criterion.leaf_value is None
        or sample.n_classes
        or sample.judge
        or sample.leaf
        or is_quiet()
    ):
        return
    y, weights = sample.y[sample.rows], sample.weights_of(sample.rows)
    mean = np.average(y, weights=weights)
    variance = np.average((y - mean) ** 2, weights=weights)
    # A mean or a median is always within one standard deviation of the mean.
    if sample.side or (tree.value[0] - mean) ** 2 > 1.001 * variance > 0:
        warn(
            f"{criterion.title} has leaves that do not estimate the target itself, but pruning and "
            "validation measure their squared error against it. Good splits may have been removed. "
            "Limit the tree with max_depth or min_samples_leaf instead."
        )
