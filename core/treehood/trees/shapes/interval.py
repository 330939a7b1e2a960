"""The `range` shape, `low < x <= high`, which is used where it beats the column's best threshold.

Up to `EXHAUSTIVE` distinct values, every interval is tried. Above that, the best interval on a grid
of that many cuts has each end in turn moved to its best place.
"""

import numpy as np

from treehood.arrays import Floats, Ints
from treehood.trees.level import Level
from treehood.trees.shapes import threshold
from treehood.trees.shapes.groups import Block, blocks
from treehood.trees.sorting import GAP
from treehood.trees.splits import RANGE, Splits

EXHAUSTIVE = 128
_REFINEMENTS = 2


def search(level: Level, columns: Ints) -> None:
    threshold.search(level, columns)
    lower = np.full((len(columns), len(level.score)), -1)  # the lower cut's key, where a range won
    level.details.update(zip(columns.tolist(), lower, strict=True))
    for whole in blocks(level, columns, lambda n: max(n, min(n, EXHAUSTIVE) ** 2 // 2)):
        has_gaps = level.order.entries[whole.columns, whole.ends[:, -1]] >> 32 == GAP
        for block, gap_sides in (whole.take(~has_gaps), [1]), (whole.take(has_gaps), [0, 1]):
            n_values = block.n_groups - len(gap_sides) + 1
            if n_values < 3 or not len(block.nodes):
                continue
            pairs, pair = (block.nodes, block.columns), np.arange(len(block.nodes))
            for gap_side in gap_sides:
                score, low, high, n_candidates = _best(level, block, n_values, gap_side == 0)
                level.n_candidates[pairs] += n_candidates
                won = score > level.score[pairs] + block.margin(level, level.score[pairs])
                nodes, column = block.nodes[won], block.columns[won]
                level.score[nodes, column] = score[won]
                level.key[nodes, column] = 2 * block.ends[pair, high][won] + gap_side
                lower[columns.searchsorted(column), nodes] = 2 * block.ends[pair, low][won]


def describe(level: Level, nodes: Ints, columns: Ints) -> Splits:
    splits = threshold.describe(level, nodes, columns)
    for column in np.unique(columns).tolist():
        keys = level.details[column][nodes]
        won = (columns == column) & (keys >= 0)
        splits.shape[won] = RANGE
        splits.low[won] = threshold.cuts_at(level, nodes[won], columns[won], keys[won]).high
    return splits


def _best(
    level: Level, block: Block, n_values: int, gaps_inside: bool
) -> tuple[Floats, Ints, Ints, Ints]:
    """The best interval, which holds the groups after `low` up to `high`."""
    sums, rows = block.sums.cumsum(axis=2), block.rows.cumsum(axis=1)
    pair = np.arange(len(rows))[:, None]

    def best_of(low: Ints, high: Ints) -> tuple[Floats, Ints, Ints, Ints]:
        low, high, _ = np.broadcast_arrays(low, high, pair)
        inside, inside_rows = (
            sums[:, pair, high] - sums[:, pair, low],
            rows[pair, high] - rows[pair, low],
        )
        if gaps_inside:
            inside, inside_rows = inside + block.sums[:, :, -1:], inside_rows + block.rows[:, -1:]
        score, best, n_candidates = block.best(level, inside, inside_rows)
        return score, low[pair[:, 0], best], high[pair[:, 0], best], n_candidates

    cuts = np.arange(n_values - 1)
    grid = cuts if n_values <= EXHAUSTIVE else np.linspace(0, cuts[-1], EXHAUSTIVE).astype(np.int64)
    first, second = np.triu_indices(len(grid), 1)
    score, low, high, n_candidates = best_of(grid[first], grid[second])
    if n_values > EXHAUSTIVE:
        for _ in range(_REFINEMENTS):
            score, low, high, _ = best_of(low[:, None], np.maximum(cuts, low[:, None] + 1))
            score, low, high, _ = best_of(np.minimum(cuts, high[:, None] - 1), high[:, None])
        n_candidates = np.full(len(score), len(cuts) * (len(cuts) - 1) // 2)
    return score, low, high, n_candidates
