"""The pickled attributes of a release's model, brought up to date.

Format 1 pickled the engines' own objects, and format 2 a state beside the attributes. The samples
in tests/core/estimators guard both.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from treehood.estimators.old_defaults import pin_arguments, pin_settings
from treehood.neighbors.neighborhood import TrainingRows
from treehood.trees import saved_tree as trees

_LEARNED = (
    "tree_", "trees_", "pruning_", "is_optimal_", "oob_error_", "_tie_order", "_density", "_rows",
    "_k", "_is_bare", "_shares", "_answer", "_answers", "_keys", "_members", "_guesses", "_seed",
)  # fmt: skip


BUILT_IN_PACKAGES = (
    "treehood.", "treehood_density.", "treehood_ensembles.", "treehood_learners.",
    "treehood_optimal.",
)  # fmt: skip
"""Where the releases' own models are, to which the old defaults apply."""


def upgrade(old: dict[str, Any], settings: Collection[str]) -> dict[str, Any]:
    """A model's attributes, in the form that `Model.__getstate__` gives today.

    `settings` names those of its class, if that is a built-in.
    """
    new = dict(old) if "_learned" in old else _upgrade_format_1(old)
    new.pop("_learned", None)
    new = pin_settings(new, settings)
    if "_settings" in new:
        new["_settings"] = pin_settings(new["_settings"], settings)
    new["_plugins"] = pin_arguments(new.get("_plugins", {}))
    if "_saved" not in new:
        return new
    state, version = new.pop("_saved")
    snapshot = {
        "settings": new.pop("_settings"),
        "plugins": new.pop("_plugins"),
        "schema": new.pop("schema_"),
        "classes": new.pop("classes_", None),
        "costs": new.pop("costs_", None),
        "gap_shares": new.pop("_gap_shares", None),
        "state": state,
        "state_version": version,
    }
    return new | {"_snapshot": snapshot}


def _upgrade_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """The attributes as format 2 had them."""
    if "best_estimator_" in old:  # a tuned learner, whose chosen model is upgraded already
        noted = ("schema_", "classes_", "n_features_in_", "feature_names_in_")
        chosen = vars(old["best_estimator_"])
        return {name: chosen[name] for name in noted if name in chosen} | old
    if "schema_" not in old:
        return old
    new = {name: value for name, value in old.items() if name not in _LEARNED}
    if "_k" in old:
        state = _neighbors_state(old["_rows"])
        new["_plugins"] = _neighbors_plugins(old)
    else:
        state = _trees_state(old) if {"tree_", "trees_"} & old.keys() else _baseline_state(old)
    return new | {"_saved": (state, 1)}


def _trees_state(old: dict[str, Any]) -> dict[str, Any]:
    state = {"pruning": old.get("pruning_"), "is_optimal": old.get("is_optimal_")}
    if "trees_" in old:
        state["trees"] = [trees.to_json(tree) for tree in old["trees_"]]
        state["oob_error"] = np.array([old["oob_error_"]], float)
        state["tie_order"] = old.get("_tie_order")
    else:
        state["tree"] = trees.to_json(old["tree_"])
    if "_density" in old:
        box = old["_density"].box
        state["box"] = {name: getattr(box, name) for name in ("low", "high", "tail", "gap")}
    return state


def _neighbors_state(rows: Any) -> dict[str, Any]:
    learned = rows.search.args[1]
    return TrainingRows(rows.X, rows.y, rows.weights, rows.rules.seed, learned).to_state()


def _neighbors_plugins(old: dict[str, Any]) -> dict[str, Any]:
    """The plugins that it was fitted with, which need not be registered in this process."""
    distance = old["_rows"].distance
    rules = old["_rows"].rules
    plugins = {"distance": distance.function if old["_is_bare"] else distance, "vote": rules.vote}
    return plugins | ({"label_ties": rules.tie_breakers} if "classes_" in old else {})


def _baseline_state(old: dict[str, Any]) -> dict[str, Any]:
    if "_shares" in old:
        return {"shares": old["_shares"], "answer": [old["_answer"]]}
    members = old["_members"]
    return {
        "rows": old["_rows"].repeat(np.diff(members.bounds), axis=0),
        "targets": members.labels,
        "weights": members.weights,
        "answers": old["_answers"],
        "seed": [old["_seed"]],
    }
