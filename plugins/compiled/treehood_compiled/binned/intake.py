"""How each chunk of a table becomes rows, targets and weights."""

from typing import Any

import attrs
import numpy as np

from treehood import SettingError, Table, as_table
from treehood.arrays import Floats, Ints
from treehood.estimators.greedy import Greedy
from treehood.estimators.in_parts import drops_identifiers
from treehood.tables.inputs import unpack
from treehood.tables.labels import read_labels, read_weights
from treehood.tables.matching import check_row_order
from treehood.tables.schema import list_declared
from treehood.tables.table import Schema, positions
from treehood.tables.targets import own_values


@attrs.frozen(eq=False)
class Chunk:
    """Some rows, with their targets and their own weights."""

    X: Table
    y: Any
    weights: Floats | None
    n_unlabelled: int
    """Rows that were dropped, for lack of a target."""
    declared: frozenset[str]
    """The columns that the user asked to have read as categories."""


@attrs.frozen(eq=False)
class Intake:
    """The model's settings that bear on reading a chunk. Dask's workers are sent only these."""

    task: str
    categorical: Any
    class_weight: Any
    drops_identifiers: bool

    @classmethod
    def of(cls, model: Greedy) -> "Intake":
        side_columns = () if model.side_columns is None else model.side_columns
        if len(np.atleast_1d(side_columns)):
            raise SettingError(
                "side_columns must keep their exact values, and a table in chunks or partitions "
                "keeps only its bins. Read the table whole, with treehood.read_table."
            )
        class_weight = getattr(model, "class_weight", None)
        return cls(model.task, model.categorical, class_weight, drops_identifiers(model))

    def read(self, X: Any, y: Any, weights: Any) -> Chunk:
        """`y` and `weights` are values, or the names of columns of X."""
        check_row_order({"X": X, "y": y, "sample_weight": weights})
        roles = [name for name in (y, weights) if isinstance(name, str)]
        features = [name for name in unpack(X).names if name not in roles]
        places = positions(self.categorical, features, " to read as categories")
        categorical = [features[place] for place in places]
        table = as_table(X, categorical)
        declared = list_declared(X, categorical, Schema(table.columns, table.named))
        declared_names = frozenset(table.names[place] for place in declared)

        n_read = len(table)
        if isinstance(y, str):
            table, y = _split_target(table, y)
        if isinstance(weights, str):
            name = weights
            weights = table[name]
            table = table.drop(name)
        if weights is not None:
            # One more row, since a chunk's own weights may all be 0.
            weights = np.asarray(read_weights(np.append(weights, 1), len(table) + 1))[:-1]
        return Chunk(table, y, weights, n_read - len(table), declared_names)

    def list_present(self, chunk: Chunk) -> Ints:
        """The rows that weigh something, both by their own weight and by that of their class."""
        is_present = np.ones(len(chunk.X), bool) if chunk.weights is None else chunk.weights > 0
        if hasattr(self.class_weight, "items") and len(chunk.X):
            weightless = {label for label, weight in self.class_weight.items() if weight == 0}
            labels, codes = read_labels(chunk.y, len(chunk.X))
            has_weight = [weightless.isdisjoint([one, str(one)]) for one in labels.tolist()]
            is_present &= np.array(has_weight)[codes]
        return is_present.nonzero()[0]


def _split_target(table: Table, name: str) -> tuple[Table, Any]:
    """The rows that have a target, and their targets."""
    [target] = unpack(table.select(name)).columns
    table = table.drop(name)
    has_target = ~target.gaps()
    if not has_target.all():
        table = table.take(has_target)
        target = target.take(has_target)
    return table, own_values(target) if len(table) else ()
