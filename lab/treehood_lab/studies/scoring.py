"""From a fitted model and some rows to a score. `fit`, the studies and the page all score here.

`ask` gets the model's answers, and a `Scorer` measures them by one metric. Rows may come in parts,
such as the folds of a study or the chunks of a large file. `Scorer.combine` joins the parts:

- a mean over rows, such as the error, is taken over all the rows;
- any other metric of labels comes from the summed confusion matrix, since a part may lack a class;
- AUC is measured inside each part, since probabilities from different fits cannot be ranked
  together.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.text import amount
from treehood_lab.inputs.examples import Examples, number_labels
from treehood_lab.inputs.facts import check_outputs, facts_of
from treehood_lab.inputs.losses import find_band, find_losses, fit_one_leaf
from treehood_lab.studies import metrics
from treehood_lab.studies.frames import columns_for
from treehood_lab.studies.metrics import Metric

ONE_LEAF = "a tree of one leaf"


@attrs.frozen(eq=False)
class Answers:
    """What a model said of some rows. All but the predictions are there only if a metric asks."""

    predictions: Array
    """A label, a number or a log density for each row. Of several outputs, the main one."""
    probabilities: Array | None = None
    """`[row, class]`, over all the classes that are being scored."""
    losses: Array | None = None
    """Each row's loss, as the model's leaf or criterion declares it."""
    bands: Array | None = None
    """`[row, 2]`: the lowest quantile and the highest."""

    def given_to(self, metric: Metric) -> Array:
        """The answers in the form that the metric takes."""
        found: Array | None = self.predictions
        if metrics.is_loss(metric):
            found = self.losses
        elif metrics.is_coverage(metric):
            found = self.bands
        elif metric.probabilities:
            found = self.probabilities
        assert found is not None
        return found


@attrs.frozen(eq=False)
class PartScore:
    """What one fold or chunk adds to the overall score."""

    score: float
    weight: float
    details: Array
    """Cells of the confusion matrix, as rows of `[actual, predicted, weight]` with classes by
    number; or each class's AUC. Empty where the overall score needs neither."""


@attrs.frozen(eq=False)
class Scorer:
    """A metric, and the sorted `classes` that it may meet. They are None unless y is labels."""

    metric: Metric
    classes: Array | None
    is_weighted: bool = False

    @property
    def pools_labels(self) -> bool:
        """Whether the score comes from the parts' summed confusion matrix."""
        return self.classes is not None and not (self.metric.power or self.metric.probabilities)

    def number(self, y: Array) -> Array:
        """Labels as class numbers. Other targets stay as they are."""
        return y if self.classes is None else self.classes.searchsorted(y)

    def score(self, y: Array, answers: Array, weights: Array | None) -> PartScore:
        """Score one part. The answers are in the form that the metric takes."""
        details = np.zeros(0)
        if self.pools_labels:
            details = self.count_cells(y, answers, weights)
            score = self._score_cells(details)
        elif metrics.is_auc(self.metric):
            details = metrics.aucs_of(self.metric, self.number(y), answers, weights)
            score = metrics.mean_defined(details)
        elif self.metric.probabilities:
            score = self.metric.of(self.number(y), answers, weights)
        else:
            score = self.metric.of(y, answers, weights)
        weight = len(answers) if weights is None else float(weights.sum())
        return PartScore(score, weight, details)

    def score_answers(self, rows: Examples, answers: Answers) -> PartScore:
        """Score what a model said of those rows."""
        return self.score(rows.y, answers.given_to(self.metric), rows.weights)

    def combine(self, parts: Sequence[PartScore]) -> float:
        """One score for all those parts."""
        if self.pools_labels:
            return self._score_cells(np.concatenate([part.details for part in parts]))
        if metrics.is_auc(self.metric):  # each class counts once, however many parts hold it
            by_class = np.transpose([part.details for part in parts])
            return metrics.mean_defined([metrics.mean_defined(own) for own in by_class])
        return self.metric.mean([part.score for part in parts], [part.weight for part in parts])

    def paired_values(self, folds: Sequence[PartScore]) -> Array:
        """A number for each fold, for a paired test: its score, where scores are averaged.

        Where labels are pooled it is the jackknife's pseudo-value, which says how far the fold
        moves the overall score. For balanced accuracy on folds of one make-up, the two are equal.
        """
        if not self.pools_labels or len(folds) < 2:
            return np.array([fold.score for fold in folds])
        cells = np.concatenate([fold.details for fold in folds])
        owner = np.repeat(np.arange(len(folds)), [len(fold.details) for fold in folds])
        without = np.array([self._score_cells(cells[owner != n]) for n in range(len(folds))])
        shifts = (len(folds) - 1) * (metrics.mean_defined(without) - without)
        return np.asarray(self._score_cells(cells) + shifts)

    def count_cells(self, y: Array, predicted: Array, weights: Array | None) -> Array:
        """`[actual, predicted, weight]` for each pair of class numbers that occurs."""
        assert self.classes is not None
        n_classes = len(self.classes)
        codes = self.number(y) * n_classes + self.number(predicted)
        pairs, pair = np.unique(codes, return_inverse=True)
        return np.column_stack([*np.divmod(pairs, n_classes), np.bincount(pair, weights)])

    def _score_cells(self, cells: Array) -> float:
        assert self.classes is not None
        y, predicted = self.classes[cells[:, :2].T.astype(int)]
        weights = cells[:, 2]
        if self.is_weighted or metrics.is_share(self.metric):
            return self.metric.of(y, predicted, weights)
        counts = weights.astype(int)  # a user's function need not take weights, so it gets the rows
        return self.metric.of(y.repeat(counts), predicted.repeat(counts))


