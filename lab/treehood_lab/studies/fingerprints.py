"""Digests of all that a fold's score depends on: its rows, its settings, and the code that ran.

They are the same in every process. Where in doubt they differ, which only costs a rerun.
"""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib import metadata, util
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

import treehood
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.learners import settings_of
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.shipping import named_by

_OURS = ("treehood", "treehood_lab")


def digest(*parts: Any) -> str:
    found = hashlib.blake2b(digest_size=10)
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tolist() if part.dtype == object else part.tobytes()
        found.update(hashlib.blake2b(part if type(part) is bytes else repr(part).encode()).digest())
    return found.hexdigest()


class Fingerprints:
    """For one study, so that each source file is read once."""

    def __init__(self) -> None:
        ours = (path for name in _OURS for path in _files_of(name, whole=True))
        self._treehood = digest(_version("treehood"), *(path.read_bytes() for path in ours))
        self._sources: dict[tuple[str, str], str] = {}
        self._open: set[int] = set()
        """The values being described, since a function may refer to itself."""

    def of_problem(self, problem: LearningProblem) -> str:
        def of(rows: Examples) -> str:
            schema, matrix = rows.X.encode()
            return digest(schema.to_json(), matrix, rows.y, rows.weights, rows.task)

        inner = (
            problem.data.groups,
            problem.data.times,
            problem.splits.consecutive,
            problem.splits.seed,
        )
        metric = problem.metric
        scoring = metric.function, metric.higher_is_better, metric.probabilities, metric.power
        return digest(self._treehood, of(problem.data), of(problem.held), *inner, self._of(scoring))

    def of_learner(self, learner: Learner, task: str) -> str:
        plugins = [(c.provider, c.name, c) for c in named_by(learner, task)]
        parts = learner.source, learner.build(task), learner.grid, learner.inner_folds, plugins
        return digest(self._of(parts))

    def _of(self, value: Any) -> Any:
        """The value as plain data."""
        if isinstance(value, str | bytes | int | float | None):
            return value
        if id(value) in self._open:
            return ...
        self._open.add(id(value))
        try:
            return self._describe(value)
        finally:
            self._open.remove(id(value))

    def _describe(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return sorted(((str(key), self._of(item)) for key, item in value.items()), key=repr)
        if isinstance(value, list | tuple):
            return list(map(self._of, value))
        if isinstance(value, set | frozenset):
            return sorted(map(self._of, value), key=repr)
        if isinstance(value, treehood.Component):
            return value.name, self._of([value.params, value.function])
        if isinstance(value, partial):
            return self._of([value.func, value.args, value.keywords])
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self._of(value.co_consts)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, ModuleType):
            return value.__name__, self._source(value.__name__, _file_of(value), whole=False)
        if isinstance(value, type):
            return value.__qualname__, [self._class(base) for base in value.__mro__]
        if hasattr(value, "get_params"):
            return self._of([type(value), settings_of(value)])
        if inspect.ismethod(value):
            return self._of([value.__func__, value.__self__])
        if hasattr(value, "__wrapped__"):  # by a cache, or by numba
            return self._of(value.__wrapped__)
        import joblib

        with suppress(Exception):  # not everything can be pickled
            return self._of(type(value)), joblib.hash(value)
        return self._of(type(value)), repr(value)

    def _function(self, function: FunctionType) -> str:
        """Its files, and also what is in memory: a notebook has no file, and an edited module may
        not have been loaded again."""
        code, home = function.__code__, function.__module__ or ""
        held: list[Any] = [function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # an empty cell
                held.append(cell.cell_contents)
        if not _is_library(home, code.co_filename):
            names = sorted(set(_names_in(code)))
            held += [function.__globals__[name] for name in names if name in function.__globals__]
            for module in [value for value in held if isinstance(value, ModuleType)]:
                if not _is_library(module.__name__, _file_of(module)):
                    held += [vars(module)[name] for name in names if name in vars(module)]
        return digest(self._source(home, code.co_filename), self._of([code, held]))

    def _class(self, owner: type) -> Any:
        methods = [value for value in vars(owner).values() if isinstance(value, FunctionType)]
        file = _file_of(sys.modules.get(owner.__module__))
        is_library = _is_library(owner.__module__, file)
        return self._source(owner.__module__, file) if is_library else self._of(methods)

    def _source(self, module: str, file: str, whole: bool = True) -> str:
        """Of a file and its package, the user's modules that they import, and libraries' versions.

        Without `whole`, a library's own files count no more than if it were imported.
        """
        package = module.partition(".")[0]
        if package in _OURS or package in sys.stdlib_module_names:
            return ""
        if (package, file) not in self._sources:
            own = [Path(file)] if Path(file).is_file() else []
            waiting, packages, parts = [*own, *_files_of(package, whole)], {package}, []
            for path in waiting:  # which grows
                parts.append(text := path.read_bytes())
                if path in own or not _is_library("", str(path)):
                    for name in sorted(_imported_by(text) - packages):
                        packages.add(name)
                        waiting += _files_of(name, whole=False) or _beside(path, name)
            self._sources[package, file] = digest(*parts, *map(_version, sorted(packages)))
        return self._sources[package, file]


def _is_library(module: str, file: str) -> bool:
    package = module.partition(".")[0]
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return is_installed or package in _OURS or package in sys.stdlib_module_names


def _files_of(package: str, whole: bool) -> list[Path]:
    """A top-level module's source. Of a library, only the first file, unless it is wanted whole."""
    try:
        spec = None if package == "__main__" else util.find_spec(package)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return []
    first = [Path(spec.origin)] if spec.origin and Path(spec.origin).is_file() else []
    folders = list(spec.submodule_search_locations or ())
    if not folders or (not whole and _is_library(package, folders[0])):
        return first
    return [
        path for folder in folders for path in sorted(Path(folder).rglob("*.py")) if path.is_file()
    ]


def _beside(path: Path, name: str) -> list[Path]:
    """A plugin file may import from its own folder, which is on the path only while it loads."""
    return [*path.parent.glob(f"{name}.py"), *sorted(path.parent.glob(f"{name}/**/*.py"))]


def _file_of(module: ModuleType | None) -> str:
    return getattr(module, "__file__", None) or ""


def _imported_by(source: bytes) -> set[str]:
    """The top-level modules that it imports anywhere, even inside a function."""
    names = []
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return {name.partition(".")[0] for name in names} - {*_OURS, *sys.stdlib_module_names}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(package)
    return ""
