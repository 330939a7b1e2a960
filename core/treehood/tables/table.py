"""The table, and the schema that a model remembers of it. Each makes the other."""

import copy
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from treehood.arrays import Array, Bools, Floats, Ints, read_only
from treehood.errors import DataError, suggest, warn
from treehood.tables.column import Column
from treehood.tables.inputs import Names, TableLike, Unpacked, as_series, positions, unpack
from treehood.tables.matching import warn_of_lookalikes
from treehood.tables.matrix import check_finite, plain_matrix, stack
from treehood.tables.parsing import CellError, Form
from treehood.tables.saved_columns import column_to_json, columns_from_json
from treehood.tables.series import Series, decode_column
from treehood.tables.survey import RawColumn, Survey, is_text
from treehood.tables.targets import (
    ColumnValues,
    TargetChoice,
    choose_target,
    labelled_rows,
    own_values,
    values_like,
)
from treehood.tables.text_in_memory import explain_in_memory, read_as, settle_frames
from treehood.tables.values import show_value
from treehood.text import listing, plural, printable, quote

_ROWS_SHOWN = 10
_COLUMNS_SHOWN = 30


class Table:
    """Typed, named columns that never change. `read_table` and `as_table` make one.

    Attributes
    ----------
    named : bool
        False where the names were made up for a bare array.
    notes : tuple of str
        How a file was read, in sentences.
    weights : array or None
        The rows' weights, if the file gives any. `fit` uses them unless it is given others.
    weight_column, class_column : str or None
        The column that the file marks as its weights, and as its class.
    declared_numbers : tuple of str
        The columns that the file declares to be numbers.

    Examples
    --------
    >>> table = as_table({"age": [31, 45, 22], "pet": ["cat", "dog", "cat"]})
    >>> table
    <Table of 3 rows: age (number), pet (category)>
    >>> table.take([0, 1])["pet"].tolist()
    ['cat', 'dog']
    """

    # A table in an old pickle has none of these.
    weights: Floats | None = None
    weight_column: str | None = None
    class_column: str | None = None
    declared_numbers: tuple[str, ...] = ()

    def __init__(
        self,
        series: Iterable[Series],
        n_rows: int,
        named: bool = True,
        notes: Iterable[str] = (),
        *,
        weights: Floats | None = None,
        weight_column: str | None = None,
        class_column: str | None = None,
        declared_numbers: Iterable[str] = (),
    ) -> None:
        self._series = {one.column.name: one for one in series}
        self._n_rows = n_rows
        self.named = named
        self.notes = tuple(notes)
        self.weights = weights
        self.weight_column = weight_column
        self.class_column = class_column
        self.declared_numbers = tuple(declared_numbers)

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
        names = self.names[columns] if isinstance(columns, slice) else columns
        return self.select(names).take(rows)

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

    def _repr_html_(self) -> str:
        """The first rows, for a notebook."""
        from html import escape

        def write_row(tag: str, cells: Iterable[str]) -> str:
            # The class keeps a notebook from reading $ signs as mathematics.
            start = f'<{tag} class="tex2jax_ignore mathjax_ignore">'
            texts = (escape(printable(cell[:80])) for cell in cells)
            return "<tr>" + "".join(f"{start}{text}</{tag}>" for text in texts) + "</tr>"

        shown = self[:_ROWS_SHOWN, :_COLUMNS_SHOWN]
        head = write_row("th", shown.names) + write_row("td", [c.kind for c in shown.columns])
        rows = zip(*map(shown.text, shown.names), strict=True)
        body = "".join(write_row("td", row) for row in rows)
        size = f"{plural(len(self), 'row')} and {plural(self.shape[1], 'column')}"
        if shown.shape != self.shape:
            size += ", of which these are the first"
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><p>{size}</p>"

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
        is_slice = isinstance(rows, slice)
        indices = np.arange(*rows.indices(len(self))) if is_slice else np.arange(len(self))[rows]
        taken = [series.take(indices) for series in self._series.values()]
        table = self._with(taken)
        table._n_rows = len(indices)
        table.weights = None if self.weights is None else self.weights[indices]
        return table

    def select(self, names: Names) -> "Table":
        """Those columns, in that order.

        Parameters
        ----------
        names : str, int or a list of them
            The columns, by name or position.
        """
        series = list(self._series.values())
        return self._with([series[place] for place in positions(names, self.names)])

    def drop(self, names: Names) -> "Table":
        """All but those columns.

        Parameters
        ----------
        names : str, int or a list of them
            The columns, by name or position.
        """
        dropped = set(positions(names, self.names))
        return self.select(place for place in range(self.shape[1]) if place not in dropped)

    def choose_target(self, exclude: Names | None = ()) -> TargetChoice:
        """The default target: the class that the file marks, or the last column that could be one.

        A column could not if it is mostly empty, has one value, or is text that mostly differs.

        Parameters
        ----------
        exclude : str, int or a list of them, optional
            Columns that have another use, such as weights.
        """
        names = self.drop(exclude or ()).names
        if self.class_column in names:
            return TargetChoice(self.class_column, {})
        return choose_target(names, lambda name: ColumnValues(self._series[name]))

    def split_target(self, name: str | None = None, *, like: Any = None) -> tuple["Table", Array]:
        """The other columns, and the target: that of `choose_target`, unless one is named.

        Rows with no target are dropped, with a warning.

        Parameters
        ----------
        name : str, optional
            The target's column.
        like : array, optional
            For test rows: the training targets, or a model's `classes_`. The targets are then read
            as those were.
        """
        if len(self._series) < 2:
            raise DataError(
                f"The table has only the column {listing(self.names)}, so nothing is left to learn "
                "from. If a file's columns ran together, set --delimiter (delimiter= in Python)."
            )
        passed_over: dict[str, str] = {}
        if name is None and like is None:
            choice = self.choose_target()
            name = choice.name
            passed_over = choice.passed_over if name else {}
        target = self._named(self.names[-1] if name is None else name)
        rest = self.drop([target.column.name, *passed_over])
        if passed_over:
            reasons = ", ".join(f"{quote(name)} ({why})" for name, why in passed_over.items())
            warn(f"The target is {quote(target.column.name)}. Passed over and left out: {reasons}.")
        labelled = labelled_rows(target)
        if not labelled.all():
            rest = rest.take(labelled)
            target = target.take(labelled)
        if like is not None:
            return rest, values_like(target, like)
        warn_of_lookalikes(target.column.name, target.column.categories)
        return rest, own_values(target)

    def read_target(self, name: str) -> Array:
        """A column's values, in the type that `split_target` gives them unless there are gaps.

        Parameters
        ----------
        name : str
            The column.
        """
        target = self._named(name)
        return target.values() if target.gaps().any() else own_values(target)

    def encode(self) -> tuple["Schema", Floats]:
        """The schema that a model would learn from this table, and the matrix that it would see."""
        if 0 in self.shape:
            what = "feature(s)" if len(self) else "sample(s)"
            raise DataError(
                f"X is empty: it has 0 {what} (shape={self.shape}) while a minimum of 1 is "
                "required."
            )
        encoded = (series.floats() for series in self._series.values())
        return Schema(self.columns, self.named), stack(encoded, *self.shape)

    def _unpacked(self) -> Unpacked:
        labels = [column.label for column in self.columns]
        numbered = () if None in labels else labels
        return Unpacked(self.names, list(self._series.values()), len(self), self.named, numbered)

    def _named(self, name: str) -> Series:
        if name not in self._series:
            name = self.names[positions(name, self.names)[0]]
        return self._series[name]

    def _with(self, series: Iterable[Series]) -> "Table":
        table = copy.copy(self)
        table._series = {one.column.name: one for one in series}
        return table


