"""Gradient boosting over treehood's regression trees."""

import numpy as np

import treehood


class _Boosting(treehood.Model):
    """Keeps scores `[row, output]`: one output in regression, and one for each class."""

    def __init__(self, n_trees=100, learning_rate=0.2, max_depth=3, categorical=()):
        self.n_trees = n_trees
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.categorical = categorical

    def fit(self, X, y, sample_weight=None):
        if self.n_trees < 1 or not self.learning_rate > 0:
            raise treehood.SettingError("Boosting needs n_trees and learning_rate above 0.")
        X = treehood.as_table(X, self.categorical)  # read once, and not again for each tree
        y, weights = self.read_target(y, sample_weight, len(X))
        wanted = self._wanted(y)
        self.start_ = self._to_scores(np.average(wanted, axis=0, weights=weights))
        self.rate_ = self.learning_rate
        self.rounds_ = []
        scores = np.tile(self.start_, (len(X), 1))
        for _ in range(self.n_trees):
            residuals = wanted - self._to_answers(scores)  # the loss falls fastest this way
            with treehood.inner_fits():
                trees = [self._new_tree().fit(X, one, weights) for one in residuals.T]
                scores += self._step(trees, X)
            self.rounds_.append(trees)
        return self

    def get_state(self):
        return {"start": self.start_, "rate": self.rate_, "rounds": self.rounds_}

    def set_state(self, state):
        self.start_ = state["start"]
        self.rate_ = state["rate"]
        self.rounds_ = state["rounds"]

    def get_facts(self):
        trees = [model.tree_ for models in self.rounds_ for model in models]
        return {
            "trees": trees,
            "size": f"{len(trees)} trees",
            "summary": {"Boosting": f"{len(self.rounds_)} rounds at a rate of {self.rate_}"},
        }

    def _new_tree(self):
        return treehood.TreeRegressor(max_depth=self.max_depth, categorical_split="subset")

    def _step(self, trees, X):
        return self.rate_ * np.column_stack([tree.predict(X) for tree in trees])

    def _answers(self, X):
        steps = sum(self._step(trees, X) for trees in self.rounds_)
        return self._to_answers(self.start_ + steps)


@treehood.model(version=1)
class BoostedRegressor(_Boosting):
    """A sum of small trees, each fitted to the residuals of those before it."""

    task = "regression"

    def predict(self, X):
        return self._answers(X)[:, 0]

    def _wanted(self, y):
        return y[:, None]

    def _to_scores(self, answers):
        return answers

    def _to_answers(self, scores):
        return scores


@treehood.model(version=1)
class BoostedClassifier(_Boosting):
    """A sum of small trees for each class, made probabilities by the softmax."""

    def predict(self, X):
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X):
        return self._answers(X)

    def _wanted(self, y):
        return np.eye(len(self.classes_))[y]

    def _to_scores(self, answers):
        return np.log(np.maximum(answers, 1e-12))

    def _to_answers(self, scores):
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@treehood.recipe()
def boosting(task, *, n_trees=100, learning_rate=0.2, **settings):
    """Gradient boosting: many small trees, each correcting those before it."""
    made = BoostedRegressor if task == "regression" else BoostedClassifier
    return made(n_trees, learning_rate, **settings)


@treehood.hookimpl
def treehood_learners():
    return [boosting]


@treehood.hookimpl
def treehood_models():
    return [BoostedRegressor, BoostedClassifier]
