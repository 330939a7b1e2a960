"""Opening a path, standard input or an open file as bytes, and reading those as text."""

import codecs
import gzip
import io
import math
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from treehood.errors import DataError, suggest
from treehood.reading.log import ReadLog
from treehood.tables.values import flag

HEAD = 8192
"""How many of a file's first bytes tell its format."""

PIECE = 1 << 16
"""How many bytes are decoded at once."""

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
"""What spreadsheets save text in. The library takes the middle two only by their marks."""

Source = str | os.PathLike[str] | IO[str] | IO[bytes]


class _Borrowed(io.RawIOBase):
    """A stream of bytes or text as bytes, which can be buffered and closed without harm to it."""

    def __init__(self, stream: Any, log: ReadLog, can_seek: bool = False) -> None:
        self._stream = stream
        self._log = log
        self._can_seek = can_seek
        self._spare = b""

    def seekable(self) -> bool:
        return self._can_seek

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._stream.seek(offset, whence)) if self._can_seek else super().seek(offset)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _naming_failures(self._log):
            data = self._spare or self._stream.read(len(buffer))
            data = data.encode() if isinstance(data, str) else data
        size = min(len(data), len(buffer))
        buffer[:size] = data[:size]
        self._spare = data[size:]
        return size


def name_of(source: object) -> str:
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


def find_path(source: Source) -> Path | None:
    """The source's path; None for standard input or an open file."""
    if isinstance(source, str | os.PathLike) and source != "-":
        return Path(os.path.expanduser(source))
    return None


@contextmanager
def open_binary(source: Source, log: ReadLog) -> Iterator[tuple[io.BufferedReader, bool]]:
    """The source's bytes, unzipped. They can be sought unless they are zipped or come by a pipe.

    Text that has been decoded already becomes UTF-8. The second value says whether it did.
    """
    stream: Any = getattr(sys.stdin, "buffer", sys.stdin) if source == "-" else source
    is_recoded = False
    with ExitStack() as stack:
        with _naming_failures(log):
            if isinstance(stream, str | os.PathLike):
                stream = stack.enter_context(Path(os.path.expanduser(stream)).open("rb", HEAD))
            else:
                is_recoded = isinstance(stream.read(0), str)
                can_seek = isinstance(stream, io.BytesIO | io.BufferedReader) and stream.seekable()
                lent = _Borrowed(stream, log, can_seek and not stream.tell())
                stream = io.BufferedReader(lent, HEAD)
            if stream.peek(2).startswith(b"\x1f\x8b"):
                unzipped = stack.enter_context(gzip.GzipFile(fileobj=stream))
                stream = io.BufferedReader(_Borrowed(unzipped, log), HEAD)
        yield stream, is_recoded


def seekable(file: IO[bytes]) -> IO[bytes]:
    """The file itself if it can be sought, else all of it in memory."""
    return file if file.seekable() else io.BytesIO(file.read())


@contextmanager
def _naming_failures(log: ReadLog) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        path = Path(log.name)
        beside = sorted(p.name for p in path.parent.glob("*.*") if p.suffix == path.suffix)
        hint = f" {suggest(path.name, beside, most=5)}" if beside else ""
        raise log.error(f"there is no such file.{hint}") from None
    except UnicodeError as error:
        raise log.error(
            f"its text cannot be decoded ({getattr(error, 'reason', error)}). Name its encoding, "
            f"as with {flag('encoding', 'cp1251')}."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise log.error(f"it cannot be read: {reason}.") from None


def decode(file: IO[bytes], encoding: str, log: ReadLog) -> Iterator[str]:
    """The text, in pieces of whole lines, without a byte-order mark."""
    rest = ""
    with _naming_failures(log):
        for text in _decode_pieces(file, encoding, log):
            end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
            if end:
                yield (rest + text[:end]).removeprefix("\ufeff")
                rest = ""
            rest += text[end:]
    if rest:
        yield rest.removeprefix("\ufeff")


def _decode_pieces(file: IO[bytes], encoding: str, log: ReadLog) -> Iterator[str]:
    """ASCII is the same in UTF-8 and cp1252, so the first other piece shows the encoding."""
    decoder = codecs.getincrementaldecoder(encoding)()
    is_settled = encoding != "utf-8"
    while data := file.read(PIECE):
        if not (is_settled or data.isascii()):
            is_settled = True
            while not data[-1:].isascii() and (more := file.read(4)):  # to a character's end
                data += more
            decoder = codecs.getincrementaldecoder(_name_encoding(data, log))()
        yield decoder.decode(data)
    yield decoder.decode(b"", final=True)


def _name_encoding(data: bytes, log: ReadLog) -> str:
    from charset_normalizer import from_bytes

    # Any letters and signs may meet in a table, so the library must not judge it as it would prose.
    matches = from_bytes(
        data, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    fitting = [name for match in matches for name in match.could_be_from_charset]
    if not fitting:
        raise UnicodeError("it is not UTF-8, UTF-16 or cp1252")
    name = min(fitting, key=_ENCODINGS.index).replace("_", "-")
    if name != "utf-8":
        log.note(f"The text is not UTF-8, and was read as {name}; {flag('encoding')} sets another.")
    return name
