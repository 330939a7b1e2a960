"""The quick way through a large CSV: pyarrow parses text in which every line is a plain row.

It declines all other text, which is then read line by line. So the results and the messages are the
same either way.
"""

import re
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.csv

from treehood.arrays import Array, Bools
from treehood.tables.cells import EXACT
from treehood.tables.notation import read_number
from treehood.tables.survey import RawColumn
from treehood_readers.layout import Layout

_WITNESSES = 200
"""So many rows of a column of numbers stay text, for the column to be typed by."""


def parse_rows(
    text: str, delimiter: str, has_quotes: bool, layout: Layout, may_parse_numbers: bool
) -> list[RawColumn] | None:
    """The columns of whole lines of text; None unless each line is a row."""
    has_quotes = has_quotes and '"' in text
    last_line = text[text.rfind("\n", 0, -1) + 1 :]
    # pyarrow does not see that a quote after a space opens a cell, or that the last is left open.
    if has_quotes and ' "' in text and re.search(f'[\n{re.escape(delimiter)}] +"', "\n" + text):
        return None
    if has_quotes and last_line.count('"') % 2:
        return None
    data = text.encode()
    names = [str(place) for place in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, autogenerate_column_names=True),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if has_quotes else False,
                newlines_in_values=has_quotes,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types={f"f{place}": pyarrow.string() for place in range(2 * len(names))},
            ),
        )
    except pyarrow.ArrowInvalid:
        return None
    if len(table) != data.count(b"\n") or not layout.least_width <= table.shape[1] <= 2 * len(
        names
    ):
        return None
    columns = [
        (may_parse_numbers and _parse_numbers(cells)) or _encode_texts(cells)
        for cells in table.columns
    ]
    if any(any(stray.tidied) for stray in columns[layout.width :]):
        return None
    if not _are_rows(table, columns, layout):
        return None
    empty = RawColumn([""], np.zeros(len(table), np.int64))
    return columns[: layout.width] + [empty] * (layout.width - len(columns))


def _are_rows(table: Any, columns: list[RawColumn], layout: Layout) -> bool:
    """Whether no line is blank, a comment or the header, and the last is not a title either."""
    first = columns[0]
    is_suspect = np.array([layout.needs_a_look(text) for text in first.texts])[first.codes]
    if first.floats is not None and layout.header.cells:
        name = read_number(layout.header.cells[0], ".")
        is_suspect |= first.floats == (np.nan if name is None else name)
    # A gap in the first column is no sign of anything, if another column is filled.
    is_gap = np.array([not text for text in first.tidied])[first.codes]
    if is_gap.any():
        is_filled = np.zeros(len(table), bool)
        for column, name in zip(columns, layout.header.names, strict=False):
            is_filled |= np.array([text not in ("", name) for text in column.tidied])[column.codes]
        is_suspect &= ~(is_gap & is_filled)
    is_suspect[-1] = True
    suspects = [cells.to_pylist() for cells in table.filter(_to_mask(is_suspect)).columns]
    rows = map(list, zip(*suspects, strict=True))
    return all(layout.classify(row) == "row" and not row[0].startswith("# ") for row in rows)


def _encode_texts(cells: Any) -> RawColumn:
    coded = cells.dictionary_encode().combine_chunks()
    return RawColumn(coded.dictionary.to_pylist(), _to_numpy(coded.indices, np.int32))


def _parse_numbers(cells: Any) -> RawColumn | None:
    """A column of many distinct numbers, of which only the first few and the odd ones stay text."""
    head = cells[:_WITNESSES].to_pylist()
    if 2 * len(set(head)) < _WITNESSES:
        return None
    pointed = [text for text in head if _has_sure_point(text)]
    whole = [text for text in head if text.isascii() and text.isdigit() and text[0] != "0"]
    if 2 * (len(pointed) + len(whole)) < _WITNESSES:
        return None
    compute = pyarrow.compute
    cells = cells.combine_chunks()
    if pointed:
        is_number = compute.ascii_is_decimal(compute.utf8_slice_codeunits(cells, -1))
    else:
        is_number = compute.and_not(
            compute.ascii_is_decimal(cells), compute.starts_with(cells, "0")
        )
    is_parsed = _to_numpy(is_number.cast(pyarrow.int8()), np.int8).astype(bool)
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


def _has_sure_point(text: str) -> bool:
    """Whether it is a plain number whose point cannot be one that sets thousands apart."""
    return bool(re.fullmatch(r"[-+]?\d*\.\d+(e[-+]?\d+)?", text)) and read_number(text, ",") is None


# These two use the buffers directly, because pyarrow's own conversions import pandas.


def _to_numpy(array: Any, dtype: type) -> Array:
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def _to_mask(chosen: Bools) -> Any:
    bits = pyarrow.py_buffer(np.packbits(chosen, bitorder="little"))
    return pyarrow.Array.from_buffers(pyarrow.bool_(), len(chosen), [None, bits])
