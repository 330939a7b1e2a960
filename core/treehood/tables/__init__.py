"""Tables in memory, and the schema that a model remembers."""

from treehood.tables.column import Column
from treehood.tables.labels import read_labels, read_targets, read_weights
from treehood.tables.schema import learn_schema
from treehood.tables.table import Schema, Table, as_table

__all__ = [
    "Column",
    "Schema",
    "Table",
    "as_table",
    "learn_schema",
    "read_labels",
    "read_targets",
    "read_weights",
]
