"""Warnings about training rows, their weights and their target."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from treehood import Array, Column, Component, Criterion, Distance, Schema, Table, Tree
from treehood.cells import lookalikes, positions, unpack, warn
from treehood.text import listing, quote
from treehood_cautions.identifiers import describe_identifier, warn_of_identifiers
from treehood_cautions.inner import is_quiet
from treehood_cautions.new_rows import FindUsed

MANY_CATEGORIES = 100
"""A split on more categories than this fits noise, however many rows there are."""
EMPTY = 0.4
"""A row with values in no more than this share of its columns is almost empty."""


def check_training(
    X: Any, schema: Schema, matrix: Array, classes: Array | None, categorical: Any, used: FindUsed
) -> None:
    """Warn of labels that look alike, and of used columns that only tell the rows apart."""
    if is_quiet():
        return
    if classes is not None and not isinstance(X, Table):  # a Table's `split_target` has warned
        _warn_of_lookalikes("y", classes.tolist())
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


def check_table(table: Table, target: Column) -> Table:
    """The same, when a target is split off. The columns come back declared, to be named once."""
    _warn_of_lookalikes(target.name, target.categories)
    columns = unpack(table).columns
    reasons = {
        series.column.name: why
        for series in columns
        if not series.declared
        and (why := describe_identifier(series.column, series.data, len(columns)))
    }
    warn_of_identifiers(reasons)
    checked = [attrs.evolve(s, declared=True) if s.column.name in reasons else s for s in columns]
    return Table(checked, len(table), table.named, table.notes)


def _warn_of_lookalikes(name: str, labels: Iterable[Any]) -> None:
    if groups := lookalikes(labels):
        warn(
            f"The target {quote(name)} has labels that differ only by case or "
            f"spaces: {groups}. Each is a class of its own; if they are one, spell it one way."
        )


def check_empty_rows(
    schema: Schema,
    points: Array,
    find_row: Callable[[int], int],
    distance: Distance,
    learned: Any,
    measure: Callable[[Array, Array], Array],
) -> None:
    """Warn of a row so empty that it is near to many, since a gap leaves its column out.

    A kNN's emptiest `points` are tried against a sample of the others. `find_row` gives a point's
    first training row, and `measure` the distances between pairs of points.
    """
    if is_quiet() or distance.declared("minkowski") is None or not np.isnan(points.min()):
        return
    has_costs = distance.gap_costs and distance.run(distance.gap_costs, learned=learned) is not None
    if has_costs or not distance.declared("gaps"):
        return
    filled = 1 - np.isnan(points).mean(axis=1)
    is_empty = filled <= EMPTY
    suspects = (is_empty & (filled > 0)).nonzero()[0]
    suspects, others = suspects[filled[suspects].argsort()[:20]], (~is_empty).nonzero()[0]
    if not len(suspects) or len(others) < 10:
        return
    others = others[:: len(others) // 1000 + 1]
    tried, rivals = others[:: len(others) // 60 + 1], np.r_[suspects, others]
    table = measure(tried.repeat(len(rivals)), np.tile(rivals, len(tried))).reshape(len(tried), -1)
    table[tried[:, None] == rivals] = np.inf
    wins = (table[:, : len(suspects)] < table[:, len(suspects) :].min(axis=1)[:, None]).sum(axis=0)
    if wins.max() >= max(10, len(tried) / 4):
        point = suspects[wins.argmax()]
        row = find_row(point)
        names = [schema.names[at] for at in (~np.isnan(points[point])).nonzero()[0]]
        takes_costs = "gaps" in distance.defaults
        remedy = f"{distance.name if takes_costs else 'gower'}(gaps='expected')"
        warn(
            f"Training row {row:,} (counting from 0) has values only in {listing(names)}. A "
            "missing value leaves its column out, so that row is the nearest neighbour of "
            f'{wins.max()} of the {len(tried)} rows tried. Drop it, or use the distance "{remedy}".'
        )


def check_weights(weights: Array | None, counters: Sequence[Component], large: float) -> None:
    """Warn of `large` row weights, given the plugins that count them as rows."""
    if weights is None or is_quiet():
        return
    if (mean := weights[weights > 0].mean()) >= large:
        warn(
            f"The weights average {mean:,.0f}, and a row of that weight counts as so many rows in "
            f"{listing([plugin.name for plugin in counters])}. Chance patterns will look real. "
            "Unless the weights count repeated rows, divide them by their mean."
        )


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
