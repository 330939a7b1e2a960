"""What the engine decided and why, for those who `listen`. Nothing is recorded otherwise."""

from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np

from treehood.arrays import Bools, Ints
from treehood.events import report, wanted
from treehood.trees.answers import Answers
from treehood.trees.readable import Condition, TreeNode, conditions
from treehood.trees.rules import Rules
from treehood.trees.search import Choice, Search
from treehood.trees.splits import OBLIQUE, Splits
from treehood.trees.stops import GROWS
from treehood.trees.tally import Tally

if TYPE_CHECKING:
    from treehood.trees.tree import Tree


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


@attrs.frozen(kw_only=True)
class PruningStep:
    """The tree after one of a pruner's edits. Each pruner starts with the tree it was given."""

    pruner: str
    action: Literal["start", "collapse", "raise", "values"]
    node: TreeNode | None
    """In the tree that the pruner was given."""
    n_leaves: int
    training_error: float
    validation_error: float | None


class Notes:
    """Gathers the decisions of one growth, level by level."""

    def __init__(self, search: Search, answers: Answers, rules: Rules, reports: bool) -> None:
        self._search, self._answers, self._rules = search, answers, rules
        self._is_wanted = reports and wanted(NodeDecision)
        self._notes: list[dict[str, Any]] = []
        self._start = 0

    def begin(self, is_pure: Bools, stopped_by: Ints) -> None:
        if self._is_wanted:
            self._start = len(self._notes)
            for pure, rule in zip(is_pure, stopped_by, strict=True):
                self._notes.append({"stopped_by": "pure" if pure else self._stopping_rule(rule)})

    def searched(self, growing: Ints, choice: Choice, vetoed_by: Ints) -> None:
        if not self._is_wanted:
            return
        level, names = choice.level, choice.level.sample.schema.names
        is_impurity, varies = (
            self._rules.criterion.is_impurity,
            level.order.varies() & level.allowed,
        )
        for node, candidates in enumerate(self._candidates(choice)):
            note = self._notes[self._start + growing[node]]
            note["candidates"] = tuple(candidates.values())
            note["impurity"] = float(level.tally.impurity[node]) if is_impurity else None
            note["stopped_by"] = "no candidate" if varies[node].any() else "alike"
            if choice.splits.n_branches[node]:
                note["best"] = candidates.get(-1) or candidates[choice.splits.column[node]]
                note["stopped_by"] = self._stopping_rule(vetoed_by[node])
                note["column_tie_rule"] = self._search.ties.name_of(choice.decided_by[node])
                if note["column_tie_rule"]:
                    note["tied_columns"] = tuple(names[c] for c in choice.tied[node].nonzero()[0])

    def report(self, tree: "Tree", label_rule: Ints) -> None:
        for index, note in enumerate(self._notes):
            rule = self._answers.ties.name_of(label_rule[index])
            report(NodeDecision(node=tree.node(index), label_tie_rule=rule, **note))

    def _stopping_rule(self, number: int) -> str | None:
        return None if number == GROWS else self._rules.stopping[number].spec

    def _candidates(self, choice: Choice) -> list[dict[int, Candidate]]:
        """For each node, by column; an oblique split has the column -1."""
        level, criterion = choice.level, self._rules.criterion
        order, schema = level.order, level.sample.schema
        nodes, columns = (np.ascontiguousarray(at) for at in (level.score > -np.inf).nonzero())
        slanted = (choice.splits.shape == OBLIQUE).nonzero()[0]
        splits = Splits.joined(
            [self._search.describe(level, nodes, columns), choice.splits.take(slanted)]
        )
        scores = np.r_[level.score[nodes, columns], choice.score[slanted]]
        nodes, columns = np.r_[nodes, slanted], np.r_[columns, np.full(len(slanted), -1)]
        tally = Tally(self._search.scorer, level.sample, order.rows, order.node, level.nodes)
        made: dict[int, Candidate] = {}
        for some, tables, weights in level.tables(tally, nodes, splits) if len(nodes) else ():
            impurities = tally.impurities(tables, nodes[some])[0] if criterion.is_impurity else None
            for at, pair in enumerate(some.tolist()):
                node, column, tests = nodes[pair], columns[pair], conditions(splits, pair, schema)
                branches, after = None, None
                if impurities is not None:
                    branches = tuple(impurities[:, at].tolist())
                    after = float(np.average(branches, weights=weights[:, at]))
                is_chosen = criterion.choose is not None and column >= 0
                made[pair] = Candidate(
                    column=tests[0].subject,
                    conditions=tuple(tests),
                    sums=tuple(map(tuple, tables[:, :, at].T.tolist())),
                    weights=tuple(weights[:, at].tolist()),
                    impurities=branches,
                    after=after,
                    score=float(scores[pair]),
                    preference=float(choice.preference[node, column]) if is_chosen else None,
                    n_candidates=float(level.n_candidates[node, column]) if column >= 0 else 1.0,
                )
        by_node: list[dict[int, Candidate]] = [{} for _ in level.score]
        for pair in sorted(made):
            by_node[nodes[pair]][int(columns[pair])] = made[pair]
        return by_node
