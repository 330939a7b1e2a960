"""Weka's ARFF. SciPy's reader takes no string columns or accents, and names no line at fault."""

import re
from collections.abc import Iterable, Iterator

from treehood.tables.cells import plural, quote
from treehood.tables.files.job import Job, Record

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)", re.I)
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    "{": "category",
    "string": "text",
    "date": "text",
    "numeric": "number",
    "integer": "number",
    "real": "number",
}


def is_arff(head: Iterable[str]) -> bool:
    said = (text for line in head if (text := line.strip()) and not text.startswith("%"))
    return next(said, "").lower().startswith("@relation")


def read_arff(lines: Iterable[str], job: Job) -> tuple[list[tuple[str, str]], Iterator[Record]]:
    """Each column's name and declared kind, and the rows. A gap is an empty cell."""
    stripped = enumerate(map(str.strip, lines), 1)
    said = ((line, text) for line, text in stripped if text and not text.startswith("%"))
    columns: list[tuple[str, str]] = []
    for line, text in said:
        if text.lower().startswith("@data"):
            break
        if (found := _ATTRIBUTE.match(text)) and found[2].lower() in _KINDS:
            columns.append((_unquoted(found[1]), _KINDS[found[2].lower()]))
        elif not text.lower().startswith("@relation"):
            fault = f"expected a numeric, nominal, string or date @attribute, not {quote(text)}."
            raise job.error(fault, line)
    return columns, ((line, _cells(text, len(columns), line, job)) for line, text in said)


def _cells(text: str, width: int, line: int, job: Job) -> list[str]:
    if text.startswith("{"):
        raise job.error("sparse ARFF is not supported. Save the file with full rows.", line)
    cells, at, ending = [], 0, ","
    while ending == ",":
        if not (found := _CELL.match(text, at)):
            raise job.error("a quote is never closed.", line)
        cells.append("" if found[1].strip() == "?" else _unquoted(found[1]))
        at, ending = found.end(), found[2]
    if len(cells) != width:
        fault = f"the row has {plural(len(cells), 'cell')}, for {plural(width, 'attribute')}."
        raise job.error(fault, line)
    return cells


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
