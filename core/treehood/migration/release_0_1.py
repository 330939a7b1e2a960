"""A pickled model of release 0.1 becomes its version-1 state: what its model file would hold."""

from typing import Any

import numpy as np

from treehood import registry

_MOVED = (
    "DensityTree", "ForestClassifier", "ForestRegressor", "MajorityClassifier", "Memorizer",
    "OptimalTreeClassifier",
)  # fmt: skip
_GONE = ("Box", "ByColumn", "ByLength", "Density", "Members", "Neighborhood", "Rules", "Search")
_LEARNED = (
    "tree_", "trees_", "pruning_", "is_optimal_", "oob_error_", "_tie_order", "_density", "_rows",
    "_k", "_is_bare", "_shares", "_answer", "_answers", "_keys", "_members", "_guesses", "_seed",
)  # fmt: skip


class _Remains:
    """Holds the attributes, or the arguments, of an object whose class is gone."""

    def __init__(self, *args: Any) -> None:
        self.args = args


def find_class(name: str) -> Any:
    """What a class of an old module stands for now."""
    if name in _MOVED:
        return registry.component("model", f"treehood/{name}").load()
    if name in _GONE:
        return _Remains
    raise AttributeError(name)


def upgrade(old: dict[str, Any]) -> dict[str, Any]:
    """A model's attributes, in the form that `Model.__getstate__` gives."""
    if "best_estimator_" in old:  # a tuned learner, whose chosen model is upgraded already
        noted = ("schema_", "classes_", "n_features_in_", "feature_names_in_")
        chosen = vars(old["best_estimator_"])
        return {name: chosen[name] for name in noted if name in chosen} | old
    if "schema_" not in old:
        return old
    new = {name: value for name, value in old.items() if name not in _LEARNED}
    if "_k" in old:
        state, new["_plugins"] = _neighbors_state(old["_rows"]), _neighbors_plugins(old)
    else:
        state = _trees_state(old) if {"tree_", "trees_"} & old.keys() else _baseline_state(old)
    return new | {"_saved": (state, 1)}


def upgrade_tree(old: dict[str, Any]) -> dict[str, Any]:
    """A bare `Tree`'s fields. Any others that it lacks take their defaults."""
    old["_splits"].gaps = None
    return old | {"weighting": "none" if (old["weight"] == old["rows"]).all() else "weights"}


def _trees_state(old: dict[str, Any]) -> dict[str, Any]:
    state = {"pruning": old.get("pruning_"), "is_optimal": old.get("is_optimal_")}
    if "trees_" in old:
        state["trees"] = [_tree_state(tree) for tree in old["trees_"]]
        state["oob_error"] = np.array([old["oob_error_"]], float)
        state["tie_order"] = old.get("_tie_order")
    else:
        state["tree"] = _tree_state(old["tree_"])
    if "_density" in old:
        box = old["_density"].box
        state["box"] = {name: getattr(box, name) for name in ("low", "high", "tail", "gap")}
    return state


def _tree_state(tree: Any) -> dict[str, Any]:
    splits, cells = tree._splits, tree.counts.ravel().nonzero()[0]
    return {
        **{name: getattr(splits, name) for name in ("shape", "column", "gap", "low", "high")},
        **{name: getattr(tree, name) for name in ("score", "rows", "weight", "mistakes", "label")},
        "n_children": splits.n_branches,
        "n_keys": np.diff(splits.bounds),
        "keys": splits.keys,
        "key_values": splits.values,
        "count_cells": cells,
        "counts": tree.counts.ravel()[cells],
        "values": tree._estimates,
    }


def _neighbors_state(rows: Any) -> dict[str, Any]:
    learned = rows.search.args[1]
    return {
        "rows": rows.X,
        "targets": rows.y,
        "weights": rows.weights,
        "seed": [rows.rules.seed],
        "learned": {
            name: {"type": array.dtype.name, "shape": list(array.shape), "values": _flat(array)}
            for name, array in learned.items()
        },
    }


def _flat(array: Any) -> Any:
    return array.ravel() if array.dtype.kind == "f" else array.astype(np.int64).ravel()


def _neighbors_plugins(old: dict[str, Any]) -> dict[str, Any]:
    """The plugins that it was fitted with, which need not be registered in this process."""
    distance, rules = old["_rows"].distance, old["_rows"].rules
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
