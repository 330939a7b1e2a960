"""What the engine decided and why, for those who `listen`. Nothing is recorded otherwise."""

from typing import Any, Literal

import attrs
import numpy as np

from treehood import features
from treehood.arrays import Array
from treehood.components.stopping import Node
from treehood.components.ties import name_of_rule
from treehood.events import Progress, report, wanted
from treehood.forms import OBLIQUE
from treehood.trees.builder import TreeBuilder
from treehood.trees.level import Level
from treehood.trees.search import BestSplits, SplitSearch
from treehood.trees.stops import GROWS, Stops
from treehood.trees.tree import Tree

_WORK, _WORTH_REPORTING = "Growing the tree", 200_000


@attrs.frozen(kw_only=True)
class Candidate:
    """A column's best split at a node. Each tuple has an item for each branch."""

    column: str
    """Its name or, for an oblique split, the weighted sum."""
    conditions: "tuple[features.Condition, ...]"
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

    node: "features.TreeNode"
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


@attrs.frozen(kw_only=True)
class PruningStep:
    """The tree after one of a pruner's edits. Each pruner starts with the tree it was given."""

    pruner: str
    action: Literal["start", "collapse", "raise", "values"]
    node: "features.TreeNode | None"
    """In the tree that the pruner was given."""
    n_leaves: int
    training_error: float
    validation_error: float | None


class Observer:
    """Watches one growth, and tells listeners of its progress and of every node's decision."""

    def __init__(self, tree: TreeBuilder, stops: Stops, search: SplitSearch, reports: bool) -> None:
        self._tree, self._stops, self._search = tree, stops, search
        self._n_rows = len(tree.sample.rows)
        self._shows_progress = reports and self._n_rows * len(tree.sample.schema) > _WORTH_REPORTING
        self._is_tracing = reports and wanted(NodeDecision)
        self._notes: dict[int, dict[str, Any]] = {}

    def note(self, level: Level, best: BestSplits) -> None:
        """Record how each node's split was chosen."""
        if self._shows_progress:
            report(Progress(_WORK, self._n_rows - int(level.rows.sum()), self._n_rows))
        if not self._is_tracing:
            return
        board, names = best.board, self._tree.sample.schema.names
        usable = self._tree.sample.split_columns
        varies = board.rows.find_varying()[:, usable].sum(axis=1)
        for node, candidates in enumerate(_list_candidates(best)):
            note: dict[str, Any] = {
                "candidates": tuple(candidates.values()),
                "stopped_by": "no candidate" if varies[node] else "alike",
                "ruled_out": tuple(names[c] for c in usable[~best.allowed[node, usable]]),
                "shown": level.show()[node : node + 1],
            }
            self._notes[level.number[node]] = note
            if board.scorer.criterion.is_impurity:
                note["impurity"] = float(board.scorer.impurity[node])
            if best.splits.n_branches[node]:
                note["best"], note["stopped_by"] = candidates[best.splits.sole_column[node]], None
                note["column_tie_rule"] = self._search.ties.name_of(best.decided_by[node])
                if note["column_tie_rule"]:
                    note["tied_columns"] = tuple(names[c] for c in best.tied[node].nonzero()[0])

    def report(self, tree: Tree) -> None:
        """Send the decisions, now that they have a tree to refer to."""
        if self._shows_progress:
            report(Progress(_WORK, self._n_rows, self._n_rows))
        if not self._is_tracing:
            return
        for nodes, rules in self._stops.log:
            for node, rule in zip(nodes[rules != GROWS], rules[rules != GROWS], strict=True):
                self._notes.setdefault(node, {})["stopped_by"] = self._stops.rules[rule].spec
        sample, rows = self._tree.sample, self._tree.sample.rows
        side = np.array(sample.side, np.int64)
        grown_on = sample.X[rows], sample.y[rows], sample.weights_of(rows), side
        for node, rule in enumerate(self._tree.label_rule):
            note = self._notes.get(node, {"stopped_by": "pure"})
            name = name_of_rule(self._tree.answers.rules.label_ties, rule)
            report(
                NodeDecision(node=tree.node(node), label_tie_rule=name, training=grown_on, **note)
            )


def _list_candidates(best: BestSplits) -> list[dict[int, Candidate]]:
    """For each node, its best split in each column. An oblique split has the column -1."""
    board, oblique = best.board, (best.splits.shape == OBLIQUE).nonzero()[0]
    criterion, schema = board.scorer.criterion, board.rows.sample.schema
    groups = [*board.list_found(), (board.scorer, oblique, oblique, best.splits.take(oblique))]
    by_node: list[dict[int, Candidate]] = [{} for _ in board.score]
    for narrowed, its_nodes, nodes, splits in groups:
        scorer = narrowed.with_criterion(criterion)  # afresh, with every class in its place
        columns = splits.sole_column.tolist()
        for some, tables, weights in scorer.tabulate(its_nodes, splits):
            measured = (
                scorer.measure_tables(tables, its_nodes[some]) if criterion.is_impurity else None
            )
            for at, pair in enumerate(some.tolist()):
                node, column = nodes[pair], columns[pair]
                tests = features.list_conditions(splits, pair, schema)
                impurities = None if measured is None else tuple(measured[:, at].tolist())
                is_chosen = criterion.choose is not None and column >= 0
                by_node[node][column] = Candidate(
                    column=tests[0].subject,
                    conditions=tuple(tests),
                    sums=tuple(map(tuple, tables[:, :, at].T.tolist())),
                    weights=tuple(weights[:, at].tolist()),
                    impurities=impurities,
                    after=float(np.average(impurities, weights=weights[:, at]))
                    if impurities
                    else None,
                    score=float(board.score[node, column] if column >= 0 else best.score[node]),
                    preference=float(best.preference[node, column]) if is_chosen else None,
                    n_candidates=float(board.n_candidates[node, column]) if column >= 0 else 1.0,
                    known=float(board.known[node, column]) if column >= 0 else 1.0,
                )
    last = len(schema) + 1  # puts -1 after the columns
    return [dict(sorted(found.items(), key=lambda item: item[0] % last)) for found in by_node]
