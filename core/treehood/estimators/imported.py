"""A tree or forest that scikit-learn fitted, as one of ours with the same answers."""

import sys
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from treehood import forms, registry
from treehood.arrays import Array, Bools, Floats, Ints
from treehood.errors import NotFittedError, SettingError
from treehood.estimators.snapshot import Snapshot
from treehood.forms import SplitForms
from treehood.tables import Column, Schema
from treehood.tables.weights import name_weighting
from treehood.text import plural
from treehood.trees import saved_tree
from treehood.trees.tree import Tree

_MODELS = {
    "sklearn.tree.DecisionTreeClassifier": "TreeClassifier",  # ExtraTreeClassifier is one too
    "sklearn.tree.DecisionTreeRegressor": "TreeRegressor",
    "sklearn.ensemble.RandomForestClassifier": "ForestClassifier",
    "sklearn.ensemble.RandomForestRegressor": "ForestRegressor",
    "sklearn.ensemble.ExtraTreesClassifier": "ForestClassifier",
    "sklearn.ensemble.ExtraTreesRegressor": "ForestRegressor",
}
_CRITERIA = {
    "gini": "gini",
    "entropy": "mutual_information",
    "log_loss": "mutual_information",
    "absolute_error": "absolute_error",
    "poisson": "poisson",
}
"""The others measure variance, which is a regression's default."""


def from_sklearn(estimator: object, *, feature_names: Sequence[str] | None = None) -> Any:
    """A fitted scikit-learn tree or forest as a treehood model, with the same answers.

    scikit-learn rounds a row to float32 before it compares. Each threshold is moved to the place
    where that rounding changes sides, so that every number takes the branch that it took there.

    Parameters
    ----------
    estimator : fitted estimator
        A `DecisionTreeClassifier`, `ExtraTreeClassifier`, `RandomForestClassifier` or
        `ExtraTreesClassifier`, or the regressor of the same name.
    feature_names : sequence of str, optional
        The columns' names. By default they are those that it was fitted with, or x0, x1 and so on.

    Returns
    -------
    TreeClassifier, TreeRegressor, ForestClassifier or ForestRegressor
        It is fitted. Its settings are the nearest to the estimator's, but to fit it again is to
        grow treehood's own trees.

    Raises
    ------
    SettingError
        For any other estimator, a classifier of several targets, or splits on categories.
    """
    name = _find_our_name(estimator)
    _check_fit(estimator)
    source: Any = estimator
    model = registry.component("model", f"treehood/{name}").load()(**_convert_settings(source))
    schema = _make_schema(source, feature_names)
    classes = np.array(source.classes_) if model.task == "classification" else None
    is_forest = model.answers_by == "forest"
    grown = [one.tree_ for one in source.estimators_] if is_forest else [source.tree_]
    had_gaps = _find_columns_with_gaps(grown, len(schema))
    trees = [
        saved_tree.to_json(_convert_tree(one, schema, classes, had_gaps, source)) for one in grown
    ]
    state: dict[str, Any] = {"tree": trees[0], "pruning": {}}
    if is_forest:
        state = {"trees": trees, "oob_error": np.array([np.nan])}
    if is_forest and classes is not None:  # scikit-learn gives a tie to the first class
        state |= {"tie_order": list(range(len(classes))), "ties_by_votes": False}
    snapshot = Snapshot(
        settings=model.get_params(),
        schema=schema,
        classes=classes,
        costs=None,
        gap_shares=None,
        state=state,
        state_version=model.saved_as.version,
    )
    model._restore(snapshot)
    return model


