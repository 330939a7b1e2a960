"""The defaults that stored models were made with, where today's are different.

A model file, a pickle or a study leaves out a setting that its release did not have, and a
plugin's arguments that were at their defaults. Today's defaults would change its answers.
"""

from collections.abc import Collection, Mapping
from typing import Any

from treehood import registry
from treehood.components.base import Component
from treehood.specs import parse_name

OLD_SETTINGS: dict[str, Any] = {"identifiers": "keep", "gaps": "best_side"}
"""How the built-in models behaved before they had these settings."""

OLD_ARGUMENTS: dict[str, tuple[str, dict[str, Any]]] = {"distance": ("distance", {"gaps": "skip"})}
"""By setting: its kind of plugin, and the old defaults of those built-ins that have them."""


def pin_settings(settings: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """A built-in model's stored settings, with the old defaults spelt out.

    `known` names the settings that its class has today.

    >>> pin_settings({"k": 3, "distance": "manhattan"}, ["k", "distance", "identifiers"])
    {'identifiers': 'keep', 'k': 3, 'distance': "manhattan(gaps='skip')"}
    """
    lacking = {name: value for name, value in OLD_SETTINGS.items() if name in known}
    return lacking | pin_arguments(settings)


def pin_arguments(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with the old default arguments of their built-in plugins spelt out."""
    pinned = dict(settings)
    for setting in pinned.keys() & OLD_ARGUMENTS.keys():
        pinned[setting] = _pin_plugin(pinned[setting], *OLD_ARGUMENTS[setting])
    return pinned


def _pin_plugin(given: Any, kind: str, old: dict[str, Any]) -> Any:
    plugin = _find_built_in(given, kind)
    if plugin is None:
        return given
    unset = plugin.defaults.keys() - plugin.params.keys()
    pinned = plugin.with_params(**{name: old[name] for name in old if name in unset})
    if isinstance(given, Component):
        return pinned
    return pinned.spec if parse_name(given).provider is None else registry.exact_name(pinned)


def _find_built_in(given: Any, kind: str) -> Component | None:
    """The plugin that a setting names or holds, if it is one of treehood's own."""
    built_ins = [c for c in registry.plugins(kind) if c.provider == registry.BUILT_IN]
    if isinstance(given, Component):
        return given if any(c.function is given.function for c in built_ins) else None
    if not isinstance(given, str):
        return None
    spec = parse_name(given)
    for plugin in built_ins:
        if spec.provider in (None, plugin.provider) and spec.name in (plugin.name, *plugin.aliases):
            return plugin.with_params(*spec.args, **spec.kwargs)
    return None
