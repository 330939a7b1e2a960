"""A tree in a box, as a density to evaluate and to draw from."""

from collections.abc import Iterator

import attrs
import numpy as np

from treehood import Tree
from treehood.arrays import Bools, Floats, Ints, offsets
from treehood.forms import LEAF, MISSING, ONE_VS_REST, STOP, THRESHOLD
from treehood_density.grow import lifted
from treehood_density.regions import Box, Regions

_CELLS_AT_ONCE = 1 << 20


class Density:
    """It reads only the splits and the weights of siblings, so it always integrates to 1."""

    def __init__(self, tree: Tree, box: Box) -> None:
        self.box = box
        self._tree = tree
        self._lift, self._log_share = np.zeros((2, len(tree)))
        log_density = np.full(len(tree), -np.log(box.root.extent).sum())
        log_gap = np.log(np.where(box.gap > 0, box.gap, 1))
        for nodes, regions, share in _levels(tree, box):
            if nodes[0]:
                above = self._lift[tree.parent[nodes[::2]]]
                self._lift[nodes] = lifted(above, tree.weight[nodes], share)
            self._log_share[nodes] = np.log(share)
            log_density[nodes] += self._lift[nodes] + regions.is_only_gap @ log_gap
        self._tree = attrs.evolve(
            tree,
            estimates=np.exp(np.minimum(log_density, 709)),
            mistakes=-log_density * tree.weight * (tree.rows > 0),
        )

    @property
    def tree(self) -> Tree:
        """A node's value is its density, and its mistakes are the negative log-likelihood."""
        return self._tree

    def log_density(self, X: Floats) -> Floats:
        """A gap in a column that had none is integrated out."""
        logs = np.empty(len(X))
        for rows in _blocks(np.arange(len(X)), X.shape[1]):
            lifts = self._lift[self._tree.apply(X[rows])]
            unknown = np.isnan(X[rows]) & (self.box.gap == 0)
            for some in _blocks(unknown.any(axis=1).nonzero()[0], len(self._tree)):
                lifts[some] = self._marginal_lifts(X[rows[some]], unknown[some])
            logs[rows] = lifts + self.box.log_even(X[rows])
        return logs

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Encoded rows."""
        tree = self._tree
        node = np.zeros(n, np.int64)
        points = np.empty((n, len(tree.schema)))
        moving = np.arange(n)
        for nodes, regions, _ in _levels(tree, self.box):
            arrived = tree.is_leaf[node[moving]]
            done = moving[arrived]
            moving = moving[~arrived]
            here = regions.take(node[done] - nodes[0])
            along = rng.random(here.low.shape) * here.extent
            is_gap = (here.gap > 0) & (along >= here.high - here.low)
            along = np.where(tree.schema.is_category, along - 0.5, along + here.low)
            points[done] = np.where(is_gap, np.nan, self.box.stretched(along))
            first = tree.first_child[node[moving]]
            left = tree.weight[first]
            right = tree.weight[first + 1]
            node[moving] = first + (rng.random(len(moving)) * (left + right) >= left)
        if (tree.splits.shape == ONE_VS_REST).any():
            self._name_categories(points, node)
        return points

    def _name_categories(self, points: Floats, leaves: Ints) -> None:
        """Turn each place among the categories that a leaf has into that category."""
        tree = self._tree
        splits = self._tree.splits
        order = leaves.argsort(kind="stable")
        for rows in np.split(order, np.diff(leaves[order]).nonzero()[0] + 1) if len(order) else ():
            barred: dict[int, list[float]] = {}
            chosen: dict[int, float] = {}
            node = leaves[rows[0]]
            while node:
                is_first = node == tree.first_child[tree.parent[node]]
                node = tree.parent[node]
                if splits.shape[node] == ONE_VS_REST and is_first:
                    chosen[splits.column[node]] = splits.high[node]
                elif splits.shape[node] == ONE_VS_REST:
                    barred.setdefault(splits.column[node], []).append(splits.high[node])
            for column, codes in barred.items():
                places = points[rows, column]
                left_before = np.sort(codes) - np.arange(len(codes))
                points[rows, column] = places + left_before.searchsorted(places, "right")
            for column, code in chosen.items():
                points[rows, column] = code

    def _marginal_lifts(self, X: Floats, unknown: Bools) -> Floats:
        """Rows take both branches of a split on an `unknown` value, each for its share."""
        tree = self._tree
        splits = self._tree.splits
        lifts = np.full(len(X), -np.inf)
        rows = np.arange(len(X))
        nodes = np.zeros(len(X), np.int64)
        log_share = np.zeros(len(X))
        while len(rows):
            ends = tree.is_leaf[nodes]
            np.logaddexp.at(lifts, rows[ends], self._lift[nodes[ends]] + log_share[ends])
            rows = rows[~ends]
            nodes = nodes[~ends]
            log_share = log_share[~ends]
            forks = unknown[rows, splits.column[nodes]]
            second = tree.first_child[nodes] + 1
            first = second - 1 + np.where(forks, 0, tree._router.choose_branches(X, rows, nodes))
            nodes = np.r_[first, second[forks]]
            rows = np.r_[rows, rows[forks]]
            shared = np.r_[forks, forks[forks]] * self._log_share[nodes]
            log_share = np.r_[log_share, log_share[forks]] + shared
        return lifts


def fault(tree: Tree, box: Box) -> str | None:
    """What keeps a tree from dividing the box, if anything does."""
    splits = tree.splits
    if not np.isin(splits.shape, (LEAF, THRESHOLD, MISSING, ONE_VS_REST)).all():
        return "has a kind of split that a density tree never makes"
    is_cut = splits.shape == THRESHOLD
    if (splits.high[is_cut & (box.tail == 0)[splits.column]] % 1 != 0.5).any():
        return "cuts through an ordered category"
    inside = (box.low[splits.column] <= splits.high) & (splits.high <= box.high[splits.column])
    if not inside[is_cut].all() or tree.weight.max() > 1e200:
        return "has a threshold or a weight out of range"
    for nodes, regions, share in _levels(tree, box):
        if not ((share > 0).all() and (regions.low <= regions.high).all()):
            return "has a split that lies outside its node's region"
        has_gap = regions.gap[np.arange(len(nodes)), splits.column[nodes]] > 0
        if (is_cut[nodes] & has_gap & (splits.gap[nodes] == STOP)).any():
            return "has a split that leaves gaps out"
    tests = above = (splits.shape == ONE_VS_REST).nonzero()[0]
    while len(tests):
        tests = tests[above > 0]
        above = tree.parent[above[above > 0]]
        same = (splits.shape[above] == ONE_VS_REST) & (splits.column[above] == splits.column[tests])
        if (same & (splits.high[above] == splits.high[tests])).any():
            return "tests a category twice on one path"
    return None


def _levels(tree: Tree, box: Box) -> Iterator[tuple[Ints, Regions, Floats]]:
    """The nodes of each depth, their regions, and the share of its parent's that each is."""
    regions = box.root
    share = np.ones(1)
    starts = offsets(np.bincount(tree.depth))
    for nodes in map(np.arange, starts[:-1], starts[1:]):
        yield nodes, regions, share
        inner = (~tree.is_leaf[nodes]).nonzero()[0]
        regions, share = regions.take(inner).divided(tree.splits.take(nodes[inner]))


def _blocks(rows: Ints, cells_each: int) -> Iterator[Ints]:
    step = max(1, _CELLS_AT_ONCE // cells_each)
    return (rows[start : start + step] for start in range(0, len(rows), step))
