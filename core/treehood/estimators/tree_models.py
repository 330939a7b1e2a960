"""Greedy decision trees."""

from typing import Any, Self

import attrs
from numpy.typing import ArrayLike

from treehood.arrays import Floats
from treehood.components.caller import restarting
from treehood.components.criterion import Criterion
from treehood.components.model_class import model
from treehood.components.ties import TieBreaker
from treehood.estimators import saved_leaf
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.greedy import Greedy
from treehood.estimators.setting_types import ClassWeight, Costs, Several
from treehood.estimators.single import SingleTree, SingleTreeClassifier, maps_partitions
from treehood.saved import Saved
from treehood.tables.inputs import TableLike
from treehood.threads import Threads
from treehood.trees.class_order import sort_classes


class _GreedyTree(Greedy, SingleTree):
    pruning_: dict[str, Any]
    """The notes that pruners left, by name: the alpha that was chosen, for instance."""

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
        """Grow the tree, then prune it."""

        def work() -> None:
            plan = self._plan(X, sample_weight)
            sample, validation = self._samples(plan, X, y, sample_weight, X_val, y_val)
            with Threads(self.n_jobs) as threads:
                tree, self.pruning_ = plan.tree(sample, validation, threads, reports=True)
            self.tree_ = sort_classes(tree, self.__dict__.get("classes_"))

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
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class TreeClassifier(_GreedyTree, SingleTreeClassifier):
    """A decision tree for labels. By default it grows until its leaves are pure.

    `print` shows the fitted tree. For a small tree that predicts well, `learner("tuned_tree")`
    chooses these settings by cross-validation.

    Attributes
    ----------
    tree_ : Tree
        The nodes. `tree_.walk()` yields each, with the condition that leads to it.
    pruning_ : dict
        The notes that the pruners left, such as the alpha that was chosen.

    Examples
    --------
    >>> X = {"windy": ["no", "no", "yes", "yes"], "degrees": [12, 25, 14, 27]}
    >>> print(TreeClassifier().fit(X, ["stay", "play", "stay", "stay"]))
    all rows  [play: 1, stay: 3]
    |-- windy = no  [play: 1, stay: 1]
    |   |-- degrees <= 18.5 -> stay  [stay: 1]
    |   `-- degrees > 18.5 -> play  [play: 1]
    `-- windy = yes -> stay  [stay: 2]
    """

    label_ties: Several[TieBreaker] = attrs.field(default=("parent", "first"), kw_only=True)
    class_weight: ClassWeight = attrs.field(default=None, kw_only=True)
    costs: Costs = attrs.field(default=None, kw_only=True)


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False)
class TreeRegressor(_GreedyTree):
    """A decision tree for numbers. A leaf answers with the mean of its rows, or as `leaf` says.

    Attributes
    ----------
    tree_ : Tree
        The nodes. `tree_.walk()` yields each, with the condition that leads to it.
    pruning_ : dict
        The notes that the pruners left, such as the alpha that was chosen.

    Examples
    --------
    >>> print(TreeRegressor(max_depth=1).fit([[1], [2], [3], [4]], [10, 12, 30, 34]))
    all rows  [4 rows, 21.5]
    |-- x0 <= 2.5 -> 11  [2 rows]
    `-- x0 > 2.5 -> 32  [2 rows]
    """

    task = "regression"

    criterion: str | Criterion = "variance"

    @maps_partitions
    @document_parameters
    def predict(self, X: TableLike) -> Floats:
        """A number for each row; or `[row, output]`, for several targets or a leaf's outputs."""
        matrix = self._encode(X)
        return self.tree_.answer(matrix)
