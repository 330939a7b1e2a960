"""Decision trees and nearest neighbours in which every decision is a plugin."""

from typing import TYPE_CHECKING

from treehood import features, migration  # noqa: F401 - importing migration lets old pickles open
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
from treehood.estimators.base import Estimator
from treehood.estimators.model import Model
from treehood.events import Progress, listen, report
from treehood.hookspecs import KINDS, hookimpl
from treehood.mistakes import loss
from treehood.registry import component, learner, plugin_problems, plugins, register
from treehood.specs import parse_name
from treehood.tables import Column, Schema, Table, as_table

if TYPE_CHECKING:
    from treehood.estimators.knn import KNNClassifier, KNNRegressor
    from treehood.estimators.nearest import NearestNeighbors, pairwise
    from treehood.estimators.tree import TreeClassifier, TreeRegressor
    from treehood.neighbors.duplicates import fingerprints
    from treehood.trees.grown import GrownTree
    from treehood.trees.tree import Tree
    from treehood_cautions import inner_fits
    from treehood_density.estimator import DensityTree
    from treehood_describing.ballots import Ballot
    from treehood_describing.conditions import Condition
    from treehood_describing.decisions import Candidate, NodeDecision
    from treehood_describing.nodes import TreeNode
    from treehood_describing.pruning import PruningStep
    from treehood_drawing.colors import class_colors
    from treehood_ensembles.forest import ForestClassifier, ForestRegressor
    from treehood_learners.baselines import MajorityClassifier, Memorizer
    from treehood_learners.ranking import auc_by_class
    from treehood_optimal.estimator import OptimalTreeClassifier
    from treehood_pruning.folds import stratified_folds, stratified_order
    from treehood_readers.options import ReadOptions
    from treehood_readers.reading import read_chunks, read_table
    from treehood_saving.files import replacing
    from treehood_saving.model_file import load
    from treehood_saving.saved import Saved
    from treehood_weighting.costs import cost_matrix
else:

    def __getattr__(name):
        """Those names are imported on first use, so that homework does not wait for them."""
        if name not in __all__:
            raise AttributeError(f"module 'treehood' has no attribute {name!r}")
        globals()[name] = getattr(features, name)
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
