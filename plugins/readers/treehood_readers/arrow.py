"""Parquet, whose columns come typed."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np

from treehood import DataError, Table
from treehood.reading.job import Job
from treehood.reading.options import ReadOptions
from treehood.reading.plans import Declared, Plan, plan_columns
from treehood.reading.sources import seekable
from treehood.reading.spellings import TIMES_OF_DAY, seconds_of_day
from treehood.reading.tabling import TableMaker
from treehood.tables.inputs import as_series
from treehood.tables.series import Series
from treehood.text import quote


def parquet_tables(stream: IO[bytes], options: ReadOptions) -> Iterator[Table]:
    job, rows = Job(options), options.rows
    try:
        import pyarrow.parquet
    except ImportError:
        raise job.error("Parquet needs pyarrow: pip install 'treehood[parquet]'.") from None
    try:
        file = pyarrow.parquet.ParquetFile(seekable(stream))
        # pandas stores a frame's row labels under such names.
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        plans = plan_columns(names, job, [Declared(aside=name in index) for name in names])
        stored, maker = [names[plan.place] for plan in plans], TableMaker(plans, job)
        for batch in file.iter_batches(rows, columns=stored) if rows else [file.read(stored)]:
            if len(batch):
                yield maker.table(np.arange(len(batch)), partial(_series, batch, names, job))
    except (pyarrow.ArrowException, OSError) as error:
        raise job.error(f"it is not a Parquet file that can be read ({error}).") from None


def _series(batch: Any, names: list[str], job: Job, plan: Plan) -> Series:
    """A column's values, with times of day as seconds unless they are to be categories."""
    values = batch[names[plan.place]]
    if str(values.type).startswith(("time32", "time64")) and plan.wanted != "category":
        job.note(TIMES_OF_DAY.format(quote(plan.name)))
        values = [
            None if time is None else seconds_of_day(str(time)) for time in values.to_pylist()
        ]
    try:
        return as_series(plan.name, values)
    except DataError as error:
        raise job.error(str(error)) from None
