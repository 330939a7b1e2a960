"""What a study measures of the answers on held-out rows."""

import inspect
import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from treehood import Array, PluginError, SettingError, auc_by_class, loss
from treehood_lab.inputs.learners import split_commas

Weights = Array | None

SUREST = float(np.finfo(float).eps)
"""Log loss takes a smaller probability as this, so that a pure leaf's mistake is not infinite."""
TOP = 0.1
"""Lift is about this share of the rows: those with the highest probabilities."""


@attrs.frozen(eq=False)
class Metric:
    """A `function(y, answers)` that gives one number.

    A study also takes a bare function. If its second parameter has `prob` or `score` in its name,
    it gets probabilities in scikit-learn's form. With two classes, or with `positive`, that is y as
    0 or 1 and that label's probability. Otherwise it is as under `probabilities` below.

    A function of labels is given the rows of all the folds, in no particular order. Any other is
    averaged over the folds or, if a fold has only one row, given them all. One that ranks rows by
    their probabilities is then refused, as AUC is.

    Parameters
    ----------
    function : function
        It gets the targets and the predictions. Where rows have weights, it also gets
        `sample_weight=`.
    name : str, optional
        What results call it. By default, the function's name.
    higher_is_better : bool, default False
        Which way it ranks learners.
    probabilities : bool, default False
        The function gets each row's class number, and a `[row, class]` array over the sorted
        classes of the whole data set.
    power : int, optional
        If set, the score to this power is a mean over rows, so that folds pool exactly.
    bounds : (float, float), optional
        The least and the greatest score, which its interval keeps within.

    Examples
    --------
    >>> worst = Metric(lambda y, guess: abs(y - guess).max(), name="worst miss")
    >>> worst.of(np.array([1.0, 2.0]), np.array([1.0, 5.0]))
    3.0
    """

    function: Callable[..., Any]
    name: str = attrs.field(
        default=attrs.Factory(lambda self: getattr(self.function, "__name__", "score"), True),
        kw_only=True,
    )
    higher_is_better: bool = attrs.field(default=False, kw_only=True)
    probabilities: bool = attrs.field(default=False, kw_only=True)
    power: int | None = attrs.field(default=None, kw_only=True, repr=False)
    bounds: tuple[float, float] = attrs.field(default=(-np.inf, np.inf), kw_only=True, repr=False)

    def of(self, y: Array, answers: Array, weights: Weights = None) -> float:
        """The score; NaN where these rows do not define it."""
        weighted = {} if weights is None else {"sample_weight": weights}
        try:
            return float(self.function(y, answers, **weighted))
        except Exception as error:
            arguments = "y, predictions, sample_weight" if weighted else "y, predictions"
            raise PluginError(
                f"The metric {self.name!r} failed: {type(error).__name__}: {error}. It should take "
                f"({arguments}) and return one number. For "
                "one that takes probabilities, pass Metric(function, probabilities=True)."
            ) from error

    def mean(self, scores: Sequence[float], sizes: Sequence[float]) -> float:
        """One score for folds of those sizes."""
        values = np.array(scores, float)
        if self.power == 2:
            return _root_mean_square(values, sizes)
        if self.power:
            return float(np.average(values**self.power, weights=sizes) ** (1 / self.power))
        return mean_defined(values)

    def losses(self, scores: Any) -> Array:
        """Scores turned so that lower is better, and rounded so that equal ones tie."""
        values = np.array([float(f"{score:.12g}") for score in scores])
        return np.where(np.isnan(values), np.inf, -values if self.higher_is_better else values)

    def best(self, scores: Any) -> int:
        """The place of the best score; the first, on a tie."""
        return int(self.losses(scores).argmin())


