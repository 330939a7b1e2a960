"""Weka's ARFF. SciPy's reader takes no string columns or accents, and names no line at fault."""

import re
from collections.abc import Iterator
from datetime import date
from io import StringIO
from itertools import islice
from typing import IO

import attrs
import numpy as np

from treehood.arrays import Ints
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.sources import decode
from treehood.reading.table_file import Block, Declared
from treehood.tables.survey import RawColumn
from treehood.tables.values import factorize, flag
from treehood.text import listing, plural, quote
from treehood_readers.layout import ROWS_IN_BLOCK

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)(.*)", re.I)
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_TOKEN = re.compile(rf"({_QUOTED}|[^\s,%'\"]+)|%.*")
_SPARSE_ROW = re.compile(rf"""\{{((?:{_QUOTED}|[^'"}}])*)\}}[\s,]*(%.*)?""")
_WEIGHT = re.compile(r"[,\s]\s*\{\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*\}\s*(%.*)?$", re.I)
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_JAVA_FIELDS = {
    "y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j",
    "E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S",
    "SSS": "%f", "Z": "%z", "X": "%z", "z": "%Z", "%": "%%",
}  # fmt: skip
"""The letters of Java's SimpleDateFormat, in which Weka declares dates, for `strptime`."""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {
    "{": "category",
    "string": "text",
    "date": "date",
    "numeric": "number",
    "integer": "number",
    "real": "number",
}


_JAVA_YEARS_AHEAD = 20
"""Java takes a year of two digits for one of the next twenty, or else of the last eighty."""


@attrs.frozen
class _Attribute:
    """`values` are a nominal's, in order. `zero` is what a sparse row means by leaving it out."""

    name: str
    declared: Declared
    values: list[str] | None
    zero: str


def read_arff(file: IO[bytes], options: ReadOptions, log: ReadLog) -> Iterator[Block]:
    log.unit = "line"
    pieces = decode(file, options.encoding, log)
    texts = (text.strip() for piece in pieces for text in StringIO(piece, newline=""))
    said = ((line, text) for line, text in enumerate(texts, 1) if text and text[0] != "%")
    attributes: list[_Attribute] = []
    for line, text in said:
        if text.lower().startswith("@data"):
            break
        if not text.lower().startswith("@relation"):
            attributes.append(_read_attribute(text, line, log))
    declared = {attribute.name: attribute.declared for attribute in attributes}
    if len(declared) < len(attributes):
        raise log.error("it declares two attributes with one name, which Weka does not allow.")

    while some := list(islice(said, options.rows or ROWS_IN_BLOCK)):
        lines = np.array([line for line, _ in some])
        read = [_read_row(text, attributes, line, log) for line, text in some]
        rows, weights = zip(*read, strict=True)
        columns = {}
        for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=True):
            columns[attribute.name] = RawColumn(*factorize(cells))
            if attribute.values is not None and not options.ignores(attribute.name, list(declared)):
                _check_nominal(attribute, columns[attribute.name], lines, options, log)
        is_weighted = any(weight != 1 for weight in weights)
        yield Block(columns, lines, declared, weights=np.array(weights) if is_weighted else None)


def _read_attribute(text: str, line: int, log: ReadLog) -> _Attribute:
    found = _ATTRIBUTE.match(text)
    if not found or found[2].lower() not in _KINDS:
        fault = f"expected a numeric, nominal, string or date @attribute, not {quote(text)}."
        raise log.error(fault, line)
    name = _unquoted(found[1])
    declared = Declared(kind=_KINDS[found[2].lower()], missing=())
    if declared.kind == "number":
        return _Attribute(name, attrs.evolve(declared, decimal="."), None, "0")
    if declared.kind == "category":
        listed = found[3].rpartition("}")[0]
        values = _between_commas(listed) or []
        values = values + _tokens(listed) if len(values) > 1 else _tokens(listed) + values
        return _Attribute(name, declared, values, values[0] if values else "")
    if declared.kind == "date":
        form = _date_format(found[3], line, log)
        last_year = date.today().year + _JAVA_YEARS_AHEAD
        declared = attrs.evolve(declared, dates=form, last_year=last_year)
        return _Attribute(name, declared, None, date(1970, 1, 1).strftime(form or "%Y-%m-%d"))
    return _Attribute(name, declared, None, "")


