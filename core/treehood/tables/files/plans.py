"""What the options, or a model's schema, ask of each column of a file."""

from collections.abc import Mapping, Sequence

import attrs

from treehood.errors import DataError, SettingError
from treehood.tables.cells import likeness, listing, plural, quote
from treehood.tables.column import Column
from treehood.tables.files.job import Job
from treehood.tables.schema import Schema
from treehood.tables.series import Series
from treehood.tables.table import positions, refuse_repeats


@attrs.frozen
class Plan:
    """How to read the column at `place`.

    `wanted` is its kind, or None to infer one; `known` is the model's column, if it is one of
    those; `missing` is its markers of a gap, or None for the usual ones.
    """

    place: int
    name: str
    wanted: str | None
    known: Column | None
    missing: tuple[str, ...] | None


def plan_columns(
    names: Sequence[str], job: Job, declared: Mapping[str, str] | None = None
) -> list[Plan]:
    """A plan for each column that is not ignored. `declared` holds kinds that the file states."""
    options = job.options
    names = list(names)
    try:
        ignored = set(positions(options.ignore, names, " to ignore"))
        categorical = set(positions(options.categorical, names, " to read as categories"))
        numeric = set(positions(options.numeric, names, " to read as numbers"))
        kept = [place for place in range(len(names)) if place not in ignored]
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
        name, column, missing = names[place], known.get(place), options.missing
        wanted = (declared or {}).get(name)
        if column:
            wanted = "category" if column.kind == "ordered" else column.kind
        elif place in categorical | numeric:
            wanted = "category" if place in categorical else "number"
        if options.schema and missing is None:
            missing = (column or options.schema.columns[0]).missing
        if declared is not None and missing is None:
            missing = ()
        plans.append(Plan(place, name, wanted, column, missing))
    return plans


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
    present, needed = {names[place] for place in kept}, set(schema.names)
    spare = {likeness(names[place]): place for place in kept if names[place] not in needed}
    for name in schema.names:
        if name not in present and likeness(name) in spare:
            place = spare.pop(likeness(name))
            job.note(f"Took the column {quote(names[place])} for the model's {quote(name)}.")
            names[place] = name
    places = schema.locate([names[place] for place in kept])
    return {kept[place]: column for place, column in zip(places, schema.columns, strict=True)}


def remembering_markers(series: Series, plan: Plan, job: Job) -> Series:
    """The series, with the markers that the user set, for a model to read its next file by."""
    if job.options.missing is None:
        return series
    return attrs.evolve(series, column=attrs.evolve(series.column, missing=plan.missing))
