"""Stopping rules. A seed has two rows of circumstances, then a row of branch counts per class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import treehood
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed, drawn, seed
from treehood_lab.testing.subject import Check, Example, Record, Subject, show

# Round numbers, so that a rule meets its own threshold exactly.
_SCORES = (0.0, 0.01, 0.1, 0.5, 0.05, 0.001, 0.2, 1.0)
_FRACTIONS = (1.0, 0.5, 0.1, 0.05, 0.25, 0.01, 0.2, 0.001)
_CONTEXT = "here: counts are for classification, and validation needs needs_validation=True"


class StoppingRules(Subject):
    kind = "stopping_rule"
    verb = "says"

    def all_seeds(self) -> Iterator[Seed]:
        for task in "classification", "regression":
            for n in range(26) if task == "classification" else range(0, 26, 3):
                around = [[n, n % 8, n % 5], [n % 3, n % 4, n * 3 % 8]]
                yield seed(task, [*around, [n + 1, 0, 0], [0, 1, 0]])
            yield from drawn(task, 6, [(4, 3), (5, 3), (7, 3)], 8)
            yield from drawn(task, 12, [(4, 3)], [8, 8, 1])
            yield from drawn(task, 4, [(4, 3)], 300)

    def is_valid(self, seed: Seed) -> bool:
        counts = seed.array[2:]
        fits = len(counts) > 1 and counts.shape[1] == 3
        return fits and all(counts.any(axis=axis).sum() > 1 for axis in (0, 1))

    def example(self, seed: Seed) -> Example:
        (depth, fraction, candidates), (as_leaf, as_split, score) = seed.table[:2]
        counts = seed.array[2:].T * 1.0
        counts = counts[counts.any(axis=1)]
        weight = counts.sum()
        error = 1 - counts.sum(axis=0).max() / weight
        share = _FRACTIONS[fraction % len(_FRACTIONS)] if depth else 1.0
        node: dict[str, Any] = {
            "weight": weight,
            "rows": int(weight),
            "depth": depth,
            "fraction": share,
            "error": error,
            "tree_error": error * share,
        }
        split: dict[str, Any] = {
            "score": _SCORES[score % len(_SCORES)],
            "rows": counts.sum(axis=1).astype(np.int64),
            "n_candidates": candidates + 1.0,
        }
        if seed.setting == "classification":
            node["counts"], split["counts"] = counts.sum(axis=0), counts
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