def _find_our_name(estimator: object) -> str:
    """The name of the class that answers as the estimator does."""
    name = type(estimator).__name__
    for path, ours in _MODELS.items():
        module, _, theirs = path.rpartition(".")
        kind = getattr(sys.modules.get(module), theirs, None)  # never imported, so not one of them
        if kind is None or not isinstance(estimator, kind):
            continue
        for method in "predict", "predict_proba":
            if getattr(type(estimator), method, None) is not getattr(kind, method, None):
                raise SettingError(
                    f"This {name} has its own {method}, so its trees alone may not give its "
                    f"answers. Fit a plain {theirs}."
                )
        return ours
    advice = ""
    if hasattr(estimator, "best_estimator_"):
        advice = " Pass its best_estimator_."
    elif hasattr(estimator, "steps"):
        advice = (
            " Pass its last step, pipeline[-1], with "
            "feature_names=pipeline[:-1].get_feature_names_out(). That reads transformed rows."
        )
    raise SettingError(
        f"from_sklearn cannot take a {name}. It takes scikit-learn's decision trees, random "
        f"forests and extra trees.{advice}"
    )


def _check_fit(estimator: Any) -> None:
    name = type(estimator).__name__
    if not (hasattr(estimator, "tree_") or hasattr(estimator, "estimators_")):
        raise NotFittedError(f"This {name} is not fitted yet. Call fit(X, y) first.")
    if hasattr(estimator, "classes_") and estimator.n_outputs_ > 1:
        raise SettingError(
            f"This {name} has {estimator.n_outputs_} targets, and from_sklearn takes a classifier "
            "of one. Fit one for each target."
        )
    if np.any(getattr(estimator, "is_categorical_", None)):
        raise SettingError(
            f"This {name} splits on categories (categorical_features), and from_sklearn reads "
            "only thresholds. Fit a treehood model on the table itself."
        )


def _convert_settings(estimator: Any) -> dict[str, Any]:
    """Those that mean the same here."""
    settings = {"max_depth": estimator.max_depth, "identifiers": "keep"}
    if estimator.criterion in _CRITERIA:
        settings["criterion"] = _CRITERIA[estimator.criterion]
    if isinstance(estimator.min_samples_leaf, Integral):
        settings["min_samples_leaf"] = estimator.min_samples_leaf
    class_weight = estimator.class_weight
    if class_weight is not None:
        settings["class_weight"] = class_weight if isinstance(class_weight, dict) else "balanced"
    if hasattr(estimator, "estimators_"):
        settings["n_trees"] = len(estimator.estimators_)
        settings["max_features"] = estimator.max_features
        settings["bootstrap"] = estimator.bootstrap
    return settings


def _make_schema(estimator: Any, given: Sequence[str] | None) -> Schema:
    n_columns = estimator.n_features_in_
    found = getattr(estimator, "feature_names_in_", None) if given is None else given
    if found is None:
        return Schema(tuple(Column(f"x{place}", "number") for place in range(n_columns)), False)
    names = [found] if isinstance(found, str) else [str(name) for name in found]
    if not len(names) == len(set(names)) == n_columns:
        raise SettingError(
            f"The {type(estimator).__name__} reads {plural(n_columns, 'column')}, but has "
            f"{plural(len(set(names)), 'different name')} among {len(names):,}. Give "
            "feature_names, with a name of its own for each column."
        )
    return Schema(tuple(Column(name, "number") for name in names), True)


def _find_columns_with_gaps(grown: list[Any], n_columns: int) -> Bools:
    """The columns that surely had gaps in training, which scikit-learn does not record.

    A split that met none sends gaps to its larger branch. So any other route was learned.
    """
    had_gaps = np.zeros(n_columns, bool)
    for tree in grown:
        rows = tree.n_node_samples
        is_left_larger = rows[tree.children_left] > rows[tree.children_right]
        is_learned = (tree.missing_go_to_left != is_left_larger) | np.isinf(tree.threshold)
        had_gaps[tree.feature[is_learned & (tree.children_left >= 0)]] = True
    return had_gaps


