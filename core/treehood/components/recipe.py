"""Recipes: whole learners, by name."""

from collections.abc import Callable, Sequence

import attrs

from treehood.components.base import Component, Function, Task, decorator


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Recipe(Component):
    """Builds an unfitted learner. `recipe` makes one."""

    kind = "learner"
    noun, plural = "learner", "learners"
    hook = "treehood_learners"
    settings = ("learner",)
    decorators = "@treehood.recipe()"
    leading = ("task",)

    tasks: tuple[str, ...] = attrs.field(default=("classification", "regression"), converter=tuple)


def recipe(
    _: None = None,
    /,
    *,
    name: str | None = None,
    aliases: Sequence[str] = (),
    task: Task = "any",
    tasks: Sequence[str] = ("classification", "regression"),
) -> Callable[[Function], Recipe]:
    """Make a learner of a function `(task, **settings)` that returns an unfitted estimator.

    `tasks` are those that it serves, of "classification", "regression" and "density". The first is
    its default. `task="regression"` is short for `tasks=["regression"]`.
    """
    tasks = tasks if task == "any" else (task,)
    return decorator(Recipe, _, name, aliases=aliases, task=task, tasks=tasks)
