"""What a model must know of all of a table's chunks before it can encode any."""

from collections.abc import Iterable
from functools import reduce

import attrs
import numpy as np

from treehood import Array, Column, DataError, Schema, SettingError
from treehood.arrays import Floats, Ints
from treehood.errors import warn
from treehood.estimators.greedy import Greedy
from treehood.estimators.in_parts import note_table
from treehood.tables.inputs import unpack
from treehood.tables.labels import read_labels, read_targets
from treehood.tables.values import show_value
from treehood.threads import Threads
from treehood_compiled.binned.bins import MOST_BINS, Bins
from treehood_compiled.binned.codes import Codes
from treehood_compiled.binned.column_census import ColumnCensus, Steps
from treehood_compiled.binned.intake import Chunk, Intake
from treehood_compiled.binned.quantiles import check_categories

_CHANGED = (
    "The table gave other rows when it was read again. It is read more than once, so it must not "
    "change during the fit, and a function must start from the first row at each call."
)


@attrs.frozen(eq=False)
class Targets:
    """What some rows' targets add up to."""

    task: str
    values: Array
    """The classes or, in regression, the least and the greatest target."""
    totals: Floats
    """Each class's weight. Without classes, there is one total."""
    steps: Steps
    ordered: Column | None
    """The target's column, if that gives the classes an order."""

    @classmethod
    def of(cls, chunk: Chunk, task: str) -> "Targets":
        if task == "classification":
            values, codes = read_labels(chunk.y, len(chunk.X))
            first, last = map(show_value, values[codes[[0, -1]]].tolist())
            steps = attrs.evolve(Steps.of(codes), first=first, last=last)
        else:
            y = read_targets(chunk.y, len(chunk.X))
            values = np.array([y.min(), y.max()])
            codes = np.zeros(len(y), np.int64)
            steps = Steps.of(y)
        totals = np.bincount(codes, chunk.weights).astype(np.float64)
        return cls(task, values, totals, steps, chunk.ordered_target)

    def then(self, later: "Targets") -> "Targets":
        """Of these rows and those that follow them."""
        steps = self.steps.then(later.steps)
        values = _concatenate_alike(self.values, later.values)
        totals = np.concatenate([self.totals, later.totals])
        if self.task != "classification":
            extremes = np.array([values.min(), values.max()])
            return Targets(self.task, extremes, totals.sum(keepdims=True), steps, None)
        classes, codes = read_labels(values, len(values))
        if self.ordered != later.ordered:
            raise DataError(
                "The table's parts declare different orders for the target. Give all of them the "
                "same ordered categories."
            )
        totals = np.bincount(codes, totals).astype(np.float64)
        return Targets(self.task, classes, totals, steps, self.ordered)

    @property
    def are_sorted(self) -> bool:
        """Whether each class's rows stand together, or the numbers only rise or only fall."""
        n_changes = self.steps.n_rises + self.steps.n_falls
        if self.task == "classification":
            return 0 < n_changes == len(self.values) - 1
        return 0 < n_changes == max(self.steps.n_rises, self.steps.n_falls)

    def encode(self, chunk: Chunk) -> Array:
        """The chunk's class numbers, or its targets."""
        if self.task != "classification":
            return read_targets(chunk.y, len(chunk.X))
        number = {label: place for place, label in enumerate(self.values.tolist())}
        labels, own_numbers = read_labels(chunk.y, len(chunk.X))
        found = [number.get(label, number.get(show_value(label))) for label in labels.tolist()]
        if None in found:
            raise DataError(_CHANGED)
        numbers: Ints = np.array(found)[own_numbers]
        return numbers


