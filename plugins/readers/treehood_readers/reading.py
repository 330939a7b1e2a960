"""What `read_table` does: open the file, choose its reader, and make tables of what that yields."""

from collections.abc import Iterator
from typing import Any

import attrs

import treehood
from treehood import Reader, ReadOptions, Table
from treehood.text import quote
from treehood_readers import delimited
from treehood_readers.job import Job, flag
from treehood_readers.sources import HEAD, name_of, open_binary


def tables(source: Any, options: ReadOptions) -> Iterator[Table]:
    """The file as tables of up to `options.rows` rows, or as one."""
    job = Job(attrs.evolve(options, name=name_of(source)), unit="row")
    return _read(source, _named_reader(options.reader), job)


def _read(source: Any, reader: Reader | None, job: Job) -> Iterator[Table]:
    n_tables = 0
    with open_binary(source, job) as file:
        reader = reader or _choose_reader(file.peek(HEAD)[:HEAD], job)
        chunks = reader.chunks(file, job.options, lambda sentence: job.note(str(sentence)))
        if not reader.typed:
            from treehood_readers.chunks import chunk_tables

            chunks = chunk_tables(chunks, reader, job)
        for n_tables, table in enumerate(chunks, 1):
            if not isinstance(table, Table) or (n_tables > 1 and not job.options.rows):
                raise treehood.PluginError(
                    f"{reader.title} declares typed=True, so it must yield Tables, and only one "
                    "where options.rows is None."
                )
            table.notes = tuple(dict.fromkeys([*table.notes, *job.notes]))
            yield table
    if not n_tables:
        raise job.error("it has column names but no rows." if reader.typed else "it has no rows.")


def _named_reader(given: object) -> Reader | None:
    found = treehood.component("reader", given) if isinstance(given, str) else given
    if found is None or isinstance(found, Reader):
        return found and found.require_params()
    raise treehood.SettingError(
        f"reader is {quote(given)}; give a reader's name, or a function decorated with "
        "@treehood.reader()."
    )


def _choose_reader(head: bytes, job: Job) -> Reader:
    """The reader that claims the file by suffix and content, by suffix, or else by content."""
    readers = [reader for reader in treehood.plugins("reader") if isinstance(reader, Reader)]
    name = job.name.lower().removesuffix(".gz")
    by_suffix = [reader for reader in readers if name.endswith(reader.suffixes)]
    by_content = [r for r in readers if r.recognises and r.run(r.recognises, head)]
    chosen = _best([reader for reader in by_suffix if reader in by_content], job) or _best(
        [reader for reader in by_suffix if not reader.recognises], job
    )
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
