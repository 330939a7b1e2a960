"""Learners by name, and the type of a model whose class is not known beforehand."""

from os import PathLike
from typing import TYPE_CHECKING, Any, Protocol, Self

from numpy.typing import ArrayLike

from treehood import registry
from treehood.arrays import Array, Floats, Ints
from treehood.components.recipe import Recipe
from treehood.errors import PluginError, SettingError
from treehood.tables import Schema
from treehood.tables.inputs import TableLike

if TYPE_CHECKING:
    from treehood.trees.tree import Tree


class Learner(Protocol):
    """A model whose class is known only when the program runs: a tree, a forest, a kNN or another.

    This lists what such models commonly offer, so that an editor can complete it. Each has only
    the members that suit it, and its own class documents them.
    """

    task: str
    classes_: Array
    schema_: Schema
    identifiers_: tuple[str, ...]
    feature_importances_: Floats
    n_leaves_: int
    depth_: int
    tree_: "Tree"
    trees_: list["Tree"]

    def fit(
        self, X: TableLike, y: ArrayLike | None = ..., sample_weight: Any = ..., **more: Any
    ) -> Self:
        """Learn from the rows."""

    def predict(self, X: TableLike) -> Array:
        """A label or a number for each row."""

    def predict_proba(self, X: TableLike) -> Floats:
        """`[row, class]`, with the classes in the order of `classes_`."""

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = ...) -> float:
        """Accuracy or, in regression, R squared."""

    def contributions(self, X: TableLike) -> Floats:
        """In a tree or a forest, what each column adds to each row's answer."""

    def kneighbors(self, X: TableLike = ..., k: int | None = ...) -> tuple[Floats, Ints]:
        """In kNN, the distances and row numbers of the nearest training rows."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `treehood.load`."""

    def export(self, format: str, /, **parameters: object) -> Any:
        """The model as "sql", "python", "svg" or another format: text, or for "onnx" bytes."""

    def get_params(self, deep: bool = ...) -> dict[str, Any]:
        """The settings."""

    def set_params(self, **settings: Any) -> Self:
        """Change settings, for the next `fit`."""

    def __getattr__(self, name: str) -> Any: ...


def learner(name: str | Recipe, task: str | None = None, **settings: Any) -> Learner:
    """An unfitted learner, by name.

    Parameters
    ----------
    name : str or Recipe
        Such as "tuned_tree", "forest", "knn", "id3" or "rpart(cp=0.02)". `treehood plugins
        learners` lists them all.
    task : {"classification", "regression", "density"}, optional
        By default "classification", unless the learner serves only another.
    **settings
        Settings of the estimator that the learner builds, such as `max_depth=3`.

    Examples
    --------
    >>> learner("id3", max_depth=3).get_params()["max_depth"]
    3
    """
    recipe = registry.component("learner", name) if isinstance(name, str) else name
    if not isinstance(recipe, Recipe):
        registry.resolve(Recipe, recipe, "learner")  # which says what is wrong with it
    task = recipe.tasks[0] if task is None else task
    if task not in recipe.tasks:
        raise SettingError(f"{recipe.title} does {' and '.join(recipe.tasks)}, not {task!r}.")
    with recipe.guard():
        model: Learner = recipe(task, **settings)
    if not hasattr(model, "fit"):
        raise PluginError(f"{recipe.title} returned {model!r}; expected an unfitted estimator.")
    return model
