"""A fitted model's error: on its own rows, on test rows, or estimated from separate fits."""

import math
import warnings
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.text import amount, listing, plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, number_labels
from treehood_lab.inputs.facts import facts_of, first_output
from treehood_lab.inputs.losses import find_judge, fit_baseline, measure_losses
from treehood_lab.modelling.setup import Setup
from treehood_lab.studies.metrics import BUILT_IN, Metric
from treehood_lab.studies.splits import Splits

FOLDS = 5
MANY_ROWS = 10_000
"""From here on one fold of the five is a steady enough estimate."""

_NAMES = {"classification": "error", "regression": "RMSE", "density": "mean log density"}

Costs = tuple[list[Any], Array]
"""Labels, and the costs `[actual, predicted]` among them."""


@attrs.frozen
class Score:
    """The share of rows wrong, the root mean squared error, or a mean log density or loss."""

    task: str
    value: float
    rows: int
    basis: str
    """What it was measured on, in words."""
    cost: "Score | None" = None
    """Beside an error, the mean cost of a row, if the model has costs."""
    by_metric: "Score | None" = None
    """Beside an error, the AUC or the log loss, if the learner chose by that."""

    @property
    def name(self) -> str:
        return _NAMES.get(self.task, self.task)

    @property
    def figure(self) -> str:
        """The value as text. An error that is not 0 never prints as 0."""
        if self.task != "classification":
            return amount(self.value, 4)
        return f"{self.value:.1%}" if not 0 < self.value < 0.001 else f"{100 * self.value:.2g}%"


def measure(model: Any, rows: Examples, where: str = "") -> Score:
    """The model's score on those rows, by their weights."""
    answers, basis = _answers(model, rows), plural(len(rows), "row")
    if has_loss(model):
        return _score(rows, answers, basis + where, "loss")
    if outputs := facts_of(model).outputs:
        basis += f", by the output {outputs[0]}"
    if rows.task == "classification":
        basis = f"{np.count_nonzero(treehood.loss(answers, rows.y, rows.task)):,} of {basis}"
    score = _score(rows, answers, basis + where)
    if metric := metric_of(model):
        value = _rate_probabilities(model, rows, metric)
        score = _add_metric(score, metric, value, plural(len(rows), "row") + where)
    return _add_cost(score, rows, answers, costs_of(model), f"a row{where}")


def has_loss(model: Any) -> bool:
    """Whether its leaf or its criterion says what a mistake is."""
    return find_judge(facts_of(model).answerer) is not None


def baseline_loss(model: Any, train: Examples, rows: Examples) -> Score:
    """The model's declared loss on `rows`, if it gave them all the same answer."""
    stump = fit_baseline(facts_of(model).answerer, train)
    return _score(rows, measure_losses(stump, rows), "a tree of one leaf", "loss")


def costs_of(model: Any) -> Costs | None:
    """Those of a fitted `treehood.Model`."""
    matrix = model.costs_ if isinstance(model, treehood.Model) else None
    return None if matrix is None else (model.classes_.tolist(), matrix)


def metric_of(model: Any) -> Metric | None:
    """The metric of probabilities that a learner chooses by, if it has one."""
    metric = BUILT_IN["classification"].get(str(learners.settings_of(model).get("metric")))
    return metric if metric and metric.probabilities else None


def baseline(
    train: Examples, rows: Examples, costs: Costs | None = None, metric: Metric | None = None
) -> Score | None:
    """The score on `rows` of always giving the commonest training label, or the mean.

    Its cost is that of always giving the cheapest label.
    """
    if train.task == "density":
        return None
    if train.task == "regression":
        mean = np.average(train.y, weights=train.weights)
        return _score(rows, np.full(len(rows), mean), f"always {amount(mean)}, the mean")
    label = max((totals := class_totals(train)), key=totals.__getitem__)
    score = _score(rows, np.full(len(rows), label, object), f"always {label}, the commonest label")
    if metric is not None:
        shares = np.tile(list(totals.values()), (len(rows), 1)) / sum(totals.values())
        value = _rate_shares(list(totals), shares, rows, metric)
        score = _add_metric(score, metric, value, "always the training rows' shares")
    if costs is not None:
        label = costs[0][int((np.array(list(totals.values())) @ costs[1]).argmin())]
    basis = f"always {label}, the cheapest label"
    return _add_cost(score, rows, np.full(len(rows), label, object), costs, basis)


def class_totals(rows: Examples) -> dict[Any, float]:
    """Each label's weight, in the order of the labels."""
    labels, codes = np.unique(rows.y, return_inverse=True)
    return dict(zip(labels.tolist(), np.bincount(codes, rows.weights).tolist(), strict=True))


def has_known_label(train: Examples, test: Examples) -> Array:
    """For each test row, whether any training row has its label."""
    known = class_totals(train)
    return np.array([label in known for label in test.y.tolist()], bool)


