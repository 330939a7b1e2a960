"""Growing a tree greedily, a whole level at a time."""

import math

import attrs
import numpy as np

from treehood import compiled
from treehood.arrays import Array, Floats, Ints, offsets
from treehood.components.stopping import Node, Split
from treehood.events import Progress, report
from treehood.threads import Threads
from treehood.trees import layers
from treehood.trees.decisions import Notes
from treehood.trees.layers import Layer
from treehood.trees.order import Order
from treehood.trees.routing import branches
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.search import Choice, Search
from treehood.trees.stops import GROWS, Stops
from treehood.trees.tree import Tree, check_size

_WORTH_REPORTING = 200_000


def grow(
    sample: Sample,
    rules: Rules,
    threads: Threads,
    validation: Sample | None = None,
    *,
    order: Order | None = None,
    reports: bool = False,
) -> Tree:
    """The greedy tree. `order` is the sample's, if that is already sorted; it is used up.

    With `reports`, listeners hear of its progress and of every node's decision.
    """
    return _grown(sample, rules, threads, validation, order, reports)[0]


def grow_together(sample: Sample, rules: Rules, threads: Threads, order: Order) -> list[Tree]:
    """A tree from each node of `order`, all grown side by side as if they were one."""
    joined, growth = _grown(sample, rules, threads, None, order, False)
    if len(growth.roots[0]) == 1:
        return [joined]
    root = np.concatenate(growth.roots)
    per_node = ("score", "rows", "weight", "counts", "label", "mistakes")
    return [
        attrs.evolve(
            joined,
            splits=joined._splits.take(nodes),
            estimates=None if joined._estimates is None else joined._estimates[nodes],
            **{name: getattr(joined, name)[nodes] for name in per_node},
        )
        for nodes in np.split(root.argsort(kind="stable"), np.bincount(root).cumsum()[:-1])
    ]


def _grown(
    sample: Sample,
    rules: Rules,
    threads: Threads,
    validation: Sample | None,
    order: Order | None,
    reports: bool,
) -> tuple[Tree, "_Growth"]:
    n_rows, n_columns = len(sample.rows), len(sample.schema)
    compiled.expect(n_rows * n_columns * math.log2(n_rows))
    growth = _Growth(sample, rules, threads, validation, None if order is None else order.node)
    notes = Notes(growth.search, growth.answers, rules, reports)
    child = parents = np.zeros(0, np.int64)

    while True:
        layer = growth.layers[-1]
        stopped_by = growth.stopped_before_search()
        growing = ((stopped_by == GROWS) & ~layer.nodes.is_pure).nonzero()[0]
        notes.begin(layer.nodes.is_pure, stopped_by)
        if not len(growing):
            break
        nodes = layer.nodes.take(growing)
        if len(growth.layers) == 1:
            order = order or Order.of(sample.X, sample.rows, threads)
            if len(growing) < len(layer):  # some roots of several are leaves
                order = order.divided(order.node, growing, nodes.rows, growing, threads)
        else:
            assert order is not None
            order = order.divided(child, growing, nodes.rows, parents[growing], threads)
        compiled.expect(len(order.rows) * n_columns)
        if reports and n_rows * n_columns > _WORTH_REPORTING:
            report(Progress("Growing the tree", n_rows - len(order.rows), n_rows))

        choice = growth.search(order, nodes)
        child, parents, vetoed_by = growth.split(growing, choice)
        notes.searched(growing, choice, vetoed_by)
        if not len(parents):
            break

    if reports and n_rows * n_columns > _WORTH_REPORTING:
        report(Progress("Growing the tree", n_rows, n_rows))
    tree, label_rule = layers.assemble(sample, growth.answers, growth.layers)
    notes.report(tree, label_rule)
    return tree, growth


@attrs.define(eq=False)
class _Held:
    """The validation rows that reach a layer: the node of each, and what that gets wrong of it."""

    rows: Ints
    node: Ints
    loss: Floats


