"""Splitting criteria: how good is a split? Higher is better, and 0 is no gain."""

from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints, read_only
from treehood.components.base import (
    Claim,
    Component,
    Function,
    Task,
    make_decorator,
    require_brackets,
)
from treehood.components.batch import Batch
from treehood.errors import PluginError

ROW_INPUTS = ("side", "X", "columns")
"""What `statistics` and `scan` may name, besides the targets."""


def _count_rows(X: Floats) -> Floats:
    return np.ones((len(X), 1))


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Criterion(Component):
    """A criterion is a function of `counts[..., branch, class]`. No branch is ever empty.

    It may also name `column[...]` (its place in the table; -1 for several), `node` and `columns`.

    Parameters
    ----------
    task : {"classification", "regression", "any"}
        By default "classification". With `statistics` or `needs_rows` it is "any", and with
        `centred` it is "regression".
    strictly_concave : bool
        The score is the gain of a strictly concave impurity. A cut inside a run of one class is
        then never the best, and is skipped.
    symmetric : bool
        The order of the classes does not matter, nor do absent ones, so those are dropped.
    squared_error : bool
        The score ranks a node's cuts as the fall in squared error does: of the target, or of each
        class's 0 or 1. A fast search then only shows it the best columns.
    statistics : function of y, side, X and columns
        Gives a vector for each row, `[row, statistic]`. These are summed with the rows' weights,
        in place of counts. It names only what it needs. `y` holds targets or class numbers,
        `side[row, column]` the tree's `side_columns`, and `X[row, column]` the encoded rows. A node
        is pure when its rows agree in the target and in all that is named.
    centred : bool
        `y` arrives less its node's mean, which is added back to `leaf_value`.
    needs_rows : bool
        The function gets `weights[..., branch, row]` in place of counts. If it names them, it also
        gets `y[..., row]`, ascending, and `side` and `X`, both `[..., row, column]`. Equal rows
        are merged, and padding weighs 0.
    needs_target : bool
        If False, it reads no `y`, and a regressor may be fitted as `fit(X)`. A node is then pure
        when its rows are alike. Without `statistics`, it gets the branches' weights.
    several_targets : bool
        It takes `y[row, target]` whole, and `leaf_value` answers for all the targets. Any other
        criterion is called for each target, and the scores are added.
    leaf_value : function of sums
        A node's answer, from its own counts, sums or row weights: a number in regression, and
        class probabilities otherwise.
    choose : function of Cuts
        A preference `[..., column]` among the columns' best splits. -inf rules a column out.
    scan : function of y, weights, side and X
        With `needs_rows`, a faster way to score every threshold. It gets a node's rows in a
        column's order, and scores the cut after each but the last.
    loss : function of answer, y and side
        Each row's loss, which pruners and studies count as mistakes.
    is_total : bool
        The score is a sum over the node's rows, not a mean. So importances and pruners do not
        multiply it by the node's weight.
    weights_as_rows : bool
        It takes a weight of 2 for two rows, as a test of significance does. The weights are then
        rescaled to add up to the number of rows that they stand for.
    """

    kind = "criterion"
    noun = "criterion"
    plural = "criteria"
    hook = "treehood_criteria"
    settings = ("criterion",)
    decorators = (
        "@treehood.impurity() if it takes class proportions p[..., class], or "
        "@treehood.criterion() if it takes a split's counts[..., branch, class]"
    )
    leading = ("counts",)
    optional = ("y", "side", "rng")
    offered = ("column", "node", "columns", "X")

    is_impurity: bool = False
    task: Task = attrs.field(default=None)
    strictly_concave: Claim = False
    symmetric: Claim = False
    squared_error: Claim = False
    statistics: Function | None = None
    centred: bool = False
    needs_rows: bool = False
    needs_target: bool = True
    several_targets: bool = False
    leaf_value: Function | None = None
    choose: Function | None = None
    scan: Function | None = None
    loss: Function | None = None
    is_total: Claim = False
    weights_as_rows: Claim = False

    def __attrs_post_init__(self) -> None:
        if not (self.needs_target or self.needs_rows or self.statistics):
            vars(self)["statistics"] = _count_rows
        summed = self.statistics is not None
        usual = "any" if summed or self.needs_rows else "classification"
        vars(self)["task"] = self.task or ("regression" if self.centred else usual)
        super().__attrs_post_init__()
        problem = None
        if summed and self.needs_rows:
            problem = "both statistics and needs_rows; keep one"
        elif self.task == "regression" and not (summed or self.needs_rows):
            problem = "regression, which has no class counts; declare statistics or needs_rows too"
        elif self.centred and not (summed and self.task == "regression"):
            problem = "centred, which needs statistics and task='regression'"
        elif {"y", "side", "X"} & set(self.inputs) and not self.needs_rows:
            problem = "an argument y, side or X; declare needs_rows=True, or use them in statistics"
        elif not self.needs_target and (self.centred or "y" in self.inputs):
            problem = "needs_target=False, but reads y"
        elif self.several_targets and not (summed or self.needs_rows):
            problem = "several_targets, which needs statistics or needs_rows"
        elif self.scan is not None and not self.needs_rows:
            problem = "scan, which needs needs_rows=True"
        elif self.is_impurity and "column" in self.inputs:
            problem = "an argument column, but an impurity is of a node. Use @treehood.criterion()"
        if problem:
            raise PluginError(f"{self.title} declares {problem}.")
        if self.statistics is not None and not self.needs_target:  # it must not wait for y
            self._wire(self.statistics, (), ROW_INPUTS)

    def reads(self, name: str) -> bool:
        """Whether its scores depend on that input of the rows: "side" or "X"."""
        if self.statistics is _count_rows or name in self.defaults:
            return False
        return name in self.inputs or self.asks(self.statistics, name)

    def find_statistics(self, y: Array, **inputs: Any) -> Floats:
        """`[row, statistic]`, from the rows' targets and those of `ROW_INPUTS` that it names."""
        assert self.statistics is not None
        leading = [read_only(y)] if self.needs_target else []
        found = self.run(self.statistics, *leading, **inputs)
        with self.guard():
            vectors = np.asarray(found, np.float64)
        if vectors.ndim != 2 or len(vectors) != len(y) or not vectors.size:
            raise PluginError(
                f"{self.title} has statistics of shape {vectors.shape} for {len(y)} rows; expected "
                "[row, statistic]. np.stack([...], axis=-1) makes that."
            )
        return vectors

    def score(self, counts: Any, **inputs: Any) -> Any:
        """The score of the splits `counts[..., branch, class]`. An impurity's is its gain.

        >>> gini = impurity(name="gini")(lambda p: 1 - (p**2).sum(axis=-1))
        >>> float(gini.score([[2, 0], [0, 2]]))
        0.5
        """
        counts = np.asarray(counts, dtype=np.float64)
        if not self.is_impurity:
            return self.apply(counts=counts, **inputs)
        if self.statistics is not None:
            raise PluginError(f"{self.title} takes means of statistics: call it on those.")
        sizes = counts.sum(axis=-1)
        total = sizes.sum(axis=-1)
        before = self.apply(counts=counts.sum(axis=-2) / total[..., None], **inputs)
        branches = self.apply(counts=counts / sizes[..., None], **inputs)
        return before - (sizes * branches).sum(axis=-1) / total


