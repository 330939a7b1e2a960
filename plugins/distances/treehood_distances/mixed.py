"""Distances made for categories, and for tables that mix them with numbers and gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import treehood
from treehood import Array, Column
from treehood_distances.columns import (
    Learned,
    Weights,
    categories_of,
    centre_and_spread,
    classes_of,
    gap_costs_of,
    learn_columns,
    mean_differences,
    unlearned,
    varies,
    weights_of,
)
from treehood_distances.norms import norm, order

_MIXED: dict[str, Any] = {
    "categories": True,
    "gaps": True,
    "own_units": True,
    "column_weights": weights_of,
    "gap_costs": gap_costs_of,
}


def _every_column(learned: Learned) -> Array:
    return np.ones(len(learned["weights"]), bool)


def _learn_mismatches(
    X: Array,
    y: Array,
    columns: Sequence[Column],
    table_columns: Sequence[Column] | None = None,
    *,
    weights: Weights = None,
    gaps: str = "expected",
) -> Learned:
    learned = learn_columns(X, y, columns, table_columns, weights=weights, gaps=gaps)
    if gaps == "expected":
        learned["gap_costs"] = lambda: mean_differences(X, _every_column(learned))
    return learned


@treehood.distance(
    metric=True, learn=_learn_mismatches, minkowski=1, category_columns=_every_column, **_MIXED
)
def hamming(
    u: Array,
    v: Array,
    learned: Learned | None = None,
    *,
    weights: Weights = None,
    gaps: str = "expected",
) -> Any:
    """The share of the columns that differ.

    A gap costs the chance that two training rows differ there. With gaps='skip', only the columns
    that both rows have count.

    >>> float(hamming(np.array([1.0, 2.0, 3.0, 4.0]), np.array([1.0, 2.0, 3.0, 9.0])))
    0.25
    """
    learned = learned or unlearned(u, weights)
    differs = np.sign(np.abs(np.subtract(u, v, dtype=float)))
    return norm(differs, 1, learned) / learned["weights"].sum()


def _learn_ranges(
    X: Array,
    y: Array,
    columns: Sequence[Column],
    table_columns: Sequence[Column] | None = None,
    *,
    weights: Weights = None,
    gaps: str = "expected",
) -> Learned:
    learned = learn_columns(X, y, columns, table_columns, weights=weights, gaps=gaps)
    low = np.fmin.reduce(X)
    high = np.fmax.reduce(X)
    half = high / 2 - low / 2  # a whole range may overflow
    half = np.where(varies(X) & (half > 0), half, np.inf)
    half = np.where(learned["is_category"], 0.5, half)
    if gaps == "expected":
        learned["gap_costs"] = lambda: mean_differences(X, learned["is_category"]) / 2 / half
    return learned | {
        "low": np.where(learned["is_category"], 0, np.nan_to_num(low)),
        "half_range": half,
    }


def _in_ranges(X: Array, learned: Learned) -> Any:
    return (X / 2 - learned["low"] / 2) / learned["half_range"]


@treehood.distance(
    metric=True,
    learn=_learn_ranges,
    minkowski=1,
    transform=_in_ranges,
    category_columns=categories_of,
    **_MIXED,
)
def gower(
    u: Array, v: Array, learned: Learned, *, weights: Weights = None, gaps: str = "expected"
) -> Any:
    """The mean, over the columns, of |u - v| / range, or 0 or 1 for a category.

    The range is that of the training rows. A constant column adds 0, and is counted. A gap costs
    the column's mean difference. With gaps='skip', only the columns that both rows have count.

    >>> model = treehood.KNNClassifier(2, distance="gower").fit([[0, "a"], [10, "b"]], [0, 1])
    >>> model.kneighbors([[2, "a"]])[0].tolist()
    [[0.1, 0.9]]
    """
    apart = np.abs(u / 2 - v / 2) / learned["half_range"]
    apart = np.minimum(apart, np.where(learned["is_category"], 1, np.inf))
    return norm(apart, 1, learned) / learned["weights"].sum()


def _learn_profiles(
    X: Array,
    y: Array,
    columns: Sequence[Column],
    table_columns: Sequence[Column] | None = None,
    *,
    p: float = 2,
    weights: Weights = None,
    gaps: str = "expected",
) -> Any:
    """P(class | value) for every category, each column's headed by those of a gap and of -1."""
    learned = learn_columns(X, y, columns, table_columns, weights=weights, gaps=gaps)
    is_category = learned["is_category"]
    w = learned["weights"]
    classes = classes_of(y)
    prior = np.bincount(classes) / len(classes)
    sizes = np.array([len(column.categories) + 2 for column in columns])[is_category]
    starts = sizes.cumsum() - sizes + 2
    counts = np.zeros((len(prior), sizes.sum()))
    np.add.at(counts, (classes[:, None], _places(X[:, is_category], starts)), 1)
    seen = counts.sum(axis=0)
    profiles = np.where(seen > 0, counts / np.maximum(seen, 1), prior[:, None])
    centre, spread = centre_and_spread(X[:, ~is_category])
    # A category becomes a column for each class. They share its weight, so that gaps elsewhere
    # scale the sum up as they should, and are stretched to make up for that.
    shared = np.tile(w[is_category] / len(prior), len(prior))

    def find_gap_costs() -> Array:
        costs = mean_differences(X, is_category)[~is_category] / spread / 4
        return np.concatenate([costs, np.zeros(len(shared))])

    if gaps == "expected":
        learned["gap_costs"] = find_gap_costs
    return learned | {
        "centre": centre,
        "spread": spread,
        "starts": starts,
        "profiles": profiles * len(prior) ** (1 / order(p=p)),
        "weights": np.concatenate([w[~is_category], shared]),
    }