class _Growth:
    """The layers so far, and what the stopping rules need to know of them."""

    def __init__(
        self,
        sample: Sample,
        rules: Rules,
        threads: Threads,
        validation: Sample | None,
        root: Ints | None,
    ) -> None:
        self._sample, self._validation = sample, validation
        first, self.answers = layers.root(sample, rules, root)
        self.layers = [first]
        self.roots = [np.arange(len(first))]
        """For each layer, the root that each node is under."""
        self._stops = Stops(rules, sample.n_classes)
        self.search = Search(sample, rules, self._stops, threads)
        self._mistakes = first.nodes.mistakes.copy()
        self._held: _Held | None = None
        if self._stops.needs_validation:
            assert validation is not None
            self._held = self._tested(
                first, validation.rows, np.zeros(len(validation.rows), np.int64)
            )

    def stopped_before_search(self) -> Ints:
        """For each node of the last layer, the rule that stops it, or `GROWS`."""
        is_pure = self.layers[-1].nodes.is_pure
        stopped_by = np.full(len(is_pure), GROWS)
        if self._stops.asks_before and len(mixed := (~is_pure).nonzero()[0]):
            stopped_by[mixed] = self._stops.before(self._node(mixed), len(mixed))
        return stopped_by

    def split(self, growing: Ints, choice: Choice) -> tuple[Ints, Ints, Ints]:
        """Add the layer below the splits that no rule vetoes.

        Returns each row's node in it (or -1), each node's parent among `growing`, and the vetoes.
        """
        order, splits, layer = choice.level.order, choice.splits, self.layers[-1]
        parents = np.arange(len(growing)).repeat(splits.n_branches)
        vetoed_by = np.full(len(growing), GROWS)
        if not len(parents):
            return parents, parents, vetoed_by
        check_size(sum(map(len, self.layers)) + len(parents), self._sample.n_classes)
        child = self.search.children(choice)
        below = layers.below(self._sample, self.answers, order.rows, child, growing[parents])
        held, change = self._held_below(growing, choice, below)
        if self._stops.asks_after:
            vetoed_by = self._vetoes(growing, choice, below, change)

        made = (splits.n_branches > 0) & (vetoed_by == GROWS)
        layer.split, layer.splits, layer.score = growing, splits, choice.score
        if not made.all():
            kept = made[parents].nonzero()[0]
            number = np.full(len(parents) + 1, -1)
            number[kept] = np.arange(len(kept))
            child, parents, below = number[np.maximum(child, -1)], parents[kept], below.take(kept)
            layer.split, layer.score = growing[made], choice.score[made]
            layer.splits = splits.take(made.nonzero()[0])
            if held is not None:
                stays = number[held.node] >= 0
                held = _Held(held.rows[stays], number[held.node[stays]], held.loss[stays])
        if len(parents):
            self.layers.append(below)
            self._held = held
            self.roots.append(self.roots[-1][below.parent])
            np.add.at(self._mistakes, self.roots[-1], below.nodes.mistakes)
            np.subtract.at(
                self._mistakes, self.roots[-2][layer.split], layer.nodes.mistakes[layer.split]
            )
        return child, parents, vetoed_by

    def _vetoes(self, growing: Ints, choice: Choice, below: Layer, change: Floats) -> Ints:
        node, n_branches = self._node(growing), choice.splits.n_branches
        first = offsets(n_branches)

        def split(some: Ints) -> Split:
            children = first[some, None] + np.arange(n_branches[some[0]])
            return self._stops.split(
                score=choice.score[some],
                counts=lambda: below.nodes.counts[children],
                rows=lambda: below.nodes.rows[children],
                n_candidates=lambda: choice.level.n_candidates[some].sum(axis=1),
                validation_mistakes=lambda: node.validation_mistakes[some] + change[some],
            )

        return self._stops.after(node, n_branches, split)

    def _node(self, which: Ints) -> Node:
        nodes, top, held = self.layers[-1].nodes, self.layers[0].nodes, self._held
        depth, root = len(self.layers) - 1, self.roots[-1][which]
        return self._stops.node(
            counts=lambda: nodes.counts[which],
            weight=lambda: nodes.weight[which],
            rows=lambda: nodes.rows[which],
            depth=lambda: np.full(len(which), depth),
            fraction=lambda: nodes.rows[which] / top.rows[root],
            error=lambda: nodes.mistakes[which] / nodes.weight[which],
            tree_error=lambda: np.maximum(self._mistakes[root], 0) / top.weight[root],
            validation_mistakes=lambda: (
                held and _totals(held.node, held.loss, len(nodes.rows))[which]
            ),
        )

    def _held_below(
        self, growing: Ints, choice: Choice, below: Layer
    ) -> tuple[_Held | None, Floats]:
        """The validation rows one level down, and how each split changes their mistakes."""
        held, validation = self._held, self._validation
        if held is None or validation is None:
            return None, choice.score
        number = np.full(len(self.layers[-1]), -1)
        number[growing] = np.arange(len(growing))
        here = (number[held.node] >= 0).nonzero()[0]
        child = branches(choice.splits, validation.X, held.rows[here], number[held.node[here]])
        moved = here[child >= 0]
        lower = self._tested(below, held.rows[moved], child[child >= 0])
        return lower, _totals(number[held.node[moved]], lower.loss - held.loss[moved], len(growing))

    def _tested(self, layer: Layer, rows: Ints, node: Ints) -> _Held:
        assert self._validation is not None
        above = self.layers[-1].nodes.counts
        layer.labels = self.answers.labels(layer.values, layer.nodes.rows, above, layer.parent)
        answers: Array = layer.labels[0] if self._sample.n_classes else layer.values
        loss = self._validation.losses(rows, answers[node]) * self._validation.weights_of(rows)
        return _Held(rows, node, loss)


def _totals(node: Ints, values: Floats, n_nodes: int) -> Floats:
    return np.bincount(node, values, n_nodes).astype(np.float64)
