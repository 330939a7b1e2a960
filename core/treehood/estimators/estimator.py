"""scikit-learn's conventions for an estimator, without scikit-learn."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from treehood.errors import SettingError, suggest
from treehood.estimators import scikit_learn
from treehood.estimators.docstrings import document_parameters
from treehood.mistakes import find_main_output
from treehood.tables import read_targets, read_weights
from treehood.tables.inputs import TableLike
from treehood.tables.lazy import compute_together
from treehood.tables.matching import check_row_order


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
            ours = scikit_learn.OUR_NAMES.get(name)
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
        """The settings. `type(model)(**model.get_params())` is an unfitted copy.

        Parameters
        ----------
        deep : bool, default True
            scikit-learn passes it. It changes nothing here.
        """
        return {name: getattr(self, name) for name in default_settings(type(self))}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. They take effect at the next `fit`.

        Parameters
        ----------
        **settings
            Any of the constructor's arguments.
        """
        _refuse_unknown(type(self), settings)
        for name, value in settings.items():
            setattr(self, name, value)
        return self

    @document_parameters
    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy or, in regression, R squared.

        Of quantiles it scores the level nearest the median, and of other outputs the first. With
        several targets, it is the share of rows with every label right, or the mean R squared.
        """
        predict = self.predict  # type: ignore[attr-defined]
        if self._reads_in_parts(X):  # only the answers leave Dask's workers
            answers, y, sample_weight = compute_together(predict(X), y, sample_weight)
            check_row_order({"X": answers, "y": y, "sample_weight": sample_weight})
        else:
            X, y, sample_weight = compute_together(X, y, sample_weight)
            check_row_order({"X": X, "y": y, "sample_weight": sample_weight})
            answers = predict(X)
        predicted = np.asarray(answers)
        weights = read_weights(sample_weight, len(predicted))
        targets = getattr(self, "_targets", None)
        if targets is not None:
            return scikit_learn.score_several(predicted, y, weights, targets)
        if self.task == "classification":
            classes = getattr(self, "classes_", predicted)
            return scikit_learn.find_accuracy(predicted, y, weights, classes)
        if predicted.ndim > 1:
            predicted = predicted[:, find_main_output(name_outputs(self))]
        targets = read_targets(y, len(predicted))
        return scikit_learn.find_r_squared(predicted, targets, weights)

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """For scikit-learn's metadata routing: which of `fit`'s further arguments to pass it.

        Parameters
        ----------
        **requests : bool, str or None
            By argument, as in `sample_weight=True`. Text names the metadata to pass in its place.
        """
        return scikit_learn.request(self, "fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """For scikit-learn's metadata routing: which of `score`'s further arguments to pass it.

        Parameters
        ----------
        **requests : bool, str or None
            As for `set_fit_request`.
        """
        return scikit_learn.request(self, "score", requests)

    def get_metadata_routing(self) -> Any:
        """Those requests, as scikit-learn reads them."""
        return scikit_learn.find_routing(self)

    def _reads_in_parts(self, X: Any) -> bool:
        """Whether it takes X a part at a time, and never holds it whole."""
        return False

    def __repr__(self) -> str:
        defaults = default_settings(type(self))
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        return scikit_learn.make_tags(self.task, getattr(self, "takes_several_targets", False))


class _Signature:
    """Shows `help` and editors the settings, where they would see those of `__new__`."""

    def __get__(self, instance: object, kind: type[Any]) -> inspect.Signature:
        signature = inspect.signature(kind.__init__)
        return signature.replace(parameters=list(signature.parameters.values())[1:])


def name_outputs(model: Any) -> tuple[str, ...]:
    """The names of a prediction's entries, where it is a vector: `outputs_`, or its trees'."""
    if hasattr(model, "outputs_"):
        return tuple(model.outputs_)
    trees = getattr(model, "trees_", None) or [getattr(model, "tree_", None)]
    return tuple(getattr(trees[0], "outputs", ()))