def _places(codes: Array, starts: Array) -> Any:
    return np.where(np.isnan(codes), -2, codes).astype(np.int64) + starts


def _profiled(X: Array, learned: Learned) -> Array:
    is_category = learned["is_category"]
    numbers = (X[..., ~is_category] - learned["centre"]) / learned["spread"] / 4
    places = np.moveaxis(_places(X[..., is_category], learned["starts"]), -1, 0)
    points = np.empty((len(learned["weights"]), *X.shape[:-1]))  # the batch innermost, for speed
    points[: numbers.shape[-1]] = np.moveaxis(numbers, -1, 0)
    profiles = points[numbers.shape[-1] :]
    profiles[:] = learned["profiles"][:, places].reshape(profiles.shape)
    return np.moveaxis(points, 0, -1)


@treehood.distance(
    metric=lambda p: order(p=p) >= 1,
    learn=_learn_profiles,
    minkowski=order,
    transform=_profiled,
    **_MIXED,
)
def value_difference(
    u: Array,
    v: Array,
    learned: Learned,
    *,
    p: float = 2,
    weights: Weights = None,
    gaps: str = "expected",
) -> Any:
    """Two categories are near if they go with the same labels.

    The distance is sum(w * term)^(1/p). A category's term is the sum over the classes of
    |P(class | u) - P(class | v)|^p, and a number's is (|u - v| / 4 standard deviations)^p.
    A missing category is a value like any other, and an unseen one has the classes' overall shares.
    A missing number costs the column's mean difference, or is left out under gaps='skip'. In
    regression the classes are up to 10 bins of the target.

    >>> X, y = [["red"], ["pink"], ["blue"]], ["warm", "warm", "cold"]
    >>> model = treehood.KNNClassifier(3, distance="value_difference(p=1)").fit(X, y)
    >>> model.kneighbors([["red"]])[0].tolist()
    [[0.0, 0.0, 2.0]]
    """
    apart = np.abs(_profiled(u, learned) - _profiled(v, learned))
    return norm(apart, p, learned)
