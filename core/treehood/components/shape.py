"""Split shapes: in what ways may a column's values be arranged into branches?"""

from typing import Any, Literal

import attrs

from treehood.arrays import Floats, Ints
from treehood.components.base import Component, Function, make_decorator
from treehood.components.batch import Batch
from treehood.errors import PluginError


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class SplitShape(Component):
    """A split shape is a function of `Values` that returns candidates.

    Candidates are each value's branch `[..., candidate, value]` (True and False are faster than 1
    and 0), or `Branches`, `Along`, `Thresholds` or `Within`, or a list of these. Empty branches are
    dropped, and so are candidates left with one. A number's branch must be one interval, or the
    outside of one. The best candidate is kept, and the earliest on a tie.

    The function may name `score`, which scores such candidates, and `tolerance`, within which
    scores tie; also `in_forest`, `learned`, `columns` and `rng`.

    With `columns="several"` the function runs after the thresholds, once for each node. It may name
    `X`, `y`, `weights`, `scores[column]`, `to_beat`, `tolerance` and `cut(direction)`, whose result
    has a `score`, a `threshold`, and the sums `below` and `above` it. It returns a direction (a
    weight for each column) and a threshold, or None.

    Parameters
    ----------
    columns : {"number", "category", "several"}
        What it splits. Dates and ordered categories count as numbers.
    unseen : {"stop", "rest"}
        Whether a new category stops at the split, or goes down its last branch.
    gaps : bool
        A number's gaps arrive as one more value, last and NaN, as a category's do. Otherwise the
        engine tries them in each branch.
    every_threshold : bool
        The candidates are just `Along(values.x[..., None, :])`, so the engine can scan them without
        a call.
    ends_only : bool
        The function reads only `column`, and the first and last of `x`, and returns `Thresholds`
        with one candidate. The engine then shows it just those two, in one batch.
    empty_branches : bool
        Each category is a branch, so those that no row took can be shown too.
    padding : bool
        A case may end with values of no rows, whose `x` repeats the last. Nodes with unequal
        numbers of values then share a batch, which is far faster.
    min_rows : int
        A node with fewer rows is not shown to the shape, and has no candidates.
    instead : function
        Called once for each column of categories, it returns another shape for that column, or
        None. It may name `n_values` (the column's categories), `n_rows` (the table's) and
        `in_forest`.
    learn : function
        Called once for each tree. The shape gets its result as `learned`. It may name the training
        `X`, `y` and `weights`, `n_classes` and `columns`.
    """

    kind = "split_shape"
    noun = "split shape"
    plural = "split shapes"
    hook = "treehood_split_shapes"
    settings = ("numeric_split", "categorical_split")
    decorators = '@treehood.split_shape(columns="number"), or columns="category"'
    leading = ("values",)
    optional = ("rng",)
    offered = ("score", "tolerance", "columns", "learned", "in_forest")

    columns: Literal["number", "category", "several"] = "number"
    unseen: Literal["stop", "rest"] = "stop"
    gaps: bool = False
    every_threshold: bool = False
    empty_branches: bool = False
    padding: bool = False
    ends_only: bool = False
    min_rows: int = 0
    instead: Function | None = None
    learn: Function | None = None

    def __attrs_post_init__(self) -> None:
        if self.columns == "several":
            inputs = ("X", "y", "weights", "scores", "to_beat", "tolerance", "cut", "columns")
            self.__dict__.update(leading=(), offered=inputs)
        super().__attrs_post_init__()
        problem = None
        if self.columns not in ("number", "category", "several"):
            problem = f"columns={self.columns!r}; write 'number', 'category' or 'several'"
        elif self.unseen not in ("stop", "rest"):
            problem = f"unseen={self.unseen!r}; write 'stop' or 'rest'"
        elif self.columns != "number" and (self.gaps or self.every_threshold):
            problem = "gaps or every_threshold, which are for columns='number'"
        elif self.ends_only and (self.columns != "number" or self.gaps):
            problem = "ends_only, which is for columns='number', without gaps"
        elif self.columns != "category" and (self.unseen == "rest" or self.empty_branches):
            problem = "unseen or empty_branches, which are for columns='category'"
        elif self.columns != "category" and self.instead is not None:
            problem = "instead, which is for columns='category'"
        if problem:
            raise PluginError(f"{self.title} declares {problem}.")

    def choose_for_column(self, n_values: int, n_rows: float, in_forest: bool) -> "SplitShape":
        """The shape that splits a column of so many categories: this one, or its `instead`."""
        if self.instead is None:
            return self
        other = self.run(self.instead, n_values=n_values, n_rows=n_rows, in_forest=in_forest)
        if other is None:
            return self
        if not (isinstance(other, SplitShape) and other.columns == "category"):
            raise PluginError(
                f"{self.title} has an instead that returned {other!r}; expected a split shape "
                "for categories, or None."
            )
        return other


