"""Refusing plugins that do not suit the target: its number of columns, or its loss."""

import attrs
import numpy as np

from treehood.errors import PluginError, SettingError
from treehood.trees.added_criterion import AddedCriterion
from treehood.trees.answers import Answers
from treehood.trees.rows import start_rows
from treehood.trees.rules import Rules
from treehood.trees.sample import Sample

_N_ROWS = 2_000
"""The test takes so many rows. A small table's are repeated, which outweighs any prior."""


def check_several_targets(sample: Sample, rules: Rules) -> None:
    """Refuse the shapes and constraints that read the rows' one target, or bound its answers."""
    if sample.targets is None:
        return
    shapes = {rules.choose_shape(sample.schema.columns[place]) for place in sample.split_columns}
    for plugin in (*shapes, *rules.constraints):
        reads_y = "y" in plugin.inputs or plugin.asks(getattr(plugin, "learn", None), "y")
        if reads_y or plugin is rules.bounded_by:
            raise sample.targets.refuse(plugin.title)


def require_loss(sample: Sample, rules: Rules) -> None:
    """Refuse a criterion that needs a `loss` for its mistakes to be counted, and declares none."""
    criterion = rules.criterion
    if isinstance(criterion, AddedCriterion) and sample.targets is not None:
        for target in range(len(sample.targets)):
            alone = attrs.evolve(rules, criterion=criterion.single)
            require_loss(sample.select_target(target), alone)
    if sample.several is not None:
        return
    counts_squares = not (sample.n_classes or sample.loss_function or sample.leaf)
    if counts_squares and criterion.leaf_value and not _estimates_target(sample, rules):
        raise SettingError(
            f"{criterion.title} has leaves that do not estimate the target, so pruning and "
            "validation cannot count their squared error as mistakes. Declare each row's loss, as "
            "in @treehood.criterion(..., loss=lambda answer, y, side: ...), or limit the tree with "
            "max_depth or min_samples_leaf instead."
        )


def _estimates_target(sample: Sample, rules: Rules) -> bool:
    """Whether a root's answer lies near its targets, and follows them when they all move.

    A mean or a median is always within one standard deviation of the mean.
    """
    rows = sample.rows[np.linspace(0, len(sample.rows), _N_ROWS, endpoint=False).astype(np.int64)]
    weights = sample.weights_of(rows)
    y = sample.y[rows]
    mean = np.average(y, weights=weights)
    spread = np.sqrt(np.average((y - mean) ** 2, weights=weights))
    if y.min() == y.max():
        return True
    part = attrs.evolve(sample, X=sample.X.take(rows, axis=0), weights=weights, store=None)
    part = attrs.evolve(part, rows=np.arange(_N_ROWS))
    # The fit's own generator is left alone, so the test does not change the tree.
    rules = attrs.evolve(rules, rng=lambda: np.random.default_rng(0))

    def answer(targets: np.ndarray) -> float:
        root_rows = start_rows(attrs.evolve(part, y=targets))
        root = root_rows.count()
        Answers(root_rows.sample, rules, root.counts[0]).answer(root_rows, root)
        return float(root.values[0])

    before = answer(y)
    if abs(before - mean) > 1.001 * spread:
        return False
    try:
        moved = answer(y + spread) - before
    except PluginError:  # it takes only some targets, such as 0 and 1
        return not sample.side
    return bool(0.5 * spread < moved < 1.5 * spread)
