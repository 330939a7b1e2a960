"""What every result of the lab is: a document to read, and rows to keep in a file."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from treehood import SettingError
from treehood.text import printable
from treehood_lab.outputs import files, text

Row = dict[str, Any]


@attrs.frozen
class TextBlock:
    """A heading, paragraph or table, written once for text and for Markdown."""

    text: str
    markdown: str


def heading(title: str, level: int = 2) -> TextBlock:
    plain = printable(title)
    rule = "=-"[level - 1] * min(len(plain), text.WIDTH)
    return TextBlock(f"{plain}\n{rule}", f"{'#' * level} {text.markdown(title)}")


def sentences(*lines: str) -> TextBlock:
    """One paragraph. In text each sentence starts a line."""
    return TextBlock("\n".join(map(text.wrapped, lines)), text.markdown(" ".join(lines)))


def line(words: str) -> TextBlock:
    """A title or a remark that is never wrapped."""
    return TextBlock(printable(words), text.markdown(words))


def joined(*blocks: TextBlock) -> TextBlock:
    """Blocks that have no empty line between them in text, such as a table and its key."""
    return TextBlock("\n".join(b.text for b in blocks), "\n\n".join(b.markdown for b in blocks))


def facts(pairs: Sequence[tuple[str, str]]) -> TextBlock:
    items = (f"- **{name}:** {text.markdown(said)}" for name, said in pairs)
    return TextBlock(text.facts(pairs), "\n".join(items))


def table(header: Sequence[object], rows: Sequence[Sequence[object]], align: str = "") -> TextBlock:
    headings = header or [""] * len(rows[0])  # Markdown has no table without them
    return TextBlock(text.table(header, rows, align), text.markdown_table(headings, rows, align))


def verbatim(lines: str) -> TextBlock:
    lines = text.printable_lines(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", lines))])
    return TextBlock(lines, f"{fence}text\n{lines}\n{fence}")


def figure(number: float | None) -> str:
    """A score to four places or, if that would hide it or be too long, to five digits.

    >>> figure(0.24675), figure(-1e-17), figure(3e-7), figure(None)
    ('0.2467', '0.0000', '3e-07', '')
    """
    if number is None:
        return ""
    if abs(number) < 1e-14:  # what rounding leaves of a gain of 0
        return "0.0000"
    return f"{number:.4f}" if 1e-4 <= abs(number) < 1e9 else f"{number:.5g}"


class Document:
    """A result. It prints as its command does, and shows in a notebook as Markdown.

    A subclass writes `blocks` and, if it has a main table, `rows`.
    """

    def blocks(self) -> Iterable[TextBlock]:
        raise NotImplementedError

    def rows(self) -> list[Row]:
        """The main table, a dict for each row, as a data frame's constructor takes it."""
        raise SettingError(f"A {type(self).__name__} has no table. Write it as .md or .txt.")

    def to_dict(self) -> Any:
        """What a JSON file holds: the rows, unless there is more to keep."""
        return self.rows()

    def to_markdown(self) -> str:
        return "\n\n".join(block.markdown for block in self.blocks())

    def write(self, path: files.PathLike) -> None:
        """Write `rows` as .csv, `to_dict` as .json, or the document as .md or .txt."""
        format = format_of(path)
        if format == "json":
            files.write_json(path, self.to_dict())
        elif format == "csv":
            rows = self.rows()
            header = list({name: None for row in rows for name in row})
            cells = ([row.get(name) for name in header] for row in rows)
            spaced = ([" ".join(v) if isinstance(v, list) else v for v in row] for row in cells)
            files.write_csv(path, header, spaced)
        else:
            with files.writing(path) as stream:
                stream.write((self.to_markdown() if format == "md" else repr(self)) + "\n")

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return "\n\n".join(block.text for block in self.blocks())


def format_of(path: files.PathLike) -> str:
    """The format that `Document.write` takes from a file's name."""
    format = Path(path).suffix.lower()[1:]
    if format not in ("csv", "json", "md", "txt"):
        raise SettingError(
            f"Cannot tell the format of {str(path)!r}. End it in .csv or .json, or for the "
            "printed result in .md or .txt."
        )
    return format