def check_labels(train: Examples, test: Examples) -> None:
    """Warn of test labels that are no class, and refuse a table that has only those."""
    if train.task != "classification" or (is_known := has_known_label(train, test)).all():
        return
    unknown = listing(np.unique(test.y[~is_known]).tolist(), 3)
    remedy = f"The training labels are {listing(class_totals(train))}; spell them the same way."
    if not is_known.any():
        raise treehood.DataError(
            f"{test.name} has only labels that no training row has: {unknown}. {remedy}"
        )
    warnings.warn(
        f"{test.name} has labels that no training row has: {unknown}. Those rows count as "
        f"mistakes. {remedy}",
        treehood.TreehoodWarning,
        stacklevel=4,
    )


def estimate(setup: Setup, costs: Costs | None = None) -> Score:
    """The score on rows held out of separate fits. A row of weight 0 takes no part."""
    data = setup.data
    if data.weights is not None:
        data = data.take(data.weights > 0)
    y = np.zeros(len(data), int) if data.y is None else data.y
    splits = Splits(folds=max(2, min(FOLDS, len(data))), seed=setup.seed or 0)
    folds = splits.of(y.astype(float) if data.task == "regression" else y)
    basis = f"{len(folds)}-fold cross-validation"
    if len(data) >= MANY_ROWS:
        folds = folds[:1]
        basis = f"{plural(len(folds[0].test), 'row')} held out of a separate fit"
    what, answers, rated = "Estimating the error (--no-estimate skips it)", [], []
    try:
        # The fit on all the rows has given every warning that concerns the user's model.
        quietly = warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning)
        with quietly, treehood.inner_fits(setup.data.y):
            for done, fold in enumerate(folds):
                treehood.report(treehood.Progress(what, done, len(folds)))
                model = setup.fit(data.take(fold.train))
                answers.append(_answers(model, held := data.take(fold.test)))
                if metric := metric_of(model):
                    rated.append(_rate_probabilities(model, held, metric))
    finally:
        treehood.report(treehood.Progress(what, len(folds), len(folds)))
    held, given = data.take(np.concatenate([fold.test for fold in folds])), np.concatenate(answers)
    if has_loss(model):
        return _score(held, given, basis, "loss")
    score = _score(held, given, basis)
    if metric:
        weights = np.ones(len(data)) if data.weights is None else data.weights
        value = metric.mean(rated, [weights[fold.test].sum() for fold in folds])
        score = _add_metric(score, metric, value, basis)
    return _add_cost(score, held, given, costs, f"a row; {basis}")


def _add_metric(score: Score, metric: Metric, value: float, basis: str) -> Score:
    """Rows of one class have no AUC, and then nothing is added."""
    found = None if math.isnan(value) else Score(metric.name, value, score.rows, basis)
    return attrs.evolve(score, by_metric=found)


def _rate_probabilities(model: Any, rows: Examples, metric: Metric) -> float:
    with warnings.catch_warnings(action="ignore"):  # answering these rows has warned already
        return _rate_shares(model.classes_.tolist(), model.predict_proba(rows.X), rows, metric)


def _rate_shares(classes: list[Any], shares: Array, rows: Examples, metric: Metric) -> float:
    """A label that is no class gets one more column, with a probability of 0."""
    codes = number_labels(rows.y, classes) % (len(classes) + 1)
    return metric.of(codes, np.pad(shares, ((0, 0), (0, 1))), rows.weights)


def _add_cost(score: Score, rows: Examples, given: Array, costs: Costs | None, basis: str) -> Score:
    if costs is None:
        return score
    actual, said = (number_labels(labels, costs[0]) for labels in (rows.y, given))
    # A new label's mistake costs 1.
    each = np.pad(costs[1], (0, 1), constant_values=1)[actual, said]
    mean = float(np.average(each, weights=rows.weights))
    return attrs.evolve(score, cost=Score("cost", mean, score.rows, basis))


def _answers(model: Any, rows: Examples) -> Array:
    """For each row, its declared loss, its prediction or its log density."""
    if has_loss(model):
        return measure_losses(model, rows)
    answer = model.score_samples if rows.task == "density" else model.predict
    return first_output(model, answer(rows.X))


def _score(rows: Examples, answers: Array, basis: str, task: str | None = None) -> Score:
    y, weights, task = rows.y, rows.weights, task or rows.task
    if weights is not None:
        counted, basis = weights > 0, f"{basis}, weighted"
        y, answers, weights = None if y is None else y[counted], answers[counted], weights[counted]
    if task == "regression":
        y = np.asarray(y, float)
        unit = float(np.abs(y - answers).max()) or 1.0  # so that no square overflows or vanishes
        squares = treehood.loss(answers / unit, y / unit, rows.task)
        value = unit * math.sqrt(np.average(squares, weights=weights))
    else:
        each = treehood.loss(answers, y, task) if task == "classification" else answers
        value = float(np.average(each, weights=weights))
    return Score(task, value, len(answers), basis)
