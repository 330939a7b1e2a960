"""What is known of one column of a table in chunks, in memory that does not grow with the rows."""

from typing import Any

import attrs
import numpy as np

from treehood import Array, Column, DataError
from treehood.arrays import Floats
from treehood.tables import identifiers
from treehood.tables.values import in_order, show_value
from treehood_compiled.binned.bins import MOST_BINS
from treehood_compiled.binned.quantiles import check_categories

MOST_KEYS = 1 << 20
"""Of a column that is named as an ID, so many values are remembered to see whether any repeats."""


@attrs.frozen
class Steps:
    """How a column's values change from each row to the next."""

    first: Any
    last: Any
    n_rises: int
    n_falls: int
    n_ones: int
    """The rises and falls of exactly 1."""

    @classmethod
    def of(cls, values: Array) -> "Steps":
        steps = np.diff(values)
        kinds = steps > 0, steps < 0, np.abs(steps) == 1
        return cls(values[0], values[-1], *(int(np.count_nonzero(kind)) for kind in kinds))

    def then(self, later: "Steps") -> "Steps":
        """Of these rows and those that follow them."""
        if isinstance(self.last, str):  # labels have no order, so any change counts as a rise
            between = Steps.of(np.array([0, self.last != later.first]))
        else:
            between = Steps.of(np.array([self.last, later.first]))
        return Steps(
            first=self.first,
            last=later.last,
            n_rises=self.n_rises + between.n_rises + later.n_rises,
            n_falls=self.n_falls + between.n_falls + later.n_falls,
            n_ones=self.n_ones + between.n_ones + later.n_ones,
        )


@attrs.frozen(eq=False)
class ColumnCensus:
    """A column's kind, its categories, and the clues to whether it only identifies the rows."""

    column: Column
    n_filled: int
    may_identify: bool
    """False if the user wants it learned from, whatever it holds."""
    categories: frozenset[Any] | None
    """None once they are too many to hold, and nearly all differ."""
    keys: Floats | None
    """The lowest values, while it is named as an ID and holds whole numbers that all differ."""
    steps: Steps | None
    """While it holds whole numbers and no gap."""

    @classmethod
    def of(cls, column: Column, values: Floats, may_identify: bool) -> "ColumnCensus":
        filled = values[~np.isnan(values)]
        keys = None
        steps = None
        if may_identify and column.kind == "number":
            if identifiers.is_named_as_id(column.name):
                keys = _list_keys(filled)
            elif not identifiers.is_named_as_time(column.name) and _are_whole(values):
                steps = Steps.of(values)
        categories = frozenset(column.categories if column.is_category else ())
        if column.is_category:
            column = attrs.evolve(column, categories=())
        return cls(column, len(filled), may_identify, categories, keys, steps)._within_limit()

    def then(self, later: "ColumnCensus") -> "ColumnCensus":
        """Of these rows and those that follow them. Rows with only gaps have no say in the kind."""
        filled = self if self.n_filled or not later.n_filled else later
        column = filled.column
        if filled.categories is not None:  # or else they would grow with the rows
            spellings = {*self.column.spellings, *later.column.spellings}
            column = attrs.evolve(column, spellings=tuple(sorted(spellings)))
        if not (self.n_filled and later.n_filled):
            return attrs.evolve(filled, column=column, steps=None)
        _check_alike(self.column, later.column)
        categories = None
        keys = None
        steps = None
        if self.categories is not None and later.categories is not None:
            categories = self.categories | later.categories
        if self.keys is not None and later.keys is not None:
            keys = _list_keys(np.concatenate([self.keys, later.keys]))
        if self.steps is not None and later.steps is not None:
            steps = self.steps.then(later.steps)
        n_filled = self.n_filled + later.n_filled
        may_identify = self.may_identify and later.may_identify
        joined = ColumnCensus(column, n_filled, may_identify, categories, keys, steps)
        return joined._within_limit()

    def is_identifier(self, n_rows: int, is_sorted_by_target: bool) -> bool:
        """What `find_identifiers` would say of the whole column."""
        if not self.may_identify or n_rows < identifiers.FEWEST_ROWS:
            return False
        if self.column.is_category:
            n_values = self.n_filled if self.categories is None else len(self.categories)
            return identifiers.names_the_rows(n_values, self.n_filled, n_rows)
        if self.keys is not None:
            return identifiers.is_mostly_filled(self.n_filled, n_rows)
        if self.steps is None or max(self.steps.n_rises, self.steps.n_falls) < n_rows - 1:
            return False
        return is_sorted_by_target and identifiers.counts_by_ones(self.steps.n_ones, n_rows - 1)

    def describe(self) -> Column:
        """The column of the whole table. Where its categories were too many, it has none."""
        if not self.column.is_category or self.categories is None:
            return self.column
        categories = self.categories
        if any(isinstance(category, str) for category in categories):
            categories = frozenset(map(show_value, categories))  # "7" may have come as 7
        return attrs.evolve(self.column, categories=tuple(in_order(categories)))

    def _within_limit(self) -> "ColumnCensus":
        """Too many categories are refused at once, unless they look like names of the rows."""
        if self.categories is None or len(self.categories) <= MOST_BINS:
            return self
        n_values = len(self.categories)
        names_rows = identifiers.names_the_rows(n_values, self.n_filled, self.n_filled)
        if not (self.may_identify and names_rows):
            check_categories(self.column.name, n_values)
        return attrs.evolve(self, categories=None)


def _are_whole(values: Floats) -> bool:
    """The first few values settle it for most columns."""
    return all((some == np.floor(some)).all() for some in (values[:8], values))


def _list_keys(values: Floats) -> Floats | None:
    keys = np.sort(values, kind="stable")  # which only merges runs that are sorted already
    return keys[:MOST_KEYS] if identifiers.are_distinct_whole_numbers(keys) else None


def _check_alike(first: Column, other: Column) -> None:
    if (other.kind, other.utc) != (first.kind, first.utc):
        difference = f"the kind {other.kind}"
    elif first.categories != other.categories:
        difference = "another order"
    else:
        return
    raise DataError(
        f"Column {first.name!r} is of the kind {first.kind} in one part of the table, and of "
        f"{difference} in another. Store it one way, or read it with --categorical "
        "(categorical= in Python)."
    )
