"""When compiled loops are worth loading.

Importing a compiler takes longer than a homework-sized fit. So the core works in plain NumPy until
a process has had enough work, and only then are the loops loaded. They give the same results.
"""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that kNN does not load the tree engine
    from treehood.tables.table import Schema
    from treehood.trees.rules import Rules
    from treehood.trees.sample import Sample
    from treehood.trees.tree import Tree

WORTH_COMPILING = 400_000
"""Loop steps that take the interpreter about as long as numba takes to load from its cache."""
WORTH_ACCELERATING = 700_000
"""The same for plain NumPy, in rows x columns x classes."""

_WHILE_COLD = 0.5
"""What NumPy's work counts for until the loops have been compiled once, which takes seconds."""
_CATEGORY_WHILE_COLD = 0.25
"""What a column of categories then counts for beside one of numbers. NumPy loses less on it."""

_STEPS_IN_A_CELL = 25
"""Routing a row through so many nodes takes as long as growing takes for one cell of a table."""
_OVERHEAD = 500
"""NumPy's calls for one step cost as much as routing so many rows."""

_USUAL_DEPTH = 16
"""The estimate of a tree's work allows for each row to pass through so many nodes."""

_steps = 0.0
_forced: bool | None = None


def expect(steps: float) -> None:
    """Announce work for loops. They are compiled once this process has announced enough."""
    global _steps
    _steps += steps


def is_compiling() -> bool:
    """Whether kernels run compiled."""
    return (_steps >= WORTH_COMPILING if _forced is None else _forced) and _is_allowed()


@cache
def _is_allowed() -> bool:
    """False under NUMBA_DISABLE_JIT, where numba would hand the functions back as they are."""
    import numba

    return not numba.config.DISABLE_JIT


@contextmanager
def forced(compiled: bool) -> Iterator[None]:
    """Do everything one way, whatever the work."""
    global _forced
    before = _forced
    _forced = compiled
    try:
        yield
    finally:
        _forced = before


def is_worth_sorting(sample: "Sample", rules: "Rules", n_trees: int) -> bool:
    """Whether so many trees repay compiled loops over presorted columns."""
    n_rows = len(sample.rows)
    width = n_rows if rules.criterion.needs_rows else max(2, sample.n_classes)
    return _takes_over(n_trees * n_rows * _count_columns(sample.schema) * width)


def count_depth(tree: "Tree") -> None:
    """Announce the work that a very deep tree took beyond its estimate, for the next fit's sake."""
    if _steps < WORTH_COMPILING:
        n_trees = tree.rows.sum() / _USUAL_DEPTH / tree.rows[0]
        width = max(2, tree.counts.shape[1])
        _announce(max(0, n_trees - 1) * tree.rows[0] * _count_columns(tree.schema) * width)


def is_worth_routing(n_nodes: int, n_rows: int) -> bool:
    """Whether sending so many rows down a tree repays a compiled loop."""
    return _takes_over((n_rows + _OVERHEAD) * math.log2(n_nodes + 1) / _STEPS_IN_A_CELL)


def _takes_over(cells: float) -> bool:
    """Announce work for plain NumPy, and say whether compiled loops should do it."""
    _announce(cells)
    return is_compiling()


def _announce(cells: float) -> None:
    steps = cells * WORTH_COMPILING / WORTH_ACCELERATING
    expect(steps if _is_warm() else steps * _WHILE_COLD)


def _count_columns(schema: "Schema") -> float:
    if _is_warm():
        return len(schema)
    return len(schema) - (1 - _CATEGORY_WHILE_COLD) * int(schema.is_category.sum())


@cache
def _is_warm() -> bool:
    """Whether numba has kept machine code for the row store. Asking numba would mean loading it."""
    sources = Path(__file__).with_name("presorted")
    pattern = f"*.py{sys.version_info.major}{sys.version_info.minor}*.nbi"
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if not chosen and os.access(sources, os.W_OK):
        indexes = sources.glob(f"__pycache__/{pattern}")
    else:
        folder = Path(chosen or os.path.expanduser("~/.cache/numba"))
        indexes = folder.glob(f"presorted_*/{pattern}")
    for index in indexes:
        source = sources / (index.name.partition(".")[0] + ".py")
        if source.exists() and source.stat().st_mtime <= index.stat().st_mtime:
            return True
    return False
