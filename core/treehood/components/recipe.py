"""Recipes: whole learners, by name."""

import attrs

from treehood.components.base import Component, make_decorator, to_tuple


@attrs.frozen(slots=False, eq=False, repr=False, kw_only=True)
class Recipe(Component):
    """A recipe is a function `(task, **settings)` that returns an unfitted estimator.

    Parameters
    ----------
    task : {"classification", "regression", "any"}
        `task="regression"` is short for `tasks=["regression"]`.
    tasks : list of str
        Those that it serves, of "classification", "regression" and "density". The first is its
        default.
    """

    kind = "learner"
    noun = "learner"
    plural = "learners"
    hook = "treehood_learners"
    settings = ("learner",)
    decorators = "@treehood.recipe()"
    leading = ("task",)

    tasks: tuple[str, ...] = attrs.field(
        default=("classification", "regression"), converter=to_tuple
    )

    def __attrs_post_init__(self) -> None:
        vars(self)["tasks"] = self.tasks if self.task == "any" else (self.task,)
        super().__attrs_post_init__()


recipe = make_decorator(Recipe, "recipe")
