"""The hooks: one for each kind of component, and one for backends.

Each is called once, and never in a loop. A hook's docstring shows a working component.
A package offers it like this:

    @treehood.hookimpl
    def treehood_criteria():
        return [tsallis]
"""
# mypy: disable-error-code="empty-body"

from collections.abc import Iterable
from typing import get_args

import pluggy

from treehood.components.backend import Backend
from treehood.components.base import Component, Function
from treehood.components.constraint import Constraint
from treehood.components.criterion import Criterion
from treehood.components.distance import Distance
from treehood.components.exporter import Exporter
from treehood.components.gap_rule import GapRule
from treehood.components.index import Index
from treehood.components.leaf import Leaf
from treehood.components.model_class import ModelClass
from treehood.components.pruner import Pruner
from treehood.components.reader import Reader
from treehood.components.recipe import Recipe
from treehood.components.shape import SplitShape
from treehood.components.stopping import StoppingRule
from treehood.components.ties import TieBreaker
from treehood.components.vote import Vote

hookimpl = pluggy.HookimplMarker("treehood")

KINDS: dict[str, type[Component]] = {}
"""The record class of every kind of component, in the order of the hooks below."""


def hookspec(hook: Function) -> Function:
    """Declare a hook, and with it the kind of component that it returns."""
    [record] = get_args(hook.__annotations__["return"])
    KINDS[record.kind] = record
    return pluggy.HookspecMarker("treehood")(hook)


@hookspec
def treehood_criteria() -> Iterable[Criterion]:
    """Splitting criteria, for a tree's `criterion`.

    >>> import treehood
    >>> @treehood.impurity(strictly_concave=True)
    ... def tsallis(p, *, q=1.5):
    ...     return (1 - (p**q).sum(axis=-1)) / (q - 1)
    """


@hookspec
def treehood_split_shapes() -> Iterable[SplitShape]:
    """Split shapes, for a tree's `numeric_split` and `categorical_split`.

    >>> import numpy as np, treehood
    >>> @treehood.split_shape(columns="number")
    ... def halves(values):
    ...     n = values.x.shape[-1]
    ...     return np.arange(n)[None, :] >= n / 2
    """


@hookspec
def treehood_gap_rules() -> Iterable[GapRule]:
    """Gap rules, for a tree's `gaps`.

    >>> import numpy as np, treehood
    >>> @treehood.gap_rule()
    ... def evenly(split):
    ...     return np.ones_like(split.weights)
    """


@hookspec
def treehood_leaves() -> Iterable[Leaf]:
    """Leaves, for the `leaf` of a tree or of kNN.

    >>> import numpy as np, treehood
    >>> @treehood.leaf(task="regression")
    ... def highest(y, weights):
    ...     return np.where(weights > 0, y, -np.inf).max(axis=-1)
    """


@hookspec
def treehood_constraints() -> Iterable[Constraint]:
    """Constraints, for a tree's `constraints`.

    >>> import treehood
    >>> @treehood.constraint()
    ... def once_each(node):
    ...     return ~node.used
    """


@hookspec
def treehood_stopping_rules() -> Iterable[StoppingRule]:
    """Stopping rules, for a tree's `stopping`.

    >>> import treehood
    >>> @treehood.stopping_rule()
    ... def mostly_one_class(node, *, share=0.9):
    ...     return node.counts.max(axis=-1) >= share * node.weight
    """


@hookspec
def treehood_pruners() -> Iterable[Pruner]:
    """Pruners, for a tree's `pruning`.

    >>> import treehood
    >>> @treehood.pruner(needs_validation=True)
    ... def no_help(tree):
    ...     return tree.validation_mistakes <= tree.sum_over_leaves(tree.validation_mistakes)
    """


@hookspec
def treehood_distances() -> Iterable[Distance]:
    """Distances, for kNN's `distance`.

    >>> import numpy as np, treehood
    >>> @treehood.distance(metric=True)
    ... def lorentzian(u, v):
    ...     return np.log1p(np.abs(u - v)).sum(axis=-1)
    """


@hookspec
def treehood_indexes() -> Iterable[Index]:
    """Indexes, for kNN's `index`.

    >>> import treehood
    >>> @treehood.index(exact=True, minkowski=[1, 2])
    ... def scipy_tree(points, p):
    ...     from scipy.spatial import KDTree
    ...     tree = KDTree(points)
    ...     return lambda queries, k: tree.query(queries, k, p=p)[1]
    >>> @treehood.hookimpl
    ... def treehood_indexes():
    ...     return [scipy_tree]
    """


@hookspec
def treehood_votes() -> Iterable[Vote]:
    """Votes, for kNN's `vote`.

    >>> import treehood
    >>> @treehood.vote()
    ... def harmonic(neighbors):
    ...     return 1 / neighbors.rank
    """


@hookspec
def treehood_tie_breakers() -> Iterable[TieBreaker]:
    """Tie-breakers, for `label_ties` and `split_ties`.

    >>> import treehood
    >>> @treehood.tie_breaker()
    ... def rarest(tie):
    ...     return -tie.prior
    """


@hookspec
def treehood_readers() -> Iterable[Reader]:
    """Formats of file, for `read_table` and `--reader`.

    >>> import json, treehood
    >>> @treehood.reader(suffixes=[".jsonl"])
    ... def json_lines(file):
    ...     yield [json.loads(line) for line in file]
    """


@hookspec
def treehood_exporters() -> Iterable[Exporter]:
    """Formats to write a model in, for `Model.export` and `treehood show`.

    >>> import treehood
    >>> @treehood.exporter(suffixes=[".count"])
    ... def leaf_count(model, *, prefix=""):
    ...     trees = model.get_facts()["trees"]
    ...     return prefix + str(sum(node.is_leaf for tree in trees for node in tree.walk()))
    """


@hookspec
def treehood_learners() -> Iterable[Recipe]:
    """Whole learners, for `treehood.learner` and `--learner`.

    >>> import treehood
    >>> @treehood.recipe()
    ... def stump(task, **settings):
    ...     return treehood.learner("tree", task=task, **{"max_depth": 1, **settings})
    """


@hookspec
def treehood_models() -> Iterable[ModelClass]:
    """Classes whose models can be saved. Give each as itself, or as `"module:Class"`.

    >>> import treehood
    >>> @treehood.model(version=1)
    ... class Mean(treehood.Model):
    ...     task = "regression"
    ...     def fit(self, X, y, sample_weight=None):
    ...         self.mean_ = sum(y) / len(y)
    ...         return self
    ...     def predict(self, X): return [self.mean_] * len(self.schema_.encode(X))
    ...     def get_state(self): return {"mean": self.mean_}
    ...     def set_state(self, state): self.mean_ = state["mean"]
    """


@pluggy.HookspecMarker("treehood")
def treehood_backends() -> Iterable[Backend]:
    """Faster or larger stores for a tree's rows. This hook is provisional.

    >>> import treehood
    >>> def store_rows(sample, rules, n_trees, bins, threads):
    ...     return None  # declines, so the next backend is asked, and at last NumPy does the work
    >>> @treehood.hookimpl
    ... def treehood_backends():
    ...     return [treehood.Backend(name="mine", store_rows=store_rows)]
    """
