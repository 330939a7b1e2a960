"""What each node answers: its value, and the label that ties may have to settle."""

import numpy as np

from treehood.arrays import ROUNDING, Floats, Ints
from treehood.components.batch import show
from treehood.components.caller import Caller
from treehood.components.ties import winning_labels
from treehood.errors import PluginError
from treehood.trees.level import Level
from treehood.trees.rows import Rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tally import tally_for


class Answers:
    """Computes each node's prediction, and breaks ties between labels.

    `prior` is the weight of each class at the root.
    """

    def __init__(self, sample: Sample, rules: Rules, prior: Floats) -> None:
        self._sample, self.rules, self._prior = sample, rules, prior

    def estimate(self, rows: Rows, level: Level) -> Floats | None:
        """The nodes' values, unless they are just the shares of the classes."""
        criterion, n_classes = self.rules.criterion, self._sample.n_classes
        if criterion.leaf_value is None:
            return None if n_classes else level.mean
        tally = tally_for(criterion, rows, level)
        ends_with_weight = criterion.statistics is not None and criterion.is_impurity
        sums = tally.totals[:, :-1] if ends_with_weight else tally.totals
        call = criterion.bind(criterion.leaf_value, ("sums",), tuple(tally.row_inputs))
        shape = (len(sums), n_classes) if n_classes else (len(sums),)
        values = Caller(criterion, key="leaf_value", call=call)(
            shape, sums=sums, **tally.row_inputs
        )
        values = values + level.mean if criterion.centred else values
        return check_values(values, f"{criterion.title} has a leaf_value that")

    def label(self, values: Floats, rows: Ints, counts: Floats, parent: Ints) -> tuple[Ints, Ints]:
        """Each node's class, and the rule that broke its tie. `counts[parent]` are its parent's."""
        if self._sample.classes is None:
            return np.zeros(len(values), np.int64), np.full(len(values), -1)
        labels, _, decided_by = winning_labels(
            values,
            self._sample.classes,
            self.rules.label_ties,
            self.rules.rng,
            context="to a tie between labels in a tree (label_ties)",
            rounding=np.maximum(ROUNDING, rows * 2.0**-50),  # many weights add up with more error
            prior=lambda cases: np.tile(self._prior / self._prior.sum(), (len(cases), 1)),
            parent=lambda cases: counts[parent[cases]] * (parent[cases] >= 0)[:, None],
        )
        return labels, decided_by


def check_values(values: Floats, culprit: str) -> Floats:
    """Nodes' values from a plugin: finite and, if they are probabilities, summing to 1."""
    wrong = ~np.isfinite(values)
    if values.ndim == 2:
        wrong = (wrong | (values < 0)).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > 1e-6)
    if wrong.any():
        wanted = "class probabilities that sum to 1" if values.ndim == 2 else "a finite number"
        raise PluginError(
            f"{culprit} gave a node {show(values[wrong.argmax()])}; expected {wanted}."
        )
    return values
