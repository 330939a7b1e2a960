"""How a table is written, settled once from all its blocks; and each block read accordingly."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import attrs
import numpy as np

from treehood.arrays import Floats
from treehood.errors import DataError
from treehood.reading.log import ReadLog
from treehood.reading.options import ReadOptions
from treehood.reading.plans import plan_columns
from treehood.reading.table_file import Block, Declared
from treehood.tables.kinds import settle
from treehood.tables.notation import is_figure
from treehood.tables.parsing import CellError, Form, Plan
from treehood.tables.series import Series, join_series
from treehood.tables.survey import RawColumn, Survey
from treehood.tables.table import Table
from treehood.tables.values import flag
from treehood.text import listing, quote
from treehood.threads import Threads

_NOTES_OF_PARTS = 12
_ROWS_WORTH_THREADS = 100_000

FindBlocks = Callable[[], Iterable[tuple[Block, ReadLog]]]
"""Gives the blocks again, each with its file's log. It is called only to place an error."""


@attrs.define
class FileSurvey:
    """All that settling needs to know of one file, or of several."""

    log: ReadLog
    cells: Survey
    declared: dict[str, Declared] = attrs.Factory(dict)
    n_rows: int = 0
    has_header: bool = True
    has_semicolons: bool = False
    has_weights: bool = False

    @classmethod
    def start(cls, options: ReadOptions) -> "FileSurvey":
        markers = set(options.missing or ())
        for column in options.schema.columns if options.schema else ():
            markers.update(column.missing or ())
        return cls(ReadLog(options.name), Survey(frozenset(markers)))

    def add(self, block: Block) -> None:
        for name, cells in block.columns.items():
            self.declared.setdefault(name, block.declared.get(name, Declared()))
            if cells is not None:
                self.cells.column(name).add(cells)
        self.n_rows += len(block.lines)
        self.has_header = block.has_header
        self.has_semicolons |= block.has_semicolons
        self.has_weights |= block.weights is not None

    @classmethod
    def join(cls, parts: Sequence["FileSurvey"], name: str) -> "FileSurvey":
        """The survey of a folder. Its parts must have the same columns, in any order."""
        if len(parts) == 1:
            return parts[0]
        filled = [part for part in parts if part.n_rows] or parts[:1]
        first = filled[0]
        whole = cls(ReadLog(name), Survey.join(part.cells for part in filled))
        whole.has_header = first.has_header
        whole.log.is_typed = first.log.is_typed
        _check_headers([part.log for part in filled])
        for part in filled:
            odd = sorted(part._list_named() ^ first._list_named())
            if odd:
                raise part.log.error(
                    f"it and {first.log.name} differ in the columns {listing(odd)}. A folder is "
                    "read as one table, so all its files must have the same columns."
                )
            for column, said in part.declared.items():
                whole.declared.setdefault(column, said)
            whole.n_rows += part.n_rows
            whole.has_semicolons |= part.has_semicolons
            whole.has_weights |= part.has_weights
            whole.log.warnings |= {text: text for text in part.log.warnings.values()}
        notes = list(dict.fromkeys(n for part in parts for n in part.log.list_notes(True)))
        whole.log.note(f"Read {len(parts):,} files as one table.")
        for note in notes[:_NOTES_OF_PARTS]:
            whole.log.note(note)
        if len(notes) > _NOTES_OF_PARTS:
            whole.log.note(f"There are {len(notes) - _NOTES_OF_PARTS:,} more notes of the files.")
        return whole

    def _list_named(self) -> set[str]:
        return {name for name, said in self.declared.items() if said.role != "unnamed"}

    def settle(
        self,
        options: ReadOptions,
        find_blocks: FindBlocks,
        earlier: Mapping[str, Form] | None = None,
    ) -> "TableForm":
        """Decide how each column is read. `earlier` are forms by which rows were read already."""
        if not self.n_rows:
            raise self.log.error("it has no rows.")
        if self.log.is_typed:  # its reader has applied every option itself
            options = ReadOptions(name=options.name)
        plans = plan_columns(self.declared, self.has_header, options, self.log)
        for name, form in (earlier or {}).items():
            plans[name] = _hold_to(form, plans[name])
        for name in plans:
            self.cells.column(name).fill_up(self.n_rows)
        trained = options.schema.columns if options.schema else ()
        try:
            settled = settle(self.cells, plans, trained, self.has_semicolons)
        except CellError as error:
            name = next(name for name, plan in plans.items() if plan.name == error.column)
            raise _place_error(error, name, find_blocks(), self.log) from None
        except DataError as error:
            raise self.log.error(str(error)) from None
        for warning in settled.warnings:
            self.log.warn(warning)

        forms = settled.forms
        for name, form in (earlier or {}).items():
            forms[name] = attrs.evolve(
                forms[name], spellings={**forms[name].spellings, **form.spellings}
            )
        if not (self.has_header or options.schema or self.log.is_typed):
            for name, form in forms.items():
                column = attrs.evolve(form.column, file_width=len(self.declared))
                forms[name] = attrs.evolve(form, column=column)
        roles = {said.role: name for name, said in self.declared.items()}
        class_column = None if options.schema else roles.get("class")
        if class_column in forms:
            forms[class_column] = forms.pop(class_column)  # so that it comes last
            self.log.note(f"Column {quote(class_column)} is marked as the class.")
        weight_column = roles.get("weight")
        is_asked_for = weight_column in (*options.numeric, *options.categorical)
        if weight_column not in forms or is_asked_for:
            weight_column = None
        if (self.has_weights or weight_column) and not options.schema:
            self.log.note("The file gives its rows weights.")
        return TableForm(
            forms,
            notes=(*self.log.list_notes(), *settled.notes),
            keeps_text=bool(options.schema),
            has_weights=self.has_weights,
            weight_column=weight_column,
            class_column=class_column,
            declared_numbers=[name for name in forms if self.declared[name].kind == "number"],
        )


