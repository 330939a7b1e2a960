"""What an estimator warns of: input that gives an answer, though hardly the one that was meant.

Nothing here is said inside `inner_fits`, and none of it reads a whole table of ordinary numbers.
"""

from treehood_cautions.inner import inner_fits
from treehood_cautions.matching import check_file_width, check_row_order, warn_of_positions
from treehood_cautions.new_rows import check_new_rows, measure_gaps
from treehood_cautions.training import (
    check_empty_rows,
    check_loss,
    check_table,
    check_training,
    check_weights,
)

__all__ = [
    "check_empty_rows",
    "check_file_width",
    "check_loss",
    "check_new_rows",
    "check_row_order",
    "check_table",
    "check_training",
    "check_weights",
    "inner_fits",
    "measure_gaps",
    "warn_of_positions",
]
