"""Shapes for numbers, dates and ordered categories."""

from collections.abc import Callable

import numpy as np

import treehood
from treehood import Along, Array, Values, Within

EXHAUSTIVE = 128
_REFINEMENTS = 2


@treehood.split_shape(columns="number", every_threshold=True)
def threshold(values: Values) -> Along:
    """x <= t, for every t halfway between two neighbouring values.

    >>> print(treehood.TreeClassifier().fit([[1], [2], [4]], list("aab")).tree_.node(1).condition)
    x0 <= 3
    """
    return Along(values.x[..., None, :])


@treehood.split_shape(columns="number", name="range")
def interval(
    values: Values, score: Callable[[Within], Array], tolerance: Array
) -> list[Along | Within]:
    """low < x <= high, where that beats the column's best threshold.

    Up to 128 distinct values, every interval is tried. Above that, the best interval on a grid of
    that many cuts has each end in turn moved to its best place.

    >>> model = treehood.TreeClassifier(numeric_split="range").fit([[1], [2], [3]], list("aba"))
    >>> print(model.tree_.node(1).condition)
    1.5 < x0 <= 2.5
    """
    n_values = values.x.shape[-1]
    cuts = np.arange(n_values - 1)  # cut i lies after value i
    grid = cuts if n_values <= EXHAUSTIVE else np.linspace(0, cuts[-1], EXHAUSTIVE).astype(int)
    lower, upper = (grid[end] for end in np.triu_indices(len(grid), 1))

    def find_best(low: Array, high: Array, gaps: bool) -> tuple[Array, Array]:
        scores = score(Within(low + 1, high, gaps=gaps))
        top = scores.max(axis=-1, keepdims=True)
        margin = np.maximum(tolerance[..., None], 1e-12 * np.abs(np.nan_to_num(top, neginf=0)))
        best = (scores >= top - margin).argmax(axis=-1)[..., None]
        low, high, _ = np.broadcast_arrays(low, high, scores)
        return np.take_along_axis(low, best, -1), np.take_along_axis(high, best, -1)

    def propose(gaps: bool) -> Within:
        if n_values <= EXHAUSTIVE:
            return Within(lower + 1, upper, gaps=gaps)
        low, high = find_best(lower, upper, gaps)
        for _ in range(_REFINEMENTS):
            low, high = find_best(low, np.maximum(cuts, low + 1), gaps)
            low, high = find_best(np.minimum(cuts, high - 1), high, gaps)
        return Within(low + 1, high, gaps=gaps, n_candidates=len(cuts) * (len(cuts) - 1) // 2)

    return [threshold(values), *map(propose, [True, False] if values.has_gaps else [False])]
