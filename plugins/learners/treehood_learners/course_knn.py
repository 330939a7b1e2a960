"""kNN as two courses' assignments specify it."""

from typing import Any

import treehood

_BY_THE_BOOK: dict[str, Any] = {
    "distance_ties": "first",
    "label_ties": "first",
    "identifiers": "keep",
}


@treehood.recipe(tasks=["classification"])
def cmu_knn(task: str, **settings: Any) -> Any:
    """CMU 10-601's kNN: unscaled, the earlier row on equal distances, the lower label on a tie.

    >>> cmu_knn("classification", k=2).fit([[0], [4]], [1, 0]).predict([[1]]).tolist()
    [0]
    """
    return treehood.KNNClassifier(**(_BY_THE_BOOK | settings))


@treehood.recipe(tasks=["classification"])
def pomona_knn(task: str, **settings: Any) -> Any:
    """Pomona CS158's kNN: the 3 nearest by Euclidean distance.

    The assignment states no tie rule. Here the earlier row wins, and then the lower label.

    >>> model = pomona_knn("classification").fit([[0], [1], [2], [9]], [1, -1, -1, 1])
    >>> model.predict([[0]]).tolist()
    [-1]
    """
    return treehood.KNNClassifier(k=3, **_BY_THE_BOOK).set_params(**settings)
