"""The formats of file, and the reading of cells as numbers, dates and categories.

Each reader imports its parser when it first runs. `reading.py` is the place to start.
"""

from collections.abc import Iterator
from typing import IO

import treehood
from treehood import Table


@treehood.reader(aliases=["csv"], suffixes=[".csv", ".tsv"], typed=True)
def delimited(file: IO[bytes], options: "treehood.ReadOptions") -> Iterator[Table]:
    """CSV and its kin, with Orange's .tab. It reads whatever no other reader claims."""
    from treehood_readers.delimited_text import delimited_tables

    return delimited_tables(file, options)


def _is_arff(head: bytes) -> bool:
    # Without the byte-order mark and the zeros, UTF-16 looks like ASCII here too.
    lines = head.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").lower().splitlines()
    said = [text for line in lines if (text := line.strip()) and not text.startswith(b"%")]
    return said[0].startswith(b"@relation") if said else b"%" in head


@treehood.reader(suffixes=[".arff"], recognises=_is_arff, typed=True)
def arff(file: IO[bytes], options: "treehood.ReadOptions") -> Iterator[Table]:
    """Weka's ARFF, with full rows."""
    from treehood_readers.weka import arff_tables

    return arff_tables(file, options)


@treehood.reader(
    suffixes=[".xlsx", ".xls", ".ods"],
    recognises=lambda head: head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")),
    typed=True,
)
def workbook(file: IO[bytes], options: "treehood.ReadOptions") -> Iterator[Table]:
    """One sheet of an xlsx, xls or ods workbook."""
    from treehood_readers.sheets import sheet_tables

    return sheet_tables(file, options)


@treehood.reader(
    suffixes=[".parquet"], recognises=lambda head: head.startswith(b"PAR1\x15"), typed=True
)
def parquet(file: IO[bytes], options: "treehood.ReadOptions") -> Iterator[Table]:
    """Parquet, whose columns come typed. It needs pyarrow."""
    from treehood_readers.arrow import parquet_tables

    return parquet_tables(file, options)


@treehood.hookimpl
def treehood_readers() -> list[treehood.Reader]:
    return [delimited, arff, workbook, parquet]
