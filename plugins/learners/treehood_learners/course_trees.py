"""Trees as two courses' assignments specify them."""

from typing import Any

import treehood


@treehood.recipe(tasks=["classification"])
def cmu_tree(task: str, **settings: Any) -> Any:
    """CMU 10-601's tree: mutual information, only while it exceeds 0; the higher label on a tie.

    >>> print(cmu_tree("classification").fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]))
    all rows -> 1  [0: 2, 1: 2]
    """
    defaults: dict[str, Any] = {
        "criterion": "mutual_information",
        "stopping": "min_gain",
        "label_ties": "last",
        "categorical_split": "multiway",
        "identifiers": "keep",
    }
    return treehood.TreeClassifier(**(defaults | settings))


@treehood.recipe(tasks=["classification"])
def pomona_tree(task: str, **settings: Any) -> Any:
    """Pomona CS158's tree: the split that leaves the fewest mistakes, even if it saves none.

    >>> pomona_tree("classification").fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).n_leaves_
    4
    """
    defaults: dict[str, Any] = {
        "criterion": "error",
        "categorical_split": "multiway",
        "identifiers": "keep",
    }
    return treehood.TreeClassifier(**(defaults | settings))