@attrs.frozen(eq=False)
class Census:
    """Of some rows that follow one another. The censuses of a table's chunks join into its own."""

    n_rows: int = 0
    n_present: int = 0
    """The rows that weigh something."""
    n_unlabelled: int = 0
    columns: dict[str, ColumnCensus] = attrs.field(factory=dict)
    named: bool = True
    targets: Targets | None = None
    is_weighted: bool = False

    @classmethod
    def of(cls, chunk: Chunk, intake: Intake) -> "Census":
        if not len(chunk.X):
            return cls(n_unlabelled=chunk.n_unlabelled)
        columns = {}
        for series in unpack(chunk.X).columns:
            name = series.column.name
            may_identify = intake.drops_identifiers and chunk.X.named and name not in chunk.declared
            columns[name] = ColumnCensus.of(series.column, series.floats(), may_identify)
        return cls(
            n_rows=len(chunk.X),
            n_present=len(intake.list_present(chunk)),
            n_unlabelled=chunk.n_unlabelled,
            columns=columns,
            named=chunk.X.named,
            targets=Targets.of(chunk, intake.task),
            is_weighted=chunk.weights is not None,
        )

    @staticmethod
    def joined(parts: Iterable["Census"]) -> "Census":
        return reduce(Census.then, parts, Census())

    def then(self, later: "Census") -> "Census":
        """Of these rows and those that follow them. The columns keep their first order."""
        n_unlabelled = self.n_unlabelled + later.n_unlabelled
        if self.targets is None or later.targets is None:
            return attrs.evolve(self if self.n_rows else later, n_unlabelled=n_unlabelled)
        odd = self.columns.keys() ^ later.columns.keys()
        if odd:
            raise DataError(
                f"The table's parts differ in the column {min(odd)!r}. Give every part the same "
                "columns."
            )
        return Census(
            n_rows=self.n_rows + later.n_rows,
            n_present=self.n_present + later.n_present,
            n_unlabelled=n_unlabelled,
            columns={name: one.then(later.columns[name]) for name, one in self.columns.items()},
            named=self.named,
            targets=self.targets.then(later.targets),
            is_weighted=self.is_weighted or later.is_weighted,
        )

    def tell(self, model: Greedy) -> "Encoder":
        """Have the model note what it would of a table in memory, and say how to encode that."""
        targets = self.targets
        if targets is None:
            raise DataError("The table has no row with a target, which leaves none to learn from.")
        if not targets.totals.any():
            raise DataError("The weights are all zero, which leaves no row to learn from.")
        if self.n_unlabelled:
            n_read = self.n_rows + self.n_unlabelled
            warn(f"Dropped {self.n_unlabelled:,} of {n_read:,} rows for lack of a label.")
        columns = list(self.columns.values())
        identifiers = [
            place
            for place, column in enumerate(columns)
            if column.is_identifier(self.n_rows, targets.are_sorted)
        ]
        schema = Schema(tuple(column.describe() for column in columns), self.named)
        gap_shares = 1 - np.array([column.n_filled for column in columns]) / self.n_rows
        classes = targets.values if targets.task == "classification" else None
        schema = note_table(model, schema, identifiers, gap_shares, classes)
        for place, column in enumerate(columns):
            if column.categories is None and place not in schema.identifiers:
                check_categories(column.column.name, MOST_BINS + 1)
        if not self.n_present:
            raise SettingError("class_weight is zero for every row, which leaves none to learn.")
        return Encoder(schema, targets, self.is_weighted)


@attrs.frozen(eq=False)
class Encoder:
    """Turns chunks into codes, now that the whole table's columns and classes are known."""

    schema: Schema
    targets: Targets
    is_weighted: bool

    def encode(
        self, chunks: Iterable[Chunk], n_rows: int, bins: Bins, threads: Threads
    ) -> tuple[Codes, Array, Floats | None]:
        """Those chunks' codes, their class numbers or targets, and their own weights."""
        codes = Codes(bins, np.empty((len(self.schema), n_rows), bins.code_type))
        target_type: type = np.float64
        if self.targets.task == "classification":
            target_type = np.uint8 if len(self.targets.values) < 128 else np.int64
        y: Array = np.empty(n_rows, target_type)
        weights = np.empty(n_rows) if self.is_weighted else None
        start = 0
        for chunk in chunks:
            stop = start + len(chunk.X)
            if stop > n_rows:
                raise DataError(_CHANGED)
            if stop > start:
                codes.write(start, self.schema.encode(chunk.X), threads)
                y[start:stop] = self.targets.encode(chunk)
                if weights is not None:
                    weights[start:stop] = 1 if chunk.weights is None else chunk.weights
            start = stop
        if start < n_rows:
            raise DataError(_CHANGED)
        return codes, y, weights


def _concatenate_alike(first: Array, second: Array) -> Array:
    """Labels end to end. If some are text then all are, since "7" may have come as 7."""
    if first.dtype.kind == second.dtype.kind != "O":
        return np.concatenate([first, second])
    values = [*first.tolist(), *second.tolist()]
    if any(isinstance(value, str) for value in values):
        values = [show_value(value) for value in values]
    return np.array(values, object)
