"""One reading of one file: what was asked for, and what there is to tell of it."""

from collections.abc import Sequence
from typing import Any

import attrs

from treehood.errors import DataError, warn
from treehood.reading.options import ReadOptions
from treehood.tables.column import Column

Record = tuple[int, Any]
"""The line that a row starts on, and a list of its cells. A `RowBlock` stands for many rows."""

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


@attrs.define
class Job:
    """What the stages of one reading share. `unit` is what the file's lines are called."""

    options: ReadOptions
    unit: str = "line"
    delimiter: str | None = None
    width: int | None = None
    """How many columns the file has, if it has no header."""
    is_rectangle: bool = False
    """Whether the names' places are the file's own, as no column without a name was dropped."""
    _notes: dict[str, str] = attrs.field(factory=dict, init=False)
    _listed: dict[str, tuple[int, list[int]]] = attrs.field(factory=dict, init=False)
    _warned: set[str] = attrs.field(factory=set, init=False)

    @property
    def name(self) -> str:
        return self.options.name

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
