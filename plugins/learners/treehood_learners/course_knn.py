"""kNN as two courses' assignments specify it."""

from typing import Any

import treehood

_BY_THE_BOOK: dict[str, Any] = {
    "scale": None,
    "distance_ties": "first",
    "label_ties": "first",
    "identifiers": "keep",
}


def _follow_the_book(settings: dict[str, Any]) -> dict[str, Any]:
    """The courses leave a gap's column out. A student's own `euclidean` decides that itself."""
    is_built_in = treehood.component("distance", "euclidean").provider == "treehood"
    distance = "euclidean(gaps='skip')" if is_built_in else "euclidean"
    return {"distance": distance} | _BY_THE_BOOK | settings


@treehood.recipe(tasks=["classification"])
def cmu_knn(task: str, **settings: Any) -> Any:
    """CMU 10-601's kNN: unscaled, the earlier row on equal distances, the lower label on a tie.

    >>> cmu_knn("classification", k=2).fit([[0], [4]], [1, 0]).predict([[1]]).tolist()
    [0]
    """
    return treehood.KNNClassifier(**_follow_the_book(settings))


@treehood.recipe(tasks=["classification"])
def pomona_knn(task: str, **settings: Any) -> Any:
    """Pomona CS158's kNN: the 3 nearest by Euclidean distance.

    The assignment states no tie rule. Here the earlier row wins, and then the lower label.

    >>> model = pomona_knn("classification").fit([[0], [1], [2], [9]], [1, -1, -1, 1])
    >>> model.predict([[0]]).tolist()
    [-1]
    """
    return treehood.KNNClassifier(**_follow_the_book({"k": 3} | settings))
