"""When a node is pure: its rows agree in all that the criterion reads."""

import numpy as np

from treehood.arrays import Bools, Ints
from treehood.components.criterion import Criterion
from treehood.trees.rows import Rows


def find_pure_nodes(criterion: Criterion, rows: Rows, has_one_target: Bools) -> Bools:
    """For each node, given whether all its rows have the same target."""
    sample = rows.sample
    is_pure = has_one_target if criterion.needs_target else np.ones(rows.n_nodes, bool)
    if criterion.reads("X") or not criterion.needs_target:
        return _find_alike(rows, np.arange(len(sample.schema)), is_pure)
    if sample.side and criterion.reads("side"):
        return _find_alike(rows, np.array(sample.side), is_pure)
    return is_pure


def _find_alike(rows: Rows, columns: Ints, is_asked: Bools) -> Bools:
    """Those of the asked nodes whose rows agree in the columns. One gap equals another."""
    is_alike = is_asked.copy()
    node = rows.node
    row = rows.row
    any_row = np.zeros(rows.n_nodes, np.int64)
    any_row[node] = row
    for column in columns:  # most nodes are settled by the first
        is_open = is_alike[node]
        node = node[is_open]
        row = row[is_open]
        if not len(row):
            break
        ours = rows.sample.X[row, np.full(len(row), column)]
        theirs = rows.sample.X[any_row[node], np.full(len(row), column)]
        is_alike[node[(ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))]] = False
    return is_alike
