"""Which column is the target, and whether it holds labels, where the user has not said."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.text import listing, quote

MOST_CLASSES = 20
"""Whole-number targets with more distinct values than this are measurements, not labels."""
FEWEST_AMOUNTS = 12
"""With fewer distinct values they are labels. From here to `MOST_CLASSES` they may be either."""


class UnclearTaskError(treehood.SettingError):
    """A target may be labels or amounts, and the user has to say which."""


@attrs.frozen
class TargetChoice:
    """The default target, and why."""

    name: str
    reason: str
    passed_over: tuple[tuple[str, str], ...] = ()
    """The columns after it, each with why it cannot be a target."""

    def list_passed_over(self) -> str:
        return listing((f"{name} ({why})" for name, why in self.passed_over), quoted=False)


def choose_target(table: treehood.Table, roles: Mapping[str | None, str]) -> TargetChoice:
    """The column that the file marks as its class, or else the last one that could be a target.

    `roles` names the columns that have another job, such as holding the weights.

    >>> table = treehood.as_table({"x": [1, 2], "y": ["a", "b"], "note": ["ok", "ok"]})
    >>> choice = choose_target(table, {})
    >>> choice.name, choice.passed_over
    ('y', (('note', 'one value'),))
    """
    last = table.names[-1]
    if f"Column {quote(last)} is marked as the class." in table.notes and last not in roles:
        return TargetChoice(last, "the file's class")
    passed_over: list[tuple[str, str]] = []
    # The first column is not tried: the target needs a column before it to be learned from.
    for name in reversed(table.names[1:]):
        fault = roles.get(name) or _find_fault(table.select(name))
        if fault is None:
            reason = "the last column that could be one" if passed_over else "the last column"
            return TargetChoice(name, reason, tuple(passed_over))
        passed_over.insert(0, (name, fault))
    # A table of one row or one column is judged by the fit.
    if len(table) > 1 and passed_over:
        found = TargetChoice(last, "", tuple(passed_over)).list_passed_over()
        raise treehood.DataError(f"No column looks like a target: {found}. Name it with --target.")
    return TargetChoice(last, "the last column")


def _find_fault(column: treehood.Table) -> str | None:
    """Why a column is hardly the target, such as a column of notes. None if it could be."""
    values = column.encode()[1][:, 0]
    known = values[~np.isnan(values)]
    if not len(known):
        return "empty"
    n_values = len(np.unique(known))
    if n_values == 1:
        return "one value"
    if len(known) < len(values) / 2:
        return "mostly empty"
    if column.columns[0].kind != "number" and n_values > max(MOST_CLASSES, len(known) / 2):
        return f"{n_values:,} labels in {len(known):,} rows"
    return None


def infer_task(y: Array, tasks: Sequence[str], name: str, is_declared: bool = False) -> str:
    """Numbers are regression if any has a fraction, or if they are too varied to be labels.

    So is a target that `is_declared` numeric. `tasks` are those that the learner does.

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
    if is_declared or n_values > MOST_CLASSES or n_values > max(4, len(y) / 2):
        return "regression"
    if n_values >= FEWEST_AMOUNTS:
        raise UnclearTaskError(
            f"The target {name!r} has {n_values} whole values, from {y.min():.0f} to "
            f"{y.max():.0f}. If they are amounts, such as counts, give --task regression. If "
            "they are labels, give --task classification. In Python it is task=."
        )
    return "classification"
