"""Asking the stopping rules about a level: before the search, and again about the best splits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from treehood.arrays import Bools, Ints, list_distinct, offsets
from treehood.components import probes
from treehood.components.caller import Caller
from treehood.components.stopping import Node, Split, StoppingRule
from treehood.trees.level import CONTEXT, Level
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.search import BestSplits

GROWS = -1
"""In place of the number of the rule that stops a node."""
_ROUNDING = 1e-9


class Stops:
    """The stopping rules of one fit."""

    def __init__(self, rules: Rules, sample: Sample) -> None:
        self.rules: tuple[StoppingRule, ...] = rules.stopping
        applies = {"counts": sample.n_classes, "validation_mistakes": rules.stops_on_validation}
        self._lacking = tuple(name for name in applies if not applies[name])
        self.asked_before: list[tuple[int, Caller]] = []
        self.asked_after: list[tuple[int, Caller]] = []
        for number, rule in enumerate(rules.stopping):
            waits = "split" in rule.inputs
            key = (self._lacking, sample.n_classes, len(sample.schema))
            probe = partial(probes.make_up_nodes, CONTEXT, *key, waits)
            caller = Caller(rule, probe, key, **rules.offer(rule, sample))
            (self.asked_after if waits else self.asked_before).append((number, caller))
        self._split_cost = rules.split_cost
        self._price = np.zeros(0)
        """For each root, the mistakes that a split must save."""
        self._to_save = np.zeros(0)
        """For each node so far, the most it could save once the splits above are paid for."""
        self._log: list[tuple[Ints, Ints]] = []
        """Nodes that the rules were asked about, and for each the rule that stopped it."""

    def before_search(self, level: Level) -> Bools:
        """Which nodes stay leaves: the pure ones, and those that a rule stops."""
        stops = level.is_pure.copy()
        if self._split_cost and len(level):
            stops |= self._cannot_pay(level)
        if self.asked_before and not stops.all():
            mixed = level[~stops]
            stopped_by = self.ask_before(mixed.show(), len(mixed))
            stops[~stops] = stopped_by != GROWS
            self._log.append((mixed.number, stopped_by))
        return stops

    def _cannot_pay(self, level: Level) -> Bools:
        """Which nodes are too deep for the mistakes above them to pay for one more split."""
        if level.depth == 0:
            self._price = self._split_cost * level.mistakes * (1 - _ROUNDING)
        price = self._price[level.root]
        to_save = level.mistakes
        if level.depth > 0:
            to_save = np.minimum(to_save, self._to_save[level.parent] - price)
        self._to_save = np.concatenate([self._to_save, to_save])
        return to_save < price

    def after_search(self, level: Level, best: BestSplits, children: Level) -> Bools | None:
        """Which nodes' best splits a rule refuses; None if no rule looks at splits."""
        if not self.asked_after:
            return None
        n_branches = best.splits.n_branches
        first = offsets(best.splits.n_branches)

        def show_splits(nodes: Ints) -> Split:
            child = first[nodes, None] + np.arange(n_branches[nodes[0]])
            before: Any = level.validation_mistakes
            change: Any = children.validation_change
            return self.show_split(
                score=best.score[nodes],
                column=lambda: best.splits.sole_column[nodes],
                weights=lambda: children.weight[child],
                counts=lambda: children.counts[child],
                rows=lambda: children.rows[child],
                n_candidates=lambda: best.board.n_candidates[nodes].sum(axis=1),
                validation_mistakes=lambda: before[nodes] + change[child].sum(axis=1),
            )

        stopped_by = self.ask_after(level.show(), n_branches, show_splits)
        self._log.append((level.number, stopped_by))
        is_refused: Bools = stopped_by != GROWS
        return is_refused

    def list_stopped(self) -> dict[int, str]:
        """The nodes that a rule has stopped so far, each with that rule."""
        pairs = (pair for nodes, rules in self._log for pair in zip(nodes, rules, strict=True))
        return {node: self.rules[rule].spec for node, rule in pairs if rule != GROWS}

    def ask_before(self, node: Node, n: int) -> Ints:
        """For each of `n` nodes, the first rule that stops it, or `GROWS`."""
        return _find_first_to_stop(self.asked_before, n, node=node)

    def ask_after(self, node: Node, n_branches: Ints, splits: Callable[[Ints], Split]) -> Ints:
        """The same once they have splits. Those with equally many branches make one batch."""
        stopped_by = np.full(len(n_branches), GROWS)
        for size in list_distinct(n_branches[n_branches > 0]):
            some = (n_branches == size).nonzero()[0]
            stopped_by[some] = _find_first_to_stop(
                self.asked_after, len(some), node=node[some], split=splits(some)
            )
        return stopped_by

    def show_split(self, **fields: Any) -> Split:
        return Split(
            CONTEXT, **{name: fields[name] for name in fields if name not in self._lacking}
        )


def _find_first_to_stop(callers: list[tuple[int, Caller]], n: int, **inputs: Node | Split) -> Ints:
    stopped_by = np.full(n, GROWS)
    for number, caller in reversed(callers):
        stopped_by[caller((n,), **inputs) != 0] = number
    return stopped_by
