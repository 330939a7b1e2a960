"""Sending rows down splits."""

from collections.abc import Callable

import numpy as np

from treehood import forms
from treehood.arrays import Array, Floats, Ints, add_up, cached, offsets, ranges, take_cells
from treehood.errors import DataError
from treehood.forms import STOP, SplitForms
from treehood.registry import ask_backends

_MANY_ROWS = 2_000
MOST_PIECES = 2**24
"""One step may divide rows into this many pieces, or into `MOST_PIECES_A_ROW` for each row."""
MOST_PIECES_A_ROW = 50


class Router:
    """Branch `b` of node `i` leads to node `first_child[i] + b`."""

    def __init__(self, splits: SplitForms, first_child: Ints) -> None:
        self.splits = splits
        self.first_child = first_child
        self._faster: Callable[[Floats, Ints, Ints], Ints] | None = None

    def descend(self, X: Floats, rows: Ints, nodes: Ints) -> Ints:
        """Where each of `X[rows]` ends, from its node: at a leaf, or at a split that stops it."""
        if isinstance(X, np.ndarray):  # and not a table of bins
            if self._faster is None:
                self._faster = ask_backends("router", self.splits, self.first_child, len(rows))
            if self._faster is not None:
                return self._faster(X, rows, nodes)

        reached = nodes.copy()
        moving = np.arange(len(rows))
        while len(moving):
            branch = self.choose_branches(X, rows, nodes)
            goes = (branch != STOP).nonzero()[0]
            moving = moving[goes]
            rows = rows[goes]
            nodes = (self.first_child[nodes] + branch)[goes]
            reached[moving] = nodes
        return reached

    def spread(self, X: Floats, rows: Ints, nodes: Ints) -> tuple[Ints, Ints, Floats]:
        """Like `descend`, but gaps go on by the splits' routes, which may divide a row.

        Returns the pieces: each one's place in `rows` (ascending), its last node and its share.
        """
        place = np.arange(len(rows))
        share = np.ones(len(rows))
        ended = []
        if self.splits.gaps is None:
            return place, self.descend(X, rows, nodes), share
        while True:
            nodes = self.descend(X, rows[place], nodes)
            goes, children, shares = self.follow_gaps(X, rows[place], nodes)
            ended.append([np.delete(part, goes) for part in (place, nodes, share)])
            if not len(goes):
                break
            place = place[goes]
            nodes = children
            share = share[goes] * shares
        place, nodes, share = map(np.concatenate, zip(*ended, strict=True))
        order = np.lexsort((nodes, place))
        return place[order], nodes[order], share[order]

    def step(self, X: Floats, rows: Ints, nodes: Ints) -> tuple[Ints, Ints, Floats]:
        """Send each of `X[rows]` through the split of its node, and no further.

        Returns the pieces that go on: each one's place in `rows`, its child and its share.
        """
        branch = self.choose_branches(X, rows, nodes)
        child = np.where(branch == STOP, STOP, self.first_child[nodes] + branch)
        return self.add_gaps(X, rows, nodes, child)

    def follow_gaps(self, X: Floats, rows: Ints, nodes: Ints) -> tuple[Ints, Ints, Floats]:
        """One step on, for rows that their splits have stopped.

        Returns the pieces that go on: each one's place in `rows`, its child and its share.
        """
        splits = self.splits
        routes = self.splits.gaps
        shape = self.splits.shape[nodes]
        if routes is None:
            return nodes[:0], nodes[:0], np.zeros(0)
        is_gap = np.isnan(X[rows, splits.column[nodes]]) | (shape == forms.OBLIQUE)
        waiting = ((is_gap | routes.takes_unseen) & (shape != forms.LEAF)).nonzero()[0]
        rows = rows[waiting]
        nodes = nodes[waiting]
        branch = np.full(len(waiting), STOP)
        first_share, first_stand_in, stand_ins = self._routes
        for turn in range(routes.n_stand_ins[nodes].max(initial=0)):
            at = ((branch == STOP) & (routes.n_stand_ins[nodes] > turn)).nonzero()[0]
            branch[at] = stand_ins.choose_branches(X, rows[at], first_stand_in[nodes[at]] + turn)

        n_pieces = np.where(branch == STOP, splits.n_branches[nodes], 1)
        _check_pieces(n_pieces)
        owner = np.arange(len(nodes)).repeat(n_pieces)
        taken = ranges(branch.clip(0), n_pieces)
        share = np.where(branch[owner] == STOP, routes.shares[first_share[nodes[owner]] + taken], 1)
        goes = share > 0
        return waiting[owner[goes]], (self.first_child[nodes[owner]] + taken)[goes], share[goes]

    def add_gaps(
        self, X: Floats, rows: Ints, nodes: Ints, child: Ints
    ) -> tuple[Ints, Ints, Floats]:
        """The same for all the rows, given the `child` that each one's own value leads to."""
        moves = (child != STOP).nonzero()[0]
        waiting = (child == STOP).nonzero()[0]
        more, sent, share = self.follow_gaps(X, rows[waiting], nodes[waiting])
        shares = np.r_[np.ones(len(moves)), share]
        return np.r_[moves, waiting[more]], np.r_[child[moves], sent], shares

    def choose_branches(self, X: Floats, rows: Ints, nodes: Ints) -> Ints:
        """The branch that each of `X[rows]` takes at its node, or `STOP`."""
        splits = self.splits
        shape = splits.shape[nodes]
        x = take_cells(X, rows, splits.column[nodes])
        branch: Ints = (x > splits.high[nodes]).astype(np.int64)  # right, for a threshold
        if self._has_other_forms:
            for other in np.bincount(shape)[forms.MISSING :].nonzero()[0] + forms.MISSING:
                at = (shape == other).nonzero()[0]
                if other == forms.OBLIQUE:
                    x[at] = self._weigh(X, rows[at], nodes[at])
                branch[at] = self._test(int(other), x[at], nodes[at])
        is_gap = np.isnan(x)
        if is_gap.any():
            branch[is_gap] = splits.gap[nodes[is_gap]]
        branch[shape == forms.LEAF] = STOP
        return branch

    def _test(self, shape: int, x: Floats, nodes: Ints) -> Array | int:
        splits = self.splits
        if shape == forms.MISSING:
            return 0
        if shape == forms.OBLIQUE:
            return x > splits.high[nodes]
        if shape == forms.RANGE:
            return (x <= splits.low[nodes]) | (x > splits.high[nodes])
        if shape == forms.ONE_VS_REST:
            return np.not_equal(x, splits.high[nodes])
        if shape == forms.INTERVALS:
            place = splits.bounds[nodes]
            last = splits.bounds[nodes + 1] - 1
            while True:
                is_past = (place < last) & (x > splits.values[place])
                if not is_past.any():
                    return splits.keys[place]
                place += is_past
        wanted = (nodes << 32) + np.fmax(x, -1).astype(np.int64)  # a gap is listed nowhere
        place = np.minimum(self._listed.searchsorted(wanted), len(self._listed) - 1)
        unlisted = splits.n_branches[nodes] - 1 if shape == forms.REST else STOP
        return np.where(self._listed[place] == wanted, splits.values[place], unlisted).astype(int)

    def _weigh(self, X: Floats, rows: Ints, nodes: Ints) -> Floats:
        """Each row's weighted sum. `bincount` adds in order, so the terms go from left to right."""
        first = self.splits.bounds[nodes]
        n_terms = self.splits.bounds[nodes + 1] - first
        terms = ranges(first, n_terms)
        owner = np.arange(len(rows)).repeat(n_terms)
        with np.errstate(over="ignore"):
            products = self.splits.values[terms] * X[rows[owner], self.splits.keys[terms]]
        return add_up(owner, products)

    @cached
    def _routes(self) -> tuple[Ints, Ints, "Router"]:
        routes = self.splits.gaps
        first_share = offsets(self.splits.n_branches)
        assert routes is not None
        return first_share, offsets(routes.n_stand_ins), Router(routes.stand_ins, first_share)

    @cached
    def _has_other_forms(self) -> bool:
        return bool(self.splits.shape.max(initial=0) > forms.THRESHOLD)

    @cached
    def _listed(self) -> Ints:
        """Every split's categories as one ascending list, for a binary search."""
        return (self.splits.key_owner << 32) + self.splits.keys


