"""Listening to the tree engine while it fits."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import attrs

import treehood
from treehood.trees.column_cuts import ColumnCuts


@attrs.define
class GrowthRecord:
    """What the engine reported of the last tree that it grew."""

    decisions: list[treehood.NodeDecision] = attrs.Factory(list)
    pruning: list[treehood.PruningStep] = attrs.Factory(list)
    cuts: dict[tuple[int, str], ColumnCuts] = attrs.Factory(dict)
    """By the node's number and the column's name."""


@contextmanager
def recording(*, with_cuts: bool = False) -> Iterator[GrowthRecord]:
    """A learner that tries several trees grows its own last, so each root starts afresh.

    To note every cut makes a large fit many times as slow, so that is done only on request.
    """
    record = GrowthRecord()

    def hear(decision: treehood.NodeDecision) -> None:
        if decision.node.index == 0:
            record.decisions.clear()
            record.pruning.clear()
            record.cuts.clear()
        record.decisions.append(decision)

    def hear_cuts(cuts: ColumnCuts) -> None:
        record.cuts[cuts.node, cuts.best.column] = cuts

    with (
        treehood.listen(treehood.NodeDecision, hear),
        treehood.listen(ColumnCuts, hear_cuts) if with_cuts else nullcontext(),
        treehood.listen(treehood.PruningStep, record.pruning.append),
    ):
        yield record
