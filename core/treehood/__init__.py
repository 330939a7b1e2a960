"""Decision trees and nearest neighbours in which every decision is a plugin."""

from importlib import import_module
from typing import TYPE_CHECKING

from treehood import migration  # noqa: F401 - importing it lets old pickles open
from treehood.arrays import Array
from treehood.components.backend import Backend
from treehood.components.base import Component
from treehood.components.constraint import Constraint, Proposal, constraint
from treehood.components.criterion import Criterion, Cuts, criterion, impurity
from treehood.components.distance import Distance, distance
from treehood.components.exporter import Exporter, exporter
from treehood.components.gap_rule import GapRule, StandIn, gap_rule
from treehood.components.index import Index, index
from treehood.components.leaf import Leaf, leaf
from treehood.components.model_class import ModelClass, model
from treehood.components.pruner import Edits, Pruner, pruner
from treehood.components.reader import Reader, reader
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
from treehood.estimators.docstrings import document_parameters
from treehood.estimators.estimator import Estimator
from treehood.estimators.learner import Learner, learner
from treehood.estimators.model import Model
from treehood.events import Progress, listen, report
from treehood.hookspecs import KINDS, hookimpl
from treehood.mistakes import loss
from treehood.registry import component, plugin_problems, plugins, register
from treehood.specs import parse_name
from treehood.tables import Column, Schema, Table, as_table
from treehood.tables.inputs import TableLike

__version__ = "0.2.0"

_HOMES = {
    "Ballot": "treehood.neighbors.ballots",
    "Candidate": "treehood.trees.decisions",
    "Condition": "treehood.trees.conditions",
    "GrownTree": "treehood.trees.pruner_view",
    "KNNClassifier": "treehood.estimators.knn",
    "KNNRegressor": "treehood.estimators.knn",
    "NearestNeighbors": "treehood.estimators.nearest",
    "NodeDecision": "treehood.trees.decisions",
    "PruningStep": "treehood.trees.pruning_steps",
    "ReadOptions": "treehood.reading.options",
    "Saved": "treehood.saved",
    "Tree": "treehood.trees.tree",
    "TreeClassifier": "treehood.estimators.tree_models",
    "TreeNode": "treehood.trees.nodes",
    "TreeRegressor": "treehood.estimators.tree_models",
    "answers_by": "treehood.estimators.answerers",
    "auc_by_class": "treehood.ranking",
    "positions": "treehood.tables.inputs",
    "class_colors": "treehood.colors",
    "cost_matrix": "treehood.tables.costs",
    "fingerprints": "treehood.neighbors.duplicates",
    "from_sklearn": "treehood.estimators.imported",
    "inner_fits": "treehood.folds",
    "load": "treehood.estimators.model_file",
    "pairwise": "treehood.estimators.nearest",
    "pick_tree": "treehood.estimators.answerers",
    "read_chunks": "treehood.reading.read",
    "read_in_parts": "treehood.reading.read",
    "read_table": "treehood.reading.read",
    "replacing": "treehood.files",
    "stratified_folds": "treehood.folds",
    "stratified_order": "treehood.folds",
}
"""Where the names are that are imported on first use, so that homework does not wait for them."""

if TYPE_CHECKING:
    from treehood.colors import class_colors
    from treehood.estimators.answerers import answers_by, pick_tree
    from treehood.estimators.imported import from_sklearn
    from treehood.estimators.knn import KNNClassifier, KNNRegressor
    from treehood.estimators.model_file import load
    from treehood.estimators.nearest import NearestNeighbors, pairwise
    from treehood.estimators.tree_models import TreeClassifier, TreeRegressor
    from treehood.files import replacing
    from treehood.folds import inner_fits, stratified_folds, stratified_order
    from treehood.neighbors.ballots import Ballot
    from treehood.neighbors.duplicates import fingerprints
    from treehood.ranking import auc_by_class
    from treehood.reading.options import ReadOptions
    from treehood.reading.read import read_chunks, read_in_parts, read_table
    from treehood.saved import Saved
    from treehood.tables.costs import cost_matrix
    from treehood.tables.inputs import positions
    from treehood.trees.conditions import Condition
    from treehood.trees.decisions import Candidate, NodeDecision
    from treehood.trees.nodes import TreeNode
    from treehood.trees.pruner_view import GrownTree
    from treehood.trees.pruning_steps import PruningStep
    from treehood.trees.tree import Tree
    from treehood_density.estimator import DensityTree
    from treehood_ensembles.forest import ForestClassifier, ForestRegressor
    from treehood_learners.baselines import MajorityClassifier, Memorizer
    from treehood_optimal.estimator import OptimalTreeClassifier
else:

    def __getattr__(name):
        if name in _HOMES:
            found = getattr(import_module(_HOMES[name]), name)
        elif name in __all__:  # a model that a built-in plugin offers
            found = component("model", f"treehood/{name}").load()
        else:
            raise AttributeError(f"module 'treehood' has no attribute {name!r}")
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "KINDS",
    "Along",
    "Array",
    "Backend",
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
    "Exporter",
    "ForestClassifier",
    "ForestRegressor",
    "GapRule",
    "GrownTree",
    "Index",
    "KNNClassifier",
    "KNNRegressor",
    "Leaf",
    "Learner",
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
    "TableLike",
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
    "answers_by",
    "as_table",
    "auc_by_class",
    "class_colors",
    "component",
    "components_in",
    "constraint",
    "cost_matrix",
    "criterion",
    "distance",
    "document_parameters",
    "exporter",
    "fingerprints",
    "from_sklearn",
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
    "pick_tree",
    "plugin_problems",
    "plugins",
    "positions",
    "pruner",
    "read_chunks",
    "read_in_parts",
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
