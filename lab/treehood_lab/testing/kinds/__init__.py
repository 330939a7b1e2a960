"""The checks of each kind of component: a `Subject` that names its `kind`, in any module here."""

import pkgutil
from functools import cache
from importlib import import_module

from treehood_lab.testing.subject import Subject


@cache
def subject_of(kind: str) -> type[Subject]:
    """The class that checks components of that kind."""
    for module in pkgutil.iter_modules(__path__):
        for value in vars(import_module(f"{__name__}.{module.name}")).values():
            if isinstance(value, type) and issubclass(value, Subject) and value.kind == kind:
                return value
    raise NotImplementedError(f"testing/kinds has no checks for the kind {kind!r}.")
