"""A CSV file that gains a line as each fold ends, so that an interrupted study can go on."""

import csv
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.text import printable
from treehood_lab.outputs.files import PathLike, cell, writing
from treehood_lab.studies.comparison import FoldRecord

HEADER = [*attrs.fields_dict(FoldRecord), "key", "parts"]
"""`parts` is a `PartScore`'s details, as JSON. The first release's logs lack that column."""


class Journal:
    """A line's `key` digests all that its score depends on, so a stale line is never reused."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path).expanduser()
        self._lines: dict[str, dict[str, str]] = {}
        content = self._path.read_bytes() if self._path.is_file() else b""
        header = ",".join(HEADER).encode()
        first, *lines = content.splitlines() or [header]
        if first not in (header, header.removesuffix(b",parts")):
            raise treehood.SettingError(
                f"{path} exists, and is not a log of folds. Give the log another name."
            )
        if not content.endswith(b"\n"):  # the last line was being written when the study stopped
            lines = lines[:-1]
        if first != header:
            lines = [line + b"," for line in lines]
        if (whole := b"\n".join([header, *lines, b""])) != content:
            with writing(path, binary=True) as file:
                file.write(whole)
        for line in lines:
            with suppress(csv.Error, ValueError):  # a damaged line's fold is run again
                values = dict(zip(HEADER, next(csv.reader([line.decode()])), strict=True))
                self._lines[values["key"]] = values

    def recall(self, key: str, blank: FoldRecord) -> tuple[FoldRecord, Array] | None:
        """`blank` with what was measured, and its parts, if that fold has been finished."""
        line = self._lines.get(key)
        with suppress(ValueError):
            if line is not None and not line["failure"]:
                record = attrs.evolve(
                    blank,
                    seed=int(line["seed"]) if line["seed"] else None,
                    score=float(line["score"] or "nan"),
                    leaves=int(line["leaves"]) if line["leaves"] else None,
                    seconds=float(line["seconds"]),
                    chosen=line["chosen"],
                )
                return record, np.array(json.loads(line["parts"]), float)
        return None

    def add(self, key: str, record: FoldRecord, parts: Array) -> None:
        self._append([*attrs.astuple(record), key, json.dumps(parts.tolist())])

    def _append(self, values: Sequence[Any]) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(printable(cell(v)) for v in values)
