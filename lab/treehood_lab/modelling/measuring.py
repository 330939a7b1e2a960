"""The scores that `fit` prints: on the training rows, on test rows, or from separate fits."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import treehood
from treehood.text import amount, plural
from treehood_lab.inputs import learners
from treehood_lab.inputs.examples import Examples, list_by_target
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.losses import find_band, find_loss_plugin
from treehood_lab.modelling.setup import Setup
from treehood_lab.studies import metrics
from treehood_lab.studies.scoring import (
    PartScore,
    Scorer,
    ask,
    expand_costs,
    fit_baseline,
    get_classes,
)
from treehood_lab.studies.splits import Splits

FOLDS = 5
MANY_ROWS = 10_000
"""From here on one fold of the five is a steady enough estimate."""


@attrs.frozen
class Score:
    """The share of rows wrong, the root mean squared error, or a mean log density or loss."""

    name: str
    value: float
    rows: int
    basis: str
    """What it was measured on, in words."""
    cost: "Score | None" = None
    """Beside an error, the mean cost of a row, if the model has costs."""
    by_metric: "Score | None" = None
    """Beside an error, the AUC or the log loss, if the learner chose by that."""
    coverage: "Score | None" = None
    """Beside the loss of quantiles, the share of targets between the lowest and the highest."""
    by_target: Mapping[str, "Score"] = attrs.field(factory=dict)
    """Where this is the mean over several targets, each one's own."""

    @property
    def figure(self) -> str:
        """The value as text. An error that is not 0 never prints as 0."""
        if self.name not in ("error", "coverage"):
            return amount(self.value, 4)
        if 0 < self.value < 0.001:
            return f"{100 * self.value:.2g}%"
        return f"{self.value:.1%}"


@attrs.frozen(eq=False)
class Part:
    """The scores of one fold or one chunk, by the `Score`'s field. The main one is "value"."""

    n_rows: int
    scores: Mapping[str, PartScore]


def choose_scorers(model: Any, *parts: Examples) -> dict[str, Scorer]:
    """How a fitted model is measured on such rows, by the field of `Score` that each one fills."""
    task = parts[0].task
    answerer = facts_of(model).answerer
    classes = None
    if task == "classification":
        labels = [np.unique(part.y) for part in parts]
        known = get_classes(model, parts[0]) if hasattr(model, "classes_") else labels[0]
        classes = np.unique(np.concatenate([*labels, known]))
    chosen = {"value": metrics.default_metric(task)}
    if find_loss_plugin(answerer) is not None:
        chosen["value"] = metrics.LOSS
    elif classes is not None:
        tuned_by = metrics.BUILT_IN[task].get(str(learners.settings_of(model).get("metric")))
        if tuned_by is not None and tuned_by.probabilities:
            chosen["by_metric"] = tuned_by
        costs = expand_costs(model, classes.tolist())
        if costs is not None:
            chosen["cost"] = metrics.mean_cost(classes, costs)
    band = find_band(answerer)
    if band is not None:
        chosen["coverage"] = metrics.coverage(band.share)
    return {field: Scorer(metric, classes) for field, metric in chosen.items()}


def score_part(model: Any, rows: Examples, scorers: Mapping[str, Scorer]) -> Part:
    """A row of weight 0 takes no part."""
    rows = rows.without_weightless()
    asked = [scorer.metric for scorer in scorers.values()]
    answers = ask(model, rows, asked, scorers["value"].classes)
    scores = {field: scorer.score_answers(rows, answers) for field, scorer in scorers.items()}
    return Part(len(rows), scores)


def summarise(
    model: Any,
    scorers: Mapping[str, Scorer],
    parts: Sequence[Part],
    is_weighted: bool,
    where: str = "",
    method: str | None = None,
) -> Score:
    """The parts as one score. It was measured on their rows `where`, or else by a `method`."""
    n_rows = sum(part.n_rows for part in parts)
    basis = method or plural(n_rows, "row") + where
    if is_weighted:
        basis += ", weighted"
    found = {}
    for field, scorer in scorers.items():
        value = scorer.combine([part.scores[field] for part in parts])
        found[field] = Score(_name(scorer), value, n_rows, basis)
    main = found.pop("value")
    facts = facts_of(model)
    if main.name == "error" and method is None and not is_weighted:
        main = attrs.evolve(main, basis=f"{round(main.value * n_rows):,} of {basis}")
    if main.name == "RMSE" and facts.outputs and not facts.targets:
        output = facts.outputs[facts.main_output]
        main = attrs.evolve(main, basis=f"{basis}, by the output {output}")
    if "cost" in found:
        per_row = f"a row{where}" if method is None else f"a row; {method}"
        found["cost"] = attrs.evolve(found["cost"], basis=per_row)
    band = find_band(facts.answerer)
    if band is not None:
        inside = f"targets inside the {band.share * 100:.4g}% band; {basis}"
        found["coverage"] = attrs.evolve(found["coverage"], basis=inside)
    return _join(main, found)


