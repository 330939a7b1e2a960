"""Studies that were begun before version 0.2, which keep the defaults that they were begun with.

A study file leaves out whatever is at its default, so today's defaults would change its scores.
"""

from collections.abc import Collection, Mapping
from typing import Any

import treehood
from treehood.estimators.old_defaults import OLD_SETTINGS, pin_arguments
from treehood_lab.inputs.examples import as_list
from treehood_lab.inputs.learners import settings_of

_NEW_DEFAULTS = {
    "identifiers": "drop",
    "gaps": "largest",
    "categorical_split": "auto",
    "scale": "auto",
}
"""A recipe that sets one of these to something else does so as it always did."""
_OLD_DEFAULTS = OLD_SETTINGS | {"categorical_split": "multiway", "scale": None}
_OLD_BY_LEARNER: dict[str, dict[str, Any]] = {
    "cart": {"categorical_split": "subset"},
    "m5": {"categorical_split": "subset", "gaps": "largest"},
}


def pin_model(model: Any, name: str, given: Collection[str]) -> Any:
    """The unfitted model of the learner `name`, with old defaults for the settings not `given`."""
    settings = settings_of(model)
    old = _OLD_DEFAULTS | _OLD_BY_LEARNER.get(name.rpartition("/")[2], {})
    if isinstance(model, treehood.ForestClassifier | treehood.ForestRegressor):
        old["categorical_split"] = "subset"
    pins = {key: old[key] for key, new in _NEW_DEFAULTS.items() if settings.get(key) == new}
    if isinstance(model, treehood.ForestRegressor) and name.rpartition("/")[2] != "extra_trees":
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
