"""The public table: typed, named columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from treehood.arrays import Array, Floats, read_only
from treehood.errors import DataError, suggest
from treehood.tables import targets
from treehood.tables.cells import show_value
from treehood.tables.column import Column
from treehood.tables.series import Series
from treehood.text import listing, plural, quote

if TYPE_CHECKING:
    from treehood.tables.schema import Schema

Names = str | int | Iterable[str | int]
"""Columns, by name or position."""


class Table:
    """Typed, named columns that never change. `read_table` and `as_table` make one.

    `named` is false where the names were made up for a bare array. `notes` says, in sentences, how
    a file was read.

    >>> from treehood import as_table
    >>> table = as_table({"age": [31, 45, 22], "pet": ["cat", "dog", "cat"]})
    >>> table
    <Table of 3 rows: age (number), pet (category)>
    >>> table.take([0, 1])["pet"].tolist()
    ['cat', 'dog']
    """

    def __init__(
        self, series: Iterable[Series], n_rows: int, named: bool = True, notes: Iterable[str] = ()
    ) -> None:
        self._series = {one.column.name: one for one in series}
        self._n_rows = n_rows
        self.named = named
        self.notes = tuple(notes)

    def __len__(self) -> int:
        return self._n_rows

    @property
    def shape(self) -> tuple[int, int]:
        return self._n_rows, len(self._series)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._series)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(series.column for series in self._series.values())

    def __iter__(self) -> Iterator[str]:
        return iter(self._series)

    def __getitem__(self, key: Any) -> Any:
        """A column's values by name; or, as for an array, `[rows]` and `[rows, columns]`."""
        if isinstance(key, str):
            return read_only(self._named(key).values())
        rows, columns = key if isinstance(key, tuple) else (key, ...)
        if columns is ...:
            return self.take(rows)
        return self.select(self.names[columns] if isinstance(columns, slice) else columns).take(
            rows
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        numeric = all(column.kind == "number" for column in self.columns)
        array = np.empty(self.shape, float if numeric else object)
        for place, series in enumerate(self._series.values()):
            array[:, place] = series.values()
        return array if dtype is None else array.astype(dtype, copy=False)

    def __repr__(self) -> str:
        shown = [f"{column.name} ({column.kind})" for column in self.columns[:8]]
        more = f" and {len(self._series) - 8} more columns" if len(self._series) > 8 else ""
        return f"<Table of {plural(len(self), 'row')}: {', '.join(shown)}{more}>"

    def text(self, name: str) -> list[str]:
        """A column's cells as text; a gap is empty. After `schema=`, just as the file had them."""
        series = self._named(name)
        if series.text is not None:
            return list(series.text)
        levels, codes = series.levels()
        return list(np.array([*map(show_value, levels), ""], object)[codes])

    def take(self, rows: Any) -> "Table":
        """Some rows, by indices, a mask or a slice."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows)
            rows = rows if rows.size else rows.astype(np.int64)
        indices = np.arange(len(self))[rows]
        taken = [series.take(indices) for series in self._series.values()]
        return Table(taken, len(indices), self.named, self.notes)

    def select(self, names: Names) -> "Table":
        """Those columns, in that order."""
        series = list(self._series.values())
        return self._with([series[place] for place in positions(names, self.names)])

    def drop(self, names: Names) -> "Table":
        """All but those columns."""
        dropped = set(positions(names, self.names))
        return self._with([s for at, s in enumerate(self._series.values()) if at not in dropped])

    def split_target(self, name: str | None = None, *, like: Any = None) -> tuple["Table", Array]:
        """The other columns, and the target: the last column unless one is named.

        Rows with no target are dropped, with a warning. For test rows, pass the training targets or
        a model's `classes_` as `like`, and the targets are read as those were.
        """
        if len(self._series) < 2:
            raise DataError(
                f"The table has only the column {listing(self.names)}, so nothing is left to learn "
                "from. If a file's columns ran together, set --delimiter (delimiter= in Python)."
            )
        target = self._named(self.names[-1] if name is None else name)
        rest = self.drop(target.column.name)
        labelled = targets.labelled_rows(target)
        if not labelled.all():
            rest, target = rest.take(labelled), target.take(labelled)
        if like is not None:
            return rest, targets.values_like(target, like)
        targets.warn_of_lookalikes(target.column.name, target.column.categories)
        return rest._with(targets.check_identifiers(rest._series.values())), targets.own_values(
            target
        )

    def encode(self) -> tuple["Schema", Floats]:
        """The schema that a model would learn from this table, and the matrix that it would see."""
        from treehood.tables.schema import learn_schema

        return learn_schema(self)

    def _named(self, name: str) -> Series:
        if name not in self._series:
            name = self.names[positions(name, self.names)[0]]
        return self._series[name]

    def _with(self, series: Iterable[Series]) -> "Table":
        return Table(series, len(self), self.named, self.notes)


def positions(wanted: Names | None, names: Sequence[str], purpose: str = "") -> list[int]:
    """Where the columns given by name or position are."""
    if wanted is None:
        return []
    place = {name: position for position, name in enumerate(names)}
    found = []
    for one in wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]:
        if isinstance(one, str) and one in place:
            found.append(place[one])
        elif np.issubdtype(type(one), np.integer) and -len(names) <= int(one) < len(names):
            found.append(int(one) % len(names))
        else:
            known = suggest(str(one), names)
            raise DataError(f"There is no column {quote(one)}{purpose}. {known}")
    return found


def refuse_repeats(names: Sequence[str], where: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise DataError(f"{where} has more than one column named {listing(repeated)}. Rename them.")
