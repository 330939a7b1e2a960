"""Decision trees and nearest neighbours in which every decision is a plugin."""

from importlib import import_module
from typing import Any

from treehood.arrays import Array as Array
from treehood.components.base import Component as Component
from treehood.components.criterion import Criterion as Criterion
from treehood.components.criterion import Cuts as Cuts
from treehood.components.criterion import criterion as criterion
from treehood.components.criterion import impurity as impurity
from treehood.components.distance import Distance as Distance
from treehood.components.distance import distance as distance
from treehood.components.pruner import Edits as Edits
from treehood.components.pruner import Pruner as Pruner
from treehood.components.pruner import pruner as pruner
from treehood.components.recipe import Recipe as Recipe
from treehood.components.recipe import recipe as recipe
from treehood.components.stopping import Node as Node
from treehood.components.stopping import Split as Split
from treehood.components.stopping import StoppingRule as StoppingRule
from treehood.components.stopping import stopping_rule as stopping_rule
from treehood.components.ties import Tie as Tie
from treehood.components.ties import TieBreaker as TieBreaker
from treehood.components.ties import tie_breaker as tie_breaker
from treehood.components.vote import Neighbors as Neighbors
from treehood.components.vote import Vote as Vote
from treehood.components.vote import vote as vote
from treehood.discovery import components_in as components_in
from treehood.errors import DataConversionWarning as DataConversionWarning
from treehood.errors import DataError as DataError
from treehood.errors import ModelFileError as ModelFileError
from treehood.errors import NotFittedError as NotFittedError
from treehood.errors import PluginError as PluginError
from treehood.errors import SettingError as SettingError
from treehood.errors import TreehoodError as TreehoodError
from treehood.errors import TreehoodWarning as TreehoodWarning
from treehood.estimators.base import Estimator as Estimator
from treehood.estimators.model_file import load as load
from treehood.estimators.tree import TreeClassifier as TreeClassifier
from treehood.estimators.tree import TreeRegressor as TreeRegressor
from treehood.events import Progress as Progress
from treehood.events import listen as listen
from treehood.events import report as report
from treehood.hookspecs import hookimpl as hookimpl
from treehood.registry import component as component
from treehood.registry import learner as learner
from treehood.registry import plugin_problems as plugin_problems
from treehood.registry import plugins as plugins
from treehood.registry import register as register
from treehood.tables import Column as Column
from treehood.tables import Schema as Schema
from treehood.tables import Table as Table
from treehood.tables import as_table as as_table
from treehood.trees.colors import class_colors as class_colors
from treehood.trees.decisions import Candidate as Candidate
from treehood.trees.decisions import NodeDecision as NodeDecision
from treehood.trees.decisions import PruningStep as PruningStep
from treehood.trees.grown import GrownTree as GrownTree
from treehood.trees.readable import Condition as Condition
from treehood.trees.readable import TreeNode as TreeNode
from treehood.trees.tree import Tree as Tree

_HOMES = {
    "tables": "read_chunks read_table",
    "estimators.knn": "KNNClassifier KNNRegressor Ballot",
    "estimators.baselines": "MajorityClassifier Memorizer",
    "estimators.forest": "ForestClassifier ForestRegressor",
    "estimators.optimal": "OptimalTreeClassifier",
    "estimators.density": "DensityTree",
}
_HOME = {name: home for home, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'treehood' has no attribute {name!r}")
    return getattr(import_module(f"treehood.{_HOME[name]}"), name)
