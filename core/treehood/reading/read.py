"""`read_table` and its kin. Each surveys a table's blocks, settles its form, and types them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.components.reader import Reader
from treehood.errors import SettingError, warn
from treehood.reading.folders import list_files, read_constants
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.settling import FileSurvey, TableForm
from treehood.reading.sources import Source, find_path, name_of
from treehood.reading.table_file import Block, TableFile
from treehood.tables.inputs import Names, positions
from treehood.tables.parsing import Form
from treehood.tables.survey import RawColumn, Survey
from treehood.tables.table import Schema, Table
from treehood.tables.targets import ColumnValues, TargetChoice, choose_target, own_values
from treehood.text import quote

SMALL_FILE = 1 << 20
"""In bytes. `read_chunks` reads a file below this size once, and holds it."""


def read_table(
    source: Source,
    *,
    ignore: Names | None = (),
    categorical: Names | None = (),
    numeric: Names | None = (),
    missing: str | Iterable[str] | None = None,
    header: bool = True,
    header_rows: int | None = None,
    delimiter: str | None = None,
    quotes: bool | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    skip: int | None = None,
    schema: Schema | None = None,
    reader: str | Reader | None = None,
) -> Table:
    """Read CSV, TSV, ARFF, a workbook or Parquet, gzipped or not. Most files need no keyword.

    Parameters
    ----------
    source : path, "-" or open file
        A file, or a folder of a table's parts. "-" is standard input.
    ignore, categorical, numeric : str, int or a list of them
        Columns, by name or position, to leave out or to read as that kind.
    missing : str or list of str
        The texts that mark a gap, in place of ?, NA and the like. An empty cell always does.
        "-999" also covers "-999.0".
    header : bool
        False if the first row is data. The columns are then x0, x1 and so on.
    header_rows : int
        How many rows the header has. The first gives the names, and the others are skipped.
    delimiter : str
        One character, "tab", or "space" for any run of white space. By default it is whichever of
        comma, semicolon, tab and bar gives most rows one width.
    quotes : bool
        Whether quotes enclose cells, or are characters like any other. By default they enclose,
        unless they spoil the shape of a tab-separated file, or are ditto marks.
    decimal : "." or ","
        The decimal mark. By default, what the numbers show.
    dates : str
        A `strptime` format, such as "%d/%m/%Y". By default, ISO 8601 or a common form that the
        dates leave no doubt of.
    encoding : str
        The text's encoding. By default, what is not UTF-8 may be UTF-16 or cp1252.
    sheet : str or int
        A workbook's sheet, by name or position. By default, the first visible one with two rows
        and two columns.
    skip : int
        How many lines lie above the table. By default, comments and titles are skipped.
    schema : Schema
        A model's. Its columns are read as it says, and `Table.text` has every cell as it stood.
    reader : str or Reader
        The format's reader, where the file's content and suffix do not tell it.

    Notes
    -----
    Words among numbers are refused as slips if the column has more than 10 distinct numbers, and at
    most 3 distinct words or one word for 10 numbers. With fewer distinct numbers, the limit is a
    single word among several numbers, or one for 50. More words than that make a category.

    Categories that differ only by case get the commoner spelling. They stay apart where case
    plainly matters, as in "a" and "A" or "Aa" and "AA", and in a column of over 10,000 values.

    A two-digit year lies in the past, unless all the column's years are within twenty of this one
    and not all lie ahead. The table's notes give the hundred years that were taken.

    Examples
    --------
    >>> from io import StringIO
    >>> table = read_table(StringIO("size;pet\\n1,5;cat\\nNA;dog\\n"))
    >>> table["size"].tolist()
    [1.5, nan]
    >>> table.notes[:2]
    ('Columns are separated by semicolons.', 'Numbers have a decimal comma.')
    """
    keywords = dict(locals())
    del keywords["source"]
    return _read_whole(source, ReadOptions(**keywords, name=name_of(source)))


def read_chunks(source: Source, *, rows: int = 20_000, **options: Any) -> Iterator[Table]:
    """A file or folder as tables of up to `rows` rows. The options are `read_table`'s.

    The chunks are typed as the whole table would be, since a path is read through once beforehand.
    An open file or a pipe can be read only once, so its columns keep the kinds of their first rows.

    Parameters
    ----------
    source : path or open file
        What to read.
    rows : int, default 20000
        The most rows in a chunk.
    **options
        As for `read_table`.
    """
    checked = _check_options(source, rows, options)
    path = find_path(source)
    if path is None or not (path.is_file() or path.is_dir()):
        return _read_stream(TableFile(source, checked), rows)
    if path.is_file() and path.stat().st_size < SMALL_FILE:
        return _cut(_read_whole(source, checked), rows)
    return read_in_parts(source, rows=rows, **options)()


def read_in_parts(
    source: Source,
    *,
    rows: int = 20_000,
    map: Callable[..., Iterable[Any]] = map,
    **options: Any,
) -> "TableParts":
    """Read a file or folder through once, to settle how all its parts are to be read.

    Parameters
    ----------
    source : path
        A file or a folder. An open file or a pipe will not do, as it is read more than once.
    rows : int
        The most rows in a chunk.
    map : function
        Called as `map(function, files)`, to survey the files. It may run them on other machines.
    **options
        Those of `read_table`.
    """
    checked = _check_options(source, rows, options)
    if find_path(source) is None:
        raise SettingError(
            f"read_in_parts needs a path, as it reads {checked.name} again. Use read_chunks."
        )
    # Another machine has another working folder.
    files = [
        attrs.evolve(one, source=_find_absolute(one.source)) for one in _list_parts(source, checked)
    ]
    surveys = list(map(_survey_file, files))
    whole = FileSurvey.join(surveys, checked.name)

    def find_blocks() -> Iterator[tuple[Block, ReadLog]]:
        for file in files:
            log = ReadLog(file.options.name)
            yield from ((block, log) for block in file.read_blocks(log))

    form = whole.settle(checked, find_blocks)
    _give_warnings(whole.log)
    filled = [file for file, survey in zip(files, surveys, strict=True) if survey.n_rows]
    return TableParts(
        [TablePart(file, form, rows) for file in filled], whole.n_rows, form, whole.cells
    )


@attrs.frozen
class TablePart:
    """One file of a table whose form is settled. Calling it gives its rows in chunks."""

    _file: TableFile
    _form: TableForm
    _rows: int

    @property
    def path(self) -> str:
        return str(self._file.source)

    def __call__(self) -> Iterator[Table]:
        log = ReadLog(self._file.options.name)
        for blocks in _gather(self._file.read_blocks(log), self._rows):
            table = self._form.read([(block, log) for block in blocks])
            yield from _cut(table, self._rows)


@attrs.frozen
class TableParts:
    """A table that is read a chunk at a time. Calling it gives every chunk, from the first.

    `files` are its parts that have rows. All chunks have the same columns, in one order.
    """

    files: list[TablePart]
    n_rows: int
    _form: TableForm
    _survey: Survey

    def __call__(self) -> Iterator[Table]:
        for part in self.files:
            yield from part()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(form.column.name for form in self._form.columns.values())

    @property
    def notes(self) -> tuple[str, ...]:
        return self._form.notes

    @property
    def class_column(self) -> str | None:
        return self._form.class_column

    def values(self, name: str) -> Array:
        """A column's distinct values. Of many there is a sample, with a fraction if any has one."""
        series = self._sample(name).series
        return np.unique(own_values(series.take(~series.gaps())))

    def choose_target(self, exclude: Names | None = ()) -> TargetChoice:
        """As `Table.choose_target` would, for the whole table."""
        excluded = positions(exclude, self.names)
        names = [name for place, name in enumerate(self.names) if place not in excluded]
        if self.class_column in names:
            return TargetChoice(self.class_column, {})
        return choose_target(names, self._sample)

    def _sample(self, name: str) -> ColumnValues:
        """The texts that the survey kept, as values."""
        [place] = positions(name, self.names)
        source, form = list(self._form.columns.items())[place]
        survey = self._survey.column(source)
        series = form.read(RawColumn(list(survey.counts), np.arange(len(survey.counts))))
        return ColumnValues(series, np.array(list(survey.counts.values())), survey.is_thinned)


