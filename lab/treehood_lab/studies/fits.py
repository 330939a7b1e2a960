"""The unit of work: learners fitted on one fold's training rows, and scored on its others."""

import time
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood.estimators import together
from treehood.trees.side_by_side import count_together
from treehood_lab.inputs.examples import Examples, list_by_target
from treehood_lab.inputs.facts import facts_of
from treehood_lab.inputs.learners import settings_of
from treehood_lab.studies.frames import columns_for
from treehood_lab.studies.importance import BlockScores, shuffle_columns
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import LearningProblem
from treehood_lab.studies.scoring import Answers, PartScore, ask, ask_each_k
from treehood_lab.studies.splits import Fold
from treehood_lab.studies.wording import assignments

MOST_EXACT_QUERIES = 500
"""The held-out rows of a fold that an approximate index is checked on. More would undo its gain."""

MOST_TOGETHER = 20
"""Folds whose trees grow side by side. More gain little, and would hold back a study's log."""


@attrs.frozen(eq=False, kw_only=True)
class FitOutcome:
    """How one learner did on one fold."""

    held_out: PartScore
    answers: Array
    """What the metric was given for the held-out rows."""
    predictions: Array
    training: PartScore | None = None
    leaves: int | None = None
    seconds: float = 0.0
    seed: int | None = None
    chosen: str = ""
    """What a grid, or a learner that tunes itself, chose."""
    index_recall: float | None = None
    others: tuple["FitOutcome", ...] = ()
    """The same under each of the problem's further metrics."""
    shuffled: Sequence[BlockScores] = ()
    later_targets: tuple["FitOutcome", ...] = ()
    """The same for each target after the first, where there are several."""

    def under(self, metric: int) -> "FitOutcome":
        """By the metric's place among all of the problem's."""
        return self.others[metric - 1] if metric else self


