"""Where the table lies among a file's records: its header, its rows, and what is neither."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from treehood.reading.bulk import COMMENT, RowBlock
from treehood.reading.job import MARKERS, Job, Record, flag
from treehood.tables.cells import likeness
from treehood.tables.texts import tidy
from treehood.text import listing, plural, quote

_SAMPLE = 200
_FIGURE = re.compile(r"[-+−]?[.,]?\d[\d.,:/ T-]*(e[-+]?\d+)?", re.I)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|summe:?|sum:?|gesamt:?", re.I)


def find_table(records: Iterator[Record], job: Job) -> tuple[list[str], Iterator[Record]]:
    """The column names, and the rows, each as wide as the names."""
    head: list[Record] = []
    sample: list[Record] = []
    for line, row in records:
        head.append((line, row))
        if any(tidied := [tidy(cell) for cell in row]):
            sample.append((line, tidied))
            if len(sample) >= _SAMPLE * (25 if row[0].startswith(COMMENT) else 1):
                break
    rows = [row for _, row in sample]
    widths = Counter(len(row) for row in rows if not row[0].startswith("# "))
    if not widths:
        raise job.error("it is empty." if not rows else "it has only comments.")
    width = max(widths, key=lambda size: (widths[size], size))
    start = 0 if job.options.skip is not None else _first_row(sample, width, job)
    for line, row in sample[:start]:
        job.skipped(line, "comment" if row[0].startswith(COMMENT) else "above the table")
    first_line, header = sample[start][0], rows[start] if job.options.header else None
    body = [row for row in rows[start + bool(header) :] if not _is_comment(row, width)]
    if header and _has_row_names(header, body):
        if job.delimiter == ",":  # the extra cell may as well come from a decimal comma
            raise job.error(
                f"the row has {plural(len(body[0]), 'cell')} ({listing(body[0], 3)}), but the "
                f"header has {plural(len(header), 'name')}. If the rows start with row names, as R "
                "writes them, name that column too. Put quotes around a cell that holds a comma.",
                sample[start + 1][0],
            )
        job.note("The header is one name short, so the first column holds row names, as R's do.")
        header = ["", *header]
    if header:
        _refuse_data_as_header(header, body, first_line, job)
        names = _names(header, body, job)
    else:
        least = len(job.options.schema or ())
        last = max((_filled(row)[-1] + 1 for row in body if len(row) == width), default=width)
        names = {place: f"x{place}" for place in range(max(last, min(least, width)))}
        job.width = len(names)
    job.is_rectangle = max(names) + 1 == len(names)
    below = [record for record in head if record[0] >= first_line + bool(header)]
    kept = _without_total(_rows(chain(below, records), header, list(names), job), body, job)
    return list(names.values()), kept


def _first_row(sample: list[Record], width: int, job: Job) -> int:
    """How many of the rows are comments, titles and the like above the table."""
    rows = [row for _, row in sample]
    start = next(at for at, row in enumerate([*rows, [""]]) if not row[0].startswith(COMMENT))
    if not job.options.header:
        wide = (at for at, row in enumerate(rows) if len(row) >= width or len(_filled(row)) > 1)
        return next((at for at in wide if not _is_remark(rows[at], width)), 0)
    if start == len(rows):
        return 0
    # The last line with a # may be the header itself, as in "#,name" or "# of rooms,price".
    hashed = next((at for at in range(start) if _is_hashed_header(rows, at, start, width)), None)
    if hashed is not None:
        return hashed
    used = {place for row in rows[start:] if len(row) == width for place in _filled(row)}
    partial = None
    for at, row in islice(enumerate(rows), start, start + 30):
        filled = set(_filled(row))
        if row[0].startswith("# "):
            continue
        if used <= filled or (used - {0} <= filled and len(used) > 1):
            if partial is None or _heads_figures(row, rows[at + 1 :]):
                return at
            break
        if partial is None and len(filled) > max(1, len(used) / 2):
            partial = at
    return start if partial is None else partial


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """Whether each row starts with a name of its own, above which the header has nothing."""
    all_longer = all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body)
    return all_longer and len({row[0] for row in body}) == len(body)


def _is_hashed_header(rows: list[list[str]], at: int, start: int, width: int) -> bool:
    row = rows[at]
    if len(row) != width or not all(row) or _heads_figures(rows[start], rows[start + 1 :]):
        return False
    if row[0].startswith("# "):
        return at == start - 1 and _heads_figures(row, rows[start:])
    return at == start - 1 or not _is_comment(rows[at + 1], width)


def _figure_columns(body: list[list[str]], width: int) -> Iterator[int]:
    """The places of the columns that hold mostly numbers or dates."""
    for place in range(width):
        cells = [row[place] for row in body[:20] if place < len(row) and row[place] not in MARKERS]
        if 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > len(cells):
            yield place


def _heads_figures(row: list[str], body: list[list[str]]) -> bool:
    """Whether words stand above numbers, as in a header."""
    above = (row[place] for place in _figure_columns(body, len(row)))
    return any(cell not in MARKERS and not _FIGURE.fullmatch(cell) for cell in above)


def _refuse_data_as_header(header: list[str], body: list[list[str]], line: int, job: Job) -> None:
    schema = job.options.schema
    if job.options.skip is not None or (schema and set(schema.names) <= set(header)):
        return
    others = [row for row in body if row != header and len(row) == len(header)]
    recurring = sum(any(row[at] == header[at] for row in others) for at in _filled(header))
    figures = any(_FIGURE.fullmatch(header[at]) for at in _figure_columns(body, len(header)))
    if 2 * recurring > len(header) or (figures and not _heads_figures(header, body)):
        raise job.error(
            f"{listing(header, 5)} looks like data, not like column names. If the file has no "
            "header, add --no-header (header=False in Python). If these are the names, add "
            f"{flag('skip', line - 1)}.",
            line,
        )


def _names(header: list[str], body: list[list[str]], job: Job) -> dict[int, str]:
    """Names by place. A column with no name and no values is not one."""
    names = {}
    for place, name in enumerate(header):
        if not name and any(place < len(row) and row[place] for row in body):
            name = f"column{place + 1}"
            schema = job.options.schema
            if not schema and name not in job.options.ignore:
                job.warn(
                    f"column {place + 1} has no name, and is called {quote(name)}. If it only "
                    f"numbers the rows, add {flag('ignore', name)}."
                )
        if name:
            names[place] = " ".join(name.splitlines())
    return names


def _rows(
    records: Iterable[Record], header: list[str] | None, places: list[int], job: Job
) -> Iterator[Record]:
    width, blanks = len(places), []
    whole = places[-1] + 1 == width
    heading = header[0] if header else None
    for line, row in records:
        is_block = type(row) is RowBlock
        first = row[0].strip() if not is_block and whole and len(row) == width else ""
        if not is_block and (first in ("", heading) or first.startswith(COMMENT)):
            if not _filled(row) and not (width == 1 and row == [""] and job.delimiter):
                blanks.append((line, len(row) > 1 or width == 1))
                continue
            if _is_comment(row, places[-1] + 1, len(header or places)):
                job.skipped(line, "comment")
                continue
            if width > 1 and header and [tidy(cell) for cell in row] == header:
                job.skipped(line, "the header again")
                continue
            if row[0].startswith("# "):
                fault = f"{job.unit} {line} starts with # but fills the columns, so it is a row."
                job.warn(f"{fault} If it is a comment, delete it.", topic="#")
            row = _fitted(row, places, line, job)
        while blanks:
            _skip_blank(*blanks.pop(0), job)
        yield line, row


def _skip_blank(line: int, could_be_row: bool, job: Job) -> None:
    job.skipped(line, "blank")
    if could_be_row and job.options.schema:
        job.warn(
            f"{job.unit} {line} is blank and gets no answer. For a row of gaps, write ? in a cell.",
            topic="blank",
        )


def _fitted(row: list[str], places: list[int], line: int, job: Job) -> list[str]:
    if len(row) <= places[-1] or not set(_filled(row)) <= set(places):
        hint = "Write a gap as an empty cell, and delete a line that is no row."
        if len(row) > len(places):
            hint = (
                "Give every column a name, and put quotes around a cell that holds the delimiter."
            )
        if job.delimiter == "\t":
            hint += f" If any white space parts the columns, add {flag('delimiter', 'space')}."
        raise job.error(
            f"the row has {plural(len(row), 'cell')} ({listing(row, 3)}), but the table has "
            f"{plural(len(places), 'column')}. {hint}",
            line,
        )
    return [row[place] for place in places]


def _without_total(rows: Iterator[Record], body: list[list[str]], job: Job) -> Iterator[Record]:
    last = next(rows, None)
    if last is None:
        return
    for record in rows:
        yield last
        last = record
    word, *figures = [tidy(cell) for cell in last[1] if cell.strip()] or [""]
    if (
        _TOTAL.fullmatch(word)
        and figures
        and all(map(_FIGURE.fullmatch, figures))
        and not any(likeness(word) in map(likeness, row) for row in body[:-1])
    ):
        job.skipped(last[0], "totals")
        job.warn(f"{job.unit} {last[0]} looks like totals ({quote(word)}), and was left out.")
    else:
        yield last


def _filled(row: list[str]) -> list[int]:
    return [place for place, cell in enumerate(row) if tidy(cell)]


def _is_comment(row: list[str], *widths: int) -> bool:
    """Whether a line starts like a comment and is not a row, as "#ff0000,red" would be."""
    if not row[0].startswith(COMMENT) or row[0] == "#N/A":
        return False
    alone = len(_filled(row)) == 1 and row[0].startswith(("# ", "```"))
    return alone or not min(widths) <= len(row) <= max(widths)


def _is_remark(row: list[str], width: int) -> bool:
    return row[0].startswith("# ") or _is_comment(row, width)
