"""What the options, the file and a model's schema ask of each column."""

from collections.abc import Mapping, Sequence

from treehood.errors import DataError, SettingError
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.table_file import Declared
from treehood.tables.column import Column
from treehood.tables.inputs import positions
from treehood.tables.parsing import Plan
from treehood.tables.table import Schema
from treehood.tables.values import flag, likeness
from treehood.text import listing, plural, quote


def plan_columns(
    declared: Mapping[str, Declared], has_header: bool, options: ReadOptions, log: ReadLog
) -> dict[str, Plan]:
    """A plan for each column that is read, under the name that the file gives it."""
    names = list(declared)
    schema = options.schema

    def find(wanted: Sequence[str | int], purpose: str) -> set[str]:
        return {names[place] for place in positions(wanted, names, purpose)}

    try:
        ignored = find(options.ignore, " to ignore")
        categorical = find(options.categorical, " to read as categories")
        numeric = find(options.numeric, " to read as numbers")
        left_out = ignored | _set_aside(declared, ignored | categorical | numeric, schema, log)
        kept = [name for name in names if name not in left_out]
        known = _match_model(schema, kept, len(names), has_header, log) if schema else {}
    except DataError as error:
        raise log.error(str(error)) from None
    if categorical & numeric:
        both = listing(sorted(categorical & numeric))
        raise SettingError(f"{both} cannot be both --categorical and --numeric.")
    if not kept:
        raise log.error("no column is left to read.")

    plans = {}
    for name in kept:
        said = declared[name]
        column = known.get(name)
        own_name = column.name if column else name
        if column and column.kind == "identifier":
            column = None
        kind = "number" if said.role == "weight" else said.kind
        if column:
            kind = "category" if column.kind == "ordered" else column.kind
        elif name in categorical | numeric:
            kind = "category" if name in categorical else "number"
        missing = options.missing
        if missing is None and schema:
            missing = (column or schema.columns[0]).missing
        plans[name] = Plan(
            name=own_name,
            kind=kind,
            known=column,
            is_spare=bool(schema) and not column,
            missing=said.missing if missing is None else missing,
            decimal=options.decimal or said.decimal,
            dates=said.dates or options.dates,
            last_year=said.last_year,
        )
        if said.role == "unnamed" and has_header and not schema:
            log.note(f"A column with no name is called {quote(name)}.")
    return plans


def _set_aside(
    declared: Mapping[str, Declared], named: set[str], schema: Schema | None, log: ReadLog
) -> set[str]:
    """The columns that the file marks as no feature, but for those that an option has `named`."""
    if schema and (schema.named or set(schema.names) <= set(declared)):
        return set()  # the model picks its columns by name, and an ID may be wanted beside them
    aside = [name for name in declared if declared[name].role == "aside" and name not in named]
    if aside:
        log.note(
            f"Left out {listing(aside)}, which the file marks as no feature; "
            f"{flag('categorical')} or {flag('numeric')} reads a column all the same."
        )
    return set(aside)


def _match_model(
    schema: Schema, kept: list[str], width: int, has_header: bool, log: ReadLog
) -> dict[str, Column]:
    """The model's columns, under the names that the file gives them."""
    needed = schema.drop_identifiers()
    if not has_header:
        for columns in schema.columns, needed.columns:
            is_as_trained = width == columns[0].file_width and set(needed.names) <= set(kept)
            if len(kept) == len(columns) and not is_as_trained:
                return dict(zip(kept, columns, strict=True))
        _check_width(needed, kept, width, log)
    renamed = list(kept)
    others = {likeness(name): place for place, name in enumerate(kept) if name not in schema.names}
    for name in needed.names:
        if name not in kept and likeness(name) in others:
            place = others.pop(likeness(name))
            log.note(f"Took the column {quote(kept[place])} for the model's {quote(name)}.")
            renamed[place] = name
    places = needed.locate(renamed)
    return {kept[place]: column for place, column in zip(places, needed.columns, strict=True)}


def _check_width(schema: Schema, kept: list[str], width: int, log: ReadLog) -> None:
    """Made-up names are the model's only in a file as wide as the training file was."""
    trained = schema.columns[0].file_width
    has_names = set(schema.names) <= set(kept)
    if has_names and width == trained:
        return
    found = f"it has {plural(len(kept), 'column')} and no header, but the model reads {len(schema)}"
    remedy = "Add a header, or --ignore the others (they are called x0, x1 and so on)."
    if has_names and trained is None:  # the first model files did not keep the width
        log.warn(f"{found}. It took {listing(schema.names)}, which may be the wrong ones. {remedy}")
        return
    before = f", and its training file had {trained}" if trained else ""
    raise DataError(f"{found} ({listing(schema.names)}){before}. {remedy}")
