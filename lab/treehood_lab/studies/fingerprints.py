"""Digests of all that a fold's score depends on: its rows, its settings, and the code that ran.

They are the same in every process. Where in doubt they differ, which only costs a rerun.
"""

import ast
import hashlib
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata, util
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

import treehood
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.learners import settings_of
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.shipping import list_named_plugins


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
        built_ins = metadata.distribution("treehood").entry_points
        self._ours = {"treehood", *(entry.module.partition(".")[0] for entry in built_ins)}
        files = [path for name in sorted(self._ours) for path in _files_of(name, whole=True)]
        self._treehood = digest(_version("treehood"), *(path.read_bytes() for path in files))
        self._sources: dict[tuple[str, str], str] = {}

    def of_problem(self, problem: LearningProblem) -> str:
        def of(rows: Examples) -> str:
            schema, matrix = rows.X.encode()
            return digest(schema.to_json(), matrix, rows.y, rows.weights, rows.task)

        data = problem.data
        inner = data.groups, data.times, problem.splits.consecutive, problem.splits.seed
        return digest(self._treehood, of(data), of(problem.held), *inner, self._of(problem.metric))

    def of_learner(self, learner: Learner, task: str) -> str:
        plugins = [(c.provider, c) for c in list_named_plugins(learner, task)]
        return self._of(
            [learner.source, learner.build(task), learner.grid, learner.inner_folds, plugins]
        )

    def _of(self, value: Any) -> str:
        """Of the value's pickle, and of the files that its code came from.

        The pickle holds the user's code as it is in memory: a notebook has no file, and an edited
        module may not have been loaded again.
        """
        stream = io.BytesIO()
        pickler = _CodePickler(stream, self._is_library)
        try:
            with self._pickling_users_modules_whole():
                pickler.dump(value)
        except Exception:  # not everything can be pickled, and then nothing is ever reused
            return os.urandom(10).hex()
        return digest(stream.getvalue(), *(self._source(*home) for home in sorted(pickler.homes)))

    @contextmanager
    def _pickling_users_modules_whole(self) -> Iterator[None]:
        already = cloudpickle.list_registry_pickle_by_value()
        modules = [
            module
            for name, module in list(sys.modules.items())
            if type(module) is ModuleType and module.__name__ == name and name not in already
            if _file_of(module) and not self._is_library(name, _file_of(module))
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)

    def _source(self, module: str, file: str, whole: bool) -> str:
        """Of a file and its package, the user's modules that they import, and libraries' versions.

        Without `whole`, a library's own files count no more than if it were imported.
        """
        package = module.partition(".")[0]
        known = self._ours | sys.stdlib_module_names
        if package in known:
            return ""
        if (package, file) not in self._sources:
            own = [Path(file)] if os.path.isfile(file) else []
            waiting = [*own, *_files_of(package, whole)]
            packages = {package}
            texts = []
            for path in waiting:  # which grows
                texts.append(path.read_bytes())
                if path in own or not _is_installed(path):
                    for name in sorted(_imported_by(texts[-1]) - packages - known):
                        packages.add(name)
                        waiting += _files_of(name, whole=False) or _beside(path, name)
            self._sources[package, file] = digest(*texts, *map(_version, sorted(packages)))
        return self._sources[package, file]

    def _is_library(self, module: str, file: str) -> bool:
        package = module.partition(".")[0]
        return package in self._ours or package in sys.stdlib_module_names or _is_installed(file)


class _CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Its pickles are never loaded. They leave out what differs from one process to the next."""

    def __init__(self, stream: io.BytesIO, is_library: Callable[[str, str], bool]) -> None:
        super().__init__(stream)
        self._is_library = is_library
        self.homes: set[tuple[str, str, bool]] = set()
        """The module and file of each piece of code, and whether its whole package counts."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self.homes.add((value.__name__, _file_of(value), False))
        elif isinstance(value, FunctionType):
            self.homes.add((value.__module__ or "", value.__code__.co_filename, True))
        elif isinstance(value, CodeType):  # a notebook's cell has a new file name in each run
            return _keep_only(value.co_code, value.co_names, value.co_consts)
        elif isinstance(value, type):
            file = _file_of(sys.modules.get(value.__module__))
            self.homes.add((value.__module__, file, True))
            if not self._is_library(value.__module__, file):  # cloudpickle gives it a random ID
                methods = [one for one in vars(value).values() if isinstance(one, FunctionType)]
                return _keep_only(value.__qualname__, value.__bases__, methods)
        elif isinstance(value, treehood.Component):  # without what it has cached
            return _keep_only(type(value), value.name, dict(value.params), value.function)
        elif hasattr(value, "get_params"):  # without what an earlier fit has learned
            return _keep_only(type(value), settings_of(value))
        elif hasattr(value, "__wrapped__"):  # by a cache, or by numba
            return _keep_only(value.__wrapped__)
        return super().reducer_override(value)


def _keep_only(*parts: Any) -> tuple[Any, ...]:
    """What to tell pickle, so that an object is written as those parts. They may refer to it."""
    return list, (), parts


def _is_installed(file: str | Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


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
    if not folders or (not whole and _is_installed(folders[0])):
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
    return {name.partition(".")[0] for name in names}


def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(package)
    return ""
