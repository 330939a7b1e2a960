"""A warning of training rows so empty that they are near to everything."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.components.distance import Distance
from treehood.errors import warn
from treehood.folds import is_quiet
from treehood.tables.table import Schema
from treehood.text import listing

EMPTY = 0.4
"""A row with values in no more than this share of its columns is almost empty."""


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
