"""What a model's leaf or criterion declares about scoring it: a loss, or a band of quantiles."""

from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.cells import positions
from treehood.leaf_fitting import call_loss
from treehood_lab.inputs.examples import Examples, number_labels
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.learners import settings_of


def find_loss_plugin(model: Any) -> treehood.Leaf | treehood.Criterion | None:
    """The leaf or else the criterion that gives its answers, if that declares a loss."""
    plugin = _find_plugin(model, "criterion" if settings_of(model).get("leaf") is None else "leaf")
    has_loss = isinstance(plugin, treehood.Leaf | treehood.Criterion) and plugin.loss is not None
    return plugin if has_loss else None


def identify_loss(model: Any) -> object:
    """Equal for two models whose losses can be compared; None for one that declares no loss."""
    plugin = find_loss_plugin(model)
    if plugin is None:
        return None
    values = {**plugin.defaults, **plugin.params}
    return plugin.loss, {name: v for name, v in values.items() if plugin.asks(plugin.loss, name)}


def find_losses(model: Any, rows: Examples, answers: Array) -> Array:
    """Each row's loss, given the fitted model's predictions or, for labels, its probabilities."""
    facts = facts_of(model)
    plugin = find_loss_plugin(facts.answerer)
    schema = facts.schema
    if plugin is None or plugin.loss is None or schema is None:
        raise treehood.SettingError(
            "The metric loss needs a leaf or a criterion that declares one, such as --leaf median."
        )
    places = positions(settings_of(facts.answerer).get("side_columns", ()), schema.names)
    side = schema.encode(rows.X)[:, places] if places else np.empty((len(rows), 0))
    if facts.classes is None:
        y = np.asarray(rows.y, float)
    else:  # as in validation, a label that training lacked is -1
        y = number_labels(rows.y, facts.classes.tolist())
    losses = np.asarray(call_loss(plugin, answers, y, side), float)
    if losses.shape != y.shape or np.isnan(losses).any():
        raise treehood.PluginError(
            f"{plugin.title} has a loss that gave no number for some rows of {rows.name}. Has a "
            "side column a gap?"
        )
    return losses


@attrs.frozen
class Band:
    """The lowest and the highest quantile of a leaf: their `places` among its outputs."""

    places: list[int]
    share: float
    """Of the targets, that it ought to hold."""


def find_band(model: Any) -> Band | None:
    """The band of a model, fitted or not, whose leaf gives two quantiles or more."""
    leaf = _find_plugin(model, "leaf")
    if not isinstance(leaf, treehood.Leaf):
        return None
    levels = list(leaf.declared("levels"))
    if len(levels) < 2:
        return None
    return Band([int(np.argmin(levels)), int(np.argmax(levels))], max(levels) - min(levels))


def build_one_leaf(model: Any, task: str, **settings: Any) -> Any:
    """A tree of one node, which answers as the model's leaves do, and is judged by its loss."""
    shared = ("criterion", "leaf", "side_columns", "categorical")
    settings |= {name: value for name, value in settings_of(model).items() if name in shared}
    return treehood.learner("treehood/tree", task, max_depth=0, **settings)


def fit_one_leaf(model: Any, rows: Examples) -> Any:
    with treehood.inner_fits(rows.y):
        return build_one_leaf(model, rows.task).fit(rows.X, rows.y, rows.weights)


def _find_plugin(model: Any, kind: str) -> Any:
    plugin = settings_of(model).get(kind) if isinstance(model, treehood.Estimator) else None
    try:
        return treehood.component(kind, plugin) if isinstance(plugin, str) else plugin
    except treehood.TreehoodError:  # a saved model predicts without its plugins
        return None
