"""Readers. A seed is a table, and its setting the format that the table is written in.

Only the author has files of a new format. So a reader may refuse any of these but those with a
suffix that it declares, and is held to its promises on the ones that it takes.
"""

import gzip
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import treehood
from treehood_lab.testing import mistakes
from treehood_lab.testing.results import Fault
from treehood_lab.testing.seeds import Seed
from treehood_lab.testing.subject import CallOutcome, Check, Example, Subject

Rows = list[dict[str, Any]]

_MISTAKES = (NameError, NotImplementedError, SystemExit)
"""What no file, however strange, should cause."""


def _lines(rows: Rows, between: str) -> list[str]:
    return [between.join(map(str, cells)) for cells in [rows[0], *(row.values() for row in rows)]]


_ARFF = ["@relation t", "@attribute size numeric", "@attribute kind {a,b,c}", "@data"]
_FORMATS: dict[str, Callable[[Rows], Iterable[str]]] = {
    ".csv": lambda rows: _lines(rows, ","),
    ".tsv": lambda rows: _lines(rows, "\t"),
    ".arff": lambda rows: _ARFF + _lines(rows, ",")[1:],
    ".jsonl": lambda rows: map(json.dumps, rows),
    ".ndjson": lambda rows: map(json.dumps, rows),
}


class Readers(Subject):
    """The result is the cells that were read, as text."""

    kind = "reader"
    verb = "reads"
    is_direct = takes_arrays = False
    effort = 40

    def all_seeds(self) -> Iterator[Seed]:
        for suffix in _FORMATS:
            yield from self.drawn(suffix, 1, [(3, 2), (25, 2)], [50, 3])

    def is_valid(self, seed: Seed) -> bool:
        return len(seed.table[0]) == 2

    def example(self, seed: Seed) -> Example:
        rows = [{"size": size + 0.5, "kind": "abc"[kind]} for size, kind in seed.table]
        return Example(
            {"file": "".join(f"{line}\n" for line in _FORMATS[seed.setting](rows)).encode()}
        )

    def attempt(self, seed: Seed) -> CallOutcome:
        try:
            value = _cells([treehood.read_table(self._open(seed), reader=self.component)])
        except treehood.TreehoodError as error:
            is_fault = self._is_its_own(seed) or isinstance(error.__cause__, _MISTAKES)
            return CallOutcome(error=treehood.PluginError(str(error)) if is_fault else None)
        return CallOutcome(value)

    def proper(self, outcome: CallOutcome) -> Any:
        return outcome.value

    def exam_seeds(self) -> Iterator[Seed]:
        return filter(self._is_its_own, self.seeds)

    def checks(self) -> Iterator[tuple[str, Check]]:
        own = list(filter(self._is_its_own, self.seeds))
        if own:
            yield "cells", lambda: self.first(self._all_cells, own)
            yield "chunks", lambda: self.first(self._chunks, own)
        if self.component.recognises is not None:
            yield "recognises", self._recognises

    def _is_its_own(self, seed: Seed) -> bool:
        return seed.setting in self.component.suffixes

    def _open(self, seed: Seed, zipped: bool = False) -> io.BytesIO:
        data = self.example(seed).inputs["file"]
        return io.BytesIO(gzip.compress(data) if zipped else data)

    def _all_cells(self, seed: Seed) -> Fault | None:
        wanted = "\n".join(["size kind", *(f"{size}.5 {'abc'[kind]}" for size, kind in seed.table)])
        if self.value(seed) in (None, wanted):
            return None
        problem = f"It reads\n{self.value(seed)}\nwhere the file holds\n{wanted}"
        return Fault(problem, self.shown(seed), "Yield every row once, the last chunk included.")

    def _chunks(self, seed: Seed) -> Fault | None:
        advice = "Read only from the open file. With typed=True, yield options.rows rows at a time."
        zipped = self._open(seed, zipped=True)
        try:
            chunks = list(treehood.read_chunks(zipped, rows=2, reader=self.component))
        except treehood.TreehoodError as error:
            return Fault(f"It fails on a zipped file, in chunks: {error}", self.shown(seed), advice)
        if _cells(chunks) == self.value(seed) and all(len(chunk) <= 2 for chunk in chunks):
            return None
        found = (
            f"In chunks of 2 rows it gives chunks of {list(map(len, chunks))}:\n{_cells(chunks)}"
        )
        return Fault(found, self.shown(seed), advice)

    def _recognises(self) -> Fault | None:
        """It is shown the start of every file, so it must take any bytes and leave a CSV alone."""
        reader = self.component
        advice = "Test for your format's mark: head.startswith(b'...')."
        csv = b"size,kind\n1.5,a\n"
        for head in b"", bytes(range(255, -1, -1)), csv:
            try:
                claims = reader.run(reader.recognises, head)
            except treehood.PluginError as error:
                return Fault(mistakes.raised(reader, error), f"head = {head[:16]!r}", advice)
            if claims and head == csv and ".csv" not in reader.suffixes:
                return Fault("It claims a plain CSV file.", f"head = {head!r}", advice)
        return None


def _cells(tables: list[treehood.Table]) -> str:
    rows = [row for t in tables for row in zip(*map(t.text, t.names), strict=True)]
    return "\n".join(" ".join(row) for row in [tables[0].names if tables else (), *rows])
