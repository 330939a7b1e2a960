"""A table that is too large to read whole: one file, or a folder of parts, read in chunks."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import treehood

LARGE_FILE = 4 << 20
"""In bytes. A smaller file is read whole, which gives the same model."""
ROWS_AT_ONCE = 20_000

_ROOM_FOR_NAMES = 1 << 20
"""In bytes. A larger part is taken to have rows, without a look."""


def is_large(source: str) -> bool:
    """Whether it is a folder or a large file. A pipe is neither: it can be read only once."""
    path = Path(source).expanduser()
    return path.is_dir() or (path.is_file() and path.stat().st_size >= LARGE_FILE)


@attrs.frozen
class FilePart:
    """Calling it gives a file's rows in chunks, from the first."""

    path: str
    options: Mapping[str, Any]

    def __call__(self) -> Iterator[treehood.Table]:
        return treehood.read_chunks(self.path, rows=ROWS_AT_ONCE, **self.options)


def list_parts(source: str, options: Mapping[str, Any]) -> list[FilePart]:
    """The file; or a folder's files in order of name, but for those such as _SUCCESS and .crc."""
    folder = Path(source).expanduser()
    if not folder.is_dir():
        return [FilePart(source, options)]
    paths = sorted((p for p in folder.iterdir() if p.name[0] not in "._"), key=_order_by_numbers)
    if inner := [path.name for path in paths if path.is_dir()]:
        raise treehood.DataError(
            f"{source} holds the folder {inner[0]}. Put all of a table's parts in one folder, each "
            "with all the columns."
        )
    if len(suffixes := Counter(path.suffix for path in paths)) != 1:
        found = " and ".join(f"{n:,} *{suffix}" for suffix, n in suffixes.items()) or "no"
        raise treehood.DataError(
            f"{source} holds {found} files. A folder is read as one table, so it must hold that "
            "table's parts, in one format, and nothing else."
        )
    parts = [FilePart(os.fspath(path), options) for path in paths]
    return [part for part in parts if not _is_empty(part)] or parts


def has_targets(table: treehood.Table, target: str) -> bool:
    """False if that column has only gaps. Without the column, reading it gives the error."""
    return target not in table.names or not np.isnan(table.select(target).encode()[1]).all()


def _is_empty(part: FilePart) -> bool:
    """Spark and Dask write a part for each partition, even for one that a filter has emptied."""
    if os.path.getsize(part.path) >= _ROOM_FOR_NAMES:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            next(treehood.read_chunks(part.path, rows=1, **part.options))
    except treehood.DataError as error:  # any other fault shows when the part is read in earnest
        return str(error).endswith("no rows.")
    return False


def _order_by_numbers(path: Path) -> list[str]:
    """So that part.2 comes before part.10, as Dask has it."""
    return [
        piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", path.name)
    ]
