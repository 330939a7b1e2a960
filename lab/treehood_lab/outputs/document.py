"""What every result of the lab is: a document to read, and rows to keep in a file."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from treehood import SettingError
from treehood.text import printable
from treehood_lab.outputs import files, latex, text

Row = dict[str, Any]


@attrs.frozen
class TextBlock:
    """A heading, paragraph or table, written once for text, Markdown and LaTeX."""

    text: str
    markdown: str
    latex: str


def heading(title: str, level: int = 2) -> TextBlock:
    plain = printable(title)
    rule = "=-"[level - 1] * min(len(plain), text.WIDTH)
    section = f"\\{'sub' * (level - 1)}section*{{{latex.escape(title)}}}"
    return TextBlock(f"{plain}\n{rule}", f"{'#' * level} {text.markdown(title)}", section)


def sentences(*lines: str) -> TextBlock:
    """One paragraph. In text each sentence starts a line."""
    whole = " ".join(lines)
    return TextBlock("\n".join(map(text.wrapped, lines)), text.markdown(whole), latex.escape(whole))


def items(*lines: str, numbered: bool = False) -> TextBlock:
    """A list, such as of questions or of sums."""
    marks = [f"{at}. " if numbered else "- " for at in range(1, len(lines) + 1)]
    pairs = list(zip(marks, lines, strict=True))
    body = "\n".join([r"\itemsep=0pt", *(rf"\item {latex.escape(one)}" for one in lines)])
    return TextBlock(
        "\n".join(text.wrapped(one, mark) for mark, one in pairs),
        "\n".join(mark + text.markdown(one) for mark, one in pairs),
        latex.environment("enumerate" if numbered else "itemize", body),
    )


def line(words: str) -> TextBlock:
    """A title or a remark that is never wrapped."""
    return TextBlock(printable(words), text.markdown(words), latex.escape(words))


def joined(*blocks: TextBlock) -> TextBlock:
    """Blocks that have no empty line between them in text, such as a table and its key."""
    return TextBlock(
        "\n".join(block.text for block in blocks),
        "\n\n".join(block.markdown for block in blocks),
        "\n\n".join(block.latex for block in blocks),
    )


def facts(pairs: Sequence[tuple[str, str]]) -> TextBlock:
    listed = (f"- **{name}:** {text.markdown(said)}" for name, said in pairs)
    typeset = (rf"\textbf{{{latex.escape(name)}:}} {latex.escape(said)}" for name, said in pairs)
    return TextBlock(text.facts(pairs), "\n".join(listed), "\n\n".join(typeset))


def table(header: Sequence[object], rows: Sequence[Sequence[object]], align: str = "") -> TextBlock:
    headings = header or [""] * len(rows[0])  # Markdown has no table without them
    return TextBlock(
        text.table(header, rows, align),
        text.markdown_table(headings, rows, align),
        latex.table(header, rows, text.sides(align, len(headings))),
    )


def verbatim(lines: str) -> TextBlock:
    lines = text.printable_lines(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", lines))])
    typeset = latex.environment("verbatim", lines.replace(r"\end{", r"\end {"))
    return TextBlock(lines, f"{fence}text\n{lines}\n{fence}", typeset)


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
