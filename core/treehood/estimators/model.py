"""`Model`: a learner that remembers its columns and classes, and can be saved and pickled."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np

from treehood import registry
from treehood.arrays import Array, Bools, Floats, Ints
from treehood.components.caller import restarting
from treehood.components.exporter import Exporter
from treehood.components.model_class import ModelClass, is_marked
from treehood.components.ties import TieBreaker, winning_labels
from treehood.errors import (
    DataError,
    IdentifierWarning,
    ModelFileError,
    NotFittedError,
    PluginError,
    describe,
    join_class,
    warn,
)
from treehood.estimators.configured import Configured
from treehood.estimators.estimator import default_settings
from treehood.estimators.new_rows import check_new_rows, measure_gaps
from treehood.estimators.snapshot import FORMAT_VERSION, Snapshot
from treehood.folds import is_quiet, outer_identifiers
from treehood.mistakes import weigh_labels
from treehood.tables import Schema, Table, learn_schema, read_labels, read_targets, read_weights
from treehood.tables.costs import cost_matrix
from treehood.tables.identifiers import find_identifiers
from treehood.tables.inputs import positions
from treehood.tables.lazy import compute_arguments, refuse_parts
from treehood.tables.matching import check_row_order, warn_of_lookalikes
from treehood.tables.schema import list_declared
from treehood.tables.several import Combinations, Targets, count_targets, read_several
from treehood.tables.sparse import ANSWERING_METHODS, answer_sparse_in_blocks, is_sparse, make_dense
from treehood.tables.weights import weigh_rows, weigh_rows_by_each
from treehood.text import listing


@attrs.define(eq=False)
class _Training:
    """The input of the fit that is under way. It is read before the learner's own code runs."""

    matrix: Floats = attrs.field(init=False)
    """X, encoded."""
    y: Any = None
    codes: Ints | None = None
    """Each row's class number, if `y` has been read as labels; or its combination's."""
    several: Combinations | None = None
    """What `y` holds, if that is several targets."""


