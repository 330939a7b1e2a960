"""Growing a tree on an ordered target, such as low, mid and high.

`classes_` is always sorted, since scikit-learn's metrics take the columns of `predict_proba` to be.
But an ordinal criterion needs the declared order. So the tree is grown with its classes numbered
in that order, and they are sorted again once it is finished.
"""

from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array, Ints
from treehood.tables.labels import read_declared_order
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree


def order_classes(sample: Sample, y: Any) -> Sample:
    """The sample, with its classes in the order that `y` declares. Two keep their sorted order."""
    if sample.classes is None or sample.n_classes < 3:
        return sample
    order = read_declared_order(y, sample.y)
    if order is None:
        return sample
    return attrs.evolve(
        sample,
        classes=sample.classes[order],
        y=order.argsort()[sample.y],
        costs=_reorder_costs(sample.costs, order),
    )


def find_places(wanted: Array, classes: Array) -> Ints:
    """Where each of the `wanted` is among the same `classes` in another order."""
    place = {label: number for number, label in enumerate(classes.tolist())}
    return np.array([place[label] for label in wanted.tolist()])


def sort_classes(tree: Tree, classes: Array | None) -> Tree:
    """The same tree, with its classes in the order of `classes_`."""
    if tree.classes is None or classes is None or tree.classes is classes:
        return tree
    order = find_places(classes, tree.classes)
    if (np.diff(order) > 0).all():
        return tree
    estimates = tree.estimates
    if estimates is not None:  # any numbers after the classes' are a leaf's parameters
        estimates = np.hstack([estimates[:, order], estimates[:, len(order) :]])
    return attrs.evolve(
        tree,
        classes=tree.classes[order],
        counts=tree.counts[:, order],
        label=order.argsort()[tree.label],
        costs=_reorder_costs(tree.costs, order),
        estimates=estimates,
        row_leaf=tree.row_leaf and attrs.evolve(tree.row_leaf, class_order=order),
    )


def _reorder_costs(costs: Array | None, order: Ints) -> Array | None:
    return None if costs is None else costs[np.ix_(order, order)]
