"""Quantile regression forests (Meinshausen, 2006).

A leaf of a full tree has a row or two, which say nothing about a quantile. So the trees are not
asked for answers. Each gives a weight of 1 to the training rows that share the query's leaf, and
the forest answers with the quantiles of all the weighted targets together.

Where the trees are much alike, as with few columns, that pool is still too small and its bands too
narrow. So a small leaf lends the rows of an ancestor, of a size that the out-of-bag loss chooses.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import attrs
import numpy as np

from treehood import Saved, Tree
from treehood.arrays import Bools, Floats, Ints, offsets, ranges, split_by_size
from treehood.leaf_fitting import LeafFitter
from treehood.trees.sample import Sample

_ROWS_AT_ONCE = 1 << 12
_SLACK = 1e-9
"""A running weight this close to a level has reached it exactly."""
_OUT_OF_BAG_WORK = 3 * 10**7
"""Large leaves make large pools. The out-of-bag loss takes as many rows as pool this many."""
_SIZES_TRIED = (1, 5, 10, 20, 40, 80)


class _Members:
    """The training rows under each node of one tree.

    They are listed depth first, so node `n` has `size[n]` of them, from `start[n]` on.
    """

    def __init__(self, tree: Tree, rank: Ints, node: Ints, weight: Floats) -> None:
        own_size = np.bincount(node, minlength=len(tree))
        self.size = own_size.copy()
        self.total = np.bincount(node, weight, len(tree))
        self.start = np.zeros(len(tree), np.int64)
        levels = [slice(*ends) for ends in pairwise(np.bincount(tree.depth).cumsum())]
        for level in reversed(levels):
            np.add.at(self.size, tree.parent[level], self.size[level].copy())
            np.add.at(self.total, tree.parent[level], self.total[level].copy())
        before = offsets(self.size)[:-1]
        for level in levels:
            parent = tree.parent[level]
            in_earlier_siblings = before[level] - before[tree.first_child[parent]]
            self.start[level] = self.start[parent] + own_size[parent] + in_earlier_siblings
        order = self.start[node].argsort(kind="stable")
        self.rank = rank[order]
        """Each row's place among the sorted targets."""
        self.node = node[order]
        """Where it ends: at a leaf, or at a split that stops it."""
        self.weight = weight[order]
        self._parent = tree.parent

    def climb(self, nodes: Ints, min_rows: int) -> Ints:
        """Each node or, if it has too few rows, the nearest ancestor that has enough."""
        nodes = nodes.copy()
        small = np.arange(len(nodes))
        while len(small):
            small = small[(self.size[nodes[small]] < min_rows) & (nodes[small] > 0)]
            nodes[small] = self._parent[nodes[small]]
        return nodes


class _Visits(NamedTuple):
    """Where queries end in one tree. A divided query ends at several nodes."""

    query: Ints
    node: Ints
    share: Floats


