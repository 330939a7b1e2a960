"""How well one learner does on rows that it has not seen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from treehood import Array, SettingError
from treehood_lab.inputs.losses import find_band
from treehood_lab.outputs import document
from treehood_lab.outputs.document import Document, Row, TextBlock
from treehood_lab.studies import metrics, summary
from treehood_lab.studies.fits import FitOutcome, needs_all_answers
from treehood_lab.studies.importance import Importance, rank_columns
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.problem import (
    LearningProblem,
    default_to_declared_loss,
    prepare,
    split_keywords,
)
from treehood_lab.studies.splits import Fold
from treehood_lab.studies.wording import number, size, span
from treehood_lab.studies.workers import Workers

MOST_CLASSES_SHOWN = 20
"""With more, the confusion matrix is too wide to print, and is only in the result."""

MOST_CLASSES = 2_000
"""With more, there is no confusion matrix."""

MOST_CHOICES_SHOWN = 5
MOST_COLUMNS_SHOWN = 30
_FIGURES = ["held out", "95% interval", "training", "baseline"]


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Evaluation(Document):
    """The held-out `score` in the `metric`, and what helps to judge it."""

    learner: str
    data: str
    task: str
    splits: str
    metric: str
    score: float
    interval: tuple[float, float]
    """95%. NaN where the rows show no spread to measure."""
    training_score: float
    baseline: float | None
    """The held-out score of the training rows' commonest or cheapest label, or of their mean."""
    leaves: float | None
    """The mean over the folds. None where the model is not a tree."""
    classes: list[Any]
    confusion: Array
    """`[actual, predicted]`, summed over all folds and repeats."""
    folds: list[Row]
    held_out_rows: Array
    """Row numbers, fold after fold."""
    predictions: Array
    """For each of the `held_out_rows`."""
    index_recall: float | None = None
    """Under an approximate index, the share of the exact neighbours that it found."""
    scores: dict[str, summary.MetricScores] = attrs.field(factory=dict)
    """By name, every metric that was asked for. The first is the `metric`."""
    importances: list[Importance] = attrs.field(factory=list)
    """With `importance=True`, every column's in that metric, the largest first."""
    by_target: dict[str, "Evaluation"] = attrs.field(factory=dict)
    """With several targets, each one's own figures. Those above are then means over the targets,
    with no interval, confusion matrix or importances, and `predictions` is `[row, target]`."""

    @property
    def precision(self) -> dict[Any, float]:
        """By class: the share of its predictions that were right. NaN if it had none."""
        return self._right_of(self.confusion.sum(axis=0))

    @property
    def recall(self) -> dict[Any, float]:
        """By class: the share of its rows that were found."""
        return self._right_of(self.confusion.sum(axis=1))

    def rows(self) -> list[Row]:
        """A row for each fold."""
        return self.folds

    def to_dict(self) -> dict[str, Any]:
        about = attrs.asdict(self, recurse=False)
        del about["held_out_rows"], about["predictions"]
        about["scores"] = {name: attrs.asdict(one) for name, one in self.scores.items()}
        about["importances"] = [attrs.asdict(one) for one in self.importances]
        about["by_target"] = {name: one.to_dict() for name, one in self.by_target.items()}
        if not self.by_target:
            del about["by_target"]
        return about | {"precision": self.precision, "recall": self.recall}

    def blocks(self) -> Iterator[TextBlock]:
        yield document.line(f"{self.learner} on {self.data}: {self.splits}")
        if self.by_target:
            yield from self._targets()
            return
        yield self._figures()
        yield from self._other_metrics()
        yield from self._classes()
        yield from self._importances()
        yield from self._choices()

    def _targets(self) -> Iterator[TextBlock]:
        rows = [
            [target, *_list_figures(name, scores)]
            for target, own in self.by_target.items()
            for name, scores in own.scores.items()
        ]
        means = [self.score, self.training_score, self.baseline]
        held_out, *others = map(number, means)
        rows.append(["(all)", self.metric, held_out, "", *others])
        yield document.table(["target", "metric", *_FIGURES], rows, "<<>>>>")
        for target, own in self.by_target.items():
            for table in own._importances():
                yield document.joined(document.line(f"For {target}:"), table)

    def _figures(self) -> TextBlock:
        simplest = "majority" if self.task == "classification" else "mean"
        if self.metric == "cost":
            simplest = "one-label"
        if self.metric == metrics.LOSS.name:
            simplest = "one-leaf"
        interval = "no interval" if np.isnan(self.interval[0]) else f"95%: {span(self.interval)}"
        rows = [
            [f"held-out {self.metric}", number(self.score), f"({interval})"],
            [f"training {self.metric}", number(self.training_score), ""],
        ]
        if self.baseline is not None:
            rows.append([f"{simplest} baseline", number(self.baseline), ""])
        if self.leaves is not None:
            rows.append(["leaves", size(self.leaves), ""])
        if self.index_recall is not None:
            rows.append(["index recall", number(self.index_recall), "(of the exact neighbours)"])
        return document.table([], rows, "<><")

    def _other_metrics(self) -> Iterator[TextBlock]:
        others = [_list_figures(name, scores) for name, scores in self.scores.items()][1:]
        if others:
            yield document.table(["also", *_FIGURES], others)

    def _importances(self) -> Iterator[TextBlock]:
        shown = self.importances[:MOST_COLUMNS_SHOWN]
        rows = [[one.column, number(one.worsening), span(one.interval)] for one in shown]
        more = len(self.importances) - len(shown)
        if more:
            rows.append([f"({more:,} more)", "", ""])
        if rows:
            yield document.table(
                ["shuffled column", f"{self.metric} worse by", "95% interval"], rows
            )

    def _choices(self) -> Iterator[TextBlock]:
        counts = Counter(fold["chosen"] for fold in self.folds if fold["chosen"])
        rows = [[n, chosen] for chosen, n in counts.most_common(MOST_CHOICES_SHOWN)]
        others = counts.total() - sum(n for _, n in counts.most_common(MOST_CHOICES_SHOWN))
        if others:
            rows.append([others, "something else"])
        if rows:
            yield document.table(["folds", "chose"], rows, "><")

    def _right_of(self, totals: Array) -> dict[Any, float]:
        shares = self.confusion.diagonal() / np.where(totals > 0, totals, np.nan)
        return dict(zip(self.classes, shares.tolist(), strict=True))

    def _classes(self) -> Iterator[TextBlock]:
        if not self.classes:
            return
        shown = len(self.classes) if len(self.classes) <= MOST_CLASSES_SHOWN else 0
        heads = self.classes[:shown]
        names = list(map(str, self.classes))
        if sum(map(len, names[:shown])) + 2 * shown > 70:
            heads = list(range(1, shown + 1))
            names = [f"{head:>2} {name}" for head, name in zip(heads, names, strict=True)]
        # Weights that add up to 1 or less must not print as zeros.
        decimals = max(2, 4 - int(np.ceil(np.log10(self.confusion.sum()))))
        rows = [
            [name, *(f"{n:,.10g}" for n in [*row[:shown], row.sum()]), number(p), number(r)]
            for name, row, p, r in zip(
                names,
                self.confusion.round(decimals),
                self.precision.values(),
                self.recall.values(),
                strict=True,
            )
        ]
        corner = "actual \\ predicted" if shown else "class"
        yield document.table([corner, *heads, "total", "precision", "recall"], rows)


