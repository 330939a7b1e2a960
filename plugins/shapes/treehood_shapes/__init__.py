"""Split shapes."""

import treehood
from treehood_shapes import (
    categories,
    chance,
    divisions,
    many_values,
    merging,
    numbers,
    oblique,
    training_values,
)


@treehood.hookimpl
def treehood_split_shapes() -> list[treehood.SplitShape]:
    return [
        numbers.threshold,
        numbers.interval,
        oblique.oblique,
        chance.random_threshold,
        many_values.auto,
        categories.multiway,
        categories.one_vs_rest,
        categories.subset,
        training_values.c45_threshold,
        training_values.value_threshold,
        training_values.rpart_threshold,
        divisions.rpart_subset,
        divisions.ctree_subset,
        merging.merged,
        merging.merged_intervals,
    ]
