"""The settings that greedy trees and forests share, and how they become the engine's rules."""

import math
from numbers import Real
from typing import Any

import attrs
import numpy as np

from treehood import registry
from treehood.arrays import Array, Floats
from treehood.components.constraint import Constraint
from treehood.components.criterion import Criterion
from treehood.components.gap_rule import GapRule
from treehood.components.leaf import Leaf
from treehood.components.pruner import Pruner
from treehood.components.shape import SplitShape
from treehood.components.stopping import StoppingRule
from treehood.components.ties import TieBreaker
from treehood.errors import DataError, ModelFileError, SettingError, warn
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.model import Model
from treehood.estimators.setting_types import Seed, Several
from treehood.forms import MAX_CELLS
from treehood.leaf_fitting import LeafFitter
from treehood.tables import Column, as_table, read_labels, read_targets, read_weights
from treehood.tables.inputs import Names, TableLike, is_lazy, positions
from treehood.tables.several import Combinations, Targets, combine, read_like
from treehood.tables.weights import (
    name_weighting,
    rescale_to_rows,
    warn_of_large_counts,
    weigh_classes,
    weigh_each_target,
)
from treehood.threads import Threads
from treehood.trees.added_criterion import add_over_targets
from treehood.trees.ask_constraints import check_constraints
from treehood.trees.class_order import order_classes
from treehood.trees.plan import GrowthPlan
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.target_check import check_several_targets, require_loss
from treehood.trees.tree import Tree, check_size

TARGET_SPREAD = (1e-140, 1e140)
"""Outside these, the squares of a regression target's differences do not fit in a float."""