def _list_figures(metric: str, scores: summary.MetricScores) -> list[str]:
    held_out = [number(scores.score), span(scores.interval)]
    return [metric, *held_out, number(scores.training_score), number(scores.baseline)]


def evaluate(
    data: Any,
    learner: Any = None,
    *,
    importance: bool = False,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Evaluation:
    """Measure a learner on held-out rows: by default, ten stratified folds.

    Parameters
    ----------
    data : path, str, table or (X, y)
        A file, a bundled table's name, a frame or `Table` that holds its target, or a pair.
    learner : str or estimator, optional
        A name, or an unfitted estimator. By default "tree", or "knn" if a setting is its own.
    importance : bool, default False
        Also measure how much worse the score is with each column shuffled.
    n_jobs : int, optional
        How many processes fit at once, or -1 for one on every core.
    scheduler : str or dask.distributed.Client, optional
        A Dask cluster to run the fits on.
    **options
        Those below, which `curve`, `compare` and `tune` share. Any other is an option of
        `treehood.read_table`, or a setting of the learner.

    Other Parameters
    ----------------
    folds : int, "loo", path or array, default 10
        How many folds; leave-one-out; or each row's fold.
    holdout, train : float or int, optional
        In place of folds, the share or number of rows to hold out, or to train on.
    test : path or table, optional
        In place of folds, the rows to measure on.
    repeats : int, optional
        How many times to split afresh.
    consecutive : bool, default False
        Split in the table's order.
    group : str, optional
        A column whose groups of rows are kept together.
    time : str, optional
        A column of times. Each fit is then on earlier rows only.
    seed : int, optional
        For the splits, and for the learner.
    metric : str, function, Metric or a list of them, optional
        What to measure. A function takes `(y, predictions)` or `(y, y_score)`. The first one ranks.
    positive : label, optional
        The class that F1, AUC and lift are about.
    costs : dict, optional
        What each mistake costs, as for a classifier.
    target, task, weights : str, optional
        As for `fit`.

    Returns
    -------
    Evaluation

    Notes
    -----
    A score is scikit-learn's on the same held-out answers, with the rows' weights. It differs where
    a class is absent. A label that is neither held out nor predicted has no F1, where scikit-learn
    gives 0. A class's AUC is averaged over the folds that hold it, where scikit-learn gives NaN.
    In lift, tied rows count in part. Of quantiles, "rmse" and "mae" score the level nearest the
    median; of other outputs, the first.

    "loss" is the default where every learner declares the same one, but `compare` with submissions
    or a timeout must be asked for it. Its baseline is a tree of one leaf. `costs` go to every
    learner that takes them. A learner's own costs serve too, unless the learners disagree.

    A label that only `test` has counts as a mistake, with a warning. If it has only such labels, it
    is refused. Every fold leaves out the identifiers of the whole table.

    `importance` shuffles a column among a fold's held-out rows five times, or less often on folds
    of over 1,000 rows. A fold of under ten rows draws from the whole table. The interval is a
    jackknife's, over 20 blocks of rows or groups.

    Examples
    --------
    >>> result = evaluate("playtennis", "majority", folds="loo")
    >>> round(result.score, 3), result.recall
    (0.357, {'no': 0.0, 'yes': 1.0})
    """
    own, settings = split_keywords(options)
    workers = Workers(n_jobs, scheduler)
    subject = Learner.of(learner, settings)
    problem, folds, splits = prepare(data, subject.tasks, own, subject.costs, takes_several=True)
    problem = default_to_declared_loss(problem, [subject], own)
    if importance and needs_all_answers(problem, folds):
        raise SettingError(
            f"Importance needs a score for each fold, and one row has no {problem.metric.name}. "
            "Use fewer folds, or another metric."
        )
    band = find_band(subject.build(problem.task))
    if band is not None:
        problem = attrs.evolve(problem, others=(*problem.others, metrics.coverage(band.share)))
    problem = attrs.evolve(problem, shuffles_columns=bool(importance))
    return run_evaluation(problem, folds, splits, subject, workers)


def run_evaluation(
    problem: LearningProblem, folds: Sequence[Fold], splits: str, learner: Learner, workers: Workers
) -> Evaluation:
    [outcomes] = workers.cross_validate(
        problem, folds, [learner], summary.scored_on_training(folds)
    )
    by_target = zip(*([first, *first.later_targets] for first in outcomes), strict=True)
    pairs = zip(problem.by_target(), by_target, strict=True)
    found = [_summarise(own, folds, splits, learner, outcomes) for own, outcomes in pairs]
    if not problem.data.several:
        return found[0]
    return _average_targets(problem.metric, dict(zip(problem.data.several, found, strict=True)))


def _average_targets(metric: metrics.Metric, by_target: dict[str, Evaluation]) -> Evaluation:
    evaluations = list(by_target.values())
    names = {one.metric for one in evaluations}  # such as "F1 of yes" and "macro F1"

    def average(field: str) -> float:
        return metric.mean([getattr(one, field) for one in evaluations], [1] * len(evaluations))

    return attrs.evolve(
        evaluations[0],
        metric=" or ".join(sorted(names)),
        score=average("score"),
        interval=(np.nan, np.nan),
        training_score=average("training_score"),
        baseline=average("baseline"),
        classes=[],
        confusion=np.zeros((0, 0)),
        folds=[{"target": name} | row for name, one in by_target.items() for row in one.folds],
        predictions=np.column_stack([one.predictions for one in evaluations]),
        scores={},
        importances=[],
        by_target=by_target,
    )


def _summarise(
    problem: LearningProblem,
    folds: Sequence[Fold],
    splits: str,
    learner: Learner,
    outcomes: Sequence[FitOutcome],
) -> Evaluation:
    rows = np.concatenate([fold.test for fold in folds])
    predictions = np.concatenate([outcome.predictions for outcome in outcomes])
    held = problem.held
    recalls = [one.index_recall for one in outcomes if one.index_recall is not None]
    classes = []
    confusion = np.zeros((0, 0))
    if problem.classes is not None and len(problem.classes) <= MOST_CLASSES:
        weights = None if held.weights is None else held.weights[rows]
        classes = problem.classes.tolist()
        cells = problem.scorer.count_cells(held.y[rows], predictions, weights)
        confusion = np.zeros((len(classes), len(classes)), cells.dtype)
        confusion[tuple(cells[:, :2].T.astype(int))] = cells[:, 2]
    scores = summary.by_metric(problem, folds, outcomes, learner)
    shuffled = [outcome.shuffled for outcome in outcomes]
    return Evaluation(
        learner=learner.name,
        data=problem.data.name,
        task=problem.task,
        splits=splits,
        metric=problem.metric.name,
        **attrs.asdict(scores[problem.metric.name], recurse=False),
        scores=scores,
        importances=rank_columns(problem, shuffled) if problem.shuffles_columns else [],
        leaves=summary.leaves(outcomes),
        classes=classes,
        confusion=confusion,
        folds=[
            {
                "repeat": fold.repeat,
                "fold": fold.number,
                "seed": outcome.seed,
                "training_rows": fold.n_train,
                "held_out_rows": len(fold.test),
                "metric": problem.metric.name,
                "score": outcome.held_out.score,
                "training_score": outcome.training.score if outcome.training else np.nan,
                "leaves": outcome.leaves,
                "seconds": outcome.seconds,
                "chosen": outcome.chosen,
                **{
                    metric.name: other.held_out.score
                    for metric, other in zip(problem.others, outcome.others, strict=True)
                },
            }
            for fold, outcome in zip(folds, outcomes, strict=True)
        ],
        held_out_rows=rows,
        predictions=predictions,
        index_recall=float(np.mean(recalls)) if recalls else None,
    )
