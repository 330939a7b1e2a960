"""Stopping rules. A seed has three rows of circumstances, then a row of branch counts per class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import treehood
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import FINE, STEPS, Seed, flips, number, seed
from treehood_lab.testing.subject import COLUMNS, Check, Example, Record, Subject, show

# Round numbers, so that a rule meets its own threshold exactly.
_SCORES = (0.0, 0.01, 0.1, 0.5, 0.05, 0.001, 0.2, 1.0)
_FRACTIONS = (1.0, 0.5, 0.1, 0.05, 0.25, 0.01, 0.2, 0.001)
_WEIGHTS = (1.0, 2.0, 0.5, 1.0, 3.0)
_ERRORS = (0.0, 0.05, 0.1, 0.25, 0.5, 0.01, 0.2, 4.0)
_DIALS = {  # the cells that a search for thresholds turns, and how far
    (0, 0): (0, 500),
    (0, 1): (FINE + 1, FINE + STEPS),
    (0, 2): (0, 10**5),
    (1, 0): (0, 2000),
    (1, 1): (0, 2000),
    (1, 2): (FINE, FINE + 1000 * STEPS),
    (2, 1): (FINE, FINE + STEPS),
    (2, 2): (FINE, FINE + 1000 * STEPS),
    (3, 0): (1, 10**5),
    (4, 0): (0, 10**5),
}
_CONTEXT = "here: counts are for classification, and validation needs needs_validation=True"


class StoppingRules(Subject):
    kind = "stopping_rule"
    verb = "says"

    def __init__(self, component: Any, companions: Any = ()) -> None:
        super().__init__(component, companions)
        self.needs_model = component.declared("min_branch_rows") != 1

    def all_seeds(self) -> Iterator[Seed]:
        for task in "classification", "regression":
            for n in range(26) if task == "classification" else range(0, 26, 3):
                around = [[n, n % 8, n % 5], [n % 3, n % 4, n * 3 % 8], [0, n % 7, n % 8]]
                yield seed(task, [*around, [n + 1, 0, 0], [0, 1, 0]])
            yield from self.drawn(task, 6, [(5, 3), (6, 3), (8, 3)], 8)
            yield from self.drawn(task, 12, [(5, 3)], [8, 8, 1])
            yield from self.drawn(task, 4, [(5, 3)], 300)

    def exam_seeds(self) -> Iterator[Seed]:
        """From a few unlike nodes, each number is turned up until the answer flips."""
        yield from self.seeds
        starts = [
            [[1, 0, 0], [3, 2, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0]],
            [[1, 1, 0], [0, 0, 7], [1, 0, 0], [1, 0, 0], [0, 1, 0]],
            [[40, 7, 9], [9, 9, 0], [2, 4, 7], [3, 1, 0], [0, 3, 0]],
            [[3, 2, 2], [9, 2, 3], [0, 0, 1], [900, 0, 0], [0, 60, 3]],
            [[2, 1, 0], [1, 0, 1], [0, 0, 2], [1, 1, 0], [0, 5, 0], [0, 0, 0]],  # an absent class
        ]
        for task in "classification", "regression":
            for table in starts:
                for cell, (low, high) in _DIALS.items():
                    yield from flips(self.meaning, seed(task, table), cell, low, high)

    def is_valid(self, seed: Seed) -> bool:
        counts = seed.table[3:]
        if len(counts[:2]) < 2 or len(counts[0]) != 3:
            return False
        is_split = sum(map(any, counts)) > 1 and sum(map(any, zip(*counts, strict=True))) > 1
        return is_split and self.component.task in (seed.setting, "any")

    def hint(self, seed: Seed) -> str:
        """Whether weights are the trouble: without them it would answer otherwise."""
        table = seed.array
        table[2, 0] = 0
        if self.meaning(seed.holding(table)) == self.meaning(seed):
            return ""
        return "These rows have weights. rows counts the rows; weight and counts add up weights."

    def example(self, seed: Seed) -> Example:
        (depth, fraction, candidates), (as_leaf, as_split, score) = seed.table[:2]
        row_weight, tree_error, mean_square = seed.table[2]
        rows = seed.array[3:].T
        rows = rows[rows.any(axis=1)]
        counts = rows * number(row_weight, _WEIGHTS)
        weight = counts.sum()
        error = (weight - counts.sum(axis=0).max()) / weight
        if seed.setting == "regression":
            error = number(mean_square, _ERRORS)
        share = number(fraction, _FRACTIONS) if depth else 1.0
        elsewhere = min(number(tree_error, _ERRORS), 1) if share < 1 else 0
        node: dict[str, Any] = {
            "weight": weight,
            "rows": int(rows.sum()),
            "depth": depth,
            "fraction": share,
            "error": error,
            "tree_error": max(error * share, elsewhere),
            "used": (np.arange(len(COLUMNS)) + as_split) % len(COLUMNS) < depth,
            "low": -np.inf,
            "high": np.inf,
        }
        split: dict[str, Any] = {
            "score": number(score, _SCORES),
            "column": candidates % len(COLUMNS),
            "weights": counts.sum(axis=1),
            "rows": rows.sum(axis=1),
            "n_candidates": candidates + 1.0,
        }
        if seed.setting == "classification":
            node["counts"] = counts.sum(axis=0)
            split["counts"] = counts
        if self.component.declared("needs_validation"):
            node["validation_mistakes"] = float(as_leaf)
            split["validation_mistakes"] = float(as_split)
        return Example(
            {
                "node": Record(treehood.Node, _CONTEXT, node),
                "split": Record(treehood.Split, _CONTEXT, split),
            }
        )

    def meaning(self, seed: Seed) -> Any:
        value = self.value(seed)
        return None if value is None else bool(value)

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "true_or_false", lambda: self.first(self._true_or_false)

    def _true_or_false(self, seed: Seed) -> Fault | None:
        value = self.value(seed)
        if value is None or float(value) in (0, 1):
            return None
        return Fault(
            f"It returns {show(value)}; expected True to stop, or False to go on.",
            self.shown(seed),
            "Return a comparison, such as node.depth >= 3. For `not`, write ~ on a comparison.",
        )
