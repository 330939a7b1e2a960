"""CSV and its kin."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from typing import IO, Literal

import numpy as np

from treehood.arrays import Ints
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.sources import PIECE, decode
from treehood.reading.table_file import Block
from treehood.tables.notation import is_figure
from treehood_readers.delimiters import choose_delimiter, single_space
from treehood_readers.header import COMMENT, SAMPLE, Record, find_header
from treehood_readers.layout import Layout
from treehood_readers.orange import is_orange, read_orange

WORTH_ARROW = 1_500_000 // PIECE
"""With this many pieces of text ahead, pyarrow repays the time that its import takes."""

MOST_PIECES = 1024
"""The most pieces in one block. In chunks, it is a sixteenth of that."""


def read_delimited(file: IO[bytes], options: ReadOptions, log: ReadLog) -> Iterator[Block]:
    log.unit = "line"
    text = _Text(decode(file, options.encoding, log), options, log)
    head = text.read_head()
    if is_orange(head[:3], options, text.delimiter):
        layout = read_orange(head, options, log, text.delimiter)
    else:
        header = find_header(head, options, log, is_csv=text.delimiter == ",")
        layout = Layout(header, options, log, text.delimiter)
    yield from layout.add(record for record in head if record[0] >= layout.header.first_line)
    if text.count_ahead(WORTH_ARROW) >= WORTH_ARROW and text.suits_arrow:
        yield from _read_in_bulk(text, layout, options)
    while text.count_ahead(1):
        yield from layout.add(text.read_records())
    yield from layout.finish()


def _read_in_bulk(text: "_Text", layout: Layout, options: ReadOptions) -> Iterator[Block]:
    """Have pyarrow parse all but the last piece, which may end in totals or footnotes.

    It declines text in which any line is not a plain row. That is tried again by halves, down to
    the one piece that must be read line by line.
    """
    from treehood_readers.bulk import parse_rows

    most = MOST_PIECES // 16 if options.rows else MOST_PIECES
    size = most
    while text.count_ahead(size + 1) > 1:
        size = min(size, len(text.ahead) - 1)
        columns = None
        if layout.is_between_rows:
            pieces = list(islice(text.ahead, size))
            columns = parse_rows(
                pieces, text.delimiter, text.has_quotes, layout, not options.schema
            )
        if columns:
            yield from layout.flush()
            yield layout.make_block(columns, text.pass_over(size, len(columns[0].codes)))
            size = min(2 * size, most)
        elif size > 1 and layout.is_between_rows:
            size //= 2
        else:
            yield from layout.add(text.read_records())


class _Text:
    """A file's text, which is read in pieces of whole lines. Those `ahead` are UTF-8."""

    def __init__(self, pieces: Iterator[str], options: ReadOptions, log: ReadLog) -> None:
        self._pieces = map(str.encode, pieces)
        self._options = options
        self._log = log
        self._n_lines = 0
        self.ahead: deque[bytes] = deque()
        self.delimiter = ","
        self.has_quotes = options.quotes is not False

    @property
    def suits_arrow(self) -> bool:
        return self.delimiter != " " and self.delimiter.isascii()

    def count_ahead(self, wanted: int) -> int:
        """Fetch up to that many pieces, and say how many there are."""
        self.ahead.extend(islice(self._pieces, max(0, wanted - len(self.ahead))))
        return len(self.ahead)

    def pass_over(self, n_pieces: int, n_lines: int) -> Ints:
        """Drop pieces that were parsed elsewhere, and give their lines' numbers."""
        for _ in range(n_pieces):
            self.ahead.popleft()
        self._n_lines += n_lines
        return np.arange(self._n_lines - n_lines, self._n_lines) + 1

    def read_head(self) -> list[Record]:
        """Find how the cells are parted, and give enough records to find the header by."""
        n_skipped = self._options.skip or 0
        lines: list[str] = []
        while len(lines) < n_skipped + SAMPLE and self.count_ahead(1):
            lines += self._take_lines()
        for line in range(min(n_skipped, len(lines))):
            self._log.skip(line + 1, "as asked")
        del lines[:n_skipped]
        self._n_lines = n_skipped
        declared = re.fullmatch(r'"?sep=([^"\r\n])"?\s*', lines[0]) if lines else None
        if declared:
            del lines[0]
            self._n_lines += 1
            self._log.skip(self._n_lines, "it names the delimiter")
        self.delimiter, self.has_quotes = choose_delimiter(
            lines[:SAMPLE], declared[1] if declared else None, self._options, self._log
        )
        head = self._parse(lines)
        n_rows = 0
        while n_rows < SAMPLE and len(head) < 25 * SAMPLE and self.count_ahead(1):
            n_rows = sum(any(row) and not row[0].startswith(COMMENT) for _, row in head)
            head += self.read_records() if n_rows < SAMPLE else []
        return head

    def read_records(self) -> list[Record]:
        """The records of the next piece, blank ones too."""
        return self._parse(self._take_lines())

    def _take_lines(self) -> list[str]:
        return StringIO(self.ahead.popleft().decode(), newline="").readlines()

    def _parse(self, lines: list[str]) -> list[Record]:
        """The records that start in those lines. An open quote makes it take more."""
        records = []
        done = 0

        def feed() -> Iterator[str]:
            for line in lines:
                yield single_space(line) if self.delimiter == " " else line
                if reader.line_num == len(lines):
                    if not self.count_ahead(1):
                        raise csv.Error
                    lines.extend(self._take_lines())

        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE
        reader = csv.reader(
            feed(), delimiter=self.delimiter, skipinitialspace=True, quoting=quoting
        )
        try:
            while done < len(lines):
                row = next(reader)
                if reader.line_num > done + 1:
                    self._check_quotes(lines[done : reader.line_num], len(row), done)
                records.append((self._n_lines + done + 1, row))
                done = reader.line_num
        except csv.Error:
            raise self._log.error(
                f"a quote is never closed, or a cell has over {csv.field_size_limit():,} "
                f'characters. Inside quotes, write a quote as "". {_NO_QUOTES}',
                self._n_lines + done + 1,
            ) from None
        self._n_lines += done
        return records

    def _check_quotes(self, spanned: list[str], width: int, n_before: int) -> None:
        """A cell may span lines, but a stray quote must not swallow the rows below it."""
        list(csv.reader(spanned, delimiter=self.delimiter, skipinitialspace=True, strict=True))
        rows = [line.split(self.delimiter) for line in spanned]
        if self._options.quotes or width == 1 or any(len(row) != width for row in rows):
            return
        figures = [{at for at, cell in enumerate(row) if is_figure(cell.strip())} for row in rows]
        if not figures[0] or set.intersection(*figures):
            raise self._log.error(
                f"a quote joins {len(spanned)} lines that each look like a row. {_NO_QUOTES} If it "
                "encloses a cell of several lines, add --quotes (quotes=True).",
                self._n_lines + n_before + 1,
            )


_NO_QUOTES = "If the file's quotes enclose nothing, add --no-quotes (quotes=False in Python)."