criterion = make_decorator(Criterion, "criterion")


class Cuts(Batch):
    """Every column's best split at a node, as `choose` sees them. Fields are `[..., column]`."""

    called = "cuts"

    score: Floats
    """The criterion's score; -inf where the column offers no split."""
    n_candidates: Floats
    """How many splits the column offered."""
    numeric: Bools
    """Whether the column is cut by its order, not by its categories."""
    variety: Floats
    """The column's categories for each training row: 1 for an ID, and 0 if it is numeric."""
    known: Floats
    """The share of the node's weight that was scored: below 1 if the gap rule leaves gaps out."""
    weight: Floats
    """`[...]`: the weight of the node's rows."""
    rows: Ints
    """`[...]`: how many rows the node has."""
    n_targets: int
    """Over how many targets each score is added up."""

    _rescore: Callable[[Criterion], Floats]

    def rescore(self, criterion: Criterion) -> Floats:
        """Another criterion's score for the same splits; -inf where there is none."""
        return self._rescore(criterion)

    def __getitem__(self, cases: Any) -> Self:
        some = super().__getitem__(cases)
        some._rescore = lambda criterion: self._rescore(criterion)[cases]
        return some


def impurity(_: None = None, /, **declared: Any) -> Callable[[Function], Criterion]:
    """Make a criterion of a function of class proportions `p[..., class]`. Lower is purer.

    A split scores the node's impurity less the weighted mean of its branches'.

    Parameters
    ----------
    **declared
        The keywords of `criterion`. With `statistics`, the function gets their weighted means.
    """
    require_brackets(_)
    return criterion(**declared, is_impurity=True)
