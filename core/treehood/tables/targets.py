"""The target that `Table.split_target` takes out: its column, its rows and its values' type."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from treehood.arrays import Array, Ints
from treehood.errors import DataError, warn
from treehood.tables.cells import EXACT, factorize, show_value, tidy
from treehood.tables.column import Column
from treehood.tables.inputs import as_series
from treehood.tables.series import Series, convert, narrowest
from treehood.text import plural, quote

FEWEST_ALIKE = 10
"""In fewer rows than this, a true target may well have one value."""


class TargetChoice(NamedTuple):
    """The default target, and why each column after it could not be one."""

    name: str
    passed_over: dict[str, str]


def choose_target(columns: Iterable[tuple[Series, Ints | None]]) -> TargetChoice:
    """The last column that could be a target. Each comes with how many rows each value stands for.

    The first column is never reached, since nothing would be left to learn from.
    """
    columns = list(columns)
    passed_over: dict[str, str] = {}
    for series, counts in reversed(columns[1:]):
        reason = _rule_out(series, counts)
        if reason is None:
            return TargetChoice(series.column.name, passed_over)
        passed_over[series.column.name] = reason
    return TargetChoice(columns[-1][0].column.name, {})


def _rule_out(series: Series, counts: Ints | None) -> str | None:
    gaps = series.gaps()
    if gaps.all():
        return "it is empty"
    if (len(gaps) if counts is None else counts.sum()) < FEWEST_ALIKE:
        return None
    present = series.data[~gaps]
    if (present == present[0]).all():
        return "it has only one value"
    return "it is mostly empty" if np.average(gaps, weights=counts) > 0.5 else None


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
