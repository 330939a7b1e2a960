"""What a fitted tree stores: an array for each fact about its nodes."""

from functools import cached_property

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints, offsets
from treehood.forms import SplitForms
from treehood.leaf_fitting import find_answers
from treehood.linear import Formula
from treehood.row_leaf import RowLeaf
from treehood.tables import Schema
from treehood.tables.several import Targets


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class NodeArrays:
    """Node 0 is the root, and nodes are numbered level by level."""

    schema: Schema
    classes: Array | None
    """None in regression, and with several targets."""
    targets: Targets | None = None
    """If there are several: their `names` and `classes`. `value` is then `[node, output]`, `label`
    is `[node, target]` for labels, and `mistakes` is a mean over the targets."""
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
    """What the nodes store, unless they answer with the shares of `counts`. See `value`."""
    outputs: tuple[str, ...] = ()
    """The names of the entries, where a regression's answer is a vector."""
    fill: Floats | None = None
    """Where the nodes hold linear formulas: each column's training mean. See `formula_at`."""
    row_leaf: RowLeaf | None = None
    """A leaf that answers from the row. `value` and `label` then only sum up a node's rows."""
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
    def has_several_labels(self) -> bool:
        """Whether it answers several targets, each with a label."""
        return self.targets is not None and self.targets.classes is not None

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
        stored = self._stored_at(nodes)
        if self.row_leaf is not None:
            return self.row_leaf.get_summary(stored)
        return stored if self.fill is None else stored[:, : 1 + len(self.schema)]

    def formula_at(self, nodes: Ints | int) -> Formula:
        """With linear leaves: the formula of a node, or of several, with its fill and limits."""
        if self.fill is None or self.estimates is None:
            raise ValueError("The leaves of this tree hold no formulas.")
        return Formula.unpack(self.estimates[nodes])

    def answer_at(self, X: Floats, rows: Ints, nodes: Ints) -> Floats:
        """The probabilities or numbers that those nodes give the encoded rows `X[rows]`."""
        if self.estimates is None:
            return self._stored_at(nodes)
        return find_answers(self.estimates, nodes, X, rows, self.fill is not None, self.row_leaf)

    def _stored_at(self, nodes: Ints) -> Floats:
        if self.estimates is not None:
            return self.estimates.take(nodes, axis=0)
        if len(nodes) > len(self):  # then it is less work to divide first
            return (self.counts / self.weight[:, None]).take(nodes, axis=0)
        return self.counts.take(nodes, axis=0) / self.weight[nodes, None]
