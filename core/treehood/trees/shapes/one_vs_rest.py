"""One category against all others. A gap counts as a category."""

import numpy as np

from treehood.arrays import Ints
from treehood.trees.level import Level
from treehood.trees.shapes.groups import blocks, values_of
from treehood.trees.splits import MISSING, ONE_VS_REST, Splits


def search(level: Level, columns: Ints) -> None:
    for block in blocks(level, columns, lambda n_groups: n_groups):
        n = 1 if block.n_groups == 2 else block.n_groups
        score, tested, n_candidates = block.best(level, block.sums[:, :, :n], block.rows[:, :n])
        if block.n_groups == 2:
            # Both tests make the same split. Testing the rarer sends new values with the commoner.
            tested = (block.weights[:, 1] < block.weights[:, 0]).astype(np.int64)
        pairs = block.nodes, block.columns
        level.score[pairs], level.key[pairs], level.n_candidates[pairs] = (
            score,
            tested,
            n_candidates,
        )


def describe(level: Level, nodes: Ints, columns: Ints) -> Splits:
    bounds, codes = values_of(level, nodes, columns)
    tested = codes[bounds[:-1] + level.key[nodes, columns]]
    splits = Splits.blank(len(nodes))
    splits.shape[:] = np.where(np.isnan(tested), MISSING, ONE_VS_REST)
    splits.column[:], splits.high[:], splits.gap[:] = columns, np.nan_to_num(tested), 1
    return splits
