"""A tree for the page: its nodes, the splits that lost, and its error as it is cut back."""

import heapq
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import treehood
from treehood import Array, Candidate, Condition, NodeDecision, Tree, TreeNode
from treehood.text import amount, listing, printable
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.facts import facts_of
from treehood_lab.lessons.recording import recording
from treehood_lab.modelling.setup import Setup
from treehood_lab.outputs.text import setting
from treehood_lab.views.detours import columns_in
from treehood_lab.views.page.scoring import ScoredRows

MOST_NODES = 100_000
MOST_RECORDED = 100_000
"""Nodes times columns. Below the depth where a tree passes this, losing splits are not kept."""
MOST_RIVALS = 40
MOST_STOPS = 120

_WHY_A_LEAF = {
    "pure": "It is a leaf because its rows agree.",
    "alike": "It is a leaf because no column tells its rows apart.",
    "no candidate": "It is a leaf because every split was too small or ruled out.",
}


def tree_figures(
    model: Any, setup: Setup, training: Examples, parts: list[ScoredRows]
) -> dict[str, Any]:
    tree = facts_of(model).trees[0]
    if len(tree) > MOST_NODES:
        raise treehood.SettingError(
            f"The tree has {len(tree):,} nodes, and a page holds {MOST_NODES:,}. Make it smaller, "
            "as with --max-depth 12 or --min-samples-leaf 20."
        )
    order = split_order(tree)
    nodes = sorted(tree.walk(), key=lambda node: node.index)
    answers = tree.value if tree.classes is None else tree.label
    ends = [model.apply(part.rows.X) for part in parts]
    decisions = _decisions(model, setup, training)
    used = {column.name for node in nodes[1:] for column in columns_in(_test(node))}
    columns = [column for column in tree.schema.columns if column.name in used]
    places = {column.name: place for place, column in enumerate(columns)}
    described = [_node(node, places) | _reasons(node, decisions.get(node.index)) for node in nodes]
    for rank, split in enumerate(order):
        described[split]["rank"] = rank

    stops = _stops(len(order))
    leaves = np.r_[1, 1 + (tree.n_children[order] - 1).cumsum()]
    errors = [
        part.error(_losses(tree, answers, order, part, end)[stops])
        for part, end in zip(parts, ends, strict=True)
    ]
    return {
        "stages": {"x": leaves[stops].tolist(), "errors": errors, "start": len(stops) - 1},
        "tree": {
            "nodes": described,
            "weighted": tree.is_weighted,
            "splits": stops.tolist(),
            "ends": [part.pairs(end) for part, end in zip(parts, ends, strict=True)],
            "criterion": setting(learners.settings_of(model).get("criterion", "")),
            "columns": [
                {
                    "name": printable(column.name),
                    "kind": column.kind,
                    "categories": [
                        printable(column.show(c)) for c in range(len(column.categories))
                    ],
                }
                for column in columns
            ],
        },
    }


def split_order(tree: Tree) -> list[int]:
    """The splits as if added one at a time, each the one that gains most. Cutting undoes that."""
    gains, order = tree.gain.tolist(), []
    waiting = [] if tree.is_leaf[0] else [(0.0, 0)]
    while waiting:
        order.append(node := heapq.heappop(waiting)[1])
        first = int(tree.first_child[node])
        for child in range(first, first + tree.n_children[node]):
            if not tree.is_leaf[child]:
                heapq.heappush(waiting, (-gains[child], child))
    return order


def _stops(n_splits: int) -> Array:
    """How many splits are left at each stop of the slider. Small trees get every stop."""
    if n_splits <= MOST_STOPS:
        return np.arange(n_splits + 1)
    return np.union1d(np.arange(30), np.geomspace(30, n_splits, MOST_STOPS - 30).round()).astype(
        int
    )


def _losses(tree: Tree, answers: Array, order: list[int], part: ScoredRows, nodes: Array) -> Array:
    """The rows' total loss under the first 0, 1, 2... splits of `order`."""
    rows, losses = np.arange(len(nodes)), part.losses(answers[nodes])
    whole, saved = losses.sum(), np.zeros(len(tree))
    while (climbs := nodes > 0).any():
        rows, nodes, below = rows[climbs], tree.parent[nodes[climbs]], losses[climbs]
        losses = part.losses(answers[nodes], rows)
        np.add.at(saved, nodes, losses - below)
    totals: Array = whole + np.r_[saved[order][::-1].cumsum()[::-1], 0]
    return totals


