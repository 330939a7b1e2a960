"""What the options, or a model's schema, ask of each column of a file."""

from collections.abc import Sequence

import attrs

from treehood.errors import DataError, SettingError
from treehood.reading.job import Job, flag
from treehood.tables.cells import likeness
from treehood.tables.column import Column
from treehood.tables.containers import refuse_repeats
from treehood.tables.table import Schema, positions
from treehood.text import listing, plural, quote


@attrs.frozen
class Declared:
    """What a file itself says of a column.

    `dates` is a `strptime` format. `missing` is as in `Plan`. `aside` marks a column that is no
    feature, such as a frame's index: it is read only for a model, or if an option names it.
    """

    kind: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] | None = None
    aside: bool = False


@attrs.frozen
class Plan:
    """How to read the column at `place`.

    `wanted` is its kind, or None to infer one; `known` is the model's column, if it is one of
    those; `missing` is its markers of a gap, or None for the usual ones; `dates` is the format that
    the file declares.
    """

    place: int
    name: str
    wanted: str | None
    known: Column | None
    missing: tuple[str, ...] | None
    dates: str | None = None


def plan_columns(names: Sequence[str], job: Job, declared: Sequence[Declared] = ()) -> list[Plan]:
    """A plan for each column that is not ignored."""
    options = job.options
    names, declared = list(names), declared or [Declared()] * len(names)
    try:
        ignored = set(positions(options.ignore, names, " to ignore"))
        categorical = set(positions(options.categorical, names, " to read as categories"))
        numeric = set(positions(options.numeric, names, " to read as numbers"))
        aside = {place for place, said in enumerate(declared) if said.aside}
        if aside := aside - ignored - categorical - numeric - _for_model(names, options.schema):
            job.note(
                f"Left out {listing([names[place] for place in sorted(aside)])}, which the file "
                f"marks as no feature; {flag('categorical')} or {flag('numeric')} reads a column "
                "all the same."
            )
        left_out = ignored | aside
        kept = [place for place in range(len(names)) if place not in left_out]
        refuse_repeats([names[place] for place in kept], "The header")
        known = _known(options.schema, names, kept, job) if options.schema else {}
    except DataError as error:
        raise job.error(str(error)) from None
    if both := [names[place] for place in categorical & numeric]:
        raise SettingError(f"{listing(both)} cannot be both --categorical and --numeric.")
    if not kept:
        raise job.error("no column is left to read.")
    plans = []
    for place in kept:
        column, said, missing = known.get(place), declared[place], options.missing
        wanted = said.kind
        if column:
            wanted = "category" if column.kind == "ordered" else column.kind
        elif place in categorical | numeric:
            wanted = "category" if place in categorical else "number"
        if options.schema and missing is None:
            missing = (column or options.schema.columns[0]).missing
        missing = said.missing if missing is None else missing
        plans.append(Plan(place, names[place], wanted, column, missing, said.dates))
    return plans


def _for_model(names: Sequence[str], schema: Schema | None) -> set[int]:
    """A model that picks its columns by name may have them all, so that an ID can be kept."""
    by_name = schema is not None and (schema.named or set(schema.names) <= set(names))
    return set(range(len(names)) if by_name else ())


def _known(schema: Schema, names: list[str], kept: list[int], job: Job) -> dict[int, Column]:
    """The model's columns by place. Those found by position or likeness are renamed in `names`."""
    if not job.options.header and len(kept) == len(schema):
        for place, name in zip(kept, schema.names, strict=True):
            names[place] = name
    elif not job.options.header and not set(schema.names) <= set(names):
        raise DataError(
            f"it has {plural(len(kept), 'column')} and no header, but the model reads "
            f"{len(schema)}: {listing(schema.names)}. Add a header, or --ignore the others (they "
            "are called x0, x1 and so on)."
        )
    elif not job.options.header and len(names) != (width := schema.columns[0].file_width):
        trained = f"the training file had {width}" if width else "the training data may differ"
        job.warn(
            f"it has {plural(len(names), 'column')} and no header, but the model reads "
            f"{len(schema)} and {trained}. It took {listing(schema.names)}, counting from x0, "
            "which may be the wrong ones. Add a header, or --ignore all the columns that the "
            "model does not read."
        )
    present, needed = {names[place] for place in kept}, set(schema.names)
    spare = {likeness(names[place]): place for place in kept if names[place] not in needed}
    for name in schema.names:
        if name not in present and likeness(name) in spare:
            place = spare.pop(likeness(name))
            job.note(f"Took the column {quote(names[place])} for the model's {quote(name)}.")
            names[place] = name
    places = schema.locate([names[place] for place in kept])
    return {kept[place]: column for place, column in zip(places, schema.columns, strict=True)}