def _check_nominal(
    attribute: _Attribute, cells: RawColumn, lines: Ints, options: ReadOptions, log: ReadLog
) -> None:
    values = set(attribute.values or ())
    allowed = {"", *values, *(options.missing or ())}
    for column in options.schema.columns if options.schema else ():
        allowed.update(column.missing or ())
    for code, text in enumerate(cells.texts):
        if text not in allowed:
            raise log.error(
                f"column {quote(attribute.name)} holds {quote(text)}, but its @attribute declares "
                f"only {listing(sorted(values))}. Correct one of them, or make it a gap with "
                f"{flag('missing')}.",
                int(lines[(cells.codes == code).argmax()]),
            )


def _date_format(declaration: str, line: int, log: ReadLog) -> str | None:
    """The declared format, for `strptime`; None for ISO 8601, which is the default."""

    def translate(found: re.Match[str]) -> str:
        if found[1] is not None:  # quoted text stands for itself
            return found[1].replace("%", "%%") or "'"
        field = _JAVA_FIELDS.get(found[0]) or _JAVA_FIELDS.get(found[0][0])
        if not field:
            fault = f"the date format has {quote(found[0])}, which is not supported."
            raise log.error(f"{fault} Write the dates as yyyy-MM-dd.", line)
        return field

    return _JAVA_FIELD.sub(translate, " ".join(_tokens(declaration))) or None


def _read_row(
    text: str, attributes: list[_Attribute], line: int, log: ReadLog
) -> tuple[list[str], float]:
    """A row's cells, in which a gap is empty, and its weight."""
    weight = 1.0
    found = _WEIGHT.search(text) if "}" in text else None
    if found and len(_tokens(text)) > len(_tokens(text[: found.start()])):  # not in a comment
        weight = float(found[1])
        text = text[: found.start()]
    if text.startswith("{"):
        return _sparse_cells(text, attributes, line, log), weight
    return _cells(text, len(attributes), line, log), weight


def _sparse_cells(text: str, attributes: list[_Attribute], line: int, log: ReadLog) -> list[str]:
    """A row such as {0 3, 2 red} lists the place and value of each cell that is not zero."""
    cells = [attribute.zero for attribute in attributes]
    found = _SPARSE_ROW.fullmatch(text)
    tokens = _tokens(found[1]) if found else []
    places = tokens[::2]
    is_sound = all(place.isdecimal() and int(place) < len(cells) for place in places)
    if not found or len(tokens) % 2 or not is_sound:
        fault = f"a sparse row must be pairs of a place below {len(cells)} and a value, in braces."
        raise log.error(fault, line)
    for place, value in zip(places, tokens[1::2], strict=True):
        cells[int(place)] = value
    return cells


def _cells(text: str, width: int, line: int, log: ReadLog) -> list[str]:
    cells = _between_commas(text)
    if cells is not None and len(cells) == width:
        return cells
    if set(_TOKEN.sub("", text)) & set("'\""):
        raise log.error("a quote is never closed.", line)
    tokens = _tokens(text)
    if len(tokens) == width:
        return tokens
    count = plural(len(cells or tokens), "cell")
    raise log.error(f"the row has {count}, for {plural(width, 'attribute')}.", line)


def _between_commas(text: str) -> list[str] | None:
    """The cells if only commas part them, which allows empty cells and unquoted spaces."""
    cells = []
    start = 0
    while found := _CELL.match(text, start):
        cells.append(_value(found[1].strip()))
        if found[2] != ",":
            return cells
        start = found.end()
    return None


def _tokens(text: str) -> list[str]:
    """The cells as Weka finds them: any run of commas and white space parts two."""
    return [_value(token) for token in _TOKEN.findall(text) if token]


def _value(token: str) -> str:
    return "" if token == "?" else _unquoted(token)


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
