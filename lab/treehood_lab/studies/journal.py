"""A CSV file that gains a line as each fold ends, so that an interrupted study can go on."""

import csv
import json
from contextlib import suppress
from pathlib import Path

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.text import printable
from treehood_lab.outputs.files import PathLike, cell, writing
from treehood_lab.studies.comparison import FoldRecord

HEADER = [*attrs.fields_dict(FoldRecord), "key", "parts", "version"]
"""`parts` holds a `PartScore`'s details, as JSON. Logs begun before version 0.2 have no `version`,
and the earliest have no `parts`."""

_TODAYS, _OLD, _EARLIEST = (",".join(HEADER[:end]).encode() for end in (None, -1, -2))


def is_old_log(path: PathLike | None) -> bool:
    """Whether a release before 0.2 began it. It keeps its columns, so that this stays known."""
    return path is not None and _read(path).splitlines()[:1] in ([_OLD], [_EARLIEST])


def _read(path: PathLike) -> bytes:
    file = Path(path).expanduser()
    return file.read_bytes() if file.is_file() else b""


class Journal:
    """A line's `key` digests all that its score depends on, so a stale line is never reused."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path).expanduser()
        self._lines: dict[str, dict[str, str]] = {}
        content = _read(path)
        header, *lines = content.splitlines() or [_TODAYS]
        if header not in (_TODAYS, _OLD, _EARLIEST):
            raise treehood.SettingError(
                f"{path} exists, and is not a log of folds. Give the log another name."
            )
        if not content.endswith(b"\n"):  # the last line was being written when the study stopped
            lines = lines[:-1]
        if header == _EARLIEST:
            header = _OLD
            lines = [line + b"," for line in lines]
        whole = b"\n".join([header, *lines, b""])
        if whole != content:
            with writing(path, binary=True) as file:
                file.write(whole)
        self._columns = header.decode().split(",")
        for line in lines:
            with suppress(csv.Error, ValueError):  # a damaged line's fold is run again
                values = dict(zip(self._columns, next(csv.reader([line.decode()])), strict=True))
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
        values = [*attrs.astuple(record), key, json.dumps(parts.tolist()), treehood.__version__]
        cells = [printable(cell(value)) for value in values[: len(self._columns)]]
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(cells)
