"""A tree in a model file. Children are implied by position, so a file cannot hold a cycle."""

from typing import Any

import numpy as np

from treehood.arrays import Array, Ints, offsets
from treehood.saved import Saved
from treehood.tables import Schema
from treehood.trees import splits as shapes
from treehood.trees.splits import STOP, Splits
from treehood.trees.tree import MAX_CELLS, Tree

_CUTS = (shapes.THRESHOLD, shapes.RANGE, shapes.INTERVALS)
_LISTED = (shapes.MULTIWAY, shapes.SUBSET, shapes.REST)


def to_json(tree: Tree) -> dict[str, Any]:
    """Its arrays. A pickle keeps them as they are, and a model file makes flat lists of them."""
    splits, cells = tree._splits, tree.counts.ravel().nonzero()[0]
    return {
        "shape": splits.shape,
        "column": splits.column,
        "n_children": splits.n_branches,
        "gap": splits.gap,
        "low": splits.low,
        "high": splits.high,
        "n_keys": np.diff(splits.bounds),
        "keys": splits.keys,
        "key_values": splits.values,
        "score": tree.score,
        "score_is_total": tree.score_is_total,
        "weighting": tree.weighting,
        "rows": tree.rows,
        "weight": tree.weight,
        "mistakes": tree.mistakes,
        "label": tree.label,
        "count_cells": cells,
        "counts": tree.counts.ravel()[cells],
        "values": tree._estimates,
    }


