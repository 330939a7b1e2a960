"""A branch for every category at the node, and one for gaps."""

import numpy as np

from treehood.arrays import Ints
from treehood.trees.level import Level
from treehood.trees.shapes.groups import blocks, by_category, values_of
from treehood.trees.splits import MULTIWAY, Splits


def search(level: Level, columns: Ints) -> None:
    for block in blocks(level, columns, lambda n_groups: n_groups // 2):
        if level.least > 1:
            two_are_large = (block.rows >= level.least).sum(axis=1) >= 2
            block = block.take(two_are_large & (block.rows >= level.least_in_each).all(axis=1))
        if len(block.nodes):
            tables = np.ascontiguousarray(block.sums.transpose(0, 2, 1))
            level.score[block.nodes, block.columns] = level.tally.score(tables, block.nodes)
            level.n_candidates[block.nodes, block.columns] = 1


def describe(level: Level, nodes: Ints, columns: Ints) -> Splits:
    bounds, codes = values_of(level, nodes, columns)
    branch = np.arange(len(codes)) - bounds[:-1].repeat(np.diff(bounds))
    return by_category(MULTIWAY, columns, bounds, codes, branch)
