"""Warnings of rows and columns that are matched by position, and perhaps should not be."""

from collections.abc import Mapping, Sequence
from typing import Any

from treehood import Schema, Table
from treehood.cells import warn
from treehood.text import listing, quote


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


def warn_of_positions(labels: Sequence[str], fitted_on: Sequence[str], owner: str) -> None:
    warn(
        f"The columns are labelled {listing(labels)}, but the {owner} was fitted on "
        f"{listing(fitted_on)}. They are matched by position; if that is right, pass arrays."
    )


def check_file_width(schema: Schema, table: Table, owner: str) -> None:
    """Warn if the made-up names x0, x1 and so on came from files of different widths."""
    ours, theirs = schema.columns[0].file_width, table.columns and table.columns[0].file_width
    if ours and theirs and ours != theirs and set(schema.names) <= set(table.names):
        warn(
            f"These rows come from a file of {theirs} columns and no header, but the {owner} "
            f"was fitted on one of {ours}, so x0, x1 and so on may be other columns. Read the "
            "file with schema=model.schema_."
        )
