"""The general learners, by name, with their estimators' own defaults."""

from typing import Any

import treehood


@treehood.recipe()
def tree(task: str, **settings: Any) -> Any:
    """A greedy decision tree, grown in full unless told to stop or prune."""
    kind = treehood.TreeClassifier if task == "classification" else treehood.TreeRegressor
    return kind(**settings)


@treehood.recipe()
def knn(task: str, **settings: Any) -> Any:
    """The vote, or the mean, of the k nearest training rows."""
    kind = treehood.KNNClassifier if task == "classification" else treehood.KNNRegressor
    return kind(**settings)


@treehood.recipe()
def forest(task: str, **settings: Any) -> Any:
    """The mean of many trees, each grown on a bootstrap sample and random columns."""
    kind = treehood.ForestClassifier if task == "classification" else treehood.ForestRegressor
    return kind(**settings)


@treehood.recipe(tasks=["classification"])
def optimal_tree(task: str, **settings: Any) -> Any:
    """By exhaustive search, the smallest tree of the lowest training error."""
    return treehood.OptimalTreeClassifier(**settings)


@treehood.recipe(tasks=["density"])
def density_tree(task: str, **settings: Any) -> Any:
    """A density that is constant in each leaf of a tree."""
    return treehood.DensityTree(**settings)


@treehood.recipe(tasks=["classification"])
def majority(task: str, **settings: Any) -> Any:
    """Always the commonest training label: the baseline that underfits."""
    return treehood.MajorityClassifier(**settings)


@treehood.recipe(tasks=["classification"])
def memorizer(task: str, **settings: Any) -> Any:
    """Looks a row up, and otherwise guesses: the baseline that overfits."""
    return treehood.Memorizer(**settings)


@treehood.recipe()
def tuned_tree(task: str, *, metric: str = "error", **settings: Any) -> Any:
    """A readable tree that chooses its criterion, splits and size by cross-validation.

    It takes `max_leaves`, and `candidates`: a list of a tree's settings to try besides its own.
    `oblique=True` adds one with oblique splits, which are harder to read.
    For labels, `metric` is "error", "log_loss" or "auc".
    """
    from treehood_learners import tuned_trees as tuned

    kind = tuned.TunedTreeClassifier if task == "classification" else tuned.TunedTreeRegressor
    return kind(**settings, **_read_metric(task, metric))


@treehood.recipe()
def tuned_knn(task: str, *, metric: str = "error", **settings: Any) -> Any:
    """A kNN that chooses its distance, scaling, column weights, k and vote by cross-validation.

    It takes `candidates`: a list of a kNN's settings to try besides its own.
    For labels, `metric` is "error", "log_loss" or "auc".
    """
    from treehood_learners import tuned_neighbors as tuned

    kind = tuned.TunedKNNClassifier if task == "classification" else tuned.TunedKNNRegressor
    return kind(**settings, **_read_metric(task, metric))


def _read_metric(task: str, metric: str) -> dict[str, Any]:
    if task == "regression" and metric != "error":
        raise treehood.SettingError(
            f"metric is {metric!r}, but in regression a tuned learner chooses by squared error. "
            "Leave it out."
        )
    return {} if task == "regression" else {"metric": metric}
