"""Growing a density tree, a whole level at a time, in the form that pruners take.

Until it is finished, a node's value is its *lift*: the log of its density over the root's.
"""

import math

import attrs
import numpy as np

from treehood import Array, Edits, Node, PluginError, Pruner, Split, Tree
from treehood.arrays import ROUNDING, Floats, Ints
from treehood.forms import SplitForms
from treehood.threads import Threads
from treehood.trees.prune import Pruning
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.search import make_column_ties
from treehood.trees.when_to_stop import GROWS, Stops
from treehood_compiled import accelerator
from treehood_compiled.descent import find_branches
from treehood_compiled.exact_sums import sum_exactly
from treehood_compiled.presorted.order import Order
from treehood_density.cuts import CutFinder
from treehood_density.regions import Box

_CONTEXT = "in a density tree"


@attrs.frozen(eq=False, kw_only=True)
class Points(Sample):
    """Rows with no target. Their folds all keep the whole table's box."""

    box: Box
    most_lift: float

    def losses(self, rows: Ints, answers: Array) -> Floats:
        """The negative log density, plus a constant that keeps it positive, as pruners expect."""
        losses: Floats = self.most_lift - answers
        return losses


@attrs.frozen(eq=False)
class Collapsing(Pruning):
    """A node's density follows from its rows and region, so pruners may only collapse nodes."""

    def _check(self, pruner: Pruner, edits: Edits) -> None:
        if edits.raised or edits.values is not None:
            raise PluginError(
                f"{pruner.title} raises subtrees or changes values, which does not apply "
                f"{_CONTEXT}. Choose a pruner that only collapses nodes, such as cost_complexity."
            )


def lifted(lift: Floats, weight: Floats, share: Floats) -> Floats:
    """The lifts of pairs of children, from their parents' and their own weights and shares."""
    pairs = weight.reshape(-1, 2)
    chances = np.log(pairs) - np.log(pairs.sum(axis=1, keepdims=True))
    lifts: Floats = (lift[:, None] + chances).ravel() - np.log(share)
    return lifts


def grow(
    sample: Points,
    rules: Rules,
    threads: Threads,
    validation: Sample | None = None,
    **unused: object,
) -> Tree:
    """The greedy tree. It takes the arguments of the other `grow`, so a plan can use either."""
    n_rows = len(sample.rows)
    n_columns = len(sample.schema)
    accelerator.expect(n_rows * n_columns * math.log2(n_rows))
    stops = Stops(rules, sample)
    ties = make_column_ties(sample, rules)
    order = Order.of(sample.X, sample.rows, threads)
    regions = sample.box.root
    rows, weight = _totals(sample, order.rows, order.node, 1)
    cuts = CutFinder(sample, rules.least_rows[0], min(1, weight[0] / n_rows) / 2, threads)
    layers = [(rows, weight, np.zeros(1))]
    made: list[tuple[Ints, SplitForms, Floats]] = []
    child = order.node
    start = 0

    def node(which: Ints) -> Node:
        fields = {"rows": rows[which], "weight": weight[which], "fraction": rows[which] / n_rows}
        return Node(_CONTEXT, depth=np.full(len(which), len(made)), **fields)

    parents = np.zeros(1, np.int64)
    while True:
        growing = rows.nonzero()[0]
        growing = growing[stops.ask_before(node(growing), len(growing)) == GROWS]
        if not len(growing):
            break
        order = order.divide(child, growing, rows[growing], parents[growing], threads)
        accelerator.expect(4 * len(order.rows) * n_columns)
        found = cuts(order, regions.take(growing))
        top = found.gain.max(axis=1)
        able = (top > -np.inf).nonzero()[0]
        if not len(able):
            break
        columns, _ = ties(found.gain[able] >= top[able, None] - ROUNDING)
        splits = SplitForms.placed([found.splits(able, columns)], able, len(growing))
        child = find_branches(splits, sample.X, order.rows, order.node)
        below = _totals(sample, order.rows[child >= 0], child[child >= 0], 2 * len(able))
        gain = np.where(top[able] > ROUNDING, top[able], 0)
        best = Split(
            _CONTEXT,
            score=gain,
            rows=below[0].reshape(-1, 2),
            n_candidates=found.n_candidates[able],
        )
        stands = (
            stops.ask_after(node(growing[able]), np.full(len(able), 2), best.__getitem__) == GROWS
        )
        if not stands.any():
            break

        able = able[stands]
        kept = stands.repeat(2)
        child = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[child]
        made.append((start + growing[able], splits.take(able), gain[stands]))
        regions, share = regions.take(growing[able]).divided(made[-1][1])
        start = start + len(rows)
        parents = able.repeat(2)
        rows = below[0][kept]
        weight = np.where(below[0] > 0, below[1], cuts.phantom)[kept]
        layers.append((rows, weight, lifted(layers[-1][2][growing[able]], weight, share)))
    return _assembled(sample, layers, made)


def _totals(sample: Sample, rows: Ints, node: Ints, n_nodes: int) -> tuple[Ints, Floats]:
    n_rows = np.bincount(node, minlength=n_nodes)
    return n_rows, sum_exactly(sample.weights_of(rows)[:, None], node, n_rows)[:, 0]


def _assembled(
    sample: Points,
    layers: list[tuple[Ints, Floats, Floats]],
    made: list[tuple[Ints, SplitForms, Floats]],
) -> Tree:
    rows, weight, lift = (np.concatenate(field) for field in zip(*layers, strict=True))
    places = np.concatenate([np.zeros(0, np.int64), *(nodes for nodes, _, _ in made)])
    score = np.zeros(len(rows))
    score[places] = np.concatenate([np.zeros(0), *(gain for _, _, gain in made)])
    return Tree(
        weighting=sample.weighting,
        schema=sample.schema,
        classes=None,
        splits=SplitForms.placed([splits for _, splits, _ in made], places, len(rows)),
        score=score,
        rows=rows,
        weight=weight,
        counts=np.zeros((len(rows), 0)),
        label=np.zeros(len(rows), np.int64),
        mistakes=weight * (rows > 0) * (sample.most_lift - lift),
        estimates=lift,
    )
