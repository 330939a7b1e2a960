"""Training against held-out score, as one setting varies."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from treehood import SettingError
from treehood_lab.outputs import document
from treehood_lab.outputs.document import Document, Row, TextBlock
from treehood_lab.studies import grids, summary
from treehood_lab.studies.fits import FitJob, FitOutcome, score_all_folds
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import (
    LearningProblem,
    default_to_declared_loss,
    prepare,
    split_keywords,
)
from treehood_lab.studies.splits import Fold, rows_of, sample
from treehood_lab.studies.wording import number, number_or_text, show, size, span
from treehood_lab.studies.workers import Workers

ROWS = "rows"
"""The name under which the number of training rows is varied."""


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Curve(Document):
    """For each of the `values` of a `setting`, the mean scores over the folds."""

    learner: str
    data: str
    splits: str
    metric: str
    higher_is_better: bool
    setting: str
    values: list[Any]
    training: list[float]
    held_out: list[float]
    intervals: list[tuple[float, float]]
    """95%, of the held-out score."""
    leaves: list[float | None]
    """None where the model is not a tree."""
    best_index: int
    """The place of the best held-out score; the first, on a tie."""
    others: dict[str, list[float]] = attrs.field(factory=dict)
    """By name, the held-out scores in any further metrics."""

    @property
    def best(self) -> Any:
        """The value that did best."""
        return self.values[self.best_index]

    def rows(self) -> list[Row]:
        return [
            {
                self.setting: number_or_text(value),
                "training": self.training[place],
                "held_out": self.held_out[place],
                "low": self.intervals[place][0],
                "high": self.intervals[place][1],
                "leaves": self.leaves[place],
                "best": place == self.best_index,
                **{name: scores[place] for name, scores in self.others.items()},
            }
            for place, value in enumerate(self.values)
        ]

    def to_dict(self) -> dict[str, Any]:
        about = "learner", "data", "splits", "metric", "higher_is_better", "setting"
        found = {"best": number_or_text(self.best), "points": self.rows()}
        return {name: getattr(self, name) for name in about} | found

    def blocks(self) -> Iterator[TextBlock]:
        trees = any(leaves is not None for leaves in self.leaves)
        header = [self.setting, "training", "held out", "95% interval", *self.others]
        header += ["leaves", ""] if trees else [""]
        rows = []
        for point in self.rows():
            row = [show(point[self.setting]), number(point["training"]), number(point["held_out"])]
            row.append(span((point["low"], point["high"])))
            row += [number(point[name]) for name in self.others]
            if trees:
                row.append(size(point["leaves"]))
            rows.append([*row, "<- best" if point["best"] else ""])
        yield document.line(f"{self.learner} on {self.data}: {self.metric}, {self.splits}")
        yield document.table(header, rows)


def curve(
    data: Any,
    learner: Any = None,
    *,
    vary: Any,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Curve:
    """Training and held-out scores on shared splits, for each value of one setting.

    Parameters
    ----------
    data : path, str, table or (X, y)
        As for `evaluate`.
    learner : str or estimator, optional
        By default "tree", or "knn" if the setting is one of its own.
    vary : str or dict
        The setting and its values, as "max_depth=0..12" or `{"k": range(1, 20)}`. A plugin's
        parameter is written "distance.p", and the number of training rows "rows". All values of k
        come from one search in each fold.
    n_jobs, scheduler, **options
        As for `evaluate`.

    Returns
    -------
    Curve

    Examples
    --------
    >>> found = curve("exercise", vary="max_depth=0..3", test="exercise")
    >>> found.training, found.leaves, found.best
    ([0.5, 0.25, 0.25, 0.0], [1.0, 2.0, 4.0, 6.0], 3)
    """
    axes = grids.axes(vary)
    if len(axes) != 1:
        raise SettingError(
            f"A curve varies one setting, as in --vary max_depth=0..12, not {len(axes)}. "
            "For several, use compare or tune."
        )
    [(setting, values)] = axes.items()
    own, settings = split_keywords(options)
    workers = Workers(n_jobs, scheduler)
    subject = Learner.of(learner, settings, axes)
    problem, folds, splits = prepare(data, subject.tasks, own, subject.costs)
    grid = () if setting == ROWS else tuple({setting: value} for value in values)
    problem = default_to_declared_loss(problem, [attrs.evolve(subject, grid=grid)], own)
    training = summary.scored_on_training(folds)
    if setting == ROWS:
        fewest = min(fold.n_train for fold in folds)
        values = list(dict.fromkeys(_size(value, fewest) for value in values))
        found = _on_fewer_rows(problem, folds, subject, values, training, workers)
    else:
        variants = [subject.varied({setting: value}, problem.task) for value in values]
        found = workers.cross_validate(problem, folds, variants, training)
    scores = [score_all_folds(problem, folds, outcomes) for outcomes in found]
    return Curve(
        learner=subject.name,
        data=problem.data.name,
        splits=splits,
        metric=problem.metric.name,
        higher_is_better=problem.metric.higher_is_better,
        setting=setting,
        values=values,
        training=[summary.training_score(problem, outcomes) for outcomes in found],
        held_out=scores,
        intervals=[summary.interval(problem, folds, outcomes) for outcomes in found],
        leaves=[summary.leaves(outcomes) for outcomes in found],
        best_index=problem.metric.best(scores),
        others={
            by.metric.name: [
                score_all_folds(by, folds, [o.under(place) for o in own]) for own in found
            ]
            for place, by in enumerate(problem.by_metric()[1:], 1)
        },
    )


def _size(value: Any, fewest: int) -> int:
    rows = fewest if isinstance(value, float) and value == 1 else rows_of(ROWS, value, fewest)
    if rows > fewest:
        raise SettingError(
            f"rows={rows:,} is more than the {fewest:,} rows that a fold has to train on. Give "
            "fewer, or shares such as rows=0.1..1:0.1."
        )
    return rows


def _on_fewer_rows(
    problem: LearningProblem,
    folds: list[Fold],
    learner: Learner,
    sizes: list[int],
    training: list[bool],
    workers: Workers,
) -> list[list[FitOutcome]]:
    """`[size][fold]`. Each fold keeps its held-out rows, and trains on a stratified sample."""
    seed = problem.splits.seed
    strata = problem.scorer.number(problem.data.y)
    jobs = []
    for rows in sizes:
        for n, fold in enumerate(folds):
            kept = sample(strata[fold.train], rows, np.random.default_rng([seed, n]))
            smaller = attrs.evolve(fold, trained=fold.train[kept])
            jobs.append(FitJob(problem, smaller, [learner], seed + n, training[n]))
    found = [outcome for [outcome] in workers.outcomes(jobs)]
    return [found[start : start + len(folds)] for start in range(0, len(found), len(folds))]