def _test(node: TreeNode) -> Condition:
    assert node.condition is not None
    return node.condition


def _node(node: TreeNode, places: dict[str, int]) -> dict[str, Any]:
    tree, index = node.tree, node.index
    found: dict[str, Any] = {"parent": int(tree.parent[index]), "rows": node.rows}
    found["weight"] = node.weight
    if tree.classes is None:
        found |= {"answer": node.prediction, "says": amount(node.prediction)}
    else:
        present = tree.counts[index].nonzero()[0]
        found["answer"] = int(tree.label[index])
        found["counts"] = [
            *zip(present.tolist(), tree.counts[index, present].tolist(), strict=True)
        ]
    if index:
        test = _test(node)
        subject, brief = map(printable, test.brief())
        terms = test.terms or [(1.0, column) for column in columns_in(test)]
        found["test"] = {
            "text": printable(test),
            "subject": subject,
            "brief": brief,
            "terms": [(weight, places[column.name]) for weight, column in terms],
            "operator": test.operator,
            "low": test.low,
            "high": test.high,
            "codes": test.column.codes_of(test.categories) if test.column else [],
            "gaps": test.gaps,
        }
    return found


def _decisions(model: Any, setup: Setup, training: Examples) -> dict[int, NodeDecision]:
    """What the engine decided at the model's nodes, by growing it again while listening."""
    if not isinstance(model, treehood.TreeClassifier | treehood.TreeRegressor):
        return {}
    tree, settings = model.tree_, learners.settings_of(model)
    room = MOST_RECORDED // len(tree.schema)
    deepest = int(tree.depth[min(room, len(tree) - 1)])
    if room < len(tree) or settings["pruning"]:
        settings["max_depth"] = min(deepest + 1, settings["max_depth"] or deepest + 1)
    with recording() as record:
        setup.fit(training, learners.build(model, None, settings))
    grown = {decision.node.index: decision for decision in record.decisions}
    found, waiting = {}, [(tree.node(0), grown[0].node)] if grown else []
    while waiting:  # Pruning renumbers nodes, and may put a subtree where it did not grow.
        own, twin = waiting.pop()
        is_alike = [c.condition for c in own.children] == [c.condition for c in twin.children]
        if own.rows == twin.rows and (is_alike or own.is_leaf):
            found[own.index] = grown[twin.index]
            waiting += zip(own.children, twin.children, strict=False)
    return found


def _reasons(node: TreeNode, decision: NodeDecision | None) -> dict[str, Any]:
    if decision is None:
        return {"why": "" if node.is_leaf else "The splits that lost here were not recorded."}
    best, stopped_by = decision.best, decision.stopped_by
    why = []
    if stopped_by:
        why.append(_WHY_A_LEAF.get(stopped_by, f"It is a leaf because {stopped_by} stopped it."))
    elif node.is_leaf:
        why.append("It was split, and then pruned.")
    if decision.column_tie_rule:
        tied = listing(decision.tied_columns, quoted=False)
        why.append(f"{tied} tied, and {decision.column_tie_rule} chose.")
    if decision.label_tie_rule:
        why.append(f"Its labels tied, and {decision.label_tie_rule} chose.")
    if any(one.preference is not None for one in decision.candidates):
        why.append("The criterion picks among the columns by a rule of its own, not by this score.")
    ranked = sorted(decision.candidates, key=lambda one: (one is not best, -one.score))
    if len(ranked) > MOST_RIVALS:
        why.append(f"These are the best {MOST_RIVALS} of {len(ranked):,} columns.")
    rivals = [[_split(one.conditions), _score(one), _fate(one, decision, node)] for one in ranked]
    return {"why": printable(" ".join(why)), "rivals": rivals[:MOST_RIVALS]}


def _split(tests: Sequence[Condition]) -> str:
    if len(tests) == 2:
        return printable(tests[0])
    return printable(f"{tests[0].subject}, {len(tests):,} ways")


def _score(candidate: Candidate) -> str:
    return amount(candidate.score, 4)


def _fate(candidate: Candidate, decision: NodeDecision, node: TreeNode) -> str:
    if candidate is decision.best:
        return "refused" if decision.stopped_by else "pruned" if node.is_leaf else "chosen"
    if candidate.preference == -math.inf:
        return "ruled out"
    return "tied" if candidate.column in decision.tied_columns else ""
