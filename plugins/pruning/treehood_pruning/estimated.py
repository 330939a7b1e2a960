"""C4.5's pruning, on an estimate of the true error that needs no validation rows."""

from statistics import NormalDist

import numpy as np

import treehood
from treehood import Array, Edits, GrownTree
from treehood_pruning.divided import Renewal, find_largest
from treehood_pruning.subtrees import ROUNDING, sum_above

_LEEWAY = 0.1
"""C4.5 takes the simpler tree unless that is worse by more than this many mistakes."""
_CRUMB = 1e-3
"""Divided rows leave crumbs of mistakes. To correct less than this is to correct none."""


@treehood.pruner(weights_as_rows=True)
def pessimistic(
    tree: GrownTree, *, confidence: float = 0.25, raising: bool = True, new_branches: bool = False
) -> Edits:
    """C4.5's rule: from the bottom up, keep a split only if it lowers a pessimistic error estimate.

    A leaf that gets E of N rows wrong is charged N * p, for the error rate p at which so few
    mistakes have the chance `confidence`. Lower values prune more. A split gives way to a leaf or,
    with `raising`, to its largest branch, which takes all its rows and is pruned again. Weights
    count as rows. Under `costs`, the E mistakes cost what they do, and the other N * p - E what
    such an answer's mistakes would on the whole table.

    A raised subtree shares out gaps by its new rows. A category that it never saw stops or, with
    `new_branches`, gets a leaf of its own, as in J48.

    Quinlan's example, where three leaves are charged 3.27 mistakes and one leaf 2.48:

    >>> X, y = {"spending": list("n" * 6 + "y" * 9 + "u")}, ["dem"] * 15 + ["rep"]
    >>> print(treehood.TreeClassifier(pruning="pessimistic").fit(X, y))
    all rows -> dem  [dem: 15, rep: 1]
    """
    if tree.task != "classification":
        raise treehood.SettingError(
            "The pruner 'pessimistic' is for classification. For regression, use "
            "'cost_complexity' or 'reduced_error'."
        )
    if not (isinstance(confidence, float) and 0 < confidence <= 0.5):
        raise treehood.SettingError(
            f"pessimistic was given confidence={confidence!r}; give a chance above 0 and at most "
            "0.5. Lower values prune more."
        )
    if tree.answers_from_rows:
        return _prune_by_own_mistakes(tree, confidence)
    charges = _Charges(tree, confidence)
    source = np.arange(len(tree))
    is_divided = tree.divides_rows and bool(np.isnan(tree.X).any())
    # As in C4.5, splits that correct no training mistake go first.
    slack = (_CRUMB if is_divided else ROUNDING * tree.weight) * charges.price.max()
    is_leaf = tree.is_leaf | (tree.sum_over_leaves(tree.mistakes) >= tree.mistakes - slack)
    if is_divided or new_branches:
        Renewal(tree, is_leaf, source, charges.estimate, new_branches).prune(
            charges.leeway, raising
        )
    else:
        draft = _Draft(tree, is_leaf, source, charges)
        while draft.unsettled.any():
            draft.settle_lowest(raising)
    raised = (~is_leaf & (source != np.arange(len(tree)))).nonzero()[0]
    return Edits(
        collapse=is_leaf & ~tree.is_leaf,
        raised=dict(zip(raised.tolist(), source[raised].tolist(), strict=True)),
        new_branches=new_branches,
    )


def _prune_by_own_mistakes(tree: GrownTree, confidence: float) -> Edits:
    """For leaves that answer from the row. A trial would have to refit them, so none is raised."""
    # Under costs or a declared loss, the usual mistake stands for one.
    unit = max(_average_costs(tree).mean(), (tree.mistakes / tree.weight.clip(1e-100)).max())
    return Edits(
        collapse=tree.bottom_up(
            estimated_mistakes(tree.weight, tree.mistakes / unit, confidence), split_cost=_LEEWAY
        )
    )