class Model(Configured):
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

    saved_as: ClassVar[ModelClass | None] = None
    """The mark that `@treehood.model()` gave it, or else gave its nearest parent."""

    takes_several_targets: ClassVar[bool] = False
    """Whether `y` may be `[row, target]`. `classes_` is then a list, with an array for each."""

    _targets: Targets | None = None
    """Those that it was fitted to, if there were several."""
    _gap_shares: Floats | None = None
    """Each column's share of gaps in training, if that is known."""
    _learned: frozenset[str] = frozenset()
    """The attributes that its snapshot stands for."""
    _training: _Training
    """Only while `fit` runs."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "fit" in vars(cls):
            cls.fit = _wrap_fit(cls)  # type: ignore[attr-defined]
        for name in ANSWERING_METHODS:
            if inspect.isfunction(vars(cls).get(name)):
                setattr(cls, name, answer_sparse_in_blocks(vars(cls)[name]))

    @property
    def identifiers_(self) -> tuple[str, ...]:
        """The columns that it did not learn from, since they only name or number the rows."""
        self._require_fitted()
        return tuple(self.schema_.names[place] for place in self.schema_.identifiers)

    @property
    def n_outputs_(self) -> int:
        """How many targets it was fitted to, under scikit-learn's name for that."""
        return len(self.target_names_) or 1

    @property
    def target_names_(self) -> tuple[str, ...]:
        """If there were several targets, their names: those of y's columns, or y0, y1 and so on."""
        self._require_fitted()
        return () if self._targets is None else self._targets.names

    def get_state(self) -> dict[str, Any]:
        """What `fit` learned: numbers, text, arrays, lists, dicts and other models."""
        raise ModelFileError(f"{type(self).__name__} cannot be saved: it has no get_state.")

    def set_state(self, state: dict[str, Any]) -> None:
        """The inverse of `get_state`. The settings, `schema_` and `classes_` are already there.

        Parameters
        ----------
        state : dict
            What `get_state` gave. A subclass may also name the argument `version`, to get the
            version that its class declared when the state was saved.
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
        """Write the fitted model as JSON, for `treehood.load`.

        Parameters
        ----------
        path : str or path
            An old file is replaced whole, or not at all. A name that ends in `.gz` is compressed.
        """
        self._require_fitted()
        from treehood.estimators import model_file

        model_file.save(self._for_file(), path)

    def export(self, format: str | Exporter, /, **parameters: object) -> str | bytes:
        """The fitted model in another language, such as SQL.

        Parameters
        ----------
        format : str or Exporter
            An exporter, or its name: "rules", "dot", "svg", "python", "sql", "onnx", or one that
            a plugin adds. A name may carry parameters, as in "sql(table='orders')".
        **parameters
            The exporter's parameters, which `treehood plugins exporters` lists.
        """
        self._require_fitted()
        found = registry.component("exporter", format) if isinstance(format, str) else format
        if isinstance(found, Exporter):
            found = found.with_params(**parameters)
        exporter = registry.resolve(Exporter, found, "format", self.task)
        return exporter.export(self.get_facts().get("answerer", self))

    def read_target(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[Array, Floats | None]:
        """For `fit`: the class numbers or targets, and the rows' weights, or None if all are 1.

        Parameters
        ----------
        y, sample_weight : array-like
            As `fit` got them. The setting `class_weight`, if there is one, is multiplied in.
        n_rows : int
            How many rows X has.
        """
        training = self.__dict__.get("_training")
        if training is not None and training.several is not None and y is training.y:
            weights = read_weights(sample_weight, n_rows)
            class_weight = getattr(self, "class_weight", None)
            numbers = training.several.look_up(training.codes)
            classes = training.several.targets.classes
            return training.codes, weigh_rows_by_each(class_weight, classes, numbers, weights)
        self._refuse_several(y)
        if self.task == "regression":
            return read_targets(y, n_rows), read_weights(sample_weight, n_rows)
        if training is not None and training.codes is not None and y is training.y:
            codes = training.codes
        else:
            codes = self._read_labels(y, n_rows)
        weights = read_weights(sample_weight, n_rows)
        class_weight = getattr(self, "class_weight", None)
        if class_weight is not None:
            weights = weigh_rows(class_weight, self.classes_, codes, weights)
        return codes, weights

    def choose_labels(self, totals: Floats, prior: Floats) -> Ints:
        """The class number that wins each case.

        Under the setting `costs`, it is that of least expected cost.

        Parameters
        ----------
        totals : array, [case, class]
            Counts, votes or probabilities.
        prior : array, [class]
            Each class's share of the training rows, for the setting `label_ties`.
        """
        rules = self._components(TieBreaker, "label_ties") if hasattr(self, "label_ties") else ()
        totals = weigh_labels(totals, self.costs_)
        context = f"to the labels of a {type(self).__name__}"
        choose = partial(winning_labels, totals, self.classes_, rules, context=context)

        def priors(cases: Ints) -> Floats:
            return np.tile(prior, (len(cases), 1))

        return restarting(lambda: choose(self._randomness(), prior=priors).labels)

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in self.__dict__

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """Asking for something learned, before the fit, says that a fit is needed."""
            if name.endswith("_") and not name.startswith("_"):
                self._require_fitted()
            return object.__getattribute__(self, name)

    def _capture(self) -> Snapshot:
        """The fit as plain data, for a model file or a pickle."""
        return Snapshot(
            settings=self._settings,
            schema=self.schema_,
            classes=self.__dict__.get("classes_") if self._targets is None else None,
            targets=self._targets,
            costs=self.costs_,
            gap_shares=self._gap_shares,
            state=self.get_state(),
            state_version=self.saved_as.version if self.saved_as else 1,
            plugins=self._plugins,
        )

    def _restore(self, snapshot: Snapshot) -> None:
        """The inverse of `_capture`. The model takes on the settings of that fit."""
        self._settings = dict(snapshot.settings)
        self._plugins = dict(snapshot.plugins)
        for name, value in (snapshot.settings | snapshot.plugins).items():
            if name in vars(self):
                setattr(self, name, value)
        self._remember(snapshot.schema)
        self._gap_shares = snapshot.gap_shares
        if snapshot.classes is not None:
            self.classes_ = snapshot.classes
        if snapshot.targets is not None:
            self._remember_targets(snapshot.targets)
        if snapshot.costs is not None:
            self.costs_ = snapshot.costs
        wants_version = "version" in inspect.signature(self.set_state).parameters
        version = {"version": snapshot.state_version} if wants_version else {}
        self.set_state(snapshot.state, **version)
        self._learned = self._list_learned(by_ending=True)

    def _list_learned(self, by_ending: bool) -> frozenset[str]:
        """The attributes that a snapshot stands for.

        They are those that the saved class declares and, if `by_ending`, any that end in "_".
        """
        declared = _list_declared(self._saved_class().__mro__)
        return frozenset(
            name for name in vars(self) if name in declared or (by_ending and name.endswith("_"))
        )

    def _saved_class(self) -> type["Model"]:
        """Its own class if that is marked, or else its nearest parent that is."""
        marked = (parent for parent in type(self).__mro__ if is_marked(parent))
        return next(marked, Model)

    def _for_file(self) -> Self:
        """The model as its file should hold it: with nothing of the data that it can do without."""
        return self

    def _replace_learned(self, **attributes: Any) -> Self:
        """A shallow copy, with those attributes."""
        other = object.__new__(type(self))
        vars(other).update(vars(self) | attributes)
        return other

    def __getstate__(self) -> dict[str, Any]:
        """A snapshot takes the place of what was learned, so that the internals may change."""
        has_snapshot = self._learned and type(self).get_state is not Model.get_state
        if not has_snapshot:
            return vars(self) | {"_format": FORMAT_VERSION}
        replaced = self._learned | {"_learned"}
        kept = {name: value for name, value in vars(self).items() if name not in replaced}
        snapshot = attrs.asdict(self._capture(), recurse=False)
        return kept | {"_format": FORMAT_VERSION, "_snapshot": snapshot}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        defaults = default_settings(self._saved_class())
        if "_format" not in pickled:
            from treehood.estimators import old_pickles

            is_built_in = self._saved_class().__module__.startswith(old_pickles.BUILT_IN_PACKAGES)
            pickled = old_pickles.upgrade(pickled, defaults if is_built_in else ())
        attributes = dict(pickled)
        attributes.pop("_format", None)
        snapshot = attributes.pop("_snapshot", None)
        for name, default in defaults.items():
            if not hasattr(type(self), name):  # a setting that is newer than the pickle
                attributes.setdefault(name, default)
        if snapshot is not None:
            vars(self).update({k: v for k, v in attributes.items() if not k.endswith("_")})
            self._restore(Snapshot(**snapshot))
        # Last, since `set_params` may have changed the settings after the fit.
        vars(self).update(attributes)

    @contextmanager
    def _fitting(
        self, X: Any, y: Any, sample_weight: Any, has_own_state: bool = True
    ) -> Iterator[None]:
        """The steps before and after every fit. If it fails, the last fit is put back."""
        last_fit = vars(self).copy()
        try:
            self._forget_fit()
            self._settings = self.get_params()
            self._plugins = {}
            self._training = _Training()
            try:
                self._read_input(X, y, sample_weight)
            except DataError:
                if has_own_state:  # otherwise it may well convert its input for its parent's fit
                    raise
            yield
            is_outermost = "_training" not in last_fit
            self._learned = self._list_learned(by_ending=has_own_state and is_outermost)
            if is_outermost:
                del self._training
                self._tell_of_identifiers()
        except SystemExit as error:
            self.__dict__ = last_fit
            raise PluginError(f"{type(self).__name__}.fit failed: {describe(error)}.") from error
        except BaseException:
            self.__dict__ = last_fit
            raise

    def _forget_fit(self) -> None:
        """A fit that a subclass's fit calls leaves alone what that one has learned so far."""
        is_outermost = "_training" not in vars(self)
        for name in self._list_learned(by_ending=is_outermost):
            delattr(self, name)
        self._learned = frozenset()

    def _read_input(self, X: Any, y: Any, sample_weight: Any) -> None:
        """Learn the columns and the classes, and encode the rows for `fit`."""
        if self._reads_in_parts(X):  # a backend reads those, once the rules are known
            return
        refuse_parts(X, y)
        check_row_order({"X": X, "y": y, "sample_weight": sample_weight})
        categorical = getattr(self, "categorical", ())
        schema, matrix = learn_schema(X, categorical)
        if self.takes_several_targets and count_targets(y) > 1:
            self._read_several(y, len(matrix))
        elif self.task == "classification":
            self._refuse_several(y)
            self._training.y = y
            self._training.codes = self._read_labels(y, len(matrix))
            if not isinstance(X, Table) and not is_quiet():  # `split_target` has warned for a Table
                warn_of_lookalikes("y", self.classes_.tolist())
        if self._drops_identifiers() and schema.named:
            target: Array | None = self._training.codes
            if self.task == "regression" and target is None and y is not None:
                self._refuse_several(y)
                target = read_targets(y, len(matrix))
            found = find_identifiers(schema.columns, matrix, target)
            found += [at for at, name in enumerate(schema.names) if name in outer_identifiers()]
            declared = list_declared(X, categorical, schema)
            schema = self._leave_out(schema, [place for place in found if place not in declared])
            matrix[:, list(schema.identifiers)] = 0
        self._remember(schema)
        self._gap_shares = measure_gaps(matrix)
        self._training.matrix = matrix

    def _read_several(self, y: Any, n_rows: int) -> None:
        several, self._training.codes = read_several(y, n_rows, self.task)
        self._training.y = y
        self._training.several = several
        self._remember_targets(several.targets)
        if getattr(self, "costs", None) is not None:
            raise several.targets.refuse("The setting costs")

    def _remember_targets(self, targets: Targets) -> None:
        self._targets = targets
        if targets.classes is not None:
            self.classes_ = list(targets.classes)  # type: ignore[assignment]

    def _refuse_several(self, y: Any) -> None:
        n_targets = count_targets(y)
        if n_targets > 1:
            raise DataError(
                f"A {type(self).__name__} takes one target, so y should be a 1d array, but it has "
                f"{n_targets:,} columns. Fit a model for each, or use a plain tree, forest or kNN."
            )

    def _to_labels(self, numbers: Ints) -> Array:
        """The labels of class numbers `[row]`, or `[row, target]`."""
        return self.classes_[numbers] if self._targets is None else self._targets.to_labels(numbers)

    def _split_by_target(self, probabilities: Floats) -> Any:
        """`[row, output]` as `predict_proba` gives it: with several targets, an array for each."""
        return probabilities if self._targets is None else self._targets.split(probabilities)

    def _drops_identifiers(self) -> bool:
        if "identifiers" not in self._settings:
            return False
        return bool(self._option("identifiers", ("drop", "keep")) == "drop")

    def _leave_out(self, schema: Schema, identifiers: list[int]) -> Schema:
        """The schema without those columns' values, unless nothing else is left to learn from."""
        aside = positions(getattr(self, "side_columns", ()), schema.names, " for side_columns")
        left_out = (set(identifiers) | set(schema.identifiers)) - set(aside)
        if len(left_out) + len(set(aside)) >= len(schema):
            return schema
        return schema.mark_identifiers(left_out)

    def _tell_of_identifiers(self) -> None:
        """A model that only passes on another's answers leaves the telling to that one."""
        if not self.schema_.identifiers or is_quiet() or "answerer" in self.get_facts():
            return
        warn(
            f"Did not learn from {listing(self.identifiers_)}: a column that only names or numbers "
            "the rows says nothing about new ones. To learn from every column, set "
            'identifiers="keep" (--identifiers keep).',
            IdentifierWarning,
        )

    def _remember(self, schema: Schema) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, object)

    def _read_labels(self, y: Any, n_rows: int) -> Array:
        self.classes_, codes = read_labels(y, n_rows)
        costs = getattr(self, "costs", None)
        if costs is not None:
            self.costs_ = cost_matrix(costs, self.classes_)
        return codes

    def _encode(self, X: Any) -> Floats:
        self._require_fitted()
        matrix = self._to_matrix(X)
        if "_training" not in self.__dict__:
            check_new_rows(self.schema_, matrix, self._gap_shares, self._columns_used)
        return matrix

    def _to_matrix(self, X: Any) -> Floats:
        return self.schema_.encode(X, type(self).__name__)

    def _columns_used(self) -> Bools:
        """For each column, whether to warn if it looks wrong. Nested models do their own."""
        return np.zeros(len(self.schema_), bool)

    def _require_fitted(self) -> None:
        if "schema_" not in self.__dict__:
            message = f"This {type(self).__name__} is not fitted yet. Call fit(X, y) first."
            raise join_class(NotFittedError)(message)


