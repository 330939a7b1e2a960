"""Growing the trees of several small samples at once, such as the folds of a cross-validation.

On a small table, most of a level's time is Python's, however few rows it has. Trees that grow side
by side pay that once.
"""

from collections.abc import Hashable, Sequence

import attrs
import numpy as np

from treehood.arrays import Ints, offsets
from treehood.threads import Threads
from treehood.trees.grow import grow_trees, store_rows
from treehood.trees.rows import Rows, start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample
from treehood.trees.tree import Tree

_CELLS_TOGETHER = 1 << 20
"""The samples of a group are copied into one table, of at most about so many cells."""


def count_together(n_rows: int, n_columns: int) -> int:
    """How many samples of that size make a group."""
    return max(1, _CELLS_TOGETHER // max(1, n_rows * n_columns))


def describe_growth(sample: Sample, rules: Rules) -> Hashable:
    """All that can differ between fits with the same settings. Equal ones can share levels."""
    shapes = tuple(rules.choose_shape(column).spec for column in sample.schema.columns)
    classes = None if sample.classes is None else tuple(sample.classes.tolist())
    costs = None if sample.costs is None else sample.costs.tobytes()
    return sample.schema.columns, shapes, classes, costs, sample.weighting, rules.least_rows


def group_samples(samples: Sequence[Sample], rules: Rules) -> list[Sequence[Sample]]:
    """The samples in order, in groups that can share their levels."""
    first = samples[0]
    size = count_together(len(first.rows), len(first.schema))
    if first.store is not None or not can_share_levels(rules):
        size = 1
    return [samples[start : start + size] for start in range(0, len(samples), size)]


def grow_side_by_side(samples: Sequence[Sample], rules: Rules, threads: Threads) -> list[Tree]:
    """The tree of each sample, as `grow` would give it. They share their columns and classes."""
    stacked, roots = _stack(samples)
    rows = store_rows(stacked, rules, threads).resample(stacked, roots)
    return grow_trees(rows, rules, threads)


def start_side_by_side(samples: Sequence[Sample]) -> Rows:
    """A root for each sample."""
    if len(samples) == 1:
        return start_rows(samples[0])
    stacked, roots = _stack(samples)
    return start_rows(stacked).resample(stacked, roots)


def can_share_levels(rules: Rules) -> bool:
    """Whether a tree is the same when others grow beside it.

    It is not if a plugin draws lots, learns from all the rows, or stops on validation rows.
    """
    shapes = rules.numeric_split, rules.categorical_split
    plugins = (rules.criterion, rules.gaps, *shapes, *rules.constraints, *rules.stopping)
    ties = (*rules.split_ties, *rules.label_ties)
    draws_lots = (
        any("rng" in plugin.inputs for plugin in (*plugins, *ties))
        or rules.criterion.asks(rules.criterion.choose, "rng")
        or rules.gaps.asks(rules.gaps.stand_ins, "rng")
    )
    learns = any(shape.learn for shape in shapes) or rules.pick_columns is not None
    return not (draws_lots or learns or rules.stops_on_validation)


def _stack(samples: Sequence[Sample]) -> tuple[Sample, list[Ints]]:
    """One sample of their rows end to end, and each one's rows in it."""
    X, y, weights = map(np.concatenate, zip(*(sample.own for sample in samples), strict=True))
    is_weighted = any(sample.weights is not None for sample in samples)
    stacked = attrs.evolve(
        samples[0], X=X, y=y, weights=weights if is_weighted else None, rows=np.arange(len(y))
    )
    starts = offsets(np.array([len(sample.rows) for sample in samples]))
    return stacked, np.split(stacked.rows, starts[1:-1])
