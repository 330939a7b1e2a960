"""What there is to tell of one file: notes, warnings, skipped lines, and where an error lies."""

import attrs

from treehood.errors import DataError
from treehood.text import listing

_LINES_LISTED = 10


@attrs.define
class ReadLog:
    """`name` is what messages call the file, and `unit` what they call its lines.

    Warnings are only collected, so that a file that is read twice gives them once.
    """

    name: str
    unit: str = "row"
    is_typed: bool = False
    """Whether its reader yields finished tables."""
    header_rows: int = 1
    second_row: tuple[str, ...] = ()
    """The cells below the names, by which the parts of a folder are seen to have one header."""
    warnings: dict[str, str] = attrs.Factory(dict)
    _notes: dict[str, None] = attrs.Factory(dict)
    _skipped: dict[str, list[int]] = attrs.Factory(dict)

    def note(self, sentence: object) -> None:
        """Record how something was read. A repeated note is kept once."""
        self._notes[str(sentence)] = None

    def warn(self, sentence: str, topic: str | None = None) -> None:
        """Record a doubt. A topic keeps only its first."""
        self.warnings.setdefault(topic or sentence, f"{self.name}: {sentence}")

    def skip(self, line: int, reason: str) -> None:
        self._skipped.setdefault(reason, []).append(line)

    def list_notes(self, with_name: bool = False) -> list[str]:
        """The skipped lines, and then the other notes."""
        skips = []
        for reason, lines in self._skipped.items():
            unit = self.unit if len(lines) == 1 else f"{self.unit}s"
            where = f" of {self.name}" if with_name else ""
            listed = listing(lines, _LINES_LISTED, quoted=False)
            skips.append(f"Skipped {unit} {listed}{where} ({reason}).")
        return [*skips, *self._notes]

    def error(self, fault: str, line: int | None = None) -> DataError:
        where = self.name if line is None else f"{self.name} {self.unit} {line}"
        return DataError(f"{where}: {fault}")
