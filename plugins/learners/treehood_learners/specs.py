"""Writing a plugin and its parameters as a setting."""

from typing import Any

import treehood


def write_spec(kind: str, name: str, **params: Any) -> str:
    """A plugin's `"name(arguments)"` string, without the arguments that are its defaults."""
    plugin = treehood.component(kind, name)
    changed = {key: value for key, value in params.items() if value != plugin.defaults[key]}
    return str(plugin.with_params(**changed).spec)
