"""One file as blocks of untyped rows: open it, choose its reader, and take what that yields."""

from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import IO, Any, Literal

import attrs
import numpy as np

from treehood import registry
from treehood.arrays import Floats, Ints
from treehood.components.reader import Reader
from treehood.errors import DataError, PluginError, SettingError, TreehoodError
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.sources import HEAD, Source, open_binary
from treehood.tables.inputs import as_series, unpack
from treehood.tables.series import Series
from treehood.tables.survey import RawColumn, is_text
from treehood.tables.table import Table
from treehood.tables.values import flag
from treehood.text import quote


@attrs.frozen(kw_only=True)
class Declared:
    """What a file itself says of a column. All but `role` is as in `Plan`.

    A column with the role "aside" is no feature, such as a frame's index: it is read only for a
    model, or if an option names it. One that is "unnamed" is no column unless it has values.
    """

    kind: str | None = None
    role: Literal["class", "weight", "aside", "unnamed"] | None = None
    missing: tuple[str, ...] | None = None
    decimal: str | None = None
    dates: str | None = None
    last_year: int | None = None


@attrs.frozen(eq=False)
class Block:
    """Some rows of a file, with the line on which each starts.

    A reader gives each column as a `RawColumn`, as anything that `as_series` takes, or as None if
    it did not read it. `read_blocks` leaves only `RawColumn`s, `Series` and None.
    """

    columns: dict[str, Any]
    lines: Ints
    declared: Mapping[str, Declared] = attrs.Factory(dict)
    has_header: bool = True
    has_semicolons: bool = False
    weights: Floats | None = None
    order: Sequence[str] = ()
    """The columns of the frame that was saved, among which those of a part's path have a place."""


@attrs.frozen
class TableFile:
    """A file that holds a table or one part of it. `constants` are columns that its path gives."""

    source: Source
    options: ReadOptions
    constants: Mapping[str, str] = attrs.Factory(dict)

    def read_blocks(self, log: ReadLog) -> Iterator[Block]:
        reader = _find_named_reader(self.options.reader)
        with open_binary(self.source, log) as (file, is_recoded):
            options = attrs.evolve(self.options, encoding="utf-8") if is_recoded else self.options
            reader = reader or _choose_reader(file.peek(HEAD)[:HEAD], log)
            n_rows = 0
            for chunk in _run(reader, file, options, log):
                if reader.typed:
                    block = _unpack_table(chunk, reader, n_rows, log)
                elif isinstance(chunk, Sized) and not len(chunk):
                    continue
                else:
                    block = _as_block(chunk, reader, n_rows, log)
                    columns = {name: self._sort(name, block, log) for name in block.columns}
                    block = attrs.evolve(block, columns=columns)
                n_rows += len(block.lines)
                if len(block.lines):
                    yield self._add_constants(block)

    def _sort(self, name: str, block: Block, log: ReadLog) -> RawColumn | Series | None:
        """A column as text that is still to be typed, or as values that have their kind."""
        values = block.columns[name]
        if values is None or name in self.options.ignore:
            return None
        if isinstance(values, RawColumn):
            return values
        schema = self.options.schema
        known = (
            schema.columns[schema.names.index(name)] if schema and name in schema.names else None
        )
        try:
            series = as_series(name, values)
        except DataError as error:
            if self.options.ignores(name, list(block.columns)):
                return None
            if known or not schema:
                fault = f"{error} Or leave {quote(name)} out with {flag('ignore')}."
                raise log.error(fault) from None
            # A column that the model does not read must not stop a prediction.
            series = as_series(name, [None if cell is None else str(cell) for cell in values])
        if known and "" in known.categories:  # a model that learned stored text just as it stood
            return series
        if is_text(series):
            return RawColumn.of(series)
        return series.without_category("")

    def _add_constants(self, block: Block) -> Block:
        """They come first, unless the file knows their place, so that the target stays last."""
        if not self.constants:
            return block
        codes = np.zeros(len(block.lines), np.int64)
        columns = {name: RawColumn([text], codes) for name, text in self.constants.items()}
        columns |= block.columns
        if set(columns) <= set(block.order):
            columns = {name: columns[name] for name in block.order if name in columns}
        return attrs.evolve(block, columns=columns)


def _as_block(chunk: object, reader: Reader, n_before: int, log: ReadLog) -> Block:
    if isinstance(chunk, Block):
        return chunk
    try:
        source = unpack(chunk)
    except DataError as error:
        raise log.error(f"{reader.title} yielded something that is no table. {error}") from None
    columns = dict(zip(source.names, source.columns, strict=True))
    return Block(columns, n_before + 1 + np.arange(source.n_rows), has_header=source.named)


def _unpack_table(table: object, reader: Reader, n_before: int, log: ReadLog) -> Block:
    if not isinstance(table, Table):
        raise PluginError(f"{reader.title} declares typed=True, so it must yield Tables.")
    log.is_typed = True
    for note in table.notes:
        log.note(note)
    return attrs.evolve(_as_block(table, reader, n_before, log), weights=table.weights)


def _run(reader: Reader, file: IO[bytes], options: ReadOptions, log: ReadLog) -> Iterator[object]:
    """What the reader yields. One that returns a table has yielded just that."""
    try:
        result = reader.apply(
            file=file, options=options, schema=options.schema, note=log.note, log=log
        )
        yield from result if isinstance(result, Iterator) else [result]
    except (TreehoodError, Warning):
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{log.name}: {reader.failure(error)}") from error


def _find_named_reader(given: object) -> Reader | None:
    found = registry.component("reader", given) if isinstance(given, str) else given
    if found is None or isinstance(found, Reader):
        return found and found.require_params()
    raise SettingError(
        f"reader is {quote(given)}; give a reader's name, or a function decorated with "
        "@treehood.reader()."
    )


def _choose_reader(head: bytes, log: ReadLog) -> Reader:
    """The reader that claims the file by suffix and content, by suffix, or else by content."""
    readers = [reader for reader in registry.plugins("reader") if isinstance(reader, Reader)]
    name = log.name.lower().removesuffix(".gz")
    by_suffix = [reader for reader in readers if name.endswith(reader.suffixes)]
    by_content = [one for one in readers if one.recognises and one.run(one.recognises, head)]
    chosen = _prefer([reader for reader in by_suffix if reader in by_content], log)
    chosen = chosen or _prefer([reader for reader in by_suffix if not reader.recognises], log)
    delimited: Reader = registry.component("reader", "treehood/delimited")
    if chosen in (None, delimited):  # a workbook may well be called .csv
        chosen = _prefer(by_content, log)
    return chosen or delimited


def _prefer(rivals: list[Reader], log: ReadLog) -> Reader | None:
    """As with names, the user's own comes first, and then a built-in."""
    for provider in "local", "treehood":
        rivals = [reader for reader in rivals if reader.provider == provider] or rivals
    if len(set(rivals)) > 1:
        names = " and ".join(f"{reader.provider}/{reader.name}" for reader in rivals)
        raise log.error(f"the readers {names} each claim it. Name one with {flag('reader')}.")
    return rivals[0] if rivals else None
