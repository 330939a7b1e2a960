"""A tree that chooses how it splits, and its own size."""

from typing import Any

import attrs
import numpy as np

import treehood
from treehood_learners.specs import write_spec
from treehood_learners.tuned import Classifies, Settings, Tuned

# Names are exact, so that nothing a user installs or registers changes the list.
CANDIDATES: dict[str, list[Settings]] = {
    "classification": [
        {
            "criterion": "treehood/gini",
            "categorical_split": "subset",
            "pruning": ["treehood/pessimistic"],
        },
        {"criterion": "treehood/gini", "categorical_split": "one_vs_rest"},
        {
            "criterion": "treehood/c45_gain_ratio",
            "categorical_split": "subset",
            "min_samples_leaf": 2,
            "pruning": ["treehood/pessimistic"],
        },
    ],
    "regression": [
        {"criterion": "treehood/variance", "categorical_split": "subset", "min_samples_leaf": 5},
        {"criterion": "treehood/variance", "categorical_split": "subset"},
        {
            "criterion": "treehood/variance",
            "categorical_split": "one_vs_rest",
            "min_samples_leaf": 2,
        },
    ],
}

LEAF_PRICE = 0.2
"""A leaf is kept only if it saves this share of a held-out mistake, or of a row's squared error."""

STAND_IN_SHARE = 1 / 250
"""Smaller nodes than this share of the rows get no surrogates. They are many, and rarely kept."""

_PRUNER = "treehood/cost_complexity"


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class _TunedTree(Tuned):
    max_leaves: int | None = None
    candidates: Any = None
    categorical: Any = ()
    n_jobs: int | None = None
    random_state: Any = 0

    def _choose(
        self, X: Any, y: Any, sample_weight: Any, seed: int
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        candidates, tried, fitted = self._listed(CANDIDATES[self.task]), [], []
        for number, candidate in enumerate(candidates):
            treehood.report(treehood.Progress("Choosing the tree", number, len(candidates)))
            settings = self._pruned(candidate, f"{_PRUNER}(cost='error')")
            model = self._model(settings, seed).fit(X, y, sample_weight)
            path = model.pruning_["cost_complexity"]["path"]
            errors, leaves = np.array(path.get("validation_error", [np.nan])), path["leaves"]
            if np.isnan(errors[0]):  # no split is worth anything, so there was nothing to validate
                errors = np.array(path["training_error"])
            unit = 1 if self.task == "classification" else errors.min()
            costs = errors + LEAF_PRICE * unit * np.array(leaves) / model.tree_.node(0).rows
            step = int(np.flatnonzero(costs <= costs.min() * (1 + 1e-12))[-1])
            alpha = _short_between(*[*path["alpha"], np.inf][step : step + 2])
            settings = self._pruned(candidate, f"{_PRUNER}(alpha={alpha!r}, cost='error')")
            tried.append((costs[step], leaves[step], number, float(errors[step]), settings))
            fitted.append((model, step))
        treehood.report(treehood.Progress("Choosing the tree", len(candidates), len(candidates)))
        tried.sort()
        scores = [settings | {"leaves": n, "error": error} for _, n, _, error, settings in tried]
        _, _, number, _, chosen = tried[0]
        if "gaps" not in chosen:
            sturdy, scores[0]["leaves"] = self._add_gap_rule(
                chosen, *fitted[number], seed, X, y, sample_weight
            )
            chosen, scores[0] = sturdy, sturdy | scores[0]
        return chosen, scores

    def _add_gap_rule(
        self, settings: Settings, plain: Any, step: int, seed: int, X: Any, *target: Any
    ) -> tuple[dict[str, Any], int]:
        """The settings with surrogates, and the leaves of that tree.

        `plain` was grown with the default gap rule, and `step` is the one chosen on its path.
        """
        path = plain.pruning_["cost_complexity"]["path"]
        n_leaves, rows = path["leaves"][step], int(STAND_IN_SHARE * plain.tree_.node(0).rows)

        def use(**params: Any) -> dict[str, Any]:
            rule = write_spec("gap_rule", "treehood/surrogates", rows=rows, **params)
            return {**settings, "gaps": f"treehood/{rule}"}

        if settings.get("constraints"):  # a surrogate would test columns behind their back
            return {**settings, "gaps": "treehood/largest"}, n_leaves
        # With `searched` the tree is the plain one, and only gaps that it never saw are sent on.
        if not np.isnan(plain.schema_.encode(X)).any():
            return use(searched=True), n_leaves
        try:
            tree = self._model(use(), seed).fit(X, *target)
        except treehood.SettingError:  # its shape has to search for the gaps' side
            return use(searched=True), n_leaves
        # Surrogates ignore what a gap itself says about the target. That is too much to lose if,
        # at the same size, the error rises by over three standard errors of such a difference.
        own = tree.pruning_["cost_complexity"]["path"]
        error = min(np.compress(np.less_equal(own["leaves"], n_leaves), own["training_error"]))
        noise = 3 * np.sqrt(2) * path["standard_error"][step] if "standard_error" in path else 0
        if error > (path["training_error"][step] + noise) * (1 + 1e-9):
            return use(searched=True), n_leaves
        return use(), tree.n_leaves_

    def _pruned(self, candidate: Settings, last: str) -> dict[str, Any]:
        own = candidate.get("pruning") or []
        pruning = list(own) if isinstance(own, list | tuple) else [own]
        if self.max_leaves is not None:
            limit = treehood.component("pruner", "treehood/max_leaves").with_params(self.max_leaves)
            pruning.append(f"treehood/{limit.spec}")
        return {**candidate, "pruning": [*pruning, last]}


def _short_between(low: float, high: float) -> float:
    """A number of few digits from `low` up to `high`, well clear of both."""
    middle = low * 2 if high == np.inf else float(np.sqrt(low) * np.sqrt(high))
    shortened = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
    return next((alpha for alpha in shortened if low * 1.000001 < alpha < high / 1.000001), middle)


@treehood.model()
@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class TunedTreeClassifier(_TunedTree, Classifies):
    """What `tuned_tree` builds for labels."""

    class_weight: Any = None

    def _kind(self) -> Any:
        return treehood.TreeClassifier


@treehood.model()
class TunedTreeRegressor(_TunedTree):
    """What `tuned_tree` builds for numbers."""

    task = "regression"

    def _kind(self) -> Any:
        return treehood.TreeRegressor
