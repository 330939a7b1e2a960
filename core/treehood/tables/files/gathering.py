"""Rows turned into columns, in about the room that the file takes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice

import numpy as np

from treehood.arrays import Ints
from treehood.tables.files.job import Record

_BLOCK = 1 << 14
"""Cells turned at once: few enough to stay in the cache."""

_MANY = 1 << 12
"""Past this many distinct texts, looking each cell up costs more than it saves."""


class Gathered:
    """A column's cells so far: numbered while few are distinct, then just kept."""

    def __init__(self) -> None:
        self._places: dict[str, int] = defaultdict(count().__next__)
        self._codes: list[Ints] = []
        self._rest: list[str | Sequence[str]] = []

    def extend(self, cells: Sequence[str]) -> None:
        if len(self._places) < _MANY:
            places = map(self._places.__getitem__, cells)
            self._codes.append(np.fromiter(places, np.int64, len(cells)))
            return
        joined = "\n".join(cells)
        can_split = joined.count("\n") == len(cells) - 1 and set(map(type, cells)) == {str}
        self._rest.append(joined if can_split else cells)

    def levels(self) -> tuple[list[str], Ints]:
        """Texts, which may repeat, and each row's place among them."""
        texts = list(self._places)
        for block in self._rest:
            texts += block.split("\n") if isinstance(block, str) else block
        return texts, np.concatenate([*self._codes, np.arange(len(self._places), len(texts))])


def gather(records: Iterator[Record], places: Sequence[int]) -> tuple[Ints, dict[int, Gathered]]:
    """Each row's line, and the columns at those places."""
    lines = [np.empty(0, np.int64)]
    columns = {place: Gathered() for place in places}
    while block := list(islice(records, max(64, _BLOCK // (max(places) + 1)))):
        numbers, rows = zip(*block, strict=True)
        lines.append(np.array(numbers))
        for place, cells in enumerate(zip(*rows, strict=True)):
            if place in columns:
                columns[place].extend(cells)
    return np.concatenate(lines), columns