def mean_defined(values: Any) -> float:
    """The mean of those that are not NaN, or NaN if there are none."""
    defined = np.asarray(values)[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _error(y: Array, predicted: Array, sample_weight: Weights = None) -> Any:
    return np.average(loss(predicted, y, "classification"), weights=sample_weight)


def _accuracy(y: Array, predicted: Array, sample_weight: Weights = None) -> Any:
    return np.average(y == predicted, weights=sample_weight)


def _cost(
    classes: Array, costs: Array, y: Array, predicted: Array, sample_weight: Weights = None
) -> Any:
    each = costs[classes.searchsorted(y), classes.searchsorted(predicted)]
    return np.average(each, weights=sample_weight)


def _balanced_accuracy(y: Array, predicted: Array, sample_weight: Weights = None) -> Any:
    codes = np.unique(y, return_inverse=True)[1]
    right = (y == predicted) * (1 if sample_weight is None else sample_weight)
    return (np.bincount(codes, right) / np.bincount(codes, sample_weight)).mean()


def _f1_of(label: Any, y: Array, predicted: Array, sample_weight: Weights = None) -> Any:
    actual = y == label
    said = predicted == label
    both, *each = np.average([actual & said, actual, said], axis=1, weights=sample_weight)
    return 2 * both / sum(each) if any(each) else np.nan


def _macro_f1(y: Array, predicted: Array, sample_weight: Weights = None) -> Any:
    labels = np.union1d(y, predicted)
    return np.mean([_f1_of(label, y, predicted, sample_weight) for label in labels])


def _auc(y: Array, shares: Array, sample_weight: Weights = None) -> Any:
    return mean_defined(auc_by_class(y, shares, sample_weight))


def _auc_of(number: int, y: Array, shares: Array, sample_weight: Weights = None) -> Any:
    return auc_by_class(y, shares, sample_weight)[number]


def aucs_of(metric: Metric, y: Array, shares: Array, weights: Weights) -> Array:
    """`auc_by_class`, with NaN for the classes that this AUC is not about."""
    aucs = auc_by_class(y, shares, weights)
    function = metric.function
    if isinstance(function, partial):
        aucs[np.arange(len(aucs)) != function.args[0]] = np.nan
    return aucs


def _lift_of(number: int, y: Array, shares: Array, sample_weight: Weights = None) -> Any:
    """How many times as common the class is in the `TOP` as in all. Tied rows count in part."""
    level = np.unique(-shares[:, number].round(12), return_inverse=True)[1]
    rows = np.r_[0, np.bincount(level, sample_weight).cumsum()]
    found = np.bincount(level, (y == number) * (1 if sample_weight is None else sample_weight))
    in_top = np.interp(TOP * rows[-1], rows, np.r_[0, found.cumsum()])
    return in_top / found.sum() / TOP if found.any() else np.nan


def _log_loss(y: Array, shares: Array, sample_weight: Weights = None) -> Any:
    given = np.maximum(shares[np.arange(len(y)), y], SUREST)
    return 0 - np.average(np.log(given), weights=sample_weight)


def _rmse(y: Array, predicted: Array, sample_weight: Weights = None) -> Any:
    return _root_mean_square(np.subtract(y, predicted, dtype=float), sample_weight)


def _root_mean_square(values: Array, weights: Any) -> float:
    unit = float(np.abs(values).max())  # in this unit, no square overflows or vanishes
    if not 0 < unit < np.inf:
        return unit
    return unit * float(np.sqrt(np.average((values / unit) ** 2, weights=weights)))


def _coverage(y: Array, bands: Array, sample_weight: Weights = None) -> Any:
    return np.average((bands[:, 0] <= y) & (y <= bands[:, 1]), weights=sample_weight)


def _mae(y: Array, predicted: Array, sample_weight: Weights = None) -> Any:
    return np.average(np.abs(y - predicted), weights=sample_weight)


def _log_density(y: Array, logs: Array, sample_weight: Weights = None) -> Any:
    return np.average(logs, weights=sample_weight)


def _mean_loss(y: Array, losses: Array, sample_weight: Weights = None) -> Any:
    return np.average(losses, weights=sample_weight)


_SHARE = (0.0, 1.0)
_POSITIVE = (0.0, np.inf)
_good = partial(Metric, higher_is_better=True, bounds=_SHARE)
LOSS = Metric(_mean_loss, name="loss", power=1, bounds=_POSITIVE)
"""The loss that a leaf or a criterion declares. The answers that it gets are the rows' losses."""
BUILT_IN = {
    "classification": {
        "error": Metric(_error, name="error", power=1, bounds=_SHARE),
        "accuracy": _good(_accuracy, name="accuracy", power=1),
        "balanced_accuracy": _good(_balanced_accuracy, name="balanced accuracy"),
        "f1": _good(_macro_f1, name="macro F1"),
        "auc": _good(_auc, name="AUC", probabilities=True),
        "log_loss": Metric(
            _log_loss, name="log loss", probabilities=True, power=1, bounds=_POSITIVE
        ),
        "loss": LOSS,
    },
    "regression": {
        "rmse": Metric(_rmse, name="RMSE", power=2, bounds=_POSITIVE),
        "mae": Metric(_mae, name="MAE", power=1, bounds=_POSITIVE),
        "loss": LOSS,
    },
    "density": {
        "log_density": Metric(_log_density, name="log density", higher_is_better=True, power=1)
    },
}


def default_metric(task: str) -> Metric:
    """The error, the RMSE or the log density."""
    return next(iter(BUILT_IN[task].values()))


def mean_cost(classes: Array, costs: Array) -> Metric:
    """The mean cost of a row, under `costs[actual, predicted]` among the sorted classes."""
    bounds = (0.0, float(costs.max()))
    return Metric(partial(_cost, classes, costs), name="cost", power=1, bounds=bounds)


def coverage(share: float) -> Metric:
    """The share of targets inside a band of quantiles, which ought to hold that `share`."""
    return _good(_coverage, name=f"coverage of the {share * 100:.4g}% band", power=1)


def costs_of(metric: Metric) -> Array | None:
    """The costs, if this is their mean."""
    function = metric.function
    return function.args[1] if isinstance(function, partial) and function.func is _cost else None


def _function_of(metric: Metric) -> Any:
    return metric.function.func if isinstance(metric.function, partial) else metric.function


def counts_rows(metric: Metric) -> bool:
    """Whether the score is a share of the rows, which has a binomial interval."""
    return metric.function in (_error, _accuracy, _coverage)


def is_auc(metric: Metric) -> bool:
    return _function_of(metric) in (_auc, _auc_of)


def ranks_rows(metric: Metric, y: Array, n_classes: int, weights: Weights) -> bool:
    """Whether a metric of probabilities depends on their order among rows of those classes.

    All the rows get the same probabilities, but for a tiny nudge towards their own class or away
    from it. That reverses the order, and moves a metric such as the log loss by next to nothing.
    """
    shares = np.sqrt(np.arange(n_classes) + 2.0)  # no round numbers, where a metric may have a step
    shares /= shares.sum()
    nudge = 1e-8 * (np.eye(n_classes)[y] - shares)
    towards = metric.of(y, shares + nudge, weights)
    away = metric.of(y, shares - nudge, weights)
    return not np.isclose(towards, away, rtol=1e-4, atol=1e-6, equal_nan=True)


def is_rmse(metric: Metric) -> bool:
    return metric.function is _rmse


def is_log_loss(metric: Metric) -> bool:
    return metric.function is _log_loss


def label_of(metric: Metric) -> Any:
    """The label whose F1 this is, or None."""
    function = metric.function
    return function.args[0] if isinstance(function, partial) and function.func is _f1_of else None


def is_f1(metric: Metric) -> bool:
    return metric.function is _macro_f1 or label_of(metric) is not None


def is_share(metric: Metric) -> bool:
    """Whether it is a built-in that is made of shares: of rows, or of pairs of rows."""
    return (
        is_f1(metric)
        or is_auc(metric)
        or counts_rows(metric)
        or metric.function is _balanced_accuracy
    )


def links_classes(metric: Metric, n_classes: int) -> bool:
    """Whether it is a mean over classes in which one mistake counts against two of them."""
    return metric.function is _macro_f1 or (metric.function is _auc and n_classes > 2)


def is_built_in(metric: Metric) -> bool:
    means = _cost, _log_loss, _rmse, _mae, _mean_loss, _log_density
    return is_share(metric) or _function_of(metric) in means


def is_loss(metric: Metric) -> bool:
    return metric.function is _mean_loss


def is_coverage(metric: Metric) -> bool:
    return metric.function is _coverage


def choose_all(
    given: Any, task: str, y: Array, classes: Array | None, positive: Any, costs: Array | None
) -> list[Metric]:
    """The metrics in a list, or in a text with commas. With costs, the mean cost is among them."""
    if positive is not None:
        _find_class(positive, classes, "positive")
    items = list(given) if isinstance(given, list | tuple) else [] if given is None else [given]
    whole = {f"f1:{label}" for label in (() if classes is None else classes)}  # may hold commas
    items = [
        one
        for item in items
        for one in (split_commas(item) if isinstance(item, str) and item not in whole else [item])
    ]
    if costs is not None:
        items += ["cost"] if items else ["cost", "error"]
    chosen: dict[str, Metric] = {}
    for item in items or [None]:
        metric = choose(item, task, y, classes, positive, costs)
        if chosen.setdefault(metric.name, metric) is not metric and not isinstance(item, str):
            raise SettingError(f"Two metrics are called {metric.name!r}. Use Metric(f, name=...).")
    return list(chosen.values())


def choose(
    metric: Any,
    task: str,
    y: Array,
    classes: Array | None,
    positive: Any = None,
    costs: Array | None = None,
) -> Metric:
    """The metric that a name or function stands for, on a table with those targets."""
    known = BUILT_IN[task]
    if metric is None:
        return default_metric(task)
    if isinstance(metric, Metric):
        if metric.probabilities and classes is None:
            raise SettingError(f"The metric {metric.name!r} takes probabilities; this is {task}.")
        return metric
    if callable(metric):
        return _from_function(metric, task, y, classes, positive)
    name, colon, label = str(metric).partition(":")
    name = name.lower().replace("-", "_").replace(" ", "_")
    names = list(known) if classes is None else [*known, "cost", "lift"]
    if name not in names or (colon and name not in ("f1", "auc", "lift")):
        raise SettingError(
            f"There is no metric {str(metric)[:80]!r} for {task}. Known: {', '.join(names)}."
        )
    if name == "cost" and classes is not None:
        if costs is None:
            raise SettingError("The metric cost needs costs, such as --cost bad:good=5.")
        return mean_cost(classes, costs)
    if classes is None or name not in ("f1", "auc", "lift"):
        return known[name]
    if name == "lift" and positive is None:
        labels, counts = np.unique(y, return_counts=True)
        positive = labels[counts.argmin()]
    return _about_class(name, label if colon else positive, classes)


def _about_class(name: str, label: Any, classes: Array) -> Metric:
    """F1, AUC or lift. With no label, it is a mean over the classes, or F1 of the second of two."""
    if label is None and (name == "auc" or len(classes) != 2):
        return BUILT_IN["classification"][name]
    number = 1 if label is None else _find_class(label, classes, f"The metric {name}")
    label = classes.tolist()[number]
    if name == "f1":
        return _good(partial(_f1_of, label), name=f"F1 of {label}")
    if name == "auc":
        return _good(partial(_auc_of, number), name=f"AUC of {label}", probabilities=True)
    lift = partial(_lift_of, number)
    return _good(lift, name=f"lift of {label}", probabilities=True, bounds=(0.0, 1 / TOP))


def _find_class(label: Any, classes: Array | None, asker: str) -> int:
    if classes is None:
        raise SettingError(f"{asker} names {label!r}, but the target has no labels. Leave it out.")
    labels = classes.tolist()
    for number, one in enumerate(labels):
        if label == one or str(label) == str(one):
            return number
    raise SettingError(
        f"{asker} names {label!r}, which is not a label. Known: {', '.join(map(str, labels[:20]))}."
    )


def _from_function(
    function: Callable[..., Any], task: str, y: Array, classes: Array | None, positive: Any
) -> Metric:
    """A bare function gets predictions, unless its second parameter asks for probabilities."""
    name = getattr(
        function.func if isinstance(function, partial) else function, "__name__", "score"
    )
    # Some versions of scikit-learn call log_loss's probabilities y_pred.
    second = "y_proba" if name == "log_loss" else [*_parameters_of(function), "", ""][1]
    if not re.search("prob|score", second):
        values, codes = np.unique(y, return_inverse=True)
        # Every other row stays right, since a score of agreement may be blind to a swap of labels.
        shifted = (codes + np.arange(len(y)) % 2) % len(values)
        return _orient(Metric(function, name=name), y, y, values[shifted])
    if classes is None:
        raise SettingError(
            f"The metric {name!r} takes probabilities ({second}); this is {task}. If it takes "
            "predictions, pass Metric(function)."
        )
    number = len(classes) - 1 if positive is None else _find_class(positive, classes, "positive")
    one_class = number if len(classes) == 2 or positive is not None else None
    metric = Metric(
        partial(_call_as_scikit_learn, function, one_class), name=name, probabilities=True
    )
    codes = np.arange(len(classes))
    right = np.eye(len(classes))
    return _orient(metric, codes, right, (1 - right) / max(len(classes) - 1, 1))


def _parameters_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Each parameter's default. Not every callable tells them."""
    try:
        return {name: one.default for name, one in inspect.signature(function).parameters.items()}
    except (TypeError, ValueError):
        return {}


def _call_as_scikit_learn(
    function: Callable[..., Any], one_class: int | None, y: Array, shares: Array, **keywords: Any
) -> Any:
    """With one class against the rest, y is 0 or 1 and the function gets that class's column."""
    n_classes = shares.shape[1]
    if one_class is not None:
        y = (y == one_class).astype(int)
        shares = shares[:, one_class]
        n_classes = 2
    parameters = _parameters_of(function)
    if parameters.get("labels", ...) is None:  # a fold may lack a class
        keywords["labels"] = np.arange(n_classes)
    if parameters.get("multi_class") == "raise":
        keywords["multi_class"] = "ovr"
    if len(np.unique(y)) == n_classes:
        return function(y, shares, **keywords)
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(y, shares, **keywords)
    except ValueError:  # it has no value on rows that lack a class
        return np.nan


def _orient(metric: Metric, y: Array, right: Array, wrong: Array) -> Metric:
    """A bare function is better in the direction that it moves when wrong answers are mended."""
    if_right = metric.of(y, right)
    if_wrong = metric.of(y, wrong)
    if not (if_right < if_wrong or if_right > if_wrong):
        raise SettingError(
            f"The metric {metric.name!r} gives {if_right} for right answers and {if_wrong} for "
            "wrong ones, so which way is better? Pass Metric(function, higher_is_better=True or "
            "False)."
        )
    return attrs.evolve(metric, higher_is_better=if_right > if_wrong)
