"""scikit-learn's conventions for an estimator, without scikit-learn."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError, SettingError, suggest, warn
from treehood.tables import Column, read_labels, read_targets, read_weights, warn_of_row_order

_OUR_NAMES = {
    "n_neighbors": "kNN's k",
    "ccp_alpha": 'a tree\'s pruning="cost_complexity(alpha=...)"',
    "max_leaf_nodes": "a tree's pruning=\"best_first(...)\", or tuned_tree's max_leaves",
    "n_estimators": "a forest's n_trees",
    "min_samples_split": 'a tree\'s stopping="min_samples_split(...)"',
}
"""By scikit-learn's name for a setting."""


class _UnknownSetting(SettingError, TypeError):
    """Also what Python raises for a keyword that a function does not take."""


def default_settings(kind: type[Any]) -> Mapping[str, Any]:
    """The arguments of a class's `__init__`, with their defaults."""
    return _arguments(kind.__init__)


@cache
def _arguments(init: Callable[..., None]) -> Mapping[str, Any]:
    arguments = list(inspect.signature(init).parameters.values())[1:]
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {a.name: a.default for a in arguments if a.kind not in variadic}


def _refuse_unknown(kind: type, names: Iterable[str]) -> None:
    known = default_settings(kind)
    for name in names:
        if name not in known:
            ours = _OUR_NAMES.get(name)
            advice = f"That is scikit-learn's name for {ours}." if ours else suggest(name, known)
            raise _UnknownSetting(f"{kind.__name__} has no setting {name!r}. {advice}")


class Estimator:
    """A base for learners. The settings are the arguments of `__init__`, kept as they were given.

    A subclass adds `fit` and `predict`, and names what it learns with a trailing underscore.
    """

    task: str = "classification"
    """Or "regression", or "density"."""

    if not TYPE_CHECKING:

        def __new__(cls, *args, **settings):
            _refuse_unknown(cls, settings)
            return super().__new__(cls)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__signature__ = _Signature()  # type: ignore[attr-defined]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings. `type(model)(**model.get_params())` is an unfitted copy."""
        return {name: getattr(self, name) for name in default_settings(type(self))}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. They take effect at the next `fit`."""
        _refuse_unknown(type(self), settings)
        for name, value in settings.items():
            setattr(self, name, value)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or, in regression, R squared."""
        predicted = np.asarray(self.predict(X))  # type: ignore[attr-defined]
        warn_of_row_order({"X": X, "y": y, "sample_weight": sample_weight})
        weights = read_weights(sample_weight, len(predicted))
        if self.task == "classification":
            labels = _as_classes(y, len(predicted), getattr(self, "classes_", predicted))
            return float(np.average(labels == predicted.astype(object), weights=weights))
        targets = read_targets(y, len(predicted))
        predicted = predicted[:, 0] if np.ndim(predicted) > 1 else predicted
        missed = np.average((targets - predicted) ** 2, weights=weights)
        spread = np.average((targets - np.average(targets, weights=weights)) ** 2, weights=weights)
        return float(1 - missed / spread) if spread else float(missed == 0)

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """For scikit-learn's metadata routing: which of `fit`'s further arguments to pass it."""
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Likewise for `score`, as in `set_score_request(sample_weight=True)`."""
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """Those requests, as scikit-learn reads them."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):
            return deepcopy(self._metadata_request)
        routing = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name in self._metadata(method):
                getattr(routing, method).add_request(param=name, alias=None)
        return routing

    def _metadata(self, method: str) -> list[str]:
        return [name for name in _arguments(getattr(type(self), method)) if name not in ("X", "y")]

    def _request(self, method: str, requests: Mapping[str, bool | str | None]) -> Self:
        routing, known = self.get_metadata_routing(), self._metadata(method)
        for name, alias in requests.items():
            if name not in known:
                raise _UnknownSetting(f"{method} has no argument {name!r}. {suggest(name, known)}")
            getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = routing  # scikit-learn's clone and scorers look for this name
        return self

    def __repr__(self) -> str:
        defaults = default_settings(type(self))
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        roles = {"classification": "classifier", "regression": "regressor"}
        return Tags(
            estimator_type=roles.get(self.task, "density_estimator"),
            target_tags=TargetTags(required=self.task != "density"),
            classifier_tags=ClassifierTags() if self.task == "classification" else None,
            regressor_tags=RegressorTags() if self.task == "regression" else None,
            input_tags=InputTags(allow_nan=True),
        )


def _as_classes(y: Any, n_rows: int, classes: Any) -> Array:
    """Each label as the class that it spells, so that "1" finds 1. None where there is none."""
    labels, codes = read_labels(y, n_rows)
    classes = np.unique(classes)
    if labels.dtype.kind == classes.dtype.kind == "M":
        labels = labels.astype(classes.dtype)
    given, known = labels.tolist(), classes.tolist()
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


class _Signature:
    """Shows `help` and editors the settings, where they would see those of `__new__`."""

    def __get__(self, instance: object, kind: type[Any]) -> inspect.Signature:
        signature = inspect.signature(kind.__init__)
        return signature.replace(parameters=list(signature.parameters.values())[1:])
