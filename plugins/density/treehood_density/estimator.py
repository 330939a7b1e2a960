"""Density estimation trees."""

from numbers import Integral
from typing import Any, Self, cast

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treehood import Saved, SettingError, Table, TieBreaker, model
from treehood.arrays import Floats
from treehood.components.caller import restarting
from treehood.components.pruner import Pruner
from treehood.components.stopping import StoppingRule
from treehood.errors import warn
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.greedy import plan_of, sample_of, stopping_of
from treehood.estimators.setting_types import Seed, Several
from treehood.estimators.single import SingleTree
from treehood.tables.inputs import Names, TableLike
from treehood.tables.labels import read_weights
from treehood.threads import Threads
from treehood.trees import saved_tree
from treehood.trees.plan import GrowthPlan
from treehood.trees.rules import Rules
from treehood_density.density import Density, fault
from treehood_density.grow import Collapsing, Points, grow
from treehood_density.regions import Box


class _FittedDensity(SingleTree):
    _density: Density
    pruning_: dict[str, Any]
    """The notes that pruners left, by name."""


@model()
@document_parameters
@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class DensityTree(_FittedDensity):
    """A density that is constant in each leaf: the leaf's share of the rows, over its volume.

    Splits raise the likelihood, and by default cross-validation chooses how many are kept. Beyond
    the range of the training rows the density fades, so that no number is impossible.

    Examples
    --------
    >>> model = DensityTree().fit({"pet": ["cat"] * 30 + ["dog"] * 5 + ["eel"] * 5})
    >>> print(model)
    all rows  [40 rows, 0.333333]
    |-- pet = cat -> 0.75  [30 rows]
    `-- pet != cat -> 0.125  [10 rows]
    >>> np.exp(model.score_samples({"pet": ["cat", "dog", "eel"]})).round(3).tolist()
    [0.75, 0.125, 0.125]
    """

    task = "density"

    stopping: Several[StoppingRule] = ()
    pruning: Several[Pruner] = "cost_complexity"
    max_depth: int | None = None
    min_samples_leaf: float = 5
    split_ties: Several[TieBreaker] = "first"
    validation_fraction: float = 0.25
    categorical: Names | None = ()
    n_jobs: int | None = None
    random_state: Seed = 0

    @document_parameters
    def fit(
        self,
        X: TableLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: TableLike = None,
    ) -> Self:
        """Grow the tree, then prune it. `y` is ignored."""

        def work() -> None:
            plan = self._plan(X, sample_weight)
            points = self._points(sample_weight)
            validation = None if X_val is None else self._validation(plan, points, X_val)
            with Threads(self.n_jobs) as threads:
                tree, self.pruning_ = plan.tree(points, validation, threads)
            self._density = Density(tree, points.box)
            self.tree_ = self._density.tree

        restarting(work)
        return self

    @document_parameters
    def score_samples(self, X: TableLike) -> Floats:
        """The natural log of each row's density. It is -inf for a category that is not known."""
        matrix = self._encode(X)
        return self._density.log_density(matrix)

    @document_parameters
    def score(
        self, X: TableLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The mean log density."""
        logs = self.score_samples(X)
        weights = read_weights(sample_weight, len(logs))
        if weights is not None:
            logs = logs[weights > 0]
            weights = weights[weights > 0]
        return float(np.average(logs, weights=weights))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats | Table:
        """Random rows: an array if it was fitted on bare numbers, and otherwise a `Table`.

        Parameters
        ----------
        n_samples : int, default 1
            How many rows to draw.
        random_state : int, optional
            The seed. By default it is the model's own, which gives the same rows every time.
        """
        self._require_fitted()
        if isinstance(n_samples, bool) or not isinstance(n_samples, Integral) or n_samples < 0:
            raise SettingError(f"n_samples is {n_samples!r}; give a whole number of 0 or more.")
        seeded = self if random_state is None else DensityTree(random_state=random_state)
        matrix = self._density.draw(int(n_samples), seeded.make_rng())
        schema = self.schema_
        is_bare = not schema.named and all(column.kind == "number" for column in schema.columns)
        return matrix if is_bare else schema.decode(matrix)

    def _plan(self, X: Any, sample_weight: Any) -> GrowthPlan:
        rules = Rules(
            # Nothing that grows or prunes a density reads these four.
            criterion=cast(Any, None),
            numeric_split=cast(Any, None),
            categorical_split=cast(Any, None),
            gaps=cast(Any, None),
            stopping=stopping_of(self, X, sample_weight),
            split_ties=self._components(TieBreaker, "split_ties"),
            rng=self._randomness(),
        )
        return attrs.evolve(plan_of(self, rules), grow=grow, pruning=Collapsing)

    def _points(self, sample_weight: Any) -> Points:
        matrix = self._training.matrix
        weights = read_weights(sample_weight, len(matrix))
        plain = sample_of(self, matrix, np.zeros(len(matrix)), weights)
        box, most_lift = Box.around(self.schema_, matrix[plain.rows], plain.weights_of(plain.rows))
        return Points(**attrs.asdict(plain, recurse=False), box=box, most_lift=most_lift)

    def _validation(self, plan: GrowthPlan, points: Points, X_val: Any) -> Points:
        if not plan.needs_validation:
            warn(
                "The validation rows were not used, since no pruner needs them. "
                'To prune on them, set pruning="reduced_error" (--pruning reduced_error).'
            )
        matrix = self._encode(X_val)
        rows = np.arange(len(matrix))
        return attrs.evolve(points, X=matrix, y=np.zeros(len(rows)), weights=None, rows=rows)

    def _for_file(self) -> Self:
        """Every category has a density, so all are needed."""
        return self

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"box": self._density.box.to_json(), "pruning": self.pruning_}

    def set_state(self, state: dict[str, Any]) -> None:
        saved = Saved(state, "state.")
        tree = saved_tree.from_json(saved.part("tree"), self.schema_, None, least_rows=0)
        box = Box.from_json(saved.part("box"), self.schema_)
        wrong = fault(tree, box)
        if wrong is not None:
            saved.refuse("tree", wrong)
        self._density = Density(tree, box)
        self.tree_ = self._density.tree
        self.pruning_ = saved.get("pruning", dict)
