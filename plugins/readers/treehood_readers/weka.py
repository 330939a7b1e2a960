"""Weka's ARFF. SciPy's reader takes no string columns or accents, and names no line at fault."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

from treehood import Table
from treehood.reading.job import Job, Record, flag
from treehood.reading.kinds import Habits
from treehood.reading.options import ReadOptions
from treehood.reading.plans import Declared, Plan, plan_columns
from treehood.reading.sources import text_lines
from treehood.reading.tabling import TableMaker
from treehood.tables.texts import to_number
from treehood.text import listing, plural, quote

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)(.*)", re.I)
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_TOKEN = re.compile(rf"({_QUOTED}|[^\s,%'\"]+)|%.*")
_WEIGHT = re.compile(r"[,\s]\s*\{\s*([\d.]+(?:e[-+]?\d+)?)\s*\}\s*(%.*)?$", re.I)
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


def arff_tables(file: IO[bytes], options: ReadOptions) -> Iterator[Table]:
    job = Job(options)
    plans, rows = read_arff(text_lines(file, job), job)
    return TableMaker(plans, job, Habits(marks={"."})).tables(rows)


def read_arff(lines: Iterable[str], job: Job) -> tuple[list[Plan], Iterator[Record]]:
    """The columns' plans, and the rows. A gap is an empty cell."""
    stripped = enumerate(map(str.strip, lines), 1)
    said = ((line, text) for line, text in stripped if text and not text.startswith("%"))
    names: list[str] = []
    declared: list[Declared] = []
    nominal: dict[int, list[str]] = {}
    for line, text in said:
        if text.lower().startswith("@data"):
            break
        if (found := _ATTRIBUTE.match(text)) and (kind := _KINDS.get(found[2].lower())):
            if kind == "category":
                values = found[3].rpartition("}")[0]
                nominal[len(names)] = _between_commas(values) or []
                nominal[len(names)] += _tokens(values)
            dates = _date_format(found[3], line, job) if kind == "date" else None
            names.append(_unquoted(found[1]))
            declared.append(Declared(kind, dates, missing=()))
        elif not text.lower().startswith("@relation"):
            fault = f"expected a numeric, nominal, string or date @attribute, not {quote(text)}."
            raise job.error(fault, line)
    plans = plan_columns(names, job, declared)
    allowed = [
        (p, {"", *nominal[p.place], *(p.missing or ())}) for p in plans if p.place in nominal
    ]

    def rows() -> Iterator[Record]:
        for line, text in said:
            cells = _cells(_without_weight(text, line, job), len(names), line, job)
            for plan, values in allowed:
                if cells[plan.place] not in values:
                    raise job.error(
                        f"column {quote(plan.name)} holds {quote(cells[plan.place])}, but its "
                        f"@attribute declares only {listing(sorted(set(nominal[plan.place])))}. "
                        f"Correct one of them, or make it a gap with {flag('missing')}.",
                        line,
                    )
            yield line, cells

    return plans, rows()


def _date_format(declaration: str, line: int, job: Job) -> str | None:
    """The declared format, for `strptime`; None for ISO 8601, which is the default."""

    def translate(found: re.Match[str]) -> str:
        if found[1] is not None:  # quoted text stands for itself
            return found[1].replace("%", "%%") or "'"
        if not (field := _JAVA_FIELDS.get(found[0]) or _JAVA_FIELDS.get(found[0][0])):
            fault = f"the date format has {quote(found[0])}, which is not supported."
            raise job.error(f"{fault} Write the dates as yyyy-MM-dd.", line)
        return field

    return _JAVA_FIELD.sub(translate, " ".join(_tokens(declaration))) or None


def _without_weight(text: str, line: int, job: Job) -> str:
    if text.startswith("{"):
        raise job.error("sparse ARFF is not supported. Save the file with full rows.", line)
    found = _WEIGHT.search(text) if "}" in text else None
    if not found or len(_tokens(text)) == len(_tokens(text[: found.start()])):  # in a comment
        return text
    if to_number(found[1]) != 1 and not job.options.schema:
        job.warn(
            f"line {line} gives its row the weight {found[1]}, which is not used. To weigh the "
            f"rows, make the weights an attribute and name it in {flag('weights')}.",
            topic="weights",
        )
    return text[: found.start()]


def _cells(text: str, width: int, line: int, job: Job) -> list[str]:
    cells = _between_commas(text)
    if cells is not None and len(cells) == width:
        return cells
    if set(_TOKEN.sub("", text)) & set("'\""):
        raise job.error("a quote is never closed.", line)
    if len(tokens := _tokens(text)) == width:
        return tokens
    count = plural(len(cells or tokens), "cell")
    raise job.error(f"the row has {count}, for {plural(width, 'attribute')}.", line)


def _between_commas(text: str) -> list[str] | None:
    """The cells if only commas part them, which allows empty cells and unquoted spaces."""
    cells, at, ending = [], 0, ","
    while ending == ",":
        if not (found := _CELL.match(text, at)):
            return None
        cells.append(_value(found[1].strip()))
        at, ending = found.end(), found[2]
    return cells


def _tokens(text: str) -> list[str]:
    """The cells as Weka finds them: any run of commas and white space parts two."""
    return [_value(token) for token in _TOKEN.findall(text) if token]


def _value(token: str) -> str:
    return "" if token == "?" else _unquoted(token)


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text[1:-1])
