"""Two sets of categories. A gap counts as a category.

Up to `EXHAUSTIVE` values, every division is tried. Above that the values are put in order and the
order is cut. With two classes, or a mean, that still finds the best division under a concave
impurity (Breiman et al., 1984). With more classes it is a heuristic: the orders tried are by the
first principal component of the class shares, and by the share of each of the largest classes.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from treehood.arrays import Bools, Floats, Ints, ranges
from treehood.trees.level import Level
from treehood.trees.shapes.groups import Block, blocks, by_category, values_of
from treehood.trees.splits import SUBSET, Splits

EXHAUSTIVE = 10
_LARGEST_CLASSES = 8
_POWER_STEPS = 20


def search(level: Level, columns: Ints) -> None:
    # A node has no more groups than rows, so each group's side is kept at the place of a row.
    sides = np.zeros((len(columns), len(level.order.rows)), np.int8)
    level.details.update(zip(columns.tolist(), sides, strict=True))
    for block in blocks(level, columns, lambda n: 2 ** (n - 1) if n <= EXHAUSTIVE else n):
        divide = _every_division if block.n_groups <= EXHAUSTIVE else _ordered_divisions
        score, is_left, n_candidates = divide(level, block)
        level.score[block.nodes, block.columns] = score
        level.n_candidates[block.nodes, block.columns] = n_candidates
        places = level.order.bounds[block.nodes, None] + np.arange(block.n_groups)
        sides[columns.searchsorted(block.columns)[:, None], places] = is_left != is_left[:, :1]


def describe(level: Level, nodes: Ints, columns: Ints) -> Splits:
    bounds, codes = values_of(level, nodes, columns)
    sizes = np.diff(bounds)
    places, column = ranges(level.order.bounds[nodes], sizes), columns.repeat(sizes)
    branch = np.empty(len(codes), np.int64)
    for one in np.unique(columns).tolist():
        branch[column == one] = level.details[one][places[column == one]]
    return by_category(SUBSET, columns, bounds, codes, branch)


@cache
def _divisions(n_groups: int) -> Floats:
    """`[group, division]`: 1 where the group is on the same side as the first."""
    numbers = 2 * np.arange(2 ** (n_groups - 1) - 1) + 1
    return np.array((numbers >> np.arange(n_groups)[:, None]) & 1, np.float64)


def _every_division(level: Level, block: Block) -> tuple[Floats, Bools, Floats]:
    divisions = _divisions(block.n_groups)
    score, best, n_candidates = block.best(level, block.sums @ divisions, block.rows @ divisions)
    return score, divisions.T[best] > 0, n_candidates.astype(np.float64)


def _ordered_divisions(level: Level, block: Block) -> tuple[Floats, Bools, Floats]:
    top, is_left = np.full(len(block.nodes), -np.inf), np.zeros(block.rows.shape, bool)
    pair = np.arange(len(top))[:, None]
    for key in _orderings(level, block):
        order = key.argsort(axis=1, kind="stable")
        left = block.sums[:, pair, order[:, :-1]].cumsum(axis=2)
        score, cut, _ = block.best(level, left, block.rows[pair, order[:, :-1]].cumsum(axis=1))
        better = score > top + block.margin(level, top)
        top[better] = score[better]
        is_left[better] = (order.argsort(axis=1) <= cut[:, None])[better]
    every = 2.0 ** min(block.n_groups - 1, 900) - 1
    return top, is_left, np.where(top > -np.inf, every, 0)


def _orderings(level: Level, block: Block) -> Iterator[Floats]:
    if (means := level.tally.mean_targets(block.sums, block.nodes)) is not None:
        yield means
        return
    shares, totals = block.sums / block.weights, block.sums.sum(axis=2)
    centred = shares - (totals / block.weights.sum(axis=1))[:, :, None]
    centred /= np.maximum(np.abs(centred).max(axis=(0, 2), keepdims=True), 1e-300)
    spread = np.einsum("knv,knv,nv->kn", centred, centred, block.weights)
    pair = np.arange(len(block.nodes))
    widest = spread.argmax(axis=0)
    if len(shares) <= 2:
        yield shares[widest, pair]
        return
    component = centred[widest, pair]
    for _ in range(_POWER_STEPS):
        direction = np.einsum("knv,nv,nv->kn", centred, component, block.weights)
        direction /= np.maximum(np.abs(direction).max(axis=0), 1e-300)
        component = np.einsum("knv,kn->nv", centred, direction)
    yield component.round(12)
    for position in np.argsort(-totals, axis=0, kind="stable")[:_LARGEST_CLASSES]:
        yield shares[position, pair]
