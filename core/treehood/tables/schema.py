"""The columns that a model remembers, and the way from any table to its matrix."""

import math
from collections.abc import Callable, Iterable, Sequence, Sized
from functools import cached_property, lru_cache
from typing import Any, get_args

import attrs
import numpy as np

from treehood.arrays import Bools, Floats, read_only
from treehood.errors import DataError, ModelFileError, suggest, warn
from treehood.tables.cells import listing, quote
from treehood.tables.column import Column, Kind
from treehood.tables.inputs import as_table, bare_names, plain_matrix, unpack
from treehood.tables.series import GAP, Series, infinity_error
from treehood.tables.table import Names, Table
from treehood.tables.vectors import as_series

_BLOCK = 1 << 17
"""Cells handled at once: few enough to stay in the cache."""

_REMEMBERED: dict[str, Callable[[Any], bool]] = {
    "missing": lambda value: isinstance(value, list) and all(isinstance(v, str) for v in value),
    "decimal": lambda value: value in (".", ","),
    "dates": lambda value: isinstance(value, str) and "%" in value,
    "file_width": lambda value: type(value) is int and value > 0,
    "label": lambda value: type(value) is int and value >= 0,
}
"""What a column may remember of its training data, and the test of a sound value."""


@attrs.frozen
class Schema:
    """The columns that a model was fitted on. They decide how new rows are read.

    `named` is false for a bare array, whose columns are called x0, x1 and so on.

    >>> schema, matrix = learn_schema({"age": [31, 45], "pet": ["dog", "cat"]})
    >>> schema.encode({"pet": ["cat", "eel", None], "age": [1, 2, 3]}).tolist()
    [[1.0, 0.0], [2.0, -1.0], [3.0, nan]]
    """

    columns: tuple[Column, ...]
    named: bool

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def is_category(self) -> Bools:
        return read_only(np.array([column.is_category for column in self.columns], bool))

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    def select(self, indices: Iterable[int]) -> "Schema":
        """The schema of those columns."""
        return Schema(tuple(self.columns[index] for index in indices), self.named)

    def encode(self, X: Any, owner: str = "model") -> Floats:
        """X as C-ordered float64 [row, column]; perhaps X itself, so do not write to it.

        A category is its index, an unseen one is -1, and a gap is NaN. `owner` is what messages
        call the model.
        """
        if self._all_numbers and (matrix := plain_matrix(X)) is not None:
            self._check_width(matrix.shape[1], owner)
            return _finite(matrix, self.names)
        source = unpack(X)
        names, named = source.names, source.named
        labels = [str(label) for label in source.labels]
        if labels and set(self._labels) <= set(labels):
            names, named = labels, True
        elif labels and all(label.isdecimal() for label in self._labels):
            self._warn_of_positions(labels, owner)
        if isinstance(X, Table):
            self._warn_of_other_width(X, owner)
        places = self.locate(names, named, owner)
        encoded = (
            as_series(column.name, source.columns[place]).encoded_as(column)
            for column, place in zip(self.columns, places, strict=True)
        )
        return _stacked(encoded, source.n_rows, len(self))

    def locate(self, names: Sequence[str], named: bool = True, owner: str = "model") -> list[int]:
        """Where each column is among those of new rows: by name if both sides have names."""
        place = {name: position for position, name in enumerate(names)}
        absent = [name for name in self.names if name not in place]
        if named and not absent:
            return [place[name] for name in self.names]
        if named and all(label in place for label in self._labels):
            return [place[label] for label in self._labels]
        if named and self.named:
            spare = [name for name in names if name not in set(self.names)]
            raise DataError(
                f"The table lacks the column{'s' * (len(absent) > 1)} {listing(absent)}, which the "
                f"{owner} was fitted on. {suggest(absent[0], spare or names)}"
            )
        self._check_width(len(names), owner)
        if named and all(name.isdecimal() for name in (*names, *self._labels)):
            self._warn_of_positions(names, owner)
        return list(range(len(self)))

    @cached_property
    def _labels(self) -> list[str]:
        """What the training data called the columns: 0, 1, 2 if it was a frame labelled so."""
        return [c.name if c.label is None else str(c.label) for c in self.columns]

    def _warn_of_positions(self, labels: Sequence[str], owner: str) -> None:
        warn(
            f"The columns are labelled {listing(labels)}, but the {owner} was fitted on "
            f"{listing(self._labels)}. They are matched by position; if that is right, pass arrays."
        )

    def _warn_of_other_width(self, table: Table, owner: str) -> None:
        ours, theirs = self.columns[0].file_width, table.columns and table.columns[0].file_width
        if ours and theirs and ours != theirs and set(self.names) <= set(table.names):
            warn(
                f"These rows come from a file of {theirs} columns and no header, but the {owner} "
                f"was fitted on one of {ours}, so x0, x1 and so on may be other columns. Read the "
                "file with schema=model.schema_."
            )

    def _check_width(self, width: int, owner: str) -> None:
        if width != len(self):
            raise DataError(
                f"X has {width} features, but {owner} is expecting {len(self)} features as input: "
                f"{listing(self.names)}. Columns without names are matched by position."
            )

    def decode(self, matrix: Floats) -> Table:
        """The table that a matrix encodes. An unseen category comes back as a gap."""
        matrix = np.asarray(matrix, float)
        self._check_width(matrix.shape[1], "schema")
        series = map(_decoded, self.columns, matrix.T)
        return Table(series, len(matrix), self.named)

    def to_json(self) -> dict[str, Any]:
        """The schema as strict JSON data."""
        columns = []
        for column in self.columns:
            entry: dict[str, Any] = {"name": column.name, "kind": column.kind}
            if column.kind in ("category", "ordered"):
                entry["categories"] = list(column.categories)
            if column.utc:
                entry["utc"] = True
            for key in _REMEMBERED:
                if (value := getattr(column, key)) is not None:
                    entry[key] = list(value) if key == "missing" else value
            columns.append(entry)
        return {"named": self.named, "columns": columns}

    @classmethod
    def from_json(cls, data: Any) -> "Schema":
        """The inverse of `to_json`. Anything else raises `ModelFileError`."""
        _require(isinstance(data, dict) and set(data) == {"named", "columns"}, "has the wrong keys")
        _require(isinstance(data["named"], bool), "has a 'named' that is not true or false")
        _require(isinstance(data["columns"], list) and data["columns"], "has no list of columns")
        schema = cls(tuple(map(_column_from_json, data["columns"])), data["named"])
        _require(len(set(schema.names)) == len(schema), "names a column twice")
        return schema