def _check_options(source: Source, rows: int, options: dict[str, Any]) -> ReadOptions:
    if not isinstance(rows, int) or rows < 1:
        raise SettingError(f"rows= must be a whole number of 1 or more, not {quote(rows)}.")
    return ReadOptions(**options, rows=rows, name=name_of(source))


def _find_absolute(source: Source) -> Source:
    path = find_path(source)
    return source if path is None else path.absolute()


def _list_parts(source: Source, options: ReadOptions) -> list[TableFile]:
    folder = find_path(source)
    if folder is None or not folder.is_dir():
        return [TableFile(source, options)]
    return [
        TableFile(path, attrs.evolve(options, name=str(path)), read_constants(path, folder))
        for path in list_files(folder)
    ]


def _survey_file(file: TableFile) -> FileSurvey:
    survey = FileSurvey.start(file.options)
    for block in file.read_blocks(survey.log):
        survey.add(block)
    return survey


def _read_whole(source: Source, options: ReadOptions) -> Table:
    surveys = []
    blocks = []
    for file in _list_parts(source, options):
        survey = FileSurvey.start(file.options)
        surveys.append(survey)
        for block in file.read_blocks(survey.log):
            survey.add(block)
            blocks.append((block, survey.log))
    whole = FileSurvey.join(surveys, options.name)
    form = whole.settle(options, lambda: blocks)
    _give_warnings(whole.log)
    return form.read(blocks)


def _read_stream(file: TableFile, rows: int) -> Iterator[Table]:
    """Settle anew for each chunk, from all the rows so far, but keep what earlier chunks used."""
    survey = FileSurvey.start(file.options)
    log = survey.log
    used: dict[str, Form] = {}
    warned: set[str] = set()
    for blocks in _gather(file.read_blocks(log), rows):
        for block in blocks:
            survey.add(block)
        form = survey.settle(file.options, lambda: [(one, log) for one in blocks], used)  # noqa: B023
        _give_warnings(log, warned)
        warned.update(log.warnings)
        table = form.read([(block, log) for block in blocks])
        for name, own in form.forms.items():
            if survey.cells.column(name).counts.keys() - own.gaps:
                used[name] = own
        yield from _cut(table, rows)
    if not survey.n_rows:
        raise log.error("it has no rows.")
    _give_warnings(log, warned)


def _give_warnings(log: ReadLog, given: Iterable[str] = ()) -> None:
    for topic, warning in log.warnings.items():
        if topic not in given:
            warn(warning)


def _gather(blocks: Iterable[Block], rows: int) -> Iterator[Sequence[Block]]:
    """Enough blocks at a time to fill a chunk."""
    gathered = []
    n_rows = 0
    for block in blocks:
        gathered.append(block)
        n_rows += len(block.lines)
        if n_rows >= rows:
            yield gathered
            gathered = []
            n_rows = 0
    if gathered:
        yield gathered


def _cut(table: Table, rows: int) -> Iterator[Table]:
    for start in range(0, len(table), rows):
        yield table if len(table) <= rows else table.take(slice(start, start + rows))
