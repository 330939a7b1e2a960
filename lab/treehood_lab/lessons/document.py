"""Headings, sentences and tables, written once and printed as text or as Markdown."""

import re
from collections.abc import Iterable, Sequence

import attrs

from treehood.text import printable
from treehood_lab.outputs import text


@attrs.frozen
class Block:
    text: str
    markdown: str


def heading(title: str, level: int = 2) -> Block:
    plain = printable(title)
    rule = "=-"[level - 1] * min(len(plain), text.WIDTH)
    return Block(f"{plain}\n{rule}", f"{'#' * level} {text.markdown(title)}")


def sentences(*lines: str) -> Block:
    """One paragraph. In text each sentence starts a line."""
    return Block("\n".join(map(text.wrapped, lines)), text.markdown(" ".join(lines)))


def facts(pairs: Sequence[tuple[str, str]]) -> Block:
    items = (f"- **{name}:** {text.markdown(said)}" for name, said in pairs)
    return Block(text.facts(pairs), "\n".join(items))


def table(header: Sequence[object], rows: Sequence[Sequence[object]], align: str = "") -> Block:
    return Block(text.table(header, rows, align), text.markdown_table(header, rows, align))


def verbatim(lines: str) -> Block:
    lines = text.printable_lines(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", lines))])
    return Block(lines, f"{fence}text\n{lines}\n{fence}")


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
    """A subclass writes `blocks`. It prints as text, and shows in a notebook as Markdown."""

    def blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def to_markdown(self) -> str:
        return "\n\n".join(block.markdown for block in self.blocks())

    def _repr_markdown_(self) -> str:
        return self.to_markdown()

    def __repr__(self) -> str:
        return "\n\n".join(block.text for block in self.blocks())
