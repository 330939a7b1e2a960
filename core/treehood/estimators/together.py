"""Saving work when many trees are fitted to parts of one table, as in a cross-validation.

Each model is the one that its own `fit` would give.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from treehood import registry
from treehood.arrays import Array, Floats
from treehood.components.caller import restarting
from treehood.components.gap_rule import GapRule
from treehood.components.ties import TieBreaker
from treehood.estimators.tree_models import TreeClassifier, TreeRegressor
from treehood.folds import inner_fits
from treehood.tables import Table
from treehood.threads import Threads
from treehood.trees.class_order import sort_classes
from treehood.trees.plan import GrowthPlan
from treehood.trees.sample import Sample
from treehood.trees.side_by_side import describe_growth, grow_side_by_side
from treehood.trees.tree import Tree

PlainTree = TreeClassifier | TreeRegressor


class Part(NamedTuple):
    """The arguments of one `fit`."""

    X: Table
    y: Array
    weights: Floats | None


def is_plain_tree(model: object) -> bool:
    """Whether it is a greedy tree. A subclass is not, since it may fit in another way."""
    return type(model) in (TreeClassifier, TreeRegressor)


def fit_together(models: Sequence[PlainTree], parts: Sequence[Part]) -> None:
    """Fit each model to its part, growing the trees side by side where they can be.

    The models may differ only in their seeds. Only the first warns about its data.
    """
    restarting(lambda: _fit_all(models, parts))


def _fit_all(models: Sequence[PlainTree], parts: Sequence[Part]) -> None:
    with ExitStack() as stack:
        plans = []
        samples = []
        for model, (X, y, weights) in zip(models, parts, strict=True):
            weights = X.weights if weights is None else weights
            stack.enter_context(model._fitting(X, y, weights))
            plans.append(model._plan(X, weights))
            samples.append(model._samples(plans[-1], X, y, weights, None, None)[0])
            stack.enter_context(inner_fits())  # the later ones are quiet

        threads = stack.enter_context(Threads(models[0].n_jobs))
        grown = _grow_alike(plans, samples, threads)
        for place, (model, plan, sample) in enumerate(zip(models, plans, samples, strict=True)):
            tree, notes = plan.tree(sample, None, threads, grown=grown.get(place), reports=True)
            model.tree_ = sort_classes(tree, vars(model).get("classes_"))
            model.pruning_ = notes


def _grow_alike(
    plans: list[GrowthPlan], samples: list[Sample], threads: Threads
) -> dict[int, Tree]:
    """The unpruned trees that can grow beside another, by their places."""
    groups: dict[object, list[int]] = {}
    for place, (plan, sample) in enumerate(zip(plans, samples, strict=True)):
        if plan.can_grow_beside_others(sample):
            groups.setdefault(describe_growth(sample, plan.rules), []).append(place)
    grown: dict[int, Tree] = {}
    for places in groups.values():
        if len(places) > 1:
            alike = [samples[place] for place in places]
            trees = grow_side_by_side(alike, plans[places[0]].rules, threads)
            grown.update(zip(places, trees, strict=True))
    return grown


def holds_shallower_trees(model: PlainTree) -> bool:
    """Whether the top of its tree is the tree that a smaller `max_depth` would give.

    It is not after pruning, or if lots are drawn once the tree is grown.
    """
    last_steps = [
        *registry.resolve_all(TieBreaker, getattr(model, "label_ties", ()), "label_ties"),
        registry.resolve(GapRule, model.gaps, "gaps", model.task),
    ]
    return not (model.pruning or any("rng" in plugin.inputs for plugin in last_steps))


def cut_to_depth(model: PlainTree, max_depth: int | None) -> PlainTree:
    """A copy of a fitted model that `holds_shallower_trees`, with no node below that depth."""
    tree = model.tree_
    if max_depth is not None and max_depth < model.depth_:
        tree, _ = tree._rearrange(tree.is_leaf | (tree.depth >= max_depth), np.arange(len(tree)))
    settings = model._settings | {"max_depth": max_depth}
    return model._replace_learned(tree_=tree, max_depth=max_depth, _settings=settings)
