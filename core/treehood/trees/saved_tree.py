"""A tree in a model file. Children are implied by position, so a file cannot hold a cycle."""

from typing import Any

import numpy as np

from treehood import forms
from treehood.arrays import Array
from treehood.forms import MAX_CELLS, STOP, GapRoutes, SplitForms
from treehood.linear import pack_formulas
from treehood.saved import Saved
from treehood.tables.several import Targets
from treehood.tables.table import Schema
from treehood.trees.tree import Tree

_CUTS = (forms.THRESHOLD, forms.RANGE, forms.INTERVALS)
_LISTED = (forms.MULTIWAY, forms.SUBSET, forms.REST)


def to_json(tree: Tree) -> dict[str, Any]:
    """Its arrays. A pickle keeps them as they are, and a model file makes flat lists of them."""
    splits = tree.splits
    routes = tree.splits.gaps
    cells = tree.counts.ravel().nonzero()[0]
    return {
        **_splits_to_json(splits),
        "gaps": routes
        and {
            "shares": routes.shares,
            "takes_unseen": routes.takes_unseen,
            "n_stand_ins": routes.n_stand_ins,
            "stand_ins": _splits_to_json(routes.stand_ins),
        },
        "score": tree.score,
        "score_is_total": tree.score_is_total,
        "weighting": tree.weighting,
        "rows": tree.rows,
        "weight": tree.weight,
        "mistakes": tree.mistakes,
        "label": tree.label,
        "costs": tree.costs,
        "count_cells": cells,
        "counts": tree.counts.ravel()[cells],
        "values": None if tree.estimates is None else tree.value,
        "formulas": None if tree.fill is None else _formulas_to_json(tree),
        "outputs": list(tree.outputs) if tree.targets is None else [],
        "fill": tree.fill,
        "divided": tree.rows.dtype.kind == "f",
    }


def _formulas_to_json(tree: Tree) -> dict[str, Any]:
    formulas = tree.formula_at(np.arange(len(tree)))
    return {"fill": formulas.fill, "low": formulas.low, "high": formulas.high}


def _splits_to_json(splits: SplitForms) -> dict[str, Any]:
    return {
        "shape": splits.shape,
        "column": splits.column,
        "n_children": splits.n_branches,
        "gap": splits.gap,
        "gap_guessed": splits.is_gap_guessed.astype(np.int64),
        "low": splits.low,
        "high": splits.high,
        "n_keys": np.diff(splits.bounds),
        "keys": splits.keys,
        "key_values": splits.values,
    }


def from_json(
    saved: Saved,
    schema: Schema,
    classes: Array | None,
    least_rows: int = 1,
    *,
    targets: Targets | None = None,
) -> Tree:
    """The inverse of `to_json`, with every part checked. Several `targets` replace `classes`."""
    if targets is not None:
        classes = None
    splits = _read_splits(saved, schema)
    size = splits.n_branches
    is_tree = (
        size.sum() == len(size) - 1 and (_find_starts(size)[:-1] >= np.arange(len(size))).all()
    )
    saved.require(is_tree, "n_children", "does not describe a tree")
    _check_columns(saved, splits, schema)
    if saved.data.get("gaps") is not None:
        splits.gaps = _read_routes(saved.part("gaps"), splits, schema)
    n = len(splits)
    n_classes = 0 if classes is None else len(classes)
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
    outputs, fill = ((), None) if n_classes else _read_form(saved, schema)
    if targets is not None:
        outputs = targets.outputs
        fill = None
    if not n_classes or saved.data.get("values", ()) is not None:
        width = n_classes or len(outputs) or (0 if fill is None else 1 + len(schema))
        estimates = saved.floats("values", n * max(1, width)).reshape((n, width) if width else n)
    if fill is not None and estimates is not None:
        saved.require(
            not estimates[:, 1:][:, schema.is_category].any(), "values", "weigh a category"
        )
        estimates = _read_formulas(saved, estimates, fill)
    if n_classes and estimates is not None:
        _check_shares(saved, estimates)
    if targets is not None and targets.classes is not None and estimates is not None:
        for shares in targets.split(estimates):
            _check_shares(saved, shares)
        sizes = [len(own) for own in targets.classes]
        label = saved.ints("label", n * len(sizes), 0).reshape(n, len(sizes))
        saved.require((label < sizes).all(), "label", "is not a class")
    else:
        label = saved.ints("label", n, 0, max(1, n_classes))
    is_divided = saved.data.get("divided") is True
    rows = saved.floats("rows", n) if is_divided else saved.ints("rows", n, least_rows)
    saved.require((rows >= 0).all(), "rows", "is negative")
    return Tree(
        schema=schema,
        classes=classes,
        splits=splits,
        score=saved.floats("score", n),
        rows=rows,
        weight=weight,
        counts=counts,
        label=label,
        targets=targets,
        mistakes=saved.floats("mistakes", n, infinite=True),
        costs=read_costs(saved, n_classes),
        estimates=estimates,
        outputs=outputs,
        fill=fill,
        score_is_total=saved.data.get("score_is_total") is True,
        weighting=saved.one_of("weighting", ("none", "repeats", "weights"))
        if "weighting" in saved.data
        else ("none" if (weight == rows).all() else "weights"),
    )


