"""A tree under construction, depth by depth, and how the layers become a `Tree`."""

import attrs
import numpy as np

from treehood.arrays import Floats, Ints, offsets
from treehood.trees.answers import Answers
from treehood.trees.nodes import Nodes, summarise
from treehood.trees.routing import branches
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.splits import Splits
from treehood.trees.tree import Tree

_NONE, _NO_SPLITS, _NO_SCORES = np.zeros(0, np.int64), Splits.blank(0), np.zeros(0)


@attrs.define(eq=False)
class Layer:
    """The nodes at one depth."""

    nodes: Nodes
    parent: Ints
    """In the layer above; -1 at the root."""
    estimates: Floats | None
    labels: tuple[Ints, Ints] | None = None
    """From `Answers.labels`, if they were needed while growing."""
    split: Ints = _NONE
    """The nodes that `splits` and `score` are for."""
    splits: Splits = _NO_SPLITS
    score: Floats = _NO_SCORES

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def values(self) -> Floats:
        return self.nodes.counts if self.estimates is None else self.estimates

    def take(self, which: Ints) -> "Layer":
        estimates = None if self.estimates is None else self.estimates[which]
        labels = None if self.labels is None else (self.labels[0][which], self.labels[1][which])
        return Layer(self.nodes.take(which), self.parent[which], estimates, labels)


def root(sample: Sample, rules: Rules, node: Ints | None = None) -> tuple[Layer, Answers]:
    """The first layer, and the answers that follow from its counts. `node` is each row's root."""
    node = np.zeros(len(sample.rows), np.int64) if node is None else node
    parent = np.full(node[-1] + 1, -1)
    nodes = summarise(sample, sample.rows, node, len(parent))
    answers = Answers(sample, rules, nodes.counts.sum(axis=0))
    return Layer(nodes, parent, answers.estimates(sample.rows, node, nodes)), answers


def below(sample: Sample, answers: Answers, rows: Ints, child: Ints, parent: Ints) -> Layer:
    """The layer whose nodes have those parents, given the `child` of each row, if it has one."""
    if child.min(initial=0) < 0:
        rows, child = rows[child >= 0], child[child >= 0]
    nodes = summarise(sample, rows, child, len(parent))
    return Layer(nodes, parent, answers.estimates(rows, child, nodes))


def assemble(sample: Sample, answers: Answers, layers: list[Layer]) -> tuple[Tree, Ints]:
    """The tree, and for each node the rule that settled its label. It uses the layers up."""
    starts = offsets(np.array([len(layer) for layer in layers]))
    split = np.concatenate(
        [layer.split + start for layer, start in zip(layers, starts, strict=False)]
    )
    splits = Splits.placed([layer.splits for layer in layers], split, starts[-1])
    score = np.zeros(starts[-1])
    score[split] = np.concatenate([layer.score for layer in layers])
    rows, weight, counts, mistakes = (
        np.concatenate([getattr(layer.nodes, name) for layer in layers])
        for name in ("rows", "weight", "counts", "mistakes")
    )
    estimates = None
    if layers[0].estimates is not None:
        estimates = np.concatenate([layer.values for layer in layers])
    if known := [layer.labels for layer in layers if layer.labels is not None]:
        label, decided_by = np.concatenate(known, axis=1)
    else:
        parent = np.concatenate([layers[0].parent, np.arange(len(rows)).repeat(splits.n_branches)])
        label, decided_by = answers.labels(
            counts if estimates is None else estimates, rows, counts, parent
        )
    if sample.n_classes:
        mistakes = weight - counts[np.arange(len(rows)), label]
    else:
        assert estimates is not None
        mistakes += (
            weight * (estimates - np.concatenate([layer.nodes.mean for layer in layers])) ** 2
        )
    tree = Tree(
        schema=sample.schema,
        classes=sample.classes,
        splits=splits,
        score=score,
        rows=rows,
        weight=weight,
        counts=counts,
        label=label,
        mistakes=mistakes,
        estimates=estimates,
        score_is_total=answers.score_is_total,
        weighting=sample.weighting,
    )
    return tree, decided_by


def filled(sample: Sample, rules: Rules, splits: Splits, score: Floats) -> Tree:
    """The tree that has those splits, node by node and level by level, counted on the sample.

    Every branch must get a row.
    """
    first, answers = root(sample, rules)
    layers, start = [first], 0
    rows, node = sample.rows, np.zeros(len(sample.rows), np.int64)
    while True:
        layer = layers[-1]
        layer.split = np.arange(len(layer))
        layer.splits, layer.score = splits.take(layer.split + start), score[layer.split + start]
        start += len(layer)
        if start == len(splits):
            return assemble(sample, answers, layers)[0]
        child = branches(layer.splits, sample.X, rows, node)
        rows, node = rows[child >= 0], child[child >= 0]
        layers.append(
            below(sample, answers, rows, node, layer.split.repeat(layer.splits.n_branches))
        )
