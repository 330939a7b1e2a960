"""Studies that were begun before version 0.2, which keep the defaults that they were begun with.

A study file leaves out whatever is at its default, so today's defaults would change its scores.
"""

from collections.abc import Collection, Mapping
from typing import Any

import treehood
from treehood.estimators.old_defaults import OLD_SETTINGS, pin_arguments
from treehood_lab.inputs.examples import as_list
from treehood_lab.inputs.learners import settings_of

_OLD_VALUES: list[tuple[str, str, Any]] = [
    ("identifiers", "drop", OLD_SETTINGS["identifiers"]),
    ("gaps", "largest", OLD_SETTINGS["gaps"]),
    ("categorical_split", "auto", "multiway"),
    ("categorical_split", "auto(binary=True)", "subset"),
    ("scale", "auto", None),
]
"""A setting, its default today, and the default that this took the place of."""


def pin_model(model: Any, name: str, given: Collection[str]) -> Any:
    """The unfitted model of the learner `name`, with old defaults for the settings not `given`."""
    settings = settings_of(model)
    name = name.removeprefix("treehood/")
    pins = {key: old for key, new, old in _OLD_VALUES if settings.get(key) == new}
    if name == "m5":  # it always sent gaps down the largest branch
        pins.pop("gaps", None)
    if isinstance(model, treehood.ForestClassifier | treehood.ForestRegressor):
        pins["categorical_split"] = "subset"
    if isinstance(model, treehood.ForestRegressor) and name != "extra_trees":
        pins["max_features"] = "third"
    pins = {key: value for key, value in pins.items() if key not in given}
    if "distance" in settings:
        pins |= pin_arguments({"distance": settings["distance"]})
    return model.set_params(**pins) if pins else model


def pin_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """A data set's options. No model used to learn from the time column."""
    if "time" not in options:
        return dict(options)
    return {**options, "ignore": [*as_list(options.get("ignore")), options["time"]]}
