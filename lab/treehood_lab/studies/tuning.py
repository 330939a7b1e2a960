"""Searching a grid of settings, and measuring the search itself on rows that it never saw."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from treehood import SettingError
from treehood.text import plural
from treehood_lab.outputs import document
from treehood_lab.outputs.document import Document, Row, TextBlock
from treehood_lab.studies import grids, summary
from treehood_lab.studies.evaluation import Evaluation, run_evaluation
from treehood_lab.studies.fits import fit_on, score_all_folds
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import (
    check_folds,
    default_to_declared_loss,
    prepare,
    split_keywords,
)
from treehood_lab.studies.splits import require_count
from treehood_lab.studies.wording import assignments, number, number_or_text, show, size
from treehood_lab.studies.workers import Workers

MOST_SHOWN = 10


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Tuning(Document):
    """The `best` settings, the `model` that has them, and the `score` to expect of it."""

    model: Any
    """Fitted on all the rows, but for a test file's."""
    candidates: list[Mapping[str, Any]]
    """Best first."""
    selection_scores: list[float]
    """What the candidates were ranked by. The first flatters, since it won by luck too."""
    leaves: list[float | None]
    inner_folds: int
    evaluation: Evaluation
    """Of the whole search, run again inside each outer split."""

    @property
    def best(self) -> dict[str, Any]:
        return dict(self.candidates[0])

    @property
    def score(self) -> float:
        """On rows that had no part in the choice."""
        return self.evaluation.score

    def rows(self) -> list[Row]:
        """A row for each candidate, best first."""
        return [
            {key: number_or_text(value) for key, value in candidate.items()}
            | {"selection_score": score, "leaves": leaves}
            for candidate, score, leaves in zip(
                self.candidates, self.selection_scores, self.leaves, strict=True
            )
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "best": {key: number_or_text(value) for key, value in self.best.items()},
            "inner_folds": self.inner_folds,
            "candidates": self.rows(),
            "held_out": self.evaluation.to_dict(),
        }

    def blocks(self) -> Iterator[TextBlock]:
        outer = self.evaluation
        trees = any(leaves is not None for leaves in self.leaves)
        rows = []
        for place, candidate in enumerate(self.candidates[:MOST_SHOWN]):
            row = [*map(show, candidate.values()), number(self.selection_scores[place])]
            rows.append([*row, size(self.leaves[place])] if trees else row)
        header = [*self.best, f"selection {outer.metric}"]
        if trees:
            header.append("leaves")
        more = len(self.candidates) - len(rows)
        yield document.line(
            f"{outer.learner} on {outer.data}: {plural(len(self.candidates), 'candidate')}, "
            f"ranked on {self.inner_folds} folds"
        )
        rest = [document.line(f"... and {more:,} more")] if more else []
        yield document.joined(document.table(header, rows, "<" * len(self.best)), *rest)
        yield document.joined(
            document.line(f"Best: {assignments(self.best)}"),
            document.line(
                "Its selection score is no test score: it was picked for being the best."
            ),
        )
        title = document.line(f"The whole search, on rows that it never saw ({outer.splits}):")
        yield document.joined(title, outer._figures())
        yield from outer._other_metrics()
        if len(outer.folds) > 1:
            yield from outer._choices()


def searching(
    learner: Learner, vary: Any, tries: int | None, inner_folds: int | None, seed: int
) -> Learner:
    """The learner, with a grid to search in each fit."""
    axes = grids.axes(vary)
    if not axes:
        raise SettingError(
            "There is nothing to search. Give values, as in --vary max_depth=1..8; or use the "
            "learners tuned_tree and tuned_knn, which bring their own."
        )
    if inner_folds is not None:
        require_count("inner_folds", inner_folds, 2)
    require_count("seed", seed, 0)
    grid = tuple(grids.combinations(axes, tries, seed))
    return attrs.evolve(learner, grid=grid, inner_folds=inner_folds)


def tune(
    data: Any,
    learner: Any = None,
    *,
    vary: Any,
    tries: int | None = None,
    inner_folds: int | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Tuning:
    """Choose settings by cross-validation, and fit the best on all the rows.

    The splits that `evaluate` would make are the outer ones. The search is run again on each one's
    training rows, and the result's `score` is from the rows held out of that.

    Parameters
    ----------
    data, learner
        As for `evaluate`.
    vary : dict, str or list of str
        The values of each setting, as `{"k": range(1, 20), "scale": [None, "range"]}`, or as texts
        like "k=1..19". Of equally good ones the first wins, so list simple ones first.
    tries : int, optional
        How many combinations to draw at random. By default all are tried.
    inner_folds : int, optional
        The folds that rank the combinations. By default 5.
    n_jobs, scheduler, **options
        As for `evaluate`.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> found = tune("iris", vary="max_depth=0..2", holdout=0.2)
    >>> found.best, found.model.n_leaves_
    ({'max_depth': 2}, 3)
    """
    own, settings = split_keywords(options)
    workers = Workers(n_jobs, scheduler)
    axes = grids.axes(vary)
    subject = searching(
        Learner.of(learner, settings, axes), axes, tries, inner_folds, own.get("seed", 0)
    )
    problem, folds, splits = prepare(data, subject.tasks, own, subject.costs)
    problem = default_to_declared_loss(problem, [subject], own)
    inner = problem.within(np.arange(len(problem.data)), inner_folds)
    selection = inner.folds()
    check_folds(inner, selection)
    variants = [subject.varied(entry, problem.task) for entry in subject.grid]
    found = workers.cross_validate(inner, selection, variants)
    scores = [score_all_folds(inner, selection, outcomes) for outcomes in found]
    order = problem.metric.losses(scores).argsort(kind="stable").tolist()
    outer = attrs.evolve(problem, warns=False)  # the fit on all the rows gives the warnings
    return Tuning(
        evaluation=run_evaluation(outer, folds, splits, subject, workers),
        model=fit_on(variants[order[0]].build(problem.task, problem.splits.seed), problem.data),
        candidates=[subject.grid[at] for at in order],
        selection_scores=[scores[at] for at in order],
        leaves=[summary.leaves(found[at]) for at in order],
        inner_folds=len(selection),
    )
