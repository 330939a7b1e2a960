"""What the views need to know of a model, whoever wrote it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

import treehood
from treehood.text import listing, plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.facts import facts_of
from treehood_lab.modelling.predicting import schema_of
from treehood_lab.outputs.text import clipped, setting


def fitted(model: Any) -> Any:
    """The model that answers: that of a file, or the one that a tuned learner chose."""
    if isinstance(model, str | os.PathLike):
        model = treehood.load(model)
    if not hasattr(model, "fit"):
        raise treehood.SettingError(
            f"Expected a fitted model or a model file's name, not a {type(model).__name__}."
        )
    facts = facts_of(model)
    if not facts.is_fitted:
        raise treehood.NotFittedError(
            f"This {type(model).__name__} is not fitted yet. Call fit(X, y) first."
        )
    return facts.answerer


def predictor(model: Any, view: str) -> Any:
    """As `fitted`, for the views that show a model's answers."""
    model = fitted(model)
    if facts_of(model).task == "neighbors":
        raise treehood.SettingError(
            "This model only finds neighbours, so it has no answers to show. Call its kneighbors."
        )
    targets = facts_of(model).targets
    if targets:
        raise treehood.SettingError(
            f"{view} takes one target, and this model has {len(targets):,}: {listing(targets)}. "
            "Print it with show, or fit a model for each target."
        )
    return model


def encode(model: Any, table: treehood.Table) -> treehood.Array:
    """The rows as the model's trees take them. Side columns, which new rows may lack, are gaps."""
    needed = schema_of(model)
    matrix = np.full((len(table), len(model.schema_)), np.nan)
    matrix[:, np.isin(model.schema_.names, needed.names)] = needed.encode(table)
    return matrix


def title_of(model: Any) -> str:
    """Its class, and the settings that shape its answers and are not the defaults."""
    defaults = learners.defaults_of(model)
    changed = [
        f"{key}={setting(value)}"
        for key, value in learners.settings_of(model).items()
        if key != "n_jobs" and (key == "k" or setting(value) != setting(defaults.get(key)))
    ]
    return clipped(f"{type(model).__name__}({', '.join(changed)})", 100)


def describe(model: Any) -> str:
    """The model in a few words, such as "a tree of 12 leaves"."""
    facts = facts_of(model)
    if facts.tree is not None:
        return f"a tree of {plural(facts.n_leaves or 0, 'leaf', 'leaves')}"
    if facts.answers_by == "forest":
        return f"a forest of {plural(len(facts.trees), 'tree')}"
    settings = learners.settings_of(model)
    if facts.is_knn and settings.get("radius") is not None:
        return f"the neighbours within {setting(settings['radius'])}"
    if facts.is_knn and "k" in settings:
        return f"the {plural(settings['k'], 'nearest neighbour')}"
    return type(model).__name__


def copy_for(model: Any, table: treehood.Table, **settings: Any) -> Any:
    """An unfitted copy for a table whose columns already have their kinds."""
    if "categorical" in learners.settings_of(model):
        settings["categorical"] = [column.name for column in table.columns if column.is_category]
    return learners.build(model, None, settings)


def as_rows(rows: Any) -> Any:
    """One row, given as a list of values or a mapping of them, as a table of that row."""

    def is_cell(value: Any) -> bool:
        return isinstance(value, str) or not hasattr(value, "__len__")

    if isinstance(rows, Mapping) and all(map(is_cell, rows.values())):
        return {name: [value] for name, value in rows.items()}
    is_flat = isinstance(rows, list | tuple) or (isinstance(rows, np.ndarray) and rows.ndim == 1)
    return [list(rows)] if is_flat and len(rows) and all(map(is_cell, rows)) else rows
