"""Opening a path, standard input or an open file as bytes, and reading those as text."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import attrs

from treehood.errors import DataError, suggest
from treehood.reading.job import Job, flag

HEAD = 8192
"""How many of a file's first bytes tell its format."""


class _Borrowed(io.RawIOBase):
    """A stream of bytes or text as bytes, which can be buffered and closed without harm to it."""

    def __init__(self, stream: Any, job: Job, can_seek: bool = False) -> None:
        self._stream, self._job, self._can_seek, self._spare = stream, job, can_seek, b""

    def seekable(self) -> bool:
        return self._can_seek

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence)) if self._can_seek else super().seek(offset)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _naming_failures(self._job):
            data = self._spare or self._stream.read(len(buffer))
            data = data.encode() if isinstance(data, str) else data
        size = min(len(data), len(buffer))
        buffer[:size], self._spare = data[:size], data[size:]
        return size


def name_of(source: Any) -> str:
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
def open_binary(source: Any, job: Job) -> Iterator[io.BufferedReader]:
    """The source's bytes, unzipped. They can be sought unless they are zipped or come by a pipe.

    Text that has been decoded already becomes UTF-8, and the job's `encoding` says so.
    """
    stream: Any = getattr(sys.stdin, "buffer", sys.stdin) if source == "-" else source
    with ExitStack() as stack:
        with _naming_failures(job):
            if isinstance(stream, str | os.PathLike):
                stream = stack.enter_context(Path(os.path.expanduser(stream)).open("rb", HEAD))
            else:
                if isinstance(stream.read(0), str):
                    job.options = attrs.evolve(job.options, encoding="utf-8")
                can_seek = isinstance(stream, io.BytesIO | io.BufferedReader) and stream.seekable()
                lent = _Borrowed(stream, job, can_seek and not stream.tell())
                stream = io.BufferedReader(lent, HEAD)
            if stream.peek(2).startswith(b"\x1f\x8b"):
                unzipped = stack.enter_context(gzip.GzipFile(fileobj=stream))
                stream = io.BufferedReader(_Borrowed(unzipped, job), HEAD)
        yield stream


def seekable(file: IO[bytes]) -> IO[bytes]:
    """The file itself if it can be sought, else all of it in memory."""
    return file if file.seekable() else io.BytesIO(file.read())


@contextmanager
def _naming_failures(job: Job) -> Iterator[None]:
    try:
        yield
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


def text_lines(file: IO[bytes], job: Job) -> Iterator[str]:
    """The lines with their ends, and without a byte-order mark."""
    return chain.from_iterable(_some_lines(file, job))


def _some_lines(file: IO[bytes], job: Job) -> Iterator[list[str]]:
    with _naming_failures(job), io.TextIOWrapper(file, job.options.encoding, newline="") as stream:
        first = stream.readline().removeprefix("\ufeff")
        if "\0" in first:
            raise encoding_error(job, "NUL bytes")
        yield [first]
        while lines := stream.readlines(HEAD):
            yield lines


def encoding_error(job: Job, reason: str) -> DataError:
    return job.error(
        f"it is not {job.options.encoding} text ({reason}). Save it as UTF-8, or name its "
        f"encoding: {flag('encoding', 'cp1252')} suits Western Excel files, and utf-16 Excel's "
        "'Unicode text'."
    )
