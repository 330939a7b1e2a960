"""`read_table`: open the file, choose its reader, and make tables of what that yields."""

import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

import attrs

from treehood import registry
from treehood.components.reader import Reader
from treehood.errors import PluginError, SettingError, TreehoodError
from treehood.reading.job import Job, flag
from treehood.reading.options import ReadOptions
from treehood.reading.sources import HEAD, name_of, open_binary
from treehood.tables.table import Schema, Table
from treehood.text import quote

Source = str | os.PathLike[str] | IO[str] | IO[bytes]
Names = str | int | Iterable[str | int]
"""Columns, by name or position."""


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


def _tables(source: Any, options: ReadOptions) -> Iterator[Table]:
    """The file as tables of up to `options.rows` rows, or as one."""
    schema = options.schema and options.schema.drop_identifiers()  # new rows may lack those
    job = Job(attrs.evolve(options, name=name_of(source), schema=schema), unit="row")
    return _read(source, _named_reader(options.reader), job)


def _read(source: Any, reader: Reader | None, job: Job) -> Iterator[Table]:
    n_tables = 0
    with open_binary(source, job) as file:
        reader = reader or _choose_reader(file.peek(HEAD)[:HEAD], job)
        chunks = _run(reader, file, job)
        if not reader.typed:
            from treehood.reading.chunks import chunk_tables

            chunks = chunk_tables(chunks, reader, job)
        for n_tables, table in enumerate(chunks, 1):
            if not isinstance(table, Table) or (n_tables > 1 and not job.options.rows):
                raise PluginError(
                    f"{reader.title} declares typed=True, so it must yield Tables, and only one "
                    "where options.rows is None."
                )
            table.notes = tuple(dict.fromkeys([*table.notes, *job.notes]))
            yield table
    if not n_tables:
        raise job.error("it has column names but no rows." if reader.typed else "it has no rows.")


def _run(reader: Reader, file: IO[bytes], job: Job) -> Iterator[Any]:
    """What the reader yields. One that returns a table has yielded just that."""
    inputs = {"options": job.options, "schema": job.options.schema}
    try:
        result = reader.apply(file=file, note=lambda sentence: job.note(str(sentence)), **inputs)
        yield from result if isinstance(result, Iterator) else [result]
    except (TreehoodError, Warning):
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{job.name}: {reader.failure(error)}") from error


def _named_reader(given: object) -> Reader | None:
    found = registry.component("reader", given) if isinstance(given, str) else given
    if found is None or isinstance(found, Reader):
        return found and found.require_params()
    raise SettingError(
        f"reader is {quote(given)}; give a reader's name, or a function decorated with "
        "@treehood.reader()."
    )


def _choose_reader(head: bytes, job: Job) -> Reader:
    """The reader that claims the file by suffix and content, by suffix, or else by content."""
    readers = [reader for reader in registry.plugins("reader") if isinstance(reader, Reader)]
    name = job.name.lower().removesuffix(".gz")
    by_suffix = [reader for reader in readers if name.endswith(reader.suffixes)]
    by_content = [r for r in readers if r.recognises and r.run(r.recognises, head)]
    chosen = _best([reader for reader in by_suffix if reader in by_content], job) or _best(
        [reader for reader in by_suffix if not reader.recognises], job
    )
    delimited: Reader = registry.component("reader", "treehood/delimited")
    if chosen in (None, delimited):  # a workbook may well be called .csv
        chosen = _best(by_content, job)
    return chosen or delimited


def _best(rivals: list[Reader], job: Job) -> Reader | None:
    """As with names, the user's own comes first, and then a built-in."""
    for provider in "local", "treehood":
        rivals = [reader for reader in rivals if reader.provider == provider] or rivals
    if len(set(rivals)) > 1:
        names = " and ".join(f"{reader.provider}/{reader.name}" for reader in rivals)
        raise job.error(f"the readers {names} each claim it. Name one with {flag('reader')}.")
    return rivals[0] if rivals else None
