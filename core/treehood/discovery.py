"""Finding components in installed packages and in single files. One failure stops no other."""

import sys
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import pluggy

from treehood import hookspecs
from treehood.components.backend import Backend
from treehood.components.base import Component
from treehood.components.model_class import as_component, is_marked
from treehood.errors import PluginError, describe, last_line, suggest
from treehood.plugin_files import run_file

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

HOOKS = {record.hook: kind for kind, record in hookspecs.KINDS.items()}
"""The kind of thing that each hook offers."""
HOOKS["treehood_backends"] = "backend"


@attrs.frozen
class Problem:
    """Something wrong with what is installed."""

    provider: str
    name: str
    """The entry point that is broken, or the component's name that clashes."""
    message: str


def installed() -> list["EntryPoint"]:
    """The entry points of the plugins, in an order that owes nothing to installation."""
    from importlib.metadata import entry_points

    return sorted(entry_points(group="treehood"), key=lambda entry: entry.value)


def may_offer(entry: "EntryPoint", kind: str | None) -> bool:
    """False if the entry is named like `mine.treehood_votes`, and lists no hook of that kind."""
    kinds = [HOOKS[word] for word in entry.name.split(".")[1:] if word in HOOKS]
    return kind is None or not kinds or kind in kinds


def is_importing(entry: "EntryPoint") -> bool:
    """Whether the plugin's own import led here, so that its hooks may not be defined yet."""
    parts = entry.module.split(".")
    modules = (sys.modules.get(".".join(parts[: n + 1])) for n in range(len(parts)))
    return any(getattr(getattr(m, "__spec__", None), "_initializing", False) for m in modules)


def load(entry: "EntryPoint") -> list[Component | Backend] | Problem:
    """The components and backends of an installed plugin, or what is wrong with it."""
    provider = find_provider(entry)
    try:
        components = _call_hooks(entry.load())
        if components is None:
            raise PluginError(f"it has no hook. {suggest('', HOOKS)}")
    except (Exception, SystemExit) as error:
        return Problem(provider, entry.name, f"{entry.value} failed to load: {describe(error)}")
    return [attrs.evolve(offer, provider=provider) for offer in components]


def find_provider(entry: "EntryPoint") -> str:
    """The name of the package that a plugin came in."""
    return _read_name(entry.dist) if entry.dist else entry.name


@cache
def _read_name(package: Any) -> str:
    """Cached, because each reading parses all the package's metadata."""
    return str(package.name)


def components_in(path: str | PathLike[str]) -> list[Component]:
    """The components of a Python file, which needs no hook and may import files beside it.

    Parameters
    ----------
    path : str or path
        The file, which is run. Pass each component to `register` to use it by name.
    """
    path = Path(path)
    if not path.is_file():
        raise PluginError(f"There is no plugin file {str(path)!r}. Check the path.")
    try:
        with run_file(path) as (module, names):
            hooked = [c for c in _call_hooks(module) or () if isinstance(c, Component)]
    except (Exception, SystemExit) as error:
        line = last_line(error, str(path))
        place = f"{path}, line {line}" if line else path
        raise PluginError(f"{place}: {describe(error)}") from error
    defined = (v for v in vars(module).values() if isinstance(v, Component) or is_marked(v))
    own = [as_component(v) for v in defined if v.__module__ in names]
    found: dict[tuple[str, str], Component] = {}
    for component in hooked + own:
        found.setdefault((component.kind, component.name), component)
    return list(found.values())


def _call_hooks(plugin: object) -> list[Component | Backend] | None:
    """The components that a plugin's hooks return, or None if it has no hook."""
    manager = pluggy.PluginManager("treehood")  # its own, so that a fault is traced to this plugin
    manager.register(plugin)
    hooks = {hook.name: hook for hook in manager.get_hookcallers(plugin) or ()}
    specs = {name: getattr(hookspecs, name) for name in hooks.keys() & HOOKS.keys()}
    if specs:
        manager.add_hookspecs(type("Specs", (), specs))  # only those in use, to start faster
    for name in HOOKS.keys() - hooks.keys():
        if callable(getattr(plugin, name, None)):
            raise PluginError(f"{name} is not marked as a hook. Put @treehood.hookimpl above it.")
    found = []
    for name, hook in hooks.items():
        if name in HOOKS:
            found += [item for result in hook() for item in _check_result(name, result)]
        elif not all(one.optionalhook for one in hook.get_hookimpls()):
            raise PluginError(f"{name!r} is not a hook; is it misspelt? {suggest(name, HOOKS)}")
    return found if hooks else None


def _check_result(hook: str, result: object) -> list[Component | Backend]:
    if not isinstance(result, Iterable):
        raise PluginError(f"{hook} must return a list of components.")
    items = [as_component(item) for item in result]
    if HOOKS[hook] == "backend":
        if not all(isinstance(item, Backend) for item in items):
            raise PluginError(f"{hook} must return a list of treehood.Backend(...) records.")
        return items
    for item in items:
        if not isinstance(item, Component):
            found = getattr(item, "__name__", item)
            raise PluginError(f"{hook} returned {found!r}, which has no treehood decorator.")
        if item.hook != hook:
            raise PluginError(f"{hook} returned {item!r}; {item.hook} takes it.")
    return items
