"""Decision trees and nearest neighbours in which every decision is a plugin."""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": "DataConversionWarning DataError ModelFileError NotFittedError PluginError "
    "SettingError TreehoodError TreehoodWarning",
    "events": "Progress listen",
    "tables": "Column Schema Table as_table read_chunks read_table",
}
_HOME = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module 'treehood' has no attribute {name!r}")
    return getattr(import_module(f"treehood.{_HOME[name]}"), name)
