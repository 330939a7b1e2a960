"""The exact indexes. Their searches, and numba, are loaded when the first one is built."""

from typing import Any

import numpy as np

import treehood
from treehood import Array
from treehood_compiled import accelerator

_FEW_CELLS = 200_000
"""So few pairs times columns are measured sooner than an index is set up."""
_CELLS_PER_STEP = 500
"""Pairs times columns that NumPy measures while the interpreter takes one step of a loop."""

_ANY_TABLE: dict[str, Any] = {
    "exact": True,
    "ties": True,
    "radius": True,
    "gaps": True,
    "categories": True,
}


def _is_worth_compiling(n_queries: int, n_points: int, n_columns: int, k: int) -> bool:
    cells = n_queries * n_points * (n_columns + 3)
    if cells < _FEW_CELLS or 4 * k > n_points:
        return False
    accelerator.expect(cells / _CELLS_PER_STEP)
    return accelerator.is_compiling()


@treehood.index(pays=_is_worth_compiling, **_ANY_TABLE)
def auto(
    points: Array, p: float, mismatch: Array, shares: Array, gap_costs: Any, rounding: float
) -> Any:
    """The exact search that promises to be fastest: every pair for small work, or one of these."""
    return _search("fastest", points, p, mismatch, shares, gap_costs, rounding)


@treehood.index(aliases=["brute"], exact=True, gaps=True, categories=True, pays=lambda: False)
def every_pair(points: Array) -> Any:
    """No shortlist: the distance measures every training row. It serves any distance."""
    return lambda queries, k: np.tile(np.arange(len(points)), (len(queries), 1))


@treehood.index(**_ANY_TABLE)
def kd_tree(
    points: Array, p: float, mismatch: Array, shares: Array, gap_costs: Any, rounding: float
) -> Any:
    """A tree of boxes, of which a query opens only those within reach. For few columns."""
    return _search("tree", points, p, mismatch, shares, gap_costs, rounding)


@treehood.index(**_ANY_TABLE)
def scan(
    points: Array, p: float, mismatch: Array, shares: Array, gap_costs: Any, rounding: float
) -> Any:
    """A compiled pass over all the points. For many columns."""
    return _search("scan", points, p, mismatch, shares, gap_costs, rounding)


@treehood.index(exact=True, ties=True, radius=True, gaps=True, minkowski=[2])
def product(
    points: Array, p: float, mismatch: Array, shares: Array, gap_costs: Any, rounding: float
) -> Any:
    """A float32 matrix product rules most points out. For Euclidean distances in many columns."""
    return _search("product", points, p, mismatch, shares, gap_costs, rounding)


def _search(method: str, points: Array, *space: Any) -> Any:
    from treehood_compiled.indexes.coordinates import Coordinates
    from treehood_compiled.indexes.exact import ExactSearch

    return ExactSearch(method, Coordinates(points, *space), points)