@attrs.frozen
class Schema:
    """The columns that a model was fitted on. They decide how new rows are read.

    `named` is false for a bare array, whose columns are called x0, x1 and so on.

    >>> schema, matrix = as_table({"age": [31, 45], "pet": ["dog", "cat"]}).encode()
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
    def _n_categories(self) -> Ints:
        return np.array([len(column.categories) for column in self.columns])

    @cached_property
    def _all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    @cached_property
    def identifiers(self) -> tuple[int, ...]:
        """The places of the columns that only named or numbered the training rows."""
        return tuple(at for at, column in enumerate(self.columns) if column.kind == "identifier")

    def mark_identifiers(self, places: Collection[int]) -> "Schema":
        """The schema in which those columns are identifiers, whose values are not remembered."""
        if not places:
            return self
        columns = list(self.columns)
        for place in places:
            columns[place] = attrs.evolve(
                columns[place], kind="identifier", categories=(), spellings=(), utc=False
            )
        return Schema(tuple(columns), self.named)

    def drop_identifiers(self) -> "Schema":
        """The schema of the columns that new rows must have."""
        if not self.identifiers:
            return self
        return self.select(at for at in range(len(self)) if at not in self.identifiers)

    def select(self, indices: Iterable[int]) -> "Schema":
        """The schema of those columns."""
        return Schema(tuple(self.columns[index] for index in indices), self.named)

    def encode(self, X: Any, owner: str = "model") -> Floats:
        """X as C-ordered float64 [row, column]; perhaps X itself, so do not write to it.

        A category is its index, an unseen one is -1, and a gap is NaN. An identifier is 0 in every
        row, and X may lack it.

        Parameters
        ----------
        X : table or array
            The rows.
        owner : str, default "model"
            What messages call the model.
        """
        matrix = plain_matrix(X) if self._all_numbers else None
        if matrix is not None:
            self._check_width(matrix.shape[1], owner)
            return check_finite(matrix, self.names)
        source = unpack(X)
        if isinstance(X, Table):
            check_file_width(self, X, owner)
        if self.identifiers:
            return self._encode_around_identifiers(source, owner)
        names = source.names
        named = source.named
        labels = [str(label) for label in source.labels]
        if labels and set(self._labels) <= set(labels):
            names = labels
            named = True
        elif labels and all(label.isdecimal() for label in self._labels):
            warn_of_positions(labels, self._labels, owner)
        places = self.locate(names, named, owner)
        encoded = (
            _encode_column(column, source.columns[place])
            for column, place in zip(self.columns, places, strict=True)
        )
        return stack(encoded, source.n_rows, len(self))

    def _encode_around_identifiers(self, source: Unpacked, owner: str) -> Floats:
        needed = np.delete(np.arange(len(self)), self.identifiers).tolist()
        if source.named:
            places = self.select(needed).locate(source.names, owner=owner)
        else:
            self._check_width(len(source.names), owner)
            places = needed
        matrix = np.zeros((source.n_rows, len(self)))
        for own, place in zip(needed, places, strict=True):
            column = self.columns[own]
            matrix[:, own] = _encode_column(column, source.columns[place])
        return matrix

    def locate(self, names: Sequence[str], named: bool = True, owner: str = "model") -> list[int]:
        """Where each column is among those of new rows: by name if both sides have names."""
        place = {name: position for position, name in enumerate(names)}
        absent = [name for name in self.names if name not in place]
        if named and not absent:
            return [place[name] for name in self.names]
        if named and all(label in place for label in self._labels):
            return [place[label] for label in self._labels]
        if named and self.named:
            noun = "columns" if len(absent) > 1 else "column"
            spare = [name for name in names if name not in set(self.names)]
            raise DataError(
                f"The table lacks the {noun} {listing(absent)}, which the "
                f"{owner} was fitted on. {suggest(absent[0], spare or names)}"
            )
        self._check_width(len(names), owner)
        if named and all(name.isdecimal() for name in (*names, *self._labels)):
            warn_of_positions(names, self._labels, owner)
        return list(range(len(self)))

    @cached_property
    def _labels(self) -> list[str]:
        """What the training data called the columns: 0, 1, 2 if it was a frame labelled so."""
        return [c.name if c.label is None else str(c.label) for c in self.columns]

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
        series = map(decode_column, self.columns, matrix.T)
        return Table(series, len(matrix), self.named)

    def to_json(self) -> dict[str, Any]:
        """The schema as strict JSON data."""
        return {
            "named": self.named,
            "columns": list(map(column_to_json, self.columns)),
        }

    @classmethod
    def from_json(cls, data: Any) -> "Schema":
        """The inverse of `to_json`. Anything else raises `ModelFileError`."""
        return cls(columns_from_json(data), data["named"])


def as_table(X: TableLike, categorical: Names | None = ()) -> Table:
    """Type a table that is in memory. Its text is read as a file's cells are.

    Parameters
    ----------
    X : array, sparse matrix, list of rows, dict of columns, data frame or Table
    categorical : str, int or a list of them
        Columns, by name or position, to keep as categories just as they are.

    Examples
    --------
    >>> as_table({"kg": ["4.5", "NA"], "zip": [1010, 8001]}, categorical="zip")
    <Table of 2 rows: kg (number), zip (category)>
    """
    return type_table(X, categorical)


def type_table(
    X: TableLike, categorical: Names | None = (), forms: Mapping[str, Form] | None = None
) -> Table:
    """`as_table`, for one part of a table whose text columns have been given their `forms`."""
    source = unpack(X)
    declared = set(positions(categorical, source.names, " to read as categories"))
    typed = list(map(as_series, source.names, source.columns))
    for place in declared:
        typed[place] = typed[place].as_categories()
    if isinstance(X, Table):
        return X._with(typed) if declared else X
    texts = {series.column.name: RawColumn.of(series) for series in typed if is_text(series)}
    if forms is None and texts:
        forms = settle_frames(Survey.of_columns(texts), texts)
    for place, name in enumerate(source.names):
        if forms and name in forms:
            raw = texts.get(name) or RawColumn.of(typed[place])
            try:
                typed[place] = forms[name].read(raw)
            except CellError as error:
                raise explain_in_memory(error, raw) from None
        if source.labels:
            column = attrs.evolve(typed[place].column, label=source.labels[place])
            typed[place] = attrs.evolve(typed[place], column=column)
    return Table(typed, source.n_rows, source.named)


def _encode_column(column: Column, values: object) -> Floats:
    return read_as(column, as_series(column.name, values)).encoded_as(column)


def warn_of_positions(labels: Sequence[str], fitted_on: Sequence[str], owner: str) -> None:
    warn(
        f"The columns are labelled {listing(labels)}, but the {owner} was fitted on "
        f"{listing(fitted_on)}. They are matched by position; if that is right, pass arrays."
    )


def check_file_width(schema: Schema, table: Table, owner: str) -> None:
    """Refuse made-up names, x0, x1 and so on, that came from files of different widths."""
    ours = schema.columns[0].file_width
    theirs = table.columns[0].file_width if table.columns else None
    if ours and theirs and ours != theirs and set(schema.names) <= set(table.names):
        raise DataError(
            f"These rows come from a file of {theirs} columns and no header, but the {owner} "
            f"was fitted on one of {ours}, so x0, x1 and so on may be other columns. Read the "
            "file with schema=model.schema_."
        )
