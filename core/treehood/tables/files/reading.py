"""`read_table` and `read_chunks`."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import attrs

from treehood.arrays import Ints
from treehood.errors import DataError, SettingError
from treehood.tables.cells import listing, quote
from treehood.tables.files.arff import is_arff, read_arff
from treehood.tables.files.delimited import delimited_records
from treehood.tables.files.gathering import Gathered, gather
from treehood.tables.files.job import Job, Options, Record
from treehood.tables.files.kinds import Habits, TextColumn, Undecided
from treehood.tables.files.layout import find_table
from treehood.tables.files.orange import is_orange, read_orange
from treehood.tables.files.parquet import parquet_tables
from treehood.tables.files.plans import Plan, plan_columns, remembering
from treehood.tables.files.sources import Source, name_of, opened, text_lines
from treehood.tables.files.workbooks import sheet_records
from treehood.tables.schema import Schema
from treehood.tables.series import Series
from treehood.tables.table import Names, Table


def read_table(
    source: Source,
    *,
    ignore: Names | None = (),
    categorical: Names | None = (),
    numeric: Names | None = (),
    missing: str | Iterable[str] | None = None,
    header: bool = True,
    delimiter: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    skip: int | None = None,
    schema: Schema | None = None,
) -> Table:
    """Read CSV, TSV, ARFF, a workbook or Parquet, gzipped or not, from a path, "-" or an open file.

    ignore, categorical, numeric: columns to leave out, or to read as that kind.
    missing: the texts that mark a gap, in place of ?, NA and the like. An empty cell always does.
    header: false if the first row is data. The columns are then x0, x1 and so on.
    delimiter, decimal, dates: the separator, the decimal mark and a `strptime` format, where the
        file does not show them.
    sheet: a workbook's sheet, by name or position.
    skip: how many lines lie above the table.
    schema: a model's. Its columns are read as it says, and `Table.text` has every cell as it stood.

    >>> from io import StringIO
    >>> table = read_table(StringIO("size;pet\\n1,5;cat\\nNA;dog\\n"))
    >>> table["size"].tolist()
    [1.5, nan]
    >>> table.notes[:2]
    ('Columns are separated by semicolons.', 'Numbers have a decimal comma.')
    """
    options = Options(
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        missing=missing,
        header=header,
        delimiter=delimiter,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        sheet=sheet,
        skip=skip,
        schema=schema,
    )
    [table] = _tables(source, None, Job(name_of(source), options))
    return table


def read_chunks(source: Source, *, rows: int = 20_000, **options: Any) -> Iterator[Table]:
    """A file as tables of up to `rows` rows, holding one at a time. Options are `read_table`'s.

    Without a `schema`, a column keeps the kind that its first values gave it.
    """
    if not isinstance(rows, int) or rows < 1:
        raise SettingError(f"rows= must be a whole number of 1 or more, not {quote(rows)}.")
    return _tables(source, rows, Job(name_of(source), Options(**options)))


def _tables(source: Source, rows: int | None, job: Job) -> Iterator[Table]:
    with opened(source, job) as (kind, stream):
        if kind == "parquet":
            tables = parquet_tables(stream, rows, job)
        else:
            plans, records, habits = _text_table(kind, stream, job)
            tables = _TextReader(plans, job, habits).tables(records, rows)
        empty = True
        for table in tables:
            empty = False
            yield table
    if empty:
        raise job.error("it has column names but no rows.")


def _text_table(kind: str, stream: Any, job: Job) -> tuple[list[Plan], Iterator[Record], Habits]:
    if kind == "workbook":
        records = sheet_records(stream, job)
    else:
        lines = iter(text_lines(stream, job))
        head = list(islice(lines, 1))
        while head[-1].lstrip()[:1] in "%" and (line := next(lines, None)):
            head.append(line)
        if is_arff(head):
            return *read_arff(chain(head, lines), job), Habits({"."})
        records = delimited_records(chain(head, lines), job)
        head = list(islice(records, 3))
        records = chain(head, records)
        if is_orange(head, job):
            return *read_orange(records, job), Habits()
    names, records = find_table(records, job)
    return plan_columns(names, job), records, Habits()


@attrs.define
class _TextReader:
    """Types rows of text, chunk after chunk, the same way."""

    plans: list[Plan]
    job: Job
    habits: Habits = attrs.Factory(Habits)
    kinds: dict[str, str] = attrs.Factory(dict)
    marks: dict[str, str] = attrs.Factory(dict)
    markers: set[str] = attrs.Factory(set)

    def tables(self, records: Iterator[Record], rows: int | None) -> Iterator[Table]:
        while (table := self._table(islice(records, rows))) is not None:
            yield table

    def _table(self, records: Iterator[Record]) -> Table | None:
        lines, columns = gather(records, [plan.place for plan in self.plans])
        if not len(lines):
            return None
        typed: dict[int, Series] = {}
        for may_wait in (True, False):
            for plan in self.plans:
                if plan.place not in typed:
                    try:
                        typed[plan.place] = self._series(columns[plan.place], lines, plan, may_wait)
                    except Undecided:
                        continue
                    del columns[plan.place]
        found = sorted(self.markers - {""})
        notes = self.job.notes + ([f"Took {listing(found)} for a missing value."] if found else [])
        series = [self._remembering(typed[plan.place]) for plan in self.plans]
        return Table(series, len(lines), notes=notes)

    def _remembering(self, series: Series) -> Series:
        """Every column gets the file's decimal mark, since a model may keep any few of them."""
        job, name = self.job, series.column.name
        if job.options.schema:
            return series
        used = set(self.marks.values())
        mark = (
            job.options.decimal or self.marks.get(name) or (min(used) if len(used) == 1 else None)
        )
        dates = self.habits.dates.get(quote(name))
        return remembering(series, job, decimal=mark, dates=dates, file_width=job.width)

    def _series(self, cells: Gathered, lines: Ints, plan: Plan, may_wait: bool) -> Series:
        job, schema = self.job, self.job.options.schema
        if schema and not plan.known:
            # A column that the model does not read must not stop a prediction, nor sway one.
            aside = Job(job.name, job.options, job.unit, job.delimiter)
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
