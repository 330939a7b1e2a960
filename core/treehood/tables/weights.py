"""How `class_weight` and the rows' own weights become one weight for each row."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.components.base import Component
from treehood.errors import SettingError, suggest, warn
from treehood.folds import inner_fits, is_quiet
from treehood.tables.labels import read_labels
from treehood.text import listing

LARGE_WEIGHT = 100
"""Weights that average this much are more often a survey's than counts of repeated rows."""


def weigh_rows(
    class_weight: Any, classes: Array, codes: Array, weights: Array | None
) -> Array | None:
    """Each row's own weight, times that of its class. None if all rows weigh 1."""
    per_class = weigh_classes(class_weight, classes, codes, weights)
    if per_class is None:
        return weights
    weights = per_class[codes] if weights is None else per_class[codes] * weights
    if not weights.any():
        raise SettingError("class_weight is zero for every row, which leaves none to learn.")
    return weights


def weigh_classes(
    class_weight: Any, classes: Array, codes: Array, weights: Array | None
) -> Array | None:
    """A weight for each class. Only the ratios of given ones count, so the lightest becomes 1."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        return _balance(len(classes), codes, weights)
    if not isinstance(class_weight, Mapping):
        raise SettingError(
            f'class_weight is {class_weight!r}; give "balanced", or a weight for each label, such '
            f"as {{{classes.tolist()[-1]!r}: 5}}."
        )
    given = _look_up(class_weight, classes.tolist())
    return given / given[given > 0].min() if given.any() else given


def rescale_to_rows(weights: Array, own_weights: Array | None) -> Array:
    """The weights, for a plugin that counts them as rows.

    They add up to the number of rows that the table stands for: the sum of the rows' own weights,
    or the number of rows if that is more. So class weights add no rows.

    >>> rescale_to_rows(np.array([0.75, 0.25]), np.array([0.75, 0.25])).tolist()
    [1.5, 0.5]
    """
    present = weights > 0
    n_rows = float(present.sum())
    if own_weights is not None:
        n_rows = max(n_rows, _total(own_weights[present]))
    if n_rows == _total(weights):
        return weights
    relative: Array = weights / weights.max()  # so that equal weights come out exactly equal to 1
    return relative * (n_rows / _total(relative))


def name_weighting(weights: Array, class_weight: Any) -> str:
    """What the weights are, for `Tree.weighting`."""
    if ((present := weights[weights > 0]) == 1).all():
        return "none"
    are_counts = class_weight is None and present.mean() < LARGE_WEIGHT and not (present % 1).any()
    return "repeats" if are_counts else "weights"


def _total(weights: Array) -> float:
    """Their sum, rounded alike in whatever order the rows come."""
    return float(np.sort(weights[weights > 0]).sum())


def _balance(n_classes: int, codes: Array, weights: Array | None) -> Array:
    """Class weights that give every class the same total."""
    if weights is not None:  # so that the sums are rounded alike in whatever order the rows come
        order = weights.argsort()
        codes, weights = codes[order], weights[order]
    totals = np.bincount(codes, weights, n_classes)
    share = totals.sum() / np.count_nonzero(totals)
    balanced: Array = np.divide(share, totals, out=np.ones(n_classes), where=totals > 0)
    return balanced


def _look_up(given: Mapping[Any, Any], labels: list[Any]) -> Array:
    place = find_labels("class_weight", given, labels)
    weights = np.ones(len(labels))
    for label, weight in given.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise SettingError(
                f"class_weight gives {label!r} {weight!r}; give a number of 0 or more."
            )
        if label in place:
            weights[place[label]] = weight
    return weights


def find_labels(setting: str, names: Iterable[Any], labels: list[Any]) -> dict[Any, int]:
    """The labels' numbers, once the names in a setting are known to be labels of the whole table.

    A spare name is no slip if every label is named too: another library's fold may lack it.
    """
    names, place = list(dict.fromkeys(names)), _places(labels)
    if any(name not in place for name in names):
        with inner_fits() as y:
            whole = labels if y is None else read_labels(y, len(y))[0].tolist()
        unknown = [name for name in names if name not in _places(whole)]
        if unknown and len(names) - len(unknown) < len(whole):
            known = suggest(str(unknown[0]), map(str, whole))
            raise SettingError(f"{setting} names {unknown[0]!r}, which is not a label. {known}")
    return place


def _places(labels: list[Any]) -> dict[Any, int]:
    """Each label's number. It is found by its text too, as the keys of TOML and JSON are text."""
    return {key: place for place, label in enumerate(labels) for key in (str(label), label)}


def check_weights(weights: Array | None, counters: Sequence[Component], large: float) -> None:
    """Warn of `large` row weights, given the plugins that count them as rows."""
    if weights is None or is_quiet():
        return
    if (mean := weights[weights > 0].mean()) >= large:
        warn(
            f"The weights average {mean:,.0f}, and a row of that weight counts as so many rows in "
            f"{listing([plugin.name for plugin in counters])}. Chance patterns will look real. "
            "Unless the weights count repeated rows, divide them by their mean."
        )
