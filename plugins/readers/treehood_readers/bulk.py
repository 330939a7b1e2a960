"""The quick way through a large CSV: pyarrow parses text in which every line is a plain row.

It declines all other text, which is then read line by line. So the results and the messages are the
same either way.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv

from treehood.arrays import Array, Bools
from treehood.tables.notation import read_number
from treehood.tables.survey import RawColumn
from treehood.tables.values import EXACT
from treehood.threads import Threads
from treehood_readers.layout import Layout

_PIECES_IN_BATCH = 32
"""A thread parses two megabytes at a time. Smaller batches cost more in all."""

_WITNESSES = 100
"""So many rows of a column of numbers stay text, for the column to be typed by."""

_SURE_POINT = re.compile(r"[-+]?(?![1-9]\d{0,2}\.\d{3}$)\d*\.0*[1-9]\d*(e[-+]?\d+)?", re.ASCII)
"""A plain number with a fraction, whose point cannot be one that sets thousands apart."""

_WHOLE = re.compile(r"[1-9][0-9]*")


def parse_rows(
    pieces: Sequence[bytes],
    delimiter: str,
    has_quotes: bool,
    layout: Layout,
    may_parse_numbers: bool,
) -> list[RawColumn] | None:
    """The columns of pieces of UTF-8, which hold whole lines; None unless each line is a row."""

    def parse(start: int) -> Any:
        data = b"".join(pieces[start : start + _PIECES_IN_BATCH])
        return _parse_lines(data, delimiter, has_quotes, layout)

    def convert(cells: Any) -> RawColumn:
        column = (_parse_numbers(cells) if may_parse_numbers else None) or _encode_texts(cells)
        column.counts  # noqa: B018  (they are counted here, on every core, and kept)
        return column

    with Threads(pyarrow.cpu_count()) as threads:
        batches = threads.map(parse, range(0, len(pieces), _PIECES_IN_BATCH))
        if any(batch is None or batch.shape[1] != batches[0].shape[1] for batch in batches):
            return None
        table = pyarrow.concat_tables(batches)
        columns = threads.map(convert, table.columns)
    if any(any(stray.tidied) for stray in columns[layout.width :]):
        return None
    if not _are_rows(table, columns, layout):
        return None
    empty = RawColumn([""], np.zeros(len(table), np.int32))
    return columns[: layout.width] + [empty] * (layout.width - len(columns))


def _parse_lines(data: bytes, delimiter: str, has_quotes: bool, layout: Layout) -> Any:
    """An Arrow table of text, with a row for each line; or else None."""
    has_quotes = has_quotes and b'"' in data
    if has_quotes and _has_odd_quotes(data, delimiter):
        return None
    most_cells = 2 * layout.width  # lines may end in stray delimiters
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(data),
            pyarrow.csv.ReadOptions(
                autogenerate_column_names=True, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if has_quotes else False,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types={f"f{place}": pyarrow.string() for place in range(most_cells)},
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    if has_quotes and len(table) != np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")):
        return None  # a cell spans lines
    return table if layout.least_width <= table.shape[1] <= most_cells else None


def _has_odd_quotes(data: bytes, delimiter: str) -> bool:
    """pyarrow does not see that a quote after a space opens a cell, or that the last is open."""
    last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
    if last_line.count(b'"') % 2:
        return True
    after_spaces = rf'(^|[\n{re.escape(delimiter)}]) +"'.encode()
    return b' "' in data and bool(re.search(after_spaces, data))


def _are_rows(table: Any, columns: list[RawColumn], layout: Layout) -> bool:
    """Whether no line is blank, a comment or the header, and the last is not a title either."""
    first = columns[0]
    is_suspect = np.array([layout.needs_a_look(text) for text in first.texts])[first.codes]
    if first.floats is not None and layout.header.cells:
        number = read_number(layout.header.cells[0], ".")
        is_suspect |= first.floats == (np.nan if number is None else number)
    # A gap in the first column is no sign of anything, if another column is filled.
    is_gap = np.array([not text for text in first.tidied])[first.codes]
    if is_gap.any():
        is_filled = np.zeros(len(table), bool)
        for column, name in zip(columns, layout.header.names, strict=False):
            is_filled |= np.array([text not in ("", name) for text in column.tidied])[column.codes]
        is_suspect &= ~(is_gap & is_filled)
    is_suspect[-1] = True
    found = table.filter(_to_mask(is_suspect)) if is_suspect[:-1].any() else table[-1:]
    suspects = [cells.to_pylist() for cells in found.columns]
    rows = map(list, zip(*suspects, strict=True))
    return all(layout.classify(row) == "row" and not row[0].startswith("# ") for row in rows)


def _encode_texts(cells: Any) -> RawColumn:
    coded = cells.dictionary_encode().combine_chunks()
    return RawColumn(coded.dictionary.to_pylist(), _to_numpy(coded.indices, np.int32))


def _parse_numbers(cells: Any) -> RawColumn | None:
    """A column of many distinct numbers, of which only the first few and the odd ones stay text."""
    sample = cells[: 100 * _WITNESSES]
    head = cells[:_WITNESSES].to_pylist()
    if 2 * len(sample.unique()) < len(sample) or len(set(head)) < _WITNESSES / 2:
        return None
    pointed = [text for text in head if _SURE_POINT.fullmatch(text)]
    whole = [text for text in head if _WHOLE.fullmatch(text)]
    if len(pointed) + len(whole) < _WITNESSES / 2:
        return None
    cells = cells.combine_chunks()
    is_parsed = _end_in_digits(cells) if pointed else _are_whole(cells)
    is_parsed[:_WITNESSES] = False
    try:
        numbers = _to_numpy(cells.filter(_to_mask(is_parsed)).cast(pyarrow.float64()), np.float64)
    except pyarrow.ArrowInvalid:
        return None
    if not (np.abs(numbers) < EXACT).all():
        return None
    others = _encode_texts(pyarrow.chunked_array([cells.filter(_to_mask(~is_parsed))]))
    codes = np.full(len(cells), others.texts.index((pointed or whole)[0]), np.int32)
    codes[~is_parsed] = others.codes
    floats = np.full(len(cells), np.nan)
    floats[is_parsed] = numbers
    return RawColumn(
        others.texts, codes, floats, lambda: _encode_texts(pyarrow.chunked_array([cells]))
    )


def _end_in_digits(cells: Any) -> Bools:
    """Gaps and markers do not. What else does, and is no number, makes the parsing fail."""
    _, offsets, signs = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1)
    last = np.frombuffer(signs, np.uint8)[ends[1:] - 1]
    found: Bools = (ends[1:] > ends[:-1]) & (last >= ord("0")) & (last <= ord("9"))
    return found


def _are_whole(cells: Any) -> Bools:
    """Whether each is only digits, with no leading zero."""
    is_digits = pyarrow.compute.ascii_is_decimal(cells)
    is_whole = pyarrow.compute.and_not(is_digits, pyarrow.compute.starts_with(cells, "0"))
    return _to_numpy(is_whole.cast(pyarrow.int8()), np.int8).astype(bool)


# These two use the buffers directly, because pyarrow's own conversions import pandas.


def _to_numpy(array: Any, dtype: type) -> Array:
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _to_mask(chosen: Bools) -> Any:
    bits = pyarrow.py_buffer(np.packbits(chosen, bitorder="little"))
    return pyarrow.Array.from_buffers(pyarrow.bool_(), len(chosen), [None, bits])
