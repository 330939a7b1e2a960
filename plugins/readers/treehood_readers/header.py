"""Where the table starts among a file's first records, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import count, pairwise, takewhile

import attrs

from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.tables.column import ALL_MARKERS, NO_FIGURE
from treehood.tables.notation import is_figure
from treehood.tables.values import flag, tidy
from treehood.text import listing, plural, quote

Row = list[str]
Record = tuple[int, Row]
"""The line that a row starts on, and its cells."""

SAMPLE = 200
"""How many rows show where the table is."""

COMMENT = ("#", "```")
"""How a comment starts."""

_MOST_HEADER_ROWS = 4
_FEWEST_BELOW = 6
"""Fewer rows cannot show that a value is none of a column's categories."""
_YEAR = re.compile(r"(1[89]|20)\d\d")
_NOT_PUNCTUATION = re.compile(r"^[-+−]|e[-+]|[\w\s.,]", re.I)


@attrs.frozen
class Header:
    """The table's columns, as its first rows show them.

    `cells` is the header as it stands, or None if there is none. `further` are its other rows.
    `names` has a name for every place, also those in `unnamed`. `body` is a sample of the rows, and
    `first_line` the line from which on they come. `has_title` says that lines lie above it.
    """

    cells: Row | None
    further: list[Row]
    names: list[str]
    unnamed: set[str]
    body: list[Row]
    first_line: int
    has_title: bool = False


def find_header(head: Sequence[Record], options: ReadOptions, log: ReadLog, is_csv: bool) -> Header:
    """`is_csv` says that commas part the cells."""
    tidied = ((line, list(map(tidy, row))) for line, row in head)
    sample = []
    n_rows = 0
    for line, row in tidied:
        if any(row):
            sample.append((line, row))
            n_rows += not row[0].startswith(COMMENT)
        if n_rows > SAMPLE:
            break
    lines = [line for line, _ in sample]
    rows = [row for _, row in sample]
    widths = Counter(len(row) for row in rows if not row[0].startswith("# "))
    if not widths:
        raise log.error("it has only comments." if rows else "it is empty.")
    width = max(widths, key=lambda size: (widths[size], size))
    start = 0 if options.skip is not None else _find_start(rows, width, options)
    if options.skip is None and options.header and _is_set_off_title(head, sample[start:], options):
        start += 1
    for line, row in sample[:start]:
        log.skip(line, "comment" if row[0].startswith(COMMENT) else "above the table")

    if not options.header:
        body = [row for row in rows[start:] if not is_comment(row, width)][:SAMPLE]
        names = [f"x{place}" for place in range(width)]
        last = max((list_filled(row)[-1] for row in body if len(row) == width), default=width)
        unnamed = names[max(last + 1, _count_expected(options, width)) :]
        return Header(None, [], names, set(unnamed), body, lines[start] if start else 0)

    cells = rows[start]
    below = rows[start + 1 :][:SAMPLE]
    n_further = (
        _count_further_rows(cells, below, options)
        if options.header_rows is None
        else options.header_rows - 1
    )
    further = below[:n_further]
    for line in lines[start + 1 :][:n_further]:
        log.skip(line, "more of the header")
    if further and options.header_rows is None:
        log.note(f"If the header has only one row, add {flag('header_rows', 1)}.")
    log.second_row = tuple(below[0]) if below else ()
    log.header_rows = 1 + len(further)
    body = [row for row in below[n_further:] if not is_comment(row, width)]
    if _has_row_names(cells, body):
        if is_csv:  # the extra cell may as well come from a decimal comma
            raise log.error(
                f"the row has {plural(len(body[0]), 'cell')} ({listing(body[0], 3)}), but the "
                f"header has {plural(len(cells), 'name')}. If the rows start with row names, as R "
                "writes them, name that column too. Put quotes around a cell that holds a comma.",
                lines[start + 1],
            )
        log.note("The header is one name short, so the first column holds row names, as R's do.")
        cells = ["", *cells]
    is_vouched = options.skip is not None or options.header_rows or _names_model(cells, options)
    if not is_vouched and _looks_like_data(cells, body):
        raise log.error(
            f"{listing(cells, 5)} looks like data, not like column names. If the file has no "
            "header, add --no-header (header=False in Python). If these are the names, add "
            f"{flag('skip', lines[start] - 1)}.",
            lines[start],
        )
    names = _name_columns(cells, log)
    unnamed = [name for name, cell in zip(names, cells, strict=True) if not cell]
    first_line = lines[start + len(further)] + 1
    return Header(cells, further, names, set(unnamed), body, first_line, has_title=start > 0)


