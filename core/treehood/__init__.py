"""Decision trees and nearest neighbours in which every decision is a plugin."""

from importlib import import_module
from typing import TYPE_CHECKING

from treehood import migration  # noqa: F401 - importing it lets old pickles open
from treehood.arrays import Array
from treehood.components.base import Component
from treehood.components.constraint import Constraint, Proposal, constraint
from treehood.components.criterion import Criterion, Cuts, criterion, impurity
from treehood.components.distance import Distance, distance
from treehood.components.gap_rule import GapRule, StandIn, gap_rule
from treehood.components.index import Index, index
from treehood.components.leaf import Leaf, leaf
from treehood.components.model import ModelClass, model
from treehood.components.pruner import Edits, Pruner, pruner
from treehood.components.reader import Reader, ReadOptions, reader
from treehood.components.recipe import Recipe, recipe
from treehood.components.shape import (
    Along,
    Branches,
    SplitShape,
    Thresholds,
    Values,
    Within,
    split_shape,
)
from treehood.components.stopping import Node, Split, StoppingRule, stopping_rule
from treehood.components.ties import Tie, TieBreaker, tie_breaker
from treehood.components.vote import Neighbors, Vote, vote
from treehood.discovery import components_in
from treehood.drawing import class_colors
from treehood.errors import (
    DataConversionWarning,
    DataError,
    ModelFileError,
    NotFittedError,
    PluginError,
    SettingError,
    TreehoodError,
    TreehoodWarning,
)
from treehood.estimators.base import Estimator
from treehood.estimators.costs import cost_matrix
from treehood.estimators.inner import inner_fits
from treehood.estimators.model import Model
from treehood.estimators.model_file import find_class as _find_class
from treehood.estimators.model_file import load
from treehood.estimators.tree import TreeClassifier, TreeRegressor
from treehood.events import Progress, listen, report
from treehood.files import replacing
from treehood.hookspecs import KINDS, hookimpl
from treehood.reading import read_chunks, read_table
from treehood.registry import component, learner, plugin_problems, plugins, register
from treehood.saved import Saved
from treehood.specs import parse_name
from treehood.tables import Column, Schema, Table, as_table
from treehood.trees.decisions import Candidate, NodeDecision, PruningStep
from treehood.trees.grown import GrownTree
from treehood.trees.readable import Condition, TreeNode
from treehood.trees.tree import Tree
from treehood.validation import auc_by_class, loss, stratified_folds, stratified_order

# These are imported on first use, so that a homework-sized tree does not wait for them.
_HOMES = {
    "Ballot": "treehood.estimators.knn",
    "fingerprints": "treehood.neighbors.duplicates",
    "pairwise": "treehood.estimators.nearest",
}
_BUILT_IN_MODELS = (
    "DensityTree",
    "ForestClassifier",
    "ForestRegressor",
    "KNNClassifier",
    "KNNRegressor",
    "MajorityClassifier",
    "Memorizer",
    "NearestNeighbors",
    "OptimalTreeClassifier",
)

if TYPE_CHECKING:
    from treehood.estimators.knn import Ballot, KNNClassifier, KNNRegressor
    from treehood.estimators.nearest import NearestNeighbors, pairwise
    from treehood.neighbors.duplicates import fingerprints
    from treehood_density.estimator import DensityTree
    from treehood_ensembles.forest import ForestClassifier, ForestRegressor
    from treehood_learners.baselines import MajorityClassifier, Memorizer
    from treehood_optimal.estimator import OptimalTreeClassifier
else:

    def __getattr__(name):
        if name in _BUILT_IN_MODELS:
            globals()[name] = _find_class(f"treehood/{name}")
        elif name in _HOMES:
            globals()[name] = getattr(import_module(_HOMES[name]), name)
        else:
            raise AttributeError(f"module 'treehood' has no attribute {name!r}")
        return globals()[name]


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "KINDS",
    "Along",
    "Array",
    "Ballot",
    "Branches",
    "Candidate",
    "Column",
    "Component",
    "Condition",
    "Constraint",
    "Criterion",
    "Cuts",
    "DataConversionWarning",
    "DataError",
    "DensityTree",
    "Distance",
    "Edits",
    "Estimator",
    "ForestClassifier",
    "ForestRegressor",
    "GapRule",
    "GrownTree",
    "Index",
    "KNNClassifier",
    "KNNRegressor",
    "Leaf",
    "MajorityClassifier",
    "Memorizer",
    "Model",
    "ModelClass",
    "ModelFileError",
    "NearestNeighbors",
    "Neighbors",
    "Node",
    "NodeDecision",
    "NotFittedError",
    "OptimalTreeClassifier",
    "PluginError",
    "Progress",
    "Proposal",
    "Pruner",
    "PruningStep",
    "ReadOptions",
    "Reader",
    "Recipe",
    "Saved",
    "Schema",
    "SettingError",
    "Split",
    "SplitShape",
    "StandIn",
    "StoppingRule",
    "Table",
    "Thresholds",
    "Tie",
    "TieBreaker",
    "Tree",
    "TreeClassifier",
    "TreeNode",
    "TreeRegressor",
    "TreehoodError",
    "TreehoodWarning",
    "Values",
    "Vote",
    "Within",
    "as_table",
    "auc_by_class",
    "class_colors",
    "component",
    "components_in",
    "constraint",
    "cost_matrix",
    "criterion",
    "distance",
    "fingerprints",
    "gap_rule",
    "hookimpl",
    "impurity",
    "index",
    "inner_fits",
    "leaf",
    "learner",
    "listen",
    "load",
    "loss",
    "model",
    "pairwise",
    "parse_name",
    "plugin_problems",
    "plugins",
    "pruner",
    "read_chunks",
    "read_table",
    "reader",
    "recipe",
    "register",
    "replacing",
    "report",
    "split_shape",
    "stopping_rule",
    "stratified_folds",
    "stratified_order",
    "tie_breaker",
    "vote",
]
