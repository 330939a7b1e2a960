"""A CSV file that gains a line as each fold ends, so that an interrupted study can go on."""

import csv
import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import treehood
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.learners import settings_of
from treehood_lab.outputs.files import PathLike, cell
from treehood_lab.outputs.text import printable
from treehood_lab.studies.comparison import Record
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import Problem
from treehood_lab.studies.shipping import named_by

HEADER = [*attrs.fields_dict(Record), "key"]


class Journal:
    """A line's `key` digests all that its score depends on, so a stale line is never reused."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path).expanduser()
        self._lines: dict[str, dict[str, str]] = {}
        content = self._path.read_bytes() if self._path.is_file() else b""
        if not content:
            self._append(HEADER)
            return
        if content.splitlines()[0] != ",".join(HEADER).encode():
            raise treehood.SettingError(
                f"{path} exists, and is not a log of folds. Give the log another name."
            )
        whole = content[: content.rfind(b"\n") + 1]
        if whole != content:  # the last line was being written when the study stopped
            os.truncate(self._path, len(whole))
        if not whole:
            self._append(HEADER)
        for line in whole.decode(errors="replace").split("\n")[1:]:
            with suppress(csv.Error, ValueError):  # a damaged line's fold is run again
                values = dict(zip(HEADER, next(csv.reader([line])), strict=True))
                self._lines[values["key"]] = values

    def recall(self, key: str, blank: Record) -> Record | None:
        """`blank` with what was measured, if that fold has been finished."""
        line = self._lines.get(key)
        with suppress(ValueError):
            if line is not None and not line["failure"]:
                return attrs.evolve(
                    blank,
                    seed=int(line["seed"]) if line["seed"] else None,
                    score=float(line["score"] or "nan"),
                    leaves=int(line["leaves"]) if line["leaves"] else None,
                    seconds=float(line["seconds"]),
                    chosen=line["chosen"],
                )
        return None

    def add(self, key: str, record: Record) -> None:
        self._append([*attrs.astuple(record), key])

    def _append(self, values: Sequence[Any]) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(printable(cell(v)) for v in values)


def digest(*parts: Any) -> str:
    found = hashlib.blake2b(digest_size=10)
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tolist() if part.dtype == object else part.tobytes()
        found.update(hashlib.blake2b(part if type(part) is bytes else repr(part).encode()).digest())
    return found.hexdigest()


def problem_key(problem: Problem) -> str:
    def of(rows: Examples) -> str:
        schema, matrix = rows.X.encode()
        return digest(schema.to_json(), matrix, rows.y, rows.weights, rows.task)

    metric, splits = problem.metric, problem.splits
    inner = problem.groups, problem.times, splits.consecutive, splits.seed
    return digest(of(problem.data), of(problem.held), *inner, metric.name, _code(metric.function))


def learner_key(learner: Learner, task: str) -> str:
    """Of its settings, and of the code of its plugins: one that is edited is run again."""
    settings = _code(settings_of(learner.build(task)))
    plugins = [(c.provider, c.name, _code(c)) for c in named_by(learner, task)]
    return digest(
        _code(learner.source), settings, _code(learner.grid), learner.inner_folds, plugins
    )


def _code(value: Any) -> Any:
    """A value as the same text in every process. A function stands for its code and its file."""
    if isinstance(value, dict):
        return sorted((str(key), _code(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return list(map(_code, value))
    if isinstance(value, np.ndarray):
        return digest(value)
    if isinstance(value, treehood.Component):
        return value.spec, _code(value.function)
    if hasattr(value, "get_params"):
        return type(value).__name__, _code(getattr(type(value), "fit", None))
    if hasattr(value, "func"):
        return _code([value.func, value.args, value.keywords])
    if not hasattr(value, "__code__"):
        return repr(value)
    code, source = value.__code__, b""
    with suppress(OSError):
        source = Path(code.co_filename).read_bytes()
    closed: Iterable[Any] = [held.cell_contents for held in value.__closure__ or ()]
    values = [*code.co_consts, *(value.__defaults__ or ()), *closed]
    values += (value.__kwdefaults__ or {}).values()
    simple = [v for v in values if isinstance(v, int | float | str | tuple)]
    return digest(source, code.co_code, code.co_names, simple)
