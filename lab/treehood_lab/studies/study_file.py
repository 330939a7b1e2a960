"""A comparison written down in TOML: its data sets, their splits, and its learners."""

import os
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import attrs

from treehood import SettingError
from treehood_lab import datasets
from treehood_lab.inputs.learners import read_toml
from treehood_lab.outputs.files import PathLike
from treehood_lab.studies.problem import OPTIONS, is_fold_file

_OWN = ("folder", "log", "baseline", "data", "learners", "settings")
_TYPES: dict[str, Any] = {
    **dict.fromkeys(["data", "learners", "settings", "costs"], dict),
    **dict.fromkeys(["header", "quotes", "consecutive"], bool),
    **dict.fromkeys(["categorical", "numeric", "ignore", "missing"], list | str),
    **dict.fromkeys(["skip", "header_rows", "repeats", "seed"], int),
    **dict.fromkeys(["holdout", "train"], int | float),
    "folds": int | str,
    "sheet": int | str,
    "reader": str,
    "metric": list | str,
    "positive": str | int,
}
"""Everything else is text."""


@attrs.frozen(kw_only=True)
class Study:
    """What `compare` is to do. Each of the `sets` is a source and its options."""

    sets: dict[str, tuple[Any, dict[str, Any]]]
    learners: dict[str, Any] = attrs.field(factory=dict)
    settings: dict[str, Any] = attrs.field(factory=dict)
    baseline: str | None = None
    log: Path | None = None


def is_study_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"


def merge_options(general: Mapping[str, Any], particular: Mapping[str, Any]) -> dict[str, Any]:
    """Options, of which the particular win. A way to split takes the place of any other.

    >>> merge_options({"folds": 5, "seed": 1}, {"train": 50})
    {'seed': 1, 'train': 50}
    """
    ways = {"folds", "holdout", "train", "test"}
    replaced = ways if ways & particular.keys() else set()
    if "test" in particular or is_fold_file(particular.get("folds")):
        replaced = replaced | {"repeats"}
    return {key: value for key, value in general.items() if key not in replaced} | {**particular}


def read_study(path: PathLike) -> Study:
    """Paths in the file start from its own folder; those of tables and folds, from its `folder`."""
    path = Path(path).expanduser()
    content = _checked(read_toml(path), (*_OWN, *OPTIONS), str(path))
    folder = path.parent / Path(content.get("folder", "")).expanduser()
    shared = {key: value for key, value in content.items() if key in OPTIONS}
    if not content.get("data"):
        raise SettingError(f'{path} names no data set. Add [data.NAME], with file = "NAME.csv".')
    sets = {}
    for name, entry in content["data"].items():
        options = merge_options(
            shared, _checked(entry, ("file", *OPTIONS), f"{path}, [data.{name}]")
        )
        for key in "test", "folds":
            if is_fold_file(options.get(key)):
                options[key] = folder / options[key]
        file = options.pop("file", None)
        source = folder / (file or f"{name}.csv")
        is_bundled = (file or name) in datasets.names() and not source.exists()
        sets[name] = (file or name) if is_bundled else source, options
    for name, entry in content.get("learners", {}).items():
        if not isinstance(entry, dict | str):
            raise SettingError(f"{path}: learners.{name} is {entry!r}; give a table of settings.")
    return Study(
        sets=sets,
        learners=content.get("learners", {}),
        settings=content.get("settings", {}),
        baseline=content.get("baseline"),
        log=path.parent / content.get("log", f"{path.stem}.folds.csv"),
    )


def _checked(entry: Any, known: Collection[str], where: str) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise SettingError(f'{where} is {entry!r}; give a table, such as {{file = "iris.csv"}}.')
    for key, value in entry.items():
        if key not in known:
            near = get_close_matches(key, known, 1)
            hint = f"Did you mean {near[0]!r}?" if near else "A learner's go under [settings]."
            raise SettingError(f"{where} has the unknown key {key!r}. {hint}")
        kind = _TYPES.get(key, str)
        if not isinstance(value, kind):
            expected = (
                str(getattr(kind, "__name__", kind)).replace("|", "or").replace("dict", "table")
            )
            raise SettingError(f"{where}: {key} is {value!r}; expected {expected}.")
    return entry
