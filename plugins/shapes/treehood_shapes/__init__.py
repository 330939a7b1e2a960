"""Split shapes."""

import treehood
from treehood_shapes import categories, chance, numbers, oblique


@treehood.hookimpl
def treehood_split_shapes() -> list[treehood.SplitShape]:
    return [
        numbers.threshold,
        numbers.interval,
        oblique.oblique,
        chance.random_threshold,
        categories.multiway,
        categories.one_vs_rest,
        categories.subset,
    ]
