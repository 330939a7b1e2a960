"""Columns of text before they are typed, and the survey of them by which they are typed.

A survey counts each column's distinct texts. Surveys of a table's parts add up to the survey of the
whole, in bounded room, so a table in parts is typed just as the whole is.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import attrs
import numpy as np

from treehood.arrays import Array, Floats
from treehood.tables.column import ALL_MARKERS, Column
from treehood.tables.inputs import Names, TableLike, as_series, positions, unpack
from treehood.tables.notation import StoredNumber, outline
from treehood.tables.series import Series
from treehood.tables.values import show_value, tidy

MOST_TEXTS = 10_000
"""Past this many distinct texts, a survey keeps only a few of each `outline`."""

_TEXTS_PER_OUTLINE = 25
_STORED_NUMBERS = 100


@attrs.frozen(eq=False, slots=False)
class RawColumn:
    """A column's cells as text: the distinct `texts`, and each row's place among them.

    A fast parser may have turned plain numbers into `floats` already; the other rows are NaN
    there. Those rows have the code of one text like them, and `spell_out` gives their own texts.
    """

    texts: list[str]
    codes: Array
    floats: Floats | None = None
    spell_out: "Callable[[], RawColumn] | None" = None

    @classmethod
    def of(cls, series: Series) -> "RawColumn":
        """Typed values as text. A gap is empty."""
        levels, codes = series.levels()
        texts = [
            StoredNumber(show_value(level)) if type(level) in (int, float) else str(level)
            for level in levels
        ]
        return cls([*texts, ""], codes % (len(texts) + 1))

    @cached_property
    def tidied(self) -> list[str]:
        joined = "".join(self.texts)
        is_plain = joined.isascii() and "\0" not in joined
        if is_plain and list(map(str.strip, self.texts)) == self.texts:
            return self.texts
        return [tidy(text) if type(text) is str else text for text in self.texts]

    @cached_property
    def counts(self) -> list[int]:
        """How many rows have each code."""
        return list(np.bincount(self.codes, minlength=len(self.texts)).tolist())

    def find_row(self, text: str) -> int | None:
        """The first row that holds a tidied text."""
        holds = np.array([own == text for own in self.tidied])[self.codes]
        return int(holds.argmax()) if holds.any() else None


def is_text(series: Series) -> bool:
    """Whether a column in memory holds text whose kind nobody has declared."""
    categories = series.column.categories
    # Text sorts last.
    return not series.declared and len(categories) > 0 and isinstance(categories[-1], str)


@attrs.define
class ColumnSurvey:
    """How many rows hold each text, in order of appearance.

    `stored` has a column of each kind in which values came typed already. `markers` are texts that
    thinning must spare.
    """

    markers: frozenset[str] = frozenset()
    counts: Counter[str] = attrs.Factory(Counter)
    has_text: bool = False
    stored: dict[str, Column] = attrs.Factory(dict)
    is_thinned: bool = False

    def add(self, column: RawColumn | Series) -> None:
        if isinstance(column, Series):
            if column.gaps().all():
                return
            self.stored.setdefault(column.column.kind, column.column)
            column = RawColumn.of(_thin_stored(column))
        else:
            self.has_text = True
        self._count(zip(column.tidied, column.counts, strict=True))

    def fill_up(self, n_rows: int) -> None:
        """Count as gaps the rows of the blocks that lacked the column."""
        self._count([("", n_rows - self.counts.total())])

    def merge(self, other: "ColumnSurvey") -> None:
        self.has_text |= other.has_text
        self.is_thinned |= other.is_thinned
        self.stored = other.stored | self.stored
        self._count(other.counts.items())

    def _count(self, counts: Iterable[tuple[str, int]]) -> None:
        own = self.counts
        for text, count in counts:
            if count > 0:
                own[text] = own.get(text, 0) + count
        if len(own) > MOST_TEXTS:
            self._thin()

    def _thin(self) -> None:
        """Count each text beyond the first few of its outline as one of those."""
        spared = ALL_MARKERS | self.markers
        alike: dict[str, list[str]] = {}
        counts: Counter[str] = Counter()
        for text, count in self.counts.items():
            if text not in spared:
                kept = alike.setdefault(outline(text), [])
                if len(kept) < _TEXTS_PER_OUTLINE:
                    kept.append(text)
                text = kept[-1]
            counts[text] += count
        self.counts = counts
        self.is_thinned = True


def _thin_stored(series: Series) -> Series:
    """Numbers or dates, with as many rows but few distinct values. A fraction, if any, is kept."""
    if series.is_coded:
        return series
    present = series.data[~series.gaps()]
    first = np.unique(present[: 20 * _STORED_NUMBERS])
    if len(first) < _STORED_NUMBERS:
        first = np.unique(present)
        if len(first) < _STORED_NUMBERS:
            return series
    kept = first[:_STORED_NUMBERS]
    if present.dtype.kind == "f":
        kept[0] = present[(present != np.floor(present)).argmax()]
    return attrs.evolve(series, data=np.resize(kept, len(present)))


@attrs.define
class Survey:
    """The survey of each column, by name."""

    markers: frozenset[str] = frozenset()
    columns: dict[str, ColumnSurvey] = attrs.Factory(dict)

    @classmethod
    def of(cls, X: TableLike, categorical: Names | None = ()) -> "Survey":
        """The survey of the text in a table in memory, but for the `categorical` columns."""
        source = unpack(X)
        declared = positions(categorical, source.names, " to read as categories")
        texts = {}
        for place, (name, values) in enumerate(zip(source.names, source.columns, strict=True)):
            if place in declared or isinstance(values, Series):
                continue
            series = as_series(name, values)
            if is_text(series):
                texts[name] = RawColumn.of(series)
        return cls.of_columns(texts)

    @classmethod
    def of_columns(cls, columns: Mapping[str, RawColumn], markers: Iterable[str] = ()) -> "Survey":
        survey = cls(frozenset(markers))
        for name, raw in columns.items():
            survey.column(name).add(raw)
        return survey

    @classmethod
    def join(cls, surveys: Iterable["Survey"]) -> "Survey":
        """The survey of the table that has those parts."""
        whole = cls()
        for survey in surveys:
            whole.markers = survey.markers
            for name, column in survey.columns.items():
                whole.column(name).merge(column)
        return whole

    def column(self, name: str) -> ColumnSurvey:
        if name not in self.columns:
            self.columns[name] = ColumnSurvey(self.markers)
        return self.columns[name]
