"""A split that weighs numeric columns together. Its search is imported at first use."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import treehood
from treehood import Array, Column

MAX_COLUMNS = 24
"""A node weighs at most this many columns: those whose own thresholds score best."""
ROWS_PER_TERM = 4
"""With fewer rows than this for each column, a plane would fit noise."""


@treehood.split_shape(columns="several")
def oblique(
    X: Array,
    y: Array,
    weights: Array,
    scores: Array,
    to_beat: float,
    tolerance: float,
    cut: Callable[[Array], Any],
    columns: Sequence[Column],
) -> tuple[Array, float] | None:
    """a x + b y + ... <= t, where that beats every single column.

    A node's rows give a few directions: Fisher's discriminants, sharpened by logistic regression,
    or in regression the least-squares plane. The rows are cut along each like any column. Terms and
    digits are then dropped while the split keeps its lead, so that it reads as a short inequality.
    A row with a gap in any term takes the split's gap branch. Dates and ordered categories are not
    weighed, since a sum of them could not be read.

    >>> X = [[a, b] for a in range(4) for b in range(4)]
    >>> model = treehood.TreeClassifier(numeric_split="oblique").fit(X, [a + b > 3 for a, b in X])
    >>> print(model.tree_.node(1).condition)
    x0 + x1 <= 3.5
    """
    from treehood_shapes.planes import PlaneSearch

    numbers = np.array([column.kind == "number" for column in columns]).nonzero()[0]
    most = min(MAX_COLUMNS, len(y) // ROWS_PER_TERM, np.isfinite(scores[numbers]).sum())
    if most < 2:
        return None
    used = np.sort(numbers[np.argsort(-scores[numbers], kind="stable")[:most]])

    def widen(terms: Array) -> Array:
        direction = np.zeros(len(columns))
        direction[used] = terms
        return direction

    search = PlaneSearch(X[:, used], y, weights, lambda terms: cut(widen(terms)), ROWS_PER_TERM)
    plane = search.find_best(to_beat, tolerance)
    return None if plane is None else (widen(plane.weights), plane.round_threshold())
