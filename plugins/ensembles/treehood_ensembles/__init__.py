"""Random forests."""

import treehood


@treehood.hookimpl
def treehood_models() -> list[str]:
    return [
        "treehood_ensembles.forest:ForestClassifier",
        "treehood_ensembles.forest:ForestRegressor",
    ]
