"""A fitted tree, as arrays over its nodes."""

from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

import attrs
import numpy as np

from treehood import drawing
from treehood.arrays import Array, Bools, Floats, Ints, offsets, ranges
from treehood.errors import DataError
from treehood.tables import Schema
from treehood.trees import readable, text
from treehood.trees.routing import Router
from treehood.trees.splits import OBLIQUE, Splits

_ROWS_AT_ONCE = 1 << 16

MAX_CELLS = 1 << 29
"""The most nodes times classes that a model may have. Their counts take 4 GB."""


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Tree:
    """Node 0 is the root, and nodes are numbered level by level. `walk` yields readable ones."""

    schema: Schema
    classes: Array | None
    """None in regression."""
    _splits: Splits
    score: Floats
    """The criterion's score for each node's split; 0 at a leaf."""
    rows: Ints
    weight: Floats
    counts: Floats
    """`[node, class]`: training weight. In regression there are no classes."""
    label: Ints
    """The class that each node answers with, by number."""
    mistakes: Floats
    """The training weight that each node would get wrong as a leaf, or its squared error."""
    _estimates: Floats | None = None
    """The nodes' values, where they are not just the shares of `counts`."""
    score_is_total: bool = False
    """Whether a score is a sum over the node's rows. Most are means."""
    weighting: str = "none"
    """The user's weights: "none", "repeats" (small whole numbers, for rows) or "weights"."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def n_children(self) -> Ints:
        return self._splits.n_branches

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
        """`[node, class]` probabilities or, in regression, `[node]` numbers."""
        return self.value_at(np.arange(len(self)))

    def value_at(self, nodes: Ints) -> Floats:
        """The rows of `value` for those nodes."""
        if self._estimates is not None:
            return self._estimates[nodes]
        return self.counts[nodes] / self.weight[nodes, None]

    def apply(self, matrix: Floats) -> Ints:
        """The node that answers each encoded row: a leaf, or one that never saw the row's value."""
        matrix = np.ascontiguousarray(matrix, np.float64)
        if matrix.ndim != 2 or matrix.shape[1] != len(self.schema):
            raise ValueError(f"Expected rows of {len(self.schema)} columns, not {matrix.shape}.")
        reached = np.zeros(len(matrix), np.int64)
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            part = reached[start : start + _ROWS_AT_ONCE]
            rows = np.arange(start, start + len(part))
            part[:] = self._router.descend(matrix, rows, part)
        return reached

    def node(self, index: int) -> readable.TreeNode:
        """One node, in column and category names."""
        return readable.TreeNode(self, range(len(self))[index])

    def walk(self, empty: bool = False) -> Iterator[readable.TreeNode]:
        """Every node, each before its children. `empty` adds the branches that no row took."""
        waiting = [self.node(0)]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.branches if empty else node.children)

    def text(self, *, empty: bool = False, max_lines: int | None = None) -> str:
        """A line for each node. Past `max_lines`, deep levels fold, and a last line says so."""
        return text.render(self, empty, max_lines)

    def svg(
        self, *, max_leaves: int | None = 16, root: int = 0, highlight: int | None = None
    ) -> str:
        """A drawing of the tree, or of the part under the node `root`.

        The lightest nodes are folded until `max_leaves` ends are left. `highlight` is a
        node whose path is unfolded and stands out.
        """
        return str(drawing.find("svg")(self, max_leaves, root, highlight))

    def collapsed(self, nodes: Any) -> "Tree":
        """The tree with those nodes (a mask, or their numbers) made leaves."""
        is_leaf = self.is_leaf.copy()
        is_leaf[nodes] = True
        return self._rearrange(is_leaf, np.arange(len(self)))[0]

    def importances(self) -> Floats:
        """Each column's share of the `gain`. An oblique split's is shared among its columns."""
        splits, gain = self._splits, np.maximum(self.gain, 0)
        slanted, n_terms = splits.shape == OBLIQUE, np.diff(splits.bounds)
        totals = np.bincount(splits.column, np.where(slanted, 0, gain), len(self.schema))
        terms = ranges(splits.bounds[:-1][slanted], n_terms[slanted])
        np.add.at(
            totals,
            splits.keys[terms],
            (gain / np.maximum(n_terms, 1))[slanted].repeat(n_terms[slanted]),
        )
        shares: Floats = totals / totals.sum() if totals.any() else totals.astype(np.float64)
        return shares

    def _columns_used(self) -> Bools:
        """For each column, whether any split tests it."""
        splits, used = self._splits, np.zeros(len(self.schema), bool)
        oblique = splits.shape == OBLIQUE
        used[splits.column[~self.is_leaf & ~oblique]] = True
        used[splits.keys[oblique.repeat(np.diff(splits.bounds))]] = True
        return used

    def _rearrange(self, is_leaf: Bools, source: Ints) -> tuple["Tree", Ints]:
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
        kept = self._splits.take(source[old][inner])
        splits = kept.spread(inner.nonzero()[0], len(old))
        return self._take(old, splits, np.where(inner, self.score[source[old]], 0)), old

    def _take(self, nodes: Ints, splits: Splits, score: Floats) -> "Tree":
        """The tree that has those nodes' statistics, with other splits."""
        return attrs.evolve(
            self,
            splits=splits,
            score=score,
            estimates=None if self._estimates is None else self._estimates[nodes],
            **{name: getattr(self, name)[nodes] for name in _STATISTICS},
        )

    @cached_property
    def _router(self) -> Router:
        return Router(self._splits, self.first_child)

    def __getstate__(self) -> dict[str, Any]:
        return attrs.asdict(self, recurse=False)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        if "weighting" not in fields:
            fields = import_module("treehood.migration.release_0_1").upgrade_tree(fields)
        Tree.__init__(self, **{name.lstrip("_"): value for name, value in fields.items()})

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Tree of {self.is_leaf.sum():,} leaves and depth {self.depth[-1]:,}>"


_STATISTICS = ("rows", "weight", "counts", "label", "mistakes")


def check_size(n_nodes: int, n_classes: int) -> None:
    """Refuse a model whose class counts would fill the memory."""
    if n_nodes * n_classes > MAX_CELLS:
        raise DataError(
            f"The target has {n_classes:,} classes, and to count them in {n_nodes:,} nodes would "
            f"take over {MAX_CELLS * 8 >> 30} GB. If it holds names, IDs or measurements, choose "
            "another with --target, or use regression. Otherwise set a smaller max_depth."
        )
