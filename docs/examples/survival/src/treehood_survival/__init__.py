"""Survival trees. The target is a time, and a side column says whether it ended in the event."""

import treehood
from treehood_survival.curves import kaplan_meier
from treehood_survival.splitting import log_rank


@treehood.recipe(tasks=["regression"])
def survival_tree(task, *, event="event", **settings):
    """Log-rank splits and Kaplan-Meier leaves. `event` names the column that marks the events."""
    defaults = {
        "criterion": "log_rank",
        "leaf": "kaplan_meier",
        "side_columns": [event],
        "categorical_split": "subset",
        "min_samples_leaf": 15,
        "pruning": "cost_complexity(cost='error')",
    }
    return treehood.TreeRegressor(**(defaults | settings))


@treehood.hookimpl
def treehood_criteria():
    return [log_rank]


@treehood.hookimpl
def treehood_leaves():
    return [kaplan_meier]


@treehood.hookimpl
def treehood_learners():
    return [survival_tree]
