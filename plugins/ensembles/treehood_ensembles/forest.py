"""Random forests."""

import math
from collections.abc import Sequence
from contextlib import closing
from numbers import Integral, Real
from typing import Any, Self, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood import Array, Progress, Saved, SettingError, Tree, model, report
from treehood.arrays import ROUNDING, Bools, Floats, Ints
from treehood.components.caller import restarting
from treehood.components.criterion import Criterion
from treehood.components.shape import SplitShape
from treehood.components.ties import TieBreaker
from treehood.estimators import saved_leaf
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.greedy import Greedy
from treehood.estimators.setting_types import ClassWeight, Costs, Several
from treehood.estimators.single import maps_partitions
from treehood.forms import MAX_CELLS
from treehood.mistakes import weigh_labels
from treehood.tables.inputs import TableLike
from treehood.text import plural
from treehood.threads import Threads
from treehood.trees import saved_tree
from treehood.trees.answers import Answers
from treehood.trees.class_order import find_places, sort_classes
from treehood.trees.grow import store_rows
from treehood.trees.joined import join_trees
from treehood.trees.plan import GrowthPlan
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tree import check_size
from treehood.trees.trimming import trim_categories
from treehood_ensembles.bagging import Bagged, Bagging, grow_groups
from treehood_ensembles.pooling import Pool

_ROWS_AT_ONCE = 1 << 14
_FEW_ROWS = 256
"""So few rows go down all the trees in one call. More are faster a tree at a time."""
_LINES_SHOWN = 15


class _FittedForest(Greedy):
    answers_by = "forest"
    _tie_order: Ints
    _ties_by_votes: bool = True
    """Whether a tie between classes goes to the one that most trees chose, before `_tie_order`."""
    _pool: Pool | None = None
    """The training targets, where a leaf of quantiles pools them."""
    _has_loss: bool = False
    """Whether its leaf or criterion declares a loss, which the out-of-bag error then counts."""

    trees_: list[Tree]
    oob_error_: float | None
    """Of each row's answer by the trees that never saw it: the share wrong, the mean cost or
    the mean squared error. None if every tree saw every row."""


