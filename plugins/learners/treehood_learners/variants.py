"""Model trees and extremely randomised trees."""

from typing import Any

import treehood
from treehood_learners.specs import write_spec


@treehood.recipe(tasks=["regression"])
def m5(task: str, *, smoothing: float = 15, **settings: Any) -> Any:
    """Quinlan's M5, after Wang and Witten: a tree with a small linear formula in each leaf.

    It splits by the fall in standard deviation, and is pruned and smoothed by the pruner `m5`.
    Categories are split on, but are in no formula.

    >>> m5("regression").fit([[x] for x in range(9)], range(0, 18, 2)).predict([[4.25]]).round(3)
    array([8.5])
    """
    defaults: dict[str, Any] = {
        "criterion": "standard_deviation",
        "stopping": "min_samples_split(3)",
        "categorical_split": "auto(binary=True)",
        "leaf": "linear",
        "pruning": write_spec("pruner", "m5", smoothing=smoothing),
    }
    return treehood.TreeRegressor(**(defaults | settings))


@treehood.recipe()
def extra_trees(task: str, **settings: Any) -> Any:
    """Geurts's extremely randomised trees: a forest with random thresholds, and no bootstrap.

    A node draws the square root of the number of columns or, in regression, all of them.

    >>> forest = extra_trees("classification").fit([[1], [2], [8], [9]], list("aabb"))
    >>> forest.predict([[3], [7]]).tolist()
    ['a', 'b']
    """
    defaults: dict[str, Any] = {"numeric_split": "random_threshold", "bootstrap": False}
    if task == "regression":
        defaults["max_features"] = "all"
        return treehood.ForestRegressor(**(defaults | settings))
    return treehood.ForestClassifier(**(defaults | settings))
