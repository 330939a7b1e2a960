"""Thresholds that are placed by the training rows' own values, as other programs place them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

import treehood
from treehood import Along, Array, Column, Thresholds, Values

_SLACK = 1e-6
_CLOSEST = 1e-5
_MOST_NEEDED = 25
_MOST_DECIMALS = 7


@treehood.split_shape(columns="number", padding=True)
def value_threshold(values: Values) -> Thresholds:
    """x <= t, where t is the largest of the node's values on the low side, as in ctree.

    >>> model = treehood.TreeClassifier(numeric_split="value_threshold")
    >>> print(model.fit([[1], [2], [4]], list("aab")).tree_.node(1).condition)
    x0 <= 2
    """
    return Thresholds(_allow_for_float32(values.x[..., :-1], values.x[..., 1:]))


def _allow_for_float32(threshold: Array, next_value: Array) -> Array:
    """Thresholds that are values, raised so that the value stays below at either precision.

    As a float32, 0.3 is 0.30000001, which `x <= 0.3` would send the other way. And a threshold
    that came from the float32 0.7 is 0.69999999, which would do the same to 0.7.

    >>> _allow_for_float32(np.array([0.3, np.float32(0.7), 2]), np.full(3, 9)).tolist()
    [0.30000001192092896, 0.7, 2.0]
    """
    single = threshold.astype(np.float32)
    has_fraction = threshold % 1 != 0
    twin = np.where(has_fraction, single, threshold)
    was_single = has_fraction & (single == threshold)
    twin[was_single] = single[was_single].astype(str).astype(np.float64)
    return np.where((threshold < twin) & (twin < next_value), twin, threshold)


@treehood.split_shape(columns="number", padding=True)
def rpart_threshold(values: Values) -> Thresholds:
    """x < t, for every midpoint t: as in rpart, a value exactly there goes with the higher ones.

    It is stored as x <= the number just below t.

    >>> model = treehood.TreeClassifier(numeric_split="rpart_threshold").fit([[1], [3]], list("ab"))
    >>> model.predict([[1.99], [2]]).tolist()
    ['a', 'b']
    """
    low = values.x[..., :-1]
    high = values.x[..., 1:]
    middle = low / 2 + high / 2
    # Rounding may leave it a hair below a short number, which reads better and parts the same rows.
    short = middle.round(_MOST_DECIMALS)
    just_below = np.nextafter(middle, low)
    is_hair_below = (
        (middle < short) & (short - middle <= 2 * (middle - just_below)) & (short <= high)
    )
    just_below[is_hair_below] = np.nextafter(short[is_hair_below], -np.inf)
    return Thresholds(just_below)


class _Training(NamedTuple):
    values: list[Array]
    """Each column's, ascending."""
    n_classes: int


def _note_training(X: Array, n_classes: int, columns: Sequence[Column]) -> _Training:
    values = [x[:0] if one.is_category else np.sort(x) for x, one in zip(X.T, columns, strict=True)]
    return _Training(values, n_classes)


@treehood.split_shape(columns="number", padding=True, task="classification", learn=_note_training)
def c45_threshold(
    values: Values, score: Callable[[Along], Array], learned: _Training
) -> Thresholds:
    """C4.5's cuts: each side needs a tenth of the rows for each class, though never more than 25.

    The threshold is the largest value in the whole training set that is at most the midpoint. As in
    Weka's J48, values within 1e-5 are not parted, and a cut must beat a lower one by 1e-6.

    >>> X = {"size": [1, 9, 4, 4, 4], "kind": list("ppqqq")}
    >>> model = treehood.TreeClassifier(numeric_split="c45_threshold").fit(X, list("abccc"))
    >>> print(model.tree_.node(3).condition)  # only 1 and 9 are left to part, and 4 is below 5
    size <= 4
    """
    x = values.x
    below = values.rows.cumsum(axis=-1)
    total = below[..., -1:]
    below = below[..., :-1]
    needed = np.minimum(0.1 * total / learned.n_classes, _MOST_NEEDED)
    fits = np.minimum(below, total - below) >= needed - _SLACK
    fits &= x[..., :-1] + _CLOSEST < x[..., 1:]
    scores = np.where(fits, score(Along(x[..., None, :])), -np.inf)
    cut = _find_last_to_win(scores)

    low, high = (np.take_along_axis(x, at, axis=-1) for at in (cut, cut + 1))
    middle = low / 2 + high / 2
    threshold = np.full(low.shape, np.nan)
    for column in set(np.ravel(values.column).tolist()):
        seen = learned.values[column]
        at = (values.column[..., None] == column) & (cut >= 0)
        threshold[at] = seen[seen.searchsorted(middle[at] + _SLACK, "right") - 1]
    threshold = np.where(threshold >= high, low, threshold)  # so large that the middle rounded up
    threshold = _allow_for_float32(threshold, high)
    return Thresholds(threshold, n_candidates=(scores > -np.inf).sum(axis=-1))


def _find_last_to_win(scores: Array) -> Array:
    """Going upwards from a score of 0, the last cut to beat the one kept by the slack; or -1."""
    scores = np.concatenate([np.zeros_like(scores[..., :1]), scores], axis=-1)
    # A cut that beats all before it is sure to be kept, so the walk can start at the last such.
    is_sure = scores[..., 1:] > np.maximum.accumulate(scores, axis=-1)[..., :-1] + _SLACK
    kept = (is_sure * np.arange(1, scores.shape[-1])).max(axis=-1, keepdims=True)
    while True:
        wins = scores > np.take_along_axis(scores, kept, axis=-1) + _SLACK
        if not wins.any():
            return kept - 1
        kept = np.maximum(kept, wins.argmax(axis=-1, keepdims=True))