@attrs.define(slots=False, eq=False, repr=False)
class _Forest(_FittedForest):
    n_trees: int = attrs.field(default=100, kw_only=True)
    max_features: int | float | str | None = attrs.field(default="sqrt", kw_only=True)
    max_features_per: str = attrs.field(default="node", kw_only=True)
    bootstrap: bool = attrs.field(default=True, kw_only=True)
    categorical_split: str | SplitShape = attrs.field(default="auto", kw_only=True)
    split_ties: Several[TieBreaker] = attrs.field(default="random", kw_only=True)

    @document_parameters
    def fit(
        self,
        X: TableLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: TableLike = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees, on threads or on whatever `joblib.parallel_config` names."""

        def work() -> None:
            plan = self._plan(X, sample_weight)
            seeds = plan.rules.rng().integers(2**63, size=self._count("n_trees", 1)).tolist()
            sample, validation = self._samples(plan, X, y, sample_weight, X_val, y_val)
            self._prepare(sample, plan.rules)
            self._gather(self._bagging(plan, sample, validation), seeds)
            self._sort_classes(sample)

        restarting(work)
        return self

    @property
    def n_leaves_(self) -> int:
        """Of all the trees together."""
        self._require_fitted()
        return sum(int(tree.is_leaf.sum()) for tree in self.trees_)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of a tree's gain, averaged over the trees that gain anything."""
        self._require_fitted()
        totals = np.sum([tree.importances() for tree in self.trees_], axis=0)
        shares: Floats = totals / (totals.sum() or 1)
        return shares

    @document_parameters
    def apply(self, X: TableLike) -> Ints:
        """`[row, tree]`: the number of the node that answers the row."""
        matrix = self._encode(X)
        with Threads(self.n_jobs) as threads:
            return np.column_stack(threads.map(lambda tree: tree.apply(matrix), self.trees_))

    def __str__(self) -> str:
        if "trees_" not in self.__dict__:
            return repr(self)
        n = len(self.trees_)
        lines = [f"forest of {plural(n, 'tree')}, with {self.n_leaves_:,} leaves in all"]
        if self.oob_error_ is not None:
            what = "error" if self.task == "classification" else "mean squared error"
            what = what if self.costs_ is None else "cost"
            what = "loss" if self._has_loss else what
            lines.append(f"out-of-bag {what}: {self.oob_error_:.4g}")
        return "\n".join([*lines, "first tree:", self.trees_[0].text(max_lines=_LINES_SHOWN)])

    def _columns_used(self) -> Bools:
        used: Bools = np.any([tree._columns_used() for tree in self.trees_], axis=0)
        return used

    def _prepare(self, sample: Sample, rules: Rules) -> None:
        """Learn what the forest needs besides its trees."""

    def _sort_classes(self, sample: Sample) -> None:
        """Number the classes as `classes_` does, if the trees were grown with another order."""
        if sample.classes is not None:
            self.trees_ = [sort_classes(tree, self.classes_) for tree in self.trees_]
            self._tie_order = find_places(sample.classes, self.classes_)[self._tie_order]

    def _list_parts(self) -> list[slice]:
        """Where each target's classes are among the probabilities, and in `_tie_order`."""
        return [slice(0, len(self.classes_))] if self._targets is None else self._targets.parts

    def _decided(self, merits: Floats, matrix: Floats | None) -> Ints:
        """The class of most merit for each row, or for each row and target."""
        parts = enumerate(self._list_parts())
        found = [self._decide_one(merits[:, part], matrix, target, part) for target, part in parts]
        return found[0] if self._targets is None else np.column_stack(found)

    def _decide_one(self, merits: Floats, matrix: Floats | None, target: int, part: slice) -> Ints:
        """For one target. With `matrix`, a tie goes to the trees' votes."""
        tied = merits >= merits.max(axis=1, keepdims=True) * (1 - ROUNDING)
        cases = (tied.sum(axis=1) > 1).nonzero()[0]
        if matrix is not None and len(cases) and self._ties_by_votes:
            rows = matrix[cases]
            votes = np.zeros((len(cases), merits.shape[1]))
            for tree in self.trees_:
                labels = tree.classify(rows).reshape(len(cases), -1)
                votes[np.arange(len(cases)), labels[:, target]] += 1
            votes[~tied[cases]] = -1
            tied[cases] = votes == votes.max(axis=1, keepdims=True)
        order = self._tie_order[part]
        decided: Ints = order[tied[:, order].argmax(axis=1)]
        return decided

    def _bagging(self, plan: GrowthPlan, sample: Sample, validation: Sample | None) -> Bagging:
        if not isinstance(self.bootstrap, bool | np.bool_):
            raise SettingError(f"bootstrap is {self.bootstrap!r}; give True or False.")
        n_columns = _columns_to_draw(self.max_features, len(sample.split_columns))
        per_tree = self._option("max_features_per", ("node", "tree")) == "tree"
        with Threads(self.n_jobs) as threads:
            rows = store_rows(sample, plan.rules, threads, self.n_trees)
        return Bagging(
            rows=rows,
            plan=plan,
            validation=validation,
            bootstrap=bool(self.bootstrap),
            n_columns=n_columns,
            per_tree=per_tree,
        )

    def _gather(self, bagging: Bagging, seeds: Sequence[int]) -> None:
        """Take the trees in order, and let each answer the rows that it never saw."""
        sample = bagging.sample
        levels = () if sample.leaf is None else sample.leaf.levels
        if bagging.plan.rules.bounded_by:  # the bounds hold for the trees' answers, not their rows
            levels = ()
        self.trees_ = []
        self._has_loss = sample.loss_function is not None
        out_of_bag = _OutOfBag(sample, len(seeds))
        is_unseen = np.zeros((len(seeds) if levels else 0, len(sample.X)), bool)
        report(Progress("Growing the forest", 0, len(seeds)))
        with closing(grow_groups(bagging, seeds, self.n_jobs)) as groups:
            for group in groups:
                for bagged in group:
                    if levels:
                        is_unseen[len(self.trees_), bagged.unseen] = True
                    else:
                        out_of_bag.add(bagged)
                    self.trees_.append(bagged.tree)
                n_nodes = sum(map(len, self.trees_)) * len(seeds) // len(self.trees_)
                check_size(n_nodes, sample.n_classes or len(sample.outputs))  # as the rest will be
                report(Progress("Growing the forest", len(self.trees_), len(seeds)))
        if sample.leaf is not None and levels:
            pool = Pool.gather(self.trees_, sample, sample.leaf)
            self._pool, self.oob_error_ = pool.tune(sample, is_unseen)
            return
        answers: Array
        rows, answers = out_of_bag.find_means()
        self.oob_error_ = None
        if len(rows):
            if sample.counts_labels:
                answers = self._decided(weigh_labels(answers, sample.costs), None)
            losses = sample.losses(rows, answers)
            self.oob_error_ = float(np.average(losses, weights=sample.weights_of(rows)))

    def _means(self, matrix: Floats) -> Floats:
        """The mean of the trees' values. Every row adds them in one order, on any thread."""
        if 0 < len(matrix) <= _FEW_ROWS:
            answers = join_trees(self.trees_).answer(matrix)
            total = (answers - answers[0]).cumsum(axis=0)[-1]
            return cast(Floats, answers[0] + total / len(self.trees_))

        def mean(start: int) -> Floats:
            rows = matrix[start : start + _ROWS_AT_ONCE]
            values = (tree.answer(rows) for tree in self.trees_)
            first = next(values)  # summing differences from it is exact where the trees agree
            means: Floats = first + sum(value - first for value in values) / len(self.trees_)
            return means

        with Threads(self.n_jobs) as threads:
            return np.concatenate(threads.map(mean, range(0, len(matrix) or 1, _ROWS_AT_ONCE)))

    def get_facts(self) -> dict[str, Any]:
        facts = {"trees": self.trees_, "out_of_bag_error": self.oob_error_}
        return facts if self._pool is None else facts | {"pools_rows": True}

    def _list_trees_to_explain(self) -> list[Tree]:
        if self._pool is not None:
            raise SettingError(
                "This forest pools its leaves' rows, so its quantiles are not the mean of its "
                "trees' and have no exact contributions. For those, fit with pooled=False, as in "
                'leaf="quantiles([0.05, 0.95], pooled=False)", and a large min_samples_leaf.'
            )
        return super()._list_trees_to_explain()

    def _for_file(self) -> Self:
        trees = trim_categories(self.trees_)
        return self._replace_learned(trees_=trees, schema_=trees[0].schema)

    def get_state(self) -> dict[str, Any]:
        return {
            "trees": [saved_tree.to_json(tree) for tree in self.trees_],
            "oob_error": np.array([self.oob_error_], float),
            "has_loss": self._has_loss,
            "pool": None if self._pool is None else self._pool.to_json(),
            **saved_leaf.to_state(self.trees_),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        saved = Saved(state, "state.")
        self._check_side_columns()
        classes = self.__dict__.get("classes_")
        parts = saved.parts("trees")
        saved.require(parts, "trees", "is empty")
        self.trees_ = []
        room = MAX_CELLS
        for part in parts:
            room -= len(part.ints("shape", None)) * (1 if classes is None else len(classes))
            saved.require(room >= 0, "trees", f"have over {MAX_CELLS:,} nodes times classes")
            self.trees_.append(
                saved_tree.from_json(part, self.schema_, classes, targets=self._targets)
            )
        forms = {(tree.outputs, tree.fill is None) for tree in self.trees_}
        saved.require(len(forms) == 1, "trees", "have different outputs")
        self.trees_ = saved_leaf.restore(self, state, self.trees_)
        error = float(saved.floats("oob_error", 1, gaps=True, infinite=True)[0])
        saved.require(not error < 0, "oob_error", "is negative")
        self.oob_error_ = None if math.isnan(error) else error
        self._has_loss = state.get("has_loss") is True
        if state.get("pool") is not None:
            self._pool = Pool.from_json(saved.part("pool"), self.trees_)


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class ForestClassifier(_Forest):
    """The mean class probabilities of many trees, each grown on random rows and columns.

    Attributes
    ----------
    trees_ : list of Tree
        The trees. A seed gives the same ones on any number of threads.
    oob_error_ : float or None
        The error of each training row's answer by the trees that never saw it.

    Examples
    --------
    >>> X = {"degrees": [8, 10, 12, 14, 24, 26, 28, 30]}
    >>> forest = ForestClassifier().fit(X, ["stay"] * 4 + ["play"] * 4)
    >>> forest.predict({"degrees": [9, 27]}).tolist(), forest.oob_error_
    (['stay', 'play'], 0.0)
    """

    label_ties: Several[TieBreaker] = attrs.field(default=("parent", "first"), kw_only=True)
    class_weight: ClassWeight = attrs.field(default=None, kw_only=True)
    costs: Costs = attrs.field(default=None, kw_only=True)

    @maps_partitions
    @document_parameters
    def predict(self, X: TableLike) -> Array:
        """A label for each row: the most probable, or that of least expected cost."""
        matrix = self._encode(X)
        merits = weigh_labels(self._means(matrix), self.costs_)
        return self._to_labels(self._decided(merits, matrix))

    @maps_partitions
    @document_parameters
    def predict_proba(self, X: TableLike) -> Floats:
        """`[row, class]`, with the classes in the order of `classes_`."""
        probabilities = np.clip(self._means(self._encode(X)), 0, 1)
        return cast(Floats, self._split_by_target(probabilities))

    def _prepare(self, sample: Sample, rules: Rules) -> None:
        samples = [sample]
        if sample.targets is not None:
            samples = [sample.select_target(target) for target in range(len(sample.targets))]
        self._ties_by_votes = True
        self._tie_order = np.concatenate([_rank_classes(one, rules) for one in samples])

    def get_facts(self) -> dict[str, Any]:
        return super().get_facts() | self._describe_ties()

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | self._describe_ties()

    def _describe_ties(self) -> dict[str, Any]:
        return {"tie_order": self._tie_order.tolist(), "ties_by_votes": self._ties_by_votes}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        saved = Saved(state, "state.")
        parts = self._list_parts()
        self._tie_order = saved.ints("tie_order", parts[-1].stop, 0, parts[-1].stop)
        for order in (self._tie_order[part] for part in parts):
            saved.require(set(order) == set(range(len(order))), "tie_order", "has a class twice")
        self._ties_by_votes = state.get("ties_by_votes") is not False


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class ForestRegressor(_Forest):
    """The mean answer of many trees, each grown on random rows.

    Attributes
    ----------
    trees_ : list of Tree
        The trees. A seed gives the same ones on any number of threads.
    oob_error_ : float or None
        The error of each training row's answer by the trees that never saw it.

    Examples
    --------
    >>> forest = ForestRegressor().fit([[x] for x in range(20)], [0] * 10 + [8] * 10)
    >>> forest.predict([[1], [18]]).tolist()
    [0.0, 8.0]
    """

    task = "regression"

    criterion: str | Criterion = "variance"
    max_features: int | float | str | None = attrs.field(default="all", kw_only=True)

    @maps_partitions
    @document_parameters
    def predict(self, X: TableLike) -> Floats:
        """A number for each row; or `[row, output]`, if the leaf has several outputs."""
        matrix = self._encode(X)
        return self._means(matrix) if self._pool is None else self._pool.answer(matrix)


def _rank_classes(sample: Sample, rules: Rules) -> Ints:
    """The classes as `label_ties` would rank them at a root, so that predicting needs no plugin."""
    weights = sample.weights_of(sample.rows)
    counts: Array = np.bincount(sample.y[sample.rows], weights, sample.n_classes)
    answers = Answers(attrs.evolve(sample, costs=None), rules, counts)
    left = np.ones((1, sample.n_classes))
    order = np.zeros(sample.n_classes, np.int64)
    for place in range(sample.n_classes):
        label, _ = answers.label(left, np.ones(1, np.int64), counts[None], np.array([-1]))
        order[place] = label[0]
        left[0, label] = 0
    return order


class _OutOfBag:
    """Adds up each training row's answers by the trees that never saw it."""

    def __init__(self, sample: Sample, n_trees: int) -> None:
        width = sample.n_classes or len(sample.outputs)
        self._sums = np.zeros((len(sample.X), width) if width else len(sample.X))
        self._n_answers = np.zeros(len(sample.X))
        self._n_trees = n_trees

    def add(self, bagged: Bagged) -> None:
        # A column at a time is faster than whole rows. Dividing first keeps the sums finite.
        for total, answers in zip(*np.atleast_2d(self._sums.T, bagged.answers.T), strict=True):
            total[bagged.unseen] += answers / self._n_trees
        self._n_answers[bagged.unseen] += 1

    def find_means(self) -> tuple[Ints, Floats]:
        """The rows that some tree has answered, and their mean answers."""
        rows = self._n_answers.nonzero()[0]
        return rows, (self._sums[rows].T * (self._n_trees / self._n_answers[rows])).T


def _columns_to_draw(given: Any, n_columns: int) -> int:
    named = {"sqrt": math.isqrt(n_columns), "log2": n_columns.bit_length() - 1}
    named |= {"third": n_columns // 3, "all": n_columns}
    if given is None or (isinstance(given, str) and given in named):
        return max(1, named[given or "all"])
    if isinstance(given, Real) and not isinstance(given, bool):
        if isinstance(given, Integral) and 1 <= int(given) <= n_columns:
            return int(given)
        if 0 < float(given) <= 1:
            return max(1, int(float(given) * n_columns + 1e-9))
    raise SettingError(
        f"max_features is {given!r}; give a number of columns from 1 to {n_columns}, a share such "
        f"as 0.5, or one of {', '.join(named)}."
    )