@attrs.frozen(eq=False)
class FitJob:
    """One fold, and either one learner or several that differ only in k or in max_depth."""

    problem: LearningProblem
    fold: Fold
    learners: Sequence[Learner]
    seed: int
    scores_training: bool = False

    def run(self) -> list[FitOutcome]:
        """An outcome for each learner."""
        start = time.perf_counter()
        problem = self.problem
        learner = self.fitted_learner
        chosen = None
        if learner.grid:
            inner = problem.within(self.fold.train, learner.inner_folds)
            chosen = _best_of_grid(inner, learner, self.seed)
            learner = learner.varied(chosen, problem.task)

        train = problem.data.take(self.fold.train)
        with self.mark_inner_fits():
            model = fit_on(learner.build(problem.task, self.seed), train)
        return self.score(model, train, time.perf_counter() - start, chosen)

    @property
    def fitted_learner(self) -> Learner:
        """The one whose fit serves them all: the deepest tree, or else the first."""
        if len(self.learners) == 1 or "max_depth" not in self.learners[0].settings:
            return self.learners[0]
        return max(self.learners, key=_get_depth)

    def mark_inner_fits(self) -> AbstractContextManager[object]:
        """The block in which it fits. Only a study's first fold warns about the data."""
        problem = self.problem
        is_first = problem.warns and self.fold.number == self.fold.repeat == 0
        return treehood.inner_fits(
            problem.classes, quiet=not is_first, identifiers=problem.identifiers
        )

    def score(
        self, model: Any, train: Examples, fit_seconds: float, chosen: Any = None
    ) -> list[FitOutcome]:
        """An outcome for each learner, given the fitted model."""
        held = self.problem.held.take(self.fold.test)
        if held.several:
            views = self.problem.by_target(), list_by_target(train), list_by_target(held)
            first, *later = (
                attrs.evolve(self, problem=own)._score_model(
                    model, trained, tested, fit_seconds, chosen
                )[0]
                for own, trained, tested in zip(*views, strict=True)
            )
            return [attrs.evolve(first, later_targets=tuple(later))]
        if len(self.learners) == 1 or not together.is_plain_tree(model):
            return self._score_model(model, train, held, fit_seconds, chosen)
        share = fit_seconds / len(self.learners)
        outcomes = []
        for learner in self.learners:
            shallower = together.cut_to_depth(model, learner.settings["max_depth"])
            alone = attrs.evolve(self, learners=[learner])
            outcomes += alone._score_model(shallower, train, held, share, None)
        return outcomes

    def _score_model(
        self, model: Any, train: Examples, held: Examples, fit_seconds: float, chosen: Any
    ) -> list[FitOutcome]:
        start = time.perf_counter()
        problem = self.problem
        # A few held-out rows may look odd by chance. A test file that does is worth a warning.
        with treehood.inner_fits(quiet=problem.held is problem.data):
            on_held = self._ask(model, held)
        seconds = (fit_seconds + time.perf_counter() - start) / len(self.learners)

        with treehood.inner_fits(identifiers=problem.identifiers):
            recall = (
                index_recall(facts_of(model).answerer, train, held) if len(on_held) == 1 else None
            )
            on_training = self._ask(model, train) if self.scores_training else None
            shuffled = self._shuffle_columns(model, on_held[0]) if problem.shuffles_columns else []
        facts = facts_of(model)
        seed = settings_of(model).get("random_state")
        about_fit: dict[str, Any] = {
            "leaves": facts.n_leaves,
            "seconds": round(seconds, 6),
            "seed": int(seed) if isinstance(seed, int | np.integer) else None,
            "chosen": assignments(chosen or facts.chosen),
            "index_recall": recall,
        }

        outcomes = []
        for place, answers in enumerate(on_held):
            first, *others = (
                FitOutcome(
                    held_out=by.scorer.score_answers(held, answers),
                    answers=answers.given_to(by.metric),
                    predictions=answers.predictions,
                    training=by.scorer.score_answers(train, on_training[place])
                    if on_training
                    else None,
                    **about_fit,
                )
                for by in problem.by_metric()
            )
            outcomes.append(attrs.evolve(first, others=tuple(others), shuffled=shuffled))
        return outcomes

    def _ask(self, model: Any, rows: Examples) -> list[Answers]:
        """Each learner's answers."""
        asked = (self.problem.metric, *self.problem.others)
        if len(self.learners) == 1:
            return [ask(model, rows, asked, self.problem.classes)]
        ks = [learner.settings["k"] for learner in self.learners]
        return ask_each_k(model, rows, asked, self.problem.classes, ks)

    def _shuffle_columns(self, model: Any, answers: Answers) -> list[BlockScores]:
        metric = self.problem.metric

        def answer(rows: Examples) -> Array:
            return self._ask(model, rows)[0].given_to(metric)

        return shuffle_columns(self.problem, self.fold, answers.given_to(metric), answer)


def fit_on(model: Any, rows: Examples) -> Any:
    weighted = {} if rows.weights is None else {"sample_weight": rows.weights}
    y = None if rows.task == "density" else rows.fitted_y
    model.fit(columns_for(model, rows), y, **weighted)
    return model