def list_filled(row: Row) -> list[int]:
    return [place for place, cell in enumerate(row) if tidy(cell)]


def is_comment(row: Row, *widths: int) -> bool:
    """Whether a line starts like a comment and is not a row, as "#ff0000,red" would be."""
    if not row[0].startswith(COMMENT) or row[0] in ALL_MARKERS:
        return False
    is_alone = len(list_filled(row)) == 1 and row[0].startswith(("# ", "```"))
    return is_alone or not min(widths) <= len(row) <= max(widths)


def find_figure_columns(body: Sequence[Row], width: int) -> list[int]:
    """The places of the columns that hold mostly numbers, dates or times."""
    places = []
    for place in range(width):
        cells = [cell for cell in _get_column(body[:30], place) if cell not in ALL_MARKERS]
        if 2 * sum(map(is_figure, cells)) > len(cells):
            places.append(place)
    return places


def _get_column(rows: Sequence[Row], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row)]


def _count_expected(options: ReadOptions, width: int) -> int:
    """How many columns a model expects of a file without a header, even if the last are empty."""
    if not options.schema:
        return 0
    return width if width == options.schema.columns[0].file_width else len(options.schema)


def _names_model(row: Row, options: ReadOptions) -> bool:
    return options.schema is not None and set(options.schema.drop_identifiers().names) <= set(row)