@attrs.define(slots=False, eq=False, repr=False)
class Greedy(Model):
    takes_several_targets = True

    criterion: str | Criterion = "mutual_information"
    stopping: Several[StoppingRule] = attrs.field(default=(), kw_only=True)
    pruning: Several[Pruner] = attrs.field(default=(), kw_only=True)
    max_depth: int | None = attrs.field(default=None, kw_only=True)
    min_samples_leaf: float = attrs.field(default=1, kw_only=True)
    numeric_split: str | SplitShape = attrs.field(default="threshold", kw_only=True)
    categorical_split: str | SplitShape = attrs.field(default="auto", kw_only=True)
    gaps: str | GapRule = attrs.field(default="largest", kw_only=True)
    leaf: str | Leaf | None = attrs.field(default=None, kw_only=True)
    constraints: Several[Constraint] = attrs.field(default=(), kw_only=True)
    split_ties: Several[TieBreaker] = attrs.field(default="first", kw_only=True)
    validation_fraction: float = attrs.field(default=0.25, kw_only=True)
    side_columns: Names = attrs.field(default=(), kw_only=True)
    categorical: Names | None = attrs.field(default=(), kw_only=True)
    identifiers: str = attrs.field(default="drop", kw_only=True)
    bins: int | None = attrs.field(default=None, kw_only=True)
    n_jobs: int | None = attrs.field(default=None, kw_only=True)
    random_state: Seed = attrs.field(default=0, kw_only=True)

    @document_parameters
    def contributions(self, X: TableLike) -> Floats:
        """Each column's Shapley value: `[row, column]`, or `[row, column, class or output]`.

        A row's add up, with `expected_value_`, to its probabilities or its number.
        """
        from treehood.trees import shapley

        matrix = self._encode(X)
        trees = self._list_trees_to_explain()
        with Threads(self.n_jobs) as threads:
            return shapley.find_contributions(trees, matrix, threads.map)

    @property
    def expected_value_(self) -> Any:
        """The answer when no column is known, which is where `contributions` start from."""
        from treehood.trees import shapley

        return shapley.find_expected_value(self._list_trees_to_explain())

    def _list_trees_to_explain(self) -> list[Tree]:
        """The trees whose mean answer is the model's."""
        trees: list[Tree] = self.get_facts()["trees"]
        return trees

    def _reads_in_parts(self, X: Any) -> bool:
        """With bins, it takes a Dask frame, or a function that gives chunks."""
        return self.bins is not None and (is_lazy(X) or callable(X))

    def _plan(self, X: Any, sample_weight: Any) -> GrowthPlan:
        criterion = self._component(Criterion, "criterion")
        is_classifier = self.task == "classification"
        categorical_split = self._shape("categorical_split")
        keeps_small_branches = categorical_split.empty_branches  # each category is promised one
        rules = Rules(
            criterion=add_over_targets(criterion, self._targets),
            stopping=stopping_of(self, X, sample_weight),
            numeric_split=self._shape("numeric_split"),
            categorical_split=categorical_split,
            n_rows=math.inf if self._reads_in_parts(X) else len(self._training.matrix),
            in_forest=hasattr(self, "n_trees"),
            min_leaf_rows=1 if keeps_small_branches else count_leaf_rows(self, X, sample_weight),
            gaps=self._component(GapRule, "gaps"),
            constraints=self._components(Constraint, "constraints"),
            split_ties=self._components(TieBreaker, "split_ties"),
            label_ties=self._components(TieBreaker, "label_ties") if is_classifier else (),
            rng=self._randomness(),
        )
        return plan_of(self, rules)

    def _shape(self, setting: str) -> SplitShape:
        shape = self._component(SplitShape, setting)
        for_categories = setting == "categorical_split"
        if (shape.columns == "category") != for_categories:
            other = "numeric_split" if for_categories else "categorical_split"
            raise SettingError(
                f"{shape.title} is for {'numbers' if for_categories else 'categories'}, so it "
                f"cannot be the {setting}. Give it as {other}."
            )
        return shape

    def _samples(
        self, plan: GrowthPlan, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any
    ) -> tuple[Sample, Sample | None]:
        criterion = plan.rules.criterion
        has_no_target = y is None and not criterion.needs_target and self.task == "regression"
        if self._reads_in_parts(X):
            if criterion.reads("X") or not criterion.needs_target:
                raise SettingError(
                    f"{criterion.title} reads the rows of X, and a table in chunks or partitions "
                    "keeps only its bins. Read the table whole, with treehood.read_table."
                )
            parts = registry.ask_backends("read_parts", self, plan, X, y, sample_weight)
            if parts is None:
                raise SettingError("No installed backend reads X in parts. Pass it as one table.")
            sample, sample_weight = parts
        else:
            matrix = self._training.matrix
            if has_no_target:
                weights = read_weights(sample_weight, len(matrix))
                target = self._stand_in_for_target(plan, weights)
            else:
                target, weights = self.read_target(y, sample_weight, len(matrix))
            sample = self._make_sample(plan, matrix, target, weights, sample_weight)
            if self.bins is not None:
                sample = self._put_in_bins(sample, plan.rules)
        if plan.pruners or plan.needs_validation:
            require_loss(sample, plan.rules)
        if has_no_target and X_val is not None:
            y_val = self._stand_in_for_validation(X_val)
        if (X_val is None) != (y_val is None):
            raise DataError("Validation rows need both X_val and y_val.")
        if X_val is None:
            return sample, None
        if not plan.needs_validation:
            warn(
                "The validation rows were not used, since no stopping rule or pruner needs them. "
                'To prune on them, set pruning="reduced_error" (--pruning reduced_error).'
            )
        return sample, self._validation(sample, sample_weight, X_val, y_val)

    def _stand_in_for_target(self, plan: GrowthPlan, weights: Floats | None) -> Array:
        """Without y, a node answers with the means of X's numbers, or as a plugin says."""
        matrix = self._training.matrix
        side = positions(self.side_columns, self.schema_.names, " for side_columns")
        present = matrix if weights is None else matrix[weights > 0]
        is_filled = np.asarray(~np.isnan(present).all(axis=0))
        places = [
            place
            for place, column in enumerate(self.schema_.columns)
            if column.kind == "number" and is_filled[place] and place not in side
        ]
        criterion = plan.rules.criterion
        if places and self.leaf is None and criterion.leaf_value is None:
            targets = Targets(tuple(self.schema_.names[place] for place in places))
            self._training.several, numbers = combine(targets, matrix[:, places])
            self._remember_targets(targets)
            return numbers
        if plan.needs_validation:
            raise SettingError(
                "Without y, validation rows can only judge the means of X's numbers, and this tree "
                "answers otherwise. Limit it with max_depth or min_samples_leaf instead."
            )
        return np.zeros(len(matrix))

    def _stand_in_for_validation(self, X_val: Any) -> Array:
        """Validation rows' own values in the columns that stand as targets; else zeros."""
        matrix = self._encode(X_val)
        if self._targets is None:
            return np.zeros(len(matrix))
        return matrix[:, positions(self._targets.names, self.schema_.names)]

    def _put_in_bins(self, sample: Sample, rules: Rules) -> Sample:
        """The sample as a backend has binned it. Its `store` then serves every fold and tree."""
        n_trees = getattr(self, "n_trees", 1)
        with Threads(self.n_jobs) as threads:
            rows: Rows | None = registry.ask_backends(
                "store_rows", sample, rules, n_trees, self.bins, threads
            )
        if rows is None:
            raise SettingError(f"bins is {self.bins!r}, but no installed backend keeps bins.")
        return rows.sample

    def _make_sample(
        self, plan: GrowthPlan, X: Floats, y: Array, weights: Floats | None, sample_weight: Any
    ) -> Sample:
        side = positions(self.side_columns, self.schema_.names, " for side_columns")
        self._settings["side_columns"] = tuple(self.schema_.names[column] for column in side)
        sample = sample_of(self, X, y, weights, tuple(side))
        if weights is not None and (counters := plan.row_counters):
            own_weights = read_weights(sample_weight, len(X))
            warn_of_large_counts(own_weights, counters)
            sample = sample_of(self, X, y, rescale_to_rows(weights, own_weights), tuple(side))
        check_several_targets(sample, plan.rules)
        sample = order_classes(sample, self._training.y)
        sample = self._add_leaf(sample, plan.rules)
        check_constraints(sample, plan.rules)
        _check_size_ahead(sample, 0 if plan.rules.stopping else getattr(self, "n_trees", 1))
        return sample

    def _add_leaf(self, sample: Sample, rules: Rules) -> Sample:
        """The sample, with the leaf that answers for its rows, and the loss that judges that."""
        if self.leaf is None:
            return (
                attrs.evolve(sample, loss_function=rules.criterion)
                if rules.criterion.loss
                else sample
            )
        leaf = self._component(Leaf, "leaf")
        if sample.targets is not None:
            raise sample.targets.refuse(leaf.title)
        fitter = LeafFitter(
            leaf, sample.schema, *sample.own, sample.n_classes, rules.rng, sample.side
        )
        return attrs.evolve(sample, leaf=fitter, loss_function=leaf if leaf.loss else None)

    def _validation(self, sample: Sample, sample_weight: Any, X_val: Any, y_val: Any) -> Sample:
        matrix = self._encode(X_val)
        rows = np.arange(len(matrix))
        if sample.several is not None:
            return self._validate_several(sample, sample.several, matrix, sample_weight, y_val)
        if sample.classes is None:
            return attrs.evolve(
                sample, X=matrix, y=read_targets(y_val, len(rows)), weights=None, rows=rows
            )
        labels, codes = read_labels(y_val, len(rows))
        known = Column("y", "category", tuple(sample.classes.tolist()))
        y = np.array(known.codes_of(labels.tolist()))[codes]
        if (y < 0).all():
            raise DataError(
                f"No validation label, such as {labels.tolist()[0]!r}, is a training label, such "
                f"as {known.categories[0]!r}. Spell them the same way."
            )
        own_weights = read_weights(sample_weight, len(sample.y))
        class_weight = self.get_params().get("class_weight")
        per_class = weigh_classes(class_weight, sample.classes, sample.y, own_weights)
        weights = None if per_class is None else np.append(per_class, 1)[y]
        return attrs.evolve(sample, X=matrix, y=y, weights=weights, rows=rows)

    def _validate_several(
        self, sample: Sample, several: Combinations, X: Floats, sample_weight: Any, y_val: Any
    ) -> Sample:
        targets = several.targets
        values = y_val if self._training.y is None else read_like(y_val, len(X), targets)
        weights = None
        class_weight = self.get_params().get("class_weight")
        if class_weight is not None and targets.classes is not None:
            own_weights = read_weights(sample_weight, len(sample.y))
            codes = several.look_up(sample.y)
            by_target = weigh_each_target(class_weight, targets.classes, codes, own_weights)
            pairs = zip(by_target, values.T, strict=True)
            weights = np.prod([np.append(per_class, 1)[own] for per_class, own in pairs], axis=0)
        held, y = combine(targets, values)
        rows = np.arange(len(X))
        return attrs.evolve(sample, X=X, y=y * 1.0, several=held, weights=weights, rows=rows)

    def _to_matrix(self, X: Any) -> Floats:
        """Side columns matter only to the fit, so new rows with names may lack them."""
        schema = self.schema_
        side = self._settings["side_columns"]
        if not (side and schema.named):
            return super()._to_matrix(X)
        X = as_table(X)
        if not X.named:
            return super()._to_matrix(X)
        used = [place for place, name in enumerate(schema.names) if name not in side]
        matrix = np.full((len(X), len(schema)), np.nan)
        matrix[:, used] = schema.select(used).encode(X, type(self).__name__)
        return matrix

    def _check_side_columns(self) -> None:
        side = self.side_columns
        if not (isinstance(side, tuple) and all(name in self.schema_.names for name in side)):
            raise ModelFileError("state.tree was grown with side_columns that are not columns.")