def _check_shares(saved: Saved, shares: Array) -> None:
    are_shares = ((shares >= 0) & (shares <= 2)).all() and np.allclose(shares.sum(axis=1), 1)
    saved.require(are_shares, "values", "are not probabilities")


def read_costs(saved: Saved, n_classes: int) -> Array | None:
    if saved.data.get("costs") is None:
        return None
    costs = saved.floats("costs", n_classes**2)
    saved.require(n_classes and ((costs >= 0) & (costs <= 1e100)).all(), "costs", "are not costs")
    return costs.reshape(n_classes, n_classes)


def _find_starts(sizes: Array) -> Array:
    """Where each run starts, then where the last one ends."""
    return np.concatenate([[0], sizes.cumsum()])


def _read_form(saved: Saved, schema: Schema) -> tuple[tuple[str, ...], Array | None]:
    """The `outputs` and the `fill`."""
    if saved.data.get("fill") is not None:
        return (), saved.floats("fill", len(schema))
    outputs = saved.get("outputs", list) if "outputs" in saved.data else []
    names = {name for name in outputs if isinstance(name, str)}
    saved.require(len(names) == len(outputs), "outputs", "are not different names")
    return tuple(outputs), None


def _read_formulas(saved: Saved, values: Array, fill: Array) -> Array:
    """What linear leaves store. In format 2, all the nodes shared one fill, and had no limits."""
    if saved.data.get("formulas") is None:
        return pack_formulas(values, fill)
    part = saved.part("formulas")
    n = len(values)
    low = part.floats("low", n, infinite=True)
    high = part.floats("high", n, infinite=True)
    part.require(((low <= high) & (low < np.inf) & (high > -np.inf)).all(), "low", "is too high")
    return pack_formulas(values, part.floats("fill", n * len(fill)).reshape(n, -1), low, high)


def _read_routes(saved: Saved, splits: SplitForms, schema: Schema) -> GapRoutes:
    owner = np.arange(len(splits)).repeat(splits.n_branches)
    shares = saved.floats("shares", len(owner))
    totals = np.bincount(owner, shares)
    are_shares = (shares >= 0).all() and np.allclose(totals[totals != 0], 1)
    saved.require(are_shares, "shares", "do not add up to 1")
    part = saved.part("stand_ins")
    stand_ins = _read_splits(part, schema, len(splits))
    counts = saved.ints("n_stand_ins", len(splits), 0, len(stand_ins) + 1)
    saved.require(counts.sum() == len(stand_ins), "n_stand_ins", "does not add up")
    suit = np.isin(stand_ins.shape, (forms.SUBSET, forms.INTERVALS)) & (stand_ins.gap == STOP)
    suit &= stand_ins.n_branches == splits.n_branches.repeat(counts)
    saved.require(suit.all(), "stand_ins", "do not suit their splits")
    _check_columns(part, stand_ins, schema, use_every_branch=False)
    return GapRoutes(shares, counts, stand_ins, saved.get("takes_unseen", bool))


