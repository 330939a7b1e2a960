"""What the core's own estimators share: reading their input, and being saved."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from treehood import registry
from treehood.arrays import Array, Bools, Floats
from treehood.components.base import Component
from treehood.errors import NotFittedError, SettingError, also_sklearns, suggest
from treehood.estimators import cautions, model_file
from treehood.estimators.base import Estimator
from treehood.estimators.weights import weigh_rows
from treehood.saved import Saved
from treehood.tables import Schema, learn_schema, read_labels, read_targets, read_weights

C = TypeVar("C", bound=Component)


class Model(Estimator):
    """A subclass fits inside `_fitting`, and writes `_state` and `_restore`."""

    schema_: Schema
    classes_: Array
    n_features_in_: int
    feature_names_in_: Array

    _settings: dict[str, Any]
    """The settings that it was fitted with, components by their exact names."""
    _gap_shares: Floats | None = None
    """Each column's share of gaps in training, if that is known."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model as JSON, for `treehood.load`. An old file is replaced whole."""
        self._require_fitted()
        classes = self.classes_ if self.task == "classification" else None
        name = next(k.__name__ for k in type(self).__mro__ if k.__name__ in model_file.ESTIMATORS)
        model_file.write(path, name, self._settings, self.schema_, classes, self._state())

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in self.__dict__

    def _state(self) -> dict[str, Any]:
        """What was learned, as strict JSON data."""
        raise NotImplementedError

    def _restore(self, state: Saved) -> None:
        """The inverse of `_state`. The settings, `schema_` and `classes_` are already there."""
        raise NotImplementedError

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """Forget the last fit, unless this one fails or is interrupted."""
        before = self.__dict__.copy()
        for name in before:
            if name.endswith("_"):
                del self.__dict__[name]
        self._settings = self.get_params()
        try:
            yield
            X, matrix = self.__dict__.pop("_training")
            classes, declared = self.__dict__.get("classes_"), getattr(self, "categorical", ())
            cautions.check_training(X, self.schema_, matrix, classes, declared, self._columns_used)
        except BaseException:
            self.__dict__ = before
            raise

    def _read_rows(self, X: Any) -> Floats:
        schema, matrix = learn_schema(X, getattr(self, "categorical", ()))
        self._remember(schema)
        self._training, self._gap_shares = (X, matrix), cautions.measure_gaps(matrix)
        return matrix

    def _remember(self, schema: Schema) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, object)

    def _read_target(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[Array, Floats | None]:
        """Class numbers or targets, and each row's weight with its class's multiplied in."""
        if self.task == "regression":
            return read_targets(y, n_rows), read_weights(sample_weight, n_rows)
        self.classes_, codes = read_labels(y, n_rows)
        weights = read_weights(sample_weight, n_rows)
        return codes, weigh_rows(getattr(self, "class_weight", None), self.classes_, codes, weights)

    def _encode(self, X: Any) -> Floats:
        self._require_fitted()
        matrix = self._to_matrix(X)
        if "_training" not in self.__dict__:
            cautions.check_new_rows(self.schema_, matrix, self._gap_shares, self._columns_used)
        return matrix

    def _to_matrix(self, X: Any) -> Floats:
        return self.schema_.encode(X, type(self).__name__)

    def _columns_used(self) -> Bools:
        """For each column, whether the answers depend on it."""
        return np.ones(len(self.schema_), bool)

    def _require_fitted(self) -> None:
        if "schema_" not in self.__dict__:
            message = f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first."
            raise also_sklearns(NotFittedError)(message)

    def _component(self, record: type[C], setting: str, value: object = None) -> C:
        """The component of a setting (or `value` in its stead), noted for the model file."""
        found = registry.resolve(
            record, getattr(self, setting) if value is None else value, setting, self.task
        )
        self._settings[setting] = registry.exact_name(found)
        return found

    def _components(self, record: type[C], setting: str) -> tuple[C, ...]:
        found = registry.resolve_all(record, getattr(self, setting), setting, self.task)
        self._settings[setting] = [registry.exact_name(component) for component in found]
        return found

    def _option(self, setting: str, options: Collection[str | None]) -> Any:
        value = getattr(self, setting)
        if not (value is None or isinstance(value, str)) or value not in options:
            raise SettingError(f"{setting} is {value!r}. {suggest(str(value), map(str, options))}")
        return value

    def _count(self, setting: str, least: int) -> int:
        value = getattr(self, setting)
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
            raise SettingError(f"{setting} is {value!r}; give a whole number of {least} or more.")
        return int(value)

    def _randomness(self) -> Callable[[], np.random.Generator]:
        """The fit's generator, which is made only if something draws from it."""
        seed: Any = getattr(self, "random_state", 0)
        made: list[np.random.Generator] = []

        def generator() -> np.random.Generator:
            if not made:
                try:
                    legacy = isinstance(seed, np.random.RandomState)
                    made.append(np.random.default_rng(seed.randint(2**31) if legacy else seed))
                except (TypeError, ValueError):
                    message = f"random_state is {seed!r}; give a whole number of 0 or more."
                    raise SettingError(message) from None
            return made[0]

        return generator
