"""A grown tree, as a pruner sees it."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from treehood.arrays import ROUNDING, Array, Bools, Floats, Ints, offsets, read_only
from treehood.errors import SettingError
from treehood.events import Progress, report
from treehood.forms import LEAF, STOP
from treehood.linear import pack_formulas
from treehood.tables.several import Targets
from treehood.trees.refill import renew_splits
from treehood.trees.routing import Router
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree, find_heaviest

Regrow = Callable[[Sequence[Sample]], Iterator[Tree]]
"""Grows a tree on each of those samples, in the way that the first tree was grown."""


class TakesOneTarget(SettingError):
    """A pruner read the classes of a tree that has those of several targets."""

    def __init__(self, targets: Targets) -> None:
        super().__init__("A tree of several targets has no class counts.")
        self.targets = targets


class GrownTree:
    """Read-only arrays over nodes. Node 0 is the root, and every node comes after its parent.

    Rows can stop at a split that never saw their value. Where some do, the split has one more leaf,
    its empty branch, which holds them and gives the split's own answer. So a subtree's rows are
    always the sum of its leaves'. Empty branches come last, and are marked by `is_empty`.
    """

    parent: Ints
    """-1 at the root."""
    depth: Ints
    is_leaf: Bools
    is_empty: Bools
    score: Floats
    """The criterion's score for the node's split; 0 at a leaf."""
    gain: Floats
    """That score as a part of the whole tree's, for each unit of training weight."""
    column: Ints
    """The place of the column that the node splits on; -1 at a leaf, or for several."""
    rows: Array
    weight: Floats
    label: Ints
    """The class that the node answers with, by number; `[node, target]` if there are several."""
    mistakes: Floats
    """The training weight that the node would get wrong as a leaf, or its squared error."""
    costs: Floats | None
    """`[actual, predicted]`, if the model has costs. Every count of mistakes then adds them up."""

    def __init__(
        self,
        tree: Tree,
        sample: Sample,
        validation: Sample | None,
        regrow: Regrow,
        rules: Rules,
    ) -> None:
        self._tree = tree
        self._sample = sample
        self._validation = validation
        self._training = sample
        self.costs = sample.costs
        self._regrow = regrow
        self._rules = rules
        n = len(tree)
        stopped = (tree.rows - np.bincount(tree.parent[1:], tree.rows[1:], n)).round(6)
        stopped = stopped.astype(tree.rows.dtype)
        has_empty = stopped > 0
        if validation is not None:
            self._held_at = self._find_ends(validation)
            has_empty[self._held_at[1]] = True
        self._owners = (has_empty & ~tree.is_leaf).nonzero()[0]
        self._source = np.r_[:n, self._owners]
        self.is_empty = read_only(np.arange(len(self._source)) >= n)
        self.parent = read_only(np.r_[tree.parent, self._owners])
        self.depth = read_only(tree.depth[self._source] + self.is_empty)
        self.is_leaf = read_only(tree.is_leaf[self._source] | self.is_empty)
        self.score = read_only(tree.score[self._source] * ~self.is_empty)
        self.gain = read_only(tree.gain[self._source] * ~self.is_empty)
        self.column = read_only(np.where(self.is_leaf, -1, tree.splits.sole_column[self._source]))
        self.label = read_only(tree.label[self._source])
        self.rows = read_only(np.r_[tree.rows, stopped[self._owners]])
        self.weight = self._with_empty(tree.weight, lambda rows, nodes: sample.weights_of(rows))
        self.mistakes = self._with_empty(
            tree.mistakes,
            lambda rows, nodes: self._losses(sample, rows, nodes) * sample.weights_of(rows),
        )

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def task(self) -> str:
        return self._sample.task

    @cached_property
    def counts(self) -> Floats:
        """`[node, class]`: training weight. In regression there are no classes."""
        self._require_one_set_of_classes()
        sample = self._training
        classes = np.arange(self._sample.n_classes)
        return self._with_empty(
            self._tree.counts,
            lambda rows, nodes: (
                (sample.y[rows, None] == classes) * sample.weights_of(rows)[:, None]
            ),
        )

    @cached_property
    def value(self) -> Floats:
        """`[node, class]` probabilities or, in regression, `[node]` numbers."""
        return read_only(self._tree.value_at(self._source))

    @property
    def answers_from_rows(self) -> bool:
        """Whether the leaf declares `answer`. Mistakes are then those of its answers, and `value`
        and `label` only sum up a node's rows.
        """
        return self._tree.row_leaf is not None

    @property
    def fill(self) -> Floats | None:
        """With linear leaves, each column's training mean. Otherwise None."""
        return self._tree.fill

    @cached_property
    def node_fill(self) -> Floats:
        """With linear leaves, `[node, column]`: the numbers with which each node fills gaps."""
        return read_only(self._tree.formula_at(self._source).fill)

    @property
    def n_candidates(self) -> Floats:
        """How many splits the node's was chosen from; 1 in a tree that has been rebuilt."""
        counted = self._tree._n_candidates
        return np.where(self.is_leaf, 0.0, 1.0 if counted is None else counted[self._source])

    @cached_property
    def levels(self) -> list[Ints]:
        """The nodes at each depth, from the root down."""
        order = self.depth.argsort(kind="stable")
        return np.split(read_only(order), np.bincount(self.depth).cumsum()[:-1])

    @property
    def validation_weight(self) -> Floats:
        """The weight of the validation rows that reach each node."""
        return self._held[0]

    @property
    def validation_mistakes(self) -> Floats:
        """The weight of those that the node would get wrong as a leaf, or their squared error."""
        return self._held[1]

    @property
    def validation_squares(self) -> Floats:
        """The same with each row's loss squared, for a standard error."""
        return self._held[2]

    def sum_over_leaves(self, values: ArrayLike) -> Floats:
        """For each node, the sum of `values[node, ...]` over the leaves of its subtree."""
        sums = np.zeros((len(self), *np.shape(values)[1:]))
        sums[self.is_leaf] = np.broadcast_to(values, sums.shape)[self.is_leaf]
        for level in self.levels[:0:-1]:
            np.add.at(sums, self.parent[level], sums[level])
        return sums

    def bottom_up(self, leaf_cost: ArrayLike, split_cost: ArrayLike = 0) -> Bools:
        """The nodes to collapse, for the subtree of least cost. A tie goes to the leaf.

        A leaf costs `leaf_cost[node]`. A split costs `split_cost[node]` more than its branches do.
        """
        as_leaf = np.broadcast_to(np.asarray(leaf_cost, np.float64), len(self))
        cost = np.where(self.is_leaf, as_leaf, split_cost).astype(np.float64)
        collapses = np.zeros(len(self), bool)
        for level in self.levels[::-1]:
            is_cheaper = as_leaf[level] <= cost[level] + ROUNDING * np.abs(cost[level])
            collapses[level] = is_cheaper & ~self.is_leaf[level]
            cost[level] = np.where(is_cheaper, as_leaf[level], cost[level])
            if level[0] > 0:
                np.add.at(cost, self.parent[level], cost[level])
        return collapses

    def folds(self, n: int) -> Iterator["GrownTree"]:
        """For each of `n` stratified folds of the training rows, the tree that is grown (and pruned
        by any earlier pruner) without it. The fold is that tree's validation rows.
        """
        if not isinstance(n, int) or n < 2:
            raise SettingError(f"Cross-validation needs 2 or more folds, not {n!r}.")
        folds = list(self._sample.folds(n, self._rules.rng()))
        trees = self._regrow([training for training, _ in folds]) if folds else iter(())
        for number, (training, held) in enumerate(folds):
            report(Progress("Regrowing on folds", number, n))
            yield GrownTree(next(trees), training, held, self._regrow, self._rules)
        report(Progress("Regrowing on folds", n, n))

    @cached_property
    def y(self) -> Array:
        """`[row]`: the training rows' class numbers or targets; `[row, target]` for several."""
        self._require_one_set_of_classes()
        return read_only(self._sample.look_up_targets(self._sample.rows))

    @cached_property
    def row_weights(self) -> Floats:
        """`[row]`."""
        return read_only(self._sample.weights_of(self._sample.rows))

    @cached_property
    def X(self) -> Floats:
        """`[row, column]`: the training rows, encoded."""
        return read_only(self._sample.X[self._sample.rows])

    @cached_property
    def validation(self) -> "GrownTree":
        """The same tree, whose `X`, `y`, `row_weights` and `spread` are of the validation rows."""
        view = copy(self)
        for name in ("X", "y", "row_weights"):
            vars(view).pop(name, None)
        view._sample = self._require_validation()
        return view

    def descend(
        self,
        rows: Ints | int,
        nodes: Ints | int,
        *,
        is_leaf: Bools | None = None,
        source: Ints | None = None,
    ) -> Ints:
        """Where training rows would end if put at those nodes: a leaf, or a split that stops them.

        To try edits out, `is_leaf` marks more nodes as leaves, and `source` gives each node the
        split and children of another. A divided row ends where its largest piece does.
        """
        place, ends, share = self.spread(rows, nodes, is_leaf=is_leaf, source=source)
        heaviest = find_heaviest(place, None if self._tree.splits.gaps is None else share)
        return ends[heaviest].reshape(np.broadcast(self._sample.rows[rows], nodes).shape)

    def spread(
        self,
        rows: Ints | int,
        nodes: Ints | int,
        *,
        is_leaf: Bools | None = None,
        source: Ints | None = None,
    ) -> tuple[Ints, Ints, Floats]:
        """`descend` for divided rows: each piece's place in `rows`, its node and its share."""
        tree = self._tree
        n = len(self._tree)
        rows, nodes = (
            part.flatten() for part in np.broadcast_arrays(self._sample.rows[rows], nodes)
        )
        router = tree._router
        is_empty = self.is_empty[nodes]
        if is_leaf is not None or source is not None:
            source = np.arange(n) if source is None else np.asarray(source)[:n]
            splits = tree.splits.take(source)
            if is_leaf is not None:
                splits.shape[np.asarray(is_leaf, bool)[:n]] = LEAF
            router = Router(splits, tree.first_child[source])
        # A row put at an empty branch stays there. The last node is a leaf, so it can wait at that.
        place, ends, share = router.spread(self._sample.X, rows, np.where(is_empty, n - 1, nodes))
        return place, np.where(is_empty[place], nodes[place], ends), share

    def losses(self, rows: Ints, nodes: Ints, answers: Array) -> Floats:
        """Those rows' losses at those nodes, if `answers` took the place of `value` or `label`."""
        stored = rewrite_values(self._tree, self._source, answers)
        return self._sample.find_losses(self._sample.rows[rows], nodes, stored)

    @property
    def divides_rows(self) -> bool:
        """Whether some split sends a gap down several branches."""
        return self._tree.splits.divides_rows

    def step(
        self, node: int | Ints, rows: Ints, shares: Floats, *, new_branches: bool = False
    ) -> tuple[Ints, Ints, Floats]:
        """Send those shares of training rows through a split, renewed as if raised to take them.

        `node` is one for all the rows, or one for each. Returns the pieces that go on: each one's
        place in `rows`, its branch and its share.
        """
        nodes = np.broadcast_to(node, len(rows))
        rows = self._sample.rows[rows]
        branch = self._tree._router.choose_branches(self._sample.X, rows, nodes)
        is_renewed = np.zeros(len(self), bool)
        is_renewed[nodes[branch == STOP]] = True
        if not is_renewed.any():
            return np.arange(len(rows)), branch, shares

        stays = (~is_renewed[nodes]).nonzero()[0]
        again = is_renewed[nodes].nonzero()[0]
        splits = self._tree.splits.take(is_renewed.nonzero()[0])
        owner = (is_renewed.cumsum() - 1)[nodes[again]]
        given = Rows(self._sample, rows[again], owner, len(splits), shares[again])
        splits = renew_splits(self._rules, given, splits, new_branches)
        piece, child, share = given.follow(splits)
        place = np.concatenate([stays, again[piece]])
        taken = child - offsets(splits.n_branches)[owner[piece]]
        shares = shares[place]
        if share is not None:
            shares[len(stays) :] *= share
        return place, np.concatenate([branch[stays], taken]), shares

    def _find_ends(self, sample: Sample) -> tuple[Ints, Ints, Floats]:
        """The pieces of a sample's rows: each one's row, its last node and its share."""
        place, ends, share = self._tree._router.spread(sample.X, sample.rows, 0 * sample.rows)
        return sample.rows[place], ends, share

    def _losses(self, sample: Sample, rows: Ints, nodes: Ints) -> Floats:
        return sample.find_losses(
            rows, nodes, self.label if sample.has_node_labels else self._stored
        )

    @cached_property
    def _stored(self) -> Floats:
        return self._tree._stored_at(self._source)

    def _with_empty(self, known: Floats, per_row: Callable[[Ints, Ints], Floats]) -> Floats:
        """A training total, extended to the empty branches."""
        totals = np.concatenate([known, np.zeros((len(self._owners), *known.shape[1:]))])
        if self.rows[self.is_empty].any():  # by the gap rule, or after a subtree has been raised
            rows, ends, share = self._find_ends(self._training)
            ends = self._leaves(ends)
            stop = self.is_empty[ends]
            np.add.at(totals, ends[stop], (per_row(rows[stop], ends[stop]).T * share[stop]).T)
        return read_only(totals)

    def _leaves(self, ends: Ints) -> Ints:
        """Rows that end at a split are at its empty branch."""
        leaf = np.arange(len(self._tree))
        leaf[self._owners] = np.arange(len(self._tree), len(self))
        return leaf[ends]

    def _require_one_set_of_classes(self) -> None:
        targets = self._sample.targets
        if targets is not None and targets.classes is not None:
            raise TakesOneTarget(targets)

    def _require_validation(self) -> Sample:
        if self._validation is None:
            raise SettingError(
                "A pruner read validation statistics, but there are no validation rows. "
                "Declare it with @treehood.pruner(needs_validation=True)."
            )
        return self._validation

    @cached_property
    def _held(self) -> list[Floats]:
        validation = self._require_validation()
        totals = np.zeros((3, len(self)))
        rows, ends, share = self._held_at
        nodes = self._leaves(ends)
        weights = validation.weights_of(rows) * share
        while len(rows):  # up from the leaves, since every node on a row's path would answer it
            losses = self._losses(validation, rows, nodes)
            for power, total in enumerate(totals):
                np.add.at(total, nodes, weights * losses**power)
            rows = rows[nodes > 0]
            weights = weights[nodes > 0]
            nodes = self.parent[nodes[nodes > 0]]
        return list(read_only(totals))


def rewrite_values(tree: Tree, nodes: Ints, values: Array) -> Array:
    """What those nodes store, once a pruner has given them new values.

    A new formula may draw on any of the training rows, so it gets the root's limits.
    """
    if tree.row_leaf is not None:
        raise SettingError(
            f"{tree.row_leaf.leaf.title} answers from the row, so its nodes have no values for a "
            "pruner to change. Choose a pruner that only collapses nodes, such as reduced_error."
        )
    if tree.fill is None:
        return values
    root = tree.formula_at(0)
    return pack_formulas(values, tree.formula_at(nodes).fill, root.low, root.high)
