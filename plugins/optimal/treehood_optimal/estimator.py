"""The best tree of all, by exhaustive search."""

import math
import time
from numbers import Real
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood import Saved, SettingError, component, model
from treehood.components.caller import restarting
from treehood.components.criterion import Criterion
from treehood.components.shape import SplitShape
from treehood.components.ties import TieBreaker
from treehood.errors import warn
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.setting_types import ClassWeight, Costs, Several
from treehood.estimators.single import SingleTreeClassifier
from treehood.estimators.tree_models import _GreedyTree
from treehood.tables.inputs import TableLike
from treehood.threads import Threads
from treehood.trees.plan import GrowthPlan
from treehood_optimal.find import Finder


class _FittedOptimal(_GreedyTree, SingleTreeClassifier):
    is_optimal_: bool
    """False if `time_limit` ended the search, and the tree is only the best that it had found; or
    if the search had to average a class's `costs`."""


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class OptimalTreeClassifier(_FittedOptimal):
    """The tree of lowest training error within `max_depth`, and of fewest leaves among those.

    The search starts from the greedy tree of the same settings. Its time grows exponentially with
    the depth. On the table of the example, greedy search spends six leaves.

    Parameters
    ----------
    time_limit : float or None
        After so many seconds it returns the best tree so far, with a warning. None never stops.
    criterion : str or Criterion
        Grows the greedy tree that the search starts from.
    numeric_split : str or SplitShape
        Only "threshold" can be searched in full.
    categorical_split : str or SplitShape
        "multiway" or "one_vs_rest".

    Attributes
    ----------
    is_optimal_ : bool
        Whether the search proved that no tree is better.

    Examples
    --------
    >>> X = {"A": list("00001111"), "B": list("00110011"), "C": list("01010101")}
    >>> print(OptimalTreeClassifier(categorical=["A", "B", "C"]).fit(X, list("++-+---+")))
    all rows  [+: 4, -: 4]
    |-- B = 0  [+: 2, -: 2]
    |   |-- A = 0 -> +  [+: 2]
    |   `-- A = 1 -> -  [-: 2]
    `-- B = 1  [+: 2, -: 2]
        |-- C = 0 -> -  [-: 2]
        `-- C = 1 -> +  [+: 2]
    """

    takes_several_targets = False

    max_depth: int | None = None
    time_limit: float | None = attrs.field(default=60, kw_only=True)
    criterion: str | Criterion = attrs.field(default="mutual_information", kw_only=True)
    categorical_split: str | SplitShape = attrs.field(default="multiway", kw_only=True)
    label_ties: Several[TieBreaker] = attrs.field(default=("parent", "first"), kw_only=True)
    class_weight: ClassWeight = attrs.field(default=None, kw_only=True)
    costs: Costs = attrs.field(default=None, kw_only=True)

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
        """Search among the trees that the stopping rules allow, then prune the one found."""

        def work() -> None:
            plan = self._plan(X, sample_weight)
            finder = self._finder(plan)
            plan = attrs.evolve(plan, grow=finder)
            sample, validation = self._samples(plan, X, y, sample_weight, X_val, y_val)
            with Threads(self.n_jobs) as threads:
                self.tree_, self.pruning_ = plan.tree(sample, validation, threads, reports=True)
            self.is_optimal_ = finder.is_optimal

        restarting(work)
        if not self.is_optimal_:
            advice = "Set a max_depth, such as 3" if self.max_depth is None else "Lower max_depth"
            warn(
                f"The search reached its time_limit of {self.time_limit:g} s. The tree is the best "
                f"found so far, and may not be the best of all. {advice}, or raise time_limit."
            )
        elif self._has_uneven_costs():
            self.is_optimal_ = False
            warn(
                "Exhaustive search takes one cost for all the mistakes on a class, so it used "
                "their mean. The labels follow the costs as given, but another tree may cost less."
            )
        return self

    def _has_uneven_costs(self) -> bool:
        """Whether a mistake's cost depends on which wrong label is given."""
        if self.costs_ is None:
            return False
        is_right = np.eye(len(self.costs_), dtype=bool)
        return not (is_right | (self.costs_ == self.costs_.max(axis=1, keepdims=True))).all()

    def _finder(self, plan: GrowthPlan) -> Finder:
        limit = math.inf if self.time_limit is None else self.time_limit
        if isinstance(limit, bool) or not isinstance(limit, Real) or not float(limit) >= 0:
            raise SettingError(f"time_limit is {limit!r}; give seconds, or None for no limit.")
        rules = plan.rules
        by_value = rules.categorical_split.function in map(_find_shape, ("multiway", "one_vs_rest"))
        if not (rules.numeric_split.every_threshold and by_value):
            setting = "numeric_split" if by_value else "categorical_split"
            raise SettingError(
                f"{setting} is {getattr(self, setting)!r}, which has too many splits to try them "
                "all. Exhaustive search takes threshold, multiway and one_vs_rest."
            )
        unserved = [*rules.constraints, *([] if rules.gaps.declared("searched") else [rules.gaps])]
        if unserved:
            raise SettingError(
                f"{unserved[0].title} cannot be used in an exhaustive search, which takes no "
                "constraints, and finds the best side for gaps itself. Use a greedy tree."
            )
        if self.leaf is not None:
            raise SettingError(
                f"leaf is {self.leaf!r}, but exhaustive search counts on majority labels. Leave it "
                "out, or use a greedy tree."
            )
        for rule in rules.stopping:
            if rule.declared("needs_validation"):
                raise SettingError(
                    f"{rule.title} needs validation rows, which exhaustive search does not look "
                    'at. Prune on them instead, with pruning="reduced_error".'
                )
        depth = None if self.max_depth is None else int(self.max_depth)
        has_rules = len(rules.stopping) > (depth is not None)
        return Finder(depth, has_rules, time.monotonic() + float(limit))

    def get_facts(self) -> dict[str, Any]:
        return super().get_facts() | {"is_optimal": self.is_optimal_}

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"is_optimal": self.is_optimal_}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        saved = Saved(state, "state.")
        self.is_optimal_ = saved.get("is_optimal", bool)


def _find_shape(name: str) -> object:
    return component("split_shape", f"treehood/{name}").function