def _read_splits(saved: Saved, schema: Schema, n_nodes: int | None = None) -> SplitForms:
    shape = saved.ints("shape", None, 0, len(forms.SHAPES))
    n = len(shape)
    keys = saved.ints("keys", None)
    n_keys = saved.ints("n_keys", n, 0, len(keys) + 1)
    saved.require(n_keys.sum() == len(keys), "n_keys", "does not add up to the keys")
    splits = SplitForms(
        shape,
        saved.ints("column", n, 0, len(schema)),
        saved.ints("n_children", n, 0, n_nodes or n),
        saved.ints("gap", n, STOP, n),
        saved.floats("low", n),
        saved.floats("high", n),
        _find_starts(n_keys),
        keys,
        saved.floats("key_values", len(keys)),
    )
    if "gap_guessed" in saved.data:
        splits.is_gap_guessed = saved.ints("gap_guessed", n, 0, 2) == 1
    size = splits.n_branches
    is_leaf = shape == forms.LEAF
    may_be_wide = np.isin(shape, (*_LISTED, forms.INTERVALS))
    fits = np.where(is_leaf, size == 0, np.where(may_be_wide, size >= 2, size == 2))
    saved.require(fits.all(), "n_children", "does not describe a tree")
    yes_no = shape == forms.MISSING
    saved.require(
        (splits.gap < size).all() and (splits.gap[yes_no] == 1).all(), "gap", "is not a branch"
    )
    return splits


def _check_columns(
    saved: Saved, splits: SplitForms, schema: Schema, use_every_branch: bool = True
) -> None:
    shape = splits.shape
    n_keys = np.diff(splits.bounds)
    is_category = schema.is_category[splits.column]
    n_categories = np.array([len(column.categories) for column in schema.columns])[splits.column]
    listed = np.isin(shape, _LISTED)
    tested = shape == forms.ONE_VS_REST
    cut = np.isin(shape, _CUTS)
    suits = is_category[listed | tested].all() and not is_category[cut].any()
    saved.require(suits, "shape", "does not suit its column's kind")
    code = splits.high[tested]
    saved.require(
        ((code >= 0) & (code < n_categories[tested]) & (code % 1 == 0)).all(),
        "high",
        "is not a category",
    )
    saved.require(
        ((n_keys > 0) == (listed | np.isin(shape, (forms.OBLIQUE, forms.INTERVALS)))).all(),
        "n_keys",
        "does not suit the shape",
    )
    is_used = _check_keys(saved, splits, n_categories, schema)
    saved.require(is_used.all() or not use_every_branch, "key_values", "leave a branch out")


def _check_keys(saved: Saved, splits: SplitForms, n_categories: Array, schema: Schema) -> Array:
    """Also returns whether some value takes each branch of the splits that have keys."""
    shape = splits.shape
    owner = splits.key_owner
    keys = splits.keys
    values = splits.values
    is_term = shape[owner] == forms.OBLIQUE
    is_interval = shape[owner] == forms.INTERVALS
    limit = np.where(is_term, len(schema), np.where(is_interval, np.inf, n_categories[owner]))
    is_last = np.diff(owner, append=-1) != 0
    ordered = np.where(is_interval, np.where(is_last, np.inf, values), keys)
    ascending = ((ordered[1:] > ordered[:-1]) | is_last[:-1]).all()
    saved.require(ascending and (keys < limit).all(), "keys", "are out of order or range")
    saved.require(not schema.is_category[keys[is_term]].any(), "keys", "weigh a category")

    branch = np.where(is_interval, keys, values)[~is_term]
    owner = owner[~is_term]
    is_branch = (branch >= 0) & (branch < splits.n_branches[owner]) & (branch % 1 == 0)
    saved.require(is_branch.all(), "key_values", "are not branches")
    first = _find_starts(splits.n_branches)
    uses = np.bincount(first[owner] + branch.astype(np.int64), minlength=first[-1])
    of_intervals = (shape == forms.INTERVALS).repeat(splits.n_branches)
    outer = splits.bounds[:-1][shape == forms.INTERVALS], is_last & is_interval
    n_outside = (keys[outer[0]] == keys[outer[1]]).sum()
    are_intervals = np.maximum(uses[of_intervals] - 1, 0).sum() == n_outside
    saved.require(are_intervals, "keys", "give a branch more than an interval or its outside")
    uses[(first[:-1] + splits.gap)[splits.gap != STOP]] += 1
    uses[first[1:][shape == forms.REST] - 1] += 1
    needs_keys = np.isin(shape, _LISTED).repeat(splits.n_branches) | of_intervals
    is_used: Array = uses[needs_keys] > 0
    return is_used
