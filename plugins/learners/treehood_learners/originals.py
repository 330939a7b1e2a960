"""The trees of Weka, of R's packages, and CHAID, each put together from ordinary plugins."""

from numbers import Integral
from typing import Any

import treehood
from treehood_learners.specs import write_spec


@treehood.recipe(tasks=["classification"])
def j48(task: str, *, confidence: float = 0.25, raising: bool = True, **settings: Any) -> Any:
    """Weka's J48: `c45`, with gaps divided among the branches and C4.5's own thresholds.

    >>> X = {"sky": ["sun"] * 6 + ["rain"] * 2}
    >>> model = j48("classification").fit(X, ["go"] * 6 + ["stay"] * 2)
    >>> model.predict_proba({"sky": [None]}).tolist()  # 6/8 of the row is sunny
    [[0.75, 0.25]]
    """
    pruner = write_spec(
        "pruner", "pessimistic", confidence=confidence, raising=raising, new_branches=True
    )
    defaults = {
        "criterion": "c45_gain_ratio(slack=1e-06)",
        "numeric_split": "c45_threshold",
        "categorical_split": "multiway",
        "gaps": "fractional",
        "min_samples_leaf": 2,
        "pruning": pruner,
    }
    return _build(task, defaults | settings)


@treehood.recipe()
def rpart(task: str, *, cp: float = 0.01, min_split: int = 20, **settings: Any) -> Any:
    """R's rpart: CART with surrogate splits, which keeps what saves `cp` of the root's error.

    A node needs `min_split` rows to be split, and a leaf a third of that.

    >>> rpart("regression", min_split=2).fit([[1], [2], [3], [4]], [10, 12, 30, 34]).n_leaves_
    3
    """
    stop = write_spec("stopping_rule", "min_samples_split", rows=min_split)
    defaults = {
        "criterion": "gini" if task == "classification" else "variance",
        "numeric_split": "rpart_threshold",
        "categorical_split": "rpart_subset",
        "gaps": "surrogates(like_rpart=True)",
        "min_samples_leaf": max(1, round(min_split / 3)) if isinstance(min_split, int) else 1,
        "max_depth": 30,
        "pruning": write_spec("pruner", "rpart_cp", cp=cp),
    }
    return _build(task, defaults | settings, stopping=[stop, "min_gain"])


@treehood.recipe()
def ctree(task: str, *, alpha: float = 0.05, min_split: int = 20, **settings: Any) -> Any:
    """R's ctree: a test chooses the column, and the tree stops where none is significant.

    A node needs `min_split` rows to be split. A branch needs 7 rows, and 1% of its node's.

    >>> model = ctree("classification").fit([[x // 2] for x in range(20)], list("a" * 8 + "b" * 12))
    >>> print(model.tree_.node(1).condition)
    x0 <= 3
    """
    defaults = {
        "criterion": "chi_square" if task == "classification" else "variance",
        "numeric_split": "value_threshold",
        "categorical_split": "ctree_subset",
        "gaps": "fractional",
        "min_samples_leaf": 7,
    }
    settings = defaults | settings
    rows = _least_rows(settings)
    test = write_spec("constraint", "significant", alpha=alpha, rows=rows, share=0.01)
    stop = write_spec("stopping_rule", "min_samples_split", rows=min_split)
    return _build(task, settings, stopping=[stop, "min_gain"], constraints=["min_share", test])


@treehood.recipe(tasks=["classification"])
def chaid(
    task: str, *, alpha: float = 0.05, merge: float = 0.05, min_split: int = 20, **settings: Any
) -> Any:
    """Kass's CHAID: values that do not differ are merged, and the most significant column splits.

    Values differ at p <= `merge`, and a split needs an adjusted p <= `alpha`. A node needs
    `min_split` rows to be split, and a branch 7.

    >>> X = {"sky": ["fog", "rain", "snow", "sun"] * 9}
    >>> root = chaid("classification").fit(X, list("abbc") * 9).tree_.node(0)
    >>> [str(child.condition) for child in root.children]
    ['sky = fog', 'sky in {rain, snow}', 'sky = sun']
    """
    settings = {"min_samples_leaf": 7} | settings
    rows = _least_rows(settings)
    defaults = {
        "criterion": write_spec("criterion", "chi_square_test", alpha=alpha),
        "numeric_split": write_spec("split_shape", "merged_intervals", alpha=merge, rows=rows),
        "categorical_split": write_spec("split_shape", "merged", alpha=merge, rows=rows),
    }
    stop = write_spec("stopping_rule", "min_samples_split", rows=min_split)
    return _build(task, defaults | settings, stopping=[stop])


def _least_rows(settings: dict[str, Any]) -> int:
    """`min_samples_leaf`, if it is a number of rows. The tree itself enforces a share."""
    least = settings["min_samples_leaf"]
    return max(1, int(least)) if isinstance(least, Integral) else 1


def _build(task: str, settings: dict[str, Any], **own: list[str]) -> Any:
    """The tree. Its `own` stopping rules and constraints come after any that the user gave."""
    for name, plugins in own.items():
        given = settings.get(name) or ()
        settings[name] = (*(given if isinstance(given, list | tuple) else [given]), *plugins)
    if task == "regression":
        return treehood.TreeRegressor(**settings)
    settings.setdefault("label_ties", "first")
    return treehood.TreeClassifier(**settings)
