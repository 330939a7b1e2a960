"""Exhaustive search: the tree of lowest training error, and of fewest leaves among those."""

import treehood


@treehood.hookimpl
def treehood_models() -> list[str]:
    return ["treehood_optimal.estimator:OptimalTreeClassifier"]
