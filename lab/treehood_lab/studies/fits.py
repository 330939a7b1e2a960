"""The unit of work: learners fitted on one fold's training rows, and scored on its others."""

import time
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array
from treehood_lab.inputs.examples import Examples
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
        start = time.perf_counter()
        problem = self.problem
        learner = self.learners[0]
        chosen = None
        if learner.grid:
            inner = problem.within(self.fold.train, learner.inner_folds)
            chosen = _best_of_grid(inner, learner, self.seed)
            learner = learner.varied(chosen, problem.task)

        train = problem.data.take(self.fold.train)
        held = problem.held.take(self.fold.test)
        is_first = problem.warns and self.fold.number == self.fold.repeat == 0
        with treehood.inner_fits(
            problem.classes, quiet=not is_first, identifiers=problem.identifiers
        ):
            model = fit_on(learner.build(problem.task, self.seed), train)
        # A few held-out rows may look odd by chance. A test file that does is worth a warning.
        with treehood.inner_fits(quiet=problem.held is problem.data):
            on_held = self._ask(model, held)
        seconds = (time.perf_counter() - start) / len(self.learners)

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
    model.fit(columns_for(model, rows), None if rows.task == "density" else rows.y, **weighted)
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
        together = [variants[at] for at in batch]
        found = [FitJob(problem, fold, together, seed).run() for fold in folds]
        scores[batch] = [score_all_folds(problem, folds, own) for own in zip(*found, strict=True)]
    return learner.grid[problem.metric.best(scores)]
