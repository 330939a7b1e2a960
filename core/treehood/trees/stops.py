"""Asking the stopping rules about a level: before the search, and again about the best splits."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from treehood.arrays import Ints
from treehood.components.caller import Caller, Inputs, Shape
from treehood.components.stopping import Node, Split, StoppingRule
from treehood.errors import SettingError
from treehood.trees.rules import Rules

GROWS = -1
"""In place of the number of the rule that stops a node."""

_CONTEXT = "here: counts are for classification, and validation needs needs_validation=True"


class Stops:
    """The stopping rules of one fit."""

    def __init__(self, rules: Rules, n_classes: int) -> None:
        self._n_classes = n_classes
        self.needs_validation = any(rule.declared("needs_validation") for rule in rules.stopping)
        self.least = max(map(_least_rows, rules.stopping), default=1)
        strict = (rule for rule in rules.stopping if rule.declared("every_branch"))
        self.least_in_each = max(map(_least_rows, strict), default=1)
        """Two branches of a split need `least` rows, and all of them this many."""
        self._before: list[tuple[int, Caller]] = []
        self._after: list[tuple[int, Caller]] = []
        for number, rule in enumerate(rules.stopping):
            waits = "split" in rule.inputs
            rng = rules.rng() if "rng" in rule.inputs else None
            key = (n_classes, self.needs_validation)
            caller = Caller(rule, partial(self._probe, waits), key, rng=rng)
            (self._after if waits else self._before).append((number, caller))

    @property
    def asks_before(self) -> bool:
        return bool(self._before)

    @property
    def asks_after(self) -> bool:
        return bool(self._after)

    def node(self, **fields: Any) -> Node:
        return Node(_CONTEXT, **self._that_apply(fields))

    def split(self, **fields: Any) -> Split:
        return Split(_CONTEXT, **self._that_apply(fields))

    def before(self, node: Node, n: int) -> Ints:
        """For each of `n` nodes, the first rule that stops it, or `GROWS`."""
        return _first_to_stop(self._before, n, node=node)

    def after(self, node: Node, n_branches: Ints, splits: Callable[[Ints], Split]) -> Ints:
        """The same once they have splits. Those with equally many branches make one batch."""
        stopped_by = np.full(len(n_branches), GROWS)
        for size in np.unique(n_branches[n_branches > 0]):
            some = (n_branches == size).nonzero()[0]
            stopped_by[some] = _first_to_stop(
                self._after, len(some), node=node[some], split=splits(some)
            )
        return stopped_by

    def _that_apply(self, fields: dict[str, Any]) -> dict[str, Any]:
        if not self._n_classes:
            del fields["counts"]
        if not self.needs_validation:
            del fields["validation_mistakes"]
        return fields

    def _probe(self, with_split: bool, n: int, rng: np.random.Generator) -> tuple[Inputs, Shape]:
        """Nodes from tiny to large, nearly pure to even, with splits from useless to perfect."""
        shape = (n, 2, max(2, self._n_classes))
        counts = rng.poisson(rng.random(shape) ** 4 * 3.0 ** rng.integers(7, size=(n, 1, 1))) * 1.0
        counts[:, 0, 0] += 1
        counts[:, 1, -1] += 1
        counts[::5, :] = counts[::5].sum(axis=1, keepdims=True)
        whole = counts.sum(axis=1)
        weight = whole.sum(axis=1)
        node = self.node(
            counts=whole,
            weight=weight,
            rows=weight.astype(np.int64),
            depth=rng.permutation(n),
            fraction=weight / weight.max(),
            error=1 - whole.max(axis=1) / weight,
            tree_error=rng.random(n) ** 3,
            validation_mistakes=rng.integers(4, size=n) * 1.0,
        )
        split = self.split(
            score=rng.random(n) ** 6 * (np.arange(n) % 5 > 0),
            counts=counts,
            rows=counts.sum(axis=2).astype(np.int64),
            n_candidates=rng.integers(1, 30, n) * 1.0,
            validation_mistakes=rng.integers(4, size=n) * 1.0,
        )
        return {"node": node, "split": split} if with_split else {"node": node}, (n,)


def _first_to_stop(callers: list[tuple[int, Caller]], n: int, **inputs: Node | Split) -> Ints:
    stopped_by = np.full(n, GROWS)
    for number, caller in reversed(callers):
        stopped_by[caller((n,), **inputs) != 0] = number
    return stopped_by


def _least_rows(rule: StoppingRule) -> int:
    least = rule.declared("min_branch_rows")
    if not isinstance(least, Integral) or int(least) < 1:
        raise SettingError(
            f"{rule.title} asks for {least!r} rows a branch; give a whole number from 1."
        )
    return min(int(least), 2**31)
