"""Opening a path, standard input or an open file, and telling its format."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal

from treehood.errors import DataError, suggest
from treehood.tables.files.job import Job, flag

Source = str | os.PathLike[str] | IO[str] | IO[bytes]
Format = Literal["text", "workbook", "parquet"]

_SIGNATURES: dict[bytes, Format] = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
}


class _Borrowed(io.RawIOBase):
    """Someone else's stream, which can be buffered and then closed without harm to it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def name_of(source: Source) -> str:
    """What messages call the source."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    if not hasattr(source, "read"):
        raise DataError(
            f"Expected a path or an open file, not a {type(source).__name__}. For a table in "
            "memory, use treehood.as_table."
        )
    name = getattr(source, "name", None)
    return name if isinstance(name, str) and name else "the file"


@contextmanager
def opened(source: Source, job: Job) -> Iterator[tuple[Format, Any]]:
    """The format and a stream. A failure to read it inside the block becomes a `DataError`."""
    try:
        with ExitStack() as stack:
            yield _open(source, stack)
    except FileNotFoundError:
        path = Path(job.name)
        beside = sorted(p.name for p in path.parent.glob("*.*") if p.suffix == path.suffix)
        hint = f" {suggest(path.name, beside, most=5)}" if beside else ""
        raise job.error(f"there is no such file.{hint}") from None
    except UnicodeError as error:
        raise encoding_error(job, getattr(error, "reason", str(error))) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise job.error(f"it cannot be read: {reason}.") from None


def _open(source: Source, stack: ExitStack) -> tuple[Format, Any]:
    stream: Any = getattr(sys.stdin, "buffer", sys.stdin) if source == "-" else source
    if isinstance(stream, str | os.PathLike):
        stream = stack.enter_context(Path(os.path.expanduser(stream)).open("rb"))  # noqa: SIM115
    elif isinstance(stream.read(0), str):
        return "text", stream
    else:
        stream = io.BufferedReader(_Borrowed(stream))
    if stream.peek(2).startswith(b"\x1f\x8b"):
        stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
    for signature, kind in _SIGNATURES.items():
        if stream.peek(8).startswith(signature):
            can_seek = isinstance(stream, io.BufferedReader) and stream.seekable()
            return kind, stream if can_seek else io.BytesIO(stream.read())
    return "text", stream


def text_lines(stream: Any, job: Job) -> Iterable[str]:
    """The lines with their ends, and without a byte-order mark."""
    if not isinstance(stream.read(0), str):
        stream = io.TextIOWrapper(stream, job.options.encoding, newline="")
    first = stream.readline().removeprefix("\ufeff")
    if "\0" in first:
        raise encoding_error(job, "NUL bytes")
    return chain([first], stream)


def encoding_error(job: Job, reason: str) -> DataError:
    return job.error(
        f"it is not {job.options.encoding} text ({reason}). Save it as UTF-8, or name its "
        f"encoding: {flag('encoding', 'cp1252')} suits Western Excel files, and utf-16 Excel's "
        "'Unicode text'."
    )
