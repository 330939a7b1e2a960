"""Why each node was split or left alone, for those who `listen` for `NodeDecision`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.components.stopping import Node
from treehood.events import report
from treehood.forms import SplitForms
from treehood.tables.table import Schema
from treehood.trees.conditions import Condition, list_conditions
from treehood.trees.nodes import TreeNode
from treehood.trees.tree import Tree

Tables = tuple[Array, SplitForms, Array, Array, Array | None]
"""Some splits: their nodes, their forms, their sums `[position, branch, split]`, and their weights
and impurities `[branch, split]`. The impurities are None unless the criterion is one."""


@attrs.frozen(kw_only=True)
class Candidate:
    """A column's best split at a node. Each tuple has an item for each branch."""

    column: str
    """Its name or, for an oblique split, the weighted sum."""
    conditions: tuple[Condition, ...]
    sums: tuple[tuple[float, ...], ...]
    """The weight of each class or, where the criterion has statistics, their sums."""
    weights: tuple[float, ...]
    impurities: tuple[float, ...] | None
    """None, like `after`, unless the criterion is an impurity."""
    after: float | None
    """The weighted mean of the impurities: under entropy, the conditional entropy."""
    score: float
    preference: float | None
    """What the criterion's `choose` made of it, if it has one. -inf ruled it out."""
    n_candidates: float
    known: float = 1.0
    """The share of the node's weight that these figures are of. The gap rule left out the rest."""


@attrs.frozen(kw_only=True)
class NodeDecision:
    """Reported for every node of a grown tree, before pruning, in order of their numbers."""

    node: TreeNode
    impurity: float | None = None
    """None if the node was not searched, or the criterion is not an impurity."""
    candidates: tuple[Candidate, ...] = ()
    best: Candidate | None = None
    """The one that won. A stopping rule may still have refused it."""
    tied_columns: tuple[str, ...] = ()
    column_tie_rule: str | None = None
    label_tie_rule: str | None = None
    stopped_by: str | None = None
    """Why it is a leaf: "pure", "alike" (no column tells its rows apart), "no candidate" (every
    split was too small or ruled out), or a stopping rule, as "name(arguments)"."""
    ruled_out: tuple[str, ...] = ()
    """The columns that constraints kept out of the search."""
    shown: Node | None = attrs.field(default=None, eq=False, repr=False)
    """The node as the search's plugins saw it, in a batch of one."""
    training: tuple[Array, ...] = attrs.field(default=(), eq=False, repr=False)
    """The encoded `X`, `y` and `weights` that the whole tree grew on, and its side columns."""


class DecisionLog:
    """Keeps what the search saw at each level, until there is a tree to refer to."""

    def __init__(self, schema: Schema, usable: Array, has_choose: bool) -> None:
        self._schema = schema
        self._usable = usable
        self._has_choose = has_choose
        self._notes: dict[int, dict[str, Any]] = {}

    def note_level(
        self, shown: Node, best: SplitForms, tables: Iterable[Tables], seen: Mapping[str, Any]
    ) -> list[dict[int, Candidate]]:
        """Record how the nodes of a level came by their `best` splits. Returns their candidates.

        `seen` has arrays by node: `number`, `best_score`, `impurity` (or None) and `tie_rule`; and
        by node and column: `allowed`, `varies`, `score`, `preference`, `n_candidates`, `known` and
        `tied`.
        """
        names = self._schema.names
        usable = self._usable
        by_node = self._list_candidates(tables, seen)
        for node, candidates in enumerate(by_node):
            note: dict[str, Any] = {
                "candidates": tuple(candidates.values()),
                "stopped_by": "no candidate" if seen["varies"][node, usable].any() else "alike",
                "ruled_out": tuple(names[c] for c in usable[~seen["allowed"][node, usable]]),
                "shown": shown[node : node + 1],
            }
            self._notes[seen["number"][node]] = note
            if seen["impurity"] is not None:
                note["impurity"] = float(seen["impurity"][node])
            if best.n_branches[node]:
                note["best"] = candidates[best.sole_column[node]]
                note["stopped_by"] = None
                note["column_tie_rule"] = seen["tie_rule"][node]
                if note["column_tie_rule"]:
                    note["tied_columns"] = tuple(names[c] for c in seen["tied"][node].nonzero()[0])
        return by_node

    def report(
        self,
        tree: Tree,
        stopped_by: Mapping[int, str],
        label_rules: Sequence[str | None],
        training: tuple[Array, ...],
    ) -> None:
        """Send every node's decision, given the rules that stopped nodes and settled labels."""
        for node, rule in enumerate(label_rules):
            note = self._notes.get(node, {"stopped_by": "pure"})
            note |= {"stopped_by": stopped_by[node]} if node in stopped_by else {}
            report(
                NodeDecision(node=tree.node(node), label_tie_rule=rule, training=training, **note)
            )

    def _list_candidates(
        self, tables: Iterable[Tables], seen: Mapping[str, Any]
    ) -> list[dict[int, Candidate]]:
        """For each node, its best split in each column. An oblique split has the column -1."""
        by_node: list[dict[int, Candidate]] = [{} for _ in seen["number"]]
        for nodes, splits, sums, weights, measured in tables:
            for at, (node, column) in enumerate(
                zip(nodes, splits.sole_column.tolist(), strict=True)
            ):
                tests = list_conditions(splits, at, self._schema)
                is_plain = column >= 0
                impurities = None if measured is None else tuple(measured[:, at].tolist())
                after = (
                    float(np.average(impurities, weights=weights[:, at])) if impurities else None
                )
                is_chosen = self._has_choose and is_plain
                by_node[node][column] = Candidate(
                    column=tests[0].subject,
                    conditions=tuple(tests),
                    sums=tuple(map(tuple, sums[:, :, at].T.tolist())),
                    weights=tuple(weights[:, at].tolist()),
                    impurities=impurities,
                    after=after,
                    score=float(
                        seen["score"][node, column] if is_plain else seen["best_score"][node]
                    ),
                    preference=float(seen["preference"][node, column]) if is_chosen else None,
                    n_candidates=float(seen["n_candidates"][node, column]) if is_plain else 1.0,
                    known=float(seen["known"][node, column]) if is_plain else 1.0,
                )
        last = len(self._schema) + 1  # puts -1 after the columns
        return [dict(sorted(found.items(), key=lambda item: item[0] % last)) for found in by_node]
