"""Listening to the tree engine while it fits."""

from collections.abc import Iterator
from contextlib import contextmanager

import attrs

import treehood


@attrs.define
class GrowthRecord:
    """What the engine reported of the last tree that it grew."""

    decisions: list[treehood.NodeDecision] = attrs.Factory(list)
    pruning: list[treehood.PruningStep] = attrs.Factory(list)


@contextmanager
def recording() -> Iterator[GrowthRecord]:
    """A learner that tries several trees grows its own last, so each root starts afresh."""
    record = GrowthRecord()

    def hear(decision: treehood.NodeDecision) -> None:
        if decision.node.index == 0:
            record.decisions.clear()
            record.pruning.clear()
        record.decisions.append(decision)

    with (
        treehood.listen(treehood.NodeDecision, hear),
        treehood.listen(treehood.PruningStep, record.pruning.append),
    ):
        yield record
