"""An outside plugin with a split shape, an index, a reader and a model."""

import json

import numpy as np

import treehood


@treehood.split_shape(columns="number")
def thirds(values):
    n = values.x.shape[-1]
    branch = np.arange(n) * 3 // n
    return np.broadcast_to(branch, values.x.shape)[..., None, :]


@treehood.index(exact=False, minkowski=[2])
def first_column(points):
    """The points that are nearest in the first column alone."""
    return lambda queries, k: np.abs(queries[:, :1] - points[:, 0]).argsort(axis=1)[:, : 8 * k]


@treehood.reader(suffixes=[".jsonl"])
def json_lines(file):
    yield [json.loads(line) for line in file]


@treehood.model(version=1)
class Doubled(treehood.Model):
    task = "regression"

    def __init__(self, depth=2):
        self.depth = depth

    def fit(self, X, y, sample_weight=None):
        self.tree_ = treehood.TreeRegressor(max_depth=self.depth).fit(X, y, sample_weight)
        return self

    def predict(self, X):
        return 2 * self.tree_.predict(X)

    def get_state(self):
        return {"tree": self.tree_}

    def set_state(self, state):
        self.tree_ = state["tree"]


@treehood.hookimpl
def treehood_split_shapes():
    return [thirds]


@treehood.hookimpl
def treehood_indexes():
    return [first_column]


@treehood.hookimpl
def treehood_readers():
    return [json_lines]


@treehood.hookimpl
def treehood_models():
    return [Doubled]
