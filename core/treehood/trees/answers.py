"""What each node answers: its value, and the label that ties may have to settle."""

from typing import Any

import numpy as np

from treehood.arrays import ROUNDING, Floats, Ints
from treehood.components.batch import show
from treehood.components.ties import TieBreak
from treehood.errors import PluginError
from treehood.trees.nodes import Nodes
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.scoring import Scorer
from treehood.trees.tally import Tally


class Answers:
    """The answers of one fit. `prior` is the weight of each class at the root."""

    def __init__(self, sample: Sample, rules: Rules, prior: Floats) -> None:
        self._sample, self._rules, self._prior = sample, rules, prior
        self.score_is_total = bool(rules.criterion and rules.criterion.declared("is_total"))
        classes, n_classes = sample.classes, sample.n_classes

        def example(n: int, rng: np.random.Generator) -> dict[str, Any]:
            shares = rng.dirichlet(np.ones(n_classes), n)
            return {"prior": shares, "parent": rng.integers(4, size=shares.shape) * 1.0}

        self.ties = TieBreak(
            rules.label_ties if n_classes else (),
            lambda: [] if classes is None else classes.tolist(),
            n_classes,
            "to a tie between labels in a tree (label_ties)",
            example,
            rules.rng,
        )

    def estimates(self, rows: Ints, node: Ints, nodes: Nodes) -> Floats | None:
        """The nodes' values, unless they are just the shares of the classes."""
        criterion = self._rules.criterion
        if criterion.leaf_value is None:
            return None if self._sample.n_classes else nodes.mean
        scorer = Scorer(criterion, self._rules.rng)
        values = Tally(scorer, self._sample, rows, node, nodes).leaf_values()
        return checked_values(values, f"{criterion.title} has a leaf_value that")

    def labels(self, values: Floats, rows: Ints, counts: Floats, parent: Ints) -> tuple[Ints, Ints]:
        """Each node's class, and the rule that broke its tie. `counts[parent]` are its parent's."""
        if not self._sample.n_classes:
            return np.zeros(len(values), np.int64), np.full(len(values), -1)

        def fields(cases: Ints) -> dict[str, Any]:
            above = parent[cases]
            return {
                "prior": lambda: np.tile(self._prior / self._prior.sum(), (len(cases), 1)),
                "parent": lambda: counts[above] * (above >= 0)[:, None],
            }

        slack = np.maximum(ROUNDING, rows * 2.0**-50)  # sums of many weights are rounded more
        return self.ties(values >= (values.max(axis=1) * (1 - slack))[:, None], fields)


def checked_values(values: Floats, culprit: str) -> Floats:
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
