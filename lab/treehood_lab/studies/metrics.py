"""What a study measures of the answers on held-out rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from treehood import Array, PluginError, SettingError

SUREST = 1e-15
"""Log loss takes a smaller probability as this, so that a pure leaf's mistake is not infinite."""


@attrs.frozen(eq=False)
class Metric:
    """A `function(y, answers)` that gives one number.

    The answers are the predictions or, with `probabilities`, a `[row, class]` array over the sorted
    classes of the whole data set, and y is then each row's class number.

    >>> worst = Metric(lambda y, guess: abs(y - guess).max(), name="worst miss")
    >>> worst.of(np.array([1.0, 2.0]), np.array([1.0, 5.0]))
    3.0
    """

    function: Callable[[Array, Array], Any]
    name: str = attrs.field(
        default=attrs.Factory(lambda self: getattr(self.function, "__name__", "score"), True),
        kw_only=True,
    )
    higher_is_better: bool = attrs.field(default=False, kw_only=True)
    probabilities: bool = attrs.field(default=False, kw_only=True)
    power: int | None = attrs.field(default=None, kw_only=True, repr=False)
    """If set, the score to this power is a mean over rows, so that folds pool exactly."""
    bounds: tuple[float, float] = attrs.field(default=(-np.inf, np.inf), kw_only=True, repr=False)

    def of(self, y: Array, answers: Array) -> float:
        """The score; NaN where these rows do not define it."""
        try:
            return float(self.function(y, answers))
        except Exception as error:
            raise PluginError(
                f"The metric {self.name!r} failed: {type(error).__name__}: {error}. It should take "
                "(y, predictions) and return one number. For one that takes probabilities, pass "
                "Metric(function, probabilities=True)."
            ) from error

    def mean(self, scores: Sequence[float], sizes: Sequence[int]) -> float:
        """One score for folds of those sizes."""
        values = np.array(scores, float)
        if self.power:
            return float(np.average(values**self.power, weights=sizes) ** (1 / self.power))
        defined = values[~np.isnan(values)]
        return float(defined.mean()) if len(defined) else np.nan

    def losses(self, scores: Any) -> Array:
        """Scores turned so that lower is better, and rounded so that equal ones tie."""
        values = np.array([float(f"{score:.12g}") for score in scores])
        return np.where(np.isnan(values), np.inf, -values if self.higher_is_better else values)

    def best(self, scores: Any) -> int:
        """The place of the best score; the first, on a tie."""
        return int(self.losses(scores).argmin())


def _error(y: Array, predicted: Array) -> Any:
    return (y != predicted).mean()


def _accuracy(y: Array, predicted: Array) -> Any:
    return (y == predicted).mean()


def _balanced_accuracy(y: Array, predicted: Array) -> Any:
    return np.mean([(predicted[y == label] == label).mean() for label in np.unique(y)])


def _f1_of(label: Any, y: Array, predicted: Array) -> Any:
    actual, said = y == label, predicted == label
    return 2 * (actual & said).sum() / total if (total := actual.sum() + said.sum()) else np.nan


def _macro_f1(y: Array, predicted: Array) -> Any:
    return np.mean([_f1_of(label, y, predicted) for label in np.union1d(y, predicted)])


def _auc(y: Array, shares: Array) -> Any:
    """The chance that a row of a class outranks one of another; the mean over the classes."""
    from scipy.stats import mannwhitneyu

    def of(number: int) -> Any:
        inside, outside = shares[y == number, number], shares[y != number, number]
        wins = mannwhitneyu(inside, outside, method="asymptotic").statistic
        return wins / len(inside) / len(outside)

    present = np.unique(y)
    return np.mean([of(number) for number in present]) if len(present) > 1 else np.nan


def _log_loss(y: Array, shares: Array) -> Any:
    return 0 - np.log(np.maximum(shares[np.arange(len(y)), y], SUREST)).mean()


def _rmse(y: Array, predicted: Array) -> Any:
    return np.sqrt(((y - predicted) ** 2).mean())


def _mae(y: Array, predicted: Array) -> Any:
    return np.abs(y - predicted).mean()


_SHARE, _POSITIVE = (0.0, 1.0), (0.0, np.inf)
_good = partial(Metric, higher_is_better=True, bounds=_SHARE)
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
    },
    "regression": {
        "rmse": Metric(_rmse, name="RMSE", power=2, bounds=_POSITIVE),
        "mae": Metric(_mae, name="MAE", power=1, bounds=_POSITIVE),
    },
}


def counts_rows(metric: Metric) -> bool:
    """Whether the score is a share of the rows, which has a binomial interval."""
    return metric.function in (_error, _accuracy)


def choose(metric: Any, y: Array, classes: Array | None) -> Metric:
    """The metric that a name or function stands for, on a table with those targets."""
    task = "regression" if classes is None else "classification"
    known = BUILT_IN[task]
    if metric is None:
        return next(iter(known.values()))
    if isinstance(metric, Metric):
        if metric.probabilities and classes is None:
            raise SettingError(f"The metric {metric.name!r} takes probabilities; this is {task}.")
        return metric
    if callable(metric):
        return _oriented(Metric(metric), y)
    name, colon, label = str(metric).partition(":")
    name = name.lower().replace("-", "_").replace(" ", "_")
    if name not in known or (colon and name != "f1"):
        raise SettingError(
            f"There is no metric {str(metric)[:80]!r} for {task}. Known: {', '.join(known)}."
        )
    if name != "f1" or classes is None or not (colon or len(classes) == 2):
        return known[name]
    labels = {str(one): one for one in classes.tolist()}
    label = label if colon else list(labels)[-1]
    if label not in labels:
        raise SettingError(
            f"The metric f1 names {label!r}, which is not a label. Known: "
            f"{', '.join(list(labels)[:20])}."
        )
    return _good(partial(_f1_of, labels[label]), name=f"F1 of {label}")


def _oriented(metric: Metric, y: Array) -> Metric:
    """A bare function is better in the direction that it moves when wrong answers are mended."""
    values, codes = np.unique(y, return_inverse=True)
    right, wrong = metric.of(y, y), metric.of(y, values[(codes + 1) % len(values)])
    if not (right < wrong or right > wrong):
        raise SettingError(
            f"The metric {metric.name!r} gives {right} for right answers and {wrong} for wrong "
            "ones, so which way is better? Pass Metric(function, higher_is_better=True or False)."
        )
    return attrs.evolve(metric, higher_is_better=right > wrong)
