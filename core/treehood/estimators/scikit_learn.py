"""What scikit-learn's tools ask of an estimator: a score, tags, and requests for metadata."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError, SettingError, suggest, warn
from treehood.tables.column import Column
from treehood.tables.labels import read_labels
from treehood.tables.several import Targets, match_targets, read_like

E = TypeVar("E")

OUR_NAMES = {
    "n_neighbors": "kNN's k (--learner knn -k N)",
    "ccp_alpha": """a tree's pruning="cost_complexity(alpha=...)" (--pruning)""",
    "max_leaf_nodes": """a tree's pruning="best_first(...)" (--pruning)""",
    "n_estimators": "a forest's n_trees (--learner forest --n-trees N)",
    "min_samples_split": """a tree's stopping="min_samples_split(...)" (--stopping)""",
}
"""By scikit-learn's name for a setting."""


class _UnknownArgument(SettingError, TypeError):
    """Also what scikit-learn raises for a request that a method cannot take."""


def find_accuracy(predicted: Array, y: Any, weights: Array | None, classes: Any) -> float:
    labels = _as_classes(y, len(predicted), classes)
    return float(np.average(labels == predicted.astype(object), weights=weights))


def find_r_squared(predicted: Array, targets: Array, weights: Array | None) -> float:
    missed = np.average((targets - predicted) ** 2, weights=weights)
    spread = np.average((targets - np.average(targets, weights=weights)) ** 2, weights=weights)
    return float(1 - missed / spread) if spread else float(missed == 0)


def score_several(predicted: Array, y: Any, weights: Array | None, targets: Targets) -> float:
    """The share of rows with every label right, or the mean of the targets' R squared."""
    if targets.classes is None:
        pairs = zip(predicted.T, read_like(y, len(predicted), targets).T, strict=True)
        return float(np.mean([find_r_squared(*pair, weights) for pair in pairs]))
    is_right = np.ones(len(predicted), bool)
    columns = match_targets(y, targets).columns
    for answers, labels, classes in zip(predicted.T, columns, targets.classes, strict=True):
        is_right &= _as_classes(labels, len(predicted), classes) == answers.astype(object)
    return float(np.average(is_right, weights=weights))


def _as_classes(y: Any, n_rows: int, classes: Any) -> Array:
    """Each label as the class that it spells, so that "1" finds 1. None where there is none."""
    labels, codes = read_labels(y, n_rows)
    classes = np.unique(classes)
    if labels.dtype.kind == classes.dtype.kind == "M":
        labels = labels.astype(classes.dtype)
    given = labels.tolist()
    known = classes.tolist()
    places = np.array(Column("y", "category", tuple(known)).codes_of(given))
    if (places < 0).all():
        message = (
            f"No label in y, such as the {type(given[0]).__name__} {given[0]!r}, is a class of the "
            f"model, such as the {type(known[0]).__name__} {known[0]!r}. Write them the same way."
        )
        if type(given[0]) is not type(known[0]):
            raise DataError(message)
        warn(message)  # only a warning, since a small fold may hold nothing but a new class
    found: Array = np.array([*known, None], object)[places][codes]
    return found


def make_tags(task: str, takes_several: bool) -> Any:
    from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

    roles = {"classification": "classifier", "regression": "regressor", "neighbors": None}
    return Tags(
        estimator_type=roles.get(task, "density_estimator"),
        target_tags=TargetTags(task not in ("density", "neighbors"), multi_output=takes_several),
        classifier_tags=ClassifierTags(multi_label=takes_several)
        if task == "classification"
        else None,
        regressor_tags=RegressorTags() if task == "regression" else None,
        input_tags=InputTags(allow_nan=True, sparse=True),
    )


def find_routing(model: Any) -> Any:
    """A copy of the model's requests. At first, it has made none."""
    from sklearn.utils.metadata_routing import MetadataRequest

    if "_metadata_request" in vars(model):
        return deepcopy(vars(model)["_metadata_request"])
    routing = MetadataRequest(owner=type(model).__name__)
    for method in ("fit", "score"):
        for name in _list_metadata(model, method):
            getattr(routing, method).add_request(param=name, alias=None)
    return routing


def request(model: E, method: str, requests: Mapping[str, bool | str | None]) -> E:
    """The model, once it has asked for those arguments of that method."""
    routing = find_routing(model)
    known = _list_metadata(model, method)
    for name, alias in requests.items():
        if name not in known:
            raise _UnknownArgument(f"{method} has no argument {name!r}. {suggest(name, known)}")
        getattr(routing, method).add_request(param=name, alias=alias)
    vars(model)["_metadata_request"] = routing  # scikit-learn's clone and scorers look for this
    return model


def _list_metadata(model: Any, method: str) -> list[str]:
    """A method's named arguments, other than X and y."""
    function = getattr(model, method, None)
    arguments = inspect.signature(function).parameters.values() if function else ()
    named = (one for one in arguments if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    return [one.name for one in named if one.name not in ("X", "y")]
