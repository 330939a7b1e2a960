"""Which column is the target, and whether it holds labels, where the user has not said."""

import csv
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.tables.targets import MOST_CLASSES
from treehood.text import listing, plural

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


def list_targets(given: str | Sequence[str] | None, columns: Collection[str]) -> list[str]:
    """The names in a list, or in a text with commas, unless a column has that very name.

    >>> list_targets("a, b", ["a", "b"]), list_targets("a, b", ["a, b"])
    (['a', 'b'], ['a, b'])
    """
    if not isinstance(given, str):
        return list(dict.fromkeys(given or ()))
    if given in columns or "," not in given:
        return [given]
    [names] = csv.reader([" ".join(given.splitlines())], skipinitialspace=True)
    return list(dict.fromkeys(name.strip() for name in names))


def refuse_several(names: Sequence[str], who: str) -> None:
    if len(names) > 1:
        raise treehood.SettingError(
            f"{who} takes one target, and there are {len(names):,}: {listing(names)}. Name one of "
            "them, and leave the others out with --ignore. fit, predict and evaluate take several."
        )


def take_targets(
    table: treehood.Table,
    names: Sequence[str],
    task: str | None,
    tasks: Sequence[str],
    declared_numbers: Collection[str],
) -> tuple[treehood.Table, dict[str, Array], str]:
    """The other columns, each target's values, and the task: inferred, unless it is given."""
    if len(names) > 1:
        table = drop_unlabelled(table, names)
    X = table
    values = {}
    own_tasks = {}
    for name in names:
        X, y = X.split_target(name)
        is_number = table.select(name).columns[0].kind == "number"
        own_tasks[name] = task or "classification"
        if task is None and is_number:
            own_tasks[name] = infer_task(y, tasks, name, name in declared_numbers)
        has_fractions = is_number and bool((y % 1).any())
        if own_tasks[name] == "classification" and (has_fractions or y.dtype.kind == "M"):
            y = np.array([text for text in table.text(name) if text], object)
        values[name] = y
    return X, values, agree_on_task(own_tasks)


def agree_on_task(own_tasks: Mapping[str, str]) -> str:
    """The one task of all the targets."""
    examples = {task: name for name, task in own_tasks.items()}
    if len(examples) > 1:
        raise UnclearTaskError(
            f"The target {examples['classification']!r} looks like labels, and "
            f"{examples['regression']!r} like amounts. One model learns targets of one kind. If "
            "they are, name it with --task (task= in Python). If not, fit a model for each."
        )
    return next(iter(examples))


def drop_unlabelled(table: treehood.Table, names: Sequence[str]) -> treehood.Table:
    """Without the rows that lack any of several targets."""
    has_gap = np.isnan(table.select(names).encode()[1]).any(axis=1)
    if has_gap.all():
        raise treehood.DataError(f"No row has a value for each of the targets {listing(names)}.")
    if not has_gap.any():
        return table
    warnings.warn(
        f"Dropped {has_gap.sum():,} of {plural(len(table), 'row')} for lack of a value in one of "
        f"the targets {listing(names)}.",
        treehood.TreehoodWarning,
        stacklevel=2,
    )
    return table.take(~has_gap)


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