def _check_size_ahead(sample: Sample, n_full_trees: int) -> None:
    """Refuse what is sure to be too large, before any of it is grown."""
    n_classes = sample.n_classes
    if sample.task == "classification" and sample.several is not None:
        n_classes = len(sample.outputs)
        check_size(len(sample.rows), n_classes)  # each row has a 0 or a 1 for every class
    for place in sample.schema.is_category.nonzero()[0]:  # each category is tried as a node
        check_size(len(sample.schema.columns[place].categories), n_classes)
    if n_full_trees * n_classes**2 > MAX_CELLS:  # a full tree has about a leaf for each class
        n_distinct = len(np.unique(sample.X[sample.rows], axis=0))
        check_size(n_full_trees * min(n_classes, n_distinct), n_classes)


def stopping_of(model: Any, X: Any, sample_weight: Any) -> tuple[StoppingRule, ...]:
    """The rules that `max_depth` and `min_samples_leaf` stand for, then those of `stopping`."""
    shorthands = []
    if model.max_depth is not None:
        shorthands.append(f"treehood/max_depth({model._count('max_depth', 0)})")
    rows = count_leaf_rows(model, X, sample_weight)
    if rows > 1:
        shorthands.append(f"treehood/min_samples_leaf({rows})")
    named: tuple[StoppingRule, ...] = model._components(StoppingRule, "stopping")
    return registry.resolve_all(StoppingRule, shorthands, "stopping") + named


