"""Which column is the target, and whether it holds labels, where the user has not said."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.tables.targets import MOST_CLASSES
from treehood.text import listing

if TYPE_CHECKING:
    from treehood.reading.read import TableParts

FEWEST_AMOUNTS = 12
"""From this many whole values to `MOST_CLASSES`, a target may be labels or amounts."""


class UnclearTaskError(treehood.SettingError):
    """A target may be labels or amounts, and the user has to say which."""


@attrs.frozen
class DefaultTarget:
    """The column that was taken as the target, and why."""

    name: str
    reason: str
    passed_over: Mapping[str, str]
    """The columns after it, each with why it could not be a target. They are left out."""


def find_default_target(
    table: "treehood.Table | TableParts", taken: Sequence[str | None]
) -> DefaultTarget:
    """The table's own choice of target. The `taken` columns have another job, such as weights."""
    free = [name for name in table.names if name not in taken] or list(table.names)
    name, passed_over = table.choose_target([one for one in table.names if one not in free])
    if name is None and passed_over:
        raise treehood.DataError(
            f"No column looks like a target: {list_reasons(passed_over)}. Name it with --target."
        )
    if name is not None and name == table.class_column:
        return DefaultTarget(name, "the file's class", {})
    reason = "the last column that could be one" if passed_over else "the last column"
    return DefaultTarget(name or free[-1], reason, passed_over)


def list_reasons(passed_over: Mapping[str, str]) -> str:
    return listing((f"{name} ({why})" for name, why in passed_over.items()), quoted=False)


def infer_task(
    y: Array, tasks: Sequence[str], name: str, is_declared: bool = False, n_rows: int | None = None
) -> str:
    """Numbers are regression if any has a fraction, or if they are too varied to be labels.

    So is a target that `is_declared` numeric. `tasks` are those that the learner does. Given
    `n_rows`, y need hold only the distinct values.

    >>> both = ("classification", "regression")
    >>> infer_task(np.array([0, 1, 1, 2]), both, "y"), infer_task(np.arange(6), both, "y")
    ('classification', 'regression')
    """
    if y.dtype.kind not in "iuf":
        return "classification"
    if (y % 1).any():
        return "regression"
    if "regression" not in tasks or "classification" not in tasks:
        return tasks[0]
    n_values = len(np.unique(y))
    if is_declared or n_values > MOST_CLASSES or n_values > max(4, (n_rows or len(y)) / 2):
        return "regression"
    if n_values >= FEWEST_AMOUNTS:
        raise UnclearTaskError(
            f"The target {name!r} has {n_values} whole values, from {y.min():.0f} to "
            f"{y.max():.0f}. If they are amounts, such as counts, give --task regression. If "
            "they are labels, give --task classification. In Python it is task=."
        )
    return "classification"
