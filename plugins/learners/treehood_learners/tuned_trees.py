"""A tree that chooses how it splits, and its own size."""

from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood_learners.specs import write_spec
from treehood_learners.tuned import Classifies, Settings, Tuned, name_score

_IN_TWO = "treehood/auto(binary=True)"

# Names are exact, so that nothing a user installs or registers changes the list.
CANDIDATES: dict[str, list[Settings]] = {
    "classification": [
        {
            "criterion": "treehood/gini",
            "categorical_split": _IN_TWO,
            "pruning": ["treehood/pessimistic"],
        },
        {"criterion": "treehood/gini", "categorical_split": "one_vs_rest"},
        {
            "criterion": "treehood/c45_gain_ratio",
            "categorical_split": _IN_TWO,
            "min_samples_leaf": 2,
            "pruning": ["treehood/pessimistic"],
        },
    ],
    "regression": [
        {"criterion": "treehood/variance", "categorical_split": _IN_TWO, "min_samples_leaf": 5},
        {"criterion": "treehood/variance", "categorical_split": _IN_TWO},
        {
            "criterion": "treehood/variance",
            "categorical_split": "one_vs_rest",
            "min_samples_leaf": 2,
        },
    ],
}

# Pessimistic pruning is left out of these, since it removes the splits that change no label.
FOR_PROBABILITIES: list[Settings] = [
    {
        "criterion": "treehood/mutual_information",
        "categorical_split": _IN_TWO,
        "min_samples_leaf": 5,
    },
    {"criterion": "treehood/mutual_information", "categorical_split": "one_vs_rest"},
    {"criterion": "treehood/c45_gain_ratio", "categorical_split": _IN_TWO, "min_samples_leaf": 2},
]

LEAF_PRICE = 0.2
"""A leaf is kept only if it saves this share of one held-out row's loss: see `_find_unit`."""

STAND_IN_SHARE = 1 / 250
"""Smaller nodes than this share of the rows get no surrogates. They are many, and rarely kept."""

