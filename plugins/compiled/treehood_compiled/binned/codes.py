"""A table as the number of each cell's bin: one byte, unless a column has over 255 bins."""

from typing import Any, Literal

import attrs
import numpy as np

from treehood import Array
from treehood.arrays import Floats, Ints, read_only
from treehood.threads import Threads
from treehood_compiled.binned.bins import Bins
from treehood_compiled.jit import ROW, kernel

_GRID = 2048
_BLOCK = 1024
_ROWS_AT_ONCE = 1 << 16


@attrs.frozen(eq=False)
class Codes:
    """It can be indexed as the matrix that it stands for, and then gives each bin's value."""

    bins: Bins
    by_column: Array
    """`[column, row]`."""

    @classmethod
    def of(cls, X: Floats, bins: Bins, threads: Threads) -> "Codes":
        codes = cls(bins, np.empty(X.shape[::-1], bins.code_type))
        codes.write(0, X, threads)
        return codes

    def write(self, first_row: int, X: Floats, threads: Threads) -> None:
        """Put those rows in, from `first_row` on."""
        bins = self.bins
        X = read_only(np.ascontiguousarray(X))
        n_cells = min(_GRID, len(X) // 8 + 2)
        low, scale = np.empty((2, X.shape[1]))
        grid = low, scale, np.zeros((X.shape[1], n_cells + 1), np.uint16)
        _lay_grid(bins.first, bins.edges, grid)

        def encode(start: int) -> None:
            rows = X[start : start + _ROWS_AT_ONCE]
            _encode(rows, bins.first, bins.edges, grid, self.by_column, first_row + start)

        threads.map(encode, range(0, len(X), _ROWS_AT_ONCE))

    def __len__(self) -> int:
        return int(self.by_column.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.by_column)

    @property
    def size(self) -> int:
        return int(self.by_column.size)

    @property
    def nbytes(self) -> int:
        return int(self.by_column.nbytes)

    def __getitem__(self, key: Any) -> Floats:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        values: Floats = self.bins.values[
            self.by_column.T[rows, columns] + self.bins.first[:-1][columns]
        ]
        return values

    def take(self, rows: Ints, axis: Literal[0]) -> Floats:
        return self[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


_Grid = tuple[Floats, Floats, Array]
"""Even cells over each column: where they start, how many make 1, and the edges below each."""


@kernel(forceinline=True)
def _find_cell(x: float, low: float, scale: float, last: int) -> int:
    place = (x - low) * scale
    return int(min(place, last)) if place > 0 else 0


@kernel()
def _lay_grid(first: Ints, edges: Floats, grid: _Grid) -> None:
    low, scale, below = grid
    last = below.shape[1] - 2
    for column in range(len(low)):
        start = first[column]
        stop = max(first[column], first[column + 1] - 2)
        low[column] = edges[start]
        span = edges[max(start, stop - 1)] - edges[start]
        scale[column] = last / span if span > 0 else 0.0
        for at in range(start, stop):
            below[column, _find_cell(edges[at], low[column], scale[column], last) + 1] += 1
        for cell in range(last + 1):
            below[column, cell + 1] += below[column, cell]


@kernel()
def _encode(X: Floats, first: Ints, edges: Floats, grid: _Grid, codes: Array, offset: int) -> None:
    """The grid guesses the bin, and one comparison nearly always settles it."""
    low, scale, below = grid
    last = below.shape[1] - 2
    for start in range(0, len(X), _BLOCK):
        for column in range(X.shape[1]):
            base = first[column] & ROW
            gap = first[column + 1] - first[column] - 1
            its_low = low[column]
            its_scale = scale[column]
            for row in range(start & ROW, min(start + _BLOCK, len(X)) & ROW):
                x = X[row, column]
                cell = _find_cell(x, its_low, its_scale, last) & ROW
                code = np.int64(below[column, cell])
                code += edges[base + code] < x
                if edges[(base + code) & ROW] < x:
                    high = np.int64(below[column, cell + 1])
                    while code < high:
                        middle = (code + high) // 2
                        if edges[base + middle] < x:
                            code = middle + 1
                        else:
                            high = middle
                codes[column, (offset + row) & ROW] = code if x == x else gap
