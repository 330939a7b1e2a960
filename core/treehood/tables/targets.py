"""The target that `Table.split_target` takes out: which rows have one, and its values' type."""

from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError, warn
from treehood.tables.cells import EXACT, show_value
from treehood.tables.column import Column
from treehood.tables.inputs import as_series
from treehood.tables.series import Series, convert, narrowest
from treehood.tables.texts import tidy
from treehood.tables.values import factorize
from treehood.text import plural, quote


def labelled_rows(target: Series) -> Array:
    name, gaps = quote(target.column.name), target.gaps()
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
    data, categories = target.data, target.column.categories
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
    column = Column(target.column.name, "category", known.column.categories)
    levels, codes = target.levels()
    is_text = all(isinstance(category, str) for category in column.categories)
    if is_text and target.text is not None:
        spelt, spellings = factorize([tidy(cell) for cell in target.text])
        meant = np.empty(len(spelt), np.int64)
        meant[spellings] = codes
        exact = set(column.categories)
        levels = [
            s if s in exact else levels[m] for s, m in zip(spelt, meant.tolist(), strict=True)
        ]
        codes = spellings
    labels = [
        column.categories[code] if code >= 0 else show_value(level) if is_text else level
        for level, code in zip(levels, column.codes_of(levels), strict=True)
    ]
    return narrowest(labels)[codes]
