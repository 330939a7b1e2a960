"""Each node's mean answer, where there are several targets."""

import numpy as np

from treehood.arrays import Floats
from treehood.trees.rows import Rows


def list_outputs(rows: Rows) -> Floats:
    """`[item, output]`: each row's targets, with a class as a 1 among 0s."""
    several = rows.sample.several
    assert several is not None
    return several.targets.to_outputs(several.look_up(rows.sample.y[rows.row]))


def find_means(rows: Rows, outputs: Floats) -> Floats:
    """`[node, output]`. Gaps are left out, so a node that has only gaps has NaN."""
    weights = np.ones(len(outputs)) if rows.weights is None else rows.weights
    node_weights = np.bincount(rows.node, weights, rows.n_nodes)
    means = np.empty((rows.n_nodes, outputs.shape[1]))
    for place, values in enumerate(outputs.T):
        # Measured from a node's least value, a mean is exact where the values are all equal.
        least = np.full(rows.n_nodes, np.inf)
        is_gap = np.isnan(values)
        np.minimum.at(least, rows.node, np.where(is_gap, np.inf, values))
        excess = np.where(is_gap, 0, values - least[rows.node]) * weights
        known = node_weights
        if is_gap.any():
            known = np.bincount(rows.node, weights * ~is_gap, rows.n_nodes)
        means[:, place] = least + rows.sum_exactly(excess[:, None])[:, 0] / known
    return means


def centre_outputs(rows: Rows) -> Floats:
    """`[item, output]`: each row's outputs less its node's means. A gap is 0."""
    outputs = list_outputs(rows)
    centred: Floats = outputs - find_means(rows, outputs).take(rows.node, axis=0)
    centred[np.isnan(centred)] = 0
    return centred


def find_spreads(rows: Rows) -> Floats:
    """`[node]`: the weighted sum of the squared distances to the node's means."""
    squares = (centre_outputs(rows) ** 2).sum(axis=1)
    weighted = squares if rows.weights is None else squares * rows.weights
    return rows.sum_exactly(weighted[:, None])[:, 0]
