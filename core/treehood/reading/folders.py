"""A folder as a table: which of its files are the parts, and the columns that their paths give."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from treehood.errors import DataError

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def list_files(folder: Path) -> list[Path]:
    """The parts, in order of name. Files such as _SUCCESS and .crc are none."""
    if (folder / ".hoodie").exists():
        raise _unsupported(folder, "a Hudi table")
    is_delta = (folder / "_delta_log").is_dir()
    paths = _list_delta_files(folder) if is_delta else list(_walk(folder))
    suffixes = Counter(Path(path.name.lower().removesuffix(".gz")).suffix for path in paths)
    if len(suffixes) != 1:
        found = " and ".join(f"{n:,} *{suffix}" for suffix, n in suffixes.items()) or "no"
        raise DataError(
            f"{folder} holds {found} files. A folder is read as one table, so it must hold that "
            "table's parts, in one format, and nothing else."
        )
    paths.sort(key=_order_by_numbers)
    # Spark writes a file for each partition, even for one that a filter has emptied.
    return [path for path in paths if not path.exists() or path.stat().st_size] or paths


def read_constants(path: Path, folder: Path) -> dict[str, str]:
    """The columns that the folders on a part's path give, as region=north does."""
    constants = {}
    for step in path.relative_to(folder).parent.parts:
        name, equals, text = step.partition("=")
        if equals:
            constants[unquote(name)] = "" if text == _NO_VALUE else unquote(text)
    return constants


def _walk(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.is_dir() and "=" in path.name:
            yield from _walk(path)
        elif path.name.startswith((".", "_", "~$")):
            continue
        elif path.is_dir():
            raise DataError(
                f"{folder} holds the folder {path.name}. A table's parts lie in its folder, or in "
                "folders with names such as region=north."
            )
        else:
            yield path


def _list_delta_files(folder: Path) -> list[Path]:
    """The files that a Delta table's log has added, and has not removed since."""
    commits = sorted((folder / "_delta_log").glob("[0-9]" * 20 + ".json"))
    if [int(commit.stem) for commit in commits] != list(range(len(commits) or 1)):
        raise _unsupported(folder, "a Delta table whose log is no longer whole")
    added: dict[str, dict[str, object]] = {}
    for commit in commits:
        try:
            actions = [json.loads(line) for line in commit.read_bytes().splitlines() if line]
            for action in actions:
                if "remove" in action:
                    added.pop(action["remove"]["path"], None)
            added |= {action["add"]["path"]: action["add"] for action in actions if "add" in action}
            settings = [
                one["metaData"].get("configuration", {}) for one in actions if "metaData" in one
            ]
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{commit} is not a Delta log that can be read.") from None
        if any(one.get("delta.columnMapping.mode", "none") != "none" for one in settings):
            raise _unsupported(folder, "a Delta table with column mapping")
    if any(entry.get("deletionVector") for entry in added.values()):
        raise _unsupported(folder, "a Delta table with deletion vectors")
    paths = [Path(unquote(name)) for name in added]
    if any(path.is_absolute() or ".." in path.parts or ":" in path.parts[0] for path in paths):
        raise _unsupported(folder, "a Delta table with files outside its folder")
    return [folder / path for path in paths]


def _unsupported(folder: Path, what: str) -> DataError:
    return DataError(
        f"{folder} is {what}, so its files are not simply its rows. Read it with that format's own "
        "library and pass the frame, or save it as Parquet."
    )


def _order_by_numbers(path: Path) -> list[str]:
    """So that part.2 comes before part.10, as Dask has it."""
    pieces = re.split(r"(\d+)", str(path))
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in pieces]
