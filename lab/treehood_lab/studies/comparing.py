"""Running several learners on several data sets, on the same splits."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

import treehood
from treehood import Array, SettingError
from treehood.text import listing
from treehood_lab.inputs.targets import UnclearTaskError
from treehood_lab.outputs.files import PathLike, check_output
from treehood_lab.studies.comparison import Comparison, FoldRecord
from treehood_lab.studies.entrants import Entrant, entrants, shared_tasks, short_names
from treehood_lab.studies.fingerprints import Fingerprints, digest
from treehood_lab.studies.fits import FitJob, needs_all_answers
from treehood_lab.studies.journal import Journal, is_old_log
from treehood_lab.studies.learner import Learner
from treehood_lab.studies.old_studies import pin_options
from treehood_lab.studies.problem import (
    LearningProblem,
    default_to_declared_loss,
    is_fold_file,
    is_pair,
    prepare,
    split_keywords,
)
from treehood_lab.studies.scoring import PartScore
from treehood_lab.studies.splits import Fold
from treehood_lab.studies.study_file import Study, is_study_file, merge_options, read_study
from treehood_lab.studies.workers import JobResult, Workers

Prepared = tuple[LearningProblem, list[Fold], str]
JobKey = tuple[str, str, int]
"""A set, a learner and a fold's place."""


