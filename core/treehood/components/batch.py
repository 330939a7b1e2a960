"""Records of many cases at once, whose fields are worked out only when a plugin reads them."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from treehood.arrays import read_only
from treehood.errors import suggest
from treehood.text import one_line


class DoesNotApply(AttributeError):
    """A plugin read a field that has no meaning where it is being used."""


class Batch:
    """Named arrays that share their leading axis. `batch[i]` is one case.

    Parameters
    ----------
    context : str
        Where it is used, as the end of the sentence "... does not apply".
    **fields : array or function
        Each field's value, or a function of no arguments that makes it when it is first read.
    """

    called: ClassVar[str]
    """What plugins call the record."""

    def __init__(self, context: str = "here", /, **fields: Any) -> None:
        self._context = context
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._fields:
            if name in type(self).__annotations__:
                raise DoesNotApply(
                    f"it reads {self.called}.{name}, which does not apply {self._context}"
                )
            known = suggest(name, type(self).__annotations__)
            raise AttributeError(f"{self.called} has no field {name!r}. {known[:-1]}")
        value = self._fields[name]
        if callable(value):
            value = value()
        if isinstance(value, np.ndarray):
            value = read_only(value)
        self.__dict__[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"{self.called}.{name} is read-only")
        self.__dict__[name] = value

    def __getitem__(self, cases: Any) -> Self:
        def pick(name: str) -> Any:
            value = getattr(self, name)
            return value[cases] if isinstance(value, np.ndarray | Batch) else value

        fields: dict[str, Callable[[], Any]] = {name: partial(pick, name) for name in self._fields}
        return type(self)(self._context, **fields)

    def __repr__(self) -> str:
        """The fields that have been read, which are the ones that matter to a failure."""
        read = [name for name in self._fields if name in self.__dict__]
        shown = (f"{name}={one_line(getattr(self, name))}" for name in read)
        return f"{type(self).__name__}({', '.join(shown)})"
