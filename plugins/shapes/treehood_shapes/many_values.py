"""The default shape for categories, under which a column of many values cannot win by memorising.

Given enough values, some set of them always fits the training rows. So before it splits such a
column, a node measures how much of the values' differences is more than chance would give.
"""

import numpy as np

import treehood
from treehood import Along, Array, SplitShape, Values
from treehood_shapes.categories import multiway, order_values, subset

_SMALL_TABLE = 30
"""A table of fewer rows is an example to work by hand, and gets the textbook's splits."""
_FEWEST_ROWS = 20
"""A smaller node can hardly tell a real difference between values from chance."""
_STANDARD_ERRORS_IN_TREE = 3
"""The values must differ by so much more than chance. A large tree asks at thousands of nodes."""
_STANDARD_ERRORS_IN_FOREST = 2
"""A forest averages its false splits away."""


def _choose_plain_shape(
    n_values: int, n_rows: float, in_forest: bool, *, binary: bool, few: int
) -> SplitShape | None:
    if n_values > few and n_rows >= _SMALL_TABLE:
        return None
    return subset if binary or in_forest else multiway


@treehood.split_shape(
    columns="category",
    unseen="rest",
    padding=True,
    min_rows=_FEWEST_ROWS,
    instead=_choose_plain_shape,
)
def auto(values: Values, in_forest: bool, *, binary: bool = False, few: int = 12) -> list[Along]:
    """`multiway` for a column of `few` values; `subset` in a forest, or with `binary`.

    A column of more values is split in two, and only at a node where its values differ by more than
    chance. Each value's mean is drawn towards the node's, as far as its rows are too few to trust.
    The values are cut in the order of those means, and rare and new ones stay together.

    >>> X = {"shop": [f"s{number}" for number in range(20)] * 5}
    >>> treehood.TreeClassifier().fit(X, [0, 1] * 50).n_leaves_  # the shop decides
    2
    >>> treehood.TreeClassifier().fit(X, [0, 1, 1] * 33 + [0]).n_leaves_  # it does not
    1
    """
    rows = values.effective_rows
    totals, offsets, variance = _compare_with_node(values)
    # A lone row cannot show that its value matters, unless its weight is a count of rows.
    is_repeated = np.maximum(values.rows, rows) > 1
    margin = _STANDARD_ERRORS_IN_FOREST if in_forest else _STANDARD_ERRORS_IN_TREE
    prior_rows = _estimate_prior_rows(rows * is_repeated, offsets, variance, margin)

    # With fewer rows than that, a value's own mean would predict worse than the node's.
    is_trusted = is_repeated & (rows > prior_rows)
    if not is_trusted.any():
        return []
    pooled_rows = np.where(is_trusted, 0, rows)
    n_pooled = pooled_rows.sum(axis=-1, keepdims=True)
    pool = (offsets * pooled_rows).sum(axis=-1, keepdims=True) / (n_pooled + prior_rows)
    smoothed = np.where(is_trusted, offsets * rows / (rows + prior_rows), pool)

    # One more value, of no weight, stands for the categories that the node lacks.
    smoothed = np.concatenate([smoothed, pool], axis=-1)
    weights = np.concatenate([rows, np.zeros_like(n_pooled)], axis=-1)
    keys = order_values(smoothed, weights, totals)
    return [Along(keys[..., :-1], rest=keys[..., -1])]


def _compare_with_node(values: Values) -> tuple[Array, Array, Array]:
    """The node's sums `[class, ...]`, each value's mean less the node's `[class, ..., value]`, and
    the variance of the node's rows. Each class is a target of 0 or 1. Regression has one target.
    """
    weights = values.weights
    if hasattr(values, "offsets"):  # several targets, of which those that differ most come first
        offsets = np.moveaxis(values.offsets, -1, 0)
        return (offsets**2 * weights).sum(axis=-1), offsets, np.ones(weights.shape[:-1])
    if hasattr(values, "counts"):
        sums = np.moveaxis(values.counts, -1, 0)
    else:
        sums = (values.means * weights)[None]
    totals = sums.sum(axis=-1)
    overall = totals / weights.sum(axis=-1)
    variance = values.variance if len(sums) == 1 else (overall * (1 - overall)).sum(axis=0)
    means = sums / np.where(weights > 0, weights, 1)
    return totals, means - overall[..., None], variance


def _estimate_prior_rows(rows: Array, offsets: Array, variance: Array, margin: float) -> Array:
    """`[..., 1]`: at how many rows a value's own mean is as good a guess as the node's.

    That is the variance within the values over the true variance between them, as in an analysis
    of variance with random effects. It is infinite unless the values differ by `margin` standard
    errors more than they would by chance.
    """
    chi_square = ((offsets**2).sum(axis=0) * rows).sum(axis=-1) / variance
    by_chance = np.maximum((rows > 0).sum(axis=-1) - 1, 1)
    excess = chi_square - by_chance
    # Where one class is rare, a few of its rows in a small value give a large sum by luck.
    kurtosis = np.maximum(2 / variance - 6, 0) if len(offsets) > 1 else 0
    smallness = (1 / np.where(rows > 0, rows, np.inf)).sum(axis=-1)
    is_real = excess > margin * np.sqrt(2 * by_chance + kurtosis * smallness)
    explained = np.clip(excess / np.maximum(rows.sum(axis=-1) - by_chance, 1), 1e-9, 0.99)
    return np.where(is_real, (1 - explained) / explained, np.inf)[..., None]
