"""How a text file parts its cells: by which character, and whether quotes enclose them."""

import csv
import re
from collections import Counter
from contextlib import suppress
from typing import Literal

from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.tables.notation import read_number
from treehood.tables.values import argument, flag, to_number

_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
"""In order of precedence: commas also occur inside numbers and names."""

_SPACES = re.compile(r'("[^"]*")|[ \t]+')
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_LIBSVM = re.compile(r"[-+.,\de]+(\s+(qid|0|[1-9]\d*):(?!0\d)[-+.\de]+)*", re.I)


def choose_delimiter(
    head: list[str], declared: str | None, options: ReadOptions, log: ReadLog
) -> tuple[str, bool]:
    """The delimiter of a file's first lines, and whether quotes enclose cells there."""
    _refuse_other_formats(head, log)
    unquoted = [line.replace('"', "") for line in head] if options.quotes is False else head
    delimiter = options.delimiter or declared or _find_delimiter(unquoted, options, log)
    if delimiter not in (",", options.delimiter) and delimiter in _DELIMITERS:
        log.note(f"Columns are separated by {_DELIMITERS[delimiter]}.")
    if options.quotes is None and _are_quotes_stray(head, delimiter):
        log.note(
            "Quotes enclose nothing, and are kept; --quotes (quotes=True in Python) says else."
        )
        return delimiter, False
    return delimiter, options.quotes is not False


def _are_quotes_stray(head: list[str], delimiter: str) -> bool:
    """Whether the lines have one width as they stand, and quotes would spoil that.

    Only tab-separated files often go unquoted. In others it takes a ditto mark to believe it.
    """
    plain = _sample(head, delimiter, has_quotes=False)
    widths = [len(row) for row in plain]
    if len(set(widths)) != 1 or widths[0] == 1:
        return False
    has_ditto = sum('"' in row for row in plain) > 1
    quoted = [len(row) for row in _sample([*head, "\n", "end"], delimiter)]
    return (delimiter == "\t" or has_ditto) and quoted != [*widths, 1]


def _refuse_other_formats(head: list[str], log: ReadLog) -> None:
    if head and "\0" in head[0].rstrip("\0\r\n"):
        raise log.error(
            "its first line has null characters. If it is text, name its encoding, as with "
            f"{flag('encoding', 'utf-16-le')}."
        )
    if _JSON.match("".join(head[:3])):
        raise log.error(
            "it is JSON, which no built-in reader reads. Save it as CSV, or load a reader for it "
            f"with --plugin and name that in {flag('reader')}."
        )
    said = [line.partition("#")[0].strip() for line in head]
    said = list(filter(None, said))
    if any(text.count(":") > 1 for text in said) and all(map(_LIBSVM.fullmatch, said)):
        raise log.error(
            "it is LIBSVM text (a label, then column:value pairs), which is not supported. Read it "
            "with sklearn.datasets.load_svmlight_file, and pass its X and y to fit."
        )


def _find_delimiter(head: list[str], options: ReadOptions, log: ReadLog) -> str:
    """The delimiter that gives most rows one width, unless another one is as likely."""
    if _is_one_column_of_decimal_commas(head, options):
        return ";"
    best = max(_DELIMITERS, key=lambda mark: _agreement(head, mark))
    rows = _sample(head, best)
    width = max(map(len, rows), default=0)
    if len(rows) < 2 or (options.schema and set(options.schema.names) <= set(rows[0])):
        return best
    for rival, name in _DELIMITERS.items():
        # Commas inside numbers part nothing.
        words = ("".join(cell for cell in row if not _is_number(cell)) for row in rows)
        many = width > 1 and all(text.count(rival) >= width for text in words)
        if many and rival != best and _agreement(head, rival) == _agreement(head, best):
            raise log.error(
                f"its columns may be separated by {name} or by {_DELIMITERS[best]}. Name the one: "
                f"--delimiter {_typed(rival)} or {flag('delimiter', _typed(best))}."
            )
    spaced = [len(row) for row in _sample(list(map(single_space, head)), " ")]
    is_even = len(set(spaced[1:])) == 1 and spaced[1] - spaced[0] in (0, 1) and spaced[1] > width
    if is_even and all(_holds_columns(row) for row in rows[1:]):
        raise log.error(
            f"its columns seem to be separated by white space. Add {flag('delimiter', 'space')}, "
            f"or --delimiter {_typed(best)} if the spaces belong to the cells."
        )
    return best


def _is_one_column_of_decimal_commas(head: list[str], options: ReadOptions) -> bool:
    """Whether these are the rows of a model that reads one column, written as in training."""
    schema = options.schema
    if not schema or len(schema) > 1 or (options.decimal or schema.columns[0].decimal) != ",":
        return False
    if options.header:
        return bool(head) and not set(head[0]).intersection(_DELIMITERS)
    return all(line.count(",") < 2 and _is_number(line.strip() or "0") for line in head)


def _holds_columns(row: list[str]) -> bool:
    """Whether a cell has several numbers, or the only cell has a number beside words."""
    for cell in row:
        pieces = cell.split()
        numbers = sum(to_number(piece) is not None for piece in pieces)
        if numbers >= min(2, len(row)) and len(pieces) > 1 and not _is_number(cell):
            return True
    return False


def _is_number(cell: str) -> bool:
    return any(read_number(cell.strip(), mark) is not None for mark in ".,")


def _typed(delimiter: str) -> str:
    return "tab" if delimiter == "\t" else argument([delimiter])


def single_space(line: str) -> str:
    """The line with one space for each run of white space outside quotes, and none at its end."""
    return _SPACES.sub(lambda found: found[1] or " ", line.rstrip()) + "\n"


def _sample(lines: list[str], delimiter: str, has_quotes: bool = True) -> list[list[str]]:
    """The rows that are neither blank nor comments."""
    rows = []
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    with suppress(csv.Error):  # reported with its line if this delimiter is chosen
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting):
            if "".join(row).strip() and not row[0].startswith("# "):
                rows.append(row)
    return rows


def _agreement(lines: list[str], delimiter: str) -> tuple[bool, int, int]:
    """Whether all rows have one width above one cell; how many do; and how few do not."""
    widths = Counter(map(len, _sample(lines, delimiter)))
    total = widths.total()
    single = widths.pop(1, 0)
    agreeing = max(widths.values(), default=0)
    if not agreeing or 3 * agreeing < single:
        return False, 0, delimiter == ","
    return agreeing == total > 1, agreeing, agreeing - total
