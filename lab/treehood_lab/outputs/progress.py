"""Saying that work of unknown length is under way."""

from collections.abc import Iterator
from contextlib import contextmanager

import treehood


@contextmanager
def working(what: str) -> Iterator[None]:
    """Report `treehood.Progress` as the block starts and ends."""
    treehood.report(treehood.Progress(what, 0, None))
    try:
        yield
    finally:
        treehood.report(treehood.Progress(what, 1, None))