def index_recall(model: Any, train: Examples, held: Examples) -> float | None:
    """The share of the k nearest that a fitted kNN finds. None for an exact one, or no kNN.

    A row that ties with the k-th nearest is as good as that one.
    """
    if not isinstance(model, treehood.KNNClassifier | treehood.KNNRegressor):
        return None
    index = model.index
    if isinstance(index, str):
        index = treehood.component("index", index)
    if index.declared("exact"):
        return None
    exact = type(model)(**model.get_params()).set_params(index="treehood/auto")
    step = -(-len(held) // MOST_EXACT_QUERIES)
    queries = held.X.take(slice(None, None, step))
    with treehood.inner_fits():
        true = fit_on(exact, train).kneighbors(queries)[0]
        found = model.kneighbors(queries)[0]
    return float(np.mean(found <= true[:, -1:] * (1 + 1e-9)))


def group_by_search(learners: Sequence[Learner], task: str) -> list[list[int]]:
    """The learners by number. Those that one fit can serve go together."""
    groups: dict[Hashable, list[int]] = {}
    for place, learner in enumerate(learners):
        groups.setdefault(_describe_fit(learner, task) or place, []).append(place)
    return list(groups.values())


def _describe_fit(learner: Learner, task: str) -> Hashable:
    """What a learner shares with those that differ only in k or max_depth; None if nothing."""
    swept = "k" if "k" in learner.settings else "max_depth"
    if learner.grid or swept not in learner.settings:
        return None
    model = learner.build(task)
    if not _can_sweep(model, swept, learner.settings[swept]):
        return None
    given = [
        (name, value if isinstance(value, str | int | treehood.Component) else id(value))
        for name, value in learner.settings.items()
        if name != swept
    ]
    # A recipe may derive other settings from the one that is swept.
    return id(learner.source), repr(model.get_params() | {swept: None}), *given


def _can_sweep(model: Any, setting: str, value: object) -> bool:
    """Whether one fit answers for several values. A subclass may answer in another way."""
    if setting == "k":
        return type(model) in (treehood.KNNClassifier, treehood.KNNRegressor)
    is_depth = value is None or (type(value) is int and value >= 0)
    if not (is_depth and together.is_plain_tree(model) and model.max_depth == value):
        return False
    return together.holds_shallower_trees(model)


def _get_depth(learner: Learner) -> float:
    depth = learner.settings["max_depth"]
    return np.inf if depth is None else float(depth)


def choose_companions(jobs: Sequence[FitJob], waiting: Sequence[int]) -> list[int]:
    """The first of the waiting jobs, and those whose trees can grow beside its tree."""
    first = jobs[waiting[0]]
    learner = first.fitted_learner
    if learner.grid or not together.is_plain_tree(learner.build(first.problem.task)):
        return [waiting[0]]
    most = count_together(len(first.fold.train), len(first.problem.data.X.names))
    alike = (
        place
        for place in waiting
        if jobs[place].problem is first.problem and jobs[place].fitted_learner is learner
    )
    return list(islice(alike, min(most, MOST_TOGETHER)))


def run_together(jobs: Sequence[FitJob]) -> list[list[FitOutcome]]:
    """The outcomes of jobs that are companions. They share the time of the fit equally."""
    if len(jobs) == 1:
        return [jobs[0].run()]
    start = time.perf_counter()
    problem = jobs[0].problem
    trains = [problem.data.take(job.fold.train) for job in jobs]
    models = [job.fitted_learner.build(problem.task, job.seed) for job in jobs]
    with jobs[0].mark_inner_fits():
        parts = [together.Part(one.X, one.fitted_y, one.weights) for one in trains]
        together.fit_together(models, parts)
    share = (time.perf_counter() - start) / len(jobs)
    fits = zip(jobs, models, trains, strict=True)
    return [job.score(model, train, share) for job, model, train in fits]


def score_all_folds(
    problem: LearningProblem, folds: Sequence[Fold], outcomes: Sequence[FitOutcome]
) -> float:
    """One score for the held-out rows of all the folds."""
    if not needs_all_answers(problem, folds):
        return problem.scorer.combine([outcome.held_out for outcome in outcomes])
    rows = problem.held.take(np.concatenate([fold.test for fold in folds]))
    answers = np.concatenate([outcome.answers for outcome in outcomes])
    return problem.scorer.score(rows.y, answers, rows.weights).score


def needs_all_answers(problem: LearningProblem, folds: Sequence[Fold]) -> bool:
    """Whether a fold is too small for a user's metric of numbers, which then gets every row."""
    is_pooled = problem.metric.power or problem.scorer.pools_labels
    return not (is_pooled or problem.averages_folds(folds))


def _best_of_grid(problem: LearningProblem, learner: Learner, seed: int) -> Any:
    variants = [learner.varied(entry, problem.task) for entry in learner.grid]
    folds = problem.folds()
    scores = np.zeros(len(variants))
    for batch in group_by_search(variants, problem.task):
        jobs = [FitJob(problem, fold, [variants[at] for at in batch], seed) for fold in folds]
        found: list[list[FitOutcome]] = []
        while len(found) < len(jobs):
            places = choose_companions(jobs, range(len(found), len(jobs)))
            found += run_together([jobs[place] for place in places])
        scores[batch] = [score_all_folds(problem, folds, own) for own in zip(*found, strict=True)]
    return learner.grid[problem.metric.best(scores)]
