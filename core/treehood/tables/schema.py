"""What `fit` learns of X: its schema, and its matrix."""

from collections.abc import Sized
from functools import lru_cache
from typing import Any

from treehood.arrays import Floats
from treehood.tables.column import Column
from treehood.tables.inputs import Names, bare_names, positions, unpack
from treehood.tables.matrix import check_finite, plain_matrix
from treehood.tables.table import Schema, Table, as_table


def learn_schema(X: Any, categorical: Names | None = ()) -> tuple[Schema, Floats]:
    """The schema of X, and X encoded by it. A C-ordered float64 array is not copied."""
    none_declared = categorical is None or (isinstance(categorical, Sized) and not len(categorical))
    matrix = plain_matrix(X) if none_declared else None
    if matrix is not None:
        schema = _bare_schema(matrix.shape[1])
        return schema, check_finite(matrix, schema.names)
    return as_table(X, categorical).encode()


@lru_cache(maxsize=16)
def _bare_schema(width: int) -> Schema:
    return Schema(tuple(Column(name, "number") for name in bare_names(width)), named=False)


def list_declared(X: Any, categorical: Names | None, schema: Schema) -> set[int]:
    """The places of the columns that the user asked to have read as categories."""
    declared = set(positions(categorical, schema.names))
    if isinstance(X, Table):
        for place, series in enumerate(unpack(X).columns):
            if series.declared and series.is_coded:
                declared.add(place)
    return declared
