"""The private seam that row stores and other tree searches build on.

Only the built-in packages `compiled`, `distributed`, `ensembles`, `optimal` and `density`
may import it. It promises outsiders nothing.
"""
# ruff: noqa: F401

from treehood import features
from treehood.arrays import (
    ROUNDING,
    Bools,
    Floats,
    Ints,
    cached,
    offsets,
    once,
    read_only,
    split_by_size,
)
from treehood.cells import show_value
from treehood.components.caller import restarting
from treehood.components.ties import TieBreak
from treehood.errors import warn
from treehood.estimators.greedy import Greedy, GrowthPlan, plan_of, sample_of, stopping_of
from treehood.estimators.single import SingleTree, SingleTreeClassifier, maps_partitions
from treehood.estimators.tree import _GreedyTree
from treehood.events import wanted
from treehood.mistakes import weigh_labels
from treehood.neighbors.find import BUDGET, EveryPair, Findings, Found, within_rounding
from treehood.neighbors.measure import Measure
from treehood.tables import read_labels, read_targets, read_weights
from treehood.tables.cells import in_order
from treehood.tables.inputs import is_lazy, unpack
from treehood.threads import Threads, stop_if_abandoned, thread_count
from treehood.trees.answers import Answers
from treehood.trees.constraints import check_constraints
from treehood.trees.grow import fill_tree, grow, grow_trees, score_given, store_rows
from treehood.trees.level import Level
from treehood.trees.prune import Pruning
from treehood.trees.rows import Rows, ValueSums, start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scoreboard import Describe, Scoreboard
from treehood.trees.scorer import Scorer
from treehood.trees.search import make_column_ties
from treehood.trees.stops import GROWS, Stops
from treehood.trees.storing import find_midpoints, make_category_maps, make_thresholds
from treehood.trees.tally import Tally
from treehood.trees.tallying import tally_answers, tally_for
from treehood.trees.tree import check_size
