"""What gives a model's answers: which model, which trees, and in what way.

Views and exporters ask here, so that none shows a tree in place of a model that answers otherwise.
"""

from numbers import Integral
from typing import Any

from treehood.errors import SettingError
from treehood.estimators.model import Model
from treehood.text import plural
from treehood.trees.tree import Tree


def list_trees(model: object) -> list[Tree]:
    """The trees that a fitted model holds. It need not answer as they do."""
    if isinstance(model, Tree):
        return [model]
    if isinstance(model, Model):
        return list(model.get_facts().get("trees", ()))
    # Any other estimator is read by scikit-learn's conventions.
    found: Any = getattr(model, "trees_", None)
    if not isinstance(found, list | tuple):
        found = [getattr(model, "tree_", None)]
    return [tree for tree in found if isinstance(tree, Tree)]


def answers_by(model: object) -> str | None:
    """How a model answers: as a "tree", as the mean of a "forest", by "neighbors", or None.

    A subclass that overrides `predict` does not inherit the claim to answer as its parent does.

    Parameters
    ----------
    model : estimator
        Fitted or not.

    Examples
    --------
    >>> import treehood
    >>> answers_by(treehood.TreeRegressor())
    'tree'
    """
    if not isinstance(model, Model):
        if not list_trees(model):
            return None
        return "tree" if getattr(model, "trees_", None) is None else "forest"
    predicting = [kind for kind in type(model).__mro__ if "predict" in vars(kind)]
    claiming = next(kind for kind in type(model).__mro__ if "answers_by" in vars(kind))
    is_overridden = len(predicting) > 1 and not issubclass(claiming, predicting[0])
    return None if is_overridden else model.answers_by


def pick_tree(model: object, number: int | None = None, wanted: str = "export") -> Tree:
    """The tree that answers as the model does, or one of those that it holds.

    Parameters
    ----------
    model : fitted model, or Tree
    number : int, optional
        Which of the model's trees, counted from 1. It is needed unless the model is one tree.
    wanted : str
        What the tree is for, to name in a refusal.

    Raises
    ------
    SettingError
        If there is no such tree.
    """
    trees = list_trees(model)
    name = type(model).__name__
    if not trees:
        raise SettingError(
            f"A {name} is not a tree, so it has no {wanted}. Show it as text, or draw its answers "
            "with --plot (plot_regions)."
        )
    held = plural(len(trees), "tree")
    if number is None:
        if answers_by(model) == "tree":
            return trees[0]
        raise SettingError(
            f"This {name} has {held}, and no one tree answers as it does. "
            f"To see one, pick it with --tree (tree=), from 1 to {len(trees)}."
        )
    if not (isinstance(number, Integral) and 1 <= number <= len(trees)):
        raise SettingError(f"tree is {number!r}, but this {name} has {held}, counted from 1.")
    return trees[number - 1]
