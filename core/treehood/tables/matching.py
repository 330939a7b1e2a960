"""Checks of rows and labels that may not belong together as they were given."""

from collections.abc import Iterable, Mapping
from typing import Any

from treehood.errors import DataError, warn
from treehood.tables.values import lookalikes
from treehood.text import quote


def check_row_order(given: Mapping[Any, Any], noun: str = "") -> None:
    """Rows are paired by position. Refuse those that pandas would pair otherwise, by their index.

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
            raise DataError(
                f"The index of {name} has the same labels as that of {first_name}, in another "
                "order, so it is unclear which rows belong together. To pair them by label, "
                "reorder one with .loc[other.index]; to pair them by position, use .to_numpy()."
            )


def warn_of_lookalikes(name: str, labels: Iterable[Any]) -> None:
    groups = lookalikes(labels)
    if groups:
        warn(
            f"The target {quote(name)} has labels that differ only by case or "
            f"spaces: {groups}. Each is a class of its own; if they are one, spell it one way."
        )
