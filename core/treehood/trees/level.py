"""The nodes at one depth of a growing tree."""

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints
from treehood.components.stopping import Node

CONTEXT = "here: counts are for one target of labels, and validation needs needs_validation=True"
"""Ends the message for a plugin that reads a field which does not apply."""

_UNSET = np.zeros(0, np.int64)


@attrs.define(eq=False, slots=False)
class Level:
    """Arrays over some nodes of one depth. `level[mask]` keeps a part of them.

    `Rows.count` gives the totals. The tree's builder fills in the rest.
    """

    rows: Array
    weight: Floats
    counts: Floats
    """`[node, class]`."""
    mean: Floats
    """Of the target; 0 in classification."""
    mistakes: Floats
    """The weight outside the largest class, or the squared error about the mean."""
    is_pure: Bools

    depth: int = 0
    place: Ints = _UNSET
    """Each node's number in the `Rows` that it was counted from."""
    number: Ints = _UNSET
    """Its number in the tree."""
    parent: Ints = _UNSET
    """Its parent's number in the tree; -1 at a root."""
    root: Ints = _UNSET
    """Which tree it is in, where several grow side by side."""
    fraction: Floats | None = None
    """Its share of its root's rows."""
    tree_error: Floats | None = None
    """The training error of its whole tree, grown to this depth."""
    used: Bools | None = None
    """`[node, column]`: whether a split above it tests the column."""
    low: Floats | None = None
    high: Floats | None = None
    """The bounds of its answer, if a constraint sets any."""
    estimates: Floats | None = None
    """The nodes' answers, unless those are just the shares of the classes."""
    label: Ints | None = None
    label_rule: Ints | None = None
    """The tie-breaker that settled the label. Both are left to the end, unless validating."""
    validation_mistakes: Floats | None = None
    validation_change: Floats | None = None
    """Those mistakes, less what its parent gets wrong of the same rows."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, mask: Bools) -> "Level":
        which = mask.nonzero()[0]
        return self if len(which) == len(mask) else self.take(which)

    @property
    def values(self) -> Floats:
        """What each node stores as its answer."""
        return self.counts / self.weight[:, None] if self.estimates is None else self.estimates

    def recount(self, totals: "Level") -> "Level":
        """The same nodes, with the totals of other rows."""
        names = ("rows", "weight", "counts", "mean", "mistakes", "is_pure")
        return attrs.evolve(self, **{name: getattr(totals, name) for name in names})

    def take(self, which: Ints) -> "Level":
        part = object.__new__(Level)
        part.__dict__ = fields = vars(self).copy()
        for name, value in fields.items():
            if value is not None and value is not _UNSET and name != "depth":
                fields[name] = value[which]
        return part

    def show(self) -> Node:
        """The nodes as a plugin sees them."""
        fields = {
            "counts": self.counts if self.counts.shape[1] else None,
            "weight": self.weight,
            "rows": self.rows,
            "depth": lambda: np.full(len(self), self.depth),
            "fraction": self.fraction,
            "error": lambda: self.mistakes / self.weight,
            "tree_error": self.tree_error,
            "validation_mistakes": self.validation_mistakes,
            "used": self.used,
            "low": (lambda: np.full(len(self), -np.inf)) if self.low is None else self.low,
            "high": (lambda: np.full(len(self), np.inf)) if self.high is None else self.high,
        }
        return Node(CONTEXT, **{name: value for name, value in fields.items() if value is not None})