def _convert_tree(
    grown: Any, schema: Schema, classes: Array | None, had_gaps: Bools, estimator: Any
) -> Tree:
    nodes = _list_by_level(grown)
    rows = grown.n_node_samples[nodes].astype(np.int64)
    weight = grown.weighted_n_node_samples[nodes]
    if (weight <= 0).any() or (classes is not None and (grown.value < 0).any()):
        raise SettingError(
            f"This {type(estimator).__name__} was fitted with negative weights, so its nodes "
            "have no shares of the rows. Fit it with weights of 0 or more."
        )
    impurity = grown.impurity * grown.weighted_n_node_samples
    gain = impurity - impurity[grown.children_left] - impurity[grown.children_right]
    splits = _convert_splits(grown, nodes, had_gaps)
    if classes is None:
        answers = _convert_numbers(grown.value[nodes, :, 0], impurity[nodes])
    else:
        answers = _convert_shares(grown.value[nodes, 0], weight)
    # As in our own forests, a bootstrap's repeats are no weights of the user's.
    weighting = name_weighting(weight / rows, estimator.class_weight)
    if getattr(estimator, "bootstrap", False):
        weighting = "weights" if (weight % 1).any() else "none"
    return Tree(
        schema=schema,
        classes=classes,
        splits=splits,
        score=np.where(splits.n_branches > 0, gain[nodes] / weight, 0),
        rows=rows,
        weight=weight,
        weighting=weighting,
        **answers,
    )


def _list_by_level(grown: Any) -> Ints:
    """scikit-learn's numbers of the nodes, in our order."""
    children = np.column_stack([grown.children_left, grown.children_right])
    levels = [np.zeros(1, np.int64)]
    while len(levels[-1]):
        below = children[levels[-1]].ravel()
        levels.append(below[below >= 0])
    return np.concatenate(levels)


def _convert_splits(grown: Any, nodes: Ints, had_gaps: Bools) -> SplitForms:
    is_inner = grown.children_left[nodes] >= 0
    inner = nodes[is_inner]
    thresholds = grown.threshold[inner]
    parts_gaps = np.isinf(thresholds)  # every value goes left, and the gaps go right
    splits = SplitForms.blank(len(inner))
    splits.shape[:] = np.where(parts_gaps, forms.MISSING, forms.THRESHOLD)
    splits.column[:] = grown.feature[inner]
    splits.high[~parts_gaps] = _find_last_to_go_left(thresholds[~parts_gaps])
    splits.gap[:] = np.where(grown.missing_go_to_left[inner], 0, 1)
    splits.is_gap_guessed = ~had_gaps[splits.column]
    return splits.spread(is_inner.nonzero()[0], len(nodes))


def _find_last_to_go_left(thresholds: Floats) -> Floats:
    """The largest float64 that, once rounded to float32, is at most each threshold."""
    nearest = thresholds.astype(np.float32)
    below = np.where(nearest <= thresholds, nearest, np.nextafter(nearest, np.float32(-np.inf)))
    above = np.nextafter(below, np.float32(np.inf))
    halfway = (below.astype(np.float64) + above) / 2
    rounds_down = halfway.astype(np.float32) == below  # a tie goes to the even one
    return np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf))


def _convert_shares(shares: Floats, weight: Floats) -> dict[str, Any]:
    """A classifier's answers. Multiplied out, whole counts come back a hair off."""
    counts = shares / shares.sum(axis=1, keepdims=True) * weight[:, None]
    if np.allclose(counts, np.rint(counts), rtol=1e-14, atol=0):
        counts = np.rint(counts)
    label = shares.argmax(axis=1)
    mistakes = np.maximum(weight - counts[np.arange(len(counts)), label], 0)
    return {"counts": counts, "label": label, "mistakes": mistakes}


def _convert_numbers(numbers: Floats, losses: Floats) -> dict[str, Any]:
    """A regression's answers, from `numbers[node, target]`."""
    n_nodes, n_targets = numbers.shape
    return {
        "counts": np.zeros((n_nodes, 0)),
        "label": np.zeros(n_nodes, np.int64),
        "mistakes": np.maximum(losses, 0),
        "estimates": numbers if n_targets > 1 else numbers[:, 0],
        "outputs": tuple(f"y{place}" for place in range(n_targets)) if n_targets > 1 else (),
    }
