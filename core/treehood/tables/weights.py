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
    class_weight: object, classes: Array, codes: Array, weights: Array | None
) -> Array | None:
    """Each row's own weight, times that of its class. None if all rows weigh 1."""
    per_class = weigh_classes(class_weight, classes, codes, weights)
    if per_class is None:
        return weights
    weights = per_class[codes] if weights is None else per_class[codes] * weights
    if not weights.any():
        raise SettingError("class_weight is zero for every row, which leaves none to learn.")
    return weights


def weigh_rows_by_each(
    class_weight: object, classes: Sequence[Array] | None, codes: Array, weights: Array | None
) -> Array | None:
    """`weigh_rows` for several targets, given `codes[row, target]`. Their weights multiply."""
    if class_weight is None or classes is None:
        return weights
    product = np.ones(len(codes)) if weights is None else weights
    by_target = weigh_each_target(class_weight, classes, codes, weights)
    for per_class, own_codes in zip(by_target, codes.T, strict=True):
        product = product * per_class[own_codes]
    if not product.any():
        raise SettingError("class_weight is zero for every row, which leaves none to learn.")
    return product


def weigh_each_target(
    class_weight: object, classes: Sequence[Array], codes: Array, weights: Array | None
) -> list[Array]:
    """`weigh_classes` for each of several targets."""
    each = [class_weight] * len(classes) if isinstance(class_weight, str) else class_weight
    if not (isinstance(each, list | tuple) and len(each) == len(classes)):
        raise SettingError(
            f"class_weight is {class_weight!r}, but there are {len(classes)} targets. Give "
            '"balanced", or a list with a dict (or None) for each target.'
        )
    found = []
    for given, own_classes, own_codes in zip(each, classes, codes.T, strict=True):
        per_class = weigh_classes(given, own_classes, own_codes, weights)
        found.append(np.ones(len(own_classes)) if per_class is None else per_class)
    return found


def weigh_classes(
    class_weight: object, classes: Array, codes: Array, weights: Array | None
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

    They add up to the number of rows that the table stands for. Where the rows' own weights are
    whole numbers, that is their sum. Any others are no counts, and nor are class weights.

    >>> rescale_to_rows(np.array([0.75, 0.25]), np.array([0.75, 0.25])).tolist()
    [1.5, 0.5]
    """
    present = weights > 0
    n_rows = float(present.sum())
    if own_weights is not None and _are_whole(own_weights[present]):
        n_rows = _total(own_weights[present])
    if n_rows == _total(weights):
        return weights
    relative: Array = weights / weights.max()  # so that equal weights come out exactly equal to 1
    return relative * (n_rows / _total(relative))


def name_weighting(weights: Array, class_weight: object) -> str:
    """What the weights are, for `Tree.weighting`."""
    present = weights[weights > 0]
    if (present == 1).all():
        return "none"
    are_counts = class_weight is None and present.mean() < LARGE_WEIGHT and _are_whole(present)
    return "repeats" if are_counts else "weights"


def _are_whole(weights: Array) -> bool:
    return not (weights % 1).any()


def _total(weights: Array) -> float:
    """Their sum, rounded alike in whatever order the rows come."""
    return float(np.sort(weights[weights > 0]).sum())


def _balance(n_classes: int, codes: Array, weights: Array | None) -> Array:
    """Class weights that give every class the same total."""
    if weights is not None:  # so that the sums are rounded alike in whatever order the rows come
        order = weights.argsort()
        codes = codes[order]
        weights = weights[order]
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
    names = list(dict.fromkeys(names))
    place = _places(labels)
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


def warn_of_large_counts(weights: Array | None, counters: Sequence[Component]) -> None:
    """Warn of large whole weights, given the plugins that count them as rows.

    Nothing tells a survey's weights from the counts of a large summary table.
    """
    if weights is None or is_quiet() or not _are_whole(weights):
        return
    mean = weights[weights > 0].mean()
    if mean >= LARGE_WEIGHT:
        warn(
            f"The weights are whole numbers that average {mean:,.0f}, so each counts as that many "
            f"rows in {listing([plugin.name for plugin in counters])}. If they are a survey's "
            "weights, and not counts of repeated rows, divide them by their mean."
        )
