"""Whole learners, by name, and the classes that their model files name."""

import treehood
from treehood_learners import classic, course_knn, course_trees, general, originals, variants


@treehood.hookimpl
def treehood_learners() -> list[treehood.Recipe]:
    return [
        general.tree,
        general.knn,
        general.tuned_tree,
        general.tuned_knn,
        general.forest,
        general.optimal_tree,
        general.density_tree,
        general.majority,
        general.memorizer,
        classic.id3,
        classic.c45,
        classic.cart,
        variants.m5,
        variants.extra_trees,
        course_trees.cmu_tree,
        course_trees.pomona_tree,
        course_knn.cmu_knn,
        course_knn.pomona_knn,
        originals.j48,
        originals.rpart,
        originals.ctree,
        originals.chaid,
    ]


@treehood.hookimpl
def treehood_models() -> list[str]:
    """As text, so that a class is imported only when it is used."""
    return [
        "treehood_learners.baselines:MajorityClassifier",
        "treehood_learners.baselines:Memorizer",
        "treehood_learners.tuned_trees:TunedTreeClassifier",
        "treehood_learners.tuned_trees:TunedTreeRegressor",
        "treehood_learners.tuned_neighbors:TunedKNNClassifier",
        "treehood_learners.tuned_neighbors:TunedKNNRegressor",
    ]
