"""The text behind the codes, for a distance that declares `text`."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from treehood.arrays import Array, Floats, read_only
from treehood.tables.column import UNSEEN, Column
from treehood.tables.table import Schema
from treehood.tables.values import Value, show_value

Strings = tuple[Array, ...]
"""`[column][code]`: arrays of `str`. That of a column of numbers is empty."""


def list_strings(columns: Sequence[Column]) -> Strings:
    """The training values of each column."""
    return tuple(_as_strings(column.categories) for column in columns)


def code_new_strings(
    table: object, X: Floats, schema: Schema, known: Strings
) -> tuple[Floats, Strings]:
    """The encoded rows X of that table with a code for each new value, and the strings of all.

    The new codes follow those of the `known` strings, and hold for these rows only.
    """
    is_new = (X == UNSEEN) & schema.is_category
    places = is_new.any(axis=0).nonzero()[0].tolist()
    if not places:
        return X, known
    opened = {place: _OpenColumn.like(schema.columns[place]) for place in places}
    columns = tuple(opened.get(place, column) for place, column in enumerate(schema.columns))
    recoded = Schema(columns, schema.named).encode(table)
    strings = list(known)
    for place, column in opened.items():
        strings[place] = read_only(np.concatenate([known[place], _as_strings(column.new_codes)]))
    return np.where(is_new, recoded, X), tuple(strings)


@attrs.frozen
class _OpenColumn(Column):
    """A column that gives a value it has never seen the next free code."""

    original: Column = attrs.field(kw_only=True)
    new_codes: dict[Value, int] = attrs.field(factory=dict, kw_only=True)

    @classmethod
    def like(cls, column: Column) -> "_OpenColumn":
        return cls(**attrs.asdict(column, recurse=False), original=column)

    def codes_of(self, values: Iterable[Value]) -> list[int]:
        values = list(values)
        codes = self.original.codes_of(values)
        for place, value in enumerate(values):
            if codes[place] == UNSEEN:
                next_code = len(self.categories) + len(self.new_codes)
                codes[place] = self.new_codes.setdefault(value, next_code)
        return codes


def _as_strings(values: Iterable[Value]) -> Array:
    texts = [value if isinstance(value, str) else show_value(value) for value in values]
    return read_only(np.array(texts, object))
