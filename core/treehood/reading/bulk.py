"""The quick way through a large CSV: a library parses whole blocks of lines that hold only rows.

A block with anything else in it, such as a comment or a word among numbers, is read line by line.
So the checks and the messages are the same either way.
"""

import csv
import re
from collections.abc import Sequence
from importlib.util import find_spec
from io import StringIO

import attrs
import numpy as np

from treehood.arrays import Array
from treehood.tables.cells import EXACT
from treehood.tables.texts import to_number
from treehood.tables.values import factorize

Texts = tuple[list[str], Array]
"""A column's texts, which may repeat, and each row's place among them."""

COMMENT = ("#", "```")
"""How a comment starts."""

_WORTH_ARROW = 2_000_000
"""After this many characters, pyarrow's faster parser is worth the time that its import takes."""

_PLAIN = re.compile(r"[-+.0-9eE]+")
EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
"""A number such as 1.234, whose point might set thousands apart."""


@attrs.frozen
class RowBlock:
    """Many rows at once. Each column has come as floats or as texts."""

    columns: list[Array | Texts]
    n_rows: int
    text: str
    delimiter: str

    def texts(self, place: int) -> list[str]:
        """A column's cells as the file has them."""
        rows = csv.reader(StringIO(self.text, newline=""), delimiter=self.delimiter)
        return [row[place] for row in rows]


@attrs.define
class BlockParser:
    """Parses nothing until it is told the file's `names`, and the places that may be `numeric`."""

    names: Sequence[str] = ()
    numeric: Sequence[int] = ()
    _is_float: list[bool] = attrs.Factory(list)
    _n_parsed: int = 0

    def parse(self, lines: list[str], delimiter: str) -> RowBlock | None:
        """All but the last line, if every line is a row. The last may be the file's totals."""
        if len(self.names) < 2 or delimiter == " " or max(map(len, lines)) > csv.field_size_limit():
            return None
        text, n_rows = "".join(lines[:-1]), len(lines) - 1
        # Neither library sees that a quote after a space opens a cell, or that one is left open.
        if '"' in text and (' "' in text or lines[-2].count('"') % 2):
            return None
        if not lines[0].strip() or not self._is_row(lines[-1], delimiter):
            return None
        use_arrow = self._n_parsed > _WORTH_ARROW and delimiter.isascii() and find_spec("pyarrow")
        try:
            self._is_float = self._is_float or self._find_floats(lines[:100], delimiter)
            if use_arrow:
                columns = _parse_with_arrow(text, delimiter, self._is_float)
            else:
                columns = _parse_with_numpy(lines[:-1], delimiter, self._is_float)
        except (ValueError, csv.Error):
            return None
        self._n_parsed += len(text)
        is_sound = self._are_rows(columns, n_rows)
        return RowBlock(columns, n_rows, text, delimiter) if is_sound else None

    def _is_row(self, line: str, delimiter: str) -> bool:
        """Whether a line is surely a row, so that the one before it is not the file's last."""
        first = line.partition(delimiter)[0].strip(' "\t\r\n')
        return first not in ("", self.names[0]) and not first.startswith(COMMENT)

    def _are_rows(self, columns: list[Array | Texts], n_rows: int) -> bool:
        """Whether no line was blank, a comment or the header, and no number needs a closer look."""
        first = columns[0]
        if isinstance(first, tuple):
            starts = {text.strip() for text in first[0]}
            if starts & {"", self.names[0]} or any(text.startswith(COMMENT) for text in starts):
                return False
        floats = (column for column in columns if not isinstance(column, tuple))
        count = len(first[1] if isinstance(first, tuple) else first)
        return count == n_rows and all(np.abs(column).max() < EXACT for column in floats)

    def _find_floats(self, lines: list[str], delimiter: str) -> list[bool]:
        """Which columns hold plain numbers that show a decimal point beyond doubt."""
        columns = list(zip(*csv.reader(lines, delimiter=delimiter), strict=True))
        if len(columns) != len(self.names):
            raise ValueError("these lines are not all rows")
        is_float = [False] * len(columns)
        for place in self.numeric:
            cells = [cell.strip() for cell in columns[place]]
            pointed = any("." in cell and not EITHER_WAY.fullmatch(cell) for cell in cells)
            is_float[place] = pointed and all(map(_PLAIN.fullmatch, cells))
        # Where the first name is a number, a repeated header must not pass for a row of numbers.
        is_float[0] &= to_number(self.names[0]) is None
        return is_float


def _parse_with_numpy(
    lines: list[str], delimiter: str, is_float: list[bool]
) -> list[Array | Texts]:
    types = np.dtype(",".join("f8" if one else "O" for one in is_float))
    rows = np.loadtxt(lines, types, comments=None, delimiter=delimiter, ndmin=1, quotechar='"')
    columns = (rows[f"f{place}"] for place in range(len(is_float)))
    return [one.copy() if one.dtype == float else factorize(one.tolist()) for one in columns]


def _parse_with_arrow(text: str, delimiter: str, is_float: list[bool]) -> list[Array | Texts]:
    import pyarrow
    import pyarrow.csv

    coded = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    types = {str(place): pyarrow.float64() if one else coded for place, one in enumerate(is_float)}
    data = text.encode()
    table = pyarrow.csv.read_csv(
        pyarrow.BufferReader(data),
        pyarrow.csv.ReadOptions(
            column_names=list(types), use_threads=False, block_size=len(data) + 1
        ),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
    )
    columns: list[Array | Texts] = []
    # The buffers are read directly, because to_numpy() would import pandas.
    for column in table.combine_chunks().to_batches()[0].columns:
        if column.type == coded:
            codes = np.frombuffer(column.indices.buffers()[1], np.int32, len(column))
            columns.append((column.dictionary.to_pylist(), codes))
        else:
            columns.append(np.frombuffer(column.buffers()[1], float, len(column)))
    return columns
