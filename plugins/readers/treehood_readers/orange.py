"""Orange's .tab files, whose second and third lines declare each column's kind and role."""

from collections.abc import Sequence
from typing import Any

import attrs

from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.table_file import Declared
from treehood.tables.values import tidy
from treehood_readers.header import Record, find_header
from treehood_readers.layout import Layout

_KINDS = {
    **dict.fromkeys(["c", "continuous", "numeric", "n"], "number"),
    **dict.fromkeys(["d", "discrete", "categorical"], "category"),
    **dict.fromkeys(["s", "string", "text"], "text"),
    **dict.fromkeys(["t", "time", ""]),
}
_ROLES: dict[str, Any] = {
    **dict.fromkeys(["class", "c"], "class"),
    **dict.fromkeys(["weight", "w"], "weight"),
    **dict.fromkeys(["meta", "m", "ignore", "i"], "aside"),
}


def is_orange(head: Sequence[Record], options: ReadOptions, delimiter: str) -> bool:
    """Whether the first three records are names, kinds and roles."""
    if len(head) < 3 or not options.header or options.skip:
        return False
    names, kinds, roles = ([cell.strip() for cell in row] for _, row in head)
    words = [word for cell in roles for word in cell.split() if "=" not in word]
    if not (len(names) == len(kinds) >= len(roles) and set(words) <= set(_ROLES)):
        return False
    # A nominal column may list its values, with spaces between, in place of a kind.
    if not all(kind in _KINDS or " " in kind for kind in kinds):
        return False
    spelt_out = any(len(word) > 1 for word in (*words, *set(kinds).intersection(_KINDS)))
    terse = delimiter == "\t" and set(kinds) <= set("cdst") and len(words) < len(names)
    return len(names) > 1 and (spelt_out or terse)


def read_orange(head: list[Record], options: ReadOptions, log: ReadLog, delimiter: str) -> Layout:
    """The layout of the rows, with what the first three records declare."""
    (_, _), (kinds_line, kinds), (roles_line, roles) = head[:3]
    for line in kinds_line, roles_line:
        log.skip(line, "Orange's kinds and roles")
    as_it_stands = attrs.evolve(options, skip=0, header_rows=1)
    header = find_header([head[0], *head[3:]], as_it_stands, log, is_csv=delimiter == ",")
    declared = {}
    for name, kind, words in zip(header.names, kinds, [*roles, *[""] * len(kinds)], strict=False):
        role = next((_ROLES[word] for word in words.split() if word in _ROLES), None)
        declared[name] = Declared(kind=_KINDS.get(tidy(kind), "category"), role=role)
    header = attrs.evolve(header, first_line=roles_line + 1)
    return Layout(header, options, log, delimiter, declared)