split_shape = make_decorator(SplitShape, "split_shape")


class Values(Batch):
    """One column's distinct values in one node, ascending. Fields are `[..., value]`.

    The cases of a batch have equally many values, two or more. There is no padding, unless
    the shape declares that it takes some.
    """

    called = "values"

    x: Floats
    """The number, or the category's code. Where gaps are a value, they are NaN, and last."""
    rows: Floats
    """How many rows have the value."""
    weights: Floats
    """Their total weight."""
    effective_rows: Floats
    """How many rows of equal weight would give as sure a mean. Weights that stand for repeated rows
    count in full."""
    counts: Floats
    """`[..., value, class]`: the weight of each class. Not in regression."""
    means: Floats
    """The mean target. Only in regression."""
    min_rows: Floats
    """`[...]`: the rows that the tree asks of every branch. A candidate with fewer is dropped."""
    variance: Floats
    """`[...]`: that of the node's targets. Only in regression."""
    offsets: Floats
    """`[..., value, output]`: only with several targets, in place of `counts`, `means` and
    `variance`. Each output's mean less the node's, in units that give the node's rows a total
    variance of 1. An output is a target or, for labels, one class of one."""
    sums: Floats
    """`[..., value, statistic]`: what the criterion adds up. These are at hand, and so the fastest.
    They may lack a node's absent classes. If it takes whole rows, they are sums of targets."""
    column: Ints
    """`[...]`: the column's place in the table."""
    has_gaps: bool
    """Whether these nodes have gaps that the engine will try in each branch."""


@attrs.frozen(eq=False)
class Branches:
    """Each value's branch `[..., candidate, value]`, for a shape that states `n_candidates`."""

    branch: Any
    """`[..., candidate, value]`: branch numbers."""
    n_candidates: Any = attrs.field(default=None, kw_only=True)
    """How many splits these stand for: one number, or `[...]`."""


@attrs.frozen(eq=False)
class Along:
    """Every cut of the values, when sorted by `key[..., order, value]`, for each of the orders."""

    key: Any
    """`[..., order, value]`: the numbers to sort by."""
    rest: Any = attrs.field(default=None, kw_only=True)
    """`[..., order]`: the key of a category that the node lacks. Its side is the last branch.
    With it, values that have equal keys stay together."""
    n_candidates: Any = attrs.field(default=None, kw_only=True)
    """How many splits these stand for, if that is more than were tried."""


@attrs.frozen(eq=False)
class Thresholds:
    """The splits `x <= t[..., candidate]`. They are stored as given; NaN is no candidate."""

    t: Any
    """`[..., candidate]`: the thresholds."""
    n_candidates: Any = attrs.field(default=None, kw_only=True)
    """How many splits these stand for: one number, or `[...]`."""


@attrs.frozen(eq=False)
class Within:
    """A run of values against the rest: from place `first[..., candidate]` to `last`, inclusive."""

    first: Any
    """`[..., candidate]`: the place of the run's first value."""
    last: Any
    """`[..., candidate]`: the place of its last."""
    gaps: bool | None = attrs.field(default=None, kw_only=True)
    """Whether a number's gaps go with the run. None tries both."""
    n_candidates: Any = attrs.field(default=None, kw_only=True)
    """How many splits these stand for: one number, or `[...]`."""
