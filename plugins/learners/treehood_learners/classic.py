"""The three classic tree learners."""

from typing import Any

import treehood
from treehood_learners.specs import write_spec


@treehood.recipe(tasks=["classification"])
def id3(task: str, **settings: Any) -> Any:
    """Quinlan's ID3: the column of most information gain, a branch for each value, no pruning.

    >>> print(id3("classification").fit({"sky": ["sun", "rain", "fog"]}, ["go", "stay", "go"]))
    all rows  [go: 2, stay: 1]
    |-- sky = fog -> go  [go: 1]
    |-- sky = rain -> stay  [stay: 1]
    `-- sky = sun -> go  [go: 1]
    """
    defaults: dict[str, Any] = {
        "criterion": "mutual_information",
        "categorical_split": "multiway",
        "identifiers": "keep",
    }
    return treehood.TreeClassifier(**(defaults | settings))


@treehood.recipe(tasks=["classification"])
def c45(task: str, *, confidence: float = 0.25, raising: bool = True, **settings: Any) -> Any:
    """Quinlan's C4.5: gain ratio, two rows in two branches at least, and pessimistic pruning.

    >>> c45("classification", confidence=0.1).pruning
    'pessimistic(confidence=0.1)'
    """
    defaults: dict[str, Any] = {
        "criterion": "c45_gain_ratio",
        "categorical_split": "multiway",
        "min_samples_leaf": 2,
        "label_ties": "first",
        "pruning": write_spec("pruner", "pessimistic", confidence=confidence, raising=raising),
    }
    return treehood.TreeClassifier(**(defaults | settings))


@treehood.recipe()
def cart(
    task: str,
    *,
    alpha: float | None = None,
    cost: str = "impurity",
    one_se: bool = False,
    **settings: Any,
) -> Any:
    """Breiman's CART: yes/no splits by Gini or variance, pruned by cost and complexity.

    Unless `alpha` is given, it is chosen by ten-fold cross-validation.

    >>> cart("regression", alpha=2).fit([[1], [2], [3], [4]], [10, 12, 30, 34]).n_leaves_
    2
    """
    defaults: dict[str, Any] = {
        "categorical_split": "auto(binary=True)",
        "pruning": write_spec("pruner", "cost_complexity", alpha=alpha, cost=cost, one_se=one_se),
    }
    if task == "regression":
        return treehood.TreeRegressor(**(defaults | settings))
    defaults |= {"criterion": "gini", "label_ties": "first"}
    return treehood.TreeClassifier(**(defaults | settings))
