"""Split shapes."""

import treehood
from treehood_shapes import categories, numbers, oblique


@treehood.hookimpl
def treehood_split_shapes() -> list[treehood.SplitShape]:
    return [
        numbers.threshold,
        numbers.interval,
        oblique.oblique,
        categories.multiway,
        categories.one_vs_rest,
        categories.subset,
    ]