def estimated_mistakes(weight: Array, mistakes: Array, confidence: float) -> Array:
    """N * p, by Wilson's bound with a continuity correction; exact where there is no mistake.

    >>> estimated_mistakes(np.array([6, 9, 1, 16]), np.array([0, 0, 0, 1]), 0.25).round(2).tolist()
    [1.24, 1.28, 0.75, 2.48]
    """
    n = np.maximum(weight, 1e-100)
    z = -NormalDist().inv_cdf(confidence)
    e = np.minimum(np.maximum(mistakes, 1) + 0.5, n)
    some = (e + z * z / 2 + z * np.sqrt(e * (1 - e / n) + z * z / 4)) / (1 + z * z / n)
    none = n * -np.expm1(np.log(confidence) / n)
    return np.where(mistakes < 1, none + mistakes * (np.maximum(some, 1) - none), some)


class _Charges:
    """The estimate of one pruning, under the model's costs if it has any."""

    def __init__(self, tree: GrownTree, confidence: float) -> None:
        self.costs = tree.costs
        self.confidence = confidence
        self.price = _average_costs(tree)
        """For each label, the cost of a typical mistake in answering with it."""
        self.leeway = _LEEWAY * self.price.min()

    def estimate(self, counts: Array, voters: Array) -> Array:
        """For rows with those `counts[node, class]`, given the label that the voters elect."""
        costs = self.costs
        if costs is not None:  # what each label saves beside the worst
            voters = voters @ (costs.max(axis=1, keepdims=True) - costs)
        label = (voters >= voters.max(axis=1, keepdims=True) * (1 - ROUNDING)).argmax(axis=1)
        weight = counts.sum(axis=1)
        mistakes = weight - counts[np.arange(len(counts)), label]
        estimate = estimated_mistakes(weight, mistakes, self.confidence)
        if costs is None:
            return estimate
        return (counts * costs.T[label]).sum(axis=1) + (estimate - mistakes) * self.price[label]