_PRUNER = "treehood/cost_complexity"


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class _TunedTree(Tuned):
    max_leaves: int | None = None
    oblique: bool = False
    candidates: Any = None
    categorical: Any = ()
    identifiers: str = "drop"
    n_jobs: int | None = None
    random_state: Any = 0

    def _choose(
        self, X: Any, y: Any, sample_weight: Any, seed: int
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        metric = self._read_metric()
        candidates = self._list_candidates(metric)
        tried = []
        fitted = []
        cost = "cost='error'" if metric == "error" else "cost='log_loss'"
        # Shrinkage takes five folds of its own, so the trees grown are as many either way.
        trial = cost if metric == "error" else f"{cost}, metric={metric!r}, folds=5"
        for number, candidate in enumerate(candidates):
            treehood.report(treehood.Progress("Choosing the tree", number, len(candidates)))
            candidate = self._limit(candidate, metric)
            if metric != "error":
                candidate = self._shrink(candidate, seed, X, y, sample_weight)
            settings = _add_pruner(candidate, f"{_PRUNER}({trial})")
            model = self._model(settings, seed).fit(X, y, sample_weight)
            path = model.pruning_["cost_complexity"]["path"]
            errors = np.array(path.get("validation_error", [np.nan]))
            leaves = path["leaves"]
            if np.isnan(errors[0]):  # no split is worth anything, so there was nothing to validate
                errors = np.array([_find_root_loss(model.tree_, metric)])
            unit = self._find_unit(metric, errors)
            costs = errors + LEAF_PRICE * unit * np.array(leaves) / model.tree_.node(0).rows
            step = int(np.flatnonzero(costs <= costs.min() * (1 + 1e-12))[-1])
            alpha = _short_between(*[*path["alpha"], np.inf][step : step + 2])
            settings = _add_pruner(candidate, f"{_PRUNER}(alpha={alpha!r}, {cost})")
            tried.append((costs[step], leaves[step], number, float(errors[step]), settings))
            fitted.append((model, step))
        treehood.report(treehood.Progress("Choosing the tree", len(candidates), len(candidates)))
        tried.sort()
        scores = [one | {"leaves": n} | name_score(metric, loss) for _, n, _, loss, one in tried]
        _, _, number, _, chosen = tried[0]
        if "gaps" not in chosen:
            sturdy, scores[0]["leaves"] = self._add_gap_rule(
                chosen, *fitted[number], seed, X, y, sample_weight
            )
            chosen = sturdy
            scores[0] = sturdy | scores[0]
        return chosen, scores

    def _list_candidates(self, metric: str) -> list[Settings]:
        if not isinstance(self.oblique, bool | np.bool_):
            raise treehood.SettingError(f"oblique is {self.oblique!r}; give True or False.")
        built_in = CANDIDATES[self.task] if metric == "error" else FOR_PROBABILITIES
        if self.oblique:
            built_in = [*built_in, {**built_in[0], "numeric_split": "treehood/oblique"}]
        return self._listed(built_in)

    def _add_gap_rule(
        self, settings: Settings, plain: Any, step: int, seed: int, X: Any, *target: Any
    ) -> tuple[dict[str, Any], int]:
        """The settings with surrogates, and the leaves of that tree.

        `plain` was grown with the default gap rule, and `step` is the one chosen on its path.
        """
        path = plain.pruning_["cost_complexity"]["path"]
        n_leaves = path["leaves"][step]
        rows = int(STAND_IN_SHARE * plain.tree_.node(0).rows)

        def use(**params: Any) -> dict[str, Any]:
            rule = write_spec("gap_rule", "treehood/surrogates", rows=rows * (rows > 2), **params)
            return {**settings, "gaps": f"treehood/{rule}"}

        if settings.get("constraints"):  # a surrogate would test columns behind their back
            return {**settings, "gaps": "treehood/largest"}, n_leaves
        # With `searched` the tree is the plain one, and only gaps that it never saw are sent on.
        # The test below counts mistakes, so it cannot speak for the probabilities.
        if self._read_metric() != "error" or not np.isnan(plain.schema_.encode(X)).any():
            return use(searched=True), n_leaves
        try:
            tree = self._model(use(), seed).fit(X, *target)
        except treehood.SettingError:  # its shape has to search for the gaps' side
            return use(searched=True), n_leaves
        # Surrogates ignore what a gap itself says about the target. That is too much to lose if
        # the error rises by over three standard errors of such a difference. Training errors at the
        # same size usually settle that, and spare the folds.
        notes = tree.pruning_["cost_complexity"]
        own = notes["path"]
        error = min(np.compress(np.less_equal(own["leaves"], n_leaves), own["training_error"]))
        noise = 3 * np.sqrt(2) * path["standard_error"][step] if "standard_error" in path else 0
        if error > (path["training_error"][step] + noise) * (1 + 1e-9):
            folded = use() | {"pruning": [*settings["pruning"][:-1], f"{_PRUNER}(cost='error')"]}
            own = self._model(folded, seed).fit(X, *target).pruning_["cost_complexity"]["path"]
            errors = own.get("validation_error", own["training_error"])
            error = errors[np.searchsorted(own["alpha"], notes["alpha"], "right") - 1]
            if error > path.get("validation_error", path["training_error"])[step] + noise:
                return use(searched=True), n_leaves
        return use(), tree.n_leaves_

    def _limit(self, candidate: Settings, metric: str) -> Settings:
        """The candidate, held to `max_leaves`."""
        if self.max_leaves is None:
            return candidate
        cost = {} if metric == "error" else {"cost": "log_loss"}
        limit = treehood.component("pruner", "treehood/max_leaves")
        return _add_pruner(candidate, f"treehood/{limit.with_params(self.max_leaves, **cost).spec}")

    def _shrink(self, candidate: Settings, seed: int, *rows: Any) -> Settings:
        """The candidate, shrunk by the strength that cross-validation finds for it."""
        given = candidate.get("constraints") or ()
        for one in given if isinstance(given, list | tuple) else [given]:
            if (treehood.component("constraint", one) if isinstance(one, str) else one).bounds:
                return candidate  # shrunk answers could leave the bounds
        model = self._model(_add_pruner(candidate, "treehood/shrinkage"), seed).fit(*rows)
        strength = model.pruning_["shrinkage"]["strength"]
        return _add_pruner(candidate, f"treehood/shrinkage({strength!r})")

    def _find_unit(self, metric: str, losses: Array) -> float:
        """One row's loss: 1, or the cheapest mistake, or in regression the mean squared error."""
        if self.task == "regression":
            return float(losses.min())
        costs = self.costs_ if metric == "error" else None
        return 1.0 if costs is None or not costs.any() else float(costs[costs > 0].min())


def _add_pruner(settings: Settings, last: str) -> dict[str, Any]:
    own = settings.get("pruning") or []
    return {**settings, "pruning": [*(own if isinstance(own, list | tuple) else [own]), last]}


def _find_root_loss(tree: treehood.Tree, metric: str) -> float:
    """The training loss of a tree that is one leaf."""
    if metric == "error":
        return float(tree.mistakes[0] / tree.weight[0])
    shares = tree.value[0][tree.value[0] > 0]
    return 0.5 if metric == "auc" else float(-shares @ np.log(shares))


def _short_between(low: float, high: float) -> float:
    """A number of few digits from `low` up to `high`, well clear of both."""
    middle = low * 2 if high == np.inf else float(np.sqrt(low) * np.sqrt(high))
    shortened = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
    return next((alpha for alpha in shortened if low * 1.000001 < alpha < high / 1.000001), middle)


@treehood.model()
@treehood.document_parameters
@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class TunedTreeClassifier(_TunedTree, Classifies):
    """A tree for labels that chooses its criterion and size by cross-validation: `tuned_tree`.

    Gaps follow surrogate splits. But surrogates ignore what a gap itself says about the target. If
    they raise the error by over three standard errors, the tree searches for the gaps' side, and
    surrogates serve only the gaps that training never saw. So it does for a `metric` other than
    "error".

    Parameters
    ----------
    max_leaves : int
        The most leaves that the chosen tree may have.
    oblique : bool
        Whether to try a tree whose splits weigh several numbers together. It may be smaller and
        more accurate, but is harder to read.

    Attributes
    ----------
    chosen_ : dict
        The settings that it chose.
    scores_ : list of dict
        All that it tried, best first.
    best_estimator_ : Model
        The chosen model, fitted on all the rows.
    """

    class_weight: Any = None
    costs: Any = None
    metric: str = "error"

    def _kind(self) -> Any:
        return treehood.TreeClassifier


@treehood.model()
@treehood.document_parameters
class TunedTreeRegressor(_TunedTree):
    """A tree for numbers that chooses its splits and size by cross-validation: `tuned_tree`.

    Parameters
    ----------
    max_leaves : int
        The most leaves that the chosen tree may have.
    oblique : bool
        Whether to try a tree whose splits weigh several numbers together. It may be smaller and
        more accurate, but is harder to read.

    Attributes
    ----------
    chosen_ : dict
        The settings that it chose.
    scores_ : list of dict
        All that it tried, best first.
    best_estimator_ : Model
        The chosen model, fitted on all the rows.
    """

    task = "regression"

    def _kind(self) -> Any:
        return treehood.TreeRegressor
