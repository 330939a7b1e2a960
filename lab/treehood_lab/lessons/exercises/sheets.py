"""An exercise: what was asked for, the problem and its answer, and the files that hold them."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from treehood import SettingError
from treehood_lab.outputs import document, files, latex
from treehood_lab.outputs.document import Document, Row, TextBlock

Columns = dict[str, list[Any]]
"""A small table, by column. The target is the last."""

SUFFIXES = {"text": ".txt", "markdown": ".md", "latex": ".tex"}


@attrs.frozen(kw_only=True)
class Wishes:
    """The options of `exercise`."""

    teach: str | None
    ties: bool
    numeric: bool
    criterion: str
    distance: str


@attrs.frozen
class Draft:
    """A problem that has all that was wished for. `tables` are by their role."""

    tables: dict[str, Columns]
    problem: list[TextBlock]
    answer: list[TextBlock]


class Handout(Document):
    """A problem, or its answer."""

    def __init__(self, blocks: Iterable[TextBlock]) -> None:
        self._blocks = list(blocks)

    def blocks(self) -> list[TextBlock]:
        return self._blocks

    def to_latex(self) -> str:
        """A whole file, ready for `pdflatex`."""
        return latex.whole_file("\n\n".join(block.latex for block in self._blocks))

    def render(self, format: str) -> str:
        """As "text", "markdown" or "latex"."""
        check_format(format)
        if format == "text":
            return repr(self)
        return self.to_markdown() if format == "markdown" else self.to_latex()


@attrs.frozen(repr=False)
class Exercise(Document):
    """It prints as its `problem`. `tables` has the "training" rows, and those of any other role."""

    name: str
    seed: int
    problem: Handout
    answer: Handout
    tables: Mapping[str, Columns]

    def blocks(self) -> list[TextBlock]:
        return self.problem.blocks()

    def rows(self) -> list[Row]:
        """The training rows."""
        table = self.tables["training"]
        return [dict(zip(table, row, strict=True)) for row in list_rows(table)]

    def save(self, folder: files.PathLike, format: str = "text") -> None:
        """Write the problem and its tables into `problems`, and the answer into `answers`."""
        save_all([self], folder, format)

    def _write(self, folder: Path, format: str) -> None:
        problems = folder / "problems"
        answers = folder / "answers"
        for home, sheet in (problems, self.problem), (answers, self.answer):
            try:
                home.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise SettingError(
                    f"Cannot make the folder {home}: {error.strerror}. Choose another."
                ) from None
            with files.writing(home / (self.name + SUFFIXES[format])) as stream:
                stream.write(sheet.render(format) + "\n")
        for role, table in self.tables.items():
            name = self.name if role == "training" else f"{self.name}-{role}"
            files.write_csv(problems / f"{name}.csv", list(table), list_rows(table))


def save_all(exercises: Sequence[Exercise], folder: files.PathLike, format: str) -> None:
    """Write them all, or none if that would replace an earlier set's files with other ones."""
    check_format(format)
    folder = Path(folder).expanduser()
    with tempfile.TemporaryDirectory() as draft:
        for exercise in exercises:
            exercise._write(Path(draft), format)
        for new in sorted(Path(draft).glob("*/*")):
            old = folder / new.relative_to(draft)
            if old.is_file() and old.read_bytes() != new.read_bytes():
                raise SettingError(
                    f"{old} belongs to another set of problems, and would be lost. Choose another "
                    "folder. To add to that set, give the seed and options that its answers state."
                )
    for exercise in exercises:
        exercise._write(folder, format)


def check_format(format: str) -> None:
    if format not in SUFFIXES:
        raise SettingError(f"format is {format!r}; give text, markdown or latex.")


def list_rows(table: Columns) -> list[tuple[Any, ...]]:
    return list(zip(*table.values(), strict=True))


def split_target(table: Columns) -> tuple[Columns, list[Any]]:
    *names, target = table
    return {name: table[name] for name in names}, table[target]


def show_table(table: Columns, prefix: str = "") -> TextBlock:
    """With the rows numbered from 1, after that prefix."""
    rows = [[f"{prefix}{number}", *row] for number, row in enumerate(list_rows(table), 1)]
    align = "".join("<" if isinstance(values[0], str) else ">" for values in table.values())
    return document.table(["row", *table], rows, ">" + align)


def name_values(names: Iterable[str], values: Sequence[Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))