def compare(
    data: Any,
    learners: Any = None,
    *,
    vary: Any = None,
    submissions: Any = None,
    baseline: str | None = None,
    log: PathLike | None = None,
    timeout: float | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Comparison:
    """Score learners on shared splits, rank them, and test their differences.

    A learner that fails is listed in `failures`, and the rest finish.

    Parameters
    ----------
    data : data set, list, dict or path
        A data set as `evaluate` takes it, a list of them, a dict from names to them, or a TOML
        study file.
    learners : str, estimator, list or dict, optional
        A name or an estimator, a list of them, or a dict from labels to them. A value in that dict
        may be a dict of settings, with a `learner`, and a `grid` to search inside each fold.
    vary : str or dict, optional
        Values for settings, as "criterion=gini,error". Each combination is a learner.
    submissions : path or list of paths, optional
        Python files, or a folder of them. Each one's components make a learner.
    baseline : str, optional
        The learner that the others are tested against. By default every pair is tested.
    log : path, optional
        A CSV file that gains a line as each fold ends. Folds that are in it are not run again.
    timeout : float, optional
        The seconds after which a fold counts as failed.
    n_jobs, scheduler, **options
        As for `evaluate`.

    Returns
    -------
    Comparison

    Notes
    -----
    For a metric of the confusion matrix, the t-test takes the jackknife's pseudo-values in place of
    the folds' scores, so that a fold may lack a class.

    Another library's estimator gets a frame's own rows and columns. From a file it gets a `Table`,
    which converts to an array.

    A log without the column `version` was begun before version 0.2. Its study keeps the defaults of
    that time, and does not learn from its time column. The log keeps its lines, and its folds are
    run again. For today's defaults, rename or delete the log.

    Examples
    --------
    >>> compare(["iris", "penguins"], ["majority", "id3"], folds=2).mean_ranks
    {'id3': 1.0, 'majority': 2.0}
    """
    own, settings = split_keywords(options)
    workers = Workers(n_jobs, scheduler, timeout)
    study = _study(data)
    seed = (next(iter(study.sets.values()))[1] | own).get("seed", 0)
    learners = learners or study.learners or None
    baseline = baseline or study.baseline
    rivals = entrants(learners, study.settings | settings, vary, submissions, seed, baseline)
    if baseline is not None and baseline not in rivals:
        raise SettingError(
            f"The baseline {baseline!r} is none of the learners: {listing(rivals, quoted=False)}."
        )
    log = log or study.log
    tasks = shared_tasks(rivals.values())
    check_output(log)
    is_old = is_old_log(log)
    prepared = {}
    for name, (source, shared) in study.sets.items():
        asked = merge_options(shared, own)
        prepared[name] = _prepare_set(name, source, tasks, asked, _shared_costs(rivals), is_old)
    # A submission's code runs only where it can be timed out, so nothing asks it for a loss.
    judged = [] if submissions or timeout else [one.learner for one in rivals.values()]
    for name, (problem, folds, words) in prepared.items():
        asked = merge_options(study.sets[name][1], own)
        prepared[name] = default_to_declared_loss(problem, judged, asked), folds, words
    keeping = () if log is None else (Journal(log), Fingerprints())
    n_metrics = 1 + max(len(problem.others) for problem, _, _ in prepared.values())
    by_metric = [_MetricResults(place, is_old, *keeping) for place in range(n_metrics)]
    for name, (problem, folds, _) in prepared.items():
        theirs = _with_costs(rivals, merge_options(study.sets[name][1], own).get("costs"))
        for results in by_metric[: 1 + len(problem.others)]:
            results.plan(name, problem, folds, theirs)
    jobs = {key: job for results in by_metric for key, (_, _, job) in results.waiting.items()}
    keys = list(jobs)
    for number, done in workers.run(list(jobs.values())):
        for results in by_metric:
            results.note(keys[number], done)
    first, *others = (
        _comparison(results, prepared, list(rivals), baseline) for results in by_metric
    )
    if is_old:
        warnings.warn(
            f"An earlier release of treehood began {log}, so the study keeps that release's "
            "defaults. For today's, rename or delete that log.",
            treehood.TreehoodWarning,
            stacklevel=2,
        )
    return attrs.evolve(first, others=tuple(others))


def _comparison(
    results: "_MetricResults",
    prepared: Mapping[str, Prepared],
    learners: list[str],
    baseline: str | None,
) -> Comparison:
    """In one metric, on the sets that have one."""
    problems = results.problems
    scores = np.full((len(problems), len(learners)), np.nan)
    fold_values = {}
    for row, (name, problem) in zip(scores, problems.items(), strict=True):
        for place, learner in enumerate(learners):
            finished = results.finished.get((name, learner), {})
            if len(finished) == len(prepared[name][1]):
                in_order = [finished[number] for number in sorted(finished)]
                row[place] = problem.scorer.combine(in_order)
                fold_values[name, learner] = problem.scorer.paired_values(in_order)
    return Comparison(
        scores=scores,
        fold_values=fold_values,
        sets=list(problems),
        learners=learners,
        metrics={name: problem.metric for name, problem in problems.items()},
        splits={name: prepared[name][2] for name in problems},
        resumed=results.resumed,
        records=results.records,
        baseline=baseline,
    )


def _shared_costs(rivals: Mapping[str, Entrant]) -> Any:
    """The learners' own costs, if those that have any agree. Otherwise none can judge the rest."""
    given = [one.learner.costs for one in rivals.values() if one.learner.costs is not None]
    return given[0] if given and all(costs == given[0] for costs in given) else None


def _with_costs(rivals: Mapping[str, Entrant], costs: Any) -> dict[str, Entrant]:
    """A data set's costs go to the learners that have none of their own."""

    def give(learner: Learner) -> Learner:
        if costs is None or "costs" in learner.settings or learner.costs is not None:
            return learner
        return attrs.evolve(learner, settings={**learner.settings, "costs": costs})

    return {name: attrs.evolve(one, learner=give(one.learner)) for name, one in rivals.items()}


def files_of(data: Any) -> list[Any]:
    """What a comparison of those data sets reads or logs to, and no output may replace."""
    study = _study(data)
    each = [(source, own.get("test"), own.get("folds")) for source, own in study.sets.values()]
    return [study.log, *(path for paths in each for path in paths)]


def _study(data: Any) -> Study:
    if isinstance(data, Mapping):
        sources = list(data.values())
        names = list(map(str, data))
    else:
        sources = list(data) if isinstance(data, list | tuple) and not is_pair(data) else [data]
        if any(map(is_study_file, sources)):
            if len(sources) > 1:
                raise SettingError("A study file lists its own data sets, so give it alone.")
            return read_study(sources[0])
        names = short_names(
            source if isinstance(source, str | os.PathLike) else f"table {number}"
            for number, source in enumerate(sources, 1)
        )
    if not names or len(set(names)) < len(names):
        raise SettingError(
            f"Give one or more data sets, each once, not [{listing(names, quoted=False)}]."
        )
    return Study(sets={name: (source, {}) for name, source in zip(names, sources, strict=True)})


def _prepare_set(
    name: str,
    source: Any,
    tasks: tuple[str, ...],
    options: dict[str, Any],
    costs: Any,
    is_old: bool,
) -> Prepared:
    for key in "folds", "test":
        if is_fold_file(options.get(key)):
            options[key] = os.fspath(options[key]).replace("{name}", name)
    if is_old:
        options = pin_options(options)
    try:
        problem, folds, words = prepare(source, tasks, options, costs)
    except (SettingError, treehood.DataError) as error:
        if is_old and isinstance(error, UnclearTaskError):  # such a target used to be labels
            options["task"] = "classification"
            return _prepare_set(name, source, tasks, options, costs, is_old)
        raise type(error)(str(error) if name in str(error) else f"{name}: {error}") from None
    for by in problem.by_metric():
        if needs_all_answers(by, folds):
            raise SettingError(
                f"{name}: a paired test needs a score for each fold, and one row has no "
                f"{by.metric.name}. Use fewer folds, or another metric."
            )
    return problem, folds, words


@attrs.define
class _MetricResults:
    """A record for every set, learner and fold, and the jobs for those that are still blank."""

    metric: int
    """The place of its metric. All the metrics share their jobs."""
    has_old_defaults: bool
    journal: Journal | None = None
    keys: Fingerprints | None = None
    resumed: int = 0
    records: list[FoldRecord] = attrs.field(factory=list)
    finished: dict[tuple[str, str], dict[int, PartScore]] = attrs.field(factory=dict)
    """By set and learner, and then by the record's place."""
    problems: dict[str, LearningProblem] = attrs.field(factory=dict)
    waiting: dict[JobKey, tuple[int, str, FitJob]] = attrs.field(factory=dict)

    def plan(
        self, data: str, problem: LearningProblem, folds: list[Fold], rivals: Mapping[str, Entrant]
    ) -> None:
        self.problems[data] = problem.by_metric()[self.metric]
        stem = self.keys and self.keys.of_problem(self.problems[data])
        fold_keys = [self.keys and digest(stem, f.test, f.trained) for f in folds]
        for name, entrant in rivals.items():
            blanks = [_blank(data, name, problem, fold) for fold in folds]
            try:
                learner = entrant.resolved(problem.task)
                learner = attrs.evolve(learner, has_old_defaults=self.has_old_defaults)
                learner_key = self.keys and self.keys.of_learner(learner, problem.task)
            except (Exception, SystemExit) as error:
                self.records += [attrs.evolve(r, failure=str(error) or repr(error)) for r in blanks]
                continue
            for n, (fold, blank) in enumerate(zip(folds, blanks, strict=True)):
                key = digest(fold_keys[n], learner_key, n)
                known = self.journal.recall(key, blank) if self.journal else None
                self.records.append(blank)
                if known is None:
                    job = FitJob(problem, fold, [learner], problem.splits.seed + n)
                    self.waiting[data, name, n] = len(self.records) - 1, key, job
                else:
                    self.resumed += 1
                    self._finish(len(self.records) - 1, *known)

    def note(self, job: JobKey, done: JobResult) -> None:
        if job not in self.waiting:
            return
        place, key, _ = self.waiting[job]
        record = self.records[place]
        parts = np.zeros(0)
        if isinstance(done, Exception):
            self.records[place] = record = attrs.evolve(record, failure=str(done))
        else:
            outcome = done[0].under(self.metric)
            record = attrs.evolve(
                record,
                seed=outcome.seed,
                score=outcome.held_out.score,
                leaves=outcome.leaves,
                seconds=outcome.seconds,
                chosen=outcome.chosen,
            )
            parts = outcome.held_out.details
            self._finish(place, record, parts)
        if self.journal:  # a log has no column for the metric
            which = f" ({self.problems[record.data].metric.name})" if self.metric > 0 else ""
            self.journal.add(key, attrs.evolve(record, data=record.data + which), parts)

    def _finish(self, place: int, record: FoldRecord, parts: Array) -> None:
        self.records[place] = record
        own = self.finished.setdefault((record.data, record.learner), {})
        own[place] = PartScore(record.score, record.held_out_weight, parts)


def _blank(data: str, learner: str, problem: LearningProblem, fold: Fold) -> FoldRecord:
    return FoldRecord(
        data=data,
        learner=learner,
        repeat=fold.repeat,
        fold=fold.number,
        seed=None,
        training_rows=fold.n_train,
        held_out_rows=len(fold.test),
        held_out_weight=problem.weight(fold),
        score=np.nan,
        leaves=None,
        seconds=0.0,
        chosen="",
        failure="",
    )
