"""Trees as the attributes of `TreeEnsemble`, whose nodes all have two branches."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from treehood import Tree
from treehood_exporters.ensemble.checks import EQ, LEQ, MEMBER, Check, CheckList, list_checks

Link = tuple[int, bool]
"""Where a branch leads: a place among the nodes or, if the second is true, among the leaves."""


class Ensemble:
    """Trees that each fill a column of the operator's result with the weight of their leaf."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.leaf_weights: list[int] = []
        self.roots: list[int] = []
        self._if_true: list[Link] = []
        self._if_false: list[Link] = []
        self._leaf_trees: list[int] = []

    def add_leaf(self, weight: int) -> Link:
        """A leaf of the tree that is being built."""
        self.leaf_weights.append(weight)
        self._leaf_trees.append(len(self.roots))
        return len(self.leaf_weights) - 1, True

    def add_chain(self, split: CheckList, link_to: Callable[[int], Link]) -> Link:
        """A node for each check, each on the false branch of the one before."""
        link = link_to(split.otherwise)
        for check in reversed(split.checks):
            self._if_true.append(link_to(check.goal))
            self._if_false.append(link)
            self.checks.append(check)
            link = len(self.checks) - 1, False
        return link

    def end_tree(self, root: Link) -> None:
        self.roots.append(root[0])

    def write_attributes(self, features: Mapping[Hashable, int]) -> dict[str, Any]:
        """`features` gives the column of the operator's input that holds each feature."""
        checks = self.checks
        cuts = [0.0 if check.mode == MEMBER else check.operand for check in checks]
        attributes = {
            "n_targets": len(self.roots),
            "tree_roots": self.roots,
            "nodes_featureids": [features[check.feature] for check in checks],
            "nodes_modes": np.array([check.mode for check in checks], np.uint8),
            "nodes_splits": np.array(cuts, float),
            "nodes_missing_value_tracks_true": [int(check.takes_gaps) for check in checks],
            "nodes_truenodeids": [place for place, _ in self._if_true],
            "nodes_trueleafs": [int(is_leaf) for _, is_leaf in self._if_true],
            "nodes_falsenodeids": [place for place, _ in self._if_false],
            "nodes_falseleafs": [int(is_leaf) for _, is_leaf in self._if_false],
            "leaf_targetids": self._leaf_trees,
            "leaf_weights": np.array(self.leaf_weights, float),
        }
        members: list[float] = []
        for check in checks:
            if isinstance(check.operand, list):
                members += [*check.operand, math.nan]  # NaN ends a set
        if members:
            attributes["membership_values"] = np.array(members, float)
        return attributes


class Stages:
    """A model's trees, as two ensembles that run one after the other.

    The leaves of `trees` weigh the number of their node, counted across all the model's trees.
    Two checks may not lead to one subtree there, as a split and its stand-in do. So each such split
    is a little tree in `splits`, which gives the child's number. That is a feature of `trees`.
    """

    def __init__(self, trees: list[Tree], any_column: str) -> None:
        self.splits = Ensemble()
        self.trees = Ensemble()
        first_node = 0
        for tree in trees:
            self._add_tree(tree, first_node, any_column)
            first_node += len(tree)

    def _add_tree(self, tree: Tree, first_node: int, any_column: str) -> None:
        subtrees: dict[int, Link] = {}

        def link_to(goal: int) -> Link:
            """A goal that has no subtree yet is a leaf, or the very split at which a row stays."""
            return subtrees.get(goal) or self.trees.add_leaf(first_node + goal)

        if len(tree) == 1:  # every tree needs a node, so ask something that changes nothing
            idle = CheckList([Check(any_column, LEQ, 0.0, False, 0)], 0)
            subtrees[0] = self.trees.add_chain(idle, link_to)
        # From the last node up, so that children are there before their parents link to them.
        for index in reversed((~tree.is_leaf).nonzero()[0].tolist()):
            node = tree.node(index)
            split = list_checks(node, node.children)
            uses = Counter([*(check.goal for check in split.checks), split.otherwise])
            if any(count > 1 and goal in subtrees for goal, count in uses.items()):
                split = self._work_out_first(split, list(uses))
            subtrees[index] = self.trees.add_chain(split, link_to)
        self.trees.end_tree(subtrees[0])

    def _work_out_first(self, split: CheckList, goals: list[int]) -> CheckList:
        """Put the split in the first ensemble. Returns the checks of what it gives."""
        feature = len(self.splits.roots)
        self.splits.end_tree(self.splits.add_chain(split, self.splits.add_leaf))
        checks = [Check(feature, EQ, float(goal), False, goal) for goal in goals[:-1]]
        return CheckList(checks, goals[-1])
