"""A sheet of an xlsx, xls or ods workbook."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import time, timedelta
from typing import IO, Any

from treehood import Table
from treehood.errors import suggest
from treehood.reading.job import Clock, Job, Record, Stored, flag
from treehood.reading.options import ReadOptions
from treehood.reading.plans import plan_columns
from treehood.reading.sources import seekable
from treehood.reading.tabling import TableMaker
from treehood.tables.cells import show_value
from treehood.text import listing, quote
from treehood_readers.layout import find_table


def sheet_tables(file: IO[bytes], options: ReadOptions) -> Iterator[Table]:
    job = Job(options, unit="row")
    names, rows = find_table(sheet_records(seekable(file), job), job)
    return TableMaker(plan_columns(names, job), job).tables(rows)


def sheet_records(stream: IO[bytes], job: Job) -> Iterator[Record]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(stream) as book:
            sheet = _chosen(book, job)
            rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise job.error(f"it is not a workbook that can be read ({error}).") from None
    for line, column, text in _blanked_cells(stream, sheet.name, job):
        with suppress(IndexError):  # outside the table
            rows[line][column] = text
    top, left = sheet.start or (0, 0)
    for line, row in enumerate(rows[top:], top + 1):
        if line > (job.options.skip or 0):
            yield line, [_text(cell) for cell in row[left:]]
        else:
            job.skipped(line, "as asked")


def _chosen(book: Any, job: Job) -> Any:
    from python_calamine import SheetVisibleEnum

    names, wanted = book.sheet_names, job.options.sheet
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        wanted = names[wanted]
    if wanted is not None:
        if wanted not in names:
            raise job.error(f"there is no sheet {quote(wanted)}. {suggest(str(wanted), names)}")
        return book.get_sheet_by_name(wanted)
    if not names:
        raise job.error("the workbook has no sheets.")
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible] or names
    tables = (s for s in map(book.get_sheet_by_name, shown) if s.width > 1 and s.height > 1)
    sheet = next(tables, None) or book.get_sheet_by_name(shown[0])
    if len(names) > 1:
        job.note(
            f"Read the sheet {quote(sheet.name)} of {listing(names)}; {flag('sheet')} sets it."
        )
    return sheet


def _blanked_cells(stream: IO[bytes], sheet: str, job: Job) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of an xlsx sheet's cells such as #DIV/0!, which calamine blanks.

    It also blanks a formula whose value was never stored: those get a warning.
    """
    from xml.etree.ElementTree import ParseError, fromstring
    from zipfile import BadZipFile, ZipFile

    with suppress(BadZipFile, KeyError, ParseError), ZipFile(stream) as archive:  # not xlsx
        names = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        listed = {one.get("name"): one for one in names}[sheet]
        keys = [value for name, value in listed.items() if name.endswith("}id")]
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = {link.get("Id") in keys: link.attrib["Target"] for link in links}[True]
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        suspect = re.search(rb't="e"|[<:]f[ >/]', content)
        for cell in fromstring(content).iterfind(".//{*}c") if suspect else ():
            is_formula = cell.find("{*}f") is not None
            # A formula of type "str" with an empty value has been worked out, and gave "".
            is_empty_text = cell.get("t") == "str" and cell.find("{*}v") is not None
            if is_formula and not (cell.findtext("{*}v") or is_empty_text):
                job.warn(
                    f"cell {cell.get('r')} has a formula with no stored value, so it and any like "
                    "it are gaps. Open the workbook in a spreadsheet, and save it again.",
                    topic="formulas",
                )
            place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
            if place and cell.get("t") == "e":
                column = sum(26**n * (ord(c) - 64) for n, c in enumerate(reversed(place[1])))
                yield int(place[2]) - 1, column - 1, cell.findtext("{*}v") or ""


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, time):
        return Clock(cell)
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return Stored(show_value(cell)) if isinstance(cell, float) else str(cell)