def from_json(saved: Saved, schema: Schema, classes: Array | None, least_rows: int = 1) -> Tree:
    splits = _splits(saved, schema)
    n, n_classes = len(splits), 0 if classes is None else len(classes)
    saved.require(
        n * n_classes <= MAX_CELLS, "shape", f"has over {MAX_CELLS:,} nodes times classes"
    )
    weight = saved.floats("weight", n)
    saved.require((weight > 0).all(), "weight", "is not positive")
    cells = saved.ints("count_cells", None, 0, n * n_classes)
    amounts = saved.floats("counts", len(cells))
    saved.require((np.diff(cells) > 0).all() and (amounts > 0).all(), "counts", "are out of order")
    if n_classes:
        totals = np.bincount(cells // n_classes, amounts, n)
        saved.require(np.allclose(totals, weight, 1e-6, 0), "counts", "do not sum to the weights")
    counts = np.zeros((n, n_classes))
    counts.ravel()[cells] = amounts
    estimates = None
    if not n_classes or saved.data.get("values", ()) is not None:
        estimates = saved.floats("values", n * max(1, n_classes))
    if n_classes and estimates is not None:
        estimates = estimates.reshape(n, n_classes)
        are_shares = ((estimates >= 0) & (estimates <= 2)).all() and np.allclose(
            estimates.sum(axis=1), 1
        )
        saved.require(are_shares, "values", "are not probabilities")
    rows = saved.ints("rows", n, least_rows)
    return Tree(
        schema=schema,
        classes=classes,
        splits=splits,
        score=saved.floats("score", n),
        rows=rows,
        weight=weight,
        counts=counts,
        label=saved.ints("label", n, 0, max(1, n_classes)),
        mistakes=saved.floats("mistakes", n, infinite=True),
        estimates=estimates,
        score_is_total=saved.data.get("score_is_total") is True,
        weighting=saved.one_of("weighting", ("none", "repeats", "weights"))
        if "weighting" in saved.data
        else ("none" if (weight == rows).all() else "weights"),
    )


def _splits(saved: Saved, schema: Schema) -> Splits:
    shape = saved.ints("shape", None, 0, len(shapes.SHAPES))
    n = len(shape)
    keys = saved.ints("keys", None)
    n_keys = saved.ints("n_keys", n, 0, len(keys) + 1)
    saved.require(n_keys.sum() == len(keys), "n_keys", "does not add up to the keys")
    splits = Splits(
        shape,
        saved.ints("column", n, 0, len(schema)),
        saved.ints("n_children", n, 0, n),
        saved.ints("gap", n, STOP, n),
        saved.floats("low", n),
        saved.floats("high", n),
        offsets(n_keys),
        keys,
        saved.floats("key_values", len(keys)),
    )
    size, is_leaf = splits.n_branches, shape == shapes.LEAF
    may_be_wide = np.isin(shape, (*_LISTED, shapes.INTERVALS))
    fits = np.where(is_leaf, size == 0, np.where(may_be_wide, size >= 2, size == 2))
    is_tree = size.sum() == n - 1 and (offsets(size)[:-1] >= np.arange(n)).all()
    saved.require(fits.all() and is_tree, "n_children", "does not describe a tree")
    yes_no = np.isin(shape, (shapes.MISSING, shapes.ONE_VS_REST))
    saved.require(
        (splits.gap < size).all() and (splits.gap[yes_no] == 1).all(), "gap", "is not a branch"
    )
    _check_columns(saved, splits, schema)
    return splits


def _check_columns(saved: Saved, splits: Splits, schema: Schema) -> None:
    shape, n_keys = splits.shape, np.diff(splits.bounds)
    is_category = schema.is_category[splits.column]
    n_categories = np.array([len(column.categories) for column in schema.columns])[splits.column]
    listed = np.isin(shape, _LISTED)
    tested, cut = shape == shapes.ONE_VS_REST, np.isin(shape, _CUTS)
    suits = is_category[listed | tested].all() and not is_category[cut].any()
    saved.require(suits, "shape", "does not suit its column's kind")
    code = splits.high[tested]
    saved.require(
        ((code >= 0) & (code < n_categories[tested]) & (code % 1 == 0)).all(),
        "high",
        "is not a category",
    )
    saved.require(
        ((n_keys > 0) == (listed | np.isin(shape, (shapes.OBLIQUE, shapes.INTERVALS)))).all(),
        "n_keys",
        "does not suit the shape",
    )
    _check_keys(saved, splits, n_categories, schema)


def _check_keys(saved: Saved, splits: Splits, n_categories: Ints, schema: Schema) -> None:
    shape, owner, keys, values = splits.shape, splits.key_owner, splits.keys, splits.values
    is_term, is_interval = shape[owner] == shapes.OBLIQUE, shape[owner] == shapes.INTERVALS
    limit = np.where(is_term, len(schema), np.where(is_interval, np.inf, n_categories[owner]))
    is_last = np.diff(owner, append=-1) != 0
    ordered = np.where(is_interval, np.where(is_last, np.inf, values), keys)
    ascending = ((ordered[1:] > ordered[:-1]) | is_last[:-1]).all()
    saved.require(ascending and (keys < limit).all(), "keys", "are out of order or range")
    saved.require(not schema.is_category[keys[is_term]].any(), "keys", "weigh a category")

    branch, owner = np.where(is_interval, keys, values)[~is_term], owner[~is_term]
    is_branch = (branch >= 0) & (branch < splits.n_branches[owner]) & (branch % 1 == 0)
    saved.require(is_branch.all(), "key_values", "are not branches")
    first = offsets(splits.n_branches)
    uses = np.bincount(first[owner] + branch.astype(np.int64), minlength=first[-1])
    of_intervals = (shape == shapes.INTERVALS).repeat(splits.n_branches)
    outer = splits.bounds[:-1][shape == shapes.INTERVALS], is_last & is_interval
    n_outside = (keys[outer[0]] == keys[outer[1]]).sum()
    are_intervals = np.maximum(uses[of_intervals] - 1, 0).sum() == n_outside
    saved.require(are_intervals, "keys", "give a branch more than an interval or its outside")
    uses[(first[:-1] + splits.gap)[splits.gap != STOP]] += 1
    uses[first[1:][shape == shapes.REST] - 1] += 1
    needs_keys = np.isin(shape, _LISTED).repeat(splits.n_branches) | of_intervals
    saved.require(uses[needs_keys].all(), "key_values", "leave a branch out")
