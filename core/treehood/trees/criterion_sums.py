"""Making the `Tally` that a criterion has declared it needs."""

import numpy as np

from treehood.arrays import offsets
from treehood.components.criterion import Criterion
from treehood.errors import PluginError
from treehood.text import one_line
from treehood.trees.level import Level
from treehood.trees.output_means import centre_outputs
from treehood.trees.rows import Rows
from treehood.trees.tally import Tally, rank_within


def tally_for(criterion: Criterion, rows: Rows, level: Level) -> Tally:
    """What the criterion has declared that it needs."""
    own: Tally | None = rows.make_tally and rows.make_tally(criterion, level)
    if own is not None:
        return own
    if criterion.statistics is not None:
        return _tally_statistics(criterion, rows, level)
    return _tally_rows(criterion, rows) if criterion.needs_rows else tally_answers(rows, level)


def tally_answers(rows: Rows, level: Level) -> Tally:
    """Class counts, or the sum of the targets, or of several's outputs less the node's means."""
    own: Tally | None = rows.make_tally and rows.make_tally(None, level)
    if own is not None:
        return own
    tally = Tally(rows)
    n_classes = rows.sample.n_classes
    if n_classes:
        # Each column reads the slots in its own order, so they had better fit in the cache.
        tally.slots = rows.sample.y.astype(np.uint8 if n_classes <= 256 else np.int32).take(
            rows.row
        )
        tally.values = tally.weights[:, None]
        tally.totals = level.counts
    else:
        tally.slots = np.zeros(len(rows.row), np.uint8)
        outputs = tally.y[:, None] if rows.sample.several is None else centre_outputs(rows)
        tally.values = np.ascontiguousarray(outputs * tally.weights[:, None])
        tally.totals = rows.sum_exactly(tally.values)
    return tally


def _tally_statistics(criterion: Criterion, rows: Rows, level: Level) -> Tally:
    """An impurity takes means, so its statistics end with the weight to divide by."""
    tally = Tally(rows)
    n = len(rows.row)
    several = rows.sample.several
    if several is None:
        y = tally.y - level.mean[rows.node] if criterion.centred else tally.y
    else:
        y = centre_outputs(rows) if criterion.centred else several.look_up(tally.y)
    vectors = criterion.find_statistics(y, **tally.gather_inputs(criterion, criterion.statistics))
    tally.values = np.empty((n, vectors.shape[1] + criterion.is_impurity))
    for position, statistic in enumerate(vectors.T):
        np.multiply(statistic, tally.weights, out=tally.values[:, position])
    if criterion.is_impurity:
        tally.values[:, -1] = tally.weights
    if not np.isfinite(tally.values).all():
        item = np.isfinite(tally.values).all(axis=1).argmin()
        raise PluginError(
            f"{criterion.title} has the statistics {one_line(vectors[item])} for row "
            f"{rows.row[item]}; they must be finite. Has a column that it reads a gap?"
        )
    tally.slots = np.zeros(n, np.uint8)
    tally.totals = rows.sum_exactly(tally.values)
    return tally


def _tally_rows(criterion: Criterion, rows: Rows) -> Tally:
    """A position for each distinct row of a node, in order of the target."""
    tally = Tally(rows)
    cells = {"side": tally.side}
    if "X" in criterion.inputs or criterion.asks(criterion.leaf_value, "X"):
        cells["X"] = rows.sample.X.take(rows.row, axis=0)
    keys = np.column_stack([rows.node, tally.y, *cells.values()])
    order = np.lexsort(keys.T[::-1])
    is_new = np.concatenate([[True], (keys[order[1:]] != keys[order[:-1]]).any(axis=1)])
    distinct = order[is_new]
    slot, n_used = rank_within(rows.node[distinct], rows.n_nodes)
    tally.slots = np.empty(len(order), np.int32)
    tally.slots[order] = slot[is_new.cumsum() - 1]
    tally.values = tally.weights[:, None]
    tally.n_used = n_used
    tally.totals = np.zeros((rows.n_nodes, max(2, int(n_used.max()))))
    np.add.at(tally.totals, (rows.node, tally.slots), tally.weights)
    padded = np.minimum(np.arange(tally.width), n_used[:, None] - 1)
    source = distinct[offsets(n_used)[:-1, None] + padded]
    tally.row_inputs = {name: values[source] for name, values in cells.items()}
    tally.row_inputs["y"] = rows.sample.look_up_targets(rows.row[source]).astype(np.float64)
    return tally
