"""The part of a tree's or a forest's state that a leaf with `answer` adds."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from treehood.components.leaf import Leaf
from treehood.errors import ModelFileError
from treehood.estimators.model import Model
from treehood.row_leaf import RowLeaf
from treehood.saved import Saved
from treehood.trees.tree import Tree


def to_state(trees: Sequence[Tree]) -> dict[str, Any]:
    """What the leaf learned, and every node's parameters. Empty for any other leaf."""
    row_leaf = trees[0].row_leaf
    if row_leaf is None:
        return {}
    stored = np.concatenate([tree._stored_at(np.arange(len(tree))) for tree in trees])
    part = {
        "as_given": row_leaf.learned,
        "side": list(row_leaf.side),
        "class_order": row_leaf.class_order,
        "parameter_shape": list(row_leaf.parameter_shape),
        "parameters": stored[:, row_leaf.width :],
    }
    return {"row_leaf": part}


def restore(model: Model, state: dict[str, Any], trees: Sequence[Tree]) -> list[Tree]:
    """The loaded trees, with the model's leaf and their parameters, if the state has those."""
    if "row_leaf" not in state:
        return list(trees)
    saved = Saved(state, "state.").part("row_leaf")
    leaf = model._component(Leaf, "leaf")
    if leaf.answer is None:
        raise ModelFileError(f"it needs a leaf that declares answer. {leaf.title} does not.")
    first = trees[0]
    n_classes = first.counts.shape[1]
    class_order = None
    if saved.data.get("class_order") is not None:
        class_order = saved.ints("class_order", n_classes, 0, n_classes)
        saved.require(len(set(class_order)) == n_classes, "class_order", "has a class twice")
    row_leaf = RowLeaf(
        leaf=leaf,
        learned=saved.data.get("as_given"),
        columns=first.schema.columns,
        side=tuple(saved.ints("side", None, 0, len(first.schema)).tolist()),
        n_classes=n_classes,
        n_outputs=len(first.outputs),
        parameter_shape=tuple(saved.ints("parameter_shape", None).tolist()),
        class_order=class_order,
    )
    ends = np.cumsum([len(tree) for tree in trees])
    flat = saved.floats("parameters", int(ends[-1]) * row_leaf.n_parameters, infinite=True)
    parameters = np.split(flat.reshape(ends[-1], row_leaf.n_parameters), ends[:-1])
    return [
        attrs.evolve(tree, row_leaf=row_leaf, estimates=np.column_stack([tree.value, own]))
        for tree, own in zip(trees, parameters, strict=True)
    ]
