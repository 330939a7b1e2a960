"""One reading of one file: what was asked for, and what there is to tell of it."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from treehood.errors import DataError, SettingError, warn
from treehood.tables.cells import quote
from treehood.tables.column import Column
from treehood.tables.schema import Schema

Record = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""

MARKERS = frozenset(["", *Column("", "number").markers])
"""What stands for a gap, unless `missing` says otherwise."""


class Stored(str):
    """A workbook's own number, as text. Its point is a decimal point in every country."""


class Clock(str):
    """A workbook's own time of day, as HH:MM:SS."""


def flag(name: str, value: object = "") -> str:
    """An option as both kinds of user write it.

    >>> flag("encoding", "cp1252")
    '--encoding cp1252 (encoding= in Python)'
    """
    return f"{f'--{name} {value}'.strip()} ({name}= in Python)"


def _markers(missing: Any) -> tuple[str, ...] | None:
    if missing is None:
        return None
    many = isinstance(missing, Iterable) and not isinstance(missing, str)
    return tuple(str(marker).strip() for marker in (missing if many else [missing]))


def _delimiter(delimiter: str | None) -> str | None:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter)


def _names(names: Any) -> tuple[str | int, ...]:
    if names is None:
        return ()
    return tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)


@attrs.frozen(kw_only=True)
class Options:
    """The keywords of `read_table`, checked."""

    ignore: tuple[str | int, ...] = attrs.field(default=(), converter=_names)
    categorical: tuple[str | int, ...] = attrs.field(default=(), converter=_names)
    numeric: tuple[str | int, ...] = attrs.field(default=(), converter=_names)
    missing: tuple[str, ...] | None = attrs.field(default=None, converter=_markers)
    header: bool = True
    delimiter: str | None = attrs.field(default=None, converter=_delimiter)
    decimal: str | None = None
    dates: str | None = None
    encoding: str = "utf-8"
    sheet: str | int | None = None
    skip: int | None = None
    schema: Schema | None = None

    def __attrs_post_init__(self) -> None:
        delimiter, skip = self.delimiter, self.skip
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            self._refuse("delimiter", "one character, 'tab' or 'space'")
        if self.decimal not in (None, ".", ","):
            self._refuse("decimal", "'.' or ','")
        if self.dates is not None and "%" not in self.dates:
            self._refuse("dates", "a format such as %d/%m/%Y")
        if skip is not None and not (isinstance(skip, int) and 0 <= skip < 2**31):
            self._refuse("skip", "a number of lines")
        if not isinstance(self.header, bool):
            raise SettingError(f"header= must be True or False, not {quote(self.header)}.")
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            self._refuse("encoding", "a text encoding such as utf-8, cp1252 or utf-16")

    def _refuse(self, name: str, expected: str) -> None:
        raise SettingError(f"{flag(name)} must be {expected}, not {quote(getattr(self, name))}.")


@attrs.define
class Job:
    """What the stages of one reading share. `unit` is what the file's lines are called."""

    name: str
    options: Options
    unit: str = "line"
    delimiter: str | None = None
    width: int | None = None
    """How many columns the file has, if it has no header."""
    _notes: dict[str, str] = attrs.field(factory=dict, init=False)
    _listed: dict[str, tuple[int, list[int]]] = attrs.field(factory=dict, init=False)
    _warned: set[str] = attrs.field(factory=set, init=False)

    def note(self, sentence: str, topic: str | None = None) -> None:
        """Record how something was read. A topic keeps its first note, so chunks add none."""
        self._notes.setdefault(topic or sentence, sentence)

    def warn(self, sentence: str, topic: str | None = None) -> None:
        if (topic or sentence) not in self._warned:
            self._warned.add(topic or sentence)
            warn(f"{self.name}: {sentence}")

    def skipped(self, line: int, reason: str) -> None:
        count, lines = self._listed.get(reason, (0, []))
        self._listed[reason] = count + 1, [*lines, line][:10]

    @property
    def notes(self) -> list[str]:
        skips = [
            f"Skipped {self.unit}{'s' * (count > 1)} {_some(lines, count)} ({reason})."
            for reason, (count, lines) in self._listed.items()
        ]
        return [*skips, *self._notes.values()]

    def error(self, fault: str, line: int | None = None) -> DataError:
        where = self.name if line is None else f"{self.name} {self.unit} {line}"
        return DataError(f"{where}: {fault}")


def _some(lines: Sequence[int], count: int) -> str:
    more = f" and {count - len(lines):,} more" if count > len(lines) else ""
    return ", ".join(map(str, lines)) + more
