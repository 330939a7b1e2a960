"""What the rows at each node of one depth add up to."""

import attrs
import numpy as np

from treehood import compiled
from treehood.arrays import Bools, Floats, Ints, read_only
from treehood.trees.sample import Sample
from treehood.trees.sorting import ROW
from treehood.trees.sums import exact_sums


@attrs.define(eq=False)
class Nodes:
    """Arrays over nodes. A node with no rows has no use, and its entries mean nothing."""

    rows: Ints
    weight: Floats
    counts: Floats
    mean: Floats
    """Of the target; 0 in classification."""
    mistakes: Floats
    """The weight outside the largest class, or the squared error about the mean."""
    is_pure: Bools

    def take(self, which: Ints) -> "Nodes":
        return Nodes(
            self.rows[which],
            self.weight[which],
            self.counts[which],
            self.mean[which],
            self.mistakes[which],
            self.is_pure[which],
        )


def summarise(sample: Sample, rows: Ints, node: Ints, n_nodes: int) -> Nodes:
    """The totals of `n_nodes` nodes, given the node that each of `rows` is at."""
    if sample.weights is None and sample.classes is not None:
        counts, (weight, mistakes) = np.zeros((n_nodes, sample.n_classes)), np.zeros((2, n_nodes))
        _count(read_only(sample.y), rows, node, counts, weight, mistakes)
        n_rows = weight.astype(np.int64)
        return Nodes(n_rows, weight, counts, np.zeros(n_nodes), mistakes, mistakes == 0)

    y, n_rows = sample.y[rows], np.bincount(node, minlength=n_nodes)
    if sample.weights is None:
        weights, weight = None, n_rows.astype(np.float64)
    else:
        weights = sample.weights[rows]
        weight = exact_sums(weights[:, None], node, n_rows)[:, 0]

    if sample.classes is not None:
        cells = np.bincount(node * sample.n_classes + y, weights, n_nodes * sample.n_classes)
        counts = cells.reshape(n_nodes, -1).astype(np.float64, copy=False)
        mistakes = weight - counts.max(axis=1)
        return Nodes(n_rows, weight, counts, np.zeros(n_nodes), mistakes, mistakes == 0)

    def total(values: Floats) -> Floats:
        weighted = values if weights is None else values * weights
        return exact_sums(weighted[:, None], node, n_rows)[:, 0]

    least, most = np.full(n_nodes, np.inf), np.full(n_nodes, -np.inf)
    np.minimum.at(least, node, y)
    np.maximum.at(most, node, y)
    mean = least + total(y - least[node]) / weight  # exact where the targets are all equal
    mistakes = total((y - mean[node]) ** 2)
    return Nodes(n_rows, weight, np.empty((n_nodes, 0)), mean, mistakes, least >= most)


@compiled.kernel(on_views=True)
def _count(y: Ints, rows: Ints, node: Ints, counts: Floats, sizes: Floats, rest: Floats) -> None:
    """Each node's rows of each class, all its rows, and those outside its largest class."""
    for i in range(len(rows)):
        counts[node[i] & ROW, y[rows[i] & ROW] & ROW] += 1
    for n in range(len(counts)):
        size, largest = 0.0, 0.0
        for k in range(counts.shape[1]):
            size, largest = size + counts[n, k], max(largest, counts[n, k])
        sizes[n], rest[n] = size, size - largest
