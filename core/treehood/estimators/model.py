"""`Model`: a learner that remembers its columns and classes, and can be saved and pickled."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from treehood import registry
from treehood.arrays import Array, Bools, Floats, Ints, once
from treehood.components.base import Component
from treehood.components.caller import restarting
from treehood.components.model import ModelClass
from treehood.components.ties import TieBreaker, winning_labels
from treehood.errors import (
    ModelFileError,
    NotFittedError,
    PluginError,
    SettingError,
    describe,
    join_class,
    suggest,
)
from treehood.estimators.base import Estimator, default_settings
from treehood.estimators.new_rows import check_new_rows, measure_gaps
from treehood.estimators.training import check_training
from treehood.mistakes import weigh_labels
from treehood.tables import Schema, learn_schema, read_labels, read_targets, read_weights
from treehood.tables.costs import cost_matrix
from treehood.tables.matching import check_row_order
from treehood.tables.weights import weigh_rows

C = TypeVar("C", bound=Component)

_NOTED = {"schema_", "classes_", "costs_", "n_features_in_", "feature_names_in_", "_gap_shares"}
"""What `Model` itself keeps of a fit. A subclass's state leaves these out."""


class Model(Estimator):
    """A base for learners that can be saved. Mark the subclass with `@treehood.model()`.

    It writes `fit`, `predict`, `get_state` and `set_state`. Before its `fit` runs, the last fit is
    forgotten, and `schema_` and `classes_` are set from X and y. If it fails, the last fit is back.
    """

    schema_: Schema
    classes_: Array
    n_features_in_: int
    feature_names_in_: Array
    costs_: Floats | None = None
    """`[actual, predicted]`, if a classifier has the setting `costs` and was given some."""

    answers_by: ClassVar[str | None] = None
    """How the views may explain it: as a "tree", the mean of a "forest", or by "neighbors"."""

    saved_as: ClassVar[ModelClass | None] = None
    """The mark that `@treehood.model()` gave it, or else gave its nearest parent."""

    _notes_own_input: ClassVar[bool] = False
    """True where `fit` itself uses `_fitting` and `_read_rows`, so that X is read only once."""
    _settings: dict[str, Any]
    """The settings that it was fitted with, components by their exact names."""
    _plugins: dict[str, Any]
    """By setting, the components that a kNN calls to predict. A pickle carries them along."""
    _learned: frozenset[str] = frozenset()
    """The attributes that `get_state` stands for."""
    _gap_shares: Floats | None = None
    """Each column's share of gaps in training, if that is known."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "fit" in vars(cls) and not cls._notes_own_input:
            cls.fit = _noting_input(cls.fit, "get_state" in vars(cls))  # type: ignore[attr-defined]

    def get_state(self) -> dict[str, Any]:
        """What `fit` learned: numbers, text, arrays, lists, dicts and other models."""
        raise ModelFileError(f"{type(self).__name__} cannot be saved: it has no get_state.")

    def set_state(self, state: dict[str, Any]) -> None:
        """The inverse of `get_state`. The settings, `schema_` and `classes_` are already there.

        It may also name `version`: that of the class when the state was saved.
        """
        raise ModelFileError(f"{type(self).__name__} has no set_state.")

    def get_facts(self) -> dict[str, Any]:
        """What the commands and views may say of the fitted model. Every key is optional.

        `trees`: its `Tree`s. `size`: a few words. `summary`: a dict of further lines for `fit` to
        print. `out_of_bag_error`. `is_optimal`. `chosen`: the settings that it chose itself, and
        `answerer`: the model with those settings, if it only passes that one's answers on.
        """
        return {}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model as JSON, for `treehood.load`. An old file is replaced whole.

        A name that ends in `.gz` is compressed.
        """
        self._require_fitted()
        from treehood.estimators import model_file

        model_file.save(self, path, registry.exact_name)

    def read_target(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[Array, Floats | None]:
        """For `fit`: the class numbers or targets, and the rows' weights, or None if all are 1.

        The setting `class_weight`, if there is one, is multiplied in.
        """
        if self.task == "regression":
            return read_targets(y, n_rows), read_weights(sample_weight, n_rows)
        codes = self._read_labels(y, n_rows)
        weights = read_weights(sample_weight, n_rows)
        if (class_weight := getattr(self, "class_weight", None)) is not None:
            weights = weigh_rows(class_weight, self.classes_, codes, weights)
        return codes, weights

    def choose_labels(self, totals: Floats, prior: Floats) -> Ints:
        """The class number that wins each line of `totals[case, class]`.

        Under the setting `costs`, it is that of least expected cost. The setting `label_ties`
        breaks ties, knowing each class's `prior` share.
        """
        rules = self._components(TieBreaker, "label_ties") if hasattr(self, "label_ties") else ()
        totals = weigh_labels(totals, self.costs_)
        context = f"to the labels of a {type(self).__name__}"
        choose = partial(winning_labels, totals, self.classes_, rules, context=context)

        def priors(cases: Ints) -> Floats:
            return np.tile(prior, (len(cases), 1))

        return restarting(lambda: choose(self._randomness(), prior=priors).labels)

    def make_rng(self) -> np.random.Generator:
        """A new generator, from the setting `random_state`."""
        seed: Any = getattr(self, "random_state", 0)
        try:
            is_legacy = isinstance(seed, np.random.RandomState)
            return np.random.default_rng(seed.randint(2**31) if is_legacy else seed)
        except (TypeError, ValueError):
            message = f"random_state is {seed!r}; give a whole number of 0 or more."
            raise SettingError(message) from None

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in self.__dict__

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Asking for something learned, before the fit, says that a fit is needed."""
            if name.endswith("_") and not name.startswith("_"):
                self._require_fitted()
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        """The state takes the place of what was learned, so that the internals may change."""
        kept = {name: value for name, value in vars(self).items() if name not in self._learned}
        if self._learned:
            kept["_saved"] = self.get_state(), self.saved_as.version if self.saved_as else 1
        return kept | {"_learned": frozenset()}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        if "_learned" not in pickled:
            from treehood.estimators import old_pickles

            pickled = old_pickles.upgrade(pickled)
        attributes = {name: pickled[name] for name in pickled if name not in ("_saved", "_plugins")}
        marked = self.saved_as.load() if self.saved_as else Model
        for name, default in default_settings(marked).items():
            if not hasattr(type(self), name):  # a setting that is newer than the pickle
                attributes.setdefault(name, default)
        vars(self).update(attributes, _plugins=dict(pickled.get("_plugins", {})))
        if "_saved" in pickled:
            self._remember(self.schema_)
            # `set_params` may have changed the settings since, so put back the fit's for a moment.
            self._settings = dict(self._settings)
            fitted = self._settings | self._plugins
            vars(self).update({name: fitted[name] for name in fitted.keys() & attributes.keys()})
            (state, version), before = pickled["_saved"], set(vars(self))
            wants_version = "version" in inspect.signature(self.set_state).parameters
            self.set_state(state, **({"version": version} if wants_version else {}))
            vars(self).update(attributes, _learned=frozenset(vars(self).keys() - before))

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """Forget the last fit, unless this one fails or is interrupted."""
        before = self.__dict__.copy()
        for name in before:
            if name.endswith("_") or name in before.get("_learned", ()):
                del self.__dict__[name]
        self._settings, self._plugins = self.get_params(), {}
        kept = set(vars(self))
        try:
            yield
            X, matrix = self.__dict__.pop("_training")
            classes, declared = self.__dict__.get("classes_"), getattr(self, "categorical", ())
            check_training(X, self.schema_, matrix, classes, declared, self._columns_used)
            self._learned = frozenset(vars(self).keys() - kept - _NOTED)
        except BaseException as error:
            self.__dict__ = before
            if isinstance(error, SystemExit) and not self._notes_own_input:
                raise PluginError(
                    f"{type(self).__name__}.fit failed: {describe(error)}."
                ) from error
            raise

    def _read_rows(self, X: Any) -> Floats:
        schema, matrix = learn_schema(X, getattr(self, "categorical", ()))
        self._remember(schema)
        self._training, self._gap_shares = (X, matrix), measure_gaps(matrix)
        return matrix

    def _remember(self, schema: Schema) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, object)

    def _read_labels(self, y: Any, n_rows: int) -> Array:
        self.classes_, codes = read_labels(y, n_rows)
        if (costs := getattr(self, "costs", None)) is not None:
            self.costs_ = cost_matrix(costs, self.classes_)
        return codes

    def _read_target(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[Array, Floats | None]:
        given = {"X": self._training[0], "y": y, "sample_weight": sample_weight}
        check_row_order(given)
        return self.read_target(y, sample_weight, n_rows)

    def _encode(self, X: Any) -> Floats:
        self._require_fitted()
        matrix = self._to_matrix(X)
        if "_training" not in self.__dict__:
            gaps, used = self._gap_shares, self._columns_used
            check_new_rows(self.schema_, matrix, gaps, used, self._list_greedy_trees)
        return matrix

    def _to_matrix(self, X: Any) -> Floats:
        return self.schema_.encode(X, type(self).__name__)

    def _columns_used(self) -> Bools:
        """For each column, whether to warn if it looks wrong. Nested models do their own."""
        return np.zeros(len(self.schema_), bool)

    def _list_greedy_trees(self) -> list[Any]:
        return self.get_facts().get("trees", []) if "gaps" in self._settings else []

    def _require_fitted(self) -> None:
        if "schema_" not in self.__dict__:
            message = f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first."
            raise join_class(NotFittedError)(message)

    def _component(self, record: type[C], setting: str, value: object = None) -> C:
        """The component of a setting (or `value` in its stead), noted for the model file."""
        found = registry.resolve(
            record, getattr(self, setting) if value is None else value, setting, self.task
        )
        self._settings[setting] = registry.exact_name(found)
        if self.answers_by == "neighbors":
            self._plugins[setting] = found if value is None else getattr(self, setting)
        return found

    def _components(self, record: type[C], setting: str) -> tuple[C, ...]:
        found = registry.resolve_all(record, getattr(self, setting), setting, self.task)
        self._settings[setting] = [registry.exact_name(component) for component in found]
        if self.answers_by == "neighbors":
            self._plugins[setting] = found
        return found

    def _option(self, setting: str, options: Collection[str | None]) -> Any:
        value = getattr(self, setting)
        if not (value is None or isinstance(value, str)) or value not in options:
            raise SettingError(f"{setting} is {value!r}. {suggest(str(value), map(str, options))}")
        return value

    def _count(self, setting: str, least: int, otherwise: str = "") -> int:
        value = getattr(self, setting)
        if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
            wanted = f"a whole number of {least} or more{otherwise}"
            raise SettingError(f"{setting} is {value!r}; give {wanted}.")
        return int(value)

    def _randomness(self) -> Callable[[], np.random.Generator]:
        """The fit's generator, which is made only if something draws from it."""
        return once(self.make_rng)


def _noting_input(fit: Callable[..., Any], has_state: bool) -> Callable[..., Any]:
    """`fit`, with the schema and classes noted first."""

    @wraps(fit)
    def noted(self: Model, *args: Any, **kwargs: Any) -> Any:
        if "_training" in vars(self):  # a subclass's fit has called this one
            return fit(self, *args, **kwargs)
        given = inspect.signature(fit).bind(self, *args, **kwargs)
        given.apply_defaults()
        X, y = (*given.args, given.kwargs.get("X"), given.kwargs.get("y"))[1:3]
        with self._fitting():
            n_rows = len(self._read_rows(X))
            weights = given.arguments.get("sample_weight")
            check_row_order({"X": X, "y": y, "sample_weight": weights})
            if self.task == "classification":
                self._read_labels(y, n_rows)
            result = fit(self, *args, **kwargs)
        if not has_state:  # an inherited get_state may not know of all that this fit learned
            self._learned = frozenset()
        return result

    return noted