def ask(model: Any, rows: Examples, asked: Sequence[Metric], classes: Array | None) -> Answers:
    """A fitted model's answers for those rows, in each form that the `asked` metrics take."""
    X = columns_for(model, rows)
    if rows.task == "density":
        return _read_answers(model, rows, asked, classes, model.score_samples(X), None)
    predictions = _call(model, "predict", X, rows)
    probabilities = None
    if _needs_probabilities(model, asked, classes):
        with treehood.inner_fits():  # `predict` has given the warnings
            probabilities = _call(model, "predict_proba", X, rows)
    return _read_answers(model, rows, asked, classes, predictions, probabilities)


def _call(model: Any, method: str, X: Any, rows: Examples) -> Any:
    """What the method gives for the target that is being scored."""
    if not rows.several:
        return getattr(model, method)(X)
    answered = {} if rows.answered is None else rows.answered
    if method not in answered:
        answered[method] = getattr(model, method)(X)
    place = list(rows.several).index(str(rows.target))
    if method == "predict_proba":
        return answered[method][place]
    column = np.asarray(answered[method])[:, place]
    # The labels of all the targets came in one type.
    return column.astype(get_classes(model, rows).dtype if rows.task == "classification" else float)


def get_classes(model: Any, rows: Examples) -> Array:
    """The model's classes, of the target that is being scored."""
    if not rows.several:
        return np.asarray(model.classes_)
    return np.asarray(model.classes_[list(rows.several).index(str(rows.target))])


def ask_each_k(
    model: Any, rows: Examples, asked: Sequence[Metric], classes: Array | None, ks: Sequence[int]
) -> list[Answers]:
    """The same of a kNN, for several values of k from one search."""
    found = model.sweep(rows.X, ks, probabilities=_needs_probabilities(model, asked, classes))
    return [_read_answers(model, rows, asked, classes, *pair) for pair in found]


def expand_costs(model: Any, labels: Sequence[Any]) -> Array | None:
    """A fitted model's costs `[actual, predicted]` among those labels, if it has costs.

    To miss a label that it does not know costs 1.
    """
    own = model.costs_ if isinstance(model, treehood.Model) else None
    if own is None:
        return None
    places = number_labels(model.classes_, labels)
    costs = 1 - np.eye(len(labels))
    costs[np.ix_(places, places)] = own
    return costs


