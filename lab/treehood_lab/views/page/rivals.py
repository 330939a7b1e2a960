"""Why each node has its split: every column's best, heard by growing the tree again."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import treehood
from treehood import Candidate, Condition, NodeDecision, TreeNode, registry
from treehood.text import amount, listing, plural, printable
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples
from treehood_lab.lessons.recording import recording
from treehood_lab.modelling.setup import Setup
from treehood_lab.outputs.text import setting

MOST_RECORDED = 100_000
"""Nodes times columns. Below the depth where a tree passes this, losing splits are not kept."""
MOST_RIVALS = 40
_MOST_CATEGORIES = 6
_NO_GAIN = 1e-12

_WHY_A_LEAF = {
    "pure": "It is a leaf because its rows agree.",
    "alike": "It is a leaf because no column tells its rows apart.",
    "no candidate": "It is a leaf because every split was too small or ruled out.",
}


class Rivals:
    """The splits that each node of a model's tree chose from."""

    def __init__(self, model: Any, setup: Setup | None, training: Examples) -> None:
        self.criterion = setting(learners.settings_of(model).get("criterion", ""))
        self.rule_name, self.rule_summary = _describe_criterion(model)
        self.decisions: dict[int, NodeDecision] = {}
        if not isinstance(model, treehood.TreeClassifier | treehood.TreeRegressor):
            self.excuse = "This model does not tell which splits lost."
        elif setup is None:
            self.excuse = "To see the splits that lost, give the training rows with --train."
        else:
            with suppress(treehood.TreehoodError):  # a saved model's plugins may be absent
                self.decisions = _hear_decisions(model, setup, training)
            self.excuse = (
                "The tree is too large to record the splits that lost this far down."
                if self.decisions
                else "The splits that lost are unknown: the training rows did not give this tree."
            )

    def describe(self, node: TreeNode) -> dict[str, Any]:
        """`why`, in words; `rivals`, each a split, its figures and its fate; and their `heads`."""
        decision = self.decisions.get(node.index)
        if decision is None:
            if node.is_leaf:
                return {"why": ""}
            return {"why": f"Its split scores {amount(node.score, 4)}. {self.excuse}"}
        best = decision.best
        ranked = sorted(decision.candidates, key=lambda one: (one is not best, *_merit(one)))
        figures = self._tabulate(ranked[:MOST_RIVALS], node)
        rivals = []
        for at, candidate in enumerate(ranked[:MOST_RIVALS]):
            own_figures = [found[at] for found in figures.values()]
            fate = self._name_fate(candidate, decision, node)
            rivals.append([_split(candidate.conditions), own_figures, fate])
        why = printable(" ".join(self._explain(node, decision, figures)))
        return {"why": why, "rivals": rivals, "heads": list(figures)}

    def _name_fate(self, candidate: Candidate, decision: NodeDecision, node: TreeNode) -> str:
        if candidate is decision.best and decision.stopped_by:
            return "refused"
        if candidate is decision.best:
            return "pruned" if node.is_leaf else "chosen"
        if candidate.preference == -math.inf:
            return f"ruled out: {self._say_why_out(candidate, decision)}"
        return "tied" if candidate.column in decision.tied_columns else ""

    def _say_why_out(self, candidate: Candidate, decision: NodeDecision) -> str:
        """A criterion only says that a column is out, so the built-in ones' rules are read here."""
        if self.rule_name == "chi_square_test":
            return "it is not significant"
        if self.rule_name != "c45_gain_ratio":
            return "by the criterion's own rule"
        if candidate.score <= _NO_GAIN:
            return "it gains nothing"
        column = candidate.conditions[0].column
        charge = math.log2(max(candidate.n_candidates, 1)) / decision.node.weight
        if column is not None and not column.is_category and candidate.score <= charge:
            return f"its gain does not pay for trying {plural(candidate.n_candidates, 'cut')}"
        if column is not None and not column.is_category and charge:
            return "its gain, less the price of its cuts, is below the average"
        return "its gain is below the average"

    def _tabulate(self, ranked: list[Candidate], node: TreeNode) -> dict[str, list[str]]:
        """The candidates' figures, by their headings."""
        if not ranked:
            return {}
        columns = {"score" if ranked[0].after is None else "gain": [one.score for one in ranked]}
        if node.tree.classes is not None and "gain_ratio" in self.criterion:
            # As in C4.5, a column gains only on the share of the rows that have a value.
            columns = {
                title: [one.known * float(scorer.score(np.array(one.sums))) for one in ranked]
                for title, name in (("information gain", "entropy"), ("gain ratio", "gain_ratio"))
                for scorer in [treehood.component("criterion", f"treehood/{name}")]
            }
        preferences = [-math.inf if one.preference is None else one.preference for one in ranked]
        is_in = np.isfinite(preferences)
        if not np.allclose(np.array(preferences)[is_in], np.array([*columns.values()][-1])[is_in]):
            columns["adjusted" if len(columns) > 1 else "preference"] = preferences
        return {
            title: [amount(one, 4) if math.isfinite(one) else "" for one in figures]
            for title, figures in columns.items()
        }

    def _explain(
        self, node: TreeNode, decision: NodeDecision, figures: dict[str, list[str]]
    ) -> Iterator[str]:
        stopped_by = decision.stopped_by
        if stopped_by:
            yield _WHY_A_LEAF.get(stopped_by, f"It is a leaf because {stopped_by} stopped it.")
        elif node.is_leaf:
            yield "It was split, and then pruned."
        if not math.isclose(decision.node.rows, node.rows):
            grown_on = plural(float(amount(decision.node.rows, 4)), "row")
            yield f"Pruning moved it up the tree. The figures are of its first {grown_on}."
        if decision.column_tie_rule:
            tied = listing(decision.tied_columns, quoted=False)
            yield f"{tied} tied, and {decision.column_tie_rule} chose."
        if decision.label_tie_rule:
            yield f"Its labels tied, and {decision.label_tie_rule} chose."
        if decision.ruled_out:
            yield f"A constraint kept out {listing(decision.ruled_out, quoted=False)}."
        if any(one.preference == -math.inf for one in decision.candidates):
            yield self.rule_summary
        if any(one.preference is not None for one in decision.candidates):
            yield f"Of the columns that are left, the highest under {[*figures][-1]!r} wins."
        if "adjusted" in figures:
            yield "That is the ratio once a column has paid for its choice of cuts, and its gaps."
        if len(decision.candidates) > MOST_RIVALS:
            yield f"These are the best {MOST_RIVALS} of {len(decision.candidates):,} columns."


