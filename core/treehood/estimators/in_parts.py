"""What a backend calls, once it has read a table in parts, so that the model learns of it."""

from typing import Any

import numpy as np

from treehood.arrays import Array, Floats
from treehood.estimators.greedy import Greedy
from treehood.folds import is_quiet
from treehood.tables.column import Column
from treehood.tables.matching import warn_of_lookalikes
from treehood.tables.series import Series
from treehood.tables.table import Schema, Table
from treehood.tables.weights import weigh_rows
from treehood.trees.plan import GrowthPlan
from treehood.trees.sample import Sample


def drops_identifiers(model: Greedy) -> bool:
    """Whether the model leaves out the columns that only name or number the rows."""
    return model._drops_identifiers()


def note_table(
    model: Greedy,
    schema: Schema,
    identifiers: list[int],
    gap_shares: Floats,
    classes: Array | None,
) -> Schema:
    """Give the model what it would have learned by reading the table whole.

    Parameters
    ----------
    model : tree or forest
        The model whose `fit` is under way.
    schema : Schema
        The columns, with the categories of all the parts.
    identifiers : list of int
        The places of the columns that only name or number the rows.
    gap_shares : array [column]
        Each column's share of gaps.
    classes : array or None
        The labels; None in regression.

    Returns
    -------
    Schema
        The model's schema, by which the parts are to be encoded.
    """
    model._remember(model._leave_out(schema, identifiers))
    model._settings["side_columns"] = ()
    model._gap_shares = gap_shares.copy()
    model._gap_shares[list(model.schema_.identifiers)] = 0
    if classes is not None:
        model._read_labels(classes, len(classes))
        if not is_quiet():
            warn_of_lookalikes("y", model.classes_.tolist())
    return model.schema_


def make_sample(
    model: Greedy,
    plan: GrowthPlan,
    X: Any,
    y: Array,
    own_weights: Floats | None,
    declared: Column | None = None,
) -> Sample:
    """The training sample, after `note_table`.

    `X` is anything that can be indexed as the encoded table, and `y` holds class numbers or
    targets. The model's `class_weight` is multiplied into the rows' own weights. `declared` is
    the target's column, if that gives the classes an order.
    """
    model._training.y = spell_order(model, y, declared)
    weights = own_weights
    if model.task == "classification":
        weights = weigh_rows(model.get_params()["class_weight"], model.classes_, y, own_weights)
    return model._make_sample(plan, X, y, weights, own_weights)


def spell_order(model: Greedy, y: Array, declared: Column | None) -> Table | tuple[()]:
    """Those class numbers as the ordered target that `order_classes` reads; empty if unordered."""
    if declared is None or model.task != "classification":
        return ()
    ranks = np.array(declared.codes_of(model.classes_.tolist()))
    return Table([Series(declared, ranks[y])], len(y))
