"""What another package's reader yields, read as the cells of a CSV would be."""

from collections.abc import Iterator, Sized
from functools import partial
from typing import Any

import attrs
import numpy as np

from treehood.components.reader import Reader
from treehood.errors import DataError
from treehood.reading.bulk import Texts
from treehood.reading.job import Job, Stored, flag
from treehood.reading.plans import Plan, plan_columns
from treehood.reading.tabling import TableMaker
from treehood.tables.cells import show_value
from treehood.tables.inputs import as_series, unpack
from treehood.tables.series import Series
from treehood.tables.table import Table
from treehood.tables.vectors import with_gaps
from treehood.text import quote


def chunk_tables(chunks: Iterator[Any], reader: Reader, job: Job) -> Iterator[Table]:
    """The chunks, joined or cut into tables of `options.rows` rows."""
    maker, most, done = TableMaker([], job), job.options.rows, 0
    names: list[str] = []
    for parts in _batches(chunks, reader, job):
        # A column that some chunk lacks is a gap there.
        names = list(dict.fromkeys([*names, *(name for part in parts for name in part.names)]))
        job.options = attrs.evolve(job.options, header=parts[0].named)
        job.width = None if parts[0].named else len(names)
        maker.plans = plan_columns(names, job)
        n_rows = sum(part.n_rows for part in parts)
        table = maker.table(np.arange(n_rows) + done + 1, partial(_cells, parts, names, job))
        done += n_rows
        if most is None:
            yield table
        else:
            yield from (table.take(slice(at, at + most)) for at in range(0, n_rows, most))


def _batches(chunks: Iterator[Any], reader: Reader, job: Job) -> Iterator[list[Any]]:
    """Chunks taken apart into columns, enough of them at a time to fill a table."""
    parts, n_rows = [], 0
    for chunk in chunks:
        if isinstance(chunk, Sized) and not len(chunk):
            continue
        try:
            parts.append(unpack(chunk))
        except DataError as error:
            raise job.error(f"{reader.title} yielded something that is no table. {error}") from None
        n_rows += parts[-1].n_rows
        if n_rows >= (job.options.rows or np.inf):
            yield parts
            parts, n_rows = [], 0
    if n_rows:
        yield parts


def _cells(parts: list[Any], names: list[str], job: Job, plan: Plan) -> Texts | Series:
    """One column of all the parts. If it has text, it goes on as text, to be read as a CSV's."""
    series = _join([_piece(part, names[plan.place], plan, job) for part in parts])
    values = series.column.categories
    if series.declared or not any(isinstance(value, str) for value in values):
        return series
    # A number among the texts was stored as one, so no decimal mark is in doubt.
    texts = [Stored(show_value(v)) if type(v) in (int, float) else str(v) for v in values]
    return [*texts, ""], series.data % (len(texts) + 1)


def _piece(part: Any, name: str, plan: Plan, job: Job) -> Series:
    there = name in part.names
    values = part.columns[part.names.index(name)] if there else np.full(part.n_rows, np.nan)
    try:
        series = as_series(plan.name, values)
    except DataError as error:
        if job.options.schema and not plan.known:  # it must not stop a prediction
            return as_series(plan.name, [None if v is None else str(v) for v in values])
        raise job.error(f"{error} Or leave {quote(name)} out with {flag('ignore')}.") from None
    return attrs.evolve(series, column=attrs.evolve(series.column, name=plan.name))


def _join(pieces: list[Series]) -> Series:
    """The pieces end to end. One with nothing but gaps has no say in the kind."""
    if len(pieces) == 1:
        return pieces[0]
    gaps = [piece.gaps() for piece in pieces]
    filled = [piece.take(~gap) for piece, gap in zip(pieces, gaps, strict=True) if not gap.all()]
    first = (filled := filled or [pieces[0].take(slice(0))])[0]
    if all((one.column, one.data.dtype) == (first.column, first.data.dtype) for one in filled):
        joined = Series(first.column, np.concatenate([one.data for one in filled]))
    else:
        values = [
            one.data if one.column.kind == "date" else one.values().tolist() for one in filled
        ]
        joined = as_series(first.column.name, [value for some in values for value in some])
    if all(one.declared and one.column.is_category for one in filled):
        joined = joined.as_categories()
    return with_gaps(attrs.evolve(joined, declared=first.declared), np.concatenate(gaps))