def _check_pieces(n_pieces: Ints) -> None:
    """Refuse before the pieces are made: each split of many branches multiplies them again."""
    total = int(n_pieces.sum())
    if total > max(MOST_PIECES, MOST_PIECES_A_ROW * len(n_pieces)):
        raise DataError(
            f"The gap rule divides each row with a gap among up to {n_pieces.max():,} branches, "
            f"which makes {total:,} pieces of rows. The limit is {MOST_PIECES:,}. Use "
            'gaps="best_side", which keeps rows whole, or categorical_split="auto", which groups '
            "a column's many categories into two branches."
        )


def find_branches(splits: SplitForms, X: Floats, rows: Ints, owners: Ints) -> Ints:
    """The branch that each row takes at its split, numbered across all the splits; or `STOP`."""
    first = offsets(splits.n_branches)
    if len(rows) > _MANY_ROWS and isinstance(X, np.ndarray):
        # With a leaf under each branch, one step is a whole descent, which a backend may speed up.
        stumps = SplitForms.joined([splits, SplitForms.blank(first[-1], 0)])
        reached = Router(stumps, offsets(stumps.n_branches)[:-1] + len(splits)).descend(
            X, rows, owners
        )
        return np.maximum(reached - len(splits), STOP)
    branch = Router(splits, first).choose_branches(X, rows, owners)
    return np.where(branch == STOP, STOP, first[owners] + branch)
