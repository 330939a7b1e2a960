"""A schema's columns as JSON, as a model file has them."""

import math
from collections.abc import Callable
from typing import Any, get_args

from treehood.errors import ModelFileError
from treehood.tables.column import UNSEEN, Column, Kind
from treehood.text import quote


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(text, str) for text in value)


_REMEMBERED: dict[str, Callable[[Any], bool]] = {
    "missing": _is_texts,
    "decimal": lambda value: value in (".", ","),
    "dates": lambda value: isinstance(value, str) and "%" in value,
    "file_width": lambda value: type(value) is int and value > 0,
    "label": lambda value: type(value) is int and value >= 0,
    "last_year": lambda value: type(value) is int and 99 < value <= 9999,
    "clock": lambda value: value is True,
    "signs": lambda value: value is True,
    "from_text": lambda value: value is True,
    "spellings": _is_texts,
    "duration": lambda value: value is True,
    "trimmed": lambda value: value is True,
}
"""What a column may remember of its training data, and the test of a sound value."""


def column_to_json(column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": column.name, "kind": column.kind}
    if column.kind in ("category", "ordered"):
        entry["categories"] = list(column.categories)
    if column.utc:
        entry["utc"] = True
    for key in _REMEMBERED:
        value = getattr(column, key)
        if key == "spellings":
            value = _list_known_spellings(column) or None
        if value is not None and value is not False:
            entry[key] = list(value) if key == "missing" else value
    return entry


def _list_known_spellings(column: Column) -> list[str]:
    """A category that the model has dropped must not get into its file by another spelling."""
    pairs = zip(column.spellings, column.codes_of(column.spellings), strict=True)
    return [text for text, code in pairs if code != UNSEEN or text in column.gap_texts]


def columns_from_json(data: Any) -> tuple[Column, ...]:
    """The columns of a stored schema, which is checked whole."""
    _require(isinstance(data, dict) and set(data) == {"named", "columns"}, "has the wrong keys")
    _require(isinstance(data["named"], bool), "has a 'named' that is not true or false")
    _require(isinstance(data["columns"], list) and data["columns"], "has no list of columns")
    columns = tuple(map(_column_from_json, data["columns"]))
    _require(len({column.name for column in columns}) == len(columns), "names a column twice")
    return columns


def _column_from_json(entry: Any) -> Column:
    _require(
        isinstance(entry, dict) and isinstance(entry.get("name"), str), "has a nameless column"
    )
    where = f"gives column {quote(entry['name'])}"
    kind = entry.get("kind")
    _require(kind in get_args(Kind), f"{where} an unknown kind")
    extra = {"number": set(), "identifier": set(), "date": set(entry) & {"utc"}}.get(
        kind, {"categories"}
    )
    _require(set(entry) - set(_REMEMBERED) == {"name", "kind", *extra}, f"{where} the wrong keys")
    categories = entry.get("categories", [])
    utc = entry.get("utc", False)
    _require(isinstance(utc, bool), f"{where} a 'utc' that is not true or false")
    _require(
        isinstance(categories, list) and all(map(_is_category, categories)),
        f"{where} categories that are not a list of text and finite numbers",
    )
    _require(len(set(categories)) == len(categories), f"{where} a category twice")
    memory = {key: entry[key] for key in _REMEMBERED if key in entry}
    for key, value in memory.items():
        _require(_REMEMBERED[key](value), f"{where} {quote(value)} as its {key!r}")
    for key in memory.keys() & {"missing", "spellings"}:
        memory[key] = tuple(memory[key])
    return Column(entry["name"], kind, tuple(categories), utc, **memory)


def _is_category(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ModelFileError(f"The model's schema {fault}.")
