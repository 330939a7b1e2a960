"""scikit-learn's conventions for an estimator, without scikit-learn."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from treehood.errors import SettingError, suggest
from treehood.tables import read_labels, read_targets, read_weights


class _UnknownSetting(SettingError, TypeError):
    """Also what Python raises for a keyword that a function does not take."""


def _defaults(kind: type[Any]) -> Mapping[str, Any]:
    return _arguments(kind.__init__)


@cache
def _arguments(init: Callable[..., None]) -> Mapping[str, Any]:
    arguments = list(inspect.signature(init).parameters.values())[1:]
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {a.name: a.default for a in arguments if a.kind not in variadic}


def _refuse_unknown(kind: type, names: Iterable[str]) -> None:
    known = _defaults(kind)
    for name in names:
        if name not in known:
            raise _UnknownSetting(
                f"{kind.__name__} has no setting {name!r}. {suggest(name, known)}"
            )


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
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. They take effect at the next `fit`."""
        _refuse_unknown(type(self), settings)
        for name, value in settings.items():
            setattr(self, name, value)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or, in regression, R squared."""
        predicted = self.predict(X)  # type: ignore[attr-defined]
        weights = read_weights(sample_weight, len(predicted))
        if self.task == "classification":
            classes, codes = read_labels(y, len(predicted))
            right = classes.astype(object)[codes] == predicted.astype(object)
            return float(np.average(right, weights=weights))
        targets = read_targets(y, len(predicted))
        missed = np.average((targets - predicted) ** 2, weights=weights)
        spread = np.average((targets - np.average(targets, weights=weights)) ** 2, weights=weights)
        return float(1 - missed / spread) if spread else float(missed == 0)

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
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


class _Signature:
    """Shows `help` and editors the settings, where they would see those of `__new__`."""

    def __get__(self, instance: object, kind: type[Any]) -> inspect.Signature:
        signature = inspect.signature(kind.__init__)
        return signature.replace(parameters=list(signature.parameters.values())[1:])
