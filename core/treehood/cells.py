"""What a plugin needs to type cells itself, as `@reader(typed=True)` does. Plugins may use these.

A `Table` is made of `Series`. Each is built from its distinct values and a code for each row.
"""

from treehood.errors import suggest, warn
from treehood.tables.cells import EXACT, argument, likeness, lookalikes, show_value
from treehood.tables.inputs import as_series, unpack
from treehood.tables.labels import read_labels
from treehood.tables.series import (
    GAP,
    Series,
    category_series,
    narrowest,
)
from treehood.tables.table import positions

__all__ = [
    "EXACT", "GAP", "Series", "argument", "as_series", "category_series", "likeness", "lookalikes",
    "narrowest", "positions", "read_labels", "show_value", "suggest", "unpack", "warn",
]  # fmt: skip
