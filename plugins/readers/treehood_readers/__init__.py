"""The formats of file. Each reader yields blocks of rows, which the core types.

A reader imports its parser when it first runs.
"""

from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

import treehood

if TYPE_CHECKING:
    from treehood.reading.log import ReadLog
    from treehood.reading.table_file import Block


@treehood.reader(aliases=["csv"], suffixes=[".csv", ".tsv"])
def delimited(
    file: IO[bytes], options: "treehood.ReadOptions", log: "ReadLog"
) -> Iterator["Block"]:
    """CSV and its kin, with Orange's .tab. It reads whatever no other reader claims."""
    from treehood_readers.delimited_text import read_delimited

    return read_delimited(file, options, log)


def _is_arff(head: bytes) -> bool:
    # Without the byte-order mark and the zeros, UTF-16 looks like ASCII here too.
    lines = head.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").lower().splitlines()
    said = [text for text in map(bytes.strip, lines) if text and not text.startswith(b"%")]
    return said[0].startswith(b"@relation") if said else b"%" in head


@treehood.reader(suffixes=[".arff"], recognises=_is_arff)
def arff(file: IO[bytes], options: "treehood.ReadOptions", log: "ReadLog") -> Iterator["Block"]:
    """Weka's ARFF, with full or sparse rows."""
    from treehood_readers.weka import read_arff

    return read_arff(file, options, log)


@treehood.reader(
    suffixes=[".xlsx", ".xls", ".ods"],
    recognises=lambda head: head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")),
)
def workbook(file: IO[bytes], options: "treehood.ReadOptions", log: "ReadLog") -> Iterator["Block"]:
    """One sheet of an xlsx, xls or ods workbook."""
    from treehood_readers.sheets import read_sheet

    return read_sheet(file, options, log)


@treehood.reader(suffixes=[".parquet"], recognises=lambda head: head.startswith(b"PAR1\x15"))
def parquet(file: IO[bytes], options: "treehood.ReadOptions", log: "ReadLog") -> Iterator["Block"]:
    """Parquet, whose columns come typed."""
    from treehood_readers.parquet_files import read_parquet

    return read_parquet(file, options, log)


@treehood.hookimpl
def treehood_readers() -> list[treehood.Reader]:
    return [delimited, arff, workbook, parquet]
