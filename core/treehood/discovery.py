"""Finding components in installed packages and in single files. One failure stops no other."""

import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import pluggy

from treehood import hookspecs
from treehood.components.base import Component
from treehood.errors import PluginError, TreehoodError, suggest

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

HOOKS = {record.hook: record for record in hookspecs.KINDS.values()}


@attrs.frozen
class Problem:
    """Something wrong with what is installed."""

    provider: str
    name: str
    """The entry point that is broken, or the component's name that clashes."""
    message: str


def installed() -> list["EntryPoint"]:
    """The entry points of the group `treehood`, in an order that owes nothing to installation."""
    from importlib.metadata import entry_points

    return sorted(entry_points(group="treehood"), key=lambda entry: entry.value)


def provider_of(entry: "EntryPoint") -> str:
    """The name of the distribution that an entry point belongs to."""
    return entry.dist.name if entry.dist else entry.name


def is_importing(entry: "EntryPoint") -> bool:
    """Whether the plugin's own import led here, so that its hooks may not be defined yet."""
    parts = entry.module.split(".")
    modules = (sys.modules.get(".".join(parts[: n + 1])) for n in range(len(parts)))
    return any(getattr(getattr(m, "__spec__", None), "_initializing", False) for m in modules)


def load(entry: "EntryPoint") -> list[Component] | Problem:
    """The components of an installed plugin, or what is wrong with it."""
    try:
        components = _hooked(entry.load())
        if components is None:
            raise PluginError(f"it has no hook. {suggest('', HOOKS)}")
    except (Exception, SystemExit) as error:
        message = f"{entry.value} failed to load: {_cause(error)}"
        return Problem(provider_of(entry), entry.name, message)
    provider = provider_of(entry)
    return [attrs.evolve(component, provider=provider) for component in components]


def components_in(path: str | PathLike[str]) -> list[Component]:
    """Run a Python file and return the components that it defines. It needs no hook."""
    path = Path(path)
    if not path.is_file():
        raise PluginError(f"There is no plugin file {str(path)!r}. Check the path.")
    name = f"_treehood_file_{path.stem}"
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    try:
        # From the source, because cached bytecode misses an edit made within the same second.
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
        hooked = _hooked(module) or []
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise PluginError(f"{path}{''.join(lines[-1:])}: {_cause(error)}") from error
    finally:
        sys.modules.pop(name, None)  # so that its components pickle whole, for other processes
    own = [v for v in vars(module).values() if isinstance(v, Component) and v.__module__ == name]
    found: dict[tuple[str, str], Component] = {}
    for component in hooked + own:
        found.setdefault((component.kind, component.name), component)
    return list(found.values())


def _hooked(plugin: object) -> list[Component] | None:
    """What a plugin's hooks return, or None if it has none. Each gets a manager of its own."""
    manager = pluggy.PluginManager("treehood")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    hooks = [hook for hook in manager.get_hookcallers(plugin) or () if hook.get_hookimpls()]
    for hook in hooks:
        if hook.name not in HOOKS:
            hint = suggest(hook.name, HOOKS)
            raise PluginError(f"{hook.name!r} is not a hook; is it misspelt? {hint}")
    for name in HOOKS.keys() - {hook.name for hook in hooks}:
        if callable(getattr(plugin, name, None)):
            raise PluginError(f"{name} is not marked as a hook. Put @treehood.hookimpl above it.")
    if not hooks:
        return None
    return [item for hook in hooks for item in _checked(hook.name, hook())]


def _checked(hook: str, results: list[object]) -> list[Component]:
    if not results or not all(isinstance(result, Iterable) for result in results):
        raise PluginError(f"{hook} must return a list of components.")
    items = [item for result in results if isinstance(result, Iterable) for item in result]
    for item in items:
        if not isinstance(item, Component):
            found = getattr(item, "__name__", item)
            raise PluginError(f"{hook} returned {found!r}, which has no treehood decorator.")
        if not isinstance(item, HOOKS[hook]):
            raise PluginError(
                f"{hook} returned the {item.noun} {item.name!r}; {item.hook} takes it."
            )
    return items


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, TreehoodError) else f"{type(error).__name__}: {error}"
