"""The unit of work: learners fitted on one fold's training rows, and judged on its others."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood_lab.inputs.examples import Examples
from treehood_lab.inputs.facts import facts_of, first_output
from treehood_lab.inputs.learners import settings_of
from treehood_lab.inputs.losses import find_losses
from treehood_lab.studies import metrics
from treehood_lab.studies.frames import columns_for
from treehood_lab.studies.importance import BlockScores, shuffle_columns
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.recall import index_recall
from treehood_lab.studies.scoring import FoldScore, combine, score_fold
from treehood_lab.studies.splits import Fold
from treehood_lab.studies.wording import assignments

Answers = tuple[Array, Array | None, Array | None]
"""Predictions (of a vector, its first output) and, if a metric takes them, the probabilities over
the problem's classes, and each row's declared loss."""


@attrs.frozen(eq=False, kw_only=True)
class FitOutcome:
    """How one learner did on one fold."""

    held_out: FoldScore
    answers: Array
    """What the metric was given for the held-out rows."""
    predictions: Array
    training: FoldScore | None = None
    leaves: int | None = None
    seconds: float = 0.0
    seed: int | None = None
    chosen: str = ""
    """What a grid, or a learner that tunes itself, chose."""
    index_recall: float | None = None
    others: tuple["FitOutcome", ...] = ()
    """The same under each of the problem's further metrics."""
    shuffled: Sequence[BlockScores] = ()

    def under(self, metric: int) -> "FitOutcome":
        """By the metric's place among all of the problem's."""
        return self.others[metric - 1] if metric else self


@attrs.frozen(eq=False)
class FitJob:
    """One fold, and either one learner or several that differ only in k."""

    problem: LearningProblem
    fold: Fold
    learners: Sequence[Learner]
    seed: int
    scores_training: bool = False

    def run(self) -> list[FitOutcome]:
        """An outcome for each learner."""
        start, problem, learner = time.perf_counter(), self.problem, self.learners[0]
        chosen = None
        if learner.grid:
            inner = problem.within(self.fold.train, learner.inner_folds)
            chosen = _best_of_grid(inner, learner, self.seed)
            learner = learner.varied(chosen, problem.task)
        train, held = problem.data.take(self.fold.train), problem.held.take(self.fold.test)
        is_first = problem.warns and self.fold.number == self.fold.repeat == 0
        with treehood.inner_fits(problem.classes, quiet=not is_first):
            model = fitted(learner.build(problem.task, self.seed), train)
        facts, seed = facts_of(model), settings_of(model).get("random_state")
        # A few held-out rows may look odd by chance. A test file that does is worth a warning.
        with treehood.inner_fits(quiet=problem.held is problem.data):
            on_held = list(self._answers(model, held))
        seconds = (time.perf_counter() - start) / len(self.learners)
        on_training: list[Answers | None] = [None] * len(on_held)
        shuffled = []
        with treehood.inner_fits():
            if self.scores_training:
                on_training = list(self._answers(model, train))
            if problem.shuffles_columns:
                shuffled = shuffle_columns(
                    problem,
                    self.fold,
                    _judged(problem, on_held[0]),
                    lambda rows: _judged(problem, next(self._answers(model, rows))),
                )
        recall = index_recall(facts.answerer, train, held) if len(on_held) == 1 else None

        def judge(by: LearningProblem, answers: Answers, training: Answers | None) -> FitOutcome:
            return FitOutcome(
                held_out=_score(by, held, answers),
                answers=_judged(by, answers),
                predictions=answers[0],
                training=training and _score(by, train, training),
                leaves=facts.n_leaves,
                seconds=round(seconds, 6),
                seed=int(seed) if isinstance(seed, int | np.integer) else None,
                chosen=assignments(chosen or facts.chosen),
                index_recall=recall,
            )

        outcomes = []
        for pair in zip(on_held, on_training, strict=True):
            first, *others = (judge(by, *pair) for by in problem.by_metric())
            outcomes.append(attrs.evolve(first, others=tuple(others), shuffled=shuffled))
        return outcomes

    def _answers(self, model: Any, rows: Examples) -> Iterator[Answers]:
        classes, asked = self.problem.classes, (self.problem.metric, *self.problem.others)
        askers = [one for one in asked if one.probabilities]
        wants_loss = any(map(metrics.is_loss, asked))
        wants_shares = bool(askers) or (wants_loss and classes is not None)
        if askers and not facts_of(model).gives_probabilities:
            raise treehood.SettingError(
                f"{askers[0].name} needs probabilities, and {self.learners[0].name} has "
                "no predict_proba. Choose another metric."
            )
        X = columns_for(model, rows)
        if len(self.learners) > 1:
            ks = [learner.settings["k"] for learner in self.learners]
            results = model.sweep(X, ks, probabilities=wants_shares)
        elif rows.task == "density":
            results = [(model.score_samples(X), None)]
        else:
            shares = model.predict_proba(X) if wants_shares else None
            results = [(model.predict(X), shares)]
        for predictions, shares in results:
            given = predictions if shares is None else shares
            losses = find_losses(model, rows, given) if wants_loss else None
            predictions = self._checked(first_output(model, predictions), len(rows))
            if shares is not None and classes is not None:  # a fold may lack a class
                known, shares = shares, np.zeros((len(rows), len(classes)))
                shares[:, classes.searchsorted(model.classes_)] = known
            yield predictions, shares, losses

    def _checked(self, predictions: Array, n_rows: int) -> Array:
        classes, fault = self.problem.classes, None
        if predictions.shape != (n_rows,):
            fault = f"an array of shape {predictions.shape}; expected ({n_rows},)"
        elif classes is None:
            if predictions.dtype.kind not in "iuf" or np.isnan(predictions).any():
                fault = "values that are not numbers"
        elif strange := set(predictions.tolist()) - set(classes.tolist()):
            fault = f"{min(strange, key=str)!r}, which is not a label"
        if fault:
            raise treehood.PluginError(f"The learner {self.learners[0].name} predicted {fault}.")
        return predictions


