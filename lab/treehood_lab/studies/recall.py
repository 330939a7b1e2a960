"""How many of the true neighbours an approximate index finds."""

from typing import Any

import numpy as np

import treehood
from treehood_lab.inputs.examples import Examples
from treehood_lab.studies.frames import columns_for

MOST_QUERIES = 500
"""The held-out rows of a fold that are searched for exactly. More would undo the index's gain."""


def index_recall(model: Any, train: Examples, held: Examples) -> float | None:
    """The share of the k nearest that a fitted kNN finds. None for an exact one, or no kNN.

    A row that ties with the k-th nearest is as good as that one.
    """
    if not isinstance(model, treehood.KNNClassifier | treehood.KNNRegressor):
        return None
    index = model.index
    index = treehood.component("index", index) if isinstance(index, str) else index
    if index.declared("exact"):
        return None
    exact = type(model)(**model.get_params()).set_params(index="treehood/auto")
    queries = columns_for(model, held.take(slice(None, None, -(-len(held) // MOST_QUERIES))))
    with treehood.inner_fits():
        exact.fit(columns_for(model, train), train.y, train.weights)
        true, found = exact.kneighbors(queries)[0], model.kneighbors(queries)[0]
    return float(np.mean(found <= true[:, -1:] * (1 + 1e-9)))
