"""A sheet of an xlsx, xls or ods workbook, as records."""

from collections.abc import Iterator
from datetime import timedelta
from typing import IO, Any

from treehood.errors import suggest
from treehood.tables.cells import listing, quote, show_number
from treehood.tables.files.job import Job, Record, Stored, flag


def sheet_records(stream: IO[bytes], job: Job) -> Iterator[Record]:
    from python_calamine import CalamineError, CalamineWorkbook

    job.unit = "row"
    try:
        with CalamineWorkbook.from_filelike(stream) as book:
            sheet = _chosen(book, job)
            rows = sheet.to_python()
    except CalamineError as error:
        raise job.error(f"it is not a workbook that can be read ({error}).") from None
    for line, row in enumerate(rows, (sheet.start or (0, 0))[0] + 1):
        if line > (job.options.skip or 0):
            yield line, [_text(cell) for cell in row]
        else:
            job.skipped(line, "as asked")


def _chosen(book: Any, job: Job) -> Any:
    names, wanted = book.sheet_names, job.options.sheet
    if isinstance(wanted, int) and 0 <= wanted < len(names):
        wanted = names[wanted]
    if wanted is not None:
        if wanted not in names:
            raise job.error(f"there is no sheet {quote(wanted)}. {suggest(str(wanted), names)}")
        return book.get_sheet_by_name(wanted)
    if not names:
        raise job.error("the workbook has no sheets.")
    tables = (s for s in map(book.get_sheet_by_name, names) if s.width > 1 and s.height > 1)
    sheet = next(tables, None) or book.get_sheet_by_index(0)
    if len(names) > 1:
        job.note(
            f"Read the sheet {quote(sheet.name)} of {listing(names)}; {flag('sheet')} sets it."
        )
    return sheet


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return Stored(show_number(cell)) if isinstance(cell, float) else str(cell)