@attrs.frozen(eq=False)
class Pool:
    """The training targets, and the leaves that hold them."""

    levels: tuple[float, ...]
    targets: Floats
    """Ascending."""
    trees: Sequence[Tree]
    members: Sequence[_Members]
    min_rows: int
    """A leaf with fewer rows lends those of an ancestor."""

    @classmethod
    def gather(cls, trees: Sequence[Tree], sample: Sample, leaf: LeafFitter) -> Self:
        """Send every training row down every tree, whether or not the tree was grown on it."""
        rows = _sort_rows(sample)
        X = sample.X.take(rows, axis=0)
        weights = sample.weights_of(rows)
        members = []
        for tree in trees:
            rank, node, share = tree.spread(X)
            members.append(_Members(tree, rank, node, weights[rank] * share))
        return cls(leaf.levels, sample.y[rows], trees, members, math.ceil(leaf.min_rows))

    def answer(self, X: Floats) -> Floats:
        """`[row, level]`, for encoded rows."""
        answers = np.empty((len(X), len(self.levels)))
        for start in range(0, len(X), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            visits = []
            for tree, members in zip(self.trees, self.members, strict=True):
                query, node, share = tree.spread(X[some])
                visits.append(_Visits(query, members.climb(node, self.min_rows), share))
            answers[some] = self._find_quantiles(visits, len(answers[some]))
        return answers

    def tune(self, sample: Sample, is_unseen: Bools) -> tuple[Self, float | None]:
        """The pool whose `min_rows` has the least out-of-bag loss, and that loss.

        `is_unseen[tree, row]` marks the rows that a tree was not grown on.
        """
        rows = _sort_rows(sample)
        is_unseen = is_unseen[:, rows]
        weights = sample.weights_of(rows)
        asked = np.flatnonzero(is_unseen.any(axis=0))
        if not len(asked):
            return self, None
        work = sum(m.size[m.node].clip(_SIZES_TRIED[-1]).sum(dtype=float) for m in self.members)
        step = min(int(work // _OUT_OF_BAG_WORK) + 1, len(asked))
        asked = asked[step // 2 :: step]

        best = self
        least_loss = math.inf
        for min_rows in _SIZES_TRIED:
            pool = attrs.evolve(self, min_rows=min_rows)
            answers = pool._answer_out_of_bag(asked, weights, is_unseen)
            loss = float(np.average(sample.losses(rows[asked], answers), weights=weights[asked]))
            if loss > least_loss:
                break
            best = pool
            least_loss = loss
        return best, least_loss

    def _answer_out_of_bag(self, asked: Ints, weights: Floats, is_unseen: Bools) -> Floats:
        """The answers for the rows of those ranks, each with its own target left out."""
        query_of = np.full(len(self.targets), -1)
        query_of[asked] = np.arange(len(asked))
        visits = []
        for members, unseen in zip(self.members, is_unseen, strict=True):
            pieces = ((query_of >= 0) & unseen)[members.rank].nonzero()[0]
            rank = members.rank[pieces]
            own = members.weight[pieces]
            node = members.climb(members.node[pieces], self.min_rows + 1)
            # The others in the leaf share the weight that the row itself gives up.
            total = members.total[node]
            share = own / weights[rank] * total / np.maximum(total - own, total * _SLACK)
            visits.append(_Visits(query_of[rank], node, share))
        return self._find_quantiles(visits, len(asked), left_out=asked)

    def _find_quantiles(
        self, visits: Sequence[_Visits], n_queries: int, left_out: Ints | None = None
    ) -> Floats:
        from scipy.sparse import csr_array, hstack, vstack

        # `[query, node] @ [node, row]` is the weight of each training row for each query.
        of_queries = []
        of_nodes = []
        pool_size = np.zeros(n_queries)
        for members, (query, node, share) in zip(self.members, visits, strict=True):
            visited, place = np.unique(node, return_inverse=True)
            sizes = members.size[visited]
            under = ranges(members.start[visited], sizes)
            cells = members.weight[under], members.rank[under], offsets(sizes)
            of_nodes.append(csr_array(cells, (len(visited), len(self.targets))))
            scale = share / members.total[node]
            of_queries.append(csr_array((scale, (query, place)), (n_queries, len(visited))))
            pool_size += np.bincount(query, members.size[node], n_queries)
        by_query = hstack(of_queries, "csr")
        by_node = vstack(of_nodes, "csr")

        answers = np.empty((n_queries, len(self.levels)))
        for batch in split_by_size(np.minimum(pool_size, len(self.targets)).astype(np.int64)):
            pools = by_query[batch] @ by_node
            if left_out is not None:
                pools.data[pools.indices == left_out[batch].repeat(np.diff(pools.indptr))] = 0
                pools.eliminate_zeros()
            pools.sort_indices()
            answers[batch] = self._read_off(pools.indptr, pools.indices, pools.data)
        return answers

    def _read_off(self, bounds: Ints, rank: Ints, weight: Floats) -> Floats:
        """The quantiles of pools that lie end to end, by the same rule as the leaf `quantiles`."""
        first = bounds[:-1, None]
        last = bounds[1:, None] - 1
        totals = np.add.reduceat(weight, bounds[:-1])
        below = (weight / totals.repeat(np.diff(bounds))).cumsum()
        wanted = np.r_[0, below][first] + np.array(self.levels)
        reaches = below.searchsorted(wanted - _SLACK).clip(first, last)
        passes = below.searchsorted(wanted + _SLACK, "right").clip(first, last)
        low = self.targets[rank[reaches]]
        high = self.targets[rank[passes]]
        quantiles: Floats = low + (high - low) / 2
        return quantiles

    def to_json(self) -> dict[str, Any]:
        """Its arrays, for the forest's state."""
        trees = [
            {
                "rank": members.rank,
                "node": members.node,
                "weight": None if (members.weight == 1).all() else members.weight,
            }
            for members in self.members
        ]
        return {
            "levels": list(self.levels),
            "targets": self.targets,
            "trees": trees,
            "min_rows": self.min_rows,
        }

    @classmethod
    def from_json(cls, saved: Saved, trees: Sequence[Tree]) -> Self:
        """The inverse of `to_json`."""
        levels = saved.floats("levels", len(trees[0].outputs))
        saved.require(len(levels) and ((levels >= 0) & (levels <= 1)).all(), "levels", "are wrong")
        targets = saved.floats("targets", None)
        saved.require((np.diff(targets) >= 0).all(), "targets", "are out of order")
        parts = saved.parts("trees")
        saved.require(len(parts) == len(trees), "trees", "are not as many as the forest's")
        members = []
        for tree, part in zip(trees, parts, strict=True):
            rank = part.ints("rank", None, 0, len(targets))
            node = part.ints("node", len(rank), 0, len(tree))
            weight = np.ones(len(rank))
            if part.data.get("weight") is not None:
                weight = part.floats("weight", len(rank))
                part.require((weight > 0).all(), "weight", "is not positive")
            members.append(_Members(tree, rank, node, weight))
            part.require(members[-1].size.all(), "node", "leaves a node without rows")
        return cls(tuple(levels.tolist()), targets, trees, members, saved.get("min_rows", int))


def _sort_rows(sample: Sample) -> Ints:
    """The sample's rows, from the lowest target to the highest."""
    return sample.rows[sample.y[sample.rows].argsort(kind="stable")]
