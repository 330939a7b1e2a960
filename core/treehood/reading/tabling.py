"""Columns of cells become tables, chunk after chunk, the same way."""

from collections.abc import Callable, Iterator
from itertools import islice

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.errors import DataError
from treehood.reading.bulk import Texts
from treehood.reading.gathering import Gathered, gather
from treehood.reading.job import Job, Record
from treehood.reading.kinds import Habits, TextColumn, Undecided
from treehood.reading.plans import Plan
from treehood.tables.cells import show_value
from treehood.tables.column import Column
from treehood.tables.series import Series, convert
from treehood.tables.table import Table
from treehood.tables.texts import to_number
from treehood.tables.vectors import check_inferred, with_gaps
from treehood.text import listing, quote

Cells = Gathered | Texts | Series


@attrs.define
class TableMaker:
    """Types each column as its plan says, and keeps what earlier chunks have shown."""

    plans: list[Plan]
    job: Job
    habits: Habits = attrs.Factory(Habits)
    kinds: dict[str, str] = attrs.Factory(dict)
    marks: dict[str, str] = attrs.Factory(dict)
    markers: set[str] = attrs.Factory(set)

    def tables(self, records: Iterator[Record]) -> Iterator[Table]:
        """Rows of text as tables."""
        places = [plan.place for plan in self.plans]
        while True:
            lines, columns = gather(islice(records, self.job.options.rows), places)
            if not len(lines):
                return
            yield self.table(lines, lambda plan: columns[plan.place])  # noqa: B023

    def table(self, lines: Array, cells_of: Callable[[Plan], Cells]) -> Table:
        """One chunk. `cells_of` gives a column as texts, or as values that already have a kind."""
        typed: dict[int, Series] = {}
        for may_wait in (True, False):
            for plan in self.plans:
                if plan.place not in typed:
                    try:
                        typed[plan.place] = self._series(cells_of(plan), lines, plan, may_wait)
                    except Undecided:
                        continue
        found = sorted(self.markers - {""})
        notes = self.job.notes + ([f"Took {listing(found)} for a missing value."] if found else [])
        series = [self._remembering(typed[plan.place]) for plan in self.plans]
        return Table(series, len(lines), notes=notes)

    def _remembering(self, series: Series) -> Series:
        """The series, with how its file was written, for a model to read its next file by.

        Every column gets the file's decimal mark, since a model may keep any few of them.
        """
        job, name = self.job, series.column.name
        if job.options.schema:
            return series
        used = set(self.marks.values())
        mark = (
            job.options.decimal or self.marks.get(name) or (min(used) if len(used) == 1 else None)
        )
        dates = self.habits.dates.get(quote(name))
        column = attrs.evolve(
            series.column,
            missing=job.options.missing,
            decimal=mark,
            dates=dates,
            file_width=job.width,
        )
        return attrs.evolve(series, column=column)

    def _series(self, cells: Cells, lines: Array, plan: Plan, may_wait: bool) -> Series:
        job, schema = self.job, self.job.options.schema
        if isinstance(cells, Series):
            return _apply_plan(cells, plan, job)
        if isinstance(cells, Gathered):
            if cells.blocks and (numbers := self._block_numbers(cells, lines, plan)):
                return numbers
            cells = cells.levels()
        if schema and not plan.known:
            # A column that the model does not read must not stop a prediction, nor sway one.
            aside = Job(job.options, job.unit, job.delimiter)
            habits = Habits(set(self.habits.marks))
            column = TextColumn(cells, lines, plan, aside, habits)
            try:
                series = column.read(plan.wanted, may_wait)
            except DataError:
                series = column.categories()
        else:
            column = TextColumn(cells, lines, plan, job, self.habits)
            series = column.read(plan.wanted or self.kinds.get(plan.name), may_wait)
            if column.texts:
                self.kinds.setdefault(plan.name, series.column.kind)
            if column.mark:
                self.marks[plan.name] = column.mark
        self.markers |= column.markers
        if schema:
            return attrs.evolve(series, text=column.as_found(), declared=True)
        return series

    def _block_numbers(self, cells: Gathered, lines: Array, plan: Plan) -> Series | None:
        """A column that came mostly as floats, if its other cells leave no doubt either."""
        column = TextColumn(cells.levels_outside_blocks(), lines, plan, self.job, self.habits)
        if series := column.beside(cells.floats(len(lines))):
            self.markers |= column.markers
            self.marks[plan.name] = "."
        return series


def _apply_plan(series: Series, plan: Plan, job: Job) -> Series:
    """Values that came with a kind, after the markers and the kind that were asked for."""
    try:
        if plan.missing:
            levels, codes = series.levels()
            markers = {*plan.missing, *map(to_number, plan.missing)}
            found = (
                show_value(one) in markers or (type(one) is not bool and one in markers)
                for one in levels
            )
            gaps = np.array([*found, False])[codes]
            series = with_gaps(series.take(~gaps), gaps)
        if plan.wanted == "number" and series.column.kind != "number" and not plan.known:
            series = convert(series, Column(plan.name, "number"))
        elif plan.wanted == "category" and not plan.known:
            series = series.as_categories()
        elif not job.options.schema:
            check_inferred(series)
    except DataError as error:
        raise job.error(str(error)) from None
    return series
