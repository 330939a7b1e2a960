"""`read_table` and `read_chunks`. The work is done by the readers plugin, loaded on first use."""

import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

from treehood import discovery
from treehood.components.reader import Reader, ReadOptions
from treehood.errors import SettingError
from treehood.tables.table import Names, Schema, Table
from treehood.text import quote

Source = str | os.PathLike[str] | IO[str] | IO[bytes]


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
    reader: str | Reader | None = None,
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
    reader: the format's reader, where the file's content and suffix do not tell it.

    >>> from io import StringIO
    >>> table = read_table(StringIO("size;pet\\n1,5;cat\\nNA;dog\\n"))
    >>> table["size"].tolist()
    [1.5, nan]
    >>> table.notes[:2]
    ('Columns are separated by semicolons.', 'Numbers have a decimal comma.')
    """
    options = dict(locals())
    [table] = _tables(options.pop("source"), ReadOptions(**options))
    return table


def read_chunks(source: Source, *, rows: int = 20_000, **options: Any) -> Iterator[Table]:
    """A file as tables of up to `rows` rows, holding one at a time. Options are `read_table`'s.

    Without a `schema`, a column keeps the kind that its first values gave it.
    """
    if not isinstance(rows, int) or rows < 1:
        raise SettingError(f"rows= must be a whole number of 1 or more, not {quote(rows)}.")
    return _tables(source, ReadOptions(**options, rows=rows))


def _tables(source: Source, options: ReadOptions) -> Iterator[Table]:
    tables: Iterator[Table] = discovery.built_in("treehood.reading", "tables")(source, options)
    return tables
