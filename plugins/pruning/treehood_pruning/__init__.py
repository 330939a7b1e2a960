"""Pruners."""

import treehood
from treehood_pruning import (
    capped,
    complexity,
    estimated,
    greedy,
    held_out,
    model_trees,
    shrinking,
    size,
)


@treehood.hookimpl
def treehood_pruners() -> list[treehood.Pruner]:
    return [
        held_out.reduced_error,
        complexity.cost_complexity,
        estimated.pessimistic,
        shrinking.shrinkage,
        size.max_leaves,
        greedy.best_first,
        size.merge_leaves,
        model_trees.m5,
        capped.rpart_cp,
    ]
