"""Parquet, whose columns come typed."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from treehood.errors import DataError
from treehood.tables.cells import quote, show_value, to_number
from treehood.tables.column import Column
from treehood.tables.files.job import Job
from treehood.tables.files.plans import Declared, Plan, plan_columns, remembering
from treehood.tables.files.spellings import TIMES_OF_DAY, seconds_of_day
from treehood.tables.series import Series
from treehood.tables.table import Table
from treehood.tables.vectors import as_series, check_inferred, with_gaps


def parquet_tables(stream: IO[bytes], rows: int | None, job: Job) -> Iterator[Table]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise job.error("Parquet needs pyarrow: pip install 'treehood[parquet]'.") from None
    try:
        file = pyarrow.parquet.ParquetFile(stream)
        # pandas stores a frame's row labels under such names.
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        plans = plan_columns(names, job, [Declared(aside=name in index) for name in names])
        stored = [names[plan.place] for plan in plans]
        for batch in file.iter_batches(rows, columns=stored) if rows else [file.read(stored)]:
            if len(batch):
                typed = [_typed(_timed(batch, names, plan, job), plan, job) for plan in plans]
                yield Table(typed, len(batch), notes=job.notes)
    except pyarrow.ArrowException as error:
        raise job.error(f"it is not a Parquet file that can be read ({error}).") from None


def _timed(batch: Any, names: list[str], plan: Plan, job: Job) -> Any:
    """The column's values, with times of day as seconds, unless they are to be categories."""
    values = batch[names[plan.place]]
    if not str(values.type).startswith("time") or str(values.type).startswith("timestamp"):
        return values
    if plan.wanted == "category":
        return values
    job.note(TIMES_OF_DAY.format(quote(plan.name)))
    return [None if time is None else seconds_of_day(str(time)) for time in values.to_pylist()]


def _typed(values: Any, plan: Plan, job: Job) -> Series:
    try:
        series = as_series(plan.name, values)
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
            series = series.converted(Column(plan.name, "number"))
        elif plan.wanted == "category" and not plan.known:
            series = series.as_categories()
        elif not job.options.schema:
            check_inferred(series)
    except DataError as error:
        raise job.error(str(error)) from None
    return remembering(series, job)
