"""Recipes: whole learners, by name."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import attrs

from treehood.components.base import Component, Function, decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Recipe(Component):
    """Builds an unfitted learner. `recipe` makes one."""

    kind: ClassVar[str] = "learner"
    leading: ClassVar[tuple[str, ...]] = ("task",)

    tasks: tuple[str, ...] = attrs.field(default=("classification", "regression"), converter=tuple)


def recipe(
    _: None = None,
    /,
    *,
    name: str | None = None,
    aliases: Sequence[str] = (),
    tasks: Sequence[str] = ("classification", "regression"),
) -> Callable[[Function], Recipe]:
    """Make a learner of a function `(task, **settings)` that returns an unfitted estimator.

    `tasks` are those that it serves, of "classification", "regression" and "density". The first is
    its default.
    """
    return decorator(Recipe, _, name, aliases=aliases, tasks=tasks)