def fitted(model: Any, rows: Examples) -> Any:
    weighted = {} if rows.weights is None else {"sample_weight": rows.weights}
    model.fit(columns_for(model, rows), None if rows.task == "density" else rows.y, **weighted)
    return model


def batches(learners: Sequence[Learner], task: str) -> list[list[int]]:
    """The learners by number. Those that differ only in k go together, for one search."""
    together: dict[Any, list[int]] = {}
    for place, learner in enumerate(learners):
        key: Any = place
        if "k" in learner.settings and not learner.grid and _sweeps(learner.build(task)):
            others = [
                (name, value if isinstance(value, str | treehood.Component) else id(value))
                for name, value in learner.settings.items()
                if name != "k"
            ]
            key = (id(learner.source), *others)
        together.setdefault(key, []).append(place)
    return list(together.values())


def _sweeps(model: Any) -> bool:
    """Whether `sweep` gives its answers for several k. A subclass may answer in another way."""
    return type(model) in (treehood.KNNClassifier, treehood.KNNRegressor)


def overall(
    problem: LearningProblem, folds: Sequence[Fold], outcomes: Sequence[FitOutcome]
) -> float:
    """One score for the held-out rows of all the folds."""
    if not needs_all_answers(problem, folds):
        return combine(problem, [outcome.held_out for outcome in outcomes])
    rows = problem.held.take(np.concatenate([fold.test for fold in folds]))
    answers = np.concatenate([outcome.answers for outcome in outcomes])
    return score_fold(problem, rows.y, answers, rows.weights).score


def needs_all_answers(problem: LearningProblem, folds: Sequence[Fold]) -> bool:
    """Whether a fold is too small for a user's metric of numbers, which then gets every row."""
    return not (problem.metric.power or problem.pools_labels or problem.averages_folds(folds))


def _score(problem: LearningProblem, rows: Examples, answers: Answers) -> FoldScore:
    return score_fold(problem, rows.y, _judged(problem, answers), rows.weights)


def _judged(problem: LearningProblem, answers: Answers) -> Array:
    if answers[2] is not None and metrics.is_loss(problem.metric):
        return answers[2]
    return answers[1] if problem.metric.probabilities and answers[1] is not None else answers[0]


def _best_of_grid(problem: LearningProblem, learner: Learner, seed: int) -> Any:
    variants = [learner.varied(entry, problem.task) for entry in learner.grid]
    folds, scores = problem.folds(), np.zeros(len(variants))
    for batch in batches(variants, problem.task):
        found = [
            FitJob(problem, fold, [variants[at] for at in batch], seed).run() for fold in folds
        ]
        scores[batch] = [overall(problem, folds, own) for own in zip(*found, strict=True)]
    return learner.grid[problem.metric.best(scores)]
