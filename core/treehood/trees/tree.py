"""A fitted tree as arrays over its nodes, and its answers for rows."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self, cast

import attrs
import numpy as np

from treehood import features
from treehood.arrays import CELLS_AT_ONCE, ROUNDING, A, Array, Bools, Floats, Ints, offsets, ranges
from treehood.errors import DataError
from treehood.forms import MAX_CELLS, STOP, SplitForms
from treehood.leaves import evaluate
from treehood.mistakes import weigh_labels
from treehood.tables import Schema
from treehood.trees.routing import Router

_ROWS_AT_ONCE = 1 << 16


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Tree:
    """Node 0 is the root, and nodes are numbered level by level. `walk` yields readable ones."""

    schema: Schema
    classes: Array | None
    """None in regression."""
    splits: SplitForms
    score: Floats
    """The criterion's score for each node's split; 0 at a leaf."""
    rows: Array
    """Whole numbers, unless the gap rule has divided some rows."""
    weight: Floats
    counts: Floats
    """`[node, class]`: training weight. In regression there are no classes."""
    label: Ints
    """The class that each node answers with, by number."""
    mistakes: Floats
    """The training weight that each node would get wrong as a leaf, or its squared error."""
    costs: Floats | None = None
    """`[actual, predicted]`, if given. `label` has the least, and `mistakes` adds them up."""
    estimates: Floats | None = None
    """The nodes' values, where they are not just the shares of `counts`."""
    outputs: tuple[str, ...] = ()
    """The names of the entries, where a regression's answer is a vector."""
    fill: Floats | None = None
    """Where the nodes hold linear formulas: the number that stands in for a column's gaps."""
    _n_candidates: Floats | None = None
    """How many splits each node's was chosen from. It is for pruners, and is not saved."""
    score_is_total: bool = False
    """Whether a score is a sum over the node's rows. Most are means."""
    weighting: str = "none"
    """The user's weights: "none", "repeats" (small whole numbers, for rows) or "weights"."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_children(self) -> Ints:
        return self.splits.n_branches

    @cached_property
    def first_child(self) -> Ints:
        """A node's children are consecutive."""
        return offsets(self.n_children)[:-1] + 1

    @cached_property
    def parent(self) -> Ints:
        """-1 at the root."""
        return np.concatenate([[-1], np.arange(len(self)).repeat(self.n_children)])

    @cached_property
    def is_leaf(self) -> Bools:
        leaves: Bools = self.n_children == 0
        return leaves

    @cached_property
    def depth(self) -> Ints:
        starts = [0, 1]
        while starts[-1] < len(self):
            starts.append(int(self.first_child[starts[-1]]))
        return np.arange(len(starts) - 1).repeat(np.diff(starts))

    @property
    def gain(self) -> Floats:
        """What each node's split gains for the whole tree, for each unit of training weight."""
        share: Floats = (1 if self.score_is_total else self.weight) / self.weight[0]
        return share * self.score

    @property
    def is_weighted(self) -> bool:
        """Whether `weight` and `counts` add up weights, and not rows."""
        return self.weighting != "none"

    @property
    def value(self) -> Floats:
        """`[node, class]` probabilities or, in regression, `[node]` numbers.

        Vectors are `[node, output]`, and linear formulas `[node, 1 + column]`.
        """
        return self.value_at(np.arange(len(self)))

    def value_at(self, nodes: Ints) -> Floats:
        """The rows of `value` for those nodes."""
        if self.estimates is not None:
            return self.estimates.take(nodes, axis=0)
        if len(nodes) > len(self):  # then it is less work to divide first
            return (self.counts / self.weight[:, None]).take(nodes, axis=0)
        return self.counts[nodes] / self.weight[nodes, None]

    def apply(self, matrix: Floats) -> Ints:
        """The node that answers each encoded row: a leaf, or one that never saw the row's value.

        For a row that is divided, it is the one with the largest share.
        """
        nodes: Ints = self._gather(matrix, lambda _, row, node, by: node[find_heaviest(row, by)])
        return nodes

    def answer(self, matrix: Floats) -> Floats:
        """Each encoded row's probabilities or numbers. A divided row gets its leaves' mean."""
        return self._gather(matrix, self._mix)

    def classify(self, matrix: Floats) -> Ints:
        """Each encoded row's class number. A divided row's tie goes to the first class."""

        def label(X: Floats, row: Ints, node: Ints, share: Floats | None) -> Ints:
            if share is None:
                return self.label[node]
            mixed = weigh_labels(self._mix(X, row, node, share), self.costs)
            best = (mixed >= mixed.max(axis=1, keepdims=True) * (1 - ROUNDING)).argmax(axis=1)
            return np.where(np.bincount(row) > 1, best, self.label[node[find_heaviest(row, share)]])

        return self._gather(matrix, label)

    def spread(self, matrix: Floats) -> tuple[Ints, Ints, Floats]:
        """Where encoded rows end: for each piece, its row (ascending), its node and its share."""
        matrix, rows = self._check(matrix), np.arange(len(matrix))
        return self._router.spread(matrix, rows, np.zeros_like(rows))

    def step(self, matrix: Floats, rows: Ints, nodes: Ints) -> tuple[Ints, Ints, Floats]:
        """Send each of `matrix[rows]` through the split of its node, and no further.

        Returns the pieces that go on: each one's place in `rows`, its child and its share.
        """
        matrix = self._check(matrix)
        branch = self._router.choose_branches(matrix, rows, nodes)
        child = np.where(branch == STOP, STOP, self.first_child[nodes] + branch)
        return self._router.add_gaps(matrix, rows, nodes, child)

    def _gather(self, matrix: Floats, use: Callable[..., A]) -> A:
        """Route the rows in batches. `use(X, row, node, share)` gives the results for one."""
        matrix, results = self._check(matrix), []
        is_whole = self.splits.gaps is None
        step = (
            _ROWS_AT_ONCE
            if is_whole
            else max(1, 8 * CELLS_AT_ONCE // (len(self) + self.counts.size))
        )
        for start in range(0, len(matrix) or 1, step):
            X = matrix[start : start + step]
            rows = np.arange(len(X))
            if is_whole or not len(X):
                results.append(use(X, rows, self._router.descend(X, rows, 0 * rows), None))
            else:
                results.append(use(X, *self.spread(X)))
        return results[0] if len(results) == 1 else cast(A, np.concatenate(results))

    def _mix(self, X: Floats, row: Ints, node: Ints, share: Floats | None) -> Floats:
        answers = evaluate(self.value_at(node), self.fill, X, row)
        if share is None:
            return answers
        return np.add.reduceat((answers.T * share).T, offsets(np.bincount(row))[:-1])

    def _check(self, matrix: Floats) -> Floats:
        matrix = np.ascontiguousarray(matrix, np.float64)
        if matrix.ndim != 2 or matrix.shape[1] != len(self.schema):
            raise ValueError(f"Expected rows of {len(self.schema)} columns, not {matrix.shape}.")
        return matrix

    def collapsed(self, nodes: Any) -> Self:
        """The tree with those nodes (a mask, or their numbers) made leaves."""
        is_leaf = self.is_leaf.copy()
        is_leaf[nodes] = True
        return self._rearrange(is_leaf, np.arange(len(self)))[0]

    def importances(self) -> Floats:
        """Each column's share of the `gain`. An oblique split's is shared among its columns."""
        nodes, columns = self.splits.list_columns()
        gain = np.maximum(self.gain, 0)[nodes] / np.bincount(nodes)[nodes]
        totals = np.bincount(columns, gain, len(self.schema))
        shares: Floats = totals / totals.sum() if totals.any() else totals.astype(np.float64)
        return shares

    def node(self, index: int) -> "features.TreeNode":
        """One node, in column and category names."""
        return features.TreeNode(self, range(len(self))[index])

    def walk(self, empty: bool = False) -> "Iterator[features.TreeNode]":
        """Every node, each before its children. `empty` adds the branches that no row took."""
        return features.tree_text.walk(self, empty)

    def text(self, *, empty: bool = False, max_lines: int | None = None) -> str:
        """A line for each node. Past `max_lines`, deep levels fold, and a last line says so."""
        return features.tree_text.render(self, empty, max_lines)

    def svg(self, *, max_leaves: int | None = 16, root: int = 0, highlight: Any = None) -> str:
        """A drawing of the tree, or of the part under the node `root`.

        The lightest nodes are folded until `max_leaves` ends are left. `highlight` is a
        node, or a list of them, whose path is unfolded and stands out.
        """
        return features.svg.render(self, max_leaves, root, highlight)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Tree of {self.is_leaf.sum():,} leaves and depth {self.depth[-1]:,}>"

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if "weighting" not in fields:
            fields = features.old_pickles.upgrade_tree(fields)
        Tree.__init__(self, **{name.lstrip("_"): value for name, value in fields.items()})

    def _columns_used(self) -> Bools:
        """For each column, whether any split or formula uses it."""
        used = np.zeros(len(self.schema), bool)
        used[self.splits.list_columns()[1]] = True
        if self.fill is not None:
            used |= self.value[:, 1:].any(axis=0)
        return used

    def _rearrange(self, is_leaf: Bools, source: Ints) -> tuple[Self, Ints]:
        """The tree in which each node has the split and children of `source[node]`, unless that is
        a leaf; and the old number of each node. Their statistics are the old ones.
        """
        levels = [np.zeros(1, np.int64)]
        while len(levels[-1]):
            sources = source[levels[-1]]
            sources = sources[~is_leaf[sources]]
            levels.append(ranges(self.first_child[sources], self.n_children[sources]))
        old = np.concatenate(levels)
        inner = ~is_leaf[source[old]]
        kept = self.splits.take(source[old][inner])
        splits = kept.spread(inner.nonzero()[0], len(old))
        return self._take(old, splits, np.where(inner, self.score[source[old]], 0)), old

    def _take(self, nodes: Ints, splits: SplitForms, score: Floats) -> Self:
        """The tree that has those nodes' statistics, with other splits."""
        return attrs.evolve(
            self,
            splits=splits,
            score=score,
            estimates=None if self.estimates is None else self.estimates[nodes],
            n_candidates=None if self._n_candidates is None else self._n_candidates[nodes],
            **{name: getattr(self, name)[nodes] for name in _STATISTICS},
        )

    @cached_property
    def _router(self) -> Router:
        return Router(self.splits, self.first_child)


_STATISTICS = ("rows", "weight", "counts", "label", "mistakes")


def find_heaviest(row: Ints, share: Floats | None) -> Ints | slice:
    """The place of each row's largest piece; the first of equals."""
    if share is None:
        return slice(None)
    return np.lexsort((-share, row))[offsets(np.bincount(row))[:-1]]


def check_size(n_nodes: int, n_classes: int) -> None:
    """Refuse a model whose class counts would fill the memory."""
    if n_nodes * n_classes > MAX_CELLS:
        raise DataError(
            f"The target has {n_classes:,} classes, and to count them in {n_nodes:,} nodes would "
            f"take over {MAX_CELLS * 8 >> 30} GB. If it holds names, IDs or measurements, choose "
            "another with --target, or use regression. Otherwise set a smaller max_depth."
        )
