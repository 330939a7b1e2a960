"""The shapes that a split can have, one module each."""

from treehood.trees.level import Shape
from treehood.trees.shapes import interval, multiway, one_vs_rest, subset, threshold

NUMERIC = {
    "threshold": Shape(threshold.search, threshold.describe),
    "range": Shape(interval.search, interval.describe),
    # An oblique split spans columns, so it is tried once each has offered its threshold.
    "oblique": Shape(threshold.search, threshold.describe),
}
CATEGORICAL = {
    "multiway": Shape(multiway.search, multiway.describe),
    "one_vs_rest": Shape(one_vs_rest.search, one_vs_rest.describe),
    "subset": Shape(subset.search, subset.describe),
}
