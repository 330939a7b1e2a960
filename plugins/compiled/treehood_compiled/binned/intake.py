"""How each chunk of a table becomes rows, targets and weights."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from treehood import Column, SettingError, Table
from treehood.arrays import Floats, Ints
from treehood.estimators.greedy import Greedy
from treehood.estimators.in_parts import drops_identifiers
from treehood.tables.inputs import as_series, positions, unpack
from treehood.tables.labels import read_labels, read_weights
from treehood.tables.matching import check_row_order
from treehood.tables.parsing import Form
from treehood.tables.schema import list_declared
from treehood.tables.survey import Survey
from treehood.tables.table import Schema, type_table
from treehood.tables.targets import own_values
from treehood.tables.text_in_memory import settle_frames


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
    ordered_target: Column | None
    """The target's column, if that gives the classes an order."""


@attrs.frozen(eq=False)
class Intake:
    """The model's settings that bear on reading a chunk. Dask's workers are sent only these."""

    task: str
    categorical: Any
    class_weight: Any
    drops_identifiers: bool
    forms: dict[str, Form] | None = None
    """How to read each column of text, once that is settled."""

    @classmethod
    def of(cls, model: Greedy) -> "Intake":
        side_columns: Any = () if model.side_columns is None else model.side_columns
        if len(np.atleast_1d(side_columns)):
            raise SettingError(
                "side_columns must keep their exact values, and a table in chunks or partitions "
                "keeps only its bins. Read the table whole, with treehood.read_table."
            )
        class_weight = getattr(model, "class_weight", None)
        return cls(model.task, model.categorical, class_weight, drops_identifiers(model))

    def survey_text(self, X: Any, y: Any, weights: Any) -> Survey:
        """What a chunk shows of how the table's text is written. A `Table` is typed already."""
        if isinstance(X, Table):
            return Survey()
        source = unpack(X)
        as_they_are = self._name_untyped(source.names, y, weights)
        survey = Survey.of(X, as_they_are)
        for name, values in zip(source.names, source.columns, strict=True):
            if name not in as_they_are and name not in survey.columns:
                # Another chunk may have text in this column, and then these numbers count too.
                survey.column(name).add(as_series(name, values))
        return survey

    def settle(self, survey: Survey) -> "Intake":
        """The intake that reads every chunk's text as that of the whole table would be read."""
        texts = {name: column for name, column in survey.columns.items() if column.has_text}
        return attrs.evolve(self, forms=settle_frames(attrs.evolve(survey, columns=texts)))

    def must_settle(self, X: Any, y: Any, weights: Any) -> bool:
        """Whether a chunk has text that cannot be read before all the chunks have been surveyed."""
        if self.forms is not None or isinstance(X, Table):
            return False
        return bool(Survey.of(X, self._name_untyped(unpack(X).names, y, weights)).columns)

    def read(self, X: Any, y: Any, weights: Any) -> Chunk:
        """`y` and `weights` are values, or the names of columns of X."""
        check_row_order({"X": X, "y": y, "sample_weight": weights})
        categorical = self._name_categorical(unpack(X).names, y, weights)
        table = type_table(X, categorical, self.forms or {})
        declared = list_declared(X, categorical, Schema(table.columns, table.named))
        declared_names = frozenset(table.names[place] for place in declared)

        n_read = len(table)
        ordered_target = _find_order(table.select(y) if isinstance(y, str) else y)
        if isinstance(y, str):
            table, y = _split_target(table, y)
        if weights is None or (isinstance(weights, str) and weights == table.weight_column):
            weights = table.weights
        elif isinstance(weights, str):
            name = weights
            weights = table[name]
            table = table.drop(name)
        if weights is not None:
            # One more row, since a chunk's own weights may all be 0.
            weights = np.asarray(read_weights(np.append(weights, 1), len(table) + 1))[:-1]
        return Chunk(table, y, weights, n_read - len(table), declared_names, ordered_target)

    def list_present(self, chunk: Chunk) -> Ints:
        """The rows that weigh something, both by their own weight and by that of their class."""
        is_present = np.ones(len(chunk.X), bool) if chunk.weights is None else chunk.weights > 0
        if hasattr(self.class_weight, "items") and len(chunk.X):
            weightless = {label for label, weight in self.class_weight.items() if weight == 0}
            labels, codes = read_labels(chunk.y, len(chunk.X))
            has_weight = [weightless.isdisjoint([one, str(one)]) for one in labels.tolist()]
            is_present &= np.array(has_weight)[codes]
        return is_present.nonzero()[0]

    def _name_untyped(self, names: Sequence[str], y: Any, weights: Any) -> list[str]:
        """The columns whose text stays as it is, as it would in a fit on the whole table."""
        known = [name for name in _list_names(y, weights) if name in names]
        return [*self._name_categorical(names, y, weights), *known]

    def _name_categorical(self, names: Sequence[str], y: Any, weights: Any) -> list[str]:
        """A position in `categorical` counts the columns of X, without the target and weights."""
        features = [name for name in names if name not in _list_names(y, weights)]
        places = positions(self.categorical, features, " to read as categories")
        return [features[place] for place in places]


def _list_names(y: Any, weights: Any) -> list[str]:
    return [given for given in (y, weights) if isinstance(given, str)]


def _split_target(table: Table, name: str) -> tuple[Table, Any]:
    """The rows that have a target, and their targets."""
    [target] = unpack(table.select(name)).columns
    table = table.drop(name)
    has_target = ~target.gaps()
    if not has_target.all():
        table = table.take(has_target)
        target = target.take(has_target)
    return table, own_values(target) if len(table) else ()


def _find_order(y: Any) -> Column | None:
    if isinstance(y, np.ndarray | list):
        return None
    column: Column = as_series("y", y if len(y.shape) == 1 else unpack(y).columns[0]).column
    return column if column.kind == "ordered" else None
