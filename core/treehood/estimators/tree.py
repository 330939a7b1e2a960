"""Greedy decision trees."""

from typing import Any, Self

import attrs

from treehood.arrays import Floats
from treehood.components.caller import restarting
from treehood.components.model import model
from treehood.estimators import saved_leaf
from treehood.estimators.greedy import Greedy
from treehood.estimators.single import SingleTree, SingleTreeClassifier, maps_partitions
from treehood.saved import Saved
from treehood.threads import Threads
from treehood.trees.class_order import sort_classes


class _GreedyTree(Greedy, SingleTree):
    pruning_: dict[str, Any]
    """The notes that pruners left, by name: the alpha that was chosen, for instance."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Grow the tree, then prune it.

        If a stopping rule or pruner needs validation rows and none are given, a share
        `validation_fraction` of the rows is held out for it.
        """

        def work() -> None:
            plan = self._plan(X, sample_weight)
            sample, validation = self._samples(plan, X, y, sample_weight, X_val, y_val)
            with Threads(self.n_jobs) as threads:
                tree, self.pruning_ = plan.tree(sample, validation, threads, reports=True)
            self.tree_ = sort_classes(tree)

        restarting(work)
        return self

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"pruning": self.pruning_} | saved_leaf.to_state([self.tree_])

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        [self.tree_] = saved_leaf.restore(self, state, [self.tree_])
        self._check_side_columns()
        self.pruning_ = Saved(state, "state.").get("pruning", dict)


@model()
@attrs.define(slots=False, eq=False, repr=False)
class TreeClassifier(_GreedyTree, SingleTreeClassifier):
    """A decision tree for labels. By default it grows until its leaves are pure.

    >>> X = {"windy": ["no", "no", "yes", "yes"], "degrees": [12, 25, 14, 27]}
    >>> print(TreeClassifier().fit(X, ["stay", "play", "stay", "stay"]))
    all rows  [play: 1, stay: 3]
    |-- windy = no  [play: 1, stay: 1]
    |   |-- degrees <= 18.5 -> stay  [stay: 1]
    |   `-- degrees > 18.5 -> play  [play: 1]
    `-- windy = yes -> stay  [stay: 2]
    """

    label_ties: Any = attrs.field(default=("parent", "first"), kw_only=True)
    class_weight: Any = attrs.field(default=None, kw_only=True)
    costs: Any = attrs.field(default=None, kw_only=True)


@model()
@attrs.define(slots=False, eq=False, repr=False)
class TreeRegressor(_GreedyTree):
    """A decision tree for numbers. A leaf answers with its mean, unless the criterion has its own.

    >>> print(TreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [10, 12, 30, 34]))
    all rows  [4 rows, 21.5]
    |-- x0 <= 2.5 -> 11  [2 rows]
    `-- x0 > 2.5 -> 32  [2 rows]
    """

    task = "regression"

    criterion: Any = "variance"

    @maps_partitions
    def predict(self, X: Any) -> Floats:
        """A number for each row; or `[row, output]`, if the leaf has several outputs."""
        matrix = self._encode(X)
        return self.tree_.answer(matrix)
