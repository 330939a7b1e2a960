"""A fitted tree: its answers for rows, and the ways to look at it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self, cast

import attrs
import numpy as np

from treehood.arrays import CELLS_AT_ONCE, A, Bools, Floats, Ints, offsets, ranges
from treehood.errors import DataError
from treehood.forms import MAX_CELLS, SplitForms
from treehood.linear import pack_formulas
from treehood.mistakes import weigh_labels
from treehood.registry import component
from treehood.trees import printing
from treehood.trees.node_arrays import NodeArrays
from treehood.trees.nodes import TreeNode
from treehood.trees.routing import Router
from treehood.trees.sample import choose_first_best

_ROWS_AT_ONCE = 1 << 16


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Tree(NodeArrays):
    """A fitted tree. Node 0 is the root, and nodes are numbered level by level.

    It is stored as the arrays of `NodeArrays`. `walk` yields nodes that are easier to read.
    """

    def apply(self, matrix: Floats) -> Ints:
        """The node that answers each encoded row: a leaf, or one that never saw the row's value.

        For a row that is divided, it is the one with the largest share.

        Parameters
        ----------
        matrix : array
            The rows, as `schema.encode` gives them.
        """
        nodes: Ints = self._gather(matrix, lambda _, row, node, by: node[find_heaviest(row, by)])
        return nodes

    def answer(self, matrix: Floats) -> Floats:
        """Each encoded row's probabilities or numbers. A divided row gets its leaves' mean.

        Parameters
        ----------
        matrix : array
            The rows, as `schema.encode` gives them.
        """
        return self._gather(matrix, self._mix)

    def classify(self, matrix: Floats) -> Ints:
        """Each encoded row's class number. A tie that no node has settled goes to the first.

        Parameters
        ----------
        matrix : array
            The rows, as `schema.encode` gives them.
        """

        def label(X: Floats, row: Ints, node: Ints, share: Floats | None) -> Ints:
            if share is None and self.row_leaf is None:
                return self.label[node]
            if self.targets is not None:
                mixed_labels = self.targets.choose_classes(self._mix(X, row, node, share))
                is_divided = (np.bincount(row) > 1)[:, None]
                return np.where(
                    is_divided, mixed_labels, self.label[node[find_heaviest(row, share)]]
                )
            mixed = weigh_labels(self._mix(X, row, node, share), self.costs)
            best = choose_first_best(mixed)
            if self.row_leaf is not None:
                return best
            return np.where(np.bincount(row) > 1, best, self.label[node[find_heaviest(row, share)]])

        return self._gather(matrix, label)

    def spread(self, matrix: Floats) -> tuple[Ints, Ints, Floats]:
        """Where encoded rows end: for each piece, its row (ascending), its node and its share.

        Parameters
        ----------
        matrix : array
            The rows, as `schema.encode` gives them.
        """
        rows = np.arange(len(matrix))
        matrix = self._check(matrix)
        return self._router.spread(matrix, rows, np.zeros_like(rows))

    def step(self, matrix: Floats, rows: Ints, nodes: Ints) -> tuple[Ints, Ints, Floats]:
        """Send each of `matrix[rows]` through the split of its node, and no further.

        Returns the pieces that go on: each one's place in `rows`, its child and its share.
        """
        return self._router.step(self._check(matrix), rows, nodes)

    def _gather(self, matrix: Floats, use: Callable[..., A]) -> A:
        """Route the rows in batches. `use(X, row, node, share)` gives the results for one."""
        matrix = self._check(matrix)
        results = []
        is_whole = self.splits.gaps is None
        step = (
            _ROWS_AT_ONCE
            if is_whole
            else max(
                1, 8 * CELLS_AT_ONCE // (len(self) * (1 + len(self.outputs)) + self.counts.size)
            )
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
        answers = self.answer_at(X, row, node)
        return answers if share is None else mix_pieces(answers, row, share)

    def _check(self, matrix: Floats) -> Floats:
        matrix = np.ascontiguousarray(matrix, np.float64)
        if matrix.ndim != 2 or matrix.shape[1] != len(self.schema):
            raise ValueError(f"Expected rows of {len(self.schema)} columns, not {matrix.shape}.")
        return matrix

    def collapsed(self, nodes: Bools | Ints | list[int]) -> Self:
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

    def node(self, index: int) -> TreeNode:
        """One node, in column and category names."""
        return TreeNode(self, range(len(self))[index])

    def walk(self, empty: bool = False) -> Iterator[TreeNode]:
        """Every node, each before its children. `empty` adds the branches that no row took."""
        return printing.walk(self, empty)

    def with_gap_routes(self) -> Self:
        """The same tree, whose text and drawings say where gaps go even where training had none."""
        splits = attrs.evolve(self.splits, is_gap_guessed=np.zeros(len(self), bool))
        return attrs.evolve(self, splits=splits)

    def text(self, *, empty: bool = False, max_lines: int | None = None) -> str:
        """A line for each node. Past `max_lines`, deep levels fold, and a last line says so.

        Parameters
        ----------
        empty : bool, default False
            Show the branches that no row took, too.
        max_lines : int, optional
            The most lines. By default there is no limit.
        """
        return printing.render(self, empty, max_lines)

    def svg(self, *, max_leaves: int | None = 16, root: int = 0, highlight: Any = None) -> str:
        """A drawing of the tree, or of the part under the node `root`.

        Parameters
        ----------
        max_leaves : int or None, default 16
            The splits that change the answer least are folded, until so many ends are left.
        root : int, default 0
            The node to start from.
        highlight : int or list of int, optional
            Nodes whose paths are unfolded, and stand out.
        """
        exporter = component("exporter", "svg")
        drawing = exporter.with_params(max_leaves=max_leaves, root=root, highlight=highlight)
        return str(drawing.export(self))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Tree of {self.is_leaf.sum():,} leaves and depth {self.depth[-1]:,}>"

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if "weighting" not in fields:  # a pickle from before there were gap rules and weightings
            fields["_splits"].gaps = None
            is_plain = (fields["weight"] == fields["rows"]).all()
            fields["weighting"] = "none" if is_plain else "weights"
        if fields.get("fill") is not None and fields["estimates"].shape[1] == 1 + len(
            fields["fill"]
        ):
            # In format 2, all the nodes shared one fill, and had no limits.
            fields["estimates"] = pack_formulas(fields["estimates"], fields["fill"])
        Tree.__init__(self, **{name.lstrip("_"): value for name, value in fields.items()})

    def _columns_used(self) -> Bools:
        """For each column, whether any split or formula uses it."""
        used = np.zeros(len(self.schema), bool)
        if self.row_leaf is not None:
            used[:] = True
            used[[*self.row_leaf.side, *self.schema.identifiers]] = False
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
            **{name: getattr(self, name).take(nodes, axis=0) for name in _STATISTICS},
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


def mix_pieces(answers: Floats, row: Ints, share: Floats) -> Floats:
    """Each row's answer: the mean of its pieces' answers, weighted by their shares."""
    return np.add.reduceat((answers.T * share).T, offsets(np.bincount(row))[:-1])


def check_size(n_nodes: int, n_classes: int) -> None:
    """Refuse a model whose class counts would fill the memory."""
    if n_nodes * n_classes > MAX_CELLS:
        raise DataError(
            f"The target has {n_classes:,} classes, and to count them in {n_nodes:,} nodes would "
            f"take over {MAX_CELLS * 8 >> 30} GB. If it holds names, IDs or measurements, choose "
            "another with --target, or use regression. Otherwise set a smaller max_depth."
        )
