"""The target that `Table.split_target` takes out: its column, its rows and its values' type."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from treehood.arrays import Array, Ints
from treehood.errors import DataError, warn
from treehood.tables.column import Column
from treehood.tables.inputs import as_series
from treehood.tables.series import Series, convert, narrowest
from treehood.tables.survey import MOST_TEXTS
from treehood.tables.values import EXACT, factorize, show_value, tidy
from treehood.text import plural, quote

MOST_CLASSES = 20
"""Up to this many labels, a column may be a target however few rows it has."""


class TargetChoice(NamedTuple):
    """The default target, or None if no column could be one; and why each after it could not."""

    name: str | None
    passed_over: dict[str, str]


class ColumnValues(NamedTuple):
    """A column, or a sample of it with how many rows each value stands for."""

    series: Series
    counts: Ints | None = None
    is_thinned: bool = False


def choose_target(columns: Sequence[str], find: Callable[[str], ColumnValues]) -> TargetChoice:
    """The last of those columns that could be a target.

    The first is not tried, since a target needs a column before it to be learned from.
    """
    passed_over: dict[str, str] = {}
    for name in reversed(columns[1:]):
        reason = _rule_out(find(name))
        if reason is None:
            return TargetChoice(name, passed_over)
        passed_over = {name: reason, **passed_over}
    return TargetChoice(None, passed_over)


def _rule_out(column: ColumnValues) -> str | None:
    """Why a column is hardly the target, as one of notes is not. None if it could be."""
    series = column.series
    counts = np.ones(len(series.data), np.int64) if column.counts is None else column.counts
    is_filled = ~series.gaps()
    values = series.data[is_filled]
    n_filled = counts[is_filled].sum()
    if not n_filled:
        return "empty"
    if (values == values[0]).all() and counts.sum() > 1:
        return "one value"
    if n_filled < counts.sum() / 2:
        return "mostly empty"
    if series.column.kind == "number":
        return None
    n_labels = len(np.unique(values))
    if column.is_thinned or n_labels > MOST_TEXTS:
        return f"over {MOST_TEXTS:,} labels"
    if n_labels > max(MOST_CLASSES, n_filled / 2):
        return f"{n_labels:,} labels in {n_filled:,} rows"
    return None


def labelled_rows(target: Series) -> Array:
    name = quote(target.column.name)
    gaps = target.gaps()
    if gaps.all():
        raise DataError(
            f"The target column {name} has no values. Choose another with --target (in Python, "
            "pass its name to split_target)."
        )
    if gaps.any():
        warn(f"Dropped {gaps.sum():,} of {plural(len(gaps), 'row')} for lack of a label in {name}.")
    return ~gaps


def own_values(target: Series) -> Array:
    """The targets, in a type that prints as they stood and that tells labels from measurements."""
    data = target.data
    categories = target.column.categories
    if target.is_coded and narrowest(categories).dtype.kind in "fO":
        return np.array([show_value(category) for category in categories], object)[data]
    if data.dtype.kind == "f" and (np.abs(data) <= EXACT).all() and not (data % 1).any():
        return data.astype(np.int64)
    return narrowest(data.tolist()) if data.dtype == object else target.values().copy()


def values_like(target: Series, like: Any) -> Array:
    """The targets, each as the equal value in `like`, and otherwise of the same type."""
    known = as_series(target.column.name, like)
    if not known.is_coded:
        if target.column.kind != known.column.kind:
            target = convert(target, known.column)
        return own_values(target)
    column = Column(target.column.name, "category", known.column.categories, from_text=True)
    levels, codes = target.levels()
    is_text = all(isinstance(category, str) for category in column.categories)
    if is_text and target.text is not None:
        spelt, spellings = factorize([tidy(cell) for cell in target.text])
        meant = np.empty(len(spelt), np.int64)
        meant[spellings] = codes
        exact = set(column.categories)
        levels = [
            text if text in exact else levels[code]
            for text, code in zip(spelt, meant.tolist(), strict=True)
        ]
        codes = spellings
    labels = [
        column.categories[code] if code >= 0 else show_value(level) if is_text else level
        for level, code in zip(levels, column.codes_of(levels), strict=True)
    ]
    return narrowest(labels)[codes]
