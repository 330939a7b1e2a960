"""Pruners."""

import treehood
from treehood_pruning import complexity, estimated, held_out, size


@treehood.hookimpl
def treehood_pruners() -> list[treehood.Pruner]:
    return [
        held_out.reduced_error,
        complexity.cost_complexity,
        estimated.pessimistic,
        size.max_leaves,
        size.merge_leaves,
    ]
