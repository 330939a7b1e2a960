"""An outside plugin with a component of every kind."""

import numpy as np

import treehood


@treehood.impurity(strictly_concave=True)
def tsallis(p, *, q=1.5):
    """Tsallis entropy of order q."""
    return (1 - (p**q).sum(axis=-1)) / (q - 1)


@treehood.criterion()
def purest_branch(counts):
    def purity(counts):
        return counts.max(axis=-1) / counts.sum(axis=-1)

    return purity(counts).max(axis=-1) - purity(counts.sum(axis=-2))


@treehood.stopping_rule()
def mostly_one_class(node, *, share=0.9):
    return node.counts.max(axis=-1) >= share * node.weight


@treehood.stopping_rule()
def weak(node, split, *, gain=0.01):
    return split.score < gain


@treehood.pruner(needs_validation=True)
def no_help(tree):
    mistakes = tree.validation_mistakes
    return mistakes <= tree.sum_over_leaves(mistakes)


@treehood.distance(metric=True)
def lorentzian(u, v):
    return np.log1p(np.abs(u - v)).sum(axis=-1)


@treehood.distance(learn=lambda X: {"spread": X.std(axis=0)})
def scaled(u, v, learned):
    return (np.abs(u - v) / learned["spread"]).sum(axis=-1)


@treehood.vote()
def harmonic(neighbors):
    return 1 / neighbors.rank


@treehood.tie_breaker()
def rarest(tie):
    return -tie.prior


@treehood.recipe()
def stump(task, **settings):
    return treehood.learner("tree", task=task, **{"max_depth": 1, **settings})


@treehood.hookimpl
def treehood_criteria():
    return [tsallis, purest_branch]


@treehood.hookimpl
def treehood_stopping_rules():
    return [mostly_one_class, weak]


@treehood.hookimpl
def treehood_pruners():
    return [no_help]


@treehood.hookimpl
def treehood_distances():
    return [lorentzian, scaled]


@treehood.hookimpl
def treehood_votes():
    return [harmonic]


@treehood.hookimpl
def treehood_tie_breakers():
    return [rarest]


@treehood.hookimpl
def treehood_learners():
    return [stump]
