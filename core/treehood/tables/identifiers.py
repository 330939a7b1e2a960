"""Columns that say which row this is, and not what it is like: names, keys and row numbers.

A model that learns from one memorises its rows, and knows nothing about new ones.
"""

import re
from collections.abc import Sequence

import numpy as np

from treehood.arrays import Array, Floats
from treehood.tables.column import Column

FEWEST_ROWS = 30
"""In fewer rows than this, an ordinary column's values may well all differ."""
NEARLY_ALL = 0.9
"""Text names its rows if it has this many different values for each filled cell."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_NO_NAME = re.compile(
    r"\s*|unnamed:? ?\d*|_c0|(?-i:column1)|(__)?(index_)?level_\d+(__)?", re.IGNORECASE
)
_LAST_WORDS = {"id", "key", "no", "nr", "num", "number", "idx", "serial", "#"}
_WHOLE_NAMES = {"index", "row", "rowindex", "rowno", "rownum", "rownumber", "rownames", "sno"}
_NOT_IDS = ("aid", "acid", "bid", "grid", "humid", "lid", "lipid", "luid", "mid", "oid", "quid")
"""The endings of ordinary words, such as "paid", "valid" and "fluid"."""
_TIMES = {"year", "yr", "quarter", "month", "week", "day", "date", "hour", "minute", "time", "age"}


def find_identifiers(columns: Sequence[Column], matrix: Floats, target: Array | None) -> list[int]:
    """The places of the columns that only name or number the rows of an encoded table.

    `target` holds class numbers or targets, if there are any.

    >>> columns = [Column("PID", "number"), Column("year", "number")]
    >>> find_identifiers(columns, np.c_[np.arange(40), np.arange(1980, 2020)], None)
    [0]
    """
    if len(matrix) < FEWEST_ROWS:
        return []
    # A counter rises at the very start. Asking that of all columns at once spares most of them.
    steps = np.diff(matrix[:8], axis=0)
    rises = steps.min(axis=0) >= 1
    falls = steps.max(axis=0) <= -1
    found = []
    for place, column in enumerate(columns):
        values = matrix[:, place]
        if column.is_category:
            is_identifier = _is_text_that_names(column, values)
        elif column.kind != "number":
            is_identifier = False
        elif is_named_as_id(column.name):
            filled = np.sort(values[~np.isnan(values)])
            is_full = is_mostly_filled(len(filled), len(values))
            is_identifier = is_full and are_distinct_whole_numbers(filled)
        else:
            may_count = (rises[place] or falls[place]) and not is_named_as_time(column.name)
            is_identifier = may_count and _is_counter(values) and _is_sorted(target)
        if is_identifier:
            found.append(place)
    return found


def is_named_as_id(name: str) -> bool:
    """Whether a column's name says that it identifies the rows, or it has no name at all.

    >>> [is_named_as_id(name) for name in ("PassengerId", "order_no", "userid", "", "paid")]
    [True, True, True, True, False]
    """
    words = _split_words(name)
    if not words:
        return not any(character.isalnum() for character in name)
    if words[0] == "id" or words[-1] in _LAST_WORDS or "".join(words) in _WHOLE_NAMES:
        return True
    if words[-1].endswith("id"):
        return not words[-1].endswith(_NOT_IDS)
    return _NO_NAME.fullmatch(name) is not None


def _split_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def is_named_as_time(name: str) -> bool:
    """Whether a column's name says that it is a time, which may well count up."""
    return any(word.removesuffix("s") in _TIMES for word in _split_words(name))


def is_mostly_filled(n_filled: int, n_rows: int) -> bool:
    """Where most cells are empty, being filled is a clue in itself, so the column stays."""
    return 2 * n_filled >= n_rows


def names_the_rows(n_values: int, n_filled: int, n_rows: int) -> bool:
    """Whether text with so many different values, in so many filled cells, names its rows."""
    return is_mostly_filled(n_filled, n_rows) and n_values >= NEARLY_ALL * n_filled


def are_distinct_whole_numbers(ascending: Floats) -> bool:
    return not (ascending % 1).any() and bool(np.diff(ascending).all())


def counts_by_ones(n_ones: int, n_steps: int) -> bool:
    """Whether enough of a counter's steps are of 1. It may skip some, since rows get dropped."""
    return 3 * n_ones >= n_steps


def _is_text_that_names(column: Column, codes: Floats) -> bool:
    n_values = len(column.categories)
    if 2 * n_values < NEARLY_ALL * len(codes):  # which spares most columns the count
        return False
    return names_the_rows(n_values, int(np.count_nonzero(codes >= 0)), len(codes))


def _is_counter(values: Floats) -> bool:
    """Whether it counts up or down by ones."""
    steps = np.diff(values) * np.sign(values[1] - values[0])
    if not (steps >= 1).all() or (values % 1).any():
        return False
    return counts_by_ones(int(np.count_nonzero(steps == 1)), len(steps))


def _is_sorted(target: Array | None) -> bool:
    """Whether each class's rows stand together, or the numbers only rise or only fall."""
    if target is None:
        return False
    steps = np.diff(target)
    if not steps.any():
        return False
    if target.dtype.kind == "f":
        return bool((steps >= 0).all() or (steps <= 0).all())
    return bool(np.count_nonzero(steps) == np.count_nonzero(np.bincount(target)) - 1)