class _Draft:
    """The fast way, for whole rows: splits whose subtrees are settled are judged all at once.

    It edits `is_leaf` and `source` (the node whose split each node has) in place.
    """

    def __init__(self, tree: GrownTree, is_leaf: Array, source: Array, charges: _Charges) -> None:
        self.tree = tree
        self.is_leaf = is_leaf
        self.source = source
        self.charges = charges
        self.unsettled = ~self.is_leaf & (sum_above(tree, self.is_leaf) == 0)
        self.parent = np.where(tree.is_empty, -1, tree.parent)
        self.counts = tree.counts.copy()
        self.ending = tree.counts * self.is_leaf[:, None]
        """The counts of the rows that go no further: all at a leaf, and at a split its unknowns."""
        self.ending[tree.parent[tree.is_empty]] += (
            tree.counts[tree.is_empty] * ~self.is_leaf[tree.parent[tree.is_empty], None]
        )
        self.estimate = self._charge(self.source, self.ending)
        self.first, self.last = _spans(tree)
        self.place = self.first[tree.descend(np.arange(len(tree.y)), 0)]
        """For each row, a place in the span of every node that it reaches."""

    def settle_lowest(self, raising: bool) -> None:
        """Judge the unsettled splits that have none below them."""
        ready = np.append(self.unsettled, False)
        ready[self.parent[self.unsettled]] = False
        nodes = ready.nonzero()[0]
        children = ready[self.parent].nonzero()[0]
        owner = nodes.searchsorted(self.parent[children])
        as_leaf = self._charge(nodes, self.counts[nodes])
        as_split = self._charge(nodes, self.ending[nodes])
        as_split += np.bincount(owner, self.estimate[children])

        weight = self.counts[children].sum(axis=1)
        largest = children[find_largest(owner, weight, ROUNDING * weight)]
        tried = (~self.is_leaf[largest] & raising).nonzero()[0]
        rows, moved_by = self._rows_beside(nodes, largest, tried)
        ends, change = self._trial(rows, largest[moved_by])
        as_branch = np.full(len(nodes), np.inf)
        as_branch[tried] = (self.estimate[largest] + np.bincount(moved_by, change, len(nodes)))[
            tried
        ]

        leeway = self.charges.leeway + ROUNDING * as_leaf
        collapses = as_leaf <= np.minimum(as_split, as_branch) + leeway
        raises = ~collapses & (as_branch <= as_split + leeway)
        self.unsettled[nodes] = False
        self.estimate[nodes] = np.where(collapses, as_leaf, as_split)
        self.is_leaf[nodes[collapses]] = True
        self.ending[nodes[collapses]] = self.counts[nodes[collapses]]
        if raises.any():
            moves = raises[moved_by]
            self._move(rows[moves], ends[moves], largest[moved_by[moves]])
            self._raise(nodes[raises], largest[raises])

    def _charge(self, nodes: Array, counts: Array) -> Array:
        """For rows that end at those nodes. A split answers with the label of all its rows."""
        voters = np.where(self.is_leaf[nodes, None], counts, self.counts[nodes])
        return self.charges.estimate(counts, voters)

    def _rows_beside(self, nodes: Array, largest: Array, tried: Array) -> tuple[Array, Array]:
        """The rows of `nodes[tried]` that their largest branch lacks, and which node's they are."""
        if not len(tried):
            return tried, tried
        change = np.zeros(len(self.source) + 1, np.int64)
        for spans, sign in (nodes[tried], 1), (largest[tried], -1):
            change[self.first[spans]] += sign * (tried + 1)
            change[self.last[spans] + 1] -= sign * (tried + 1)
        owner = change.cumsum()[self.place]
        rows = owner.nonzero()[0]
        return rows, owner[rows] - 1

    def _trial(self, rows: Array, branches: Array) -> tuple[Array, Array]:
        """Where rows would end in those branches, and their parts of the change in the estimate."""
        if not len(rows):
            return rows, np.zeros(0)
        ends = self.tree.descend(rows, branches, is_leaf=self.is_leaf, source=self.source)
        reached, first, which = np.unique(ends, return_index=True, return_inverse=True)
        counts = self.ending[reached]
        before = self._charge(reached, counts)
        np.add.at(counts, (which, self.tree.y[rows]), self.tree.row_weights[rows])
        change = np.zeros(len(rows))
        change[first] = self._charge(reached, counts) - before
        return ends, change

    def _move(self, rows: Array, nodes: Array, branches: Array) -> None:
        """Put rows at the nodes where they end, and unsettle the splits on their way there."""
        y = self.tree.y[rows]
        weights = self.tree.row_weights[rows]
        self.place[rows] = self.first[nodes]
        np.add.at(self.ending, (nodes, y), weights)
        self.estimate[nodes] = self._charge(nodes, self.ending[nodes])
        while (nodes != branches).any():
            on = nodes != branches
            nodes = nodes[on]
            branches = branches[on]
            y = y[on]
            weights = weights[on]
            np.add.at(self.counts, (nodes, y), weights)
            self.unsettled[nodes] = ~self.is_leaf[nodes]
            nodes = self.parent[nodes]

    def _raise(self, nodes: Array, branches: Array) -> None:
        adopted_by = np.r_[: len(self.source), -1]
        adopted_by[nodes] = -1
        adopted_by[branches] = nodes
        self.parent = adopted_by[self.parent]
        self.source[nodes] = self.source[branches]
        self.ending[nodes] = self.ending[branches]
        self.unsettled[nodes] = True


def _average_costs(tree: GrownTree) -> Array:
    """For each label, the mean cost of giving it to a training row of another class."""
    counts = tree.counts[0]
    if tree.costs is None:
        return np.ones(len(counts))
    others = counts @ (1 - np.eye(len(counts)))
    return counts @ tree.costs / np.where(others > 0, others, 1)


def _spans(tree: GrownTree) -> tuple[Array, Array]:
    """The first and last place of each subtree, when every node is listed before its subtree."""
    parent = tree.parent.tolist()
    size = [1] * len(tree)
    offset = np.zeros(len(tree))
    for node in range(len(tree) - 1, 0, -1):
        offset[node] = size[parent[node]]
        size[parent[node]] += size[node]
    first = (sum_above(tree, offset) + offset).astype(np.int64)
    return first, first + size - 1