@attrs.frozen(eq=False)
class Baseline:
    """The best that can be done, under a metric, by giving every row the same answer."""

    metric: Metric
    answer: Any
    """A class number, a number, the classes' shares or, for a declared loss, a tree of one leaf."""
    reason: str
    classes: Array | None = None

    @property
    def description(self) -> str:
        if metrics.is_loss(self.metric) or self.metric.probabilities:
            return self.reason
        said = amount(self.answer) if self.classes is None else self.classes[self.answer]
        return f"always {said}, {self.reason}"

    def answers(self, rows: Examples) -> Array:
        """For those rows, in the form that the metric takes."""
        if metrics.is_loss(self.metric):
            return ask(self.answer, rows, [self.metric], self.classes).given_to(self.metric)
        if self.metric.probabilities:
            return np.tile(self.answer, (len(rows), 1))
        answers = np.full(len(rows), self.answer)
        return answers if self.classes is None else self.classes[answers]


def fit_baseline(scorer: Scorer, train: Examples, model: Any) -> Baseline | None:
    """The baseline for a model of those rows. A density and a band have none."""
    metric = scorer.metric
    if train.task == "density" or metrics.is_coverage(metric):
        return None
    if metrics.is_loss(metric):
        return Baseline(metric, fit_one_leaf(model, train), ONE_LEAF, scorer.classes)
    if scorer.classes is None:
        return Baseline(metric, np.average(train.y, weights=train.weights), "the mean")
    totals = np.bincount(scorer.number(train.y), train.weights, len(scorer.classes))
    if metric.probabilities:
        return Baseline(metric, totals / totals.sum(), "always the training rows' shares")
    costs = metrics.costs_of(metric)
    if costs is None:
        return Baseline(metric, int(totals.argmax()), "the commonest label", scorer.classes)
    return Baseline(metric, int((totals @ costs).argmin()), "the cheapest label", scorer.classes)


def _needs_probabilities(model: Any, asked: Sequence[Metric], classes: Array | None) -> bool:
    if classes is None:
        return False
    for metric in asked:
        if metric.probabilities and not facts_of(model).gives_probabilities:
            raise treehood.SettingError(
                f"{metric.name} needs probabilities, and {type(model).__name__} has no "
                "predict_proba. Choose another metric."
            )
    return any(metric.probabilities or metrics.is_loss(metric) for metric in asked)


def _read_answers(
    model: Any,
    rows: Examples,
    asked: Sequence[Metric],
    classes: Array | None,
    predictions: Any,
    probabilities: Array | None,
) -> Answers:
    predictions = np.asarray(predictions)
    check_outputs(model, predictions, len(rows))
    losses = None
    if any(map(metrics.is_loss, asked)):
        losses = find_losses(model, rows, predictions if probabilities is None else probabilities)
    bands = None
    if any(map(metrics.is_coverage, asked)):
        band = find_band(facts_of(model).answerer)
        assert band is not None
        bands = predictions[:, band.places]
    if predictions.ndim == 2:
        predictions = predictions[:, facts_of(model).main_output]
    _check_predictions(model, predictions, classes)
    if probabilities is not None and classes is not None:  # its training rows may lack a class
        known = probabilities
        probabilities = np.zeros((len(rows), len(classes)))
        probabilities[:, classes.searchsorted(get_classes(model, rows))] = known
    return Answers(predictions, probabilities, losses, bands)


def _check_predictions(model: Any, predictions: Array, classes: Array | None) -> None:
    name = type(model).__name__
    if classes is None:
        if predictions.dtype.kind not in "iuf" or np.isnan(predictions).any():
            raise treehood.PluginError(f"{name} predicted values that are not numbers.")
        return
    unknown = set(predictions.tolist()) - set(classes.tolist())
    if unknown:
        raise treehood.PluginError(
            f"{name} predicted {min(unknown, key=str)!r}, which is not a label."
        )
