"""Model classes: the learners' classes that a model file may name."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs

from treehood.components.base import Component, Task, require_brackets
from treehood.components.recipe import Recipe
from treehood.errors import PluginError

M = TypeVar("M", bound=type)


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class ModelClass(Component):
    """Stands for a class that `model` has marked. Its function returns that class."""

    kind = "model"
    noun = "model"
    plural = "models"
    hook = "treehood_models"
    settings = ()
    decorators = "@treehood.model()"
    leading = ()

    version: int = 1
    """The version of the state that the class saves."""

    @property
    def summary(self) -> str:
        return " ".join(inspect.cleandoc(self.load().__doc__ or "").split("\n\n")[0].split())

    def load(self) -> Any:
        """The class. One that was offered as text is imported now."""
        with self.guard():
            found = self.function()
        if not is_marked(found):
            raise PluginError(f"{self.title} is {found!r}. Decorate it with {self.decorators}.")
        return found

    def as_recipe(self) -> Recipe:
        """The learner of the same name, which builds the class."""
        made = self.load()

        def build(task: str, **settings: Any) -> Any:
            return made(**settings)

        build.__doc__ = made.__doc__
        return Recipe(function=build, name=self.name, tasks=[made.task], provider=self.provider)


def model(
    _: None = None,
    /,
    *,
    version: int = 1,
    name: str | None = None,
    aliases: Sequence[str] = (),
    task: Task = "any",
) -> Callable[[M], M]:
    """Mark a subclass of `Model` as one that can be saved. It stays the same class.

    Parameters
    ----------
    version : int
        That of its state. Raise it when `get_state` changes, and let `set_state` read the old ones
        too.
    name : str
        What model files and `--learner` call it. By default, the class's own name.
    aliases : list of str
        The names that it was saved under before.
    task : {"classification", "regression", "any"}
        If given, it is set on the class.
    """
    require_brackets(_)

    def mark(made: Any) -> Any:
        if not (isinstance(made, type) and hasattr(made, "saved_as")):
            raise PluginError(f"@treehood.model() takes a subclass of Model, not {made!r}.")
        if type(version) is not int or version < 1:
            raise PluginError(f"{made.__name__} has version={version!r}; count from 1.")
        marked: Any = made
        marked.saved_as = ModelClass(
            function=_Finder(made), name=name or made.__name__, aliases=aliases, version=version
        )
        if task != "any":
            marked.task = task
        return marked

    return mark


def is_marked(item: object) -> bool:
    """Whether it is a class that `model` has marked. The mark is not inherited."""
    return isinstance(item, type) and isinstance(vars(item).get("saved_as"), ModelClass)


def as_component(item: Any) -> Any:
    """The record of a marked class, or of `"module:Class"`. Anything else is returned as it is."""
    if isinstance(item, str) and ":" in item:
        return ModelClass(function=_Finder(item), name=item.split(":")[1])
    return item.saved_as if is_marked(item) else item


@attrs.define(slots=False, unsafe_hash=True)
class _Finder:
    """A function that returns a class. Two for one class are equal, so their records are too."""

    target: Any

    def __attrs_post_init__(self) -> None:
        is_text = isinstance(self.target, str)
        self.__module__ = self.target.split(":")[0] if is_text else self.target.__module__
        self.__doc__ = None if is_text else self.target.__doc__

    def __call__(self) -> Any:
        return pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
