"""Files and frames as typed columns, and the schema that a model remembers."""

from treehood.tables.column import Column
from treehood.tables.files.reading import read_chunks, read_table
from treehood.tables.inputs import as_table, warn_of_row_order
from treehood.tables.labels import read_labels, read_targets, read_weights
from treehood.tables.schema import Schema, learn_schema
from treehood.tables.table import Table

__all__ = [
    "Column",
    "Schema",
    "Table",
    "as_table",
    "learn_schema",
    "read_chunks",
    "read_labels",
    "read_table",
    "read_targets",
    "read_weights",
    "warn_of_row_order",
]
