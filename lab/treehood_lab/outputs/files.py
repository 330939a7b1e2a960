"""Output files: whole or not at all, never over an input, and safe to open in a spreadsheet."""

import csv
import io
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

import treehood
from treehood.text import printable

PathLike = str | os.PathLike[str]

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|-inf|[-+]+", re.ASCII)

_protected: ContextVar[Sequence[str]] = ContextVar("protected", default=())


@contextmanager
def protecting(paths: Sequence[str]) -> Iterator[None]:
    """Count these files, such as those of `--plugin`, among the inputs of every output."""
    token = _protected.set(paths)
    try:
        yield
    finally:
        _protected.reset(token)


def check_output(path: PathLike | None, *inputs: object) -> None:
    """Refuse, before any work, a path that cannot be written or that is one of the inputs.

    The input "-" is the file on standard input. Those that are no files, such as None or a table,
    are passed over.
    """
    if path is None or path == "-":
        return
    out = Path(path).expanduser()
    if out.is_file() and any(_is_same(out, source) for source in (*inputs, *_protected.get())):
        raise treehood.SettingError(
            f"{path} is also an input, and would be overwritten. Give the output another name."
        )
    folder = out.resolve().parent
    if out.is_dir() or os.fspath(path).endswith(os.sep):
        fault = "it is a folder. Add a file's name"
    elif not folder.is_dir():
        fault = f"there is no folder {out.parent}"
    elif out.exists() and not os.access(out, os.W_OK):
        fault = "it is read-only"
    elif not (_is_stream(out) or os.access(folder, os.W_OK | os.X_OK)):
        fault = "its folder is read-only"
    else:
        return
    raise treehood.SettingError(f"Cannot write {path}: {fault}.")


@contextmanager
def writing(path: PathLike | None, *, binary: bool = False) -> Iterator[IO[Any]]:
    """A UTF-8 file that takes the place of `path` if the block ends well. None or "-" prints."""
    if path is None or path == "-":
        yield sys.stdout.buffer if binary else sys.stdout
        return
    check_output(path)
    with treehood.replacing(path, binary=binary) as stream:
        yield stream


def cell(value: object) -> str:
    """A CSV cell. Text that a spreadsheet would run gets an apostrophe; None and NaN are empty.

    >>> cell("=1+1"), cell("-3.5"), cell("-"), cell(None)
    ("'=1+1", '-3.5', '-', '')
    """
    if value is None or value != value:
        return ""
    text = str(value)
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs and not _NUMBER.fullmatch(text.strip()) else text


def write_csv(
    path: PathLike | None, header: Sequence[object], rows: Iterable[Sequence[object]]
) -> None:
    """Write rows as they come, each value through `cell`."""
    with writing(path) as stream:
        writer = csv.writer(_Lines(stream))
        writer.writerow(map(cell, header))
        writer.writerows(map(cell, row) for row in rows)


def write_json(path: PathLike | None, data: object) -> None:
    """Write strict JSON. NumPy's values become plain ones, and NaN and infinity null."""
    with writing(path) as stream:
        stream.write(json.dumps(_plain(data), indent=2, allow_nan=False) + "\n")


class _Lines:
    """Ends rows with a line feed. `csv` quotes a cell's carriage return only if rows end in one."""

    def __init__(self, stream: IO[str]) -> None:
        self._write = stream.write
        self._is_terminal = stream.isatty()

    def write(self, row: str) -> None:
        self._write((printable(row[:-2]) if self._is_terminal else row[:-2]) + "\n")


def _plain(data: Any) -> Any:
    data = data.tolist() if hasattr(data, "tolist") else data
    if isinstance(data, dict):
        return {str(key): _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    return data if data is None or isinstance(data, str | int) else str(data)


def _is_same(out: Path, source: Any) -> bool:
    """Whether an input, given by name or already open, is that file."""
    try:
        if not isinstance(source, str | os.PathLike):
            found = os.fstat(source.fileno()) if isinstance(source, io.IOBase) else None
        else:
            found = os.stat(sys.stdin.fileno() if source == "-" else os.path.expanduser(source))
    except (OSError, ValueError):
        return False
    return found is not None and os.path.samestat(out.stat(), found)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which is written to and not replaced."""
    return path.exists() and not path.is_file()
