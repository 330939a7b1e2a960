"""CSV and its kin, as records."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee

from treehood.tables.files.job import Job, Record

_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
"""In order of precedence: commas also occur inside numbers and names."""


def delimited_records(lines: Iterable[str], job: Job) -> Iterator[Record]:
    """Every record, blank ones too, after the lines that `skip` passes over."""
    lines = iter(lines)
    before = 0
    for before, _ in enumerate(islice(lines, job.options.skip or 0), 1):
        job.skipped(before, "as asked")
    head = list(islice(lines, 200))
    job.delimiter = job.options.delimiter
    if head and (declared := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', head[0])):
        del head[0]
        before += 1
        job.skipped(before, "it names the delimiter")
        job.delimiter = job.delimiter or declared[1]
    job.delimiter = job.delimiter or max(_DELIMITERS, key=lambda mark: _agreement(head, mark))
    if job.delimiter not in (",", job.options.delimiter) and job.delimiter in _DELIMITERS:
        job.note(f"Columns are separated by {_DELIMITERS[job.delimiter]}.")
    # The last blank line makes a quote left open on the last line span two.
    return _records(chain(head, lines, ["\n"]), job.delimiter, before, job)


def _agreement(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest width above one cell, then how few have another."""
    widths: Counter[int] = Counter()
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            if "".join(row).strip() and not row[0].startswith("# "):
                widths[len(row)] += 1
    except csv.Error:
        pass  # reported with its line if this delimiter is chosen
    total, single = widths.total(), widths.pop(1, 0)
    agreeing = max(widths.values(), default=0)
    if not agreeing or 3 * agreeing < single:
        return 0, delimiter == ","
    return agreeing, agreeing - total


def _records(lines: Iterator[str], delimiter: str, before: int, job: Job) -> Iterator[Record]:
    lines, raw = tee(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    done = 0
    try:
        for row in reader:
            first = next(raw)
            if reader.line_num > done + 1:
                spanned = [first, *islice(raw, reader.line_num - done - 1)]
                _check_quotes(spanned, len(row), delimiter, before + done + 1, job)
            yield before + done + 1, row
            done = reader.line_num
    except csv.Error as error:
        fault = f"a quote is never closed, or the row cannot be read ({error})."
        raise job.error(fault, before + done + 1) from None


def _check_quotes(spanned: list[str], width: int, delimiter: str, line: int, job: Job) -> None:
    """A cell may span lines, but an open quote must not swallow the rows below it."""
    try:
        list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        fault = 'a quote is never closed. Close it; inside quotes, write a quote as "".'
        raise job.error(fault, line) from None
    if width > 1 and all(text.count(delimiter) == width - 1 for text in spanned):
        job.warn(
            f"a quote on line {line} joins {len(spanned)} lines that each look like a row. If "
            "they are rows, remove the quote.",
            topic="quotes",
        )