def count_leaf_rows(model: Any, X: Any, sample_weight: Any) -> int:
    """`min_samples_leaf` as a number of rows. A share is of the rows that weigh something."""
    given = model.min_samples_leaf
    if not (isinstance(given, Real) and 0 < float(given) < 1):
        return min(int(model._count("min_samples_leaf", 1, ", or a share below 1")), 2**31)
    if model._reads_in_parts(X):
        raise SettingError("On chunks or partitions, give min_samples_leaf as a number of rows.")
    n_rows = len(model._training.matrix)
    weights = read_weights(sample_weight, n_rows)
    if weights is not None:
        n_rows = int(np.count_nonzero(weights))
    return max(1, math.ceil(float(given) * n_rows - 1e-9))


def plan_of(model: Any, rules: Rules) -> GrowthPlan:
    """Those rules, with the model's `pruning` and `validation_fraction`."""
    fraction = model.validation_fraction
    if not (isinstance(fraction, Real) and 0 < float(fraction) < 1):
        raise SettingError(f"validation_fraction is {fraction!r}; give a share between 0 and 1.")
    return GrowthPlan(rules, model._components(Pruner, "pruning"), float(fraction))


def sample_of(
    model: Model, X: Floats, y: Array, weights: Floats | None, side: tuple[int, ...] = ()
) -> Sample:
    """The rows that weigh something."""
    rows = np.arange(len(X)) if weights is None else weights.nonzero()[0]
    classes = model.classes_ if model.task == "classification" else None
    several = model._training.several
    values = y
    if several is not None:
        classes = None
        values = several.look_up(y)
        y = y.astype(np.float64)
    if classes is None:
        spread = float(np.max(np.nanmax(values[rows], axis=0) - np.nanmin(values[rows], axis=0)))
        if spread and not TARGET_SPREAD[0] < spread < TARGET_SPREAD[1]:
            raise DataError(
                f"The targets (y) span {spread:.3g}, and squared errors of that size do not fit in "
                "a float. Rescale y, for instance to other units."
            )
    if weights is not None and not 1e-100 < weights.max() < 1e100:
        raise DataError(
            f"The largest weight is {weights.max():.3g}. Rescale the weights to be near 1."
        )
    weighting = "none"
    if weights is not None:
        weighting = name_weighting(weights, getattr(model, "class_weight", None))
    return Sample(
        schema=model.schema_,
        X=X,
        y=y,
        weights=weights,
        rows=rows,
        classes=classes,
        several=several,
        side=side,
        weighting=weighting,
        costs=model.costs_,
    )
