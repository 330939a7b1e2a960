"""Parquet, whose columns come typed."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow
import pyarrow.parquet

from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.sources import seekable
from treehood.reading.table_file import Block, Declared


def read_parquet(stream: IO[bytes], options: ReadOptions, log: ReadLog) -> Iterator[Block]:
    try:
        # In nanoseconds, Spark's timestamps would wrap around after the year 2262.
        file = pyarrow.parquet.ParquetFile(seekable(stream), coerce_int96_timestamp_unit="us")
        # pandas stores a frame's row labels under such names.
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        wanted = [name for name in names if name not in options.ignore]
        frame = file.schema_arrow.pandas_metadata or {}
        index = [name for name in names if name in frame.get("index_columns", [])]
        declared = {name: Declared(role="aside") for name in index}
        order = [column.get("field_name") for column in frame.get("columns", [])]
        batches = (
            file.iter_batches(options.rows, columns=wanted) if options.rows else [file.read(wanted)]
        )
        n_rows = 0
        for batch in batches:
            columns = {name: batch[name] if name in wanted else None for name in names}
            lines = n_rows + 1 + np.arange(len(batch))
            yield Block(columns, lines, declared, order=order)
            n_rows += len(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise log.error(f"it is not a Parquet file that can be read ({error}).") from None
