"""What each node answers: its value, and the label that ties may have to settle."""

import attrs
import numpy as np

from treehood.arrays import ROUNDING, Floats, Ints
from treehood.components.caller import Caller
from treehood.components.leaf import check_values
from treehood.components.ties import winning_labels
from treehood.leaf_fitting import LeafFitter
from treehood.mistakes import weigh_labels
from treehood.tables.several import Targets
from treehood.trees.criterion_sums import tally_for
from treehood.trees.level import Level
from treehood.trees.output_means import find_means, list_outputs
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample


class Answers:
    """Computes each node's prediction, and breaks ties between labels.

    `prior` is the weight of each class at the root, or `[root, class]` if there are several.
    """

    def __init__(self, sample: Sample, rules: Rules, prior: Floats) -> None:
        self._sample = sample
        self.rules = rules
        self._prior = np.atleast_2d(prior)

    def answer(self, rows: Rows, level: Level) -> None:
        """Give the nodes their `estimates`, and the `mistakes` that those make.

        Below a root, the nodes arrive with their parents' estimates.
        """
        sample = self._sample
        if sample.targets is not None:
            level.estimates = self._estimate_several(sample.targets, rows, level)
        elif sample.leaf is None:
            level.estimates = self._estimate(rows, level)
        else:
            level.estimates = self._fit_leaves(sample.leaf, rows, level)
        if level.low is not None:
            level.estimates = _clip(level, sample.n_classes)
        if self.counts_rows:
            losses = sample.find_losses(rows.row, rows.node, level.values)
            weights = 1 if rows.weights is None else rows.weights
            level.mistakes = rows.sum_exactly((losses * weights)[:, None])[:, 0]

    @property
    def counts_rows(self) -> bool:
        """Whether mistakes are added up row by row. Otherwise they follow from a node's totals."""
        sample = self._sample
        has_own_answers = sample.leaf is not None and not sample.has_node_labels
        return sample.loss_function is not None or sample.several is not None or has_own_answers

    def _fit_leaves(self, leaf: LeafFitter, rows: Rows, level: Level) -> Floats:
        sample = self._sample
        inherited = level.estimates
        places = []
        parts = []
        for nodes, row, weights in rows.pad():
            above = None if inherited is None else inherited[nodes]
            places.append(nodes)
            parts.append(leaf.fit(sample.X, sample.y, row, weights, self.rules.rng, above))
        fitted = np.concatenate(parts)[np.concatenate(places).argsort()]
        if inherited is not None:
            size = level.weight if sample.weighting == "repeats" else level.rows
            is_too_small = size < leaf.min_rows
            fitted[is_too_small] = inherited[is_too_small]
        return fitted

    def _estimate(self, rows: Rows, level: Level) -> Floats | None:
        """The criterion's answers, unless they are just the shares of the classes."""
        criterion = self.rules.criterion
        n_classes = self._sample.n_classes
        if criterion.leaf_value is None:
            return None if n_classes else level.mean
        values = self._ask_criterion(rows, level, (n_classes,) if n_classes else ())
        values = values + level.mean if criterion.centred else values
        return check_values(values, f"{criterion.title} has a leaf_value that", n_classes > 0)

    def _estimate_several(self, targets: Targets, rows: Rows, level: Level) -> Floats:
        """`[node, output]`: the means, unless the criterion has answers of its own."""
        criterion = self.rules.criterion
        values = find_means(rows, list_outputs(rows))
        if level.estimates is not None:  # a column of X that stands as a target may be all gaps
            values = np.where(np.isnan(values), level.estimates, values)
        if criterion.leaf_value is not None:
            own = self._ask_criterion(rows, level, values.shape[1:])
            values = own + values if criterion.centred else own
            check_outputs(values, f"{criterion.title} has a leaf_value that", targets)
        if level.depth == 0:
            self._prior = values * level.weight[:, None]
        return values

    def _ask_criterion(self, rows: Rows, level: Level, shape: tuple[int, ...]) -> Floats:
        """What its `leaf_value` gives each node, which must have that shape."""
        criterion = self.rules.criterion
        tally = tally_for(criterion, rows, level)
        ends_with_weight = criterion.statistics is not None and criterion.is_impurity
        sums = tally.totals[:, :-1] if ends_with_weight else tally.totals
        call = criterion.bind(criterion.leaf_value, ("sums",), (*tally.row_inputs, "columns"))
        caller = Caller(criterion, key="leaf_value", call=call, columns=self._sample.schema.columns)
        values = np.empty((len(sums), *shape))
        for width, nodes in tally.by_width:
            inputs = {name: given[nodes, :width] for name, given in tally.row_inputs.items()}
            values[nodes] = caller(values[nodes].shape, sums=sums[nodes, :width], **inputs)
        return values

    def count_classes(self, counts: Floats, values: Floats, weight: Floats) -> Floats:
        """Nodes' class counts, for `label`. With several targets they follow from the values."""
        return counts if self._sample.several is None else values * weight[:, None]

    def label(
        self, values: Floats, rows: Ints, counts: Floats, parent: Ints, root: Ints | None = None
    ) -> tuple[Ints, Ints]:
        """Each node's class, and the rule that broke its tie. `counts[parent]` are its parent's."""
        targets = self._sample.targets
        if targets is not None and targets.classes is not None:
            by_target = []
            for classes, part in zip(targets.classes, targets.parts, strict=True):
                alone = attrs.evolve(self._sample, classes=classes, several=None)
                answers = Answers(alone, self.rules, self._prior[:, part])
                found, _ = answers.label(values[:, part], rows, counts[:, part], parent, root)
                by_target.append(found)
            return np.column_stack(by_target), np.full(len(values), -1)
        if self._sample.classes is None:
            return np.zeros(len(values), np.int64), np.full(len(values), -1)
        roots = np.zeros(len(values), np.int64) if root is None else root
        shares = self._prior / self._prior.sum(axis=1, keepdims=True)
        labels, _, decided_by = winning_labels(
            weigh_labels(values[:, : self._sample.n_classes], self._sample.costs),
            self._sample.classes,
            self.rules.label_ties,
            self.rules.rng,
            context="to a tie between labels in a tree (label_ties)",
            rounding=np.maximum(ROUNDING, rows * 2.0**-50),  # many weights add up with more error
            columns=self._sample.schema.columns,
            prior=lambda cases: shares[roots[cases]],
            parent=lambda cases: counts[parent[cases]] * (parent[cases] >= 0)[:, None],
        )
        return labels, decided_by


def check_outputs(values: Floats, culprit: str, targets: Targets) -> Floats:
    """`check_values`, for each of several targets."""
    for part in targets.parts:
        check_values(values[:, part], culprit, targets.classes is not None)
    return values


def _clip(level: Level, n_classes: int) -> Floats:
    """The nodes' values, within their bounds. Those of two classes bound the second's share."""
    assert level.low is not None
    if not n_classes:
        return level.values.T.clip(level.low, level.high).T
    second = level.values[:, 1].clip(level.low, level.high).clip(0, 1)
    return np.column_stack([1 - second, second])
