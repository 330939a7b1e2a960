"""The loss that a model's leaf or criterion declares, which then says what a mistake is."""

from typing import Any

import numpy as np

import treehood
from treehood import Array
from treehood.cells import positions
from treehood_lab.inputs.examples import Examples, number_labels
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.learners import settings_of


def find_judge(model: Any) -> treehood.Leaf | treehood.Criterion | None:
    """The leaf or else the criterion that gives its answers, if that declares a loss."""
    settings = settings_of(model) if isinstance(model, treehood.Model) else {}
    kind = "criterion" if settings.get("leaf") is None else "leaf"
    plugin = settings.get(kind)
    try:
        plugin = treehood.component(kind, plugin) if isinstance(plugin, str) else plugin
    except treehood.TreehoodError:  # a saved model predicts without its plugins
        return None
    is_judge = isinstance(plugin, treehood.Leaf | treehood.Criterion) and plugin.loss is not None
    return plugin if is_judge else None


def identify_loss(model: Any) -> object:
    """Equal for two models whose losses can be compared; None for one that declares no loss."""
    if (judge := find_judge(model)) is None:
        return None
    values = {**judge.defaults, **judge.params}
    return judge.loss, {name: v for name, v in values.items() if judge.asks(judge.loss, name)}


def find_losses(model: Any, rows: Examples, answers: Array) -> Array:
    """Each row's loss, given the fitted model's predictions or, for labels, its probabilities."""
    facts = facts_of(model)
    judge, schema = find_judge(facts.answerer), facts.schema
    if judge is None or judge.loss is None or schema is None:
        raise treehood.SettingError(
            "The metric loss needs a leaf or a criterion that declares one, such as --leaf median."
        )
    places = positions(settings_of(facts.answerer).get("side_columns", ()), schema.names)
    side = schema.encode(rows.X)[:, places] if places else np.empty((len(rows), 0))
    if facts.classes is None:
        y = np.asarray(rows.y, float)
    else:  # as in validation, a label that training lacked is -1
        y = number_labels(rows.y, facts.classes.tolist())
    losses = np.asarray(judge.run(judge.loss, answers, y, side=side), float)
    if losses.shape != y.shape or np.isnan(losses).any():
        raise treehood.PluginError(
            f"{judge.title} has a loss that gave no number for some rows of {rows.name}. Has a "
            "side column a gap?"
        )
    return losses


def measure_losses(model: Any, rows: Examples) -> Array:
    """Each row's loss under the fitted model."""
    answer = model.predict_proba if rows.task == "classification" else model.predict
    return find_losses(model, rows, answer(rows.X))


def fit_baseline(model: Any, rows: Examples) -> Any:
    """A tree of one node, which answers as the model's leaves do, and is judged by its loss."""
    shared = ("criterion", "leaf", "side_columns", "categorical")
    settings = {name: value for name, value in settings_of(model).items() if name in shared}
    stump = treehood.learner("treehood/tree", rows.task, max_depth=0, **settings)
    with treehood.inner_fits(rows.y):
        return stump.fit(rows.X, rows.y, rows.weights)
