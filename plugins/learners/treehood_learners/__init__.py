"""Whole learners, by name."""

import treehood
from treehood_learners import course_knn, general


@treehood.hookimpl
def treehood_learners() -> list[treehood.Recipe]:
    return [
        general.tree,
        general.knn,
        general.forest,
        general.optimal_tree,
        general.density_tree,
        general.majority,
        general.memorizer,
        course_knn.cmu_knn,
        course_knn.pomona_knn,
    ]
