"""A table that comes in chunks. One pass takes its census, and another turns it into codes."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from treehood import Array, Column, DataError, Schema, SettingError, Table, as_table
from treehood.arrays import Floats, Ints
from treehood.errors import warn
from treehood.tables.cells import in_order, show_value
from treehood.tables.inputs import unpack
from treehood.tables.labels import read_labels, read_targets, read_weights
from treehood.tables.matching import check_row_order
from treehood.tables.targets import own_values
from treehood.threads import Threads
from treehood_compiled.binned.bins import Bins
from treehood_compiled.binned.codes import Codes

NO_ROWS = "The table has no row with a target, which leaves none to learn from."
_CHANGED = (
    "The table gave other rows when it was read again. It is read more than once, so it must not "
    "change during the fit, and a function must start from the first row at each call."
)


@attrs.frozen(eq=False)
class Chunk:
    """Some rows, with their targets and their own weights."""

    X: Table
    y: Any
    weights: Floats | None
    n_unlabelled: int = 0
    """Rows that were dropped, for lack of a target."""

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any) -> "Chunk":
        """`y` and `weights` are values, or the names of columns of X."""
        check_row_order({"X": X, "y": y, "sample_weight": weights})
        table, n_unlabelled = as_table(X), 0
        if isinstance(y, str):
            [target] = unpack(table.select(y)).columns
            table, has_label = table.drop(y), ~target.gaps()
            if n_unlabelled := int(np.count_nonzero(~has_label)):
                table, target = table.take(has_label), target.take(has_label)
            y = own_values(target) if len(table) else ()
        if isinstance(weights, str):
            table, weights = table.drop(weights), table[weights]
        if weights is not None:  # one more row, since a chunk's own weights may all be 0
            weights = np.append(weights, 1)
            weights = np.asarray(read_weights(weights, len(table) + 1))[:-1]
        return cls(table, y, weights, n_unlabelled)


@attrs.frozen(eq=False)
class Census:
    """What a model must know of all the rows before it can encode any."""

    schema: Schema
    n_rows: int
    n_unlabelled: int
    n_gaps: Ints
    targets: Array
    """The classes or, in regression, the least and the greatest target."""
    class_totals: Floats
    """Each class's weight. Without classes, there is one total."""
    is_weighted: bool

    @classmethod
    def of(cls, chunk: Chunk, task: str, categorical: Any) -> tuple["Census", Floats]:
        """A chunk's census, and its matrix, in which categories have numbers of its own."""
        table, n_rows = as_table(chunk.X, categorical), len(chunk.X)
        schema, matrix = Schema(table.columns, table.named), np.zeros(table.shape)
        targets, totals = np.zeros(0), np.zeros(0)
        if n_rows:
            schema, matrix = table.encode()
            if task == "classification":
                targets, codes = read_labels(chunk.y, n_rows)
            else:
                y, codes = read_targets(chunk.y, n_rows), np.zeros(n_rows, np.int64)
                targets = np.array([y.min(), y.max()])
            totals = np.bincount(codes, chunk.weights).astype(np.float64)
        n_gaps, is_weighted = np.isnan(matrix).sum(axis=0), chunk.weights is not None
        return cls(schema, n_rows, chunk.n_unlabelled, n_gaps, targets, totals, is_weighted), matrix

    @classmethod
    def joined(cls, parts: Sequence["Census"], task: str) -> "Census":
        n_unlabelled = sum(part.n_unlabelled for part in parts)
        first, *others = parts = [part for part in parts if part.n_rows] or parts[:1]
        for other in others:
            if other.schema.names != first.schema.names:
                odd = set(other.schema.names) ^ set(first.schema.names)
                raise DataError(
                    f"The table's parts differ in {f'the column {min(odd)!r}' if odd else 'order'}."
                    " Give every part the same columns, in the same order."
                )
        columns = tuple(
            _join_columns(
                [part.schema.columns[place] for part in parts if part.n_gaps[place] < part.n_rows]
                or [column]
            )
            for place, column in enumerate(first.schema.columns)
        )
        targets, totals = _join_targets(parts, task) if others else (first.targets, None)
        return cls(
            Schema(columns, first.schema.named),
            sum(part.n_rows for part in parts),
            n_unlabelled,
            np.sum([part.n_gaps for part in parts], axis=0),
            targets,
            first.class_totals if totals is None else totals,
            first.is_weighted,
        )

    def tell(self, model: Any, sampled: Floats) -> None:
        """Have the model note what it would of a table in memory. It checks the `sampled` rows."""
        if not self.class_totals.any():
            raise DataError("The weights are all zero, which leaves no row to learn from.")
        if self.n_unlabelled:
            n_read = self.n_rows + self.n_unlabelled
            warn(f"Dropped {self.n_unlabelled:,} of {n_read:,} rows for lack of a label.")
        model._remember(self.schema)
        model._gap_shares = self.n_gaps / self.n_rows
        if model.task == "classification":
            model._read_labels(self.targets, len(self.targets))

    def encode(
        self, chunks: Iterable[Chunk], n_rows: int, bins: Bins, task: str, threads: Threads
    ) -> tuple[Codes, Array, Floats | None]:
        """Those chunks' codes, their class numbers or targets, and their own weights."""
        codes = Codes(bins, np.empty((len(self.schema), n_rows), bins.code_type))
        label_type = np.uint8 if len(self.targets) < 128 else np.int64
        y = np.empty(n_rows, label_type if task == "classification" else np.float64)
        weights, start = np.empty(n_rows) if self.is_weighted else None, 0
        number = {label: place for place, label in enumerate(self.targets.tolist())}
        for chunk in (chunk for chunk in chunks if len(chunk.X)):
            if (stop := start + len(chunk.X)) > n_rows:
                raise DataError(_CHANGED)
            codes.write(start, self.schema.encode(chunk.X), threads)
            if task == "classification":
                labels, own_numbers = read_labels(chunk.y, len(chunk.X))
                found = [number.get(one, number.get(show_value(one))) for one in labels.tolist()]
                if None in found:
                    raise DataError(_CHANGED)
                y[start:stop] = np.array(found)[own_numbers]
            else:
                y[start:stop] = read_targets(chunk.y, len(chunk.X))
            if weights is not None:
                weights[start:stop] = chunk.weights
            start = stop
        if start < n_rows:
            raise DataError(_CHANGED)
        return codes, y, weights