def _describe_criterion(model: Any) -> tuple[str, str]:
    """Its bare name, and the first paragraph of its docstring. Empty if it is not installed."""
    given = learners.settings_of(model).get("criterion")
    try:
        criterion = registry.resolve(treehood.Criterion, given, "criterion")
    except treehood.TreehoodError:
        return "", ""
    return criterion.name, criterion.summary


def _hear_decisions(model: Any, setup: Setup, training: Examples) -> dict[int, NodeDecision]:
    """What the engine decided at the model's nodes, by their indices."""
    tree = model.tree_
    settings = learners.settings_of(model)
    room = MOST_RECORDED // len(tree.schema)
    enough = int(tree.depth[min(room, len(tree) - 1)]) + 1
    own_limit = math.inf if settings["max_depth"] is None else settings["max_depth"]
    while True:
        with recording() as record:
            limited = {"max_depth": min(enough, own_limit)}
            setup.fit(training, learners.build(model, None, settings | limited))
        found = _match(tree.node(0), record.decisions)
        # A subtree that pruning has raised grew further down than it stands now.
        is_whole = not set((~tree.is_leaf).nonzero()[0].tolist()) - found.keys()
        is_cut_short = bool(found) and own_limit > enough == record.decisions[-1].node.depth
        if is_whole or not is_cut_short or len(record.decisions) > room:
            return found
        enough *= 2


def _match(root: TreeNode, decisions: list[NodeDecision]) -> dict[int, NodeDecision]:
    """Pair each node with the one that it was before pruning."""
    grown = {decision.node.index: decision for decision in decisions}
    is_same = grown and grown[0].node.rows == root.rows and grown[0].node.counts == root.counts
    found = {}
    waiting = [(root, grown[0].node)] if is_same else []
    while waiting:
        own, place = waiting.pop()
        children = {_key(child): child for child in own.children}
        for twin in _heaviest_first(place):
            pairs = [(children.get(_key(child)), child) for child in twin.children]
            if own.is_leaf or (pairs and all(child for child, _ in pairs)):
                found[own.index] = grown[twin.index]
                waiting += [(child, other) for child, other in pairs if child]
                break
    return found


def _heaviest_first(node: TreeNode) -> Iterator[TreeNode]:
    """The node, and then those below it. C4.5 raises the heaviest branch."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += sorted(node.children, key=lambda child: (child.weight, -child.index))


def _key(child: TreeNode) -> tuple[Any, ...]:
    """Its test, whichever way gaps go. Raising a subtree may change that."""
    test = child.condition
    assert test is not None
    return test.subject, test.operator, test.low, test.high, test.categories


def _merit(candidate: Candidate) -> tuple[float, float]:
    return -(candidate.preference or 0), -candidate.score


def _split(tests: Sequence[Condition]) -> str:
    """A split that lost is not worth a long list of categories, which may be people's names."""
    n_listed = len(tests[0].categories)
    if len(tests) == 2 and n_listed > _MOST_CATEGORIES:
        return printable(f"{tests[0].subject}, {n_listed:,} values against the others")
    if len(tests) == 2:
        return printable(tests[0])
    return printable(f"{tests[0].subject}, {len(tests):,} ways")
