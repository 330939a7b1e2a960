"""`Model`, the tree and kNN classes, and how they are saved."""

from treehood.hookspecs import hookimpl


@hookimpl
def treehood_models() -> list[str]:
    """The core offers its own classes as any plugin does, so that a model file can name them."""
    return [
        "treehood.estimators.tree_models:TreeClassifier",
        "treehood.estimators.tree_models:TreeRegressor",
        "treehood.estimators.knn:KNNClassifier",
        "treehood.estimators.knn:KNNRegressor",
        "treehood.estimators.nearest:NearestNeighbors",
    ]
