"""Rows turned into columns, in about the room that the file takes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice

import numpy as np

from treehood.arrays import Array
from treehood.reading.bulk import RowBlock, Texts
from treehood.reading.job import Record

_BLOCK = 1 << 14
"""Cells turned at once: few enough to stay in the cache."""

_MANY = 1 << 12
"""Past this many distinct texts, looking each cell up costs more than it saves."""


class Gathered:
    """A column's cells so far: numbered while few are distinct, then just kept."""

    def __init__(self, place: int) -> None:
        self._place = place
        self._places: dict[str, int] = defaultdict(count().__next__)
        self._codes: list[Array] = []
        self._rest: list[str | Sequence[str]] = []
        self.blocks: list[tuple[int, RowBlock]] = []
        """The blocks in which its cells came as floats, each with its first row."""

    def extend(self, cells: Sequence[str]) -> None:
        if len(self._places) < _MANY:
            places = map(self._places.__getitem__, cells)
            self._codes.append(np.fromiter(places, np.int64, len(cells)))
            return
        joined = "\n".join(cells)
        can_split = joined.count("\n") == len(cells) - 1 and set(map(type, cells)) == {str}
        self._rest.append(joined if can_split else cells)

    def add_block(self, block: RowBlock, first_row: int) -> None:
        column = block.columns[self._place]
        if not isinstance(column, tuple):
            self.blocks.append((first_row, block))
        elif len(self._places) < _MANY:
            self.extend(column[0])
            self._codes[-1] = self._codes[-1][column[1]]
        else:
            self.extend(np.array(column[0], object)[column[1]].tolist())

    def floats(self, n_rows: int) -> Array:
        """The blocks' numbers, with NaN in the rows that came as texts."""
        floats = np.full(n_rows, np.nan)
        for row, block in self.blocks:
            floats[row : row + block.n_rows] = block.columns[self._place]
        return floats

    def levels(self) -> Texts:
        """Every row as text."""
        texts, codes = self.levels_outside_blocks()
        if not self.blocks:
            return texts, codes
        more = [text for _, block in self.blocks for text in block.texts(self._place)]
        outside = np.isnan(self.floats(len(codes) + len(more)))
        places = np.empty(len(outside), np.int64)
        places[outside], places[~outside] = codes, len(texts) + np.arange(len(more))
        # In the file's order, so that a message names the first cell at fault.
        cells = np.array([*texts, *more], object)[places]
        return cells.tolist(), np.arange(len(cells))

    def levels_outside_blocks(self) -> Texts:
        texts = list(self._places)
        for block in self._rest:
            texts += block.split("\n") if isinstance(block, str) else block
        return texts, np.concatenate([*self._codes, np.arange(len(self._places), len(texts))])


def gather(records: Iterator[Record], places: Sequence[int]) -> tuple[Array, dict[int, Gathered]]:
    """Each row's line, and the columns at those places."""
    lines = [np.empty(0, np.int64)]
    columns = {place: Gathered(place) for place in places}
    n_rows, step = 0, max(64, _BLOCK // (max(places) + 1))
    for are_blocks, run in groupby(records, lambda record: type(record[1]) is RowBlock):
        while some := list(islice(run, 1 if are_blocks else step)):
            numbers, rows = zip(*some, strict=True)
            if are_blocks:
                lines.append(numbers[0] + np.arange(rows[0].n_rows))
                for column in columns.values():
                    column.add_block(rows[0], n_rows)
            else:
                lines.append(np.array(numbers))
                for place, cells in enumerate(zip(*rows, strict=True)):
                    if place in columns:
                        columns[place].extend(cells)
            n_rows += len(lines[-1])
    return np.concatenate(lines), columns
