"""The table is the block of rows that have one shape. This sorts them from what lies around it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from treehood.arrays import Ints
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.table_file import Block, Declared
from treehood.tables.column import ALL_MARKERS
from treehood.tables.notation import is_figure
from treehood.tables.survey import RawColumn
from treehood.tables.values import factorize, flag, likeness, tidy
from treehood.text import listing, plural, quote
from treehood_readers.header import (
    Header,
    Record,
    Row,
    find_figure_columns,
    is_comment,
    list_filled,
)

ROWS_IN_BLOCK = 20_000

_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.I)
_MOST_TOTALS = 2
"""A word that starts more rows is a category, as "Total" is beside "Male" and "Female"."""

_FOOTNOTE = re.compile(r"[*†‡©]+\s*\w.* |(data )?(source|note|footnote)s?\s*:", re.I)
"""How a line starts that is no row, even where it would fit the table."""

_LABELLED = re.compile(r"[^\W\d][\w ]*:(\s|$)")
"""As in "Updated: May". A row may start so too, as a film's title does."""

_LOOK_CLOSER = re.compile(rf"\s*($|#|```|({_TOTAL.pattern})\s*$)", re.I)
"""How the first cell starts, in a line that may be no row though it has all its cells."""


class Layout:
    """Takes a file's records one by one, and gives blocks of those that are rows.

    A blank line, a remark or a row of totals is held back until what follows shows what it is.
    """

    def __init__(
        self,
        header: Header,
        options: ReadOptions,
        log: ReadLog,
        delimiter: str | None = None,
        declared: Mapping[str, Declared] | None = None,
    ) -> None:
        self.header = header
        self.width = len(header.names)
        self._options = options
        self._log = log
        self._delimiter = delimiter
        self._declared = {name: Declared(role="unnamed") for name in header.unnamed}
        self._declared.update(declared or {})
        named = [at for at, name in enumerate(header.names) if name not in header.unnamed]
        self.least_width = max(named, default=0) + 1
        self._figure_columns = find_figure_columns(header.body, self.width)
        self._held: list[tuple[int, Row, str]] = []
        self._is_after_header = False
        self._lines: list[int] = []
        self._rows: list[Row] = []

    @property
    def is_between_rows(self) -> bool:
        """Whether nothing is held back, so that what follows may be taken in bulk."""
        return not (self._held or self._is_after_header)

    def add(self, records: Iterable[Record]) -> Iterator[Block]:
        """The blocks that those records fill."""
        most = min(self._options.rows or ROWS_IN_BLOCK, ROWS_IN_BLOCK)
        for line, row in records:
            if self.is_between_rows and self.is_plain(row):
                self._lines.append(line)
                self._rows.append(row)
            else:
                self._sort(line, row)
            if len(self._rows) >= most:
                yield from self.flush()

    def flush(self) -> Iterator[Block]:
        """The rows that have not been given yet."""
        if self._rows:
            columns = [RawColumn(*factorize(cells)) for cells in zip(*self._rows, strict=True)]
            lines = np.array(self._lines)
            self._lines = []
            self._rows = []
            yield self.make_block(columns, lines)

    def finish(self) -> Iterator[Block]:
        self._release(before="end")
        yield from self.flush()

    def make_block(self, columns: Sequence[RawColumn], lines: Ints) -> Block:
        """A column with no name and no values is none."""
        named = {
            name: column
            for name, column in zip(self.header.names, columns, strict=True)
            if name not in self.header.unnamed or any(column.tidied)
        }
        has_header = self.header.cells is not None
        return Block(named, lines, self._declared, has_header, self._delimiter == ";")

    def is_plain(self, row: Row) -> bool:
        """Whether a glance shows a record to be a row, as it does for nearly all."""
        if len(row) != self.width or self.needs_a_look(row[0]):
            return False
        return bool(row[self.least_width - 1].strip())

    def needs_a_look(self, first_cell: str) -> bool:
        cells = self.header.cells
        return bool(_LOOK_CLOSER.match(first_cell) or (cells and cells[0] == first_cell.strip()))

    def classify(self, row: Row) -> str:
        """What a record may be: "blank", "comment", "header", "totals", "remark" or "row"."""
        cells = list(map(tidy, row))
        if not any(cells):
            return "blank"
        if is_comment(row, self.least_width, max(self.width, self.least_width + 1)):
            return "comment"
        if self.width == 1:
            return "row"
        if self._is_header(cells, self.header.cells):
            return "header"
        if self._is_totals(cells):
            return "totals"
        return "remark" if self._may_be_remark(cells) else "row"

    def _sort(self, line: int, row: Row) -> None:
        kind = self.classify(row)
        cells = list(map(tidy, row))
        if self._is_after_header and any(
            self._is_header(cells, own) for own in self.header.further
        ):
            kind = "header"
        follows_blank = bool(self._held) and self._held[-1][2] == "blank"
        if kind == "row" and follows_blank and self.width > 1 and list_filled(cells) == [0]:
            kind = "remark"  # a title may be a figure, such as a year
        self._is_after_header = kind == "header"
        if kind == "comment":
            self._log.skip(line, "comment")
        elif kind == "header":
            self._release(before="header")
            self._log.skip(line, "the header again")
        elif kind == "row":
            self._release(before="row")
            self._keep(line, row)
        else:
            self._held.append((line, row, kind))

    def _release(self, before: str) -> None:
        """Keep or skip what was held back, now that a "row", the "header" or the "end" follows."""
        held = self._held
        self._held = []
        reasons = self._list_reasons_to_skip(held, before)
        kept = [one for one, reason in zip(held, reasons, strict=True) if not reason]
        last_kept = max((line for line, _, kind in kept if kind != "blank"), default=0)
        are_all_rows = before != "header" and not any(reasons)
        for (line, row, kind), reason in zip(held, reasons, strict=True):
            if reason == "totals":
                word = quote(_find_total(row))
                self._log.warn(
                    f"{self._log.unit} {line} looks like totals ({word}), and was left out.",
                    topic="totals",
                )
            if reason:
                self._log.skip(line, reason)
            elif kind != "blank":
                self._keep(line, row)
            elif (are_all_rows or line < last_kept) and self._is_row_of_gaps(row, before):
                self._keep(line, [""] * self.width)
            elif before != "end":
                self._log.skip(line, "blank")

    def _list_reasons_to_skip(self, held: list[tuple[int, Row, str]], before: str) -> list[str]:
        """Why each line that was held back is no row. A row and a blank line have no reason."""
        totals = Counter(_find_total(row) for _, row, kind in held if kind == "totals")
        reasons = []
        is_set_off = False
        for _, row, kind in held:
            is_set_off |= kind == "blank"
            if kind == "totals" and before != "row" and totals[_find_total(row)] <= _MOST_TOTALS:
                is_set_off = True
                reasons.append("totals")
            elif kind == "remark" and self._is_remark(row, is_set_off, before):
                reasons.append("below the table" if before == "end" else "between tables")
            else:
                reasons.append("")
        return reasons

    def _is_row_of_gaps(self, row: Row, before: str) -> bool:
        """A model must answer an empty row, or every later answer would move up a line."""
        if self.width == 1 and row == [""] and self._delimiter:  # it was written as ""
            return True
        if not self._options.schema:
            return False
        return len(row) >= self.least_width or (self.width == 1 and before == "row")

    def _keep(self, line: int, row: Row) -> None:
        if len(row) < self.least_width or list_filled(row[self.width :]):
            raise self._refuse_width(line, row)
        if row[0].startswith("# "):
            self._log.warn(
                f"{self._log.unit} {line} starts with # but fills the columns, so it is a row. If "
                "it is a comment, delete it.",
                topic="#",
            )
        self._lines.append(line)
        self._rows.append(row[: self.width] + [""] * (self.width - len(row)))

    def _refuse_width(self, line: int, row: Row) -> Exception:
        hint = "Write a gap as an empty cell, and delete a line that is no row."
        if len(row) > self.width:
            hint = (
                "Give every column a name, and put quotes around a cell that holds the delimiter."
            )
        if self._delimiter == "\t":
            hint += f" If any white space parts the columns, add {flag('delimiter', 'space')}."
        if any(str(self._delimiter) in cell for cell in row):
            hint += (
                " If the file's quotes enclose nothing, add --no-quotes (quotes=False in Python)."
            )
        return self._log.error(
            f"the row has {plural(len(row), 'cell')} ({listing(row, 3)}), but the table has "
            f"{plural(self.least_width, 'column')}. {hint}",
            line,
        )

    @staticmethod
    def _is_header(cells: Row, header: Row | None) -> bool:
        return header is not None and list(filter(None, cells)) == list(filter(None, header))

    def _is_totals(self, cells: Row) -> bool:
        filled = [cell for cell in cells if cell]
        words = [cell for cell in filled if not is_figure(cell) and not cell.startswith("=")]
        if len(words) != 1 or len(filled) == 1 or not _TOTAL.fullmatch(words[0]):
            return False
        # "Total" is a category where other rows have it too.
        others = (row for row in self.header.body if row != cells)
        alike = [row for row in others if likeness(words[0]) in map(likeness, row)]
        return not alike or self.header.cells in self.header.body

    def _may_be_remark(self, cells: Row) -> bool:
        """Whether a line is mostly empty or lacks the table's shape, and is no row with a slip."""
        filled = list_filled(cells)
        first = cells[filled[0]]
        fits = self._fits_shape(cells)
        if first in ALL_MARKERS:
            return False
        if is_figure(first):
            return len(filled) == 1 and not fits
        if self._has_figures(cells):
            return not fits and (len(filled) < self.least_width or _is_labelled(first))
        if not fits or _FOOTNOTE.match(first):
            return True
        return filled[0] == 0 and len(filled) <= max(1, self.least_width // 2)

    def _has_figures(self, cells: Row) -> bool:
        return any(is_figure(cells[at]) for at in self._figure_columns if at < len(cells))

    def _fits_shape(self, cells: Row) -> bool:
        """Whether it has the table's width, and no word where the table has figures."""
        if len(cells) < self.least_width or any(cells[self.width :]):
            return False
        above = (cells[place] for place in self._figure_columns if place < len(cells))
        return all(cell in ALL_MARKERS or is_figure(cell) for cell in above)

    def _is_remark(self, row: Row, is_set_off: bool, before: str) -> bool:
        """Whether what may be a remark is one, by where it stands. Else it is taken for a row."""
        cells = list(map(tidy, row))
        words = [cell for cell in cells if cell]
        is_prose = " " in words[0] and not is_figure(words[0])
        fits = self._fits_shape(cells)
        if before == "header":  # where the first block has no title, the others have none either
            return is_set_off or self.header.has_title or not fits
        if before == "end" and _FOOTNOTE.match(words[0]):
            return is_set_off or len(words) == 1 or not fits
        if fits:  # it may be a row with many gaps, which a model must answer
            is_alone = is_set_off and is_prose and len(words) == 1
            return before == "end" and is_alone and not self._options.schema
        if before == "end" and _is_labelled(words[0]):
            return True
        if self._has_figures(cells):  # it may be a row that was cut short
            is_misplaced = 0 in self._figure_columns and not is_figure(words[0])
            return before == "end" and is_set_off and (is_prose or is_misplaced)
        if is_set_off:
            return is_prose or len(words) < self.least_width
        return before == "end" and is_prose and len(words) == 1


def _find_total(row: Row) -> str:
    """The word that makes a row look like totals."""
    return next(filter(_TOTAL.fullmatch, map(tidy, row)))


def _is_labelled(text: str) -> bool:
    return bool(_FOOTNOTE.match(text) or _LABELLED.match(text))
