"""Pickles of release 0.1 name modules that are gone. This lets Python find stand-ins for them."""

import sys
from importlib.machinery import ModuleSpec

from treehood import features


class _LastFinder:
    """Python asks this finder last, so a module that still exists is never replaced."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return features.old_pickles.find_module(name) if name.startswith("treehood.") else None


sys.meta_path.append(_LastFinder())