@cache
def _list_declared(classes: tuple[type, ...]) -> frozenset[str]:
    """The attributes that those classes annotate, and that hold something of a fit."""
    names = {name for kind in classes for name in inspect.get_annotations(kind)}
    learned = {name for name in names if name.startswith("_") or name.endswith("_")}
    return frozenset(learned - {"_learned", "_training"})


def _wrap_fit(owner: type[Model]) -> Callable[..., Any]:
    """A class's `fit`, inside the steps that every fit takes."""
    fit = vars(owner)["fit"]
    signature = inspect.signature(fit)
    row_arguments = [*list(signature.parameters)[1:3], "sample_weight"]
    has_parent_fit = hasattr(super(owner, owner), "fit")
    # A get_state that it only inherits cannot know of what this fit adds to its parent's.
    has_own_state = "get_state" in vars(owner) or not has_parent_fit

    @wraps(fit)
    def whole_fit(self: Model, *args: Any, **kwargs: Any) -> Any:
        given = signature.bind(self, *args, **kwargs)
        given.apply_defaults()
        X, y = _find_table(given)
        if "dask" in sys.modules:
            if not (self._reads_in_parts(X) or isinstance(y, str)):
                compute_arguments(given.arguments, row_arguments)
            compute_arguments(given.arguments, ["X_val", "y_val"])
            X, y = _find_table(given)
        if is_sparse(X) and row_arguments[0] == "X":  # once, for the models inside this one too
            X = make_dense(X)
            given.arguments["X"] = X
        if isinstance(X, Table) and X.weights is not None and "_training" not in vars(self):
            _pass_weights(given, X.weights)
        with self._fitting(X, y, given.arguments.get("sample_weight"), has_own_state):
            return fit(*given.args, **given.kwargs)

    return whole_fit


def _pass_weights(given: inspect.BoundArguments, weights: Floats) -> None:
    """Give a `fit` the weights that its table's file had, unless it has others."""
    if "sample_weight" not in given.arguments:
        warn("The table's file gives its rows weights, which this model cannot use.")
    elif given.arguments["sample_weight"] is None:
        given.arguments["sample_weight"] = weights


def _find_table(given: inspect.BoundArguments) -> tuple[Any, Any]:
    """X and y among the arguments of a `fit`, whatever it calls them."""
    X, y = (*given.args, given.kwargs.get("X"), given.kwargs.get("y"))[1:3]
    return X, y
