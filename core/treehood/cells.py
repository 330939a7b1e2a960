"""What a plugin needs to build a `Table` itself, as `@reader(typed=True)` does.

A `Table` is made of `Series`. `as_series` makes one of a list or an array, and `category_series` of
distinct values and a code for each row, which is `GAP` for a gap. `positions` finds the columns
that an option such as `ignore` gives by name or position.
"""

from treehood.tables.inputs import as_series, positions
from treehood.tables.series import GAP, Series, category_series

__all__ = ["GAP", "Series", "as_series", "category_series", "positions"]
