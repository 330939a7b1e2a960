"""What a reader needs to type its own cells, as `@reader(typed=True)` does. Plugins may use these.

A `Table` is made of `Series`. Each is built from its distinct values and a code for each row.
"""

from treehood.errors import suggest, warn
from treehood.tables.cells import (
    EXACT,
    argument,
    factorize,
    likeness,
    lookalikes,
    plain,
    show_value,
    tidy,
    to_date,
    to_number,
)
from treehood.tables.inputs import as_series, refuse_repeats, unpack
from treehood.tables.series import (
    GAP,
    Series,
    category_series,
    date_series,
    narrowest,
    number_series,
)
from treehood.tables.table import positions
from treehood.tables.vectors import FEW, are_strays, check_inferred, from_levels, with_gaps

__all__ = [
    "EXACT", "FEW", "GAP", "Series", "are_strays", "argument", "as_series", "category_series",
    "check_inferred", "date_series", "factorize", "from_levels", "likeness", "lookalikes",
    "narrowest", "number_series", "plain", "positions", "refuse_repeats", "show_value", "suggest",
    "tidy", "to_date", "to_number", "unpack", "warn", "with_gaps",
]  # fmt: skip
