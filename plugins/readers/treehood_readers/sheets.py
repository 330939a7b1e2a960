"""A sheet of an xlsx, xls or ods workbook."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import IO, Any
from xml.etree.ElementTree import ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from treehood.errors import suggest
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.sources import seekable
from treehood.reading.table_file import Block
from treehood.tables.notation import StoredNumber
from treehood.tables.values import flag, show_value
from treehood.text import listing, quote
from treehood_readers.header import SAMPLE, Record, find_header
from treehood_readers.layout import Layout

Place = tuple[int, int]
"""A row and a column, from 0."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_NO_VALUE = "=(a formula with no stored value)"


def read_sheet(file: IO[bytes], options: ReadOptions, log: ReadLog) -> Iterator[Block]:
    stream = seekable(file)
    try:
        with CalamineWorkbook.from_filelike(stream) as book:
            sheet = _choose_sheet(book, options.sheet, log)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise log.error(f"it is not a workbook that can be read ({error}).") from None
    for row, column in _find_bare_formulas(stream, sheet.name):
        # calamine leaves out the last rows if they hold nothing else.
        rows += [[""] * len(rows[0]) for _ in range(len(rows), row + 1) if rows]
        with suppress(IndexError):  # beside the table
            rows[row][column] = _NO_VALUE
    try:
        merges = list(sheet.merged_cell_ranges or ())
    except MergedCellsNotSupported:
        merges = list(_find_ods_merges(stream, sheet.name))
    for line in range(min(options.skip or 0, len(rows))):
        log.skip(line + 1, "as asked")
    for merge in merges:
        _fill_down(rows, *merge)
    header = find_header(_list_records(rows, sheet, options, 5 * SAMPLE), options, log, False)
    for first, last in merges:
        _fill_across(rows, first, last, header.first_line)

    layout = Layout(header, options, log)
    records = _list_records(rows, sheet, options, len(rows))
    body = (record for record in records if record[0] >= header.first_line)
    for block in [*layout.add(body), *layout.finish()]:
        _refuse_bare_formulas(block, options, log)
        yield block


def _choose_sheet(book: Any, wanted: str | int | None, log: ReadLog) -> Any:
    def load(name: str) -> Any:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:
            return book.get_sheet_by_name(name, load_merged_cells=False)

    names = book.sheet_names
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        wanted = names[wanted]
    if wanted is not None:
        if wanted not in names:
            raise log.error(f"there is no sheet {quote(wanted)}. {suggest(str(wanted), names)}")
        return load(str(wanted))
    if not names:
        raise log.error("the workbook has no sheets.")
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible] or names
    tables = (s for s in map(load, shown) if s.width > 1 and s.height > 1)
    sheet = next(tables, None) or load(shown[0])
    if len(names) > 1:
        log.note(
            f"Read the sheet {quote(sheet.name)} of {listing(names)}; {flag('sheet')} sets it."
        )
    return sheet


def _list_records(
    rows: list[list[Any]], sheet: Any, options: ReadOptions, most: int
) -> list[Record]:
    """The first rows as text, from the sheet's first filled row and column on."""
    top, left = sheet.start or (0, 0)
    top = max(top, options.skip or 0)
    numbered = enumerate(rows[top : top + most], top + 1)
    return [(line, [_write_cell(cell) for cell in cells[left:]]) for line, cells in numbered]


def _fill_down(rows: list[list[Any]], first: Place, last: Place) -> None:
    """Give a merged cell's value to every row that it spans."""
    top, left = first
    for row in rows[top + 1 : last[0] + 1]:
        if left < len(row):
            row[left] = rows[top][left]


def _fill_across(rows: list[list[Any]], first: Place, last: Place, first_line: int) -> None:
    """Give it to every column too, but only in the table's rows: a title must not look like one."""
    top, left = first
    bottom, right = last
    for row in rows[max(top, first_line - 1) : bottom + 1]:
        if any(cell != "" for cell in row[:left] + row[right + 1 :]):
            for place in range(left, min(right + 1, len(row))):
                row[place] = row[left]


def _find_ods_merges(stream: IO[bytes], sheet: str) -> Iterator[tuple[Place, Place]]:
    """The corners of an ods sheet's merged cells, which calamine does not tell."""
    with suppress(BadZipFile, KeyError, ParseError), ZipFile(stream) as archive:  # not ods
        content = archive.read("content.xml")
        if b"-spanned=" not in content:
            return
        tables = fromstring(content).iter(f"{_ODS}table")
        table = {one.get(f"{_ODS}name"): one for one in tables}[sheet]
        top = 0
        for row in table.iter(f"{_ODS}table-row"):
            left = 0
            for cell in row:
                height = int(cell.get(f"{_ODS}number-rows-spanned", 1))
                width = int(cell.get(f"{_ODS}number-columns-spanned", 1))
                if height * width > 1:
                    yield (top, left), (top + height - 1, left + width - 1)
                left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _find_bare_formulas(stream: IO[bytes], sheet: str) -> Iterator[Place]:
    """The row and column of an xlsx sheet's formulas that were never worked out.

    calamine gives them as empty cells.
    """
    with suppress(BadZipFile, KeyError, ParseError), ZipFile(stream) as archive:  # not xlsx
        names = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        listed = {one.get("name"): one for one in names}[sheet]
        keys = [value for name, value in listed.items() if name.endswith("}id")]
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = {link.get("Id") in keys: link.attrib["Target"] for link in links}[True]
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        if not re.search(rb"[<:]f[ >/]", content):
            return
        for cell in fromstring(content).iterfind(".//{*}c"):
            # A formula of type "str" with an empty value has been worked out, and gave "".
            is_empty_text = cell.get("t") == "str" and cell.find("{*}v") is not None
            has_value = cell.findtext("{*}v") or is_empty_text
            place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
            if place and cell.find("{*}f") is not None and not has_value:
                letters = enumerate(reversed(place[1]))
                column = sum(26**power * (ord(letter) - 64) for power, letter in letters)
                yield int(place[2]) - 1, column - 1


def _refuse_bare_formulas(block: Block, options: ReadOptions, log: ReadLog) -> None:
    for name, cells in block.columns.items():
        if _NO_VALUE in cells.texts and not options.ignores(name, list(block.columns)):
            raise log.error(
                f"column {quote(name)} has a formula with no stored value. Open the workbook in a "
                f"spreadsheet and save it again, or leave the column out with {flag('ignore')}.",
                block.lines[cells.find_row(_NO_VALUE)],
            )


def _write_cell(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return StoredNumber(show_value(cell)) if isinstance(cell, float) else str(cell)