def refuse_side_columns(model: Any) -> None:
    if len(np.atleast_1d(() if model.side_columns is None else model.side_columns)):
        raise SettingError(
            "side_columns must keep their exact values, and a table in chunks or partitions keeps "
            "only its bins. Read the table whole, with treehood.read_table."
        )


def _join_columns(columns: list[Column]) -> Column:
    first = columns[0]
    for other in columns:
        is_alike = (other.kind, other.utc) == (first.kind, first.utc)
        if not is_alike or (first.kind == "ordered" and other.categories != first.categories):
            raise DataError(
                f"Column {first.name!r} is of the kind {first.kind} in one part of the table, and "
                f"of {'another order' if is_alike else f'the kind {other.kind}'} in another. Store "
                "it one way, or read it with --categorical (categorical= in Python)."
            )
    if not first.is_category:
        return first
    categories = set(_spell_alike([column.categories for column in columns]))
    return attrs.evolve(first, categories=tuple(in_order(categories)))


def _spell_alike(parts: Sequence[Sequence[Any]]) -> list[Any]:
    """The parts' values, end to end. A reader gives "7" as 7 in a chunk that has no word in it."""
    is_text = any(part and all(isinstance(value, str) for value in part) for part in parts)
    return [show_value(value) if is_text else value for part in parts for value in part]


def _join_targets(parts: Sequence[Census], task: str) -> tuple[Array, Floats]:
    if len({part.targets.dtype.kind for part in parts}) == 1:
        targets = np.concatenate([part.targets for part in parts])
    else:
        targets = np.array(_spell_alike([part.targets.tolist() for part in parts]), object)
    totals = np.concatenate([part.class_totals for part in parts])
    if task != "classification":
        return np.array([targets.min(), targets.max()]), totals.sum(keepdims=True)
    classes, codes = read_labels(targets, len(targets))
    return classes, np.bincount(codes, totals).astype(np.float64)
