"""CSV and its kin."""

import csv
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from typing import IO

from treehood import Table
from treehood.reading.bulk import BlockParser
from treehood.reading.job import Job, Record, flag
from treehood.reading.options import ReadOptions
from treehood.reading.plans import plan_columns
from treehood.reading.sources import text_lines
from treehood.reading.spellings import spelt_number, undressed
from treehood.reading.tabling import TableMaker
from treehood.tables.cells import argument
from treehood.tables.texts import to_number
from treehood_readers.layout import find_table
from treehood_readers.orange import is_orange, read_orange

_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
"""In order of precedence: commas also occur inside numbers and names."""

_BLOCK = 4096
"""Lines that are offered to the quick parser at once."""

_FIGURES = re.compile(r"[-+−(]?[$€£¥₹]? ?[\d.,' ]+(e[-+]?\d+)? ?[$€£¥₹%)]?", re.I)
_SPACES = re.compile(r'("[^"]*")|[ \t]+')
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_LIBSVM = re.compile(r"[-+.,\de]+(\s+(qid|0|[1-9]\d*):(?!0\d)[-+.\de]+)*", re.I)


def delimited_tables(file: IO[bytes], options: ReadOptions) -> Iterator[Table]:
    job = Job(options)
    parser = BlockParser()
    records = delimited_records(text_lines(file, job), parser, job)
    head = list(islice(records, 3))
    if is_orange(head, job):
        plans, rows = read_orange(chain(head, records), job)
    else:
        names, rows = find_table(chain(head, records), job)
        plans = plan_columns(names, job)
        # Chunks are counted in rows, and a model's rows keep their cells as text.
        if not (options.rows or options.schema) and job.is_rectangle:
            parser.names = names
            if options.decimal != ",":
                parser.numeric = [plan.place for plan in plans if plan.wanted != "category"]
    return TableMaker(plans, job).tables(rows)


def delimited_records(lines: Iterable[str], parser: BlockParser, job: Job) -> Iterator[Record]:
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
    _refuse_other_formats(head, job)
    job.delimiter = job.delimiter or _find_delimiter(head, job)
    if job.delimiter not in (",", job.options.delimiter) and job.delimiter in _DELIMITERS:
        job.note(f"Columns are separated by {_DELIMITERS[job.delimiter]}.")
    lines = chain(head, lines)
    if job.delimiter == " ":
        lines = map(_single_spaced, lines)
    # The last blank line makes a quote left open on the last line span two.
    return _records(chain(lines, ["\n"]), job.delimiter, before, parser, job)


def _refuse_other_formats(head: list[str], job: Job) -> None:
    if _JSON.match("".join(head[:3])):
        raise job.error(
            "it is JSON, which no built-in reader reads. Save it as CSV, or load a reader for it "
            f"with --plugin and name that in {flag('reader')}."
        )
    said = [text for line in head if (text := line.partition("#")[0].strip())]
    if any(text.count(":") > 1 for text in said) and all(map(_LIBSVM.fullmatch, said)):
        raise job.error(
            "it is LIBSVM text (a label, then column:value pairs), which is not supported. Read it "
            "with sklearn.datasets.load_svmlight_file, and pass X.toarray() or save it as CSV."
        )


def _find_delimiter(head: list[str], job: Job) -> str:
    """The delimiter that gives most rows one width, unless another one is as likely."""
    if _is_one_column_of_decimal_commas(head, job):
        return ";"
    best = max(_DELIMITERS, key=lambda mark: _agreement(head, mark))
    rows = _sample(head, best)
    width = max(map(len, rows), default=0)
    if len(rows) < 2 or (job.options.schema and set(job.options.schema.names) <= set(rows[0])):
        return best
    for rival, name in _DELIMITERS.items():
        # Commas inside numbers part nothing.
        words = ("".join(cell for cell in row if not _is_number(cell)) for row in rows)
        many = width > 1 and all(text.count(rival) >= width for text in words)
        if many and rival != best and _agreement(head, rival) == _agreement(head, best):
            raise job.error(
                f"its columns may be separated by {name} or by {_DELIMITERS[best]}. Name the one: "
                f"--delimiter {_typed(rival)} or {flag('delimiter', _typed(best))}."
            )
    spaced = [len(row) for row in _sample(list(map(_single_spaced, head)), " ")]
    is_even = len(set(spaced[1:])) == 1 and spaced[1] - spaced[0] in (0, 1) and spaced[1] > width
    if is_even and all(_holds_columns(row) for row in rows[1:]):
        raise job.error(
            f"its columns seem to be separated by white space. Add {flag('delimiter', 'space')}, "
            f"or --delimiter {_typed(best)} if the spaces belong to the cells."
        )
    return best


def _is_one_column_of_decimal_commas(head: list[str], job: Job) -> bool:
    """Whether these are the rows of a model that reads one column, written as in training."""
    schema = job.options.schema
    if not schema or len(schema) > 1 or (job.options.decimal or schema.columns[0].decimal) != ",":
        return False
    if job.options.header:
        return bool(head) and not set(head[0]).intersection(_DELIMITERS)
    return all(line.count(",") < 2 and _FIGURES.fullmatch(line.strip() or "0") for line in head)


def _holds_columns(row: list[str]) -> bool:
    """Whether a cell has several numbers, or the only cell has a number beside words."""
    for cell in row:
        pieces = cell.split()
        numbers = sum(to_number(piece) is not None for piece in pieces)
        if numbers >= min(2, len(row)) and len(pieces) > 1 and not _is_number(cell):
            return True
    return False


def _is_number(cell: str) -> bool:
    return any(spelt_number(undressed(cell.strip()), mark) is not None for mark in ".,")


def _typed(delimiter: str) -> str:
    return "tab" if delimiter == "\t" else argument([delimiter])


def _single_spaced(line: str) -> str:
    """The line with one space for each run of white space outside quotes, and none at its end."""
    return _SPACES.sub(lambda found: found[1] or " ", line.rstrip()) + "\n"


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    """The rows that are neither blank nor comments."""
    rows = []
    with suppress(csv.Error):  # reported with its line if this delimiter is chosen
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            if "".join(row).strip() and not row[0].startswith("# "):
                rows.append(row)
    return rows


def _agreement(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest width above one cell, then how few have another."""
    widths = Counter(map(len, _sample(lines, delimiter)))
    total, single = widths.total(), widths.pop(1, 0)
    agreeing = max(widths.values(), default=0)
    if not agreeing or 3 * agreeing < single:
        return 0, delimiter == ","
    return agreeing, agreeing - total


def _records(
    lines: Iterator[str], delimiter: str, before: int, parser: BlockParser, job: Job
) -> Iterator[Record]:
    # The header is found in the first lines, and no block can be parsed before that.
    while some := list(islice(lines, _BLOCK if parser.names else min(_BLOCK, 256))):
        # The file's last lines are left over, since they may be blank or a remark.
        size = len(some) if len(some) == _BLOCK else len(some) - 8
        if size > 50 and (block := parser.parse(some[:size], delimiter)):
            yield before + 1, block
            before, some = before + block.n_rows, some[block.n_rows :]
        before += yield from _line_by_line(chain(some, lines), len(some), delimiter, before, job)


def _line_by_line(
    lines: Iterator[str], least: int, delimiter: str, before: int, job: Job
) -> Generator[Record, None, int]:
    """The records that start in the next `least` lines. Returns how many lines they took."""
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
            if (done := reader.line_num) >= least:
                break
    except csv.Error as error:
        fault = f"a quote is never closed, or the row cannot be read ({error})."
        raise job.error(fault, before + done + 1) from None
    return done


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
