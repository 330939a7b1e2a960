"""A distance between rows that list what they have, such as baskets or symptoms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import treehood
from treehood import Array, Column
from treehood_distances.columns import Learned

_YES = {"true", "yes", "1"}
_NO = {"false", "no", "0"}
_INITIALS = ({"y": "yes", "n": "no"}, {"t": "true", "f": "false"})
"""A letter stands for its word only in a column of just that pair: "n" may also be north."""


def _find_absent(column: Column) -> float:
    """The encoded value that means "has it not"; NaN if there is none."""
    if not column.is_category:
        return 0
    words = [str(value).lower() for value in column.categories]
    for spelt_out in _INITIALS:
        if spelt_out.keys() >= set(words):
            words = [spelt_out[word] for word in words]
    for code, word in enumerate(words):
        if word in _NO:
            return code
    return -1 if _YES.issuperset(words) else np.nan  # after only "yes", the unseen value is "no"


def _learn_absences(columns: Sequence[Column]) -> Learned:
    return {
        "absent": [_find_absent(column) for column in columns],
        "is_category": [column.is_category for column in columns],
    }


@treehood.distance(metric=True, categories=True, gaps=True, own_units=True, learn=_learn_absences)
def jaccard(u: Array, v: Array, learned: Learned | None = None) -> Any:
    """1 - shared items / items in either row. What both rows lack does not count.

    A cell is an item unless it is 0, False, "no" or a gap. A column of only y and n, or t and f,
    is read as yes and no. Any other number means that the row has the item, and each category is
    an item of its own. Two rows with no items are 0 apart.

    >>> float(jaccard(np.array([1, 1, 1, 0, 0]), np.array([0, 1, 1, 1, 0])))
    0.5
    """
    learned = learned or {"absent": 0, "is_category": np.False_}
    in_u = (u != learned["absent"]) & ~np.isnan(u)
    in_v = (v != learned["absent"]) & ~np.isnan(v)
    in_both = in_u & in_v
    if learned["is_category"].any():
        in_both &= (u == v) | ~learned["is_category"]
    shared = in_both.sum(axis=-1)
    either = in_u.sum(axis=-1) + in_v.sum(axis=-1) - shared
    return (either - shared) / np.maximum(either, 1)