def learn_schema(X: Any, categorical: Names | None = ()) -> tuple[Schema, Floats]:
    """The schema of X, and X encoded by it. A C-ordered float64 array is not copied."""
    none_declared = categorical is None or (isinstance(categorical, Sized) and not len(categorical))
    if none_declared and (matrix := plain_matrix(X)) is not None:
        schema = _bare_schema(matrix.shape[1])
        return schema, _finite(matrix, schema.names)
    table = as_table(X, categorical)
    if 0 in table.shape:
        what = "feature(s)" if len(table) else "sample(s)"
        raise DataError(
            f"X is empty: it has 0 {what} (shape={table.shape}) while a minimum of 1 is required."
        )
    encoded = (series.floats() for series in table._series.values())
    return Schema(table.columns, table.named), _stacked(encoded, *table.shape)


@lru_cache(maxsize=16)
def _bare_schema(width: int) -> Schema:
    return Schema(tuple(Column(name, "number") for name in bare_names(width)), named=False)


def _finite(matrix: Floats, names: Sequence[str]) -> Floats:
    flat = matrix.reshape(-1)
    for start in range(0, len(flat), _BLOCK):
        if (infinite := np.isinf(flat[start : start + _BLOCK])).any():
            row, column = divmod(start + int(infinite.argmax()), len(names))
            raise infinity_error(names[column], row)
    return matrix


def _stacked(columns: Iterable[Floats], n_rows: int, width: int) -> Floats:
    matrix, columns = np.empty((n_rows, width)), list(columns)
    step = max(1024, _BLOCK // 4 // max(width, 1))
    for start in range(0, n_rows, step):
        block = matrix[start : start + step]
        for place, column in enumerate(columns):
            block[:, place] = column[start : start + step]
    return matrix


def _decoded(column: Column, values: Floats) -> Series:
    gaps = np.isnan(values)
    if column.kind == "number":
        return Series(column, values)
    filled = np.where(gaps, GAP, values)
    if column.kind == "date":
        whole = np.floor(filled)
        micros = whole.astype(np.int64) * 10**6 + np.rint((filled - whole) * 1e6).astype(np.int64)
        return Series(column, np.where(gaps, np.datetime64("NaT", "us"), micros.astype("M8[us]")))
    return Series(column, filled.astype(np.int64), declared=True).take(slice(None))


def _column_from_json(entry: Any) -> Column:
    _require(
        isinstance(entry, dict) and isinstance(entry.get("name"), str), "has a nameless column"
    )
    where, kind = f"gives column {quote(entry['name'])}", entry.get("kind")
    _require(kind in get_args(Kind), f"{where} an unknown kind")
    extra = {"number": set(), "date": set(entry) & {"utc"}}.get(kind, {"categories"})
    _require(set(entry) - set(_REMEMBERED) == {"name", "kind", *extra}, f"{where} the wrong keys")
    categories, utc = entry.get("categories", []), entry.get("utc", False)
    _require(isinstance(utc, bool), f"{where} a 'utc' that is not true or false")
    _require(
        isinstance(categories, list) and all(map(_is_category, categories)),
        f"{where} categories that are not a list of text and finite numbers",
    )
    _require(len(set(categories)) == len(categories), f"{where} a category twice")
    memory = {key: entry[key] for key in _REMEMBERED if key in entry}
    for key, value in memory.items():
        _require(_REMEMBERED[key](value), f"{where} {quote(value)} as its {key!r}")
    if "missing" in memory:
        memory["missing"] = tuple(memory["missing"])
    return Column(entry["name"], kind, tuple(categories), utc, **memory)


def _is_category(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ModelFileError(f"The model's schema {fault}.")
