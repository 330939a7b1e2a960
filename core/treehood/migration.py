"""A pickle names each class by its module. This tells Python where those that have moved are."""

import pkgutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_OLD_MODULES = {
    "treehood.components": ("model",),
    "treehood.estimators": ("base", "baselines", "density", "forest", "optimal", "tree"),
    "treehood.neighbors": ("ballot", "election", "scaling", "search"),
    "treehood.trees": ("density", "readable", "splits"),
    "treehood.trees.density": ("density", "regions"),
    "": ("treehood_describing",),
    "treehood_describing": ("ballots", "conditions", "decisions", "nodes", "pruning"),
}
"""By package, the modules that a release had, and that are gone."""

_RENAMED = {"Splits": "treehood.forms:SplitForms"}
"""Any other class that is still there is found as `treehood.Name`."""

_GONE = ("Box", "ByColumn", "ByLength", "Density", "Rules", "Search")
"""Classes that are no more. `estimators/old_pickles.py` reads what their objects held."""


class _Remains:
    """Holds the attributes, or the arguments, of an object whose class is gone."""

    def __init__(self, *args: Any) -> None:
        self.args = args


class _OldModules:
    """Python asks this finder last, so a module that still exists is never replaced."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        if module not in _OLD_MODULES.get(package, ()):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name in _OLD_MODULES)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """The module is empty, and looks each class up where it is now."""
        vars(module)["__getattr__"] = _find_class


def _find_class(name: str) -> Any:
    if name in _GONE:
        return _Remains
    if not name[0].isupper():
        raise AttributeError(name)
    return pkgutil.resolve_name(_RENAMED.get(name, f"treehood:{name}"))


sys.meta_path.append(_OldModules())
