"""Warnings of rows and columns that are matched by position, and perhaps should not be."""

from collections.abc import Mapping
from typing import Any

from treehood.errors import warn
from treehood.text import quote


def check_row_order(given: Mapping[Any, Any], noun: str = "") -> None:
    """Rows are paired by position. Warn where pandas would pair them otherwise, by their index.

    `given` has arguments by name or, with a `noun` for them, the user's own things.
    """
    indexed = [
        (f"{noun} {quote(name)}" if noun else name, data.index)
        for name, data in given.items()
        if hasattr(getattr(data, "index", None), "equals")
    ]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if not first.equals(index) and len(first) == len(index) and set(first) == set(index):
            warn(
                f"The index of {name} has the same labels as that of {first_name}, in another "
                "order. Rows are paired by position. To pair them by label, reorder one with "
                ".loc[other.index]; if the order is right, use .to_numpy()."
            )
            return