def _check_headers(logs: Sequence[ReadLog]) -> None:
    """A part of few rows cannot show that its second row is more of the header, as others do."""
    longer = {log.second_row: log for log in logs if log.header_rows > 1}
    for log in logs:
        other = longer.get(log.second_row)
        if other and log.header_rows == 1:
            raise log.error(
                f"its first row, {listing(log.second_row, 3)}, was taken for more of the header in "
                f"{other.name}. If it is, add {flag('header_rows', other.header_rows)}; or else 1."
            )


def _hold_to(form: Form, plan: Plan) -> Plan:
    """The plan of a column whose first rows, which cannot be read again, were read in that form."""
    column = form.column
    if plan.is_spare or form.is_stored:
        return plan
    return attrs.evolve(
        plan,
        kind="text" if column.is_category and not plan.kind else plan.kind or column.kind,
        decimal=form.mark or plan.decimal,
        dates=column.dates or plan.dates,
        last_year=column.last_year,
    )


def _place_error(
    error: CellError, name: str, blocks: Iterable[tuple[Block, ReadLog]], log: ReadLog
) -> DataError:
    """The error, with the file and the line where its cell first stands."""
    for number, (block, own_log) in enumerate(blocks):
        cells = block.columns.get(name)
        raw = RawColumn.of(cells) if isinstance(cells, Series) else cells
        row = None if raw is None else raw.find_row(error.text)
        if row is not None:
            fault = str(error)
            if number == 0 and row < 2 and block.lines[row] > row + 1 and not is_figure(error.text):
                fault += f" If the row belongs to the header, add {flag('header_rows', row + 2)}."
            return own_log.error(fault, int(block.lines[row]))
    return log.error(str(error))


@attrs.frozen
class TableForm:
    """How every block of a table is read. `forms` are under the names that the file gives.

    With `keeps_text`, a table also has each cell as it stood. The rest is as in `Table`.
    """

    forms: dict[str, Form]
    notes: tuple[str, ...]
    keeps_text: bool
    has_weights: bool
    weight_column: str | None
    class_column: str | None
    declared_numbers: list[str]

    @property
    def columns(self) -> dict[str, Form]:
        """The forms of the table's columns, of which the weights are none.

        Rows for a model keep them, since it may have been fitted on them as a column.
        """
        if self.keeps_text:
            return self.forms
        return {name: form for name, form in self.forms.items() if name != self.weight_column}

    def read(self, blocks: Sequence[tuple[Block, ReadLog]]) -> Table:
        """The table of those blocks, end to end. Each comes with its file's log."""

        def read_column(name: str) -> Series:
            return join_series([self._read_column(name, block, log) for block, log in blocks])

        weights = None
        if self.weight_column:
            weights = read_column(self.weight_column).floats()
        elif self.has_weights:
            weights = np.concatenate([_list_weights(block) for block, _ in blocks])
        n_rows = sum(len(block.lines) for block, _ in blocks)
        with Threads(-1 if n_rows >= _ROWS_WORTH_THREADS else 1) as threads:
            series = threads.map(read_column, list(self.columns))
        return Table(
            series,
            n_rows,
            notes=self.notes,
            weights=weights,
            weight_column=self.weight_column,
            class_column=self.class_column,
            declared_numbers=self.declared_numbers,
        )

    def _read_column(self, name: str, block: Block, log: ReadLog) -> Series:
        cells = block.columns.get(name)
        if cells is None:  # a column that a block lacks is a gap there
            cells = RawColumn([""], np.zeros(len(block.lines), np.int64))
        try:
            series = self.forms[name].read(cells)
        except CellError as error:
            raise _place_error(error, name, [(block, log)], log) from None
        except DataError as error:
            raise log.error(str(error)) from None
        if self.keeps_text and isinstance(cells, RawColumn):
            texts = np.array([str(text).lstrip(" ") for text in cells.texts], object)
            return attrs.evolve(series, text=texts[cells.codes], declared=True)
        return series


def _list_weights(block: Block) -> Floats:
    return np.ones(len(block.lines)) if block.weights is None else block.weights