def _find_start(rows: list[Row], width: int, options: ReadOptions) -> int:
    """How many of the rows are comments, titles and the like above the table."""
    if not options.header:
        for place, row in enumerate(rows):
            is_wide = len(row) >= width or len(list_filled(row)) > 1
            if is_wide and not row[0].startswith("# ") and not is_comment(row, width):
                return place
        return 0
    start = next((at for at, row in enumerate(rows) if not row[0].startswith(COMMENT)), None)
    if start is None:
        return 0
    # The last line with a # may be the header itself, as in "#,name" or "# of rooms,price".
    for place in range(start):
        if _is_hashed_header(rows, place, start, width):
            return place

    # The header is the first row that spans the columns in use. R and pandas leave out the first.
    sample = [row for row in rows[start : start + SAMPLE] if len(row) == width]
    used = {place for row in sample for place in list_filled(row)}
    partial = None
    for place, row in enumerate(rows[start : start + SAMPLE // 2], start):
        filled = set(list_filled(row))
        if row[0].startswith("# "):
            continue
        if len(filled) > 1 and _names_model(row, options):
            return place
        is_too_wide = max(filled) >= width  # as a title with commas in it may be
        spans = used <= filled or (used - {0} <= filled and len(used) > 1)
        if spans and not is_too_wide:
            if partial is None or _heads_figures(row, rows[place + 1 :]):
                return place
            break
        if partial is None and len(filled) > max(1, len(used) / 2):
            partial = place
    return start if partial is None else partial


def _is_set_off_title(head: Sequence[Record], sample: list[Record], options: ReadOptions) -> bool:
    """Whether a line as wide as the table is a title, with a blank line and the names below it."""
    if len(sample) < 3 or options.header_rows or _names_model(sample[0][1], options):
        return False
    (line, first), (next_line, second) = sample[:2]
    is_set_off = any(line < other < next_line for other, _ in head[: 5 * SAMPLE])
    are_names = all(second) and len(set(second)) == len(second) == len(first)
    return is_set_off and are_names and _is_foreign(second, [row for _, row in sample[2:]])


def _is_hashed_header(rows: list[Row], place: int, start: int, width: int) -> bool:
    row = rows[place]
    if len(row) != width or not all(row) or _heads_figures(rows[start], rows[start + 1 :]):
        return False
    if row[0].startswith("# "):
        return place == start - 1 and _heads_figures(row, rows[start:])
    return place == start - 1 or not is_comment(rows[place + 1], width)


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """Whether each row starts with a name of its own, above which the header has nothing."""
    all_longer = all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body)
    return all_longer and len({row[0] for row in body}) == len(body)


def _heads_figures(row: Row, body: list[Row]) -> bool:
    """Whether the row has names above columns of figures: words, or such as 0-14 above counts."""
    places = find_figure_columns(body, len(row))
    for place in places:
        cell = row[place]
        if cell in ALL_MARKERS:
            continue
        punctuation = {_NOT_PUNCTUATION.sub("", other) for other in _get_column(body[:30], place)}
        if not is_figure(cell) or _NOT_PUNCTUATION.sub("", cell) not in punctuation:
            return True
    return _are_series_of_names([row[place] for place in places], places, body)


def _are_series_of_names(cells: Row, places: list[int], body: list[Row]) -> bool:
    """Whether figures are years above columns that hold no years, or are 0, 1, 2 and so on."""
    if len(cells) > 3 and cells == [str(place) for place in range(len(cells))]:
        return True
    if len(cells) < 2 or not all(map(_YEAR.fullmatch, cells)):
        return False
    below = [cell for place in places for cell in _get_column(body, place) if cell]
    if 2 * sum(map(bool, map(_YEAR.fullmatch, below))) >= len(below):
        return False
    return len({int(second) > int(first) for first, second in pairwise(cells)}) == 1


def _looks_like_data(header: Row, body: list[Row]) -> bool:
    others = [row for row in body if row != header and len(row) == len(header)]
    recurring = [at for at in list_filled(header) if header[at] in _get_column(others, at)]
    if 2 * len(recurring) > len(header):
        return True
    has_figures = any(is_figure(header[at]) for at in find_figure_columns(body, len(header)))
    return has_figures and not _heads_figures(header, body)


def _count_further_rows(header: Row, below: list[Row], options: ReadOptions) -> int:
    """How many rows of units, questions or the like stand between the names and the data."""
    n_further = 0
    for place, row in enumerate(below[: _MOST_HEADER_ROWS - 1]):
        # A second table below may repeat the header.
        rest = list(takewhile(lambda other: other != header, below[place + 1 :]))
        is_ruled_line = not options.schema and set(row) <= {"", *NO_FIGURE}
        if len(row) < 2 or row == header or not (is_ruled_line or _is_foreign(row, rest)):
            break
        n_further += 1
    return n_further


def _is_foreign(row: Row, body: list[Row]) -> bool:
    """Whether a row has nothing in common with those below, and is odd in several cells."""
    figure_columns = find_figure_columns(body, len(row))
    above_figures = []
    above_categories = []
    n_blank = 0
    for place, cell in enumerate(row):
        column = _get_column(body, place)
        if not cell:
            n_blank += bool(column) and all(column)
        elif cell in column or is_figure(cell) or cell.startswith("="):  # a formula is data
            return False
        elif place in figure_columns:
            above_figures.append(cell)
        elif len(column) >= max(_FEWEST_BELOW, 2 * len(set(column))):
            above_categories.append(cell)
    if not ALL_MARKERS.issuperset(above_figures):
        return len(above_figures) + len(above_categories) + n_blank > 1
    # Rare categories may well meet in a true row, but not as one word throughout, as questions in
    # every column, or beside the only blank ID.
    is_repeated = len(above_categories) > 1 and len(set(above_categories)) == 1
    are_questions = len(row) == sum(" " in cell for cell in above_categories) > 2
    lacks_id = not row[0] and ALL_MARKERS.isdisjoint(_get_column(body, 0))
    return is_repeated or are_questions or (lacks_id and bool(above_categories))


def _name_columns(cells: Row, log: ReadLog) -> list[str]:
    """Distinct names. A repeated one gets a number, as in mass_2."""
    wanted = [" ".join(cell.splitlines()) or f"column{at}" for at, cell in enumerate(cells, 1)]
    taken = set(wanted)
    names: dict[str, None] = {}
    for name in wanted:
        if name in names:
            new = next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)
            log.note(f"Another column named {quote(name)} is called {quote(new)}.")
            taken.add(new)
            name = new
        names[name] = None
    return list(names)
