"""An isolation forest (Liu, Ting and Zhou, 2008): random cuts soon isolate an odd row."""

import math

import numpy as np

import treehood


@treehood.criterion(needs_target=False)
def any_cut(sums):
    """One cut is as good as another. It needs no target."""
    return np.ones(sums.shape[:-2])


def expect_depth(n_rows):
    """How many more random cuts it takes, on average, to isolate one of so many rows."""
    n = np.maximum(n_rows, 2)
    depth = 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n
    return np.where(n_rows > 2, depth, n_rows - 1)


@treehood.model()
class IsolationForest(treehood.Model):
    """`n_trees` of random cuts on each of some small samples. A short path marks an outlier."""

    task = "density"

    def __init__(self, n_samples=10, n_trees=10, n_rows=256, random_state=0):
        self.n_samples = n_samples
        self.n_trees = n_trees
        self.n_rows = n_rows
        self.random_state = random_state

    def fit(self, X, y=None):
        rng = self.make_rng()
        matrix = self.schema_.encode(X, "IsolationForest")
        n_rows = min(self.n_rows, len(matrix))
        self.forests_ = []
        for seed in rng.integers(2**32, size=self.n_samples).tolist():
            forest = treehood.ForestRegressor(
                any_cut,
                n_trees=self.n_trees,
                bootstrap=False,
                max_features=1,
                numeric_split="random_threshold",
                max_depth=math.ceil(math.log2(n_rows)),
                random_state=seed,
            )
            self.forests_.append(forest.fit(rng.choice(matrix, n_rows, replace=False)))
        return self

    def score_samples(self, X):
        """From -1 for an outlier to 0 for a usual row, as in scikit-learn. It is no log density."""
        matrix = self.schema_.encode(X, "IsolationForest")
        trees = [tree for forest in self.forests_ for tree in forest.trees_]
        total = np.zeros(len(matrix))
        for tree in trees:
            total += (tree.depth + expect_depth(tree.rows))[tree.apply(matrix)]
        usual = max(expect_depth(trees[0].rows[0]), 1)
        return -(2 ** (-total / len(trees) / usual))

    def get_state(self):
        return {"forests": self.forests_}

    def set_state(self, state):
        self.forests_ = state["forests"]
