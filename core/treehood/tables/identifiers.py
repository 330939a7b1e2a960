"""Columns that say which row this is, and not what it is like: names, keys and row numbers."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from treehood.arrays import Array
from treehood.errors import warn
from treehood.tables.cells import argument, lookalikes
from treehood.tables.column import Column
from treehood.text import quote

FEWEST_VALUES = 10
"""With fewer rows than this, an ordinary column's values may well all differ."""

_ROW_NUMBERS = "it only numbers the rows"
_NAMED_AS_ID = re.compile(
    r"(?i:(^|[\W_])(id|key)$)|[a-z](Id|ID)$"
    r"|(?i:^(index|idx|no\.?|nr|#|row.?(id|no|num|number)?|unnamed: 0)$)"
)


def describe_identifier(column: Column, values: Array, n_columns: int) -> str | None:
    """Why the column only tells rows apart, or None if it does more. Gaps are NaN, or code -1.

    >>> describe_identifier(Column("n", "number"), np.arange(1, 13), n_columns=3)
    'it only numbers the rows'
    """
    if column.kind == "number" and n_columns > 1:  # a lone number is all there is to learn from
        return _ROW_NUMBERS if _numbers_the_rows(column.name, values) else None
    n_values = len(column.categories)
    if not column.is_category or n_values < FEWEST_VALUES:
        return None
    n_present = np.count_nonzero(values >= 0)
    is_many = n_values == n_present or n_values > max(20, n_present / 4)
    return f"{n_values:,} values" if is_many else None


def warn_of_identifiers(reasons: Mapping[str, str]) -> None:
    """One warning for all such columns, categories first, given what is wrong with each."""
    if reasons:
        reasons = dict(sorted(reasons.items(), key=lambda pair: pair[1] == _ROW_NUMBERS))
        found = ", ".join(f"{quote(name)} ({reason})" for name, reason in reasons.items())
        warn(
            f"Many-valued columns: {found}. A model that uses one memorizes its rows and learns "
            "nothing about new ones. To leave them out, add "
            f"--ignore {argument(reasons)} (in Python, ignore={list(reasons)} or drop them from X)."
        )


def _numbers_the_rows(name: str, values: Array) -> bool:
    """Whether it counts up from 0 or 1, or is named as an ID and holds distinct whole numbers."""
    if len(values) < FEWEST_VALUES:
        return False
    # A count may skip a tenth of its numbers, since rows get dropped. Most columns fail at once.
    may_count = 0 <= values[0] <= 1 and len(values) - 1 <= values[-1] <= 1.1 * len(values)
    if not ((may_count and (np.diff(values) > 0).all()) or _NAMED_AS_ID.search(name)):
        return False
    return not (values % 1).any() and len(np.unique(values)) == len(values)


def warn_of_lookalikes(name: str, labels: Iterable[Any]) -> None:
    if groups := lookalikes(labels):
        warn(
            f"The target {quote(name)} has labels that differ only by case or "
            f"spaces: {groups}. Each is a class of its own; if they are one, spell it one way."
        )
