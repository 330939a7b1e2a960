"""What the lab may say of a model, whoever wrote it."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

import treehood
from treehood.estimators.answerers import list_trees
from treehood.mistakes import find_main_output
from treehood_lab.inputs.learners import tasks_of


@attrs.frozen(kw_only=True)
class ModelFacts:
    """A `treehood.Model` states these. Other estimators are read by scikit-learn's conventions."""

    task: str
    answers_by: str | None
    """A "tree", "forest", "neighbors" or None. Like the next three, it is known before a fit."""
    can_save: bool
    gives_probabilities: bool
    is_fitted: bool
    schema: treehood.Schema | None
    classes: treehood.Array | None
    """None too if it has several `targets`."""
    targets: tuple[str, ...] = ()
    answerer: Any
    """The model itself, or the one that a tuned learner chose."""
    chosen: Mapping[str, Any] = attrs.field(factory=dict)
    trees: tuple[treehood.Tree, ...] = attrs.field(default=(), converter=tuple)
    size: str | None = None
    summary: Mapping[str, Any] = attrs.field(factory=dict)
    out_of_bag_error: float | None = None
    pools_rows: bool = False
    """Whether a forest answers from its leaves' pooled rows, and not with the mean of its trees."""
    tie_order: list[int] | None = None
    ties_by_votes: bool = True
    """A forest's tie goes to the class that most trees chose, and then by `tie_order`."""
    is_optimal: bool | None = None
    """None unless an exhaustive search found it."""

    @property
    def tree(self) -> treehood.Tree | None:
        """The one tree that gives its answers. A model may hold trees and answer otherwise."""
        return self.trees[0] if self.trees and self.answers_by == "tree" else None

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the entries, where a prediction is a vector."""
        if self.targets:
            return self.targets
        own = getattr(self.answerer, "outputs_", None)
        return tuple(own or (self.trees[0].outputs if self.trees and self.answers_by else ()))

    @property
    def main_output(self) -> int:
        """The place of the entry that is scored: the quantile nearest the median, or the first."""
        return find_main_output(self.outputs)

    @property
    def identifiers(self) -> tuple[str, ...]:
        """The columns that it left out, since they only name or number the rows."""
        return tuple(getattr(self.answerer, "identifiers_", ()))

    @property
    def is_knn(self) -> bool:
        return self.answers_by == "neighbors"

    @property
    def n_leaves(self) -> int | None:
        """Of all its trees together."""
        if not self.trees:
            return getattr(self.answerer, "n_leaves_", None)
        return sum(int(tree.is_leaf.sum()) for tree in self.trees)

    @property
    def importances(self) -> treehood.Array | None:
        return getattr(self.answerer, "feature_importances_", None)


def facts_of(model: Any) -> ModelFacts:
    """The facts of any estimator, fitted or not.

    >>> facts = facts_of(treehood.TreeClassifier().fit([[0], [1]], ["a", "b"]))
    >>> facts.answers_by, facts.size
    ('tree', '2 leaves, depth 1')
    """
    is_fitted = getattr(model, "__sklearn_is_fitted__", lambda: True)()
    stated: dict[str, Any]
    if isinstance(model, treehood.Model):
        stated = {"answers_by": treehood.answers_by(model), "can_save": _has_state(model)}
        stated |= _check_keys(model, model.get_facts()) if is_fitted else {}
    else:
        stated = _guess(model)
    targets = getattr(model, "target_names_", ()) if is_fitted else ()
    classes = None if targets else getattr(model, "classes_", None)
    found: dict[str, Any] = {
        "task": tasks_of(model)[0],
        "gives_probabilities": hasattr(model, "predict_proba"),
        "is_fitted": is_fitted,
        "schema": getattr(model, "schema_", None),
        "classes": None if classes is None else np.asarray(classes),
        "targets": targets,
        "answerer": model,
    }
    return ModelFacts(**found | stated)


def check_outputs(model: Any, predictions: treehood.Array, n_rows: int) -> None:
    """Refuse predictions that are neither one for each row, nor one for each named output."""
    shape = predictions.shape
    if shape == (n_rows,) or shape == (n_rows, len(facts_of(model).outputs)):
        return
    raise treehood.PluginError(
        f"{type(model).__name__} predicted an array of shape {shape}; expected ({n_rows},). A "
        'model of several outputs names them, as in outputs_ = ("low", "high").'
    )


def _has_state(model: treehood.Model) -> bool:
    return type(model).get_state is not treehood.Model.get_state


def _check_keys(model: treehood.Model, stated: dict[str, Any]) -> dict[str, Any]:
    known: tuple[str, ...] = (
        "trees",
        "size",
        "summary",
        "out_of_bag_error",
        "is_optimal",
        "chosen",
        "answerer",
    )
    known += ("pools_rows", "tie_order", "ties_by_votes")
    for key in stated.keys() - known:
        raise treehood.PluginError(
            f"{type(model).__name__}.get_facts gave {key!r}. The facts are {', '.join(known)}."
        )
    return stated


def _guess(model: Any) -> dict[str, Any]:
    """For another library's estimator, or a plain `treehood.Estimator`."""
    answerer = getattr(model, "best_estimator_", model)
    return {
        "answers_by": treehood.answers_by(answerer),
        "can_save": hasattr(model, "save"),
        "answerer": answerer,
        "chosen": getattr(model, "chosen_", {}),
        "trees": list_trees(answerer),
    }