def measure(model: Any, rows: Examples, where: str = "") -> Score:
    """The model's score on those rows, by their weights."""
    scores = []
    for own in list_by_target(rows.without_weightless()):
        scorers = choose_scorers(model, own)
        part = score_part(model, own, scorers)
        scores.append(summarise(model, scorers, [part], rows.weights is not None, where))
    return _average_targets(rows, scores)


def measure_baseline(model: Any, train: Examples, rows: Examples) -> Score | None:
    """The score on `rows` of the best single answer for the training rows. A density has none."""
    pairs = zip(list_by_target(train), list_by_target(rows), strict=True)
    found = [_measure_one_baseline(model, *pair) for pair in pairs]
    scores = [score for score in found if score is not None]
    return _average_targets(rows, scores) if scores else None


def _measure_one_baseline(model: Any, train: Examples, rows: Examples) -> Score | None:
    train = train.without_weightless()
    rows = rows.without_weightless()
    found = {}
    for field, scorer in choose_scorers(model, train, rows).items():
        baseline = fit_baseline(scorer, train, facts_of(model).answerer)
        if baseline is not None:
            value = scorer.score(rows.y, baseline.answers(rows), rows.weights).score
            found[field] = Score(_name(scorer), value, len(rows), baseline.description)
    return _join(found.pop("value"), found) if found else None


def estimate(setup: Setup, model: Any) -> Score:
    """The score to expect of that fitted model, from rows held out of separate fits."""
    data = setup.data.without_weightless()
    y = np.zeros(len(data), int) if data.y is None else data.y
    if data.task == "regression":
        y = y.astype(float)
    splits = Splits(folds=data.count_folds(FOLDS), seed=setup.seed or 0)
    folds = splits.of(y, groups=data.groups, times=data.times)
    method = f"{len(folds)}-fold cross-validation"
    if len(data) >= MANY_ROWS:
        folds = folds[-1:]  # in order of time, the last has the most rows to learn from
        method = f"{plural(len(folds[0].test), 'row')} held out of a separate fit"
    if data.group_column is not None:
        method += f", by {data.group_column}"
    if data.time_column is not None:
        method += f", in order of {data.time_column}"

    scorers = [choose_scorers(model, own) for own in list_by_target(data)]
    what = "Estimating the error (--no-estimate skips it)"
    parts: list[list[Part]] = [[] for _ in scorers]
    try:
        # The fit on all the rows has given every warning that concerns the user's model.
        quietly = warnings.catch_warnings(action="ignore", category=treehood.TreehoodWarning)
        with quietly, treehood.inner_fits(setup.data.y, identifiers=facts_of(model).identifiers):
            for done, fold in enumerate(folds):
                treehood.report(treehood.Progress(what, done, len(folds)))
                separate = setup.fit(data.take(fold.train))
                for target, held in enumerate(list_by_target(data.take(fold.test))):
                    parts[target].append(score_part(separate, held, scorers[target]))
    finally:
        treehood.report(treehood.Progress(what, len(folds), len(folds)))
    is_weighted = data.weights is not None
    pairs = zip(scorers, parts, strict=True)
    scores = [summarise(model, *pair, is_weighted, method=method) for pair in pairs]
    return _average_targets(data, scores)


def _average_targets(rows: Examples, scores: Sequence[Score]) -> Score:
    """The mean of the targets' scores. For the RMSE it is the root of their mean square."""
    first = scores[0]
    if not rows.several:
        return first
    metric = metrics.default_metric(rows.task) if first.name != "loss" else metrics.LOSS
    value = metric.mean([score.value for score in scores], [1] * len(scores))
    basis = f"over {len(scores):,} targets"
    if all(score.basis == first.basis for score in scores):
        basis += f"; {first.basis}"
    by_target = dict(zip(rows.several, scores, strict=True))
    return Score(first.name, value, first.rows, basis, by_target=by_target)


def _name(scorer: Scorer) -> str:
    if metrics.is_coverage(scorer.metric):
        return "coverage"
    return "mean log density" if scorer.metric.name == "log density" else scorer.metric.name


def _join(main: Score, others: Mapping[str, Any]) -> Score:
    """Rows of one class have no AUC, and then it is left out."""
    defined = {field: score for field, score in others.items() if not math.isnan(score.value)}
    return attrs.evolve(main, **defined)
