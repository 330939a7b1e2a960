"""Opening the pickles of release 0.1, which name classes by the modules that then held them.

This file only stands in for the modules that are gone. `release_0_1` does the work, and is imported
when such a pickle is opened. The samples in tests/core/estimators/pickles_v1 guard both.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_OLD_MODULES = {
    "treehood.estimators": ("baselines", "density", "forest", "optimal"),
    "treehood.neighbors": ("duplicates", "election", "neighborhood", "scaling", "search"),
    "treehood.trees": ("density",),
    "treehood.trees.density": ("density", "regions"),
}


class _OldModules:
    """Python asks this finder last, so a module that still exists is never replaced."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        loader: Any = self
        is_old = module in _OLD_MODULES.get(package, ())
        return ModuleSpec(name, loader, is_package=name in _OLD_MODULES) if is_old else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = import_module(f"{__name__}.release_0_1").find_class


sys.meta_path.append(_OldModules())
